"""Defines sequences of coefficients whose index may be any integer, and which are read 32 at a time."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf

from amxgen.dsl import Kernel, Vector, window


@dataclass(frozen=True)
class Series:
    """`at(t)` is the vector of a[t], a[t + 1], ..., a[t + 31]. A sum is worked out when it is read."""

    at: Callable[[int], Vector]
    start: float = -inf  # before this it is zero,
    stop: float = inf  # and from this on

    def __add__(self, other: "Series") -> "Series":
        def at(t: int) -> Vector:
            if self.is_zero_at(t) or other.is_zero_at(t):
                return (other if self.is_zero_at(t) else self).at(t)
            return self.at(t) + other.at(t)

        return Series(at, min(self.start, other.start), max(self.stop, other.stop))

    def __sub__(self, other: "Series") -> "Series":
        return Series(lambda t: self.at(t) - other.at(t), min(self.start, other.start), max(self.stop, other.stop))

    def is_zero_at(self, t: int) -> bool:
        return t + 32 <= self.start or self.stop <= t

    def times(self, sign: int) -> "Series":
        """sign·a, for a sign of +1 or −1."""
        return replace(self, at=lambda t: signed(sign, self.at(t)))

    def shifted(self, by: int) -> "Series":
        """The sequence whose element t is a[t + by]."""
        return Series(lambda t: self.at(t + by), self.start - by, self.stop - by)

    def vectors(self, span: range) -> list[Vector]:
        """a[t] for each t in the span. The last vector runs past a ragged end."""
        return [self.at(t) for t in span[::32]]


def signed(sign: int, vector: Vector) -> Vector:
    return vector if sign > 0 else -vector


def laid_out(k: Kernel, vectors: Sequence[Vector], start: int = 0) -> Series:
    """The vectors end to end from index `start`, and zeros on both sides."""
    zero = k.constant(0)

    def at(t: int) -> Vector:
        number, lane = divmod(t - start, 32)
        pair = [vectors[n] if 0 <= n < len(vectors) else zero for n in (number, number + 1)]
        return window(pair, lane) if lane and -1 <= number < len(vectors) else pair[0]

    return Series(at, start, start + 32 * len(vectors))


def padded(k: Kernel, a: Series, n: int) -> Series:
    """a[0] to a[n − 1], and zeros on both sides."""
    return laid_out(k, [a.at(t) if t + 32 <= n else a.at(t).first(n - t) for t in range(0, n, 32)])


def stored(k: Kernel, a: Series, span: range) -> Series:
    """The vectors of a over the span, worked out now and kept in scratch, so that they hold no tile."""
    vectors = a.vectors(span)
    memory = k.scratch(32 * len(vectors))
    memory[:] = vectors
    return laid_out(k, memory.vectors(), span.start)


def periodic(k: Kernel, a: Series, n: int, wrap: int) -> Series:
    """a[0] to a[n − 1], continued in both directions by a[t + n] = wrap·a[t]."""
    ending = a.at(n - 32) if n >= 32 else window([k.constant(0), a.at(0)], n)  # its last lane is a[n − 1]

    def at(t: int, lanes: int = 32) -> Vector:
        turns, place = divmod(t, n)
        sign, left = wrap ** abs(turns), n - place  # so many coefficients are left in this period
        if lanes <= left:
            return signed(sign, a.at(place))
        return window([signed(sign, ending), at(t + left, lanes - left)], 32 - left)

    return Series(at)
