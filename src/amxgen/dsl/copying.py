"""Fills and copies views without changing the memory after them, although AMX stores only whole vectors."""

from collections.abc import Sequence
from math import prod

from amxgen.dsl.arrays import Array, is_contiguous, is_whole
from amxgen.dsl.builder import Kernel
from amxgen.dsl.vectors import Vector


def fill(row: Array, vectors: Sequence[Vector]) -> None:
    """Stores vectors over a one-dimensional view of any length, and restores what the last one overwrites beyond it."""
    if len(row) % row.dtype.lanes == 0 or is_whole(row):
        row.put(0, vectors)
    else:
        following = row.at(len(row))
        row.put(0, vectors)
        row.put(len(row), following)


def copy(k: Kernel, target: Array, source: Array) -> None:
    """Copies between two views of the same shape, using only loads and stores."""
    if is_contiguous(target) and is_contiguous(source):
        target, source = (array.reshape(prod(array.shape)) for array in (target, source))
    if len(target.shape) > 1:
        for i in k.loop(len(target)):
            copy(k, target[i], source[i])
        return
    lanes = target.dtype.lanes
    last = (len(target) - 1) // lanes * lanes
    for start in k.loop(0, last, lanes):
        target.put(start, source.at(start))
    fill(target[last:], [source.at(last)])
