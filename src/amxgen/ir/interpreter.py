"""Runs a clean kernel on arrays of numbers, and checks its claims as it goes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.claims import Claiming, FalseClaim, Occasion
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.reals import far_apart, for_formula, for_user, from_user
from amxgen.ir.storage import Buffer, Tile, element_name
from amxgen.isa import ElementType
from amxgen.isa.domain import Bytes, Lanes
from amxgen.isa.numbers import Numbers


@dataclass(frozen=True)
class Run:
    outputs: dict[str, Array]
    watched: dict[str, list[Array]]  # per label, one array each time it was reached
    false_claim: FalseClaim | None  # the first


def interpret(kernel: Kernel, inputs: Mapping[str, Array], *, float_claims: bool = False) -> Run:
    """Runs the kernel. Floats are passed and returned as their bits.

    Claims about floats can be checked only roughly, so they are checked only if `float_claims` is set.
    """
    state = _Watching(kernel, {one.name: _content(one, array) for one, array in _paired(kernel, inputs)}, float_claims)
    outputs = {out.name: content.view(out.dtype.numpy).reshape(out.shape) for out, content in state.run().items()}
    return Run(outputs, state.watched, state.false_claim)


def encoded_inputs(kernel: Kernel, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """A user's numbers in each input's type."""
    return {one.name: from_user(array, one.dtype) for one, array in _paired(kernel, inputs)}


def decoded_outputs(kernel: Kernel, outputs: Mapping[str, Array]) -> dict[str, Array]:
    return {out.name: for_user(outputs[out.name], out.dtype) for out in kernel.outputs}


def _paired(kernel: Kernel, inputs: Mapping[str, Array]) -> list[tuple[Buffer, Array]]:
    if set(inputs) != {buffer.name for buffer in kernel.inputs}:
        names = ", ".join(buffer.name for buffer in kernel.inputs)
        raise InputError(f"{kernel.name} takes the inputs {names}, not {', '.join(inputs) or 'none'}")
    pairs = [(buffer, np.asarray(inputs[buffer.name])) for buffer in kernel.inputs]
    for buffer, array in pairs:
        if array.shape != buffer.shape or array.dtype.kind not in "biu" + "f" * buffer.dtype.is_float:
            raise InputError(
                f"{buffer.at}: {buffer.name!r} holds {'real numbers' if buffer.dtype.is_float else 'integers'} "
                f"of shape {buffer.shape}, but got {array.dtype} of shape {array.shape}"
            )
    return pairs


def _content(buffer: Buffer, array: Array) -> Array:
    values = array.astype(buffer.dtype.numpy).ravel()
    if buffer.limits and (outside := np.flatnonzero(buffer.limits.exclude(values.astype(np.int64)))).size:
        element = element_name(buffer.name, buffer.shape, int(outside[0]))
        raise InputError(f"{buffer.at}: {element} is {values[outside[0]]}, but must be {buffer.limits}")
    return values.view(np.uint8)


class _Watching(Claiming):
    def __init__(self, kernel: Kernel, inputs: Mapping[str, Array], float_claims: bool) -> None:
        super().__init__(Numbers(), kernel, inputs)
        self._float_claims = float_claims
        self.watched: dict[str, list[Array]] = {}
        self.false_claim: FalseClaim | None = None

    def numbers(self, content: Bytes, dtype: ElementType, bits: int = 64) -> Lanes:
        return for_formula(np.ascontiguousarray(content).view(dtype.numpy), dtype)

    def check(self, occasion: Occasion) -> None:
        if self.false_claim:
            return
        claim, is_real = occasion.claim, occasion.claim.value.dtype.is_float
        try:
            with np.errstate(all="ignore" if is_real else None):
                result = np.asarray(occasion.formula(*occasion.given))
        except (Exception, SystemExit) as error:
            names = ", ".join(one.name for one in self.kernel.inputs)
            advice = f"; it is given the inputs {names}" if claim.given is None and isinstance(error, TypeError) else ""
            raise InputError(f"{claim.at}: {claim.title} raised {type(error).__name__}: {error}{advice}") from None
        if result.dtype.kind not in "iu" + "f" * is_real:
            advice = f"it should give the value's {'numbers' if is_real else 'integers'}"
            advice += ", not whether it is right" * (result.dtype == bool)
            raise InputError(f"{claim.at}: {claim.title} gives {result.dtype}; {advice}")
        if is_real:
            got, wanted = occasion.paired(result)
            broken = self._float_claims and far_apart(got, wanted, occasion.given, self.kernel.coarsest_float)
        else:
            got, wanted = occasion.paired(claim.promise.wanted(result, claim.value.dtype))
            broken = claim.promise.broken(got, wanted.astype(np.int64), claim.bits)
        if (wrong := np.flatnonzero(broken)).size:
            first = int(wrong[0])
            falsity = occasion.falsity(got.shape, first, got.flat[first], wanted.flat[first])
            self.false_claim = FalseClaim(claim.at, f"{falsity} ({wrong.size} of {got.size} elements differ)")

    def perform(self, op: ops.Op) -> None:
        if not isinstance(op, ops.Watch):
            return super().perform(op)
        subject = op.subject
        content = self.tile(subject).reshape(subject.rows, -1) if isinstance(subject, Tile) else self.values[subject]
        elements = for_user(content.copy().view(subject.dtype.numpy), subject.dtype)
        return self.watched.setdefault(op.label, []).append(elements)
