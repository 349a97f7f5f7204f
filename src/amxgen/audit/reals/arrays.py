"""Defines an array of forms that NumPy code can use like an array of floats, or of comparisons between floats."""

from collections.abc import Callable
from fractions import Fraction
from functools import reduce
from typing import Any

import numpy as np

from amxgen.audit.arrays import SymbolicArray, matmul
from amxgen.audit.reals.constants import Constants
from amxgen.audit.reals.forms import ONE, Forms, each
from amxgen.audit.terms import NotProved

_MAX_EXPONENT = 8
_LOGICAL = {"bitwise_and": "logical_and", "bitwise_or": "logical_or", "invert": "logical_not"}


class RealArray(SymbolicArray):
    """Its `graph` is a `Reals`, and its terms are forms. With a type of integers it holds only constants."""

    def __init__(self, constants: Constants, forms: Forms, dtype: Any = np.float64) -> None:
        self.constants = constants
        super().__init__(constants.reals, forms, dtype)

    @staticmethod
    def can_hold(dtype: np.dtype[Any]) -> bool:
        return dtype.kind in "biuf"

    def holding(self, terms: Forms, dtype: Any = None) -> "RealArray":
        return RealArray(self.constants, terms, self.dtype if dtype is None else dtype)

    def lift(self, other: Any) -> SymbolicArray:
        if isinstance(other, RealArray) or (isinstance(other, list | tuple) and other):
            return super().lift(other)
        if isinstance(other, SymbolicArray) and not other.graph.is_constant(other.terms).all():
            raise NotProved("it takes integer data for a real number, or for a condition on one")
        array = np.asarray(other)
        if not self.can_hold(array.dtype):
            raise NotProved(f"it computes in {array.dtype}")
        return self.holding(each(self.constants.form, array), array.dtype)

    def wrapped(self, terms: Forms, dtype: Any) -> "RealArray":
        if np.dtype(dtype).kind != "f":
            raise NotProved(f"it makes {np.dtype(dtype)} of real numbers")
        return self.holding(terms, dtype)

    def astype(self, dtype: Any) -> "RealArray":
        """Over the reals, a conversion between floats changes nothing."""
        return self.holding(self.terms.copy()) if dtype == self.dtype else self.wrapped(self.terms.copy(), dtype)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        raise NotProved("it needs the value of a float, as an index, a condition or part of a plain array")

    def __float__(self) -> float:
        return float(self.__array__())

    def __getitem__(self, index: Any) -> "RealArray":
        if type(index) is SymbolicArray and self.ndim == 1 and index.dtype.kind != "b":
            return self.holding(self.constants.values.entries(index.terms.ravel(), self.terms).reshape(index.shape))
        return self.holding(self.terms[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        lifted = self.lift(value).astype(self.dtype)
        if isinstance(index, RealArray) and index.dtype == bool and index.shape == self.shape and not lifted.ndim:
            self.terms[...] = self.graph.choose(index.terms, lifted.terms, self.terms)
        else:
            self.terms[index] = lifted.terms

    def applied(self, ufunc: Any, operands: tuple[Any, ...]) -> "RealArray":
        name, divisor = ufunc.__name__, operands[-1]
        if name in ("divide", "power"):  # whose second operand must not be rounded as a factor would be
            operands = operands[0], self._reciprocals(divisor) if name == "divide" else 1.0
        arrays = [self.lift(operand) for operand in operands]
        kinds, forms = {array.dtype.kind for array in arrays}, [array.terms for array in arrays]
        name = _LOGICAL.get(name, name)
        if kinds != {"b"} if name.startswith("logical") else "f" not in kinds:
            raise NotProved(f"it uses np.{ufunc.__name__} on {arrays[0].dtype} among real numbers")
        if name == "matmul":
            return self.holding(matmul(self.graph, *forms), np.float64)
        if name == "power":
            if type(divisor) not in (int, float) or divisor not in range(1, _MAX_EXPONENT + 1):
                raise NotProved(f"it has an exponent that is not a whole number from 1 to {_MAX_EXPONENT}")
            return self.holding(each(lambda a: reduce(self.graph.times, [a] * int(divisor)), forms[0]), np.float64)
        for words, dtype in (self._arithmetic(), np.float64), (self._conditions(), bool):
            if name in words:
                return self.holding(each(words[name], *forms), dtype)
        raise NotProved(f"it uses np.{ufunc.__name__}")

    def _reciprocals(self, divisor: Any) -> "RealArray":
        if isinstance(divisor, RealArray):
            values = np.array([self.graph.value(form) for form in divisor.terms.flat], object).reshape(divisor.shape)
        else:
            values = np.asarray(divisor)
        if not all(value and abs(value) < np.inf for value in values.flat):
            raise NotProved("it divides by something other than a finite constant")
        return self.holding(each(lambda value: self.constants.form(1 / Fraction(value)), values), np.float64)

    def _arithmetic(self) -> dict[str, Callable[..., int]]:
        reals = self.graph
        return {
            "add": reals.plus,
            "subtract": lambda a, b: reals.plus(a, b, -1),
            "negative": reals.minus,
            "positive": lambda a: a,
            "square": lambda a: reals.times(a, a),
            **dict.fromkeys(("multiply", "divide"), reals.times),
            **dict.fromkeys(("maximum", "fmax"), reals.greatest),
            **dict.fromkeys(("minimum", "fmin"), reals.least),
            **dict.fromkeys(("absolute", "fabs"), lambda a: reals.greatest(a, reals.minus(a))),
        }

    def _conditions(self) -> dict[str, Callable[..., int]]:
        """A truth is 1, and a falsehood 0."""
        reals = self.graph

        def greater(a: int, b: int) -> int:
            return int(reals.when(reals.plus(a, b, -1), ONE))

        def negated(a: int) -> int:
            return int(reals.plus(ONE, a, -1))

        return {
            "greater": greater,
            "less": lambda a, b: greater(b, a),
            "greater_equal": lambda a, b: negated(greater(b, a)),
            "less_equal": lambda a, b: negated(greater(a, b)),
            "logical_not": negated,
            "logical_and": reals.times,
            "logical_or": lambda a, b: negated(reals.times(negated(a), negated(b))),
        }
