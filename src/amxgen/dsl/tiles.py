"""Defines tiles, which are mutable matrices that sum outer products and are read by row or by column."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NoReturn, Self

from amxgen.dsl.indices import Index, bounded
from amxgen.dsl.recording import here, integer, mistake, record
from amxgen.dsl.vectors import Operand, Vector, constant, conversion_advice, element_type, emit, read
from amxgen.ir import ops, storage
from amxgen.ir.affine import Affine
from amxgen.isa import ElementType
from amxgen.isa.elements import integer_type


@dataclass(frozen=True)
class OuterProduct:
    down: ops.Vector
    across: ops.Vector
    shift: int = 0


@dataclass(frozen=True)
class Agreements:
    down: ops.Vector
    across: ops.Vector


@dataclass(frozen=True)
class WideProduct:
    left: ops.Vector
    right: ops.Vector | None
    shift: int = 0


@dataclass(frozen=True)
class LowBytes:
    tile: storage.Tile
    factor: int = 1

    def __mul__(self, factor: int) -> "LowBytes":
        total = self.factor * integer(factor, "the factor of a tile's low bytes", -0xFFFF, 0xFFFF)
        return LowBytes(self.tile, integer(total, "the factor of a tile's low bytes", -0xFFFF, 0xFFFF))

    __rmul__ = __mul__


Addend = OuterProduct | Agreements | LowBytes


def outer(down: Vector, across: Vector, *, shift: int = 0) -> OuterProduct:
    """The outer product of two vectors, for `tile += outer(...)` or `tile -= outer(...)`.

    Its element in row r and column c is (down[r] · across[c]) >> shift.
    """
    return OuterProduct(read(down), read(across), integer(shift, "a shift", 0, 31))


def agreements(down: Vector, across: Vector) -> Agreements:
    """A matrix of bit counts, for `tile += agreements(...)`.

    Its element in row r and column c is the number of bits in which down[r] and across[c] agree.
    """
    return Agreements(read(down), read(across))


def wide_product(left: Vector, right: Operand, *, shift: int = 0) -> WideProduct:
    """The exact product (left · right) >> shift in each lane, to add to or subtract from a widening tile's row."""
    return WideProduct(read(left), left._peer(right), integer(shift, "a shift", 0, 31))


def _widens(factors: ElementType, sums: ElementType) -> bool:
    return factors.is_float and factors.width == 2 and sums is ElementType.f32


def _check_floats(tile: storage.Tile, shift: int, *factors: ElementType) -> None:
    """Checks the types of a product when the tile or any factor is floating point."""
    fits = factors[0].width == tile.width and (factors[0] is tile.dtype or _widens(factors[0], tile.dtype))
    if len(set(factors)) > 1:
        raise mistake(f"this multiplies {factors[0]} by {factors[1]}; {conversion_advice(factors[0], factors[1])}")
    if not fits:
        made = f"{tile.dtype} made for 16-bit factors" if tile.parts > 1 else tile.dtype
        wider = f"k.tile(f32, factors={factors[0]}) or " * _widens(factors[0], tile.dtype)
        raise mistake(f"a tile of {made} cannot sum {factors[0]}; make it with {wider}k.tile({factors[0]})")
    if shift:
        raise mistake(f"a shift takes integer lanes, not {tile.dtype}")


def new_tile(dtype: ElementType, factors: ElementType | None, *, cleared: bool, one_row: bool = False) -> "Tile":
    width = element_type(factors or dtype).width
    if width > element_type(dtype).width:
        raise mistake(f"a tile of {dtype} cannot hold products of the wider {factors}")
    if factors and factors is not dtype and (factors.is_float or dtype.is_float) and not _widens(factors, dtype):
        raise mistake(f"a tile of {dtype} cannot hold products of {factors}; of floats, only f32 sums f16 or bf16")
    rows = 1 if one_row else 32 if (width, dtype.width) == (2, 4) else dtype.lanes
    tile = storage.Tile(dtype, width, rows, here())
    record(ops.NewTile(here(), tile, cleared))
    return Tile(tile)


def widened(vector: Vector) -> list[Vector]:
    """Converts every lane to twice its width, keeping its value. The result fills a list of two vectors."""
    if (dtype := read(vector).dtype).is_float:
        if dtype.width != 2:
            raise mistake(f"AMX widens f16 and bf16 to f32, and no other floats: not {dtype}")
        tile = new_tile(ElementType.f32, dtype, cleared=False, one_row=True)
        tile[0] = [constant(-0.0, ElementType.f32)] * 2  # adding to +0 would lose the sign of a zero
        tile[0] += vector
        return tile.wide_row(0)
    if dtype.width == 4:
        raise mistake("32-bit lanes are the widest that AMX has for integers")
    tile = new_tile(integer_type(2 * dtype.width, dtype.signed), dtype, cleared=True, one_row=True)
    tile[0] += vector
    return tile.wide_row(0)


def popcount(vector: Vector) -> Vector:
    """Counts the set bits in each 16- or 32-bit lane."""
    dtype = read(vector).dtype
    vector._integers_only("popcount")
    if dtype.width == 1:
        raise mistake("AMX counts bits in 16- and 32-bit lanes; widen the bytes first, as u8, with widened()")
    tile = new_tile(dtype, None, cleared=True)
    tile += agreements(constant(dtype.lowest + dtype.highest, dtype), vector)
    return tile[0]


class Tile:
    """A mutable matrix in AMX's Z registers, made by `k.tile`.

    `tile += outer(v, w)` adds an outer product. `tile[r]` reads a row and `tile[r] = v` writes one. In a widening tile
    the elements are wider than the factors, so one row fills several vectors.
    """

    def __init__(self, tile: storage.Tile) -> None:
        self.shape = (tile.rows, tile.columns)
        self._tile = tile

    def __iadd__(self, addend: Addend) -> Self:
        return self._accumulate(addend, negative=False)

    def __isub__(self, addend: Addend) -> Self:
        return self._accumulate(addend, negative=True)

    def _accumulate(self, addend: Addend, negative: bool) -> Self:
        tile = self._tile
        match addend:
            case OuterProduct(down, across, shift):
                if tile.dtype.is_float or down.dtype.is_float or across.dtype.is_float:
                    _check_floats(tile, shift, down.dtype, across.dtype)
                else:
                    self._check_factors(down.dtype, across.dtype, negative)
                fields = (here(), tile, negative, down, across)
                record(ops.ShiftedOuter(*fields, shift) if shift else ops.Outer(*fields))
            case Agreements(down, across):
                if tile.dtype.is_float or down.dtype.is_float or across.dtype.is_float:
                    raise mistake("agreements count bits of integers, in a tile of integers")
                if negative or tile.width == 1 or not down.dtype.width == across.dtype.width == tile.width:
                    raise mistake(
                        "agreements of 16- or 32-bit lanes are added to a tile made for factors of that width"
                    )
                record(ops.Agreements(here(), tile, False, down, across))
            case LowBytes(own, factor) if own is tile:
                record(ops.AddLowBytes(here(), tile, negative != (factor < 0), abs(factor)))
            case LowBytes():
                raise mistake("a tile's low bytes can be added only to that same tile")
            case _:
                raise mistake("a tile sums outer(...) products; to add a vector to one row, write tile[r] += vector")
        return self

    def _check_factors(self, down: ElementType, across: ElementType, negative: bool) -> None:
        tile = self._tile
        if 4 in (down.width, across.width):
            raise mistake("the factors of an outer product have 8- or 16-bit lanes, not 32-bit ones")
        mixed = (down.width, across.width, tile.dtype.width) == (2, 1, 4)
        if across.width != tile.width or not (mixed or down.width == tile.width) or tile.dtype.width == 1:
            raise mistake(
                f"a tile of {tile.dtype} made for {8 * tile.width}-bit factors cannot sum products of "
                f"{down} and {across}; see k.tile(dtype, factors=...)"
            )
        if negative and tile.width == 1:
            raise mistake("AMX can add a product of 8-bit factors to a tile, but not subtract one")

    def low_bytes(self) -> LowBytes:
        """The lowest byte of every element, read as −128 to 127, for use as in `tile -= tile.low_bytes() * n`."""
        if self._tile.dtype.width != 4 or self._tile.parts == 1 or self._tile.dtype.is_float:
            raise mistake("only a widening tile of 32-bit sums has low_bytes()")
        return LowBytes(self._tile)

    def row(self, row: Index | int) -> Vector:
        """Reads one row as a vector. Later changes to the tile do not affect the result."""
        if self._tile.parts > 1:
            raise mistake(f"a row of this tile fills {self._tile.parts} vectors; use wide_row() or narrow()")
        return self.wide_row(row)[0]

    def __getitem__(self, row: Index | int) -> Vector:
        """Reads one row. A widening tile gives a `WideRow`, since its row does not fit in one vector."""
        return WideRow(self, row) if self._tile.parts > 1 else self.row(row)

    def wide_row(self, row: Index | int) -> list[Vector]:
        """Reads one row as the list of vectors that it fills."""
        tile, number = self._tile, self._row_number(row)
        return [emit(ops.Row(here(), tile.dtype, tile, number, part)) for part in range(tile.parts)]

    def __setitem__(self, row: Index | int, value: Vector | Sequence[Vector]) -> None:
        tile, number = self._tile, self._row_number(row)
        if isinstance(value, WideRow) and value._is(self, number):
            return  # `t[r] += v` ends with this assignment, and has already changed the row
        vectors = [read(vector, tile.dtype) for vector in (value if isinstance(value, Sequence) else [value])]
        if len(vectors) != tile.parts:
            raise mistake(f"wrong shape: a row of this tile takes {tile.parts} vectors, not {len(vectors)}")
        for part, vector in enumerate(vectors):
            record(ops.SetRow(here(), tile, number, part, vector))

    def column(self, column: Index | int) -> Vector:
        """Reads one column as a vector. Writing rows and then reading columns is how AMX transposes a matrix."""
        tile = self._tile
        if tile.parts > 1:
            raise mistake("a column of a widening tile does not fit in a vector; use narrow_column()")
        return emit(ops.Column(here(), tile.dtype, tile, self._column_number(column)))

    def narrow(
        self, row: Index | int, dtype: ElementType, *, shift: int = 0, round: bool = False, saturate: bool = False
    ) -> Vector:
        """Reads a row of a widening tile as one vector of `dtype`, which must be as wide as the tile's factors.

        Integers are first shifted right by `shift`, rounding to the nearest if `round` is set. They then wrap, or with
        `saturate` are clamped to the type. Floats are always rounded to the nearest.
        """
        amount = self._narrowing_shift(dtype, shift, saturate)
        return emit(ops.Narrow(here(), dtype, self._tile, self._row_number(row), amount, bool(round), bool(saturate)))

    def narrow_column(
        self, column: Index | int, dtype: ElementType, *, shift: int = 0, round: bool = False, saturate: bool = False
    ) -> Vector:
        """Does what `narrow` does, for a column. The tile must have 16-bit factors."""
        amount, number = self._narrowing_shift(dtype, shift, saturate), self._column_number(column)
        if self.shape != (32, 32):
            raise mistake("only a tile of 32-bit sums of 16-bit factors has columns that narrow to a whole vector")
        return emit(ops.NarrowColumn(here(), dtype, self._tile, number, amount, bool(round), bool(saturate)))

    def _narrowing_shift(self, dtype: ElementType, shift: int, saturate: bool) -> int:
        tile = self._tile
        if tile.parts == 1 or element_type(dtype).width != tile.width:
            raise mistake(f"only a widening tile narrows, and to the width of its factors ({8 * tile.width} bits)")
        if dtype.is_float != tile.dtype.is_float:
            raise mistake(f"a tile of {tile.dtype} cannot narrow to {dtype}; {conversion_advice(tile.dtype, dtype)}")
        if dtype.is_float and (shift or saturate):
            raise mistake("floats narrow by rounding to the nearest, with no shift= or saturate=")
        return integer(shift, "a shift", 0, tile.dtype.bits - 1)

    def shift(self, amount: int, *, round: bool = False) -> None:
        """Shifts every element right in place. With `round`, it rounds to the nearest and halves go upwards."""
        tile = self._tile
        if tile.dtype.width == 1 or tile.dtype.is_float:
            raise mistake(f"a tile of {'floats' if tile.dtype.is_float else '8-bit elements'} cannot be shifted")
        record(ops.ShiftTile(here(), tile, integer(amount, "a shift", 0, tile.dtype.bits - 1), bool(round)))

    def _row_number(self, row: Index | int) -> Affine:
        return bounded(row, "the row number", 0, self._tile.rows - 1)

    def _column_number(self, column: Index | int) -> Affine:
        return bounded(column, "the column number", 0, self._tile.columns - 1)


class WideRow(Vector):
    """A row of a widening tile, or a widening accumulator. It is too long to be read as one vector."""

    def __init__(self, tile: Tile, row: Index | int) -> None:
        super().__init__(tile._tile.dtype)
        self._tile, self._row = tile, row
        tile._row_number(row)

    def _read(self) -> NoReturn:
        parts = self._tile._tile.parts
        raise mistake(f"a row of this tile fills {parts} vectors; use wide_row() or narrow(), or the row's vectors()")

    def _is(self, tile: Tile, row: Affine) -> bool:
        return self._tile is tile and tile._row_number(self._row) == row

    def vectors(self) -> list[Vector]:
        """Reads the row as the list of vectors that it fills."""
        return self._tile.wide_row(self._row)

    def narrow(self, dtype: ElementType, *, shift: int = 0, round: bool = False, saturate: bool = False) -> Vector:
        """Reads the row as one vector of a narrower type, as `Tile.narrow` does."""
        return self._tile.narrow(self._row, dtype, shift=shift, round=round, saturate=saturate)

    def __iadd__(self, other: "Operand | WideProduct") -> Self:
        return self._accumulate(other, negative=False)

    def __isub__(self, other: "Operand | WideProduct") -> Self:
        return self._accumulate(other, negative=True)

    def _accumulate(self, other: "Operand | WideProduct", negative: bool) -> Self:
        tile = self._tile._tile
        term = other if isinstance(other, WideProduct) else WideProduct(read(other), None)
        if tile.dtype.is_float or term.left.dtype.is_float:
            _check_floats(tile, term.shift, term.left.dtype)
        if term.left.dtype.width != tile.width:
            raise mistake(f"this row sums vectors and products of {8 * tile.width}-bit lanes, not of {term.left.dtype}")
        row = self._tile._row_number(self._row)
        record(ops.AddToRow(here(), tile, row, negative, term.left, term.right, term.shift))
        return self


class Accumulator(Vector):
    """A mutable vector, made by `k.accumulator`, which carries a sum through a loop."""

    def __init__(self, tile: Tile) -> None:
        super().__init__(tile._tile.dtype)
        self._tile = tile

    def _read(self) -> ops.Vector:
        return read(self._tile[0])

    def set(self, value: Vector) -> None:
        """Replaces the accumulator's value."""
        self._tile[0] = value

    def __iadd__(self, other: Operand) -> Self:
        self.set(self + other)
        return self

    def __isub__(self, other: Operand) -> Self:
        self.set(self - other)
        return self
