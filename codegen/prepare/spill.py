"""Moves a tile from Z to scratch, for kernels that keep more tiles alive than Z holds.

Rows are then plain loads and stores. Each stretch of whole-tile operations borrows a new tile, filled from scratch
before it and written back after it.
"""

from collections.abc import Collection, Iterator
from dataclasses import replace

from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.rewrite import rewritten
from amxgen.ir.storage import VECTOR_BYTES, Buffer, Source, Tile


def spill_tiles(block: ops.Block, victims: Collection[Source]) -> ops.Block:
    """Spills every tile that was made at one of these lines."""
    return _Spiller(victims).block(block)


def _tiles(op: ops.Op) -> set[Tile]:
    return {inner.tile for inner in ops.walk((op,)) if isinstance(inner, ops.TileRead | ops.TileWrite)}


def _needs_z(op: ops.Op) -> bool:
    return isinstance(op, ops.TileRead | ops.TileWrite) and not isinstance(op, ops.Row | ops.SetRow | ops.NewTile)


class _Spiller:
    def __init__(self, victims: Collection[Source]) -> None:
        self.victims = victims
        self.values: dict[ops.Vector, ops.Vector] = {}
        self.homes: dict[Tile, Buffer] = {}

    def block(self, block: ops.Block) -> ops.Block:
        result: list[ops.Op] = []
        borrowed: dict[Tile, Tile] = {}  # at most one
        changed = False
        for op in block:
            tiles = _tiles(op)
            if borrowed and not tiles <= borrowed.keys():
                result += self.write_back(borrowed) if changed else ()
                borrowed, changed = {}, False
            needs_z = any(map(_needs_z, ops.walk((op,))))
            if not borrowed and len(tiles) == 1 and (needs_z or isinstance(op, ops.NewTile)):
                (tile,) = tiles
                if tile.at in self.victims and (isinstance(op, ops.NewTile) or tile in self.homes):
                    borrowed = {tile: replace(tile)}
                    self.homes.setdefault(tile, _home(tile))
                    result += () if isinstance(op, ops.NewTile) else self.fill(tile, borrowed[tile], op.at)
            changed |= bool(borrowed) and any(isinstance(inner, ops.TileWrite) for inner in ops.walk((op,)))
            result.append(self.copy(op, borrowed))
        return (*result, *(self.write_back(borrowed) if changed else ()))

    def copy(self, op: ops.Op, borrowed: dict[Tile, Tile]) -> ops.Op:
        if isinstance(op, ops.Loop):
            body = tuple(self.copy(inner, borrowed) for inner in op.body) if borrowed else self.block(op.body)
            return replace(op, body=body)
        new = rewritten(op, self.values.__getitem__, tiles=borrowed)
        if isinstance(new, ops.Row | ops.SetRow) and new.tile in self.homes:
            home, offset = self.homes[new.tile], (new.row * new.tile.parts + new.part) * VECTOR_BYTES
            if isinstance(new, ops.Row):
                new = ops.Load(new.at, new.dtype, home, offset)
            else:
                new = ops.Store(new.at, home, offset, new.value)
        if isinstance(op, ops.Vector) and isinstance(new, ops.Vector):
            self.values[op] = new
        return new

    def fill(self, tile: Tile, stand_in: Tile, at: Source) -> Iterator[ops.Op]:
        yield ops.NewTile(at, stand_in, False)
        for n in range(tile.rows * tile.parts):
            yield (load := ops.Load(at, tile.dtype, self.homes[tile], Affine(n * VECTOR_BYTES)))
            yield ops.SetRow(at, stand_in, Affine(n // tile.parts), n % tile.parts, load)

    def write_back(self, borrowed: dict[Tile, Tile]) -> Iterator[ops.Op]:
        for tile, stand_in in borrowed.items():
            for n in range(tile.rows * tile.parts):
                yield (row := ops.Row(tile.at, tile.dtype, stand_in, Affine(n // tile.parts), n % tile.parts))
                yield ops.Store(tile.at, self.homes[tile], Affine(n * VECTOR_BYTES), row)


def _home(tile: Tile) -> Buffer:
    return Buffer("spill", "scratch", tile.dtype, (tile.rows, tile.columns), tile.dtype.bits, tile.at)
