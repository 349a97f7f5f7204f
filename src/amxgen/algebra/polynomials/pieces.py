"""Holds the vector of a Toeplitz product as the product reads it, and cuts it into pieces for a split."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from amxgen.algebra.polynomials.series import Series, laid_out, stored
from amxgen.dsl import Kernel, Vector


@dataclass(frozen=True)
class Piece:
    """One or more sequences bₚ, and how many terms a product takes from each. It reads a few before 0 as well."""

    sequences: Sequence[Series]
    terms: int

    @property
    def span(self) -> range:
        return range(-32, self.terms)

    def __add__(self, other: "Piece") -> "Piece":
        return replace(self, sequences=[b + c for b, c in zip(self.sequences, other.sequences, strict=True)])

    def __sub__(self, other: "Piece") -> "Piece":
        return replace(self, sequences=[b - c for b, c in zip(self.sequences, other.sequences, strict=True)])

    def cut(self, ways: int, h: int) -> list["Piece"]:
        """Piece i is b[i·h + j] for h terms, or as many as b has left. One more piece takes any that are still left."""
        left = [max(0, self.terms - i * h) for i in range(ways + 1)]
        lengths = [*(min(h, terms) for terms in left[:-1]), left[-1]]
        return [Piece([b.shifted(i * h) for b in self.sequences], terms) for i, terms in enumerate(lengths)]

    def stored(self, k: Kernel) -> "Piece":
        """The same piece, worked out now and kept in scratch."""
        return replace(self, sequences=[stored(k, b, self.span) for b in self.sequences])

    def in_one_tile(self, k: Kernel) -> "Piece":
        """The same piece, worked out now in the rows of a cleared tile. That saves each sum its first instruction."""
        summed = _in_next_row(k)
        vectors = [[summed(vector) for vector in b.vectors(self.span)] for b in self.sequences]
        return replace(self, sequences=[laid_out(k, own, self.span.start) for own in vectors])


def _in_next_row(k: Kernel) -> Callable[[Vector], Vector]:
    tile, rows = k.tile(), iter(range(32))

    def summed(total: Vector) -> Vector:
        if (r := next(rows, None)) is None:
            return total
        tile[r] += total
        return tile[r]

    return summed
