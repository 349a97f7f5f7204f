"""Defines vectors, which are immutable 64-byte values, and the operations that work on their lanes."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Literal, NoReturn, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from amxgen.dsl.indices import Index, bounded
from amxgen.dsl.naming import Named, type_name
from amxgen.dsl.recording import here, integer, mistake, record, warn
from amxgen.ir import ops
from amxgen.isa import ElementType, floats
from amxgen.isa.elements import integer_type

Operand: TypeAlias = "Vector | int | float"

NOT_FOR_NUMPY = "NumPy cannot read a kernel's array; give k.spec or k.claim a function, and they will call it"
_FLOATS_HAVE = "floats have +, -, *, fma, maximum, minimum and relu"
_RING_VECTORS = 8
_LOOKUP_BITS = {1: (5, 4, 2), 2: (5, 4, 2), 4: (4, 2), 8: (4,)}


class Vector(Named):
    """64 bytes, read as lanes of one element type: 32 lanes of u16, for example.

    A vector may be a computed value, a tile's row, or a view of an array that is one vector long. The operators +, −,
    *, << and >> work lane by lane, and integers wrap. A plain number stands for a vector full of it.
    """

    __array_ufunc__ = None  # makes NumPy integers defer to the reflected operators
    _noun, _offers = "a vector", "its arithmetic works lane by lane, as in v + w, v * w or maximum(v, w)"

    def __init__(self, dtype: ElementType) -> None:
        self.dtype = dtype

    def _read(self) -> ops.Vector:
        raise NotImplementedError

    def _sum(self, *terms: ops.Term) -> "Vector":
        if self.dtype.is_float:
            return emit(_of_floats(*terms))
        if self.dtype.width == 4:
            raise mistake(
                "32-bit vectors have no arithmetic: only narrower factors add to them, in a widening tile. "
                "For a bias, set the tile's rows to it first, as in t[r] = bias.vectors()"
            )
        return emit(ops.Sum(here(), self.dtype, terms))

    def _peer(self, other: Operand) -> ops.Vector:
        return read(constant(other, self.dtype) if isinstance(other, Real) else other, self.dtype)

    def _integers_only(self, what: str) -> None:
        if self.dtype.is_float:
            raise mistake(f"{what} takes integer lanes, not {self.dtype}; {_FLOATS_HAVE}")

    def __add__(self, other: Operand) -> "Vector":
        if isinstance(other, int) and other == 0:  # how the built-in sum() starts
            return Value(self._read())
        return self._sum(ops.Term(False, self._read()), ops.Term(False, self._peer(other)))

    def __sub__(self, other: Operand) -> "Vector":
        return self._sum(ops.Term(False, self._read()), ops.Term(True, self._peer(other)))

    def __rsub__(self, other: Operand) -> "Vector":
        return Value(self._peer(other)) - self if self.dtype.is_float else -self + other

    def __neg__(self) -> "Vector":
        return self._sum(ops.Term(True, self._read()))

    def __mul__(self, other: Operand) -> "Vector":
        return self.times(other, shift=0)

    __radd__ = __add__
    __rmul__ = __mul__

    def times(self, other: Operand, *, shift: int) -> "Vector":
        """Computes (self · other) >> shift in each lane. The product is exact, and only the shifted result wraps."""
        if shift:
            self._integers_only("a shift")
        return self._sum(ops.Term(False, self._read(), self._peer(other), integer(shift, "a shift", 0, 31)))

    def high(self, other: Operand, *, plus: "Vector | None" = None, subtract: bool = False) -> "Vector":
        """Computes (self · other + 2¹⁴) >> 15 in each 16-bit lane, which is the rounded high part of the product.

        With `plus`, it is added to that vector of i16, or with `subtract` taken from it. The result saturates to i16.
        """
        self._integers_only("a high product")
        i16 = ElementType.i16
        start = constant(0, i16) if plus is None else plus
        if self.dtype.width != 2 or not isinstance(start, Vector) or start.dtype is not i16:
            raise mistake("a high product takes 16-bit lanes, and is added to a vector of i16")
        return emit(ops.High(here(), i16, self._read(), self._peer(other), read(start), bool(subtract)))

    def __lshift__(self, amount: int) -> "Vector":
        self._integers_only("a shift")
        return self * (1 << integer(amount, "a shift", 0, self.dtype.bits - 1))

    def __rshift__(self, amount: int) -> "Vector":
        self._integers_only("a shift")
        return self._sum(ops.Term(False, self._read(), None, integer(amount, "a shift", 0, self.dtype.bits - 1)))

    def rounded(self, shift: int) -> "Vector":
        """Divides each lane by 2^shift and rounds to the nearest integer. Halves go upwards."""
        self._integers_only("a shift")
        if self.dtype.width == 1:
            raise mistake("8-bit lanes cannot be rounded; round in a widening tile's narrow() instead")
        amount = integer(shift, "a shift", 0, self.dtype.bits - 1)
        return emit(ops.Shift(here(), self.dtype, self._read(), amount, True))

    def first(self, count: Index | int) -> "Vector":
        """Keeps the first `count` lanes, and makes the others zero."""
        return self._mask("first", count)

    def last(self, count: Index | int) -> "Vector":
        """Keeps the last `count` lanes, and makes the others zero."""
        return self._mask("last", count)

    def _mask(self, end: Literal["first", "last"], count: Index | int) -> "Vector":
        lanes = bounded(count, "a mask's lane count", 0, self.dtype.lanes)
        return emit(ops.Mask(here(), self.dtype, self._narrow_lanes("masked"), end, lanes))

    def broadcast(self, lane: Index | int) -> "Vector":
        """Copies one lane to all the lanes."""
        position = bounded(lane, "the lane number", 0, self.dtype.lanes - 1)
        return emit(ops.Broadcast(here(), self.dtype, self._narrow_lanes("broadcast"), position))

    def interleave(self, ways: int) -> "Vector":
        """Cuts the vector into 2, 4 or 8 equal slices, and takes one lane from each in turn."""
        ways = integer(ways, "the number of ways", 2, 8)
        if ways not in (2, 4, 8):
            raise mistake(f"a vector interleaves 2, 4 or 8 ways, not {ways}")
        return emit(ops.Interleave(here(), self.dtype, self._narrow_lanes("interleaved"), ways))

    def reinterpret(self, dtype: ElementType) -> "Vector":
        """Reads the same 64 bytes as another element type, without converting anything."""
        return emit(ops.Reinterpret(here(), element_type(dtype), self._read()))

    def _narrow_lanes(self, treated: str) -> ops.Vector:
        if self.dtype.width == 4 and not self.dtype.is_float:
            raise mistake(f"32-bit lanes cannot be {treated}; reinterpret the vector as 16-bit lanes first")
        return self._read()

    def __gt__(self, other: Operand) -> "Condition":
        self._integers_only("a comparison")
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
        self._integers_only("a comparison")
        return ~(self > int(other) - 1) if isinstance(other, int | Integral) else self._comparable(other) > self

    def __ge__(self, other: Operand) -> "Condition":
        return self > int(other) - 1 if isinstance(other, int | Integral) else ~(self < other)

    def __le__(self, other: Operand) -> "Condition":
        return ~(self > other)

    def __eq__(self, other: Operand) -> "Condition":  # type: ignore[override]
        return ~(self != other)

    def __ne__(self, other: Operand) -> "Condition":  # type: ignore[override]
        self._integers_only("a comparison")
        if self.dtype.width != 2 or (isinstance(other, int | Integral) and not self._holds(int(other))):
            return (self > other) | (self < other)
        difference = self - (other if isinstance(other, int | Integral) else self._comparable(other))
        return Condition((difference.reinterpret(ElementType.u16) > 0).reinterpret(self.dtype))

    def _holds(self, number: int) -> bool:
        return self.dtype.lowest <= number <= self.dtype.highest

    def _comparable(self, other: Operand) -> "Vector":
        if (dtype := read(other).dtype) is not self.dtype:
            raise mistake(f"a comparison takes lanes of one type, not {self.dtype} and {dtype}")
        return cast(Vector, other)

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
        if self.dtype.is_float:
            raise mistake(f"AMX has no division or bitwise logic, so multiply by a reciprocal; {_FLOATS_HAVE}")
        raise mistake(
            "AMX has no division or bitwise logic: vectors take +, -, *, shifts, comparisons, lane masks and lookups. "
            "For a remainder, see Modulus in amxgen.algebra"
        )

    __bool__ = __index__ = _no_value
    __truediv__ = __floordiv__ = __mod__ = __and__ = __or__ = __xor__ = __invert__ = _no_operator


class Value(Vector):
    """A vector that an operation has computed."""

    def __init__(self, op: ops.Vector) -> None:
        super().__init__(op.dtype)
        self._op = op

    def _read(self) -> ops.Vector:
        return self._op


class Condition(Value):
    """The result of comparing vectors: 1 in the lanes where the comparison holds, and 0 in the others.

    Conditions combine with &, | and ~, and `select` chooses by them.
    """

    def __init__(self, flags: Vector) -> None:
        super().__init__(read(flags))

    def __invert__(self) -> "Condition":  # type: ignore[override]
        return Condition(1 - self)

    def __and__(self, other: "Condition") -> "Condition":  # type: ignore[override]
        return Condition(self * other) if isinstance(other, Condition) else self._no_operator()

    def __or__(self, other: "Condition") -> "Condition":  # type: ignore[override]
        return Condition(self + other - (self & other))


def select(condition: Vector, if_true: Operand, if_false: Operand) -> Vector:
    """Chooses in each lane: `if_true` where the condition is not zero, and `if_false` where it is zero."""
    read(condition)
    flags = condition if isinstance(condition, Condition) else condition != 0
    dtype = next((side.dtype for side in (if_true, if_false) if isinstance(side, Vector)), flags.dtype)
    if dtype.is_float:
        raise mistake(f"select chooses between integers, not lanes of {dtype}; {_FLOATS_HAVE}")
    yes, no = (Value(constant(0, dtype)._peer(side)) for side in (if_true, if_false))
    chosen = no + (yes - no) * flags
    return chosen if chosen.dtype is dtype else chosen.reinterpret(dtype)


def _of_floats(first: ops.Term, second: ops.Term | None = None) -> ops.Vector:
    dtype = first.left.dtype
    if second:
        return ops.Fused(here(), dtype, first.left, second.negative, second.left, None)
    return (
        ops.Fused(here(), dtype, None, False, first.left, first.right)
        if first.right
        else ops.Negation(here(), dtype, first.left)
    )


def emit(op: ops.Vector) -> Vector:
    return Value(record(op))


def read(value: object, like: ElementType | None = None) -> ops.Vector:
    """The IR operation that gives a vector's current value.

    With `like`, the vector must have that type. Integers of the same width and the other signedness are accepted too.
    """
    if not isinstance(value, Vector):
        advice = "; k.constant makes one of numbers" if isinstance(value, Real | np.ndarray) else ""
        raise mistake(f"expected a vector, not {type_name(value)}{advice}")
    if like and like is not value.dtype and (like.is_float or value.dtype.is_float):
        raise mistake(f"expected a vector of {like}, not of {value.dtype}; {conversion_advice(value.dtype, like)}")
    if like and like.width != value.dtype.width:
        raise mistake(f"expected a vector of {like.bits}-bit lanes, not of {value.dtype}")
    return value._read()


def conversion_advice(
    one: ElementType, other: ElementType, words: str = "widened() and narrowed() convert between f32 and 16-bit floats"
) -> str:
    if not (one.is_float and other.is_float):
        return "AMX cannot convert between integers and floats, so give both one type with dtype="
    if ElementType.f64 in (one, other):
        return "AMX cannot convert to or from f64, so give both one type with dtype="
    return f"types never mix by themselves, but {words}"


def element_type(dtype: object) -> ElementType:
    if not isinstance(dtype, ElementType):
        raise mistake(f"an element type is one of {', '.join(map(str, ElementType))} from amxgen.dsl, not {dtype!r}")
    return dtype


def check_constant(value: object, dtype: ElementType) -> int:
    """Checks that a number fits the type. One that fits only with the other signedness wraps, with a warning."""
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


def float_constants(values: ArrayLike, dtype: ElementType) -> floats.Bits:
    """Rounds numbers to the type. It is an error if one overflows, and a warning if a single number becomes 0."""
    numbers = np.asarray(values)
    if numbers.dtype.kind not in "biuf":
        raise mistake(f"a constant of {dtype} is a real number, not {values!r:.40}")
    bits = floats.encoded(numbers, dtype)
    kept = floats.decoded(bits, dtype)
    if (overflows := np.isinf(kept) & np.isfinite(numbers)).any():
        raise mistake(f"{numbers[overflows][0]} is too large for {dtype}; if you mean infinity, write that")
    if not numbers.ndim and numbers and not kept:
        warn(f"{numbers} is too small for {dtype}, so it counts as 0")
    return bits


def constant(values: float | Real | Sequence[float], dtype: ElementType) -> Vector:
    given = [values] * dtype.lanes if isinstance(values, int | float | Real) else list(values)
    if len(given) != dtype.lanes:
        raise mistake(f"a constant of {dtype} is one number or {dtype.lanes} of them, not {len(given)}")
    if dtype.is_float:
        return emit(
            ops.Constant(here(), dtype, np.resize(float_constants(np.asarray(values), dtype), dtype.lanes).tobytes())
        )
    lanes = [check_constant(value, dtype) for value in given]
    return emit(ops.Constant(here(), dtype, np.array(lanes).astype(dtype.numpy).tobytes()))


def window(vectors: Sequence[Vector], offset: Index | int) -> Vector:
    """The vector that starts at lane `offset` of the given vectors laid end to end.

    For example, `window([v, w], 1)` is v without its first lane, followed by the first lane of w. It adds no work,
    since AMX can read an operand from any offset in its registers.
    """
    if not isinstance(vectors, Sequence) or not vectors or not isinstance(vectors[0], Vector):
        raise mistake("a window slides over a list of vectors")
    dtype = vectors[0].dtype
    start = bounded(offset, "the window's offset", 0, (len(vectors) - 1) * dtype.lanes)
    first, last = start.low // dtype.lanes, -(-start.high // dtype.lanes)
    if last - first >= _RING_VECTORS:
        raise mistake(f"in one loop a window slides over at most {_RING_VECTORS} vectors, not {last - first + 1}")
    parts = tuple(read(vectors[n], dtype) for n in range(first, last + 1))
    return emit(ops.Window(here(), dtype, parts, start - first * dtype.lanes))


def search(bounds: Vector, keys: Vector) -> Vector:
    """Finds for each key the position of the last of the ascending `bounds` that is not above it.

    A key below all the bounds gets the last position. The positions are packed as bit fields, ready for `lookup`.
    """
    table, source = read(bounds), read(keys)
    if table.dtype is not source.dtype or table.dtype.width == 1:
        raise mistake(
            f"search takes bounds and keys of one type, wider than bytes, not {table.dtype} and {source.dtype}"
        )
    return emit(ops.Search(here(), ElementType.u8, source, table))


def lookup(table: Vector, positions: Vector, *, bits: int | None = None) -> Vector:
    """Reads the table's entry at each of the packed positions, lowest bits first.

    Each position is `bits` wide. The default is the widest that the table's type allows, which is how `search` packs
    them.
    """
    entries = read(table)
    allowed = _LOOKUP_BITS[entries.dtype.width]
    bits = allowed[0] if bits is None else integer(bits, "bits", 1, 8)
    if bits not in allowed:
        raise mistake(f"positions in a table of {entries.dtype} have {' or '.join(map(str, allowed))} bits, not {bits}")
    return emit(ops.Lookup(here(), entries.dtype, read(positions), entries, bits))
