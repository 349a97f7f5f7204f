"""Checks the arrays that a user hands to the algebra."""

from amxgen.dsl import Array
from amxgen.dsl.naming import type_name
from amxgen.dsl.recording import mistake


def checked_array(array: object, what: str) -> Array:
    if not isinstance(array, Array):
        raise mistake(f"{what} is made from an array or a view of one, not from {type_name(array)}")
    if array.dtype.width != 2 or array.dtype.is_float:
        raise mistake(f"the algebra computes modulo 2¹⁶, so {what} takes an array of u16 or i16, not of {array.dtype}")
    return array
