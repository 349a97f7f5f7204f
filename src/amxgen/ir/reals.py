"""Converts between the bits that amxgen keeps floats as, and the real numbers that users and specifications see.

A kernel rounds and its specification does not, so a run can compare the two only roughly. The audit does so exactly.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amxgen.isa import ElementType, floats

_Array = NDArray[Any]


def for_formula(array: _Array, dtype: ElementType) -> _Array:
    """Integers as int64, and floats as float64."""
    return floats.decoded(array, dtype) if dtype.is_float else array.astype(np.int64)


def for_user(array: _Array, dtype: ElementType) -> _Array:
    """In NumPy's own type. It has no bf16, so that becomes float32."""
    if dtype is ElementType.bf16:
        return floats.decoded(array, dtype).astype(np.float32)
    return array.view(f"<f{dtype.width}") if dtype.is_float else array


def from_user(array: _Array, dtype: ElementType) -> _Array:
    """Converts a user's array to the type. Floats of that same type keep their bits, even the payload of a NaN."""
    if not dtype.is_float:
        return array.astype(dtype.numpy)
    is_same = array.dtype == f"<f{dtype.width}" and dtype is not ElementType.bf16
    return array.view(dtype.numpy) if is_same else floats.encoded(array, dtype)


def far_apart(got: _Array, wanted: _Array, given: Iterable[_Array], coarsest: ElementType) -> NDArray[np.bool_]:
    """Which finite elements differ in more than half of their digits, relative to the largest number involved."""
    scale = max(np.abs(one[np.isfinite(one)]).max(initial=0) for one in (wanted, *given))
    with np.errstate(all="ignore"):
        far: NDArray[np.bool_] = np.abs(got - wanted) > scale * 2 ** (-coarsest.fraction_bits / 2)
    return far & np.isfinite(got) & np.isfinite(wanted)
