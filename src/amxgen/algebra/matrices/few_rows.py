"""Computes s·a, where s has at most 8 rows, so that a plain outer product would fill only a quarter of a tile.

A two-sided product has a column of s and 24 entries of a row of a in *both* operands. Then 8 rows and 8 columns of the
tile are results, for 48 columns of a. s may lie at either end of an operand, and each method has its own layout.
"""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

from amxgen.algebra.matrices.bands import one_sided
from amxgen.algebra.matrices.edges import Result, blocks
from amxgen.algebra.matrices.transposition import Columns, rows_of
from amxgen.dsl import Array, Index, Kernel, Vector, outer, window


class Lines(NamedTuple):
    """For each column of s, a 64-byte line that has it in lanes 0 to 7, and one that has it in lanes 24 to 31."""

    starting: Array
    ending: Array


def two_sided(k: Kernel, result: Result, s: Lines, a: Array) -> None:
    """out = s·a + plus, in bands of 48 + 48 columns: the fewest outer products, but three loads for each.

    For 48 entries x of a row of a, the operands are as follows, so that only one load crosses a 64-byte line:

                      x[24:48]        s
        s             s × x[24:48]    unused
        x[0:24]       unused          x[0:24] × s
    """
    height, n = result.shape
    if n % 96:
        one_sided(k, result[:, : n % 96], partial(rows_of, k, s.starting), a)
    for start in k.loop(n % 96, n, 96):
        tiles = {at: k.tile() for at in (0, 48)}
        for i in k.loop(len(a)):
            s_last, s_first = s.ending[i].at(0), s.starting[i].at(0)
            for at, tile in tiles.items():
                x_0_32, x_16_48 = a[i].at(start + at), a[i].at(start + at + 16)
                tile += outer(window([s_last, x_0_32], 24), window([x_16_48, s_first], 8))
        for at, tile in tiles.items():
            put_48(result, start + at, [[tile.column(24 + r), tile.row(r)] for r in range(height)])


def put_48(result: Result, start: Index, rows: list[list[Vector]]) -> None:
    """Stores 48 columns from `start`. Each row comes as two vectors, with 8 lanes to spare at either end."""
    for r, row in enumerate(rows):
        totals = {at: result.total(r, start + at, window(row, 8 + at)) for at in (0, 16)}
        for at, total in totals.items():  # they overlap, so both are read before either is stored
            result.out[r].put(start + at, total)


def mixed(k: Kernel, result: Result, columns: Callable[[], Columns], a: Array) -> None:
    """out = s·a + plus, in bands of 32 + 48 + 32 columns. Two plain products leave time for a two-sided one's loads.

    For the middle 48 columns x, the operands are [x[0:24], s] and [x[24:48], s]. The plain products share a tile.
    """
    height, n = result.shape
    first_rows, last_rows = range(height), range(24, 24 + height)
    for start, width in blocks(k, n, 112):
        ends, middle = k.tile(), k.tile()
        for i, s in columns():
            down, across = (window([a[i].at(start + at - 8), s], 8) for at in (32, 56))
            ends += outer(s.first(8), a[i].at(start))
            middle += outer(down, across)
            if width > 80:
                ends += outer(down.last(8), a[i].at(start + 80))  # s again, now in the last 8 lanes
        put_block(result, start, width, map(ends.row, first_rows))
        put_block(result, start + 32, min(width - 32, 24), map(middle.column, last_rows))
        put_block(result, start + 56, min(width - 56, 24), map(middle.row, last_rows))
        put_block(result, start + 80, width - 80, map(ends.row, last_rows))


def put_block(result: Result, start: Index | int, width: int, rows: Iterable[Vector]) -> None:
    if width > 0:
        for r, row in enumerate(rows):
            result.put(r, start, row, width)


def lines_of_columns(k: Kernel, s: Array) -> Lines:
    """The rows of s are stacked at the top of a tile and again from row 24, so that one line serves as both."""
    height, depth = s.shape
    lines = k.scratch(depth, 32)
    for start, count in blocks(k, depth, 32):
        tile = k.tile(cleared=False)
        for r, row in enumerate(s):
            tile[r] = row.at(start)
            tile[24 + r] = row.at(start)
        for c in k.loop(count):
            lines[start + c] = tile.column(c)
    k.claim(lines, lambda s: s.T, s)
    k.claim(lines[:, 24 : 24 + height], lambda s: s.T, s)
    return Lines(lines, lines)


def lines_of_rows(k: Kernel, s_t: Array) -> Lines:
    """The same from sᵀ, by copying. Each ending line is followed by one that takes the rest of the copy."""
    lines = Lines(k.scratch(len(s_t), 32), k.scratch(len(s_t), 64))
    for i, column in rows_of(k, s_t):
        lines.starting[i].put(0, column)
        lines.ending[i].put(24, column)
    return lines


def packed_columns(k: Kernel, s: Array) -> Callable[[], Columns]:
    """A cheaper transposition for 8 rows whose four quarters fill a tile: packed[t, q] is column t of quarter q."""
    quarter = s.shape[1] // 4
    packed = k.scratch(quarter, 4, 8)
    for start, count in blocks(k, quarter, 32):
        tile = k.stack(row.at(q * quarter + start) for q in range(4) for row in s)
        for t in k.loop(count):
            packed[start + t].put(0, tile.column(t))
    k.claim(packed, lambda s: s.reshape(8, 4, quarter).transpose(2, 1, 0), s)

    def columns() -> Columns:
        for q in k.loop(4):
            for t in k.loop(quarter):
                yield q * quarter + t, packed[t, q].at(0)

    return columns
