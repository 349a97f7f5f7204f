"""Defines the operations of the IR. A `Vector` gives an immutable 64-byte value; the others change memory or a tile."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from amxgen.ir.affine import Affine, Index
from amxgen.ir.promises import EXACT, Promise
from amxgen.ir.storage import Buffer, Source, Tile, View
from amxgen.isa import ElementType


@dataclass(frozen=True, eq=False)
class Op:
    at: Source

    @property
    def operands(self) -> tuple["Vector", ...]:
        return ()


Block = tuple[Op, ...]


@dataclass(frozen=True, eq=False)
class Vector(Op):
    dtype: ElementType


@dataclass(frozen=True, eq=False)
class Load(Vector):
    buffer: Buffer
    offset: Affine  # in bytes


@dataclass(frozen=True, eq=False)
class Constant(Vector):
    data: bytes


@dataclass(frozen=True, eq=False)
class Window(Vector):
    """One vector's worth of the parts laid end to end, from lane `offset`."""

    parts: tuple[Vector, ...]
    offset: Affine

    @property
    def operands(self) -> tuple[Vector, ...]:
        return self.parts


@dataclass(frozen=True, eq=False)
class Unary(Vector):
    source: Vector

    @property
    def operands(self) -> tuple[Vector, ...]:
        return (self.source,)


@dataclass(frozen=True, eq=False)
class Mask(Unary):
    """The first or last `count` lanes, and zero in the others."""

    end: Literal["first", "last"]
    count: Affine


@dataclass(frozen=True, eq=False)
class Interleave(Unary):
    """The source cut into `ways` equal slices, taking one lane from each in turn."""

    ways: int


@dataclass(frozen=True, eq=False)
class Broadcast(Unary):
    lane: Affine


@dataclass(frozen=True, eq=False)
class Reinterpret(Unary):
    """The same bytes under another element type."""


@dataclass(frozen=True, eq=False)
class Shift(Unary):
    """source >> amount, exactly, after adding half of 2^amount if `round`."""

    amount: int
    round: bool


@dataclass(frozen=True, eq=False)
class Binary(Vector):
    left: Vector
    right: Vector

    @property
    def operands(self) -> tuple[Vector, ...]:
        return (self.left, self.right)


@dataclass(frozen=True, eq=False)
class Carry(Binary):
    """(left + right) >> 16, exactly."""


@dataclass(frozen=True, eq=False)
class High(Binary):
    """start ± (left · right + 2¹⁴ >> 15), saturated. The start is signed."""

    start: Vector
    negative: bool

    @property
    def operands(self) -> tuple[Vector, ...]:
        return (self.left, self.right, self.start)


@dataclass(frozen=True, eq=False)
class Fused(Vector):
    """Of floats, start ± left · right, rounded once. Either `start` or `right` may be left out."""

    start: Vector | None
    negative: bool
    left: Vector
    right: Vector | None

    @property
    def operands(self) -> tuple[Vector, ...]:
        return tuple(filter(None, (self.start, self.left, self.right)))


@dataclass(frozen=True, eq=False)
class Negation(Unary):
    """Floats with the other sign."""


@dataclass(frozen=True, eq=False)
class Extreme(Binary):
    """The greater or the lesser of two floats."""

    greatest: bool


class Term(NamedTuple):
    """±(left · right >> shift), exactly; without `right`, ±(left >> shift)."""

    negative: bool
    left: Vector
    right: Vector | None = None
    shift: int = 0


@dataclass(frozen=True, eq=False)
class Sum(Vector):
    """The lane-wise sum of the terms, wrapped to the element type."""

    terms: tuple[Term, ...]

    @property
    def operands(self) -> tuple[Vector, ...]:
        return tuple(factor for term in self.terms for factor in (term.left, term.right) if factor is not None)


@dataclass(frozen=True, eq=False)
class TableOp(Vector):
    source: Vector
    table: Vector

    @property
    def operands(self) -> tuple[Vector, ...]:
        return (self.source, self.table)


@dataclass(frozen=True, eq=False)
class Search(TableOp):
    """Per lane, the position before the first table entry above it, modulo the lane count; packed from bit 0."""


@dataclass(frozen=True, eq=False)
class Lookup(TableOp):
    """Per lane, the table entry at the next `index_bits` bits of the source."""

    index_bits: int


@dataclass(frozen=True, eq=False)
class TileRead(Vector):
    tile: Tile


@dataclass(frozen=True, eq=False)
class Row(TileRead):
    row: Affine
    part: int


@dataclass(frozen=True, eq=False)
class Column(TileRead):
    column: Affine


@dataclass(frozen=True, eq=False)
class Narrow(TileRead):
    """A whole row of a widening tile, shifted, then wrapped or saturated to the width of its factors. Floats round."""

    row: Affine
    amount: int
    round: bool
    saturate: bool


@dataclass(frozen=True, eq=False)
class NarrowColumn(TileRead):
    column: Affine
    amount: int
    round: bool
    saturate: bool


@dataclass(frozen=True, eq=False)
class Store(Op):
    buffer: Buffer
    offset: Affine  # in bytes
    value: Vector

    @property
    def operands(self) -> tuple[Vector, ...]:
        return (self.value,)


@dataclass(frozen=True, eq=False)
class TileWrite(Op):
    tile: Tile


@dataclass(frozen=True, eq=False)
class NewTile(TileWrite):
    """Starts a tile's life, as zeros if `cleared` and otherwise unspecified."""

    cleared: bool


@dataclass(frozen=True, eq=False)
class SetRow(TileWrite):
    row: Affine
    part: int
    value: Vector

    @property
    def operands(self) -> tuple[Vector, ...]:
        return (self.value,)


@dataclass(frozen=True, eq=False)
class Outer(TileWrite):
    """tile[r][c] ±= down[r] · across[c], which for floats rounds once"""

    negative: bool
    down: Vector
    across: Vector

    @property
    def operands(self) -> tuple[Vector, ...]:
        return (self.down, self.across)


@dataclass(frozen=True, eq=False)
class ShiftedOuter(Outer):
    """tile[r][c] ±= down[r] · across[c] >> amount"""

    amount: int


@dataclass(frozen=True, eq=False)
class Agreements(Outer):
    """tile[r][c] += the number of bits in which down[r] and across[c] agree"""


@dataclass(frozen=True, eq=False)
class AddToRow(TileWrite):
    """In a widening tile, tile[row][c] ±= left[c] · right[c] >> amount, or left[c] alone."""

    row: Affine
    negative: bool
    left: Vector
    right: Vector | None
    amount: int

    @property
    def operands(self) -> tuple[Vector, ...]:
        return (self.left,) if self.right is None else (self.left, self.right)


@dataclass(frozen=True, eq=False)
class AddLowBytes(TileWrite):
    """tile[r][c] ±= factor · its own low byte, which is signed"""

    negative: bool
    factor: int


@dataclass(frozen=True, eq=False)
class ShiftTile(TileWrite):
    amount: int
    round: bool


@dataclass(frozen=True, eq=False)
class Remark(Op):
    """An operation only for running or auditing the kernel. Generated code omits it, and any value only it needs."""


@dataclass(frozen=True, eq=False)
class Watch(Remark):
    """Shows a value to whoever runs the interpreter."""

    label: str
    subject: Vector | Tile

    @property
    def operands(self) -> tuple[Vector, ...]:
        return (self.subject,) if isinstance(self.subject, Vector) else ()


@dataclass(frozen=True, eq=False)
class Snapshot(Remark):
    """A value as it is now, for a claim. Vectors are laid end to end, and cut to the shape."""

    subject: tuple[Vector, ...] | Tile | View
    dtype: ElementType
    shape: tuple[int, ...]

    @property
    def operands(self) -> tuple[Vector, ...]:
        return () if isinstance(self.subject, Tile | View) else self.subject


@dataclass(frozen=True, eq=False)
class Claim(Remark):
    """In its low `bits`, the value is what a NumPy function makes of those `given`, or else of the kernel's inputs."""

    value: Snapshot
    given: tuple[Snapshot, ...] | None
    formula: Callable[[Mapping[Index, int]], Callable[..., Any]]  # the function for one trip of the loops around it
    bits: int
    title: str  # what a message calls it
    promise: Promise = EXACT


@dataclass(frozen=True, eq=False)
class Loop(Op):
    """Only memory and tiles carry values from one trip to the next, or out of the loop."""

    index: Index
    body: Block


def walk(block: Block) -> Iterator[Op]:
    """Every operation once, a loop before its body."""
    for op in block:
        yield op
        if isinstance(op, Loop):
            yield from walk(op.body)


def execution(block: Block, trips: dict[Index, int]) -> Iterator[Op]:
    """The operations as they run, with `trips` kept at the current value of each loop index."""
    for op in block:
        if isinstance(op, Loop):
            for trip in range(op.index.trips):
                trips[op.index] = trip
                yield from execution(op.body, trips)
        else:
            yield op
