"""Defines long loops of vector arithmetic with independent trips, for benchmarks/scheduler.py.

Each is a function of one trip's vectors, which serves as its own specification when it is given NumPy lanes instead.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from amxgen.dsl import Kernel, i16, kernel

Q, Q_INVERSE, TRIPS = 3329, -3327, 256


class Lanes:
    """The words of the DSL that these loops use, on signed 16-bit lanes in NumPy."""

    def __init__(self, values: Any) -> None:
        lanes = values.values if isinstance(values, Lanes) else values
        self.values = lanes if isinstance(lanes, int) else lanes.astype(np.int16).astype(np.int64)

    def times(self, other: Any, shift: int = 0) -> "Lanes":
        return Lanes(self.values * Lanes(other).values >> shift)

    def __add__(self, other: Any) -> "Lanes":
        return Lanes(self.values + Lanes(other).values)

    def __sub__(self, other: Any) -> "Lanes":
        return self + Lanes(other) * -1

    def __rsub__(self, other: Any) -> "Lanes":
        return Lanes(other) - self

    def __rshift__(self, amount: int) -> "Lanes":
        return self.times(1, amount)

    __mul__ = times


def each_vector(k: Kernel, trip: Callable[..., Any], *, loop: Callable[[int], Any] | None = None) -> None:
    count = trip.__code__.co_argcount
    out = k.output("out", TRIPS, 32, dtype=i16)
    inputs = [k.input(f"in{n}", TRIPS, 32, dtype=i16) for n in range(count)]
    k.spec(lambda *arrays: trip(*map(Lanes, arrays)).values)
    for i in (loop or k.loop)(TRIPS):
        out[i] = trip(*(array[i] for array in inputs))


def montgomery(low: Any, high: Any) -> Any:
    return high - (low * Q_INVERSE).times(Q, shift=16)


def barrett(v: Any) -> Any:
    return v - v.times(20159, shift=26) * Q


def product(a: Any, b: Any) -> Any:
    return montgomery(a * b, a.times(b, shift=16))


def polynomial(x: Any, degree: int) -> Any:
    value = x * 3 + 5
    for n in range(degree - 1):
        value = value * x + (7 * n + 11)
    return value


def inverse(a: Any) -> Any:
    """Newton's iteration, modulo a power of two."""
    x = a
    for _ in range(3):
        x = x * (2 - a * x)
    return x


def non_negative(v: Any) -> Any:
    return v - (v >> 15) * Q


@kernel
def reduction(k: Kernel) -> None:
    each_vector(k, montgomery)


@kernel
def canonical(k: Kernel) -> None:
    each_vector(k, lambda low, high: non_negative(barrett(montgomery(low, high))))


@kernel
def plain_for(k: Kernel) -> None:
    each_vector(k, lambda a, b: barrett(product(a, b)), loop=range)


@kernel
def butterfly(k: Kernel) -> None:
    each_vector(k, lambda a, b, twiddle: product(barrett(a - b), twiddle) + barrett(a + b))


@kernel
def cube(k: Kernel) -> None:
    each_vector(k, lambda a: product(product(a, a), a))


@kernel
def newton(k: Kernel) -> None:
    each_vector(k, inverse)


@kernel
def degree_12(k: Kernel) -> None:
    each_vector(k, lambda x: polynomial(x, 12))


@kernel
def at_a_product(k: Kernel) -> None:
    """Its point is computed, and then needed for longer than the registers could hold it."""
    each_vector(k, lambda a, b: polynomial(a * b, 7))
