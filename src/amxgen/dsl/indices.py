"""Defines `Index`, the loop variable of `k.loop`, which can serve as an offset, a row number or a lane count."""

import operator
from typing import Any, NoReturn

from amxgen.dsl.naming import type_name
from amxgen.dsl.recording import current, mistake
from amxgen.ir.affine import Affine


class Index:
    """The variable of a `k.loop`, or a sum of such variables times constants, such as `32 * i + j`.

    The loop's body is traced once for all iterations, so an index has no single value and Python cannot branch on it.
    """

    __array_ufunc__ = None  # makes NumPy integers defer to the reflected operators

    def __init__(self, affine: Affine) -> None:
        self._affine = affine

    def __add__(self, other: "Index | int") -> "Index":
        return Index(affine(self) + affine(other))

    def __sub__(self, other: "Index | int") -> "Index":
        return Index(affine(self) - affine(other))

    def __rsub__(self, other: int) -> "Index":
        return Index(affine(other) - affine(self))

    def __mul__(self, other: int) -> "Index":
        factor = affine(other)
        if factor.terms:
            raise mistake("a loop index may be multiplied only by a constant")
        return Index(affine(self) * factor.constant)

    def __neg__(self) -> "Index":
        return self * -1

    __radd__ = __add__
    __rmul__ = __mul__

    def _not_affine(self, other: object) -> NoReturn:
        raise mistake("a loop index may only be added to and multiplied by constants; split the loop in two instead")

    def _no_value(self, other: object = None) -> NoReturn:
        raise mistake(
            "Python cannot test, compare or index with a loop index, since the body is traced once for all trips; "
            "to index constants, make them a table, as in k.table(W, i16)[j]; "
            "otherwise use range() for this loop, or move the special trips out of it"
        )

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        self._no_value()  # NumPy drops the error of __index__, and tries this next

    __floordiv__ = __truediv__ = __mod__ = __rshift__ = __and__ = _not_affine
    __bool__ = __index__ = __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _no_value

    def __repr__(self) -> str:
        return f"Index({self._affine})"


def affine(value: Any) -> Affine:
    if isinstance(value, Index):
        running = {scope.index for scope in current().scopes}
        if any(index not in running for index, _ in value._affine.terms):
            raise mistake("this uses a loop index after its loop")
        return value._affine
    try:
        return Affine(operator.index(value))
    except TypeError:
        raise mistake(f"expected an integer or a loop index, not {type_name(value)}") from None


def bounded(value: "Index | int", what: str, low: int, high: int) -> Affine:
    result = affine(value)
    if not result.within(low, high):
        reached = result.low if result.low < low else result.high
        raise mistake(f"{what} is out of bounds: it reaches {reached}, and must be from {low} to {high}")
    return result
