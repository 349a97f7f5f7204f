"""Runs a clean kernel on arrays of numbers, and compares outputs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.affine import Index
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.meaning import Evaluation
from amxgen.ir.storage import VECTOR_BYTES, Buffer, Source, Tile, element_name
from amxgen.isa.numbers import Numbers


@dataclass(frozen=True)
class Run:
    outputs: dict[str, Array]
    watched: dict[str, list[Array]]  # per label, one array each time it was reached


def interpret(kernel: Kernel, inputs: Mapping[str, Array]) -> Run:
    if set(inputs) != {buffer.name for buffer in kernel.inputs}:
        names = ", ".join(buffer.name for buffer in kernel.inputs)
        raise InputError(f"{kernel.name} takes the inputs {names}, not {', '.join(inputs) or 'none'}")
    state = _Watching(kernel, {one.name: _content(one, np.asarray(inputs[one.name])) for one in kernel.inputs})
    outputs = {out.name: content.view(out.dtype.numpy).reshape(out.shape) for out, content in state.run().items()}
    return Run(outputs, state.watched)


def _content(buffer: Buffer, array: Array) -> Array:
    if array.shape != buffer.shape or array.dtype.kind not in "biu":
        raise InputError(
            f"{buffer.at}: {buffer.name!r} holds integers of shape {buffer.shape}, "
            f"but got {array.dtype} of shape {array.shape}"
        )
    return array.astype(buffer.dtype.numpy).ravel().view(np.uint8)


class _Watching(Evaluation):
    def __init__(self, kernel: Kernel, inputs: Mapping[str, Array]) -> None:
        super().__init__(Numbers(), kernel, inputs)
        self.watched: dict[str, list[Array]] = {}

    def perform(self, op: ops.Op) -> None:
        if not isinstance(op, ops.Watch):
            return super().perform(op)
        subject = op.subject
        content = self.tile(subject).reshape(subject.rows, -1) if isinstance(subject, Tile) else self.values[subject]
        return self.watched.setdefault(op.label, []).append(content.copy().view(subject.dtype.numpy))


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
            element = element_name(buffer.name, buffer.shape, first)
            bits = f" in its low {buffer.bits} bits" if buffer.bits < buffer.dtype.bits else ""
            return (
                f"{last_store(kernel, buffer, first) or buffer.at}: {element} is {got[first]}, but the specification "
                f"gives {wanted[first]}{bits} ({wrong.size} of {got.size} elements differ)"
            )
    return None
