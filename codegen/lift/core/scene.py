"""Runs a user's function once, and keeps the journal of its instructions and what its memory held on entry."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Set
from enum import Enum, auto
from functools import cache
from typing import NamedTuple

import numpy as np

from amxgen.codegen.lift.core.origins import LINE, ON_ENTRY, Memory, Origins
from amxgen.codegen.lift.description import Described
from amxgen.codegen.lift.places import source_at
from amxgen.ir.storage import Source
from amxgen.machine import INSTRUCTION_LIMIT, Region
from amxgen.machine.arguments import passing
from amxgen.machine.call import Ready
from amxgen.machine.image import Line
from amxgen.machine.journal import Journal, write_journal
from amxgen.machine.register_use import V

_QUOTED = 100


class Holds(Enum):
    INPUT = auto()
    RESULT = auto()
    SCRATCH = auto()
    CONSTANTS = auto()
    GLOBALS = auto()


_BY_ROLE = {"input": Holds.INPUT, "output": Holds.RESULT, "inout": Holds.RESULT, "scratch": Holds.SCRATCH}


class Zone(NamedTuple):
    region: Region
    holds: Holds
    described: Described | None

    @property
    def addresses(self) -> range:
        return range(self.region.address, self.region.address + len(self.region.data))


def _is_users(line: Line | None) -> bool:
    return line is not None and "ziglang" not in line.path.parts  # where the standard headers are


class Scene:
    def __init__(self, prepare: Callable[[], Ready], limit: int = INSTRUCTION_LIMIT) -> None:
        self.prepare, self.before = prepare, prepare()
        self.journal: Journal = write_journal(prepare, limit)
        self.function, self.cpu = self.before.call.function, self.before.cpu
        self.zones = sorted(map(self._zone, self.cpu.regions), key=lambda zone: zone.region.address)
        self._starts = [zone.region.address for zone in self.zones]
        image, offsets = self.function.image, self.journal.offsets
        has_lines = image.line(image.address(self.function.symbol)) is not None
        pcs = (self.cpu.base + offset for offset in np.unique(offsets).tolist())
        theirs = [
            pc - self.cpu.base for pc in pcs if image.in_runtime(pc) or (has_lines and not _is_users(image.line(pc)))
        ]
        own = np.where(np.isin(offsets, theirs), 0, np.arange(len(offsets), dtype=np.uint32))
        self._own_offsets = offsets[np.maximum.accumulate(own)]
        self._source = cache(lambda pc: source_at(image.place(pc)))

    @property
    def result_register(self) -> int:
        signature = self.function.signature
        return V if signature and signature.result.kind == "float" else 0

    def _zone(self, region: Region) -> Zone:
        argument = next((one.argument for one in self.before.placed if one.region is region), None)
        if isinstance(argument, Described):
            return Zone(region, _BY_ROLE.get(argument.buffer.role, Holds.CONSTANTS), argument)
        if region is self.cpu.stack:
            return Zone(region, Holds.SCRATCH, None)
        return Zone(region, Holds.GLOBALS if region in self.before.globals else Holds.CONSTANTS, None)

    def zone_at(self, address: int) -> Zone:
        return self.zones[bisect_right(self._starts, address) - 1]

    def name_at(self, address: int) -> str:
        zone = self.zone_at(address)
        return self.function.image.variable_at(address) if zone.holds is Holds.GLOBALS else zone.region.name

    def content(self, address: int, size: int) -> bytes:
        """The bytes as they were on entry."""
        return self.cpu.memory[address - self.cpu.base :][:size].tobytes()

    def memory(self, changing: Mapping[int, Set[int]]) -> Memory:
        """Globals count as constants, except for the bytes in `changing`, which a call changes."""

        @cache
        def constants(line: int) -> Origins | None:
            if self.zone_at(LINE * line).holds not in (Holds.CONSTANTS, Holds.GLOBALS):
                return None
            content, changed = self.content(LINE * line, LINE), changing.get(line, ())
            return [ON_ENTRY + LINE * line + at if at in changed else byte for at, byte in enumerate(content)]

        memory, call = Memory(constants), self.before.call
        memory.store(self.cpu.stack_top, passing(self.function, call.arguments, self.before.values).stack, really=False)
        return memory

    def source(self, position: int) -> Source:
        """The source line of a journal entry. Library code, such as `memcpy`, gets the last of the user's lines."""
        return self._source(self.cpu.base + int(self._own_offsets[position]))

    def quoted(self, position: int) -> str:
        """The place, and the text of its line or else its instruction word."""
        pc = self.cpu.base + int(self._own_offsets[position])
        line, text = self.function.image.line(pc), f"{self.cpu.word_at(pc):#010x}"
        if line and line.path.is_file():
            lines = line.path.read_text(errors="replace").split("\n")
            text = " ".join(lines[line.number - 1].split())[:_QUOTED] if line.number <= len(lines) else text
        return f"{self.function.image.place(pc)}: `{text}`"
