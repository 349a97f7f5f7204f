"""Wraps an array as the kind of matrix that its element type calls for."""

from typing import Any

from amxgen.algebra.floats.matrix import Held
from amxgen.algebra.matrices import matrix as integers
from amxgen.dsl import Array, Kernel
from amxgen.dsl.recording import mistake


def matrix(k: Kernel, array: Array) -> Any:
    """Wraps an array as a `Matrix` of integers or a `FloatMatrix`. The array is read when the matrix is used."""
    if not isinstance(array, Array) or not array.dtype.is_float:
        return integers.matrix(k, array)
    if len(array.shape) > 2:
        raise mistake(f"a matrix is an array of one or two axes, not of shape {array.shape}; index or reshape it")
    return Held(k, array)
