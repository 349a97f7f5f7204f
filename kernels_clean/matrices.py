"""Toeplitz matrices in the form that the strided product reads: a sequence a in, T(a)[t][j] = a[t − j] out."""

import operator
from collections.abc import Callable
from dataclasses import dataclass, replace

from amxgen.dsl import Array, Index, Kernel, Vector, window
from amxgen.kernels_clean.pieces import vectors_for
from amxgen.kernels_clean.strides import Series, by_rows


@dataclass(frozen=True)
class Toeplitz:
    """The first `height` rows of T(a), or of −T(a). A sum of matrices is worked out when it is read."""

    every: Callable[[int, Index | int], Vector]  # from t and u to a[t + u], a[t + u + s], ..., where s divides t
    stride: int
    height: int
    negative: bool = False

    @staticmethod
    def of(table: Array, start: int, height: int) -> "Toeplitz":
        """From table[u][r] = a[start + s·r + u]."""
        s = len(table)
        return Toeplitz(lambda t, u: table[u].at((t - start) // s), s, height)

    def reader(self, u: Index, start: int) -> Series:
        """`every` for one u, as windows on a few vectors. It reaches from t = start up to 0."""
        vectors = [self.every(t, u) for t in range(start, 32 * self.stride, 32 * self.stride)]
        return lambda t: window(vectors, (t - start) // self.stride)

    def shifted(self, by: int) -> "Toeplitz":
        """T(a[· + by])."""
        return replace(self, every=lambda t, u: self.every(t + by, u))

    def __neg__(self) -> "Toeplitz":
        return replace(self, negative=not self.negative)

    def __add__(self, other: "Toeplitz") -> "Toeplitz":
        combine = operator.add if self.negative == other.negative else operator.sub
        return replace(self, every=lambda t, u: combine(self.every(t, u), other.every(t, u)))

    def __sub__(self, other: "Toeplitz") -> "Toeplitz":
        return self + -other

    def tabulated(self, k: Kernel, start: int, stop: int) -> "Toeplitz":
        """The same matrix, with a[start:stop] worked out now and kept in scratch."""
        span = range(start, stop, self.stride)
        table = k.scratch(self.stride, 32 * (vectors_for(len(span)) + 2))
        for u in k.loop(self.stride):
            table[u].put(0, [self.every(t, u) for t in span[::32]])
        return replace(self, every=Toeplitz.of(table, start, self.height).every)


def circulant(k: Kernel, a: Series, n: int, span: range, height: int) -> Toeplitz:
    """T(a) where a has period n. One period is sorted by the span's step, and stored wherever it recurs in the span."""
    s = span.step
    n *= max(1, 32 * s // n)  # a multiple of a short period takes fewer stores
    origin = span.start - 32 * s  # leaves room for a vector that starts early
    table, period = k.scratch(s, 32 * (vectors_for(len(span)) + 3)), range(0, max(n, 32 * s), s)
    for lane in reversed(range(0, len(period), 32)):  # so that the next period overwrites a ragged end
        starts = period[lane : lane + 32]
        strided, earliest = by_rows(k, a, starts), span.start - (starts[-1] - starts[0])
        for u in range(s):
            vector = strided(u)
            for t in range(earliest + (starts[0] + u - earliest) % n, span[-1] + s, n):
                table[t % s].put((t - origin) // s, vector)
    return Toeplitz.of(table, origin, height)
