"""Does AMX's floating-point arithmetic on NumPy arrays: IEEE 754 to the nearest even, with subnormals and one NaN.

Inside amxgen a float is its bits. Every format fits in float64 exactly, so the arithmetic is done on those.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amxgen.isa.elements import ElementType

Bits = NDArray[Any]
Reals = NDArray[np.float64]

_SPLITTER = 2.0**27 + 1
_MODEST = 2.0**400  # between this and its inverse, no part of a product of two float64 overflows or underflows
_quietly = np.errstate(all="ignore")


@_quietly
def decoded(bits: ArrayLike, dtype: ElementType) -> Reals:
    bits = np.asarray(bits).astype(dtype.numpy, copy=False)
    if dtype is ElementType.bf16:
        return np.asarray(bits.astype(np.uint32) << 16).view(np.float32).astype(np.float64)
    return bits.view(f"<f{dtype.width}").astype(np.float64)


@_quietly
def encoded(values: ArrayLike, dtype: ElementType) -> Bits:
    """The bits of the nearest number of the type. Any NaN becomes the default one."""
    values = _rounded(np.asarray(values, np.float64), dtype)
    if dtype is ElementType.bf16:
        bits = (values.astype(np.float32).view(np.uint32) >> 16).astype(dtype.numpy)
    else:
        bits = values.astype(f"<f{dtype.width}").view(dtype.numpy)
    return np.where(np.isnan(values), dtype.numpy.type(default_nan(dtype)), bits)


def default_nan(dtype: ElementType) -> int:
    return (1 << dtype.exponent_bits + 1) - 1 << dtype.fraction_bits - 1


def text(bits: int, dtype: ElementType) -> str:
    """An element for a message. A NaN shows its bits, since they may be all that differs."""
    bits %= 1 << dtype.bits
    value = float(decoded(np.array(bits, dtype.numpy), dtype))
    if math.isnan(value):
        return f"NaN ({bits:#x})"
    return repr(value if dtype is ElementType.f64 else float(str(np.float32(value))))  # the fewest digits that name it


@_quietly
def fused(z: Reals, x: Reals, y: Reals, dtype: ElementType) -> Reals:
    """z + x·y, rounded once."""
    if dtype is ElementType.f64:
        return _fused_doubles(*np.broadcast_arrays(z, x, y))
    return _rounded(_sum_to_odd(z, x * y), dtype)  # a product of narrower numbers is exact in float64


def extreme(x: Reals, z: Reals, *, greatest: bool) -> Reals:
    """A NaN wins, and −0 is less than +0."""
    ties = np.where(np.signbit(x) == greatest, z, x)
    return np.where(x == z, ties, np.maximum(x, z) if greatest else np.minimum(x, z))


def _rounded(values: Reals, dtype: ElementType) -> Reals:
    if dtype is not ElementType.bf16:
        return values.astype(f"<f{dtype.width}").astype(np.float64)
    last_place = np.maximum(np.frexp(values)[1] - 1, np.finfo(np.float32).minexp) - dtype.fraction_bits
    return np.asarray(np.ldexp(np.rint(np.ldexp(values, -last_place)), last_place), np.float32).astype(np.float64)


def _two_sum(a: Reals, b: Reals) -> tuple[Reals, Reals]:
    """The rounded sum and its exact error (Knuth)."""
    total = a + b
    from_b = total - a
    return total, (a - (total - from_b)) + (b - from_b)


def _sum_to_odd(a: Reals, b: Reals) -> Reals:
    """An inexact sum gets an odd last bit, so that rounding it again to a narrower type gives the nearest."""
    total, error = _two_sum(a, b)
    inexact = np.abs(error) > 0
    beyond = inexact & (np.signbit(error) != np.signbit(total))
    return np.asarray(np.asarray(total).view(np.int64) - beyond | inexact).view(np.float64)


def _halves(a: Reals) -> tuple[Reals, Reals]:
    scaled = a * _SPLITTER
    high = scaled - (scaled - a)
    return high, a - high


def _fused_doubles(z: Reals, x: Reals, y: Reals) -> Reals:
    """Boldo and Melquiond's emulation, on Dekker's exact product. Extreme operands fall back on exact fractions."""
    product, (x_high, x_low), (y_high, y_low) = x * y, _halves(x), _halves(y)
    product_error = x_high * y_high - product + x_high * y_low + x_low * y_high + x_low * y_low
    total, error = _two_sum(z, product)
    ordinary = np.isfinite(x) & np.isfinite(y) & (x != 0) & (y != 0)
    result = np.where(ordinary, np.where(np.isfinite(z), total + _sum_to_odd(error, product_error), z), total)
    largest, smallest = np.maximum(np.abs(x), np.abs(y)), np.minimum(np.abs(x), np.abs(y))
    hard = ordinary & np.isfinite(z) & ((largest > _MODEST) | (smallest < 1 / _MODEST) | (np.abs(z) > _MODEST**2))
    if hard.any():
        result[hard] = list(map(_fused_exactly, z[hard].tolist(), x[hard].tolist(), y[hard].tolist()))
    return result


def _fused_exactly(z: float, x: float, y: float) -> float:
    exact = Fraction(z) + Fraction(x) * Fraction(y)
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf
