"""Gives the sections of resolved objects their addresses, and fills in the references between them."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from amxgen.errors import InputError
from amxgen.machine.image import IMAGE_BASE, Segment
from amxgen.machine.project.names import readable_name
from amxgen.machine.project.object_file import Binding, Field, Kind, ObjectFile, Relocation, Section, Symbol
from amxgen.machine.project.patching import UnreachableError, patched
from amxgen.machine.project.resolving import Resolution

_PAGE = 1 << 14
_LIMIT = 1 << 30
_LOADED = (Kind.CODE, Kind.WRITABLE_CODE, Kind.CONSTANTS, Kind.DATA, Kind.HEAP)
_TABLE_SYMBOL = "_GLOBAL_OFFSET_TABLE_"
_TRAP = 0x0000DEAD  # udf
# Undefined symbols share this unmapped stretch, which is near enough to the code for adrp.
_MISSING_START, _MISSING_BYTES, _MOST_BYTES_EACH = 0x0900_0000, 0x0600_0000, 1 << 18


class Placed(NamedTuple):
    address: int
    section: Section
    file: ObjectFile | None


class Layout:
    """The linked program. A reference to an undefined symbol faults only when it is followed."""

    def __init__(self, resolution: Resolution, free_pages: int = 0) -> None:
        self.resolution = resolution
        self._meanings = {file: list(map(resolution.meaning, file.symbols)) for file in resolution.objects}
        sections = list(self._loaded_sections())
        references = [
            (self._meanings[file][one.symbol], one) for section, file in sections for one in section.relocations
        ]
        undefined = (symbol for symbols in self._meanings.values() for symbol in symbols if not symbol.defined)
        self._missing = {name: index for index, name in enumerate(dict.fromkeys(one.name for one in undefined))}
        self._missing_step = min(_MOST_BYTES_EACH, _MISSING_BYTES // (len(self._missing) + 1) & -16)
        slots = dict.fromkeys((symbol, one.addend) for symbol, one in references if one.form.indirect)
        self._slots = {slot: 8 * index for index, slot in enumerate(slots)}
        self._table = Section("the global offset table", Kind.CONSTANTS, 8 * len(slots), 8)
        # A conditional branch must trap only if it is taken, so it goes to a trap that lies after the code.
        branched = (symbol.name for symbol, one in references if _is_conditional(one) and not symbol.defined)
        self._landings = {name: 4 * index for index, name in enumerate(dict.fromkeys(branched))}
        self._landing = Section("traps", Kind.CODE, 4 * len(self._landings), 4)

        self.placed = list(
            _placed([(self._table, None), *sections, (self._landing, None)], IMAGE_BASE + _PAGE * free_pages)
        )
        self._addresses = {one.section: one.address for one in self.placed}
        self._traps = {self._addresses[self._landing] + offset: name for name, offset in self._landings.items()}
        self._contents = {section: self.relocated(file, section) for section, file in sections}
        self._contents[self._landing] = _TRAP.to_bytes(4, "little") * len(self._landings)
        self._contents[self._table] = b"".join(
            struct.pack("<Q", (self.address(symbol) + addend) % 2**64) for symbol, addend in slots
        )

    def _loaded_sections(self) -> Iterator[tuple[Section, ObjectFile]]:
        for file, meanings in self._meanings.items():
            pairs = zip(file.symbols, meanings, strict=True)
            beaten = {own.section for own, meant in pairs if own.binding is Binding.COMMON and own is not meant}
            yield from ((one, file) for one in file.sections if one.kind in _LOADED and one not in beaten)

    def address(self, symbol: Symbol) -> int:
        if symbol.defined:
            return symbol.offset + (self._addresses.get(symbol.section, 0) if symbol.section else 0)
        if symbol.name == _TABLE_SYMBOL:
            return self._addresses[self._table]
        return 0 if symbol.binding is Binding.WEAK else _MISSING_START + self._missing[symbol.name] * self._missing_step

    def missing_at(self, address: int) -> str | None:
        index = (address - _MISSING_START) // self._missing_step
        return list(self._missing)[index] if 0 <= index < len(self._missing) else self._traps.get(address)

    def relocated(self, file: ObjectFile, section: Section) -> bytes:
        # Debug information describes the file's own copy of a function, even where another copy won.
        symbols = file.symbols if section.kind is Kind.DEBUG else self._meanings[file]
        content, start, table = (
            bytearray(section.content),
            self._addresses.get(section, 0),
            self._addresses[self._table],
        )
        for relocation in section.relocations:
            offset, form, number, addend, minus = relocation
            symbol, field = symbols[number], slice(offset, offset + form.size)
            if not symbol.defined and section.kind is Kind.DEBUG:
                continue
            if form.indirect:
                address = table + self._slots[symbol, addend]
            elif not symbol.defined and _is_conditional(relocation):
                address = self._addresses[self._landing] + self._landings[symbol.name]
            elif not symbol.defined and form.field in (Field.BRANCH, Field.LITERAL, Field.ADR):
                content[field], self._traps[start + offset] = _TRAP.to_bytes(4, "little"), symbol.name
                continue
            else:
                address = self.address(symbol) + addend - (0 if minus is None else self.address(symbols[minus]))
            try:
                value = patched(int.from_bytes(content[field], "little"), form, address, start + offset, table)
            except UnreachableError as error:
                name = readable_name(symbol.name) or "a label"
                raise InputError(f"{file}: {section.name}+{offset:#x} refers to {name}, which {error}") from None
            content[field] = value.to_bytes(form.size, "little")
        return bytes(content)

    def segments(self) -> Iterator[Segment]:
        for kind in _LOADED:
            if members := [one for one in self.placed if one.section.kind is kind and one.section.size]:
                start, content = members[0].address // _PAGE * _PAGE, bytearray()
                for address, section, _ in members:
                    if self._contents[section]:
                        content += bytes(address - start - len(content)) + self._contents[section]
                size = members[-1].address + members[-1].section.size - start
                executable = kind in (Kind.CODE, Kind.WRITABLE_CODE)
                yield Segment(start, size, bytes(content), kind not in (Kind.CODE, Kind.CONSTANTS), executable)

    def constructors(self) -> Iterator[int]:
        tables = [section for section in self._contents if section.priority is not None]
        for table in sorted(tables, key=lambda section: section.priority or 0):
            yield from (address for (address,) in struct.iter_unpack("<Q", self._contents[table]))


def _is_conditional(relocation: Relocation) -> bool:
    return relocation.form.field in (Field.CONDITIONAL, Field.TEST)


def _placed(sections: list[tuple[Section, ObjectFile | None]], address: int) -> Iterator[Placed]:
    """By kind, with zero-fill last, and with an unmapped page between kinds."""
    for kind in _LOADED:
        members, start = [pair for pair in sections if pair[0].kind is kind], address
        for section, file in sorted(members, key=lambda pair: kind is Kind.DATA and not pair[0].content):
            address += -address % max(section.alignment, 4 if kind is Kind.CODE else 1)
            if address + section.size > IMAGE_BASE + _LIMIT:
                raise InputError(f"{file}: {section.name} does not fit: a program is limited to {_LIMIT >> 20} MiB")
            yield Placed(address, section, file)
            address += section.size
        if address > start:
            address += -address % _PAGE + _PAGE
