"""Makes AMX transpose a block, where the core had built a vector from one element of each of many rows.

That is how a matrix is packed for a product. The block's other columns are then at hand for the vectors that follow.
"""

from collections.abc import Sequence
from typing import NamedTuple

from amxgen.codegen.lift.core.finding import Finder
from amxgen.codegen.lift.core.origins import LINE, ON_ENTRY, Origins, has_data, runs
from amxgen.ir.storage import SCRATCH_LIMIT
from amxgen.isa import FORMS, Z_ROWS, Instruction
from amxgen.isa.forms.extracts import BASIC_LANE_TYPE

_FEWEST_ELEMENTS = 5  # fewer are as quickly inserted one by one
_MOST_SCRATCH = SCRATCH_LIMIT // 2


class Column(NamedTuple):
    address: int
    instructions: Sequence[Instruction] = ()
    """The instructions that put it there. They leave the registers as they were."""


class Transposer:
    def __init__(self, finder: Finder) -> None:
        self._finder, self._borrowed = finder, 0
        self._columns: dict[tuple[int, ...], int] = {}
        """The address in scratch of each column that has been made, by its origins."""

    def column(self, origins: Origins) -> Column | None:
        """Returns None unless the vector is a column of some block."""
        key = tuple(origins)
        if key in self._columns:
            return Column(self._columns[key])
        elements = [run for run in runs(origins) if origins[run.start] >= ON_ENTRY]
        width = len(elements[0]) if len(elements) >= _FEWEST_ELEMENTS else 0
        if width not in BASIC_LANE_TYPE or any(len(run) != width or run.start % width for run in elements):
            return None
        if self._finder.spare_bytes > _MOST_SCRATCH or (rows := self._rows(origins, width)) is None:
            return None
        instructions = self._transposed(rows, width)
        return Column(self._columns[key], instructions)

    def _rows(self, origins: Origins, width: int) -> list[Origins] | None:
        """Finds the rows of the block: for each element, a vector that holds it, always in the same lane."""
        lanes = [origins[start : start + width] for start in range(0, LINE, width)]
        for shift in range(0, LINE, width):
            if all(self._finder.is_in_vector(lane[0], shift) for lane in lanes if has_data(lane)):
                return [
                    range(lane[0] - shift, lane[0] - shift + LINE) if has_data(lane) else [*lane] * len(lanes)
                    for lane in lanes
                ]
        return None

    def _transposed(self, rows: Sequence[Origins], width: int) -> list[Instruction]:
        """Saves every register that it borrows and stores every column. A later pass drops what is not needed."""
        finder, bank = self._finder, range(width - 1, Z_ROWS, width)
        self._borrowed = self._borrowed or finder.spare(LINE * (1 + Z_ROWS // 2))
        saved = [("y", 0, self._borrowed), *(("z", row, self._borrowed + LINE * n) for n, row in enumerate(bank, 1))]
        steps = [FORMS[f"st{file}"](register=number, address=address) for file, number, address in saved]
        for z, row in zip(bank, rows, strict=True):
            address = finder.address_of(row[0], LINE) if has_data(row) else finder.constant(bytes(row))
            steps.append(FORMS["ldz"](register=z, address=address))
        block = finder.spare(LINE * len(bank))
        for lane, z in enumerate(bank):
            steps += FORMS["extrv"](z=z, lane_type=BASIC_LANE_TYPE[width]), FORMS["sty"](address=block + LINE * lane)
            column = (origin for row in rows for origin in row[width * lane : width * (lane + 1)])
            self._columns.setdefault(tuple(column), block + LINE * lane)
        return steps + [FORMS[f"ld{file}"](register=number, address=address) for file, number, address in saved]
