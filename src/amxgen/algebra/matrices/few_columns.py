"""Computes a·s, where s has at most 16 columns. It works on the transpose, so that every vector is full."""

from collections.abc import Callable

from amxgen.algebra.matrices.edges import Result, blocks
from amxgen.algebra.matrices.transposition import Columns, transpose
from amxgen.dsl import Array, Kernel, Vector, outer, window


def in_strips(k: Kernel, result: Result, height: int, strip: Callable[[slice], list[Vector]]) -> None:
    """out = a·s + plus, where `strip` gives the columns of a·s for up to `height` of its rows."""
    m, n = result.shape
    transposed = k.scratch(n, m + 32)  # with room for the last strip's spill
    for top, count in blocks(k, m, height):
        for c, column in enumerate(strip(slice(top, top + count))):
            transposed[c].put(top, column)
    transpose(k, result, transposed[:, :m])


def one_sided_strip(k: Kernel, columns: Columns, s: Array) -> list[Vector]:
    """The rows of (a·s)ᵀ = Σⱼ (row j of s) × (column j of a), for up to 32 rows of a."""
    product = k.tile()
    for j, column in columns:
        product += outer(s[j].at(0), column)
    return [product[c] for c in range(s.shape[1])]


def two_sided_strip(k: Kernel, a: Array, s: Array) -> list[Vector]:
    """The rows of (a·s)ᵀ, for up to 24 rows of a and 8 columns of s. One outer product takes the terms j and j + 1:

        [column j of a, row j + 1 of s] × [column j + 1 of a, row j of s]

    So the tile's last 8 columns sum the even terms, and its last 8 rows the odd ones.
    """
    product = k.tile()
    for start, count in blocks(k, len(s), 32):
        block = k.tile(cleared=False)
        for r, row in enumerate(a):
            block[8 + r] = row.at(start)  # so that a column ends with a's 24 lanes, which a window can join to s
        for j in k.loop(0, count, 2):
            down = window([block.column(j), s[start + j + 1].at(0)], 8)
            across = window([block.column(j + 1), s[start + j].at(0)], 8)
            product += outer(down, across)
    return [product.row(24 + c) + product.column(24 + c) for c in range(s.shape[1])]
