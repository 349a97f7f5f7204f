"""Stores a floating-point matrix one piece of a row at a time, although AMX stores only whole vectors.

The rule is that of the integer matrices. The short piece of a row comes first, and the whole ones after it overwrite
what its store spills. Where the neighbours must not change even for a moment, they are put back.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from amxgen.dsl import Array, Index, Kernel, Tile, Vector
from amxgen.dsl.recording import MAX_DEPTH, current

Position = Index | int


class Piece(NamedTuple):
    """`width` elements of a row. A product or a transposition brings its own vectors for them."""

    row: Position
    start: Position
    width: int
    vectors: Sequence[Vector] = ()
    wide_row: tuple[Tile, int] | None = None  # where those lie, if in a tile that can narrow them

    def moved(self, down: Position, across: Position) -> "Piece":
        return self._replace(row=self.row + down, start=self.start + across)


Reader = Callable[[Piece], Sequence[Vector]]
"""Gives the vectors that hold a piece of some matrix."""


def load(array: Array, piece: Piece) -> list[Vector]:
    return [array[piece.row].at(piece.start + at) for at in range(0, piece.width, array.dtype.lanes)]


def store(array: Array, piece: Piece, vectors: Sequence[Vector], *, keep_neighbours: bool) -> None:
    row, end = array[piece.row], piece.start + piece.width
    following = [row.at(end)] if keep_neighbours and piece.width % array.dtype.lanes else []
    row.put(piece.start, vectors)
    row.put(end, following)


def spans(length: int, size: int) -> list[tuple[int, int]]:
    """The start and the size of each part, the short one first."""
    short = length % size
    return [(0, short)] * bool(short) + [(start, size) for start in range(short, length, size)]


def blocks(k: Kernel, length: int, size: int) -> Iterator[tuple[Position, int]]:
    """The same, with a loop over the whole parts, unless that would leave no depth for a loop inside it."""
    if length < 2 * size or len(current().scopes) >= MAX_DEPTH:
        yield from spans(length, size)
        return
    yield from spans(length % size, size)
    for start in k.loop(length % size, length, size):
        yield start, size


def each_piece(k: Kernel, shape: tuple[int, ...], size: int) -> Iterator[Piece]:
    for row in k.loop(shape[0]):
        for start, width in blocks(k, shape[1], size):
            yield Piece(row, start, width)


def transposed_pieces(k: Kernel, a: Array, size: int) -> Iterator[Piece]:
    """Yields the pieces of aᵀ, by putting rows of `a` into tiles and reading their columns."""
    lanes = a.dtype.lanes
    for top, height in blocks(k, len(a), size):
        groups = [a[top + first : top + min(first + lanes, height)] for first in range(0, height, lanes)]
        for left, count in blocks(k, a.shape[1], lanes):
            tiles = [k.stack(row.at(left) for row in group) for group in groups]
            for c in k.loop(count):
                yield Piece(left + c, top, height, [tile.column(c) for tile in tiles])
