"""Refuses a kernel whose output depends on anything that was read before it was written.

Reading such bytes is fine in itself: a ragged edge reads slack and then masks or drops it. So each byte carries the
blame for being unspecified, zero if it is not, and only blame that reaches an output is an error.
"""

import numpy as np

from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.affine import Index
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.lanes import Rearrangement, rearrange
from amxgen.ir.storage import SLACK_BYTES, VECTOR_BYTES, Buffer, Tile

_UNWRITTEN = np.iinfo(np.int32).max  # until a read takes the blame; larger than any blame, so that max() keeps it
_CLEAN = np.zeros(VECTOR_BYTES, np.int32)


def check_definedness(kernel: Kernel) -> None:
    taint = _Taint(kernel)
    for op in ops.execution(kernel.body, taint.trips):
        if isinstance(op, ops.Vector):
            taint.values[op] = taint.evaluate(op)
        else:
            taint.perform(op)
    for buffer in kernel.outputs:
        blames = taint.memory[buffer][: buffer.size]
        if blames.any():
            byte = int(np.flatnonzero(blames)[0])
            element = buffer.name + "".join(
                f"[{n}]" for n in np.unravel_index(byte // buffer.dtype.width, buffer.shape)
            )
            if blames[byte] == _UNWRITTEN:
                raise InputError(f"{buffer.at}: the output element {element} is never written")
            read = list(taint.culprits)[blames[byte] - 1]
            raise InputError(f"{read.at}: {_describe(read)}, and that reaches {element}")


def _describe(read: ops.Vector) -> str:
    if not isinstance(read, ops.Load):
        return "this reads a tile's row before it is written"
    if read.buffer.role == "input":
        return f"this reads past the end of {read.buffer.name!r}"
    return f"this reads part of {read.buffer.name!r} before it is written"


def _per_lane(blames: Array, width: int) -> Array:
    lanes: Array = blames.reshape(-1, width).max(axis=1)
    return lanes


class _Taint:
    def __init__(self, kernel: Kernel) -> None:
        self.trips: dict[Index, int] = {}
        self.values: dict[ops.Vector, Array] = {}
        self.tiles: dict[Tile, Array] = {}  # one blame per element
        self.culprits: dict[ops.Vector, int] = {}
        self.memory: dict[Buffer, Array] = {}
        for buffer in kernel.arguments + kernel.scratch:
            self.memory[buffer] = np.full(buffer.size + SLACK_BYTES, _UNWRITTEN, np.int32)
            if buffer in kernel.inputs:
                self.memory[buffer][: buffer.size] = 0

    def read(self, op: ops.Vector, blames: Array) -> Array:
        if not blames.any():
            return _CLEAN
        own = self.culprits.setdefault(op, len(self.culprits) + 1)
        return np.where(blames == _UNWRITTEN, own, blames).repeat(VECTOR_BYTES // blames.size)

    def evaluate(self, op: ops.Vector) -> Array:
        match op:
            case ops.Load():
                start = op.offset.at(self.trips)
                if op.buffer.role == "input" and start + VECTOR_BYTES <= op.buffer.size:
                    return _CLEAN
                return self.read(op, self.memory[op.buffer][start : start + VECTOR_BYTES])
            case ops.Row():
                return self.read(op, self.tiles[op.tile][op.row.at(self.trips)].reshape(op.tile.parts, -1)[op.part])
            case ops.Narrow():
                return self.read(op, self.tiles[op.tile][op.row.at(self.trips)])
            case ops.Column():
                return self.read(op, self.tiles[op.tile][:, op.column.at(self.trips)])
        operands = [self.values[operand] for operand in op.operands]
        if all(operand is _CLEAN for operand in operands):
            return _CLEAN
        if isinstance(op, Rearrangement):
            return rearrange(op, operands, self.trips)
        if isinstance(op, ops.TableOp):
            return self.through_table(op, *operands)
        return _per_lane(np.max(operands, axis=0), op.dtype.width).repeat(op.dtype.width)

    @staticmethod
    def through_table(op: ops.TableOp, source: Array, table: Array) -> Array:
        """Follows the bits of the packed indices, so that a ragged edge taints only its own lanes."""
        if isinstance(op, ops.Search):
            bits = np.maximum(_per_lane(source, op.source.dtype.width), table.max()).repeat(op.index_bits)
            return _per_lane(np.pad(bits, (0, 8 * VECTOR_BYTES - bits.size)), 8)
        assert isinstance(op, ops.Lookup)
        lanes = _per_lane(source.repeat(8)[: op.dtype.lanes * op.index_bits], op.index_bits)
        blames: Array = np.maximum(lanes, table.max()).repeat(op.dtype.width)
        return blames

    def perform(self, op: ops.Op) -> None:
        match op:
            case ops.Outer():
                tile, down, across = self.tiles[op.tile], self.values[op.down], self.values[op.across]
                if down is not _CLEAN:
                    np.maximum(tile, _per_lane(down, op.tile.width)[: op.tile.rows, None], out=tile)
                if across is not _CLEAN:
                    np.maximum(tile, _per_lane(across, op.tile.width), out=tile)
            case ops.Store():
                start = op.offset.at(self.trips)
                self.memory[op.buffer][start : start + VECTOR_BYTES] = self.values[op.value]
            case ops.NewTile():
                self.tiles[op.tile] = np.full(
                    (op.tile.rows, op.tile.columns), 0 if op.cleared else _UNWRITTEN, np.int32
                )
            case ops.SetRow():
                row = self.tiles[op.tile][op.row.at(self.trips)]
                row.reshape(op.tile.parts, -1)[op.part] = _per_lane(self.values[op.value], op.tile.dtype.width)
