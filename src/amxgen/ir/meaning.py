"""Defines what each operation of a kernel means, in any of the domains that isa/domain.py describes.

Run on numbers, this code is the interpreter. Run on labels, it finds reads of unwritten memory. Run on symbolic terms,
it gives the audit the formulas of the clean kernel.
"""

from collections.abc import Mapping
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from amxgen.ir import ops
from amxgen.ir.affine import Index
from amxgen.ir.storage import SLACK_BYTES, VECTOR_BYTES, Buffer, Tile
from amxgen.isa import ElementType
from amxgen.isa.domain import (
    Bytes,
    Domain,
    Lanes,
    converted,
    float_literal,
    literal,
    looked_up,
    negated,
    requantised,
    searched,
)
from amxgen.isa.products import HeldProducts, may_hold_back

if TYPE_CHECKING:
    from amxgen.ir.kernel import Kernel


def initial_contents(domain: Domain, buffer: Buffer, inputs: Mapping[str, Bytes]) -> Bytes:
    """A buffer and its slack on entry."""
    if buffer.content:
        return literal(domain, buffer.content)
    name = buffer.name
    content = inputs[name] if name in inputs else domain.unspecified(f"initial {name}", buffer.size)
    return np.concatenate([content, domain.unspecified(f"slack of {name}", SLACK_BYTES)])


class Evaluation:
    """One run of a kernel. Vectors, tiles and memory are all kept as bytes."""

    def __init__(self, domain: Domain, kernel: "Kernel", inputs: Mapping[str, Bytes]) -> None:
        self.domain, self.kernel = domain, kernel
        buffers = kernel.arguments + kernel.scratch + kernel.tables
        self.memory = {one: initial_contents(domain, one, inputs) for one in buffers}
        self.values: dict[ops.Vector, Bytes] = {}
        self.trips: dict[Index, int] = {}
        self._tiles: dict[Tile, Bytes] = {}
        self._held: dict[Tile, dict[tuple[ElementType, ElementType], HeldProducts]] = {}

    def run(self) -> dict[Buffer, Bytes]:
        """The outputs, without their slack."""
        for op in ops.execution(self.kernel.body, self.trips):
            if isinstance(op, ops.Vector):
                self.values[op] = self.evaluate(op)
            else:
                self.perform(op)
        return {buffer: self.memory[buffer][: buffer.size] for buffer in self.kernel.outputs}

    def tile(self, tile: Tile) -> Bytes:
        """The tile's current bytes, with axes of row, column and byte."""
        for products in self._held.pop(tile, {}).values():
            products.add_to(self.domain, self._tiles[tile])
        return self._tiles[tile]

    def fetch(self, op: ops.Vector, content: Bytes) -> Bytes:
        """What an operation gets when it reads these bytes of memory or of a tile."""
        return content.flatten()

    def evaluate(self, op: ops.Vector) -> Bytes:
        domain, values, trips, width = self.domain, self.values, self.trips, op.dtype.width
        match op:
            case ops.Load():
                return self.fetch(op, self.memory[op.buffer][(start := op.offset.at(trips)) : start + VECTOR_BYTES])
            case ops.Window():
                start = op.offset.at(trips) * width
                return np.concatenate([values[part] for part in op.parts])[start : start + VECTOR_BYTES]
            case ops.Sum():
                return domain.write(reduce(domain.add, (self._term(term, op.dtype) for term in op.terms)), width)
            case ops.Fused():
                start_value = float_literal(domain, op.dtype, -0.0) if op.start is None else self._floats(op.start)
                return self._fused(op, op.dtype, start_value).ravel()
            case ops.Row():
                return self.fetch(op, self.row_part(op))
            case ops.Column():
                return self.fetch(op, self.tile(op.tile)[:, op.column.at(trips)])
            case ops.Constant():
                return literal(domain, op.data)
            case ops.Mask():
                kept, result = op.count.at(trips) * width, values[op.source].copy()
                result[slice(kept, None) if op.end == "first" else slice(VECTOR_BYTES - kept)] = 0
                return result
            case ops.Interleave():
                return values[op.source].reshape(op.ways, -1, width).swapaxes(0, 1).ravel()
            case ops.Broadcast():
                return np.tile(values[op.source].reshape(-1, width)[op.lane.at(trips)], op.dtype.lanes)
            case ops.Reinterpret():
                return values[op.source]
            case ops.Shift():
                return domain.write(requantised(domain, self._lanes(op.source), op.amount, op.round), width)
            case ops.Search():
                return searched(domain, values[op.table], values[op.source], op.table.dtype)
            case ops.Lookup():
                return looked_up(domain, values[op.table], values[op.source], op.index_bits, width)
            case ops.Narrow() | ops.NarrowColumn():
                tile = self.tile(op.tile)
                line = tile[op.row.at(trips)] if isinstance(op, ops.Narrow) else tile[:, op.column.at(trips)]
                if op.dtype.is_float:
                    return domain.convert(self.fetch(op, line).reshape(line.shape), op.tile.dtype, op.dtype).ravel()
                sums, limits = domain.read(self.fetch(op, line), op.tile.dtype), op.dtype if op.saturate else None
                return domain.write(requantised(domain, sums, op.amount, op.round, limits), width)
            case ops.Carry():
                return domain.write(domain.shift(domain.add(self._lanes(op.left), self._lanes(op.right)), 16), width)
            case ops.High():
                high = requantised(domain, domain.multiply(self._lanes(op.left), self._lanes(op.right)), 15, True)
                total = (domain.subtract if op.negative else domain.add)(self._lanes(op.start), high)
                return domain.write(requantised(domain, total, 0, False, op.dtype), width)
            case ops.Negation():
                return domain.flip_sign(self._floats(op.source)).ravel()
            case ops.Extreme():
                left, right = self._floats(op.left), self._floats(op.right)
                return domain.extreme(op.dtype, left, right, greatest=op.greatest).ravel()
        raise TypeError(op)

    def perform(self, op: ops.Op) -> None:
        domain = self.domain
        match op:
            case ops.Outer() if type(op) is ops.Outer and may_hold_back(op.tile.dtype):
                self._hold_back(op)
            case ops.Outer():
                self._add(self.tile(op.tile), op, self._on_all_pairs(op))
            case ops.AddToRow() if op.tile.dtype.is_float:
                row = self.tile(op.tile)[op.row.at(self.trips)]
                row[:] = self._fused(op, op.tile.dtype, row)
            case ops.AddToRow():
                term = self._term(ops.Term(False, op.left, op.right, op.amount), op.tile.dtype)
                self._add(self.tile(op.tile)[op.row.at(self.trips)], op, term)
            case ops.AddLowBytes():
                tile = self.tile(op.tile)
                low = domain.read(tile[..., 0], ElementType.i8)
                self._add(tile, op, domain.multiply(low, domain.constant(op.factor)))
            case ops.Store():
                start = op.offset.at(self.trips)
                self.memory[op.buffer][start : start + VECTOR_BYTES] = self.values[op.value]
            case ops.NewTile():
                size = op.tile.rows * op.tile.parts * VECTOR_BYTES
                content = np.zeros(size, domain.entry_type) if op.cleared else domain.unspecified("a new tile", size)
                self._tiles[op.tile] = content.reshape(op.tile.rows, op.tile.columns, -1)
                self._held.pop(op.tile, None)
            case ops.SetRow():
                self.row_part(op)[:] = self.values[op.value]
            case ops.ShiftTile():
                tile, dtype = self.tile(op.tile), op.tile.dtype
                tile[:] = domain.write(requantised(domain, domain.read(tile, dtype), op.amount, op.round), dtype.width)

    def _on_all_pairs(self, op: ops.Outer) -> Lanes:
        down, across = self._lanes(op.down)[: op.tile.rows, None], self._lanes(op.across)
        if isinstance(op, ops.Agreements):
            return self.domain.agreement(across, down, op.down.dtype.bits)
        product = self.domain.multiply(down, across)
        return self.domain.shift(product, op.amount) if isinstance(op, ops.ShiftedOuter) else product

    def _add(self, sums: Bytes, op: ops.Outer | ops.AddToRow | ops.AddLowBytes, terms: Lanes) -> None:
        """Changes elements of a tile, whose bytes lie along the last axis."""
        domain, dtype = self.domain, op.tile.dtype
        before = domain.read(sums, dtype, dtype.bits)
        sums[:] = domain.write((domain.subtract if op.negative else domain.add)(before, terms[..., None]), dtype.width)

    def row_part(self, op: ops.Row | ops.SetRow) -> Bytes:
        return self.tile(op.tile).reshape(op.tile.rows, -1, VECTOR_BYTES)[op.row.at(self.trips), op.part, :]

    def _lanes(self, vector: ops.Vector, bits: int = 64) -> Lanes:
        return self.domain.read(self.values[vector], vector.dtype, bits)

    def _floats(self, vector: ops.Vector) -> Bytes:
        return self.values[vector].reshape(-1, vector.dtype.width)

    def _fused(self, op: ops.Fused | ops.AddToRow, sums: ElementType, start: Bytes) -> Bytes:
        domain, factors, left = self.domain, op.left.dtype, self._floats(op.left)
        x = converted(domain, domain.flip_sign(left) if op.negative else left, factors, sums)
        if op.right is None:
            return domain.fused(sums, start, x, float_literal(domain, sums, 1))
        return domain.fused(sums, start, x, converted(domain, self._floats(op.right), factors, sums))

    def _term(self, term: ops.Term, dtype: ElementType) -> Lanes:
        value = self._lanes(term.left, dtype.bits + term.shift)
        if term.right is not None:
            value = self.domain.multiply(value, self._lanes(term.right, dtype.bits + term.shift))
        value = self.domain.shift(value, term.shift) if term.shift else value
        return negated(self.domain, value) if term.negative else value

    def _hold_back(self, op: ops.Outer) -> None:
        key = (op.down.dtype, op.across.dtype)
        if not op.tile.dtype.laws.sums_reorder and key not in self._held.get(op.tile, {}):
            self.tile(op.tile)  # products of other types came first
        held = self._held.setdefault(op.tile, {})
        if key not in held:
            held[key] = HeldProducts(op.down.dtype, op.across.dtype, op.tile.dtype)
        down = self.values[op.down][: op.tile.rows * op.down.dtype.width]
        if held[key].append(down, self.values[op.across], op.negative):
            self.tile(op.tile)
