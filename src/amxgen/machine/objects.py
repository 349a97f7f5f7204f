"""Reads a kernel's object file, ELF or Mach-O, and refuses one that a linker would be free to change.

A linker keeps the bytes of a plain section together and in order. It may put each section anywhere, merge strings and
literals, and fill in references. So a kernel is one plain section of code, at most one of constants, and references
of three kinds.
"""

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from io import BytesIO
from typing import Any, NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from amxgen.machine.image import IMAGE_BASE, Image, Segment
from amxgen.machine.mach_o_tables import ADDEND, HOLDS_INSTRUCTIONS, mach_o_commands, mach_o_sections, mach_o_symbols
from amxgen.native import BuildError

_LEAST_ALIGNMENT = 16  # of constants; the audit takes the low four bits of a pointer as known
_PAGE = 1 << 14


class LinkerDependentError(Exception):
    """What the object means depends on how it is linked, for the reason in the message."""


class WritableDataError(Exception):
    def __str__(self) -> str:
        return "it has writable global data"


class Use(Enum):
    BRANCH = auto()
    PAGE = auto()  # adrp
    PAGE_OFFSET = auto()  # the add that completes it


class Target(NamedTuple):
    in_code: bool
    offset: int


class Reference(NamedTuple):
    use: Use
    target: Target


@dataclass(frozen=True)
class KernelObject:
    """Offsets count from the start of their section."""

    code: bytes
    constants: bytes
    alignment: int
    """Of the constants."""
    exported: Mapping[str, int]
    references: Mapping[int, Reference]
    """By the offset of the instruction that makes each."""

    def image(self) -> Image:
        """Linked for Unicorn, with the constants aligned no better than they ask to be."""
        constants_at = IMAGE_BASE + (len(self.code) // _PAGE + 2) * _PAGE + self.alignment
        code = bytearray(self.code)
        for at, (use, target) in self.references.items():
            here, address = IMAGE_BASE + at, (IMAGE_BASE if target.in_code else constants_at) + target.offset
            pages = (address >> 12) - (here >> 12)
            field = {
                Use.BRANCH: address - here >> 2 & 0x3FFFFFF,
                Use.PAGE: (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5,
                Use.PAGE_OFFSET: (address & 0xFFF) << 10,
            }[use]
            struct.pack_into("<I", code, at, struct.unpack_from("<I", code, at)[0] | field)
        segments = [Segment(IMAGE_BASE, len(code), bytes(code), False, True)]
        segments += [Segment(constants_at, len(self.constants), self.constants, False, False)] * bool(self.constants)
        return Image(segments, {name: IMAGE_BASE + at for name, at in self.exported.items()}, set(self.exported))


# The instruction that each use must be in, with zeros where the linker writes.
_SHAPES = {
    Use.BRANCH: (0x7FFFFFFF, 0x14000000),
    Use.PAGE: (0xFFFFFFE0, 0x90000000),
    Use.PAGE_OFFSET: (0xFFFFFC00, 0x91000000),
}


class _Gathered:
    """Collects an object's contents, and applies the rules that hold for both formats. Sections go by number."""

    def __init__(self) -> None:
        self.is_code: dict[int, bool] = {}
        self._contents = {True: b"", False: b""}
        self._alignment = _LEAST_ALIGNMENT
        self._exported: dict[str, int] = {}
        self._references: dict[int, Reference] = {}

    def section(self, number: int, name: str, content: bytes, alignment: int, *, code: bool, plain: bool) -> None:
        if not plain:
            raise LinkerDependentError(f"{name} is no plain section of code or constants, so a linker may rearrange it")
        if self._contents[code]:
            raise LinkerDependentError(f"{name} is a second section of {'code' if code else 'constants'}")
        if alignment < _LEAST_ALIGNMENT and not code:
            raise LinkerDependentError(f"{name} is aligned to fewer than {_LEAST_ALIGNMENT} bytes")
        self.is_code[number], self._contents[code] = code, content
        self._alignment = self._alignment if code else alignment

    def symbol(self, name: str, section: int, offset: int, *, exported: bool, plain: bool) -> None:
        if not plain:
            raise LinkerDependentError(f"{name} is weak or indirect, so a linker may put something else in its place")
        if exported and self.is_code.get(section):
            self._exported[name] = offset

    def reference(self, origin: int, at: int, use: Use | None, name: str, section: int | None, offset: int) -> None:
        if section is None:
            raise BuildError(f"it refers to {name}, which it does not define")
        word = int.from_bytes(self._contents[True][at : at + 4], "little")
        known = use and self.is_code[origin] and section in self.is_code and at % 4 == 0 and at not in self._references
        if not (use and known and word & _SHAPES[use][0] == _SHAPES[use][1]):
            raise LinkerDependentError(f"it refers to {name} other than by b, bl, or adrp and add")
        if use is Use.BRANCH and not self.is_code[section]:
            raise LinkerDependentError(f"it branches to {name}, which is not code")
        self._references[at] = Reference(use, Target(self.is_code[section], offset))

    def result(self) -> KernelObject:
        return KernelObject(
            self._contents[True], self._contents[False], self._alignment, self._exported, self._references
        )


_ELF_USES = {275: Use.PAGE, 277: Use.PAGE_OFFSET, 282: Use.BRANCH, 283: Use.BRANCH}


def read_elf(content: bytes) -> KernelObject:
    file: Any = ELFFile(BytesIO(content))
    gathered, sections = _Gathered(), list(file.iter_sections())
    symbols = [symbol for table in file.iter_sections("SHT_SYMTAB") for symbol in table.iter_symbols()]
    loaded = {n: one for n, one in enumerate(sections) if one["sh_flags"] & SH_FLAGS.SHF_ALLOC and one["sh_size"]}
    writable = any(section["sh_flags"] & SH_FLAGS.SHF_WRITE for section in loaded.values())
    if writable or any(symbol["st_shndx"] == "SHN_COMMON" for symbol in symbols):
        raise WritableDataError
    for number, section in loaded.items():
        if section.name != ".eh_frame":
            code = bool(section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)
            named = re.fullmatch(r"\.text(\..*)?" if code else r"\.rodata(\..*)?", section.name)
            flags = section["sh_flags"] & ~SH_FLAGS.SHF_EXECINSTR
            plain = bool(named) and (section["sh_type"], flags) == ("SHT_PROGBITS", SH_FLAGS.SHF_ALLOC)
            gathered.section(number, section.name, section.data(), section["sh_addralign"], code=code, plain=plain)
    for symbol in symbols:
        if isinstance(symbol["st_shndx"], int):
            bind, kind = symbol["st_info"]["bind"], symbol["st_info"]["type"]
            plain = bind in ("STB_LOCAL", "STB_GLOBAL") and kind != "STT_LOOS"
            gathered.symbol(
                symbol.name, symbol["st_shndx"], symbol["st_value"], exported=bind != "STB_LOCAL", plain=plain
            )
    for table in file.iter_sections("SHT_RELA"):
        for entry in table.iter_relocations() if table["sh_info"] in gathered.is_code else ():
            symbol = symbols[entry["r_info_sym"]]
            section = symbol["st_shndx"] if isinstance(symbol["st_shndx"], int) else None
            name, use = symbol.name or sections[section or 0].name, _ELF_USES.get(entry["r_info_type"])
            gathered.reference(
                table["sh_info"], entry["r_offset"], use, name, section, symbol["st_value"] + entry["r_addend"]
            )
    return gathered.result()


_OPTIMISATION_HINTS, _SPLIT_AT_SYMBOLS, _WEAK_OR_RESOLVER = 0x2E, 0x2000, 0x180
_MACH_O_USES = {2: Use.BRANCH, 3: Use.PAGE, 4: Use.PAGE_OFFSET}


def read_mach_o(content: bytes, *, compiled: bool) -> KernelObject:
    """With `compiled`, the object may let the linker split and rewrite its code, which a compiler knows to be safe."""
    commands, gathered = dict(mach_o_commands(content)), _Gathered()
    splits = struct.unpack_from("<I", content, 24)[0] & _SPLIT_AT_SYMBOLS
    if not compiled and (splits or _OPTIMISATION_HINTS in commands):
        raise LinkerDependentError(".subsections_via_symbols and .loh let a linker move and rewrite its parts")
    symbols = list(mach_o_symbols(content, commands))
    if any(kind & 0xE == 0 and value for _, kind, _, _, value in symbols):  # common
        raise WritableDataError
    starts, relocations = {}, {}
    for number, header in enumerate(mach_o_sections(content, commands), 1):
        own, segment, starts[number], size, offset, alignment, table, count, flags = header
        if size and segment not in ("__LD", "__DWARF") and own != "__eh_frame":
            if segment != "__TEXT":
                raise WritableDataError
            plain = (own, flags & ~HOLDS_INSTRUCTIONS) == ("__text" if flags & HOLDS_INSTRUCTIONS else "__const", 0)
            data = content[offset : offset + size]
            gathered.section(number, f"{segment},{own}", data, 1 << alignment, code=own == "__text", plain=plain)
            relocations[number] = content[table : table + 8 * count]
    defined = [symbol for symbol in symbols if symbol[1] & 0xEE == 0xE]
    for name, kind, section, description, address in defined:
        exported, plain = bool(kind & 1) and name.startswith("_"), not description & _WEAK_OR_RESOLVER
        gathered.symbol(name.removeprefix("_"), section, address - starts[section], exported=exported, plain=plain)
    if splits and len({address for _, _, section, _, address in defined if gathered.is_code.get(section) is False}) > 1:
        raise LinkerDependentError("its constants are several objects, which a linker may part")
    for origin, entries in relocations.items():
        addend = 0
        for at, fields in struct.iter_unpack("<2I", entries):
            number, by_symbol, kind = fields & 0xFFFFFF, fields >> 27 & 1, fields >> 28
            if kind == ADDEND:
                addend = (number ^ 0x800000) - 0x800000
                continue
            if not by_symbol:
                raise LinkerDependentError("it refers to a section, and not to a symbol")
            name, _, section, _, address = symbols[number]
            offset, addend = address - starts.get(section, 0) + addend, 0
            gathered.reference(origin, at, _MACH_O_USES.get(kind), name, section or None, offset)
    return gathered.result()
