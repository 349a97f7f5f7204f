"""Holds a user's linked program, and says which function, variable or line lies at any of its addresses."""

import re
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache, partial

from amxgen.machine.image import Image, Line
from amxgen.machine.project.debug_info import DebugInfo
from amxgen.machine.project.linker import Layout, Placed
from amxgen.machine.project.names import readable_name
from amxgen.machine.project.object_file import Kind, ObjectFile, Section, Symbol
from amxgen.machine.project.signature import Signature

_MADE_UP = re.compile(r"|ltmp\d+|\$[xd](\..*)?|\.L.*")  # by the assembler
_LITERAL = re.compile(r"l_.*|lCPI.*|lJTI.*")


class LinkedImage(Image):
    constructors: tuple[int, ...]
    """Their addresses, in the order that a Mac runs them."""

    def __init__(self, layout: Layout, runtime: Collection[ObjectFile]) -> None:
        self._layout, self._runtime = layout, runtime
        self._placed = [one for one in layout.placed if one.section.size]
        self._debug_info = cache(lambda file: DebugInfo(file, partial(layout.relocated, file)))
        self._labels: dict[Section, list[Symbol]] = defaultdict(list)
        for file in layout.resolution.objects:
            for symbol in file.symbols:
                if symbol.section and not _MADE_UP.fullmatch(symbol.name):
                    self._labels[symbol.section].append(symbol)
        local = [symbol for one in self._placed for symbol in self._labels[one.section] if not symbol.exported]
        uses = Counter(symbol.name for symbol in local)
        definitions = layout.resolution.definitions
        named = [*(one for one in local if uses[one.name] == 1), *(one.symbol for one in definitions.values())]
        exported = {name for name, definition in definitions.items() if definition.file not in runtime}
        super().__init__(list(layout.segments()), {one.name: layout.address(one) for one in named}, exported)
        self.constructors = tuple(layout.constructors())

    def line(self, pc: int) -> Line | None:
        placed = self._placed_at(pc)
        return self._debug_info(placed.file).line(pc) if placed and placed.file else None

    def place(self, pc: int) -> str:
        if line := self.line(pc):
            return str(line)
        symbol = self._symbol_at(pc)
        return f"{readable_name(symbol.name)}+{pc - self._layout.address(symbol):#x}" if symbol else f"address {pc:#x}"

    def signature(self, symbol: str) -> Signature | None:
        """Of an exported function, if its file has debug information."""
        return self._debug_info(self._layout.resolution.definitions[symbol].file).signature(
            symbol, self.symbols[symbol]
        )

    def missing_at(self, address: int) -> str | None:
        """The undefined symbol that the instruction there calls, or that the unmapped address stands for."""
        return self._layout.missing_at(address)

    def function_at(self, pc: int) -> str:
        symbol = self._symbol_at(pc)
        return readable_name(symbol.name) if symbol else f"the code at {pc:#x}"

    def variable_at(self, address: int) -> str:
        placed, symbol = self._placed_at(address), self._symbol_at(address)
        if placed and placed.section.kind is Kind.HEAP:
            return "allocated memory"
        if symbol and not _LITERAL.fullmatch(symbol.name):
            return readable_name(symbol.name.removesuffix("$tlv$init"))
        return f"unnamed data of {placed.file.path.name}" if placed and placed.file else f"address {address:#x}"

    def in_runtime(self, address: int) -> bool:
        """Whether it is in the code or the bookkeeping of the C runtime. The heap's blocks are not."""
        placed = self._placed_at(address)
        return placed is not None and placed.file in self._runtime and placed.section.kind is not Kind.HEAP

    def _placed_at(self, address: int) -> Placed | None:
        placed = self._placed[bisect_right(self._placed, address, key=lambda one: one.address) - 1]
        return placed if 0 <= address - placed.address < placed.section.size else None

    def _symbol_at(self, address: int) -> Symbol | None:
        """The nearest function before it in its section, or failing that the nearest label."""
        if not (placed := self._placed_at(address)):
            return None
        before = (symbol for symbol in self._labels[placed.section] if symbol.offset <= address - placed.address)
        return max(before, key=lambda symbol: (symbol.function, symbol.offset, symbol.exported), default=None)
