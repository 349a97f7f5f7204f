"""Computes the floating-point product start ± Σᵢ (column i of a) × (row i of b), then ± each bias, in that order.

A block of the result stays in Z, as a grid of tiles, until its sums are whole. However the work is cut into blocks,
each element adds the same terms in the same order, so the blocking changes no bit.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

from amxgen.algebra.floats.pieces import Piece, Position, Reader, blocks, load, spans, store, transposed_pieces
from amxgen.dsl import Array, Kernel, Tile, Vector, outer
from amxgen.isa import Z_ROWS, ElementType

# The most bytes of scratch for a strip of aᵀ, for a panel of b, and for the sums that wait between slices of a product.
_STRIP, _PANEL, _WAITING = 64 << 10, 128 << 10, 60 << 10
_workspaces: WeakKeyDictionary[Kernel, dict[tuple[str, ElementType], Array]] = WeakKeyDictionary()


class Factor(NamedTuple):
    """A side of the product, with a vector for each term of the sums: aᵀ or b. It may be stored the other way round."""

    array: Array
    crosswise: bool

    @property
    def depth(self) -> int:
        return self.array.shape[self.crosswise]

    @property
    def extent(self) -> int:
        return self.array.shape[not self.crosswise]

    def part(self, start: Position, extent: int) -> "Factor":
        span = slice(start, start + extent)
        return self._replace(array=self.array[span] if self.crosswise else self.array[:, span])

    def terms(self, start: Position, depth: int) -> "Factor":
        span = slice(start, start + depth)
        return self._replace(array=self.array[:, span] if self.crosswise else self.array[span])

    def lengthwise(self, k: Kernel, purpose: str, room: tuple[int, int]) -> Array:
        """As an array with a row for each term. If need be, it is transposed into scratch of this shape."""
        if not self.crosswise:
            return self.array
        dtype = self.array.dtype
        rows = _workspace(k, purpose, *room, dtype)[: self.depth]
        for piece in transposed_pieces(k, self.array, dtype.lanes * min(2, _tiles_in_z(dtype) // 2)):
            store(rows, piece, piece.vectors, keep_neighbours=False)
        return rows


class Blocking(NamedTuple):
    """How a product is cut up. A block fills Z, and a panel is as many bands of b as are transposed at once."""

    height: int
    width: int
    depth: int
    panel: int


class Bias(NamedTuple):
    """A number for each column, or each row. It is added as its outer product with a vector of ones."""

    negative: bool
    numbers: Array
    of_rows: bool


@dataclass(frozen=True)
class Product:
    k: Kernel
    down: Factor
    across: Factor
    negative: bool
    sums: ElementType
    size: int  # of a piece
    start: Reader | None = None
    biases: Sequence[Bias] = ()
    corner: tuple[Position, Position] = (0, 0)  # of this part in the whole result

    @property
    def lanes(self) -> int:
        return self.down.array.dtype.lanes

    def pieces(self) -> Iterator[Piece]:
        blocking = self._blocking()
        return self._in_slices(blocking) if self.down.depth > blocking.depth else self._in_panels(blocking)

    def _blocking(self) -> Blocking:
        """The squarer a block is, the fewer loads a product needs."""
        tiles = _tiles_in_z(self.sums) if self.lanes == self.sums.lanes else 1
        tall, wide = -(-self.down.extent // self.lanes), _rounded_up(self.across.extent, self.size) // self.lanes
        across = min(wide, tiles // min(tall, 2 if tiles >= 4 else 1))
        height, width = min(tall, tiles // across) * self.lanes, across * self.lanes
        depth, panel, element = self.down.depth, _rounded_up(self.across.extent, width), self.down.array.dtype.width
        if self.down.crosswise:
            depth = min(depth, _STRIP // (height * element))
        if self.across.crosswise:
            depth = min(depth, _PANEL // (min(panel, 2 * width) * element))
            panel = min(panel, _PANEL // (depth * width * element) * width)
        return Blocking(height, width, depth, panel)

    def _in_panels(self, blocking: Blocking) -> Iterator[Piece]:
        k, (height, width, depth, panel), down = self.k, blocking, self.down
        only_strip = down.lengthwise(k, "strip", (depth, height)) if down.extent <= height else None
        for left, columns in blocks(k, self.across.extent, panel):
            b = self.across.part(left, columns).lengthwise(k, "panel", (depth, panel))
            for top, rows in blocks(k, down.extent, height):
                a_t = down.part(top, rows).lengthwise(k, "strip", (depth, height)) if only_strip is None else only_strip
                for start, band in blocks(k, columns, width):
                    yield from self._at(top, left + start)._in_z(a_t, b[:, start : start + band], rows)

    def _in_z(self, a_t: Array, b: Array, rows: int) -> Iterator[Piece]:
        k, lanes, (top, left) = self.k, self.lanes, self.corner
        pieces = [Piece(r, start, width) for r in range(rows) for start, width in spans(b.shape[1], self.size)]
        places = dict.fromkeys(place for piece in pieces for place in self._places(piece))
        tiles = {place: k.tile(self.sums, factors=b.dtype, cleared=not self.start) for place in places}
        if self.start:
            for piece in pieces:
                self._set([tiles[place] for place in self._places(piece)], piece, self.start(piece.moved(top, left)))
        for i in k.loop(len(b)):
            for (r, c), tile in tiles.items():
                _add(tile, self.negative, a_t[i].at(r), b[i].at(c))
        for negative, numbers, of_rows in self.biases:
            for (r, c), tile in tiles.items():
                ones = k.constant(1, b.dtype)
                _add(tile, negative, *((numbers.at(top + r), ones) if of_rows else (ones, numbers.at(left + c))))
        for piece in pieces:
            own, r = [tiles[place] for place in self._places(piece)], int(piece.row) % lanes
            vectors = [vector for tile in own for vector in tile.wide_row(r)][: -(-piece.width // self.sums.lanes)]
            wide_row = (own[0], r) if lanes > self.sums.lanes else None
            yield piece._replace(vectors=vectors, wide_row=wide_row).moved(top, left)

    def _places(self, piece: Piece) -> list[tuple[int, int]]:
        """The first row and column of each tile that holds some of a piece."""
        row, start = int(piece.row), int(piece.start)
        return [(row - row % self.lanes, start + at) for at in range(0, piece.width, self.lanes)]

    def _set(self, tiles: Sequence[Tile], piece: Piece, vectors: Sequence[Vector]) -> None:
        parts = self.lanes // self.sums.lanes
        for n, tile in enumerate(tiles):
            own = [*vectors[n * parts :], vectors[-1]]  # past a ragged end, any vector will do
            tile[int(piece.row) % self.lanes] = own[:parts]

    def _in_slices(self, blocking: Blocking) -> Iterator[Piece]:
        """For sums too long to transpose at once. A part of the result waits in scratch from one slice to the next."""
        k, (height, width, depth, panel), held = self.k, blocking, _WAITING // self.sums.width
        wide = min(panel, held // height // width * width)
        tall = min(held // wide // height * height, _rounded_up(self.down.extent, height))
        waiting, whole = _workspace(k, "sums", tall, wide, self.sums), self.down.depth
        first, last = whole % depth or depth, whole - depth
        for left, columns in blocks(k, self.across.extent, wide):
            for top, rows in blocks(k, self.down.extent, tall):
                down, across = self.down.part(top, rows), self.across.part(left, columns)
                part = replace(self._at(top, left), down=down, across=across)
                going_on = replace(part, start=partial(_from, waiting, part.corner))
                part._slice(0, first)._park(waiting, blocking)
                for start, _ in blocks(k, last - first, depth):
                    going_on._slice(first + start, depth)._park(waiting, blocking)
                yield from going_on._slice(last, depth)._in_panels(blocking)

    def _slice(self, start: Position, depth: int) -> "Product":
        return replace(self, down=self.down.terms(start, depth), across=self.across.terms(start, depth))

    def _park(self, waiting: Array, blocking: Blocking) -> None:
        top, left = self.corner
        for piece in replace(self, biases=())._in_panels(blocking):
            store(waiting, piece.moved(-top, -left), piece.vectors, keep_neighbours=True)

    def _at(self, down: Position, across: Position) -> "Product":
        return replace(self, corner=(self.corner[0] + down, self.corner[1] + across))


def _from(waiting: Array, corner: tuple[Position, Position], piece: Piece) -> list[Vector]:
    return load(waiting, piece.moved(-corner[0], -corner[1]))


def _add(tile: Tile, negative: bool, down: Vector, across: Vector) -> None:
    if negative:
        tile -= outer(down, across)
    else:
        tile += outer(down, across)


def _rounded_up(length: int, multiple: int) -> int:
    return length + -length % multiple


def _tiles_in_z(dtype: ElementType) -> int:
    return Z_ROWS // dtype.lanes


def _workspace(k: Kernel, purpose: str, rows: int, columns: int, dtype: ElementType) -> Array:
    """Scratch that the products of a kernel share, where it is large enough."""
    spaces, size = _workspaces.setdefault(k, {}), rows * columns
    if (purpose, dtype) not in spaces or len(spaces[purpose, dtype]) < size:
        spaces[purpose, dtype] = k.scratch(size, dtype=dtype)
    return spaces[purpose, dtype][:size].reshape(rows, columns)
