"""Transposes a matrix by putting its rows into a tile and reading the tile's columns."""

from collections.abc import Iterator

from amxgen.algebra.matrices.edges import Result, blocks
from amxgen.dsl import Array, Index, Kernel, Vector

Columns = Iterator[tuple[Index, Vector]]
"""A loop over a matrix's columns: the number of each, and a vector that starts with it."""


def columns_of(k: Kernel, a: Array) -> Columns:
    """The columns of up to 32 rows."""
    for start, count in blocks(k, a.shape[1], 32):
        tile = k.stack(row.at(start) for row in a)
        for c in k.loop(count):
            yield start + c, tile.column(c)


def rows_of(k: Kernel, a_t: Array) -> Columns:
    """The columns of a matrix that is stored transposed, each of which is one load."""
    for i in k.loop(len(a_t)):
        yield i, a_t[i].at(0)


def transpose(k: Kernel, result: Result, a: Array) -> None:
    """out = aᵀ + plus."""
    if len(a) < 32:
        transpose_few_rows(k, result, a)
        return
    for top, height in blocks(k, len(a), 32):
        for c, column in columns_of(k, a[top : top + height]):
            result.put(c, top, column, height)


def transpose_few_rows(k: Kernel, result: Result, a: Array) -> None:
    """out = aᵀ + plus, where the rows of `out` are short, and lie end to end.

    The rows of `a` are stacked several times, each time one lane further on. Column c of the tile is then columns
    c, c + 1, ... of `a` end to end, which is as many rows of `out`.
    """
    height, width = a.shape
    copies = min(32 // height, width)
    for start, count in blocks(k, width, 32 - 32 % copies):
        tile = k.stack(row.at(start + shift) for shift in range(copies) for row in a)
        for c in k.loop(0, count, copies):
            result.put(start + c, 0, tile.column(c))
