"""Pieces of polynomials, as lists of vectors: what a Toeplitz product takes and gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from amxgen.dsl import Array, Index, Kernel, Vector, window
from amxgen.kernels_clean.strides import Series


def vectors_for(coefficients: int) -> int:
    return -(-coefficients // 32)


@dataclass(frozen=True)
class Piece:
    """Coefficients 0 to length − 1 in `vectors`, and −32 to −1 in `before`."""

    before: Vector
    vectors: Sequence[Vector]
    length: int

    def at(self, t: Index | int) -> Vector:
        """Coefficients t to t + 31."""
        return window([self.before, *self.vectors], 32 + t)

    def __add__(self, other: "Piece") -> "Piece":
        """The second piece may be shorter, if only zeros follow it."""
        sums = [x + y for x, y in zip(self.vectors, other.vectors, strict=False)]
        return Piece(self.before + other.before, [*sums, *self.vectors[len(sums) :]], self.length)

    def __sub__(self, other: "Piece") -> "Piece":
        differences = [x - y for x, y in zip(self.vectors, other.vectors, strict=False)]
        return Piece(self.before - other.before, [*differences, *self.vectors[len(differences) :]], self.length)

    def map(self, function: Callable[[Vector], Vector]) -> "Piece":
        return Piece(function(self.before), [function(vector) for vector in self.vectors], self.length)

    def cut(self, ways: int, h: int) -> list["Piece"]:
        """That many pieces of h coefficients, a multiple of 32, and then one of whatever is left."""
        starts = [min(way * h, self.length) for way in range(ways + 1)]
        return [self._part(start, stop) for start, stop in zip(starts, [*starts[1:], self.length], strict=True)]

    def _part(self, start: int, stop: int) -> "Piece":
        first = start // 32
        return Piece([self.before, *self.vectors][first], self.vectors[first : vectors_for(stop)], stop - start)

    def stored(self, k: Kernel) -> "Piece":
        """The same piece, computed now and kept in scratch, so that its tile is free again."""
        memory = k.scratch(32 * (1 + len(self.vectors)))
        memory[:] = [self.before, *self.vectors]
        before, *vectors = memory.vectors()
        return Piece(before, vectors, self.length)


def batch(k: Kernel) -> Callable[[Vector], Vector]:
    """Works out up to 32 sums in the rows of one cleared tile, which saves the instruction that starts each."""
    tile, rows = k.tile(), iter(range(32))

    def summed(total: Vector) -> Vector:
        if (r := next(rows, None)) is None:
            return total
        tile[r] += total
        return tile[r]

    return summed


def periodic(k: Kernel, a: Array) -> Series:
    """a repeated for ever, in both directions."""
    if len(a) < 32:  # then a vector could span several periods, so repeat it in memory first
        copies = k.scratch(len(a) * (32 // len(a) + 1))
        for start in range(0, len(copies), len(a)):
            copies.put(start, a.at(0))
        a = copies
    n = len(a)

    def at(t: int) -> Vector:
        t %= n
        return a.at(t) if t + 32 <= n else window([a.at(n - 32), a.at(0)], t - (n - 32))

    return at


def wrapped(k: Kernel, b: Array) -> Piece:
    """b, with its own end before it."""
    return Piece(periodic(k, b)(-32), b.vectors(), len(b))


def padded(k: Kernel, b: Array, zeros: int) -> Piece:
    """b with zeros before it, and lengthened by that many zeros."""
    length, zero = len(b) + zeros, k.constant(0)
    *whole, last = b.vectors()
    vectors = [*whole, last.first(len(b) - 32 * len(whole)), zero]
    return Piece(zero, vectors[: vectors_for(length)], length)
