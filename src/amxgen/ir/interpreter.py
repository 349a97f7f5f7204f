"""Runs a clean kernel on arrays of numbers, and compares outputs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.affine import Index
from amxgen.ir.claims import Claiming, FalseClaim, Occasion
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.promises import EXACT
from amxgen.ir.storage import VECTOR_BYTES, Buffer, Source, Tile, element_name
from amxgen.isa.numbers import Numbers


@dataclass(frozen=True)
class Run:
    outputs: dict[str, Array]
    watched: dict[str, list[Array]]  # per label, one array each time it was reached
    false_claim: FalseClaim | None  # the first


def interpret(kernel: Kernel, inputs: Mapping[str, Array]) -> Run:
    if set(inputs) != {buffer.name for buffer in kernel.inputs}:
        names = ", ".join(buffer.name for buffer in kernel.inputs)
        raise InputError(f"{kernel.name} takes the inputs {names}, not {', '.join(inputs) or 'none'}")
    state = _Watching(kernel, {one.name: _content(one, np.asarray(inputs[one.name])) for one in kernel.inputs})
    outputs = {out.name: content.view(out.dtype.numpy).reshape(out.shape) for out, content in state.run().items()}
    return Run(outputs, state.watched, state.false_claim)


def _content(buffer: Buffer, array: Array) -> Array:
    if array.shape != buffer.shape or array.dtype.kind not in "biu":
        raise InputError(
            f"{buffer.at}: {buffer.name!r} holds integers of shape {buffer.shape}, "
            f"but got {array.dtype} of shape {array.shape}"
        )
    values = array.astype(buffer.dtype.numpy).ravel()
    if buffer.limits and (outside := np.flatnonzero(buffer.limits.exclude(values.astype(np.int64)))).size:
        element = element_name(buffer.name, buffer.shape, int(outside[0]))
        raise InputError(f"{buffer.at}: {element} is {values[outside[0]]}, but must be {buffer.limits}")
    return values.view(np.uint8)


class _Watching(Claiming):
    def __init__(self, kernel: Kernel, inputs: Mapping[str, Array]) -> None:
        super().__init__(Numbers(), kernel, inputs)
        self.watched: dict[str, list[Array]] = {}
        self.false_claim: FalseClaim | None = None

    def check(self, occasion: Occasion) -> None:
        if self.false_claim:
            return
        claim = occasion.claim
        try:
            result = np.asarray(occasion.formula(*occasion.given))
        except (Exception, SystemExit) as error:
            names = ", ".join(one.name for one in self.kernel.inputs)
            advice = f"; it is given the inputs {names}" if claim.given is None and isinstance(error, TypeError) else ""
            raise InputError(f"{claim.at}: {claim.title} raised {type(error).__name__}: {error}{advice}") from None
        if result.dtype.kind not in "iu":
            advice = "it should give the value's integers" + ", not whether it is right" * (result.dtype == bool)
            raise InputError(f"{claim.at}: {claim.title} gives {result.dtype}; {advice}")
        got, wanted = occasion.paired(claim.promise.wanted(result, claim.value.dtype))
        if (wrong := np.flatnonzero(claim.promise.broken(got, wanted.astype(np.int64), claim.bits))).size:
            first = int(wrong[0])
            falsity = occasion.falsity(got.shape, first, got.flat[first], wanted.flat[first])
            self.false_claim = FalseClaim(claim.at, f"{falsity} ({wrong.size} of {got.size} elements differ)")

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
    wrong = first_wrong_element(kernel, actual, expected)
    return None if wrong is None else "{}: {}".format(*wrong)


def first_wrong_element(
    kernel: Kernel, actual: Mapping[str, Array], expected: Mapping[str, Array], *, exactly: bool = False
) -> tuple[Source, str] | None:
    """With `exactly`, a congruent element is wrong too."""
    for buffer in kernel.outputs:
        promise = EXACT if exactly else buffer.promise
        got, wanted = (side[buffer.name].ravel().astype(np.int64) for side in (actual, expected))
        wrong = np.flatnonzero(promise.broken(got, wanted, buffer.bits))
        if wrong.size:
            first = int(wrong[0])
            element = element_name(buffer.name, buffer.shape, first)
            bits = f" in its low {buffer.bits} bits" if buffer.bits < buffer.dtype.bits else ""
            complaint = promise.complaint(got[first], wanted[first], "the specification")
            return last_store(kernel, buffer, first) or buffer.at, (
                f"{element} is {got[first]}, {complaint}{bits} ({wrong.size} of {got.size} elements differ)"
            )
    return None
