"""Makes AMX assemble a vector whose bytes the core had copied together from several places."""

from collections.abc import Iterator

from amxgen.codegen.lift.core.finding import Finder
from amxgen.codegen.lift.core.origins import LINE, ON_ENTRY, Origins, runs
from amxgen.codegen.lift.core.transposing import Transposer
from amxgen.isa import COPY_LANE_TYPE, FORMS, RING_BYTES, Z_ROWS, EnableMode, Instruction

_ROW = Z_ROWS - 1


class Gatherer:
    def __init__(self, finder: Finder, transposer: Transposer) -> None:
        self._finder, self._transposer, self._borrowed = finder, transposer, finder.spare(2 * LINE)

    def store(self, origins: Origins, target: int) -> list[Instruction]:
        """Instructions that store 64 bytes, and leave the registers as they were. Some may turn out to be dead."""
        x, z = self._borrowed, self._borrowed + LINE
        return [
            *(FORMS["stx"](address=x), FORMS["stz"](register=_ROW, address=z)),
            *self._in_x0(origins),
            FORMS["stx"](address=target),
            *(FORMS["ldx"](address=x), FORMS["ldz"](register=_ROW, address=z)),
        ]

    def _in_x0(self, origins: Origins) -> Iterator[Instruction]:
        finder = self._finder
        if column := self._transposer.column(origins):
            yield from (*column.instructions, FORMS["ldx"](address=column.address))
            return
        data = [run for run in runs(origins) if origins[run.start] >= ON_ENTRY]
        found = {run: finder.address_of(origins[run.start], len(run)) for run in data}
        in_place = [run for run in data if found[run] - run.start in finder.starts(found[run], len(run))]
        if min(origins) >= ON_ENTRY and in_place:
            longest = max(in_place, key=len)
            yield FORMS["ldx"](address=found.pop(longest) - longest.start)
        else:
            yield FORMS["ldx"](address=finder.constant(bytes(one * (one < ON_ENTRY) for one in origins)))
        for run, address in found.items():
            yield from self._insert(run, address)

    def _insert(self, run: range, address: int) -> Iterator[Instruction]:
        """An extract can write the first or the last bytes of a row, so the run must be loaded to one end."""
        starts, ending = self._finder.starts(address, len(run)), address + len(run) - LINE
        if address not in starts and ending not in starts:
            between = self._finder.spare(2 * LINE)
            yield from (FORMS["ldz"](register=_ROW, address=starts[0]), FORMS["stz"](register=_ROW, address=between))
            yield from self._insert(run, between + address - starts[0])
            return
        last = ending in starts and (run.stop == LINE or address not in starts)
        yield FORMS["ldz"](register=_ROW, address=ending if last else address)
        yield FORMS["extrh_copy"](
            z=_ROW,
            offset=(run.stop - LINE) % RING_BYTES if last else run.start,
            lane_type=COPY_LANE_TYPE[1],
            enable_mode=EnableMode.LAST if last else EnableMode.FIRST,
            enable=len(run),
        )
