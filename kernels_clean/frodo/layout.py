"""What FrodoKEM's products share: sizes, blocks, and transpositions that make a column of S one load."""

from collections.abc import Iterator
from typing import NamedTuple

from amxgen.dsl import Array, Index, Kernel, Sizes, Vector, kernel, window

SIZES = Sizes((640, 976, 1344), range(128, 2049, 8))

Columns = Iterator[tuple[Index, Vector]]  # each column's number, and a vector that starts with it


def blocks(k: Kernel, length: int, size: int) -> Iterator[tuple[Index | int, int]]:
    """The start and size of each block. A short one comes first, so that the others overwrite what it spills."""
    short = length % size
    if short:
        yield 0, short
    for start in k.loop(short, length, size):
        yield start, size


def joined(a: Vector, s: Vector) -> Vector:
    """An operand of a two-sided product: the last 24 lanes of `a`, then the first 8 of `s`."""
    return window([a, s], 8)


def transpose(k: Kernel, out: Array, matrix: Array, plus: Array | None = None) -> None:
    """out = matrixᵀ (+ plus), for 8 or 32 rows.

    Eight rows are stacked four times, each one lane further on, so that a column of the tile is four rows of `out`.
    """
    copies = 32 // len(matrix)
    for start, count in blocks(k, len(out), 32):
        tile = k.stack(row.at(start + shift) for shift in range(copies) for row in matrix)
        for c in k.loop(0, count, copies):
            out[start + c].put(0, tile.column(c) if plus is None else plus[start + c].at(0) + tile.column(c))


def transposing(k: Kernel, out: Array, matrix: Array) -> Columns:
    """The columns of a matrix of 32 rows, each kept as a row of `out` once the caller has used it."""
    for start, count in blocks(k, len(out), 32):
        tile = k.stack(row.at(start) for row in matrix)
        for c in k.loop(count):
            column = tile.column(c)
            yield start + c, column
            out[start + c] = column


def pack_columns(k: Kernel, s: Array) -> Array:
    """A cheaper transposition of 8 rows, whose four quarters fill a tile. Entry [t, q] is column t of quarter q."""
    quarter = s.shape[1] // 4
    packed = k.scratch(quarter, 4, 8)
    for start, count in blocks(k, quarter, 32):
        tile = k.stack(row.at(q * quarter + start) for q in range(4) for row in s)
        for t in k.loop(count):
            packed[start + t].put(0, tile.column(t))
    return packed


class Lines(NamedTuple):
    """For each column of S, a whole line of memory that starts with it, and one that ends with it."""

    starting: Array
    ending: Array


def lines_of_columns(k: Kernel, s: Array) -> Lines:
    """The 8 rows are stacked at the top of a tile and at its bottom, so that one line serves as both."""
    lines = k.scratch(s.shape[1], 32)
    for start, count in blocks(k, len(lines), 32):
        tile = k.tile(cleared=False)
        for r, row in enumerate(s):
            tile[r] = row.at(start)
            tile[24 + r] = row.at(start)
        for c in k.loop(count):
            lines[start + c] = tile.column(c)
    return Lines(lines, lines)


def lines_of_rows(k: Kernel, transposed: Array) -> Lines:
    """The same from Sᵀ, by copying. Each ending line is followed by one that takes the rest of the copy."""
    lines = Lines(k.scratch(len(transposed), 32), k.scratch(len(transposed), 64))
    for i in k.loop(len(transposed)):
        row = transposed[i].at(0)
        lines.starting[i].put(0, row)
        lines.ending[i].put(24, row)
    return lines


def as_packed(transposed: Array) -> Array:
    """A matrix that is already transposed, as a packed one with a single part."""
    n, height = transposed.shape
    return transposed.reshape(n, 1, height)


def columns(k: Kernel, packed: Array) -> Columns:
    """The columns of a packed matrix, in order."""
    length, parts, _ = packed.shape
    for q in k.loop(parts):
        for t in k.loop(length):
            yield q * length + t, packed[t, q].at(0)


@kernel(n=SIZES)
def frodo_transpose(k: Kernel, n: int) -> None:
    """s = s_tᵀ, for 8 rows: the form in which the strip kernels take S."""
    s, s_t = k.output("s", n, 8), k.input("s_t", 8, n)
    k.spec(lambda s_t: s_t.T)
    transpose(k, s, s_t)


@kernel(n=SIZES)
def frodo_transpose4(k: Kernel, n: int) -> None:
    """s = s_tᵀ, for the 32 rows of a batch of four."""
    s, s_t = k.output("s", n, 32), k.input("s_t", 32, n)
    k.spec(lambda s_t: s_t.T)
    transpose(k, s, s_t)
