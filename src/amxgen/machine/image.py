"""Holds linked AArch64 code: its segments, its symbols and, from an ELF file, the source line of each instruction."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cached_property
from io import BytesIO
from itertools import pairwise
from os import fsdecode
from pathlib import Path
from typing import Any, NamedTuple

from elftools.elf.constants import P_FLAGS
from elftools.elf.elffile import ELFFile

from amxgen.errors import unknown_name

IMAGE_BASE = 0x1000_0000


class Segment(NamedTuple):
    address: int
    size: int
    content: bytes
    """The start of the segment. The rest is zero."""
    writable: bool
    executable: bool


class Line(NamedTuple):
    path: Path
    number: int

    def __str__(self) -> str:
        return f"{self.path.name}:{self.number}"


class Image:
    def __init__(self, segments: Sequence[Segment], symbols: Mapping[str, int], exported: Set[str]) -> None:
        self.segments, self.symbols, self.exported = segments, symbols, exported

    def address(self, symbol: str) -> int:
        if symbol not in self.symbols:
            raise unknown_name("symbol", symbol, self.symbols)
        return self.symbols[symbol]

    @cached_property
    def functions(self) -> list[tuple[str, range]]:
        """Each symbol in the code, with the addresses up to the next one."""
        functions = []
        for code in (range(one.address, one.address + one.size) for one in self.segments if one.executable):
            starts = {address: name for name, address in self._all_symbols() if address in code}
            functions += [(starts[start], range(start, stop)) for start, stop in pairwise([*sorted(starts), code.stop])]
        return functions

    def _all_symbols(self) -> Iterable[tuple[str, int]]:
        return self.symbols.items()

    def line(self, pc: int) -> Line | None:
        """The line of the `.S` or `.c` that the instruction came from, if the file has line tables."""
        return None

    def place(self, pc: int) -> str:
        """`file:line`, or failing that `symbol+offset`."""
        if line := self.line(pc):
            return str(line)
        inside = any(segment.executable and 0 <= pc - segment.address < segment.size for segment in self.segments)
        before = [(address, name) for name, address in self.symbols.items() if inside and address <= pc]
        return f"{max(before)[1]}+{pc - max(before)[0]:#x}" if before else f"address {pc:#x}"


class ElfImage(Image):
    def __init__(self, elf: bytes) -> None:
        self._file: Any = ELFFile(BytesIO(elf))
        segments = [
            Segment(
                segment["p_vaddr"],
                segment["p_memsz"],
                segment.data(),
                bool(segment["p_flags"] & P_FLAGS.PF_W),
                bool(segment["p_flags"] & P_FLAGS.PF_X),
            )
            for segment in self._file.iter_segments("PT_LOAD")
        ]
        table: Any = self._file.get_section_by_name(".symtab")
        defined = [
            symbol
            for symbol in table.iter_symbols()
            if symbol.name and not symbol.name.startswith("$") and isinstance(symbol["st_shndx"], int)
        ]
        exported = {symbol.name for symbol in defined if symbol["st_info"]["bind"] != "STB_LOCAL"}
        self._defined = [(symbol.name, symbol["st_value"]) for symbol in defined]
        super().__init__(segments, dict(self._defined), exported)

    def _all_symbols(self) -> Iterable[tuple[str, int]]:
        return self._defined  # static functions of different files may share a name

    def line(self, pc: int) -> Line | None:
        return self._lines.at(pc)

    @cached_property
    def _lines(self) -> "LineTable":
        return LineTable(self._file.get_dwarf_info())


class LineTable:
    """The source line of each address, from pyelftools' view of DWARF."""

    def __init__(self, debug: Any) -> None:
        lines: list[tuple[int, Line | None]] = []
        offset = 0
        while debug.debug_line_sec and offset < debug.debug_line_sec.size:
            # The public way in starts from a compilation unit, which assembly lacks.
            program = debug._parse_line_program_at_offset(offset, debug.structs)
            offset = program.program_end_offset
            first = 0 if program["version"] >= 5 else 1
            folders = [b""] * first + list(program["include_directory"])
            paths = [Path(fsdecode(folders[file.dir_index]), fsdecode(file.name)) for file in program["file_entry"]]
            for state in (entry.state for entry in program.get_entries() if entry.state):
                if lines and lines[-1][0] == state.address:  # that line made no code
                    lines.pop()
                known = state.line and not state.end_sequence
                lines.append((state.address, Line(paths[state.file - first], state.line) if known else None))
        self._lines = sorted(lines, key=lambda entry: (entry[0], entry[1] is not None))

    def at(self, pc: int) -> Line | None:
        index = bisect_right(self._lines, pc, key=lambda entry: entry[0])
        return self._lines[index - 1][1] if index else None
