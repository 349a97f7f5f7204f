"""Computes the plain product out = Σᵢ (column i of a) × (row i of b), for 32 rows and a band of columns at a time."""

from collections.abc import Callable, Iterator
from functools import partial

from amxgen.algebra.matrices.edges import Result, blocks
from amxgen.algebra.matrices.transposition import Columns, columns_of, rows_of
from amxgen.dsl import Array, Index, Kernel, outer


def band(k: Kernel, result: Result, columns: Columns, b: Array, start: Index | int, width: int) -> None:
    """out = a·b + plus in up to 64 columns from `start`, with a tile for each 32. a has up to 32 rows."""
    out, plus = result.out, result.plus
    tiles = {
        at: k.tile() if plus is None else k.stack(row.at(start + at) for row in plus) for at in range(0, width, 32)
    }
    for i, column in columns:
        for at, tile in tiles.items():
            row = b[i].at(start + at)
            tile += outer(column, row if plus is None else row.first(min(width - at, 32)))  # as in Result.total
    for at, tile in tiles.items():
        for r in range(len(out)):
            out[r].put(start + at, tile[r])


def bands(k: Kernel, n: int) -> Iterator[tuple[Index | int, int]]:
    """The start and width of each band. After a ragged one they are 64 wide, so that a column of a serves two tiles."""
    ragged = n % 32
    if ragged:
        yield 0, ragged
    for start, width in blocks(k, n - ragged, 64):
        yield ragged + start, width


def one_sided(k: Kernel, result: Result, columns: Callable[[], Columns], b: Array) -> None:
    """out = a·b + plus, for up to 32 rows."""
    for start, width in bands(k, result.shape[1]):
        band(k, result, columns(), b, start, width)


def from_transposed(k: Kernel, result: Result, a_t: Array, b: Array) -> None:
    """out = a_tᵀ·b + plus."""
    for top, height in blocks(k, result.shape[0], 32):
        rows = slice(top, top + height)
        one_sided(k, result[rows], partial(rows_of, k, a_t[:, rows]), b)


def from_rows(k: Kernel, result: Result, a: Array, b: Array) -> None:
    """out = a·b + plus. Each 32 rows of a are transposed once for all the bands, or on the way if there is only one."""
    a_t = k.scratch(len(b), 32) if result.shape[1] > 32 else None
    for top, height in blocks(k, len(a), 32):
        rows = slice(top, top + height)
        if a_t is None:
            one_sided(k, result[rows], partial(columns_of, k, a[rows]), b)
            continue
        for i, column in columns_of(k, a[rows]):
            a_t[i] = column
        k.claim(a_t[:, :height], lambda strip: strip.T, a[rows])
        one_sided(k, result[rows], partial(rows_of, k, a_t), b)
