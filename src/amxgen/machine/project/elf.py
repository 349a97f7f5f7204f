"""Reads an AArch64 ELF object for the linker."""

import re
import struct
from io import BytesIO
from pathlib import Path
from typing import Any

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from amxgen.machine.project.object_file import (
    DEFAULT_PRIORITY,
    Binding,
    Field,
    Form,
    Kind,
    ObjectFile,
    Relocation,
    Section,
    Symbol,
    UnsupportedError,
    common_symbol,
    part,
)

_ABSOLUTE, _COMMON = 0xFFF1, 0xFFF2
_OBJECT, _FUNCTION, _FILE, _INDIRECT_FUNCTION = 1, 2, 4, 10
_NO_RELOCATION = (0, 256)
# By their numbers in "ELF for the Arm 64-bit Architecture". Those from 541 are for a thread's variables.
# The thread pointer is zero, so that the offset of such a variable is its address.
_NUMBERS = {
    Form(Field.DATA, size=8): (257,),
    Form(Field.DATA): (258,),
    Form(Field.DATA, size=2): (259,),
    Form(Field.DATA, relative=True, size=8): (260,),
    Form(Field.DATA, relative=True): (261, 314),
    Form(Field.DATA, relative=True, size=2): (262,),
    Form(Field.DATA, relative=True, indirect=True): (315,),
    Form(Field.MOVE): (*range(263, 273), *range(544, 549)),
    Form(Field.MOVE, relative=True): (288, 290, 292),
    Form(Field.SIGNED_MOVE, relative=True): (287, 289, 291, 293),
    Form(Field.LITERAL, relative=True): (273,),
    Form(Field.LITERAL, relative=True, indirect=True): (309, 543),
    Form(Field.ADR, relative=True): (274,),
    Form(Field.PAGE): (275, 276, 562),
    Form(Field.PAGE, indirect=True): (311, 541),
    Form(Field.PAGE_OFFSET): (277, 278, 284, 285, 286, 299, *range(550, 560), 564, 570, 571),
    Form(Field.PAGE_OFFSET, indirect=True): (312, 542),
    Form(Field.TABLE_OFFSET, indirect=True): (313,),
    Form(Field.TEST, relative=True): (279,),
    Form(Field.CONDITIONAL, relative=True): (280,),
    Form(Field.BRANCH, relative=True): (282, 283),
    Form(Field.NEW_PAGE): (549,),
    Form(Field.NOP): (563, 569),
}
_FORMS = {number: form for form, numbers in _NUMBERS.items() for number in numbers}


def read_elf(path: Path, content: bytes) -> ObjectFile:
    file: Any = ELFFile(BytesIO(content))
    headers = list(file.iter_sections())
    sections = [_section(header, content) for header in headers]
    symbols: list[Symbol] = []
    for header in headers:
        if header["sh_type"] == "SHT_SYMTAB":
            names = _stored(headers[header["sh_link"]], content)
            for name_at, info, _, number, value, size in struct.iter_unpack("<IBBHQQ", _stored(header, content)):
                name = names[name_at : names.index(0, name_at)].decode(errors="replace")
                binding, kind = {0: Binding.LOCAL, 1: Binding.STRONG}.get(info >> 4, Binding.WEAK), info & 0xF
                if kind == _INDIRECT_FUNCTION:
                    raise UnsupportedError(f"indirect functions, such as {name}")
                if number == _COMMON:
                    symbols.append(common_symbol(name, size, max(value, 1), sections))
                elif number == _ABSOLUTE or not (number or name):
                    symbols.append(Symbol("" if kind == _FILE else name, binding, None, value))
                elif number:
                    if binding is Binding.STRONG and headers[number]["sh_flags"] & SH_FLAGS.SHF_GROUP:
                        binding = Binding.WEAK
                    code = sections[number].kind in (Kind.CODE, Kind.WRITABLE_CODE)
                    function = code and (kind == _FUNCTION or (kind != _OBJECT and binding is not Binding.LOCAL))
                    symbols.append(Symbol(name, binding, sections[number], value, function=function))
                else:
                    symbols.append(Symbol(name, binding, defined=False))
        elif header["sh_type"] == "SHT_RELA" and (section := sections[header["sh_info"]]).kind is not Kind.IGNORED:
            for offset, kind, symbol, addend in struct.iter_unpack("<QIIq", _stored(header, content)):
                if kind in _FORMS:
                    section.relocations.append(Relocation(offset, _FORMS[kind], symbol, addend))
                elif kind not in _NO_RELOCATION and section.kind is not Kind.DEBUG:
                    raise UnsupportedError(f"ELF relocations of type {kind}")
    return ObjectFile(path, False, sections, symbols)


def _stored(header: Any, content: bytes) -> bytes:
    return part(content, header["sh_offset"], header["sh_size"])


def _section(header: Any, content: bytes) -> Section:
    kind, priority = _kind(header.name, header["sh_flags"]), None
    if header["sh_type"] == "SHT_INIT_ARRAY":
        numbered = re.fullmatch(r"\.init_array\.(\d+)", header.name)
        kind, priority = Kind.CONSTANTS, int(numbered[1]) if numbered else DEFAULT_PRIORITY
    data = b"" if kind is Kind.IGNORED or header["sh_type"] == "SHT_NOBITS" else _stored(header, content)
    if data and header.compressed:
        known = data[0] == 1  # zlib, which is all that pyelftools unpacks
        kind, data = (kind, header.data()) if known else (Kind.IGNORED, b"")
    return Section(header.name, kind, len(data) or header["sh_size"], header["sh_addralign"] or 1, data, [], priority)


def _kind(name: str, flags: int) -> Kind:
    if name.startswith(".debug_"):
        return Kind.DEBUG
    if not flags & SH_FLAGS.SHF_ALLOC or name.startswith((".eh_frame", ".note", ".sframe")):
        return Kind.IGNORED
    writable = flags & SH_FLAGS.SHF_WRITE and not name.startswith(".data.rel.ro")
    if flags & SH_FLAGS.SHF_EXECINSTR:
        return Kind.WRITABLE_CODE if writable else Kind.CODE
    return Kind.DATA if writable else Kind.CONSTANTS
