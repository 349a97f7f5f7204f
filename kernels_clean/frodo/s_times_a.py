"""S·A + E, as the sum over i of (column i of S) × (row i of A), one band of A's columns at a time.

S has 8 rows, so a plain outer product fills a quarter of a tile. A two-sided one has 24 lanes of A and 8 of S in both
operands: 8 of its columns and 8 of its rows are results, for 48 columns of A. Each way below sets out = S·a + e, and
`out` may be `e`.
"""

from collections.abc import Iterable

from amxgen.dsl import Array, Index, Kernel, Tile, Vector, kernel, outer, window
from amxgen.kernels_clean.frodo.layout import (
    SIZES,
    Columns,
    Lines,
    as_packed,
    blocks,
    columns,
    joined,
    lines_of_columns,
    lines_of_rows,
    pack_columns,
)

STRIP_ROWS = {640: 160, 976: 244, 1344: 192}
FIRST_8, LAST_8 = range(8), range(24, 32)


def add_block(out: Array, e: Array, start: Index | int, width: int, rows: Iterable[Vector]) -> None:
    """out = e + rows, in `width` columns from `start`. The rest of a vector's width takes e's values."""
    if width > 0:
        for r, row in enumerate(rows):
            out[r].put(start, e[r].at(start) + (row.first(width) if width < 32 else row))


def both_sides(a: Array, start: Index | int, column: Vector) -> tuple[Vector, Vector]:
    """The operands of the two-sided product of a column of S with a[start : start + 48]."""
    left, right = a.at(start - 8), a.at(start + 24 - 8)  # `joined` drops their first 8 lanes
    return joined(left, column), joined(right, column)


def add_both_sides(out: Array, e: Array, start: Index | int, width: int, tile: Tile) -> None:
    add_block(out, e, start, min(width, 24), map(tile.column, LAST_8))
    add_block(out, e, start + 24, min(width - 24, 24), map(tile.row, LAST_8))


def plain_band(k: Kernel, out: Array, s: Columns, a: Array, e: Array, start: Index | int, width: int) -> None:
    """out = S·a + e in up to 64 columns from `start`, with a tile for each 32. S may have up to 32 rows."""
    tiles = {offset: k.stack(row.at(start + offset) for row in e) for offset in range(0, width, 32)}
    for i, column in s:
        for offset, tile in tiles.items():
            tile += outer(column, a[i].at(start + offset).first(min(width - offset, 32)))
    for offset, tile in tiles.items():
        for r in range(len(out)):
            out[r].put(start + offset, tile[r])


def one_sided(k: Kernel, out: Array, s: Array, a: Array, e: Array) -> None:
    """Bands of 32 + 32 columns, so that each load of S serves two tiles."""
    for start, width in blocks(k, out.shape[1], 64):
        plain_band(k, out, columns(k, s), a, e, start, width)


def mixed(k: Kernel, out: Array, s: Array, a: Array, e: Array) -> None:
    """Bands of 32 + 48 + 32 columns. The two-sided product takes four loads, for which two plain ones leave time."""
    for start, width in blocks(k, out.shape[1], 112):
        ends, middle = k.tile(), k.tile()
        for i, column in columns(k, s):
            down, across = both_sides(a[i], start + 32, column)
            ends += outer(column.first(8), a[i].at(start))
            middle += outer(down, across)
            if width > 80:
                ends += outer(down.last(8), a[i].at(start + 80))
        add_block(out, e, start, width, map(ends.row, FIRST_8))
        add_both_sides(out, e, start + 32, width - 32, middle)
        add_block(out, e, start + 80, width - 80, map(ends.row, LAST_8))


def two_sided(k: Kernel, out: Array, s: Lines, a: Array, e: Array) -> None:
    """Bands of 48 + 48 columns: the fewest outer products, but three loads for each.

    The operands are [S, the first 24 of a] and [the other 24, S], so that only one of those loads crosses a line.
    """
    n = out.shape[1]
    if n % 96:
        one_sided(k, out[:, : n % 96], as_packed(s.starting), a, e)
    for start in k.loop(n % 96, n, 96):
        tiles = {offset: k.tile() for offset in (0, 48)}
        for i in k.loop(len(a)):
            before, after = s.ending[i].at(0), s.starting[i].at(0)
            for offset, tile in tiles.items():
                left, right = a[i].at(start + offset), a[i].at(start + offset + 16)
                tile += outer(window([before, left], 24), joined(right, after))
        for offset, tile in tiles.items():
            add_48(out, e, start + offset, [[tile.column(24 + r), tile.row(r)] for r in range(8)])


def add_48(out: Array, e: Array, start: Index | int, rows: list[list[Vector]]) -> None:
    """out = e + rows, in 48 columns from `start`. Each row is 64 lanes, with 8 to spare at either end."""
    for r, row in enumerate(rows):
        sums = {at: e[r].at(start + at) + window(row, 8 + at) for at in (0, 16)}
        for at, total in sums.items():
            out[r].put(start + at, total)


PACKED_PRODUCTS = {"mixed": mixed, "one_sided": one_sided}


@kernel(n=SIZES)
def frodo_sa(k: Kernel, n: int) -> None:
    """out = S·A + E (mod 2¹⁶), where S has 8 rows."""
    out, s, a, e = k.output("out", 8, n), k.input("s", 8, n), k.input("a", n, n), k.input("e", 8, n)
    k.spec(lambda s, a, e: s @ a + e)

    product = k.choice("product", *PACKED_PRODUCTS, "two_sided")
    if product == "two_sided":
        two_sided(k, out, lines_of_columns(k, s), a, e)
    else:
        PACKED_PRODUCTS[product](k, out, pack_columns(k, s), a, e)


@kernel(n=tuple(STRIP_ROWS))
def frodo_sa_rows(k: Kernel, n: int) -> None:
    """acc += sᵀ·a (mod 2¹⁶), where a is a strip of A's rows and s the same rows of Sᵀ."""
    acc, s, a = k.inout("acc", 8, n), k.input("s", STRIP_ROWS[n], 8), k.input("a", STRIP_ROWS[n], n)
    k.spec(lambda acc, s, a: acc + s.T @ a)

    product = k.choice("product", *PACKED_PRODUCTS, "two_sided")
    if product == "two_sided":
        two_sided(k, acc, lines_of_rows(k, s), a, acc)
    else:
        PACKED_PRODUCTS[product](k, acc, as_packed(s), a, acc)
