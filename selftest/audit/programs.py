"""A `.S` or `.c` in; its machine code out, built as ELF and, as on a Mac, as Mach-O."""

import hashlib
import struct
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from amxgen.machine import MACOS, Image, build_image, compile_object
from amxgen.native import BuildError
from amxgen.selftest.audit.values import signed

_SYMBOL_TABLE, _SEGMENT = 0x2, 0x19
_BRANCH, _PAGE, _PAGE_OFFSET, _ADDEND = 2, 3, 4, 10
_HOLDS_INSTRUCTIONS = 0x80000400
_UNWIND_TABLES = (".eh_frame", ".eh_frame_hdr", "__eh_frame")


class Section(NamedTuple):
    address: int
    content: bytes
    alignment: int
    executable: bool
    writable: bool


@dataclass(frozen=True)
class Program:
    path: Path
    format: str
    sections: tuple[Section, ...]
    exported: Mapping[str, int]
    image: Image | None
    """The same code for Unicorn, with its line table, if it is ELF."""

    def __str__(self) -> str:
        return f"{self.path.name} as {self.format}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(b"".join(section.content for section in self.sections)).hexdigest()

    def word(self, pc: int) -> int | None:
        for address, content, _, executable, _ in self.sections:
            if executable and pc % 4 == 0 and 0 <= pc - address <= len(content) - 4:
                return int.from_bytes(content[pc - address : pc - address + 4], "little")
        return None

    def place(self, pc: int) -> str:
        if self.image:
            return self.image.place(pc)
        address, name = max(((at, name) for name, at in self.exported.items() if at <= pc), default=(0, "start"))
        return f"{self}, {name}+{pc - address:#x}"


def build_elf(path: Path) -> Program:
    image = build_image([path])
    file: Any = ELFFile(BytesIO(image.elf))
    sections = tuple(
        Section(
            section["sh_addr"],
            section.data(),
            section["sh_addralign"],
            bool(section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR),
            bool(section["sh_flags"] & SH_FLAGS.SHF_WRITE),
        )
        for section in file.iter_sections()
        if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"] and section.name not in _UNWIND_TABLES
    )
    return Program(path, "ELF", sections, {name: image.symbols[name] for name in image.exported}, image)


def build_mach_o(path: Path) -> Program:
    """The object file, with its sections where it puts them and its references filled in as a linker would."""
    file = compile_object(path, (*MACOS, "-g0"))
    commands = dict(_load_commands(file))
    symbols, exported = [], {}
    table, count, names = (
        struct.unpack_from("<3I", file, commands[_SYMBOL_TABLE] + 8) if _SYMBOL_TABLE in commands else (0, 0, 0)
    )
    for name_at, kind, _, _, address in struct.iter_unpack("<IBBHQ", file[table : table + 16 * count]):
        name = file[names + name_at : file.index(0, names + name_at)].decode(errors="replace")
        defined = kind & 0xE == 0xE
        symbols.append((name, address if defined else None))
        if defined and kind & 1 and name.startswith("_"):
            exported[name[1:]] = address
    sections = []
    for number in range(struct.unpack_from("<I", file, commands[_SEGMENT] + 64)[0]):
        header = struct.unpack_from("<16s16s2Q5I", file, commands[_SEGMENT] + 72 + 80 * number)
        name, segment = (text.rstrip(b"\0").decode(errors="replace") for text in header[:2])
        address, size, offset, alignment, relocations, count, flags = header[2:]
        if size and segment not in ("__LD", "__DWARF") and name not in _UNWIND_TABLES:
            content = bytearray(file[offset : offset + size])
            _relocate(content, address, file[relocations : relocations + 8 * count], symbols)
            executable = bool(flags & _HOLDS_INSTRUCTIONS)
            sections.append(Section(address, bytes(content), 1 << alignment, executable, segment != "__TEXT"))
    return Program(path, "Mach-O", tuple(sections), exported, None)


def _load_commands(file: bytes) -> Iterator[tuple[int, int]]:
    at = 32
    for _ in range(struct.unpack_from("<I", file, 16)[0]):
        kind, size = struct.unpack_from("<2I", file, at)
        yield kind, at
        at += size


def _relocate(content: bytearray, address: int, relocations: bytes, symbols: list[tuple[str, int | None]]) -> None:
    addend = 0
    for at, fields in struct.iter_unpack("<2I", relocations):
        number, by_symbol, kind = fields & 0xFFFFFF, fields >> 27 & 1, fields >> 28
        if kind == _ADDEND:
            addend = signed(number, 24)
            continue
        if not by_symbol or kind not in (_BRANCH, _PAGE, _PAGE_OFFSET):
            raise BuildError(f"it has a relocation of type {kind}, where only bl, adrp and a page offset are expected")
        name, defined_at = symbols[number]
        if defined_at is None:
            raise BuildError(f"it refers to {name}, which it does not define")
        target, here, addend = defined_at + addend, address + at, 0
        (word,) = struct.unpack_from("<I", content, at)
        if kind == _BRANCH:
            word |= target - here >> 2 & 0x3FFFFFF
        elif kind == _PAGE:
            pages = (target >> 12) - (here >> 12)
            word |= (pages & 3) << 29 | (pages >> 2 & 0x7FFFF) << 5
        else:
            scale = word >> 30 if word & 0x3B000000 == 0x39000000 else 0  # a load's offset counts its own size
            word |= (target & 0xFFF) >> scale << 10
        struct.pack_into("<I", content, at, word)
