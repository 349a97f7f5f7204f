"""Reads an arm64 Mach-O object for the linker."""

import struct
from collections.abc import Iterator, Sequence
from pathlib import Path

from amxgen.machine.mach_o_tables import ADDEND, HOLDS_INSTRUCTIONS, mach_o_commands, mach_o_sections, mach_o_symbols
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

_ZERO_FILL, _CONSTRUCTORS = (0x1, 0xC, 0x12), 0x9
_TEXT_CONSTANTS = ("__const", "__cstring", "__ustring", "__gcc_except_tab")
_DEBUGGER_ONLY, _EXTERNAL, _TYPE = 0xE0, 0x1, 0xE
_UNDEFINED, _ABSOLUTE, _IN_SECTION = 0x0, 0x2, 0xE
_WEAK_REFERENCE, _WEAK_DEFINITION = 0x40, 0x80
_UNSIGNED, _SUBTRACTOR, _POINTER_TO_GOT = 0, 1, 7
_INSTRUCTION_FORMS = {
    2: Form(Field.BRANCH, relative=True),
    3: Form(Field.PAGE),
    4: Form(Field.PAGE_OFFSET),
    5: Form(Field.PAGE, indirect=True),
    6: Form(Field.PAGE_OFFSET, indirect=True),
    # The descriptor of a thread's variable is reached as any other global is.
    8: Form(Field.PAGE, indirect=True),
    9: Form(Field.PAGE_OFFSET, indirect=True),
}


def read_mach_o(path: Path, content: bytes) -> ObjectFile:
    """Names keep their underscores."""
    commands = dict(mach_o_commands(content))
    sections, starts, tables = [], [], []
    for name, segment, start, size, offset, alignment, table, count, flags in mach_o_sections(content, commands):
        data = b"" if flags & 0xFF in _ZERO_FILL else part(content, offset, size)
        priority = DEFAULT_PRIORITY if flags & 0xFF == _CONSTRUCTORS else None
        sections.append(Section(name, _kind(name, segment, flags), size, 1 << min(alignment, 63), data, [], priority))
        starts.append(start)
        tables.append(part(content, table, 8 * count))
    commons: list[Section] = []
    # A relocation may name a section by its number, so the sections come first among the symbols.
    symbols = [Symbol("", Binding.LOCAL, section) for section in sections]
    for name, kind, number, description, value in mach_o_symbols(content, commands):
        weak = description & (_WEAK_DEFINITION if kind & _TYPE == _IN_SECTION else _WEAK_REFERENCE)
        binding = Binding.LOCAL if not kind & _EXTERNAL else Binding.WEAK if weak else Binding.STRONG
        if kind & _DEBUGGER_ONLY:
            symbols.append(Symbol("", Binding.LOCAL))
        elif kind & _TYPE == _IN_SECTION:
            section = sections[number - 1]
            function = section.kind is Kind.CODE and (binding is not Binding.LOCAL or name.startswith("_"))
            symbols.append(Symbol(name, binding, section, value - starts[number - 1], function=function))
        elif kind & _TYPE == _ABSOLUTE:
            symbols.append(Symbol(name, binding, None, value))
        elif kind & _TYPE == _UNDEFINED and value:
            alignment = description >> 8 & 0xF or min((value - 1).bit_length(), 15)
            symbols.append(common_symbol(name, value, 1 << alignment, commons))
        else:
            symbols.append(Symbol(name, binding, defined=False))
    for section, entries in zip(sections, tables, strict=True):
        if section.kind is not Kind.IGNORED:
            section.relocations += _relocations(entries, section.content, starts)
    return ObjectFile(path, True, sections + commons, symbols)


def _kind(name: str, segment: str, flags: int) -> Kind:
    if segment == "__DWARF":
        return Kind.DEBUG
    if segment in ("__LD", "__LLVM") or name == "__eh_frame":
        return Kind.IGNORED
    if segment == "__TEXT":
        regular = not flags & 0xFF and name not in _TEXT_CONSTANTS
        return Kind.CODE if regular or flags & HOLDS_INSTRUCTIONS else Kind.CONSTANTS
    constant = segment == "__DATA_CONST" or name in ("__const", "__mod_init_func", "__thread_vars")
    return Kind.CONSTANTS if constant else Kind.DATA


def _relocations(entries: bytes, content: bytes, starts: Sequence[int]) -> Iterator[Relocation]:
    """An ADDEND or a SUBTRACTOR entry modifies the one after it."""
    addend, minus = 0, None
    for offset, fields in struct.iter_unpack("<2I", entries):
        number, relative, size, kind = fields & 0xFFFFFF, bool(fields >> 24 & 1), 1 << (fields >> 25 & 3), fields >> 28
        if kind == ADDEND:
            addend = (number ^ 0x800000) - 0x800000
            continue
        symbol, start = (len(starts) + number, 0) if fields >> 27 & 1 else (number - 1, starts[number - 1])
        if kind == _SUBTRACTOR:
            addend, minus = start, symbol
            continue
        if kind == _UNSIGNED:
            stored = int.from_bytes(part(content, offset, size), "little", signed=True)
            yield Relocation(offset, Form(Field.DATA, size=size), symbol, addend + stored - start, minus)
        elif kind == _POINTER_TO_GOT:
            yield Relocation(offset, Form(Field.DATA, relative, True, size), symbol, 0)
        elif kind in _INSTRUCTION_FORMS:
            yield Relocation(offset, _INSTRUCTION_FORMS[kind], symbol, addend)
        else:
            raise UnsupportedError(f"Mach-O relocations of type {kind}")
        addend, minus = 0, None
