"""Symbolic execution of clean source: a kernel and symbolic inputs in, the terms of its outputs out."""

from collections.abc import Mapping
from functools import reduce

import numpy as np

from amxgen.ir import ops
from amxgen.ir.affine import Index
from amxgen.ir.kernel import Kernel
from amxgen.ir.lanes import Rearrangement, rearrange
from amxgen.ir.storage import SLACK_BYTES, VECTOR_BYTES, Buffer, ElementType, Tile
from amxgen.selftest.audit.lanes import Bytes, Lanes, LaneType, OuterProducts
from amxgen.selftest.audit.terms import Terms


def lane_type(dtype: ElementType) -> LaneType:
    return LaneType(dtype.width, dtype.signed)


def initial_contents(lanes: Lanes, buffer: Buffer, inputs: Mapping[str, Terms]) -> Bytes:
    """A buffer and its slack on entry. What is not input is a new set of variables at every call."""
    if buffer.name in inputs:
        content = lanes.write(inputs[buffer.name].ravel(), buffer.dtype.width)
    else:
        content = lanes.unspecified(f"initial {buffer.name}", buffer.size)
    return np.concatenate([content, lanes.unspecified(f"slack of {buffer.name}", SLACK_BYTES)])


def elements(lanes: Lanes, buffer: Buffer, content: Bytes) -> Terms:
    return lanes.read(content[: buffer.size], lane_type(buffer.dtype), buffer.bits)


def execute_clean(lanes: Lanes, kernel: Kernel, inputs: Mapping[str, Terms]) -> dict[str, Terms]:
    """Each output in row-major order, right in the bits that count."""
    state = _State(lanes, {one: initial_contents(lanes, one, inputs) for one in kernel.arguments + kernel.scratch})
    for op in ops.execution(kernel.body, state.trips):
        if isinstance(op, ops.Vector):
            state.values[op] = state.evaluate(op)
        else:
            state.perform(op)
    return {buffer.name: elements(lanes, buffer, state.memory[buffer]) for buffer in kernel.outputs}


class _State:
    def __init__(self, lanes: Lanes, memory: dict[Buffer, Bytes]) -> None:
        self.lanes, self.graph, self.memory = lanes, lanes.graph, memory
        self.trips: dict[Index, int] = {}
        self.values: dict[ops.Vector, Bytes] = {}
        self._tiles: dict[Tile, Bytes] = {}  # by row, column and byte
        self._pending: dict[Tile, dict[tuple[ElementType, ElementType], OuterProducts]] = {}

    def tile(self, tile: Tile) -> Bytes:
        for products in self._pending.pop(tile, {}).values():
            products.add_to(self.lanes, self._tiles[tile])
        return self._tiles[tile]

    def read(self, vector: ops.Vector, bits: int = 64) -> Terms:
        return self.lanes.read(self.values[vector], lane_type(vector.dtype), bits)

    def shifted(self, source: Bytes, dtype: ElementType, op: ops.Shift | ops.Narrow | ops.ShiftTile) -> Terms:
        return self.graph.shift(self.lanes.read(source, lane_type(dtype)), op.amount, rounding=op.round)

    def evaluate(self, op: ops.Vector) -> Bytes:
        if isinstance(op, ops.Load):
            start = op.offset.at(self.trips)
            return self.memory[op.buffer][start : start + VECTOR_BYTES].copy()
        if isinstance(op, Rearrangement):
            return rearrange(op, [self.values[operand] for operand in op.operands], self.trips)
        lanes, width = self.lanes, op.dtype.width
        match op:
            case ops.Constant():
                return lanes.constant(op.data)
            case ops.Sum():
                return lanes.write(reduce(self.graph.add, (self.term(term, op.dtype) for term in op.terms)), width)
            case ops.Shift():
                return lanes.write(self.shifted(self.values[op.source], op.source.dtype, op), width)
            case ops.Search():
                return lanes.search(self.values[op.table], self.values[op.source], lane_type(op.table.dtype))
            case ops.Lookup():
                return lanes.lookup(self.values[op.table], self.values[op.source], op.index_bits, width)
            case ops.Row():
                return np.array(self.tile(op.tile)[op.row.at(self.trips)].reshape(op.tile.parts, -1)[op.part])
            case ops.Column():
                return self.tile(op.tile)[:, op.column.at(self.trips)].flatten()
            case ops.Narrow():
                row = self.shifted(self.tile(op.tile)[op.row.at(self.trips)].ravel(), op.tile.dtype, op)
                return lanes.write(self.graph.saturate(row, 8 * width, op.dtype.signed) if op.saturate else row, width)
        raise TypeError(op)

    def term(self, term: ops.Term, dtype: ElementType) -> Terms:
        value = self.read(term.left, dtype.bits + term.shift)
        if term.right is not None:
            value = self.graph.multiply(value, self.read(term.right, dtype.bits + term.shift))
        value = self.graph.shift(value, term.shift)
        return self.graph.subtract(0, value) if term.negative else value

    def perform(self, op: ops.Op) -> None:
        match op:
            case ops.Outer():
                pending, types = self._pending.setdefault(op.tile, {}), (op.down.dtype, op.across.dtype)
                if types not in pending:
                    pending[types] = OuterProducts(lane_type(types[0]), lane_type(types[1]), op.tile.dtype.width)
                down = self.values[op.down][: op.tile.rows * op.tile.width]
                pending[types].append(down, self.values[op.across], op.negative)
            case ops.Store():
                start = op.offset.at(self.trips)
                self.memory[op.buffer][start : start + VECTOR_BYTES] = self.values[op.value]
            case ops.NewTile():
                size = op.tile.rows * op.tile.columns * op.tile.dtype.width
                content = np.zeros(size, np.int64) if op.cleared else self.lanes.unspecified("a new tile", size)
                self._tiles[op.tile] = content.reshape(op.tile.rows, op.tile.columns, -1)
                self._pending.pop(op.tile, None)
            case ops.SetRow():
                self.tile(op.tile)[op.row.at(self.trips)].reshape(op.tile.parts, -1)[op.part] = self.values[op.value]
            case ops.ShiftTile():
                shifted = self.shifted(self.tile(op.tile), op.tile.dtype, op)
                self._tiles[op.tile] = self.lanes.write(shifted, op.tile.dtype.width)
