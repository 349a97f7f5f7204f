"""Tracks the contents of Z as IR tiles while code is lifted.

Each row is part of a tile, is an accumulator of its own, is zero, or has not been written yet.
"""

from enum import Enum, auto
from functools import cache
from typing import NamedTuple

from amxgen.codegen.lift.vectors import U8, U16, NotInIrError, Vectors, element
from amxgen.codegen.program import members
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.storage import Tile
from amxgen.isa import Z_ROWS


class Bank(NamedTuple):
    """The rows that one instruction treats as a matrix, by the widths of its factors and sums and its first row."""

    width: int
    sum_width: int
    first: int = 0

    @property
    def stride(self) -> int:
        return max(self.width, self.sum_width // self.width)

    @property
    def parts(self) -> int:
        return self.sum_width // self.width


_HALVES = (Bank(2, 2, 0), Bank(2, 2, 1))


@cache
def rows_of(bank: Bank) -> int:
    return sum((1 << bank.parts) - 1 << row for row in range(bank.first, Z_ROWS, bank.stride))


class _Blank(Enum):
    ZERO = auto()
    UNWRITTEN = auto()


class _Place(NamedTuple):
    tile: Tile
    row: int = 0
    part: int = 0


class _LowBytes(NamedTuple):
    """Two rows of 16-bit sums of bytes, of which the IR knows only the low byte of each."""

    value: ops.Vector


class ZFile:
    """Sets of rows are integers with a bit for each. `alive` is those that matter after the line being lifted.

    If `dealt`, a widening tile's columns go to its rows in turn, as the hardware deals them, and the rows have no
    name in the IR. Otherwise each row holds consecutive columns.
    """

    def __init__(self, vectors: Vectors, *, dealt: bool) -> None:
        self.vectors, self.dealt = vectors, dealt
        self.alive = 0
        self.successors: dict[Tile, Bank | int] = {}
        """For each tile, its bank or row. The next tile there ends its life."""
        self._places: list[_Place | _Blank | _LowBytes] = [_Blank.UNWRITTEN] * Z_ROWS
        self._tiles: dict[Bank, Tile] = {}
        self._resident: dict[Tile, int] = {}

    def _move(self, row: int, place: _Place | _Blank | _LowBytes) -> None:
        if isinstance(old := self._places[row], _Place):
            self._resident[old.tile] &= ~(1 << row)
        if isinstance(place, _Place):
            self._resident[place.tile] |= 1 << row
        self._places[row] = place

    def _new(self, tile: Tile, where: Bank | int, *, cleared: bool = False) -> Tile:
        self.successors[tile], self._resident[tile] = where, 0
        return self.vectors.add(ops.NewTile(tile.at, tile, cleared)).tile

    def _new_tile(self, bank: Bank, *, cleared: bool) -> Tile:
        dtype = element(bank.sum_width, signed=bank.parts > 1)
        self._tiles[bank] = self._new(
            Tile(dtype, bank.width, Z_ROWS // bank.stride, self.vectors.at), bank, cleared=cleared
        )
        return self._tiles[bank]

    def _holds(self, bank: Bank) -> int:
        return self._resident[self._tiles[bank]] if bank in self._tiles else 0

    def _place_in(self, bank: Bank, row: int) -> _Place:
        return _Place(self._tiles[bank], *divmod(row - bank.first, bank.stride))

    def _named(self, place: _Place) -> tuple[Tile, Affine, int]:
        if self.dealt and place.tile.parts > 1:
            raise NotInIrError("takes one row of a widening product")
        return place.tile, Affine(place.row), place.part

    def is_blank(self, row: int) -> bool:
        return isinstance(self._places[row], _Blank)

    def read(self, row: int) -> ops.Vector:
        place, vectors = self._places[row], self.vectors
        if isinstance(place, _Blank):
            return vectors.zeros
        if isinstance(place, _LowBytes):
            raise NotInIrError("uses all 16 bits of a sum of bytes")
        return vectors.add(ops.Row(vectors.at, place.tile.dtype, *self._named(place)))

    def low_bytes(self, pair: int) -> ops.Vector | None:
        """Of the lanes of two rows in turn, if the rows are blank or hold a sum of bytes."""
        first, second = self._places[pair : pair + 2]
        if isinstance(first, _LowBytes) and first is second:
            return first.value
        return self.vectors.filled(0, U8) if self.is_blank(pair) and self.is_blank(pair + 1) else None

    def write_low_bytes(self, pair: int, value: ops.Vector) -> None:
        place = _LowBytes(value)
        self._move(pair, place)
        self._move(pair + 1, place)

    def clear(self, row: int) -> None:
        self._move(row, _Blank.ZERO)

    def write(self, row: int, value: ops.Vector, bound_for: Bank | None, *, update: bool = False) -> None:
        """`bound_for` is the bank that will next take the row. An `update` is made from the row's old value."""
        place = self._places[row]
        if not (update and isinstance(place, _Place)):
            if bound_for is None and all(self._holds(half) & self.alive for half in _HALVES):
                bound_for = _HALVES[row % 2]  # two tiles fill Z, so an accumulator might find no row
            if bound_for is None:
                place = _Place(self._new(Tile(U16, U16.width, 1, self.vectors.at), row))
            else:
                if not self._holds(bound_for) & self.alive & ~(1 << row):
                    self._new_tile(bound_for, cleared=False)
                place = self._place_in(bound_for, row)
        self._set(row, place, value)

    def _set(self, row: int, place: _Place, value: ops.Vector) -> None:
        self.vectors.add(ops.SetRow(self.vectors.at, *self._named(place), self.vectors.typed(value, place.tile.dtype)))
        self._move(row, place)

    def tile(self, bank: Bank, rows: int) -> Tile:
        """The bank's tile, with these rows in it."""
        missing = members(rows & ~self._holds(bank))
        cleared = False
        if not self._holds(bank) & (rows | self.alive):
            cleared = any(self._places[row] is _Blank.ZERO for row in missing)
            self._new_tile(bank, cleared=cleared)
        for row in missing:
            if self._places[row] is _Blank.UNWRITTEN or (cleared and self._places[row] is _Blank.ZERO):
                self._move(row, self._place_in(bank, row))
            else:
                self._set(row, self._place_in(bank, row), self.read(row))
        return self._tiles[bank]
