"""Finds the first wrong element in a kernel's outputs, and describes it with the line that stored it."""

from collections.abc import Mapping
from math import prod

import numpy as np

from amxgen.ir import ops
from amxgen.ir.affine import Index
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.promises import EXACT
from amxgen.ir.reals import far_apart, for_formula
from amxgen.ir.storage import VECTOR_BYTES, Buffer, Source, element_name
from amxgen.isa import floats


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
    """The line that stored the first wrong element, and a description of it. Floats must have identical bits.

    With `exactly`, an element that is only congruent to the expected one is wrong too.
    """
    reference = "the clean kernel" if kernel.is_over_reals else "the specification"
    found = (_wrong(kernel, out, actual[out.name], expected[out.name], reference, exactly) for out in kernel.outputs)
    return next(filter(None, found), None)


def departure_from_specification(
    kernel: Kernel, inputs: Mapping[str, Array], outputs: Mapping[str, Array], *, overflows: bool = False
) -> str | None:
    """Names the first element that is wrong. A float is wrong if it is further off than rounding would explain.

    With `overflows`, an infinity or a NaN where the specification gives a number is wrong too.
    """
    specified, given = kernel.specified(inputs), [for_formula(inputs[one.name], one.dtype) for one in kernel.inputs]

    def too_far(out: Buffer, bits: Array, wanted: Array) -> tuple[Source, str] | None:
        got = floats.decoded(bits, out.dtype)
        lost = overflows & np.isfinite(wanted) & ~np.isfinite(got)
        if not (wrong := np.flatnonzero(lost | far_apart(got, wanted, given, kernel.coarsest_float))).size:
            return None
        text = f"{floats.text(int(bits[wrong[0]]), out.dtype)}, but the specification gives {wanted[wrong[0]]:.9g}"
        return _placed(kernel, out, wrong, text)

    for out in kernel.outputs:
        sides = outputs[out.name].ravel(), specified[out.name].ravel()
        if (
            found := too_far(out, *sides)
            if out.dtype.is_float
            else _wrong(kernel, out, *sides, "the specification", False)
        ):
            return "{}: {}".format(*found)
    return None


def _wrong(
    kernel: Kernel, out: Buffer, actual: Array, expected: Array, reference: str, exactly: bool
) -> tuple[Source, str] | None:
    promise, got, wanted = (
        EXACT if exactly else out.promise,
        *(one.ravel().astype(np.int64) for one in (actual, expected)),
    )
    wrong = np.flatnonzero(got != wanted if out.dtype.is_float else promise.broken(got, wanted, out.bits))
    if not wrong.size:
        return None
    found, right = int(got[wrong[0]]), int(wanted[wrong[0]])
    if out.dtype.is_float:
        text = f"{floats.text(found, out.dtype)}, but {reference} gives {floats.text(right, out.dtype)}"
    else:
        bits = f" in its low {out.bits} bits" if out.bits < out.dtype.bits else ""
        text = f"{found}, {promise.complaint(found, right, reference)}{bits}"
    return _placed(kernel, out, wrong, text)


def _placed(kernel: Kernel, out: Buffer, wrong: Array, text: str) -> tuple[Source, str]:
    element, count = element_name(out.name, out.shape, int(wrong[0])), f"{wrong.size} of {prod(out.shape)}"
    return last_store(kernel, out, int(wrong[0])) or out.at, f"{element} is {text} ({count} elements differ)"
