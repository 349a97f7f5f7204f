"""Decides whether two memory accesses can touch the same bytes, even where their addresses depend on loop indices."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from math import gcd
from typing import Generic, NamedTuple

from amxgen.codegen.tree import T
from amxgen.ir.affine import Affine, Index, Terms
from amxgen.ir.storage import VECTOR_BYTES


class Span(NamedTuple):
    """A range of bytes in one buffer, or a range of rows in one tile."""

    base: Hashable
    start: Affine
    size: int = VECTOR_BYTES

    def overlaps(self, other: "Span") -> bool:
        """Whether the two can share a byte, for the same values of the indices."""
        if self.start.terms == other.start.terms:
            return self.base == other.base and -self.size < self.start.constant - other.start.constant < other.size
        distance = self.start - other.start
        low, high = max(distance.low, 1 - self.size), min(distance.high, other.size - 1)
        stride = gcd(*(step for _, step in distance.terms)) or 1
        return self.base == other.base and low + (distance.constant - low) % stride <= high

    def on_any_later_trip(self, index: Index) -> "Span":
        """The same access one or more trips later. A new index stands for the unknown number of trips."""
        later = Affine.of(index) + Affine.of(Index(-1, index.trips - 1)) + 1
        return self._replace(start=self.start.substitute({index: later}))


class SpanMap(Generic[T]):
    """Maps spans to values, and finds those that overlap a given span without scanning them all."""

    def __init__(self) -> None:
        self._lines: defaultdict[Hashable, dict[Terms, dict[int, dict[Span, T]]]] = defaultdict(dict)
        self._longest = 1

    def _line(self, span: Span) -> dict[Span, T]:
        lines = self._lines[span.base].setdefault(span.start.terms, {})
        return lines.setdefault(span.start.constant // VECTOR_BYTES, {})

    def setdefault(self, span: Span, value: T) -> T:
        self._longest = max(self._longest, span.size)
        return self._line(span).setdefault(span, value)

    def discard(self, span: Span) -> None:
        self._line(span).pop(span, None)

    def overlapping(self, span: Span) -> list[tuple[Span, T]]:
        return [entry for line in self._near(span) for entry in line.items() if entry[0].overlaps(span)]

    def pop_overlapping(self, span: Span) -> list[T]:
        found = self.overlapping(span)
        for other, _ in found:
            self.discard(other)
        return [value for _, value in found]

    def _near(self, span: Span) -> Iterator[dict[Span, T]]:
        for terms, lines in self._lines[span.base].items():
            start = span.start - Affine(0, terms)
            near = range((start.low - self._longest) // VECTOR_BYTES, (start.high + span.size) // VECTOR_BYTES + 1)
            yield from lines.values() if len(near) > len(lines) else (lines[n] for n in near if n in lines)
