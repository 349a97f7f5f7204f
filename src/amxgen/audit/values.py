"""Models what the core's registers hold when the buffers' addresses and contents are unknown.

A known value is a constant plus a multiple of each base address, modulo 2⁶⁴. It is one integer, with the constant in
its lowest 128 bits and each multiple in the next 128. Anything else is `Opaque`. As on macOS, a base address lies
between 2³² and 2⁴⁷; those of buffers are multiples of 128, and those of the stack and the constants of 16.
"""

import operator
from collections.abc import Callable
from dataclasses import dataclass, field

WORD = (1 << 64) - 1
SLOT_BITS = 128
BASES = 11
"""Eight arguments, the stack, the constants and the code."""
_ONES = sum(1 << SLOT_BITS * slot for slot in range(BASES + 1))
_ALL = WORD * _ONES
_SINGLE_BASES = {1 << SLOT_BITS * slot for slot in range(BASES - 1)}  # the code may be aligned to just 4
_TAG, _ALIGNED = 0xFFFF << 48, 0xF  # the bits of a pointer that are the same wherever its buffer lies
_MOVING = WORD & ~_TAG & ~_ALIGNED
_SOME_BASE = 1 << 40
PLACES = "where the buffers lie"


@dataclass(frozen=True, eq=False)
class Opaque:
    """A value of which only the origin is known. Being the same object means being the same value."""

    origin: str
    is_data: bool = False
    constants: set[int] = field(default_factory=set)
    """Those that it has met, which are the likeliest inputs to show a dependence on it."""


Value = int | Opaque


def base(number: int) -> int:
    return 1 << SLOT_BITS * (number + 1)


def signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1) & (1 << bits) - 1) - (1 << bits - 1)


def blend(*values: Value) -> Opaque:
    """The result of an operation that cannot be followed."""
    opaque = sorted((value for value in values if isinstance(value, Opaque)), key=lambda value: not value.is_data)
    if not opaque:
        return Opaque(PLACES)
    if opaque[0].is_data:
        opaque[0].constants.update(value & 0xFFFF for value in values if isinstance(value, int))
    return Opaque(opaque[0].origin, opaque[0].is_data, opaque[0].constants)


def computed(function: Callable[..., int], *values: Value) -> Value:
    """The function of the values, if they are all constants."""
    for value in values:
        if isinstance(value, Opaque) or value > WORD:
            return blend(*values)
    return function(*values) & WORD


def narrowed(value: Value, bits: int) -> Value:
    return value if bits == 64 else computed(lambda known: known & (1 << bits) - 1, value)


def add(a: Value, b: Value) -> Value:
    return a + b & _ALL if isinstance(a, int) and isinstance(b, int) else blend(a, b)


def subtract(a: Value, b: Value) -> Value:
    return a + (b ^ _ALL) + _ONES & _ALL if isinstance(a, int) and isinstance(b, int) else blend(a, b)


def multiply(a: Value, b: Value) -> Value:
    return a * b & _ALL if isinstance(a, int) and isinstance(b, int) and min(a, b) <= WORD else blend(a, b)


def _stand_in(value: Value) -> int | None:
    """For a pointer near its base, with any tag in its top bits: its value under one possible base."""
    if isinstance(value, Opaque) or value >> SLOT_BITS not in _SINGLE_BASES or abs(signed(value, 48)) >= 1 << 31:
        return None
    return value + _SOME_BASE & WORD


def bitwise(function: Callable[[int, int], int], a: Value, b: Value) -> Value:
    """A symmetric operation on each pair of bits."""
    if isinstance(a, Opaque) or isinstance(b, Opaque):
        return blend(a, b)
    pointer, constant = max(a, b), min(a, b)
    if pointer <= WORD:
        return function(a, b) & WORD
    if constant <= WORD and (function(0, constant), function(WORD, constant) & WORD) == (0, WORD):
        return pointer
    if constant <= WORD and (stand_in := _stand_in(pointer)) is not None:
        result, on_zeros, on_ones = (function(bits, constant) & WORD for bits in (stand_in, 0, WORD))
        if (on_zeros & _MOVING, on_ones & _MOVING) == (0, _MOVING):
            return add(pointer, result - stand_in & WORD)
        if on_zeros & _MOVING == on_ones & _MOVING:
            return result
    return blend(a, b)


def inserted(value: Value, piece: Value, mask: int) -> Value:
    """The piece's bits under the mask, and the value's elsewhere."""
    if isinstance(value, int) and isinstance(piece, int) and piece <= WORD:  # the common cases, quickly
        if value <= WORD:
            return value & ~mask | piece & mask
        if mask == _TAG and (stand_in := _stand_in(value)) is not None:
            return value + ((piece & _TAG) - (stand_in & _TAG) & WORD) & _ALL
    return bitwise(operator.or_, bitwise(operator.and_, value, WORD ^ mask), bitwise(operator.and_, piece, mask))


def flags(a: Value, b: Value, bits: int, *, subtracting: bool) -> Value:
    """NZCV of a ± b. Two pointers from one base compare alike wherever it lies."""
    first, second = _stand_in(a), _stand_in(b)
    if subtracting and bits == 64 and first is not None and second is not None:
        difference = subtract(a, b)
        if isinstance(difference, int) and difference <= WORD:
            a, b = first, second

    def nzcv(x: int, y: int) -> int:
        mask = (1 << bits) - 1
        x, y = x & mask, (~y if subtracting else y) & mask
        total = x + y + subtracting
        overflow = signed(total, bits) != signed(x, bits) + signed(y, bits) + subtracting
        return (total >> bits - 1 & 1) << 3 | (total & mask == 0) << 2 | total >> bits << 1 | overflow

    return computed(nzcv, a, b)
