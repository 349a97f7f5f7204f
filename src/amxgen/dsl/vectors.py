"""Vectors: immutable 64-byte values, their lane-wise arithmetic, windows, masks and tables."""

from collections.abc import Sequence
from numbers import Integral
from typing import Literal, NoReturn, TypeAlias

import numpy as np

from amxgen.dsl.indices import Index, bounded
from amxgen.dsl.recording import here, integer, mistake, record, warn
from amxgen.ir import ops
from amxgen.isa import ElementType
from amxgen.isa.elements import integer_type

Operand: TypeAlias = "Vector | int"

NOT_FOR_NUMPY = "NumPy cannot read a kernel's array; give k.spec or k.claim a function, and they will call it"
_RING_VECTORS = 8
_LOOKUP_BITS = {1: (5, 4, 2), 2: (5, 4, 2), 4: (4, 2)}


class Vector:
    """Anything that can be read as one vector: a computed value, a vector-sized view of an array, a tile's row."""

    __array_ufunc__ = None  # makes NumPy integers defer to the reflected operators

    def __init__(self, dtype: ElementType) -> None:
        self.dtype = dtype

    def _read(self) -> ops.Vector:
        raise NotImplementedError

    def _sum(self, *terms: ops.Term) -> "Vector":
        if self.dtype.width == 4:
            raise mistake(
                "32-bit vectors have no arithmetic: only narrower factors add to them, in a widening tile. "
                "For a bias, set the tile's rows to it first, as in t[r] = bias.vectors()"
            )
        return emit(ops.Sum(here(), self.dtype, terms))

    def _peer(self, other: Operand) -> ops.Vector:
        return read(constant(other, self.dtype) if isinstance(other, int | Integral) else other, self.dtype.width)

    def __add__(self, other: Operand) -> "Vector":
        if isinstance(other, int) and other == 0:  # how the built-in sum() starts
            return Value(self._read())
        return self._sum(ops.Term(False, self._read()), ops.Term(False, self._peer(other)))

    def __sub__(self, other: Operand) -> "Vector":
        return self._sum(ops.Term(False, self._read()), ops.Term(True, self._peer(other)))

    def __rsub__(self, other: Operand) -> "Vector":
        return -self + other

    def __neg__(self) -> "Vector":
        return self._sum(ops.Term(True, self._read()))

    def __mul__(self, other: Operand) -> "Vector":
        return self.times(other, shift=0)

    __radd__ = __add__
    __rmul__ = __mul__

    def times(self, other: Operand, *, shift: int) -> "Vector":
        """self · other >> shift, with the product exact before the shift."""
        return self._sum(ops.Term(False, self._read(), self._peer(other), integer(shift, "a shift", 0, 31)))

    def high(self, other: Operand, *, plus: "Vector | None" = None, subtract: bool = False) -> "Vector":
        """The rounding high product (self · other + 2¹⁴) >> 15, added to `plus` or subtracted from it, saturating."""
        i16 = ElementType.i16
        start = constant(0, i16) if plus is None else plus
        if self.dtype.width != 2 or not isinstance(start, Vector) or start.dtype is not i16:
            raise mistake("a high product takes 16-bit lanes, and is added to a vector of i16")
        return emit(ops.High(here(), i16, self._read(), self._peer(other), read(start), bool(subtract)))

    def __lshift__(self, amount: int) -> "Vector":
        return self * (1 << integer(amount, "a shift", 0, self.dtype.bits - 1))

    def __rshift__(self, amount: int) -> "Vector":
        return self._sum(ops.Term(False, self._read(), None, integer(amount, "a shift", 0, self.dtype.bits - 1)))

    def rounded(self, shift: int) -> "Vector":
        """self / 2^shift to the nearest integer, halves upwards."""
        if self.dtype.width == 1:
            raise mistake("8-bit lanes cannot be rounded; round in a widening tile's narrow() instead")
        amount = integer(shift, "a shift", 0, self.dtype.bits - 1)
        return emit(ops.Shift(here(), self.dtype, self._read(), amount, True))

    def first(self, count: Index | int) -> "Vector":
        """The first `count` lanes, and zero in the others."""
        return self._mask("first", count)

    def last(self, count: Index | int) -> "Vector":
        """The last `count` lanes, and zero in the others."""
        return self._mask("last", count)

    def _mask(self, end: Literal["first", "last"], count: Index | int) -> "Vector":
        lanes = bounded(count, "a mask's lane count", 0, self.dtype.lanes)
        return emit(ops.Mask(here(), self.dtype, self._narrow_lanes("masked"), end, lanes))

    def broadcast(self, lane: Index | int) -> "Vector":
        """One lane, copied to all."""
        position = bounded(lane, "the lane number", 0, self.dtype.lanes - 1)
        return emit(ops.Broadcast(here(), self.dtype, self._narrow_lanes("broadcast"), position))

    def interleave(self, ways: int) -> "Vector":
        """Cuts the vector into 2, 4 or 8 equal slices, and takes one lane from each in turn."""
        ways = integer(ways, "the number of ways", 2, 8)
        if ways not in (2, 4, 8):
            raise mistake(f"a vector interleaves 2, 4 or 8 ways, not {ways}")
        return emit(ops.Interleave(here(), self.dtype, self._narrow_lanes("interleaved"), ways))

    def reinterpret(self, dtype: ElementType) -> "Vector":
        """The same 64 bytes as another element type."""
        return emit(ops.Reinterpret(here(), element_type(dtype), self._read()))

    def _narrow_lanes(self, treated: str) -> ops.Vector:
        if self.dtype.width == 4:
            raise mistake(f"32-bit lanes cannot be {treated}; reinterpret the vector as 16-bit lanes first")
        return self._read()

    def __gt__(self, other: Operand) -> "Condition":
        dtype = self.dtype
        if dtype.width != 2:
            raise mistake(f"only 16-bit lanes compare; for {dtype}, use widened() on bytes or search() on 32 bits")
        ones = dtype.lowest + dtype.highest
        if isinstance(other, int | Integral):
            if not self._holds(int(other)):
                return Condition(constant(int(other) < dtype.lowest, dtype))
            complement = constant(ones - int(other), dtype)
        else:
            complement = ones - self._comparable(other)
        # self − other − 1 is negative unless self is the greater. Of unsigned lanes, the complement adds 2¹⁶.
        return Condition(emit(ops.Carry(here(), dtype, self._read(), read(complement))) + int(dtype.signed))

    def __lt__(self, other: Operand) -> "Condition":
        return ~(self > int(other) - 1) if isinstance(other, int | Integral) else self._comparable(other) > self

    def __ge__(self, other: Operand) -> "Condition":
        return self > int(other) - 1 if isinstance(other, int | Integral) else ~(self < other)

    def __le__(self, other: Operand) -> "Condition":
        return ~(self > other)

    def __eq__(self, other: Operand) -> "Condition":  # type: ignore[override]
        return ~(self != other)

    def __ne__(self, other: Operand) -> "Condition":  # type: ignore[override]
        if self.dtype.width != 2 or (isinstance(other, int | Integral) and not self._holds(int(other))):
            return (self > other) | (self < other)
        difference = self - (other if isinstance(other, int | Integral) else self._comparable(other))
        return Condition((difference.reinterpret(ElementType.u16) > 0).reinterpret(self.dtype))

    def _holds(self, number: int) -> bool:
        return self.dtype.lowest <= number <= self.dtype.highest

    def _comparable(self, other: "Vector") -> "Vector":
        if read(other).dtype is not self.dtype:
            raise mistake(f"a comparison takes lanes of one type, not {self.dtype} and {other.dtype}")
        return other

    def __array_function__(self, function: object, *_: object) -> NoReturn:
        if function is np.where:
            raise mistake("np.where is for specifications; in a kernel, write select(condition, if_true, if_false)")
        raise mistake(NOT_FOR_NUMPY)

    def _no_value(self, other: object = None) -> NoReturn:
        raise mistake(
            "Python cannot test or index with data: a kernel does the same work for every input. "
            "To choose in each lane, write select(a >= b, if_true, if_false)"
        )

    def _no_operator(self, other: object = None) -> NoReturn:
        raise mistake(
            "AMX has no division or bitwise logic: vectors take +, -, *, shifts, comparisons, lane masks and lookups. "
            "For a remainder, see Modulus in amxgen.algebra"
        )

    __bool__ = __index__ = _no_value
    __truediv__ = __floordiv__ = __mod__ = __and__ = __or__ = __xor__ = __invert__ = _no_operator


class Value(Vector):
    def __init__(self, op: ops.Vector) -> None:
        super().__init__(op.dtype)
        self._op = op

    def _read(self) -> ops.Vector:
        return self._op


class Condition(Value):
    """1 in the lanes where a comparison holds, and 0 in the others."""

    def __init__(self, flags: Vector) -> None:
        super().__init__(read(flags))

    def __invert__(self) -> "Condition":  # type: ignore[override]
        return Condition(1 - self)

    def __and__(self, other: "Condition") -> "Condition":  # type: ignore[override]
        return Condition(self * other) if isinstance(other, Condition) else self._no_operator()

    def __or__(self, other: "Condition") -> "Condition":  # type: ignore[override]
        return Condition(self + other - (self & other))


def select(condition: Vector, if_true: Operand, if_false: Operand) -> Vector:
    """In each lane, `if_true` where the condition is not zero, and `if_false` where it is."""
    read(condition)
    flags = condition if isinstance(condition, Condition) else condition != 0
    dtype = next((side.dtype for side in (if_true, if_false) if isinstance(side, Vector)), flags.dtype)
    yes, no = (Value(constant(0, dtype)._peer(side)) for side in (if_true, if_false))
    chosen = no + (yes - no) * flags
    return chosen if chosen.dtype is dtype else chosen.reinterpret(dtype)


def emit(op: ops.Vector) -> Vector:
    return Value(record(op))


def read(value: object, width: int | None = None) -> ops.Vector:
    """The value as it is now, checked to be a vector with lanes of `width` bytes."""
    if not isinstance(value, Vector):
        advice = "; k.constant makes one of numbers" if isinstance(value, Integral | np.ndarray) else ""
        raise mistake(f"expected a vector, not {type(value).__name__}{advice}")
    if width not in (None, value.dtype.width):
        raise mistake(f"expected a vector of {8 * (width or 0)}-bit lanes, not of {value.dtype}")
    return value._read()


def element_type(dtype: object) -> ElementType:
    if not isinstance(dtype, ElementType):
        raise mistake(f"an element type is one of u8, i8, u16, i16, u32 and i32 from amxgen.dsl, not {dtype!r}")
    return dtype


def check_constant(value: object, dtype: ElementType) -> int:
    """A number that fits only with the other signedness is taken for its bits."""
    number = integer(value, f"a constant of {dtype}", -(1 << dtype.bits - 1), (1 << dtype.bits) - 1)
    if not dtype.lowest <= number <= dtype.highest:
        wrapped, other = (
            (number - dtype.lowest) % (1 << dtype.bits) + dtype.lowest,
            integer_type(dtype.width, number < 0),
        )
        warn(
            f"{number} does not fit in {dtype}, so it counts as {wrapped}; "
            f"write that, or k.constant({number}, {other}) to keep its value"
        )
    return number


def constant(values: int | Integral | Sequence[int], dtype: ElementType) -> Vector:
    given = [values] * dtype.lanes if isinstance(values, int | Integral) else list(values)
    if len(given) != dtype.lanes:
        raise mistake(f"a constant of {dtype} is one number or {dtype.lanes} of them, not {len(given)}")
    lanes = [check_constant(value, dtype) for value in given]
    return emit(ops.Constant(here(), dtype, np.array(lanes).astype(dtype.numpy).tobytes()))


def window(vectors: Sequence[Vector], offset: Index | int) -> Vector:
    """The vector that starts at lane `offset` of the vectors laid end to end. It costs nothing."""
    if not isinstance(vectors, Sequence) or not vectors or not isinstance(vectors[0], Vector):
        raise mistake("a window slides over a list of vectors")
    dtype = vectors[0].dtype
    start = bounded(offset, "the window's offset", 0, (len(vectors) - 1) * dtype.lanes)
    first, last = start.low // dtype.lanes, -(-start.high // dtype.lanes)
    if last - first >= _RING_VECTORS:
        raise mistake(f"in one loop a window slides over at most {_RING_VECTORS} vectors, not {last - first + 1}")
    parts = tuple(read(vectors[n], dtype.width) for n in range(first, last + 1))
    return emit(ops.Window(here(), dtype, parts, start - first * dtype.lanes))


def search(bounds: Vector, keys: Vector) -> Vector:
    """For each key, the position of the last of the ascending `bounds` not above it, packed for `lookup`."""
    table, source = read(bounds), read(keys)
    if table.dtype is not source.dtype or table.dtype.width == 1:
        raise mistake(f"search takes 16- or 32-bit bounds and keys of one type, not {table.dtype} and {source.dtype}")
    return emit(ops.Search(here(), ElementType.u8, source, table))


def lookup(table: Vector, positions: Vector, *, bits: int | None = None) -> Vector:
    """The table's entry at each of the packed positions, as `search` packs them or `bits` wide."""
    entries = read(table)
    allowed = _LOOKUP_BITS[entries.dtype.width]
    bits = allowed[0] if bits is None else integer(bits, "bits", 1, 8)
    if bits not in allowed:
        raise mistake(f"positions in a table of {entries.dtype} have {' or '.join(map(str, allowed))} bits, not {bits}")
    return emit(ops.Lookup(here(), entries.dtype, read(positions), entries, bits))
