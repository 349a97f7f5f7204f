"""The reference meaning of a kernel: input arrays in, output arrays and watched values out."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce

import numpy as np

from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.affine import Index
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.lanes import Rearrangement, rearrange
from amxgen.ir.storage import SLACK_BYTES, VECTOR_BYTES, Buffer, Source, Tile

_UNSPECIFIED_BYTE = 0xA5  # not zero, so that leaning on unwritten memory shows


@dataclass(frozen=True)
class Run:
    outputs: dict[str, Array]
    watched: dict[str, list[Array]]  # per label, one array each time it was reached


def interpret(kernel: Kernel, inputs: Mapping[str, Array]) -> Run:
    state = _State(kernel, inputs)
    for op in ops.execution(kernel.body, state.trips):
        if isinstance(op, ops.Vector):
            state.values[op] = state.evaluate(op)
        else:
            state.perform(op)
    outputs = {
        buffer.name: state.memory[buffer][: buffer.size].view(buffer.dtype.numpy).reshape(buffer.shape)
        for buffer in kernel.outputs
    }
    return Run(outputs, dict(state.watched))


def last_store(kernel: Kernel, buffer: Buffer, element: int) -> Source | None:
    """The line that stores the final value of an element, counted in row-major order."""
    trips: dict[Index, int] = {}
    place, byte = None, element * buffer.dtype.width
    for op in ops.execution(kernel.body, trips):
        if isinstance(op, ops.Store) and op.buffer is buffer and 0 <= byte - op.offset.at(trips) < VECTOR_BYTES:
            place = op.at
    return place


def first_difference(kernel: Kernel, actual: Mapping[str, Array], expected: Mapping[str, Array]) -> str | None:
    """Names the first wrong element, in the bits that count, and the line that stored it."""
    for buffer in kernel.outputs:
        got, wanted = (side[buffer.name].ravel().astype(np.int64) for side in (actual, expected))
        wrong = np.flatnonzero((got - wanted) % (1 << buffer.bits))
        if wrong.size:
            first = int(wrong[0])
            element = buffer.name + "".join(f"[{n}]" for n in np.unravel_index(first, buffer.shape))
            bits = f" in its low {buffer.bits} bits" if buffer.bits < buffer.dtype.bits else ""
            return (
                f"{last_store(kernel, buffer, first) or buffer.at}: {element} is {got[first]}, but the specification "
                f"gives {wanted[first]}{bits} ({wrong.size} of {got.size} elements differ)"
            )
    return None


def _shifted(values: Array, amount: int, rounding: bool) -> Array:
    return (values.astype(np.int64) + (rounding << amount >> 1)) >> amount


class _State:
    """Vectors and memory are kept as bytes, tiles as matrices of their element type."""

    def __init__(self, kernel: Kernel, inputs: Mapping[str, Array]) -> None:
        self.trips: dict[Index, int] = {}
        self.values: dict[ops.Vector, Array] = {}
        self.tiles: dict[Tile, Array] = {}
        self.watched: defaultdict[str, list[Array]] = defaultdict(list)
        self.memory = {
            buffer: np.full(buffer.size + SLACK_BYTES, _UNSPECIFIED_BYTE, np.uint8)
            for buffer in kernel.arguments + kernel.scratch
        }
        if set(inputs) != {buffer.name for buffer in kernel.inputs}:
            names = ", ".join(buffer.name for buffer in kernel.inputs)
            raise InputError(f"{kernel.name} takes the inputs {names}, not {', '.join(inputs) or 'none'}")
        for buffer in kernel.inputs:
            array = np.asarray(inputs[buffer.name])
            if array.shape != buffer.shape or array.dtype.kind not in "biu":
                raise InputError(
                    f"{buffer.at}: {buffer.name!r} holds integers of shape {buffer.shape}, "
                    f"but got {array.dtype} of shape {array.shape}"
                )
            self.memory[buffer][: buffer.size] = array.astype(buffer.dtype.numpy).ravel().view(np.uint8)

    def lanes(self, vector: ops.Vector) -> Array:
        return self.values[vector].view(vector.dtype.numpy)

    def evaluate(self, op: ops.Vector) -> Array:
        if isinstance(op, ops.Load):
            start = op.offset.at(self.trips)
            return self.memory[op.buffer][start : start + VECTOR_BYTES].copy()
        if isinstance(op, Rearrangement):
            return rearrange(op, [self.values[operand] for operand in op.operands], self.trips)
        return self.compute(op).astype(op.dtype.numpy).view(np.uint8)

    def compute(self, op: ops.Vector) -> Array:
        """The exact lanes of a result, before they wrap."""
        match op:
            case ops.Constant():
                return np.frombuffer(op.data, op.dtype.numpy)
            case ops.Sum():
                return reduce(np.add, map(self.term, op.terms))
            case ops.Shift():
                return _shifted(self.lanes(op.source), op.amount, op.round)
            case ops.Search():
                above = self.lanes(op.table)[None, :] > self.lanes(op.source)[:, None]
                positions = (above.argmax(axis=1) - 1) % op.table.dtype.lanes
                bits = (positions[:, None] >> np.arange(op.index_bits) & 1).ravel()
                return np.packbits(np.pad(bits, (0, 8 * VECTOR_BYTES - bits.size)), bitorder="little")
            case ops.Lookup():
                bits = np.unpackbits(self.values[op.source], bitorder="little")[: op.dtype.lanes * op.index_bits]
                positions = bits.reshape(-1, op.index_bits) @ (1 << np.arange(op.index_bits))
                return np.take(self.lanes(op.table), positions, mode="wrap")
            case ops.Row():
                return self.tiles[op.tile][op.row.at(self.trips), :].reshape(op.tile.parts, -1)[op.part, :]
            case ops.Column():
                return self.tiles[op.tile][:, op.column.at(self.trips)]
            case ops.Narrow():
                row = _shifted(self.tiles[op.tile][op.row.at(self.trips)], op.amount, op.round)
                limits = np.iinfo(op.dtype.numpy)
                return row.clip(limits.min, limits.max) if op.saturate else row
        raise TypeError(op)

    def term(self, term: ops.Term) -> Array:
        value = self.lanes(term.left).astype(np.int64)
        if term.right is not None:
            value *= self.lanes(term.right)
        return -(value >> term.shift) if term.negative else value >> term.shift

    def perform(self, op: ops.Op) -> None:
        match op:
            case ops.Outer():
                tile = self.tiles[op.tile]
                down, across = self.lanes(op.down).astype(tile.dtype), self.lanes(op.across).astype(tile.dtype)
                product = down[: op.tile.rows, None] * across
                tile += -product if op.negative else product
            case ops.Store():
                start = op.offset.at(self.trips)
                self.memory[op.buffer][start : start + VECTOR_BYTES] = self.values[op.value]
            case ops.NewTile():
                filler = 0 if op.cleared else _UNSPECIFIED_BYTE
                shape = (op.tile.rows, op.tile.parts * VECTOR_BYTES)
                self.tiles[op.tile] = np.full(shape, filler, np.uint8).view(op.tile.dtype.numpy)
            case ops.SetRow():
                row = self.tiles[op.tile][op.row.at(self.trips)].view(np.uint8)
                row.reshape(op.tile.parts, -1)[op.part] = self.values[op.value]
            case ops.ShiftTile():
                self.tiles[op.tile] = _shifted(self.tiles[op.tile], op.amount, op.round).astype(op.tile.dtype.numpy)
            case ops.Watch():
                value = self.tiles[op.subject] if isinstance(op.subject, Tile) else self.lanes(op.subject)
                self.watched[op.label].append(value.copy())
