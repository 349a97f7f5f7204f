"""Handles ragged edges, where a store is wider than what is left of a row.

The rule throughout: do the short block first. What its stores spill, the whole blocks after it overwrite. A matrix of
fewer than 32 columns has no whole block, so its rows are stored in order, and the last spills into its buffer's slack.
"""

from collections.abc import Iterator
from dataclasses import dataclass

from amxgen.dsl import Array, Index, Kernel, Vector


def blocks(k: Kernel, length: int, size: int) -> Iterator[tuple[Index | int, int]]:
    """The start and the size of each block: a short one if need be, and then a loop over the whole ones."""
    short = length % size
    if short:
        yield 0, short
    for start in k.loop(short, length, size):
        yield start, size


@dataclass(frozen=True)
class Result:
    """Where a value goes: out = value + plus. `plus` may be `out` itself, if that has 32 columns or more."""

    out: Array
    plus: Array | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.out.shape

    def __getitem__(self, key: slice | tuple[slice, slice]) -> "Result":
        return Result(self.out[key], None if self.plus is None else self.plus[key])

    def total(self, row: Index | int, start: Index | int, value: Vector, width: int = 32) -> Vector:
        """value + plus from column `start`. Lanes past `width` keep the values of `plus`, which may yet be needed."""
        if self.plus is None:
            return value
        return self.plus[row].at(start) + (value.first(width) if width < 32 else value)

    def put(self, row: Index | int, start: Index | int, value: Vector, width: int = 32) -> None:
        self.out[row].put(start, self.total(row, start, value, width))


def each_vector(k: Kernel, shape: tuple[int, ...]) -> Iterator[tuple[Index, Index | int, int]]:
    """The row, the first column and the width of each vector of a matrix, in an order that is safe to store in."""
    for row in k.loop(shape[0]):
        for start, width in blocks(k, shape[1], 32):
            yield row, start, width
