"""Tiles: mutable matrices that sum outer products, and are read by row or by column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from amxgen.dsl.indices import Index, bounded
from amxgen.dsl.recording import here, integer, mistake, record
from amxgen.dsl.vectors import Operand, Vector, element_type, emit, read
from amxgen.ir import ops, storage
from amxgen.ir.affine import Affine
from amxgen.isa import ElementType


@dataclass(frozen=True)
class OuterProduct:
    down: ops.Vector
    across: ops.Vector


def outer(down: Vector, across: Vector) -> OuterProduct:
    """The matrix with down[r] · across[c] in row r and column c, to add to a tile or subtract from it."""
    return OuterProduct(read(down), read(across))


class Tile:
    def __init__(self, tile: storage.Tile) -> None:
        self.shape = (tile.rows, tile.columns)
        self._tile = tile

    def __iadd__(self, product: OuterProduct) -> Self:
        return self._accumulate(product, negative=False)

    def __isub__(self, product: OuterProduct) -> Self:
        return self._accumulate(product, negative=True)

    def _accumulate(self, product: OuterProduct, negative: bool) -> Self:
        tile = self._tile
        if not isinstance(product, OuterProduct):
            raise mistake("a tile sums outer(...) products; to add a vector to one row, write tile[r] += vector")
        factors = (product.down.dtype, product.across.dtype)
        if any(factor.width == 4 for factor in factors):
            raise mistake("the factors of an outer product have 8- or 16-bit lanes, not 32-bit ones")
        if any(factor.width != tile.width for factor in factors) or tile.dtype.width == 1:
            raise mistake(
                f"a tile of {tile.dtype} made for {8 * tile.width}-bit factors cannot sum products of "
                f"{factors[0]} and {factors[1]}; see k.tile(dtype, factors=...)"
            )
        if negative and tile.width == 1:
            raise mistake("AMX can add a product of 8-bit factors to a tile, but not subtract one")
        record(ops.Outer(here(), tile, negative, product.down, product.across))
        return self

    def row(self, row: Index | int) -> Vector:
        """The row as it is now."""
        if self._tile.parts > 1:
            raise mistake(f"a row of this tile fills {self._tile.parts} vectors; use wide_row() or narrow()")
        return self.wide_row(row)[0]

    __getitem__ = row

    def wide_row(self, row: Index | int) -> list[Vector]:
        """The row as the vectors that it fills, in order."""
        tile, number = self._tile, self._row_number(row)
        return [emit(ops.Row(here(), tile.dtype, tile, number, part)) for part in range(tile.parts)]

    def __setitem__(self, row: Index | int, value: Vector | Sequence[Vector]) -> None:
        tile, number = self._tile, self._row_number(row)
        vectors = [read(vector, tile.dtype.width) for vector in (value if isinstance(value, Sequence) else [value])]
        if len(vectors) != tile.parts:
            raise mistake(f"wrong shape: a row of this tile takes {tile.parts} vectors, not {len(vectors)}")
        for part, vector in enumerate(vectors):
            record(ops.SetRow(here(), tile, number, part, vector))

    def column(self, column: Index | int) -> Vector:
        """The column as it is now. Rows in and columns out is how AMX transposes."""
        tile = self._tile
        if tile.parts > 1:
            raise mistake("a widening tile is read by rows only")
        return emit(ops.Column(here(), tile.dtype, tile, bounded(column, "the column number", 0, tile.columns - 1)))

    def narrow(
        self, row: Index | int, dtype: ElementType, *, shift: int = 0, round: bool = False, saturate: bool = False
    ) -> Vector:
        """A row of a widening tile, shifted right and brought back to the width of its factors."""
        tile = self._tile
        if tile.parts == 1 or element_type(dtype).width != tile.width:
            raise mistake(f"only a widening tile narrows, and to the width of its factors ({8 * tile.width} bits)")
        amount = integer(shift, "a shift", 0, tile.dtype.bits - 1)
        return emit(ops.Narrow(here(), dtype, tile, self._row_number(row), amount, bool(round), bool(saturate)))

    def shift(self, amount: int, *, round: bool = False) -> None:
        """Shifts every element right, in place."""
        tile = self._tile
        if tile.dtype.width == 1:
            raise mistake("a tile of 8-bit elements cannot be shifted")
        record(ops.ShiftTile(here(), tile, integer(amount, "a shift", 0, tile.dtype.bits - 1), bool(round)))

    def _row_number(self, row: Index | int) -> Affine:
        return bounded(row, "the row number", 0, self._tile.rows - 1)


class Accumulator(Vector):
    """One mutable vector, for a sum that runs through a loop."""

    def __init__(self, tile: storage.Tile) -> None:
        super().__init__(tile.dtype)
        self._tile = Tile(tile)

    def _read(self) -> ops.Vector:
        return read(self._tile[0])

    def set(self, value: Vector) -> None:
        self._tile[0] = value

    def __iadd__(self, other: Operand) -> Self:
        self.set(self + other)
        return self

    def __isub__(self, other: Operand) -> Self:
        self.set(self - other)
        return self
