"""Handles what a NumPy user may try on a floating-point matrix. It works, or the error says what to write instead."""

from typing import Any, NoReturn

from amxgen.dsl.recording import mistake

WORDS = "a matrix has @, +, -, *, .T, abs(), relu(), .maximum(), .minimum(), .astype() and .stored()"
_VIEWS = "slice or reshape the array before you wrap it, as in matrix(k, a[:16]), or assign this to an array first"
_METHODS = {  # of a ufunc, with the matrix as its first operand and as its second
    "add": ("__add__", "__radd__"),
    "subtract": ("__sub__", "__rsub__"),
    "multiply": ("__mul__", "__rmul__"),
    "matmul": ("__matmul__", "__rmatmul__"),
    "maximum": ("maximum", "maximum"),
    "minimum": ("minimum", "minimum"),
    "negative": ("__neg__",),
    "absolute": ("__abs__",),
}


class NumPyHabits:
    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        if ufunc.__name__ not in _METHODS or method != "__call__" or options:
            self.__array_function__(ufunc)
        side = int(operands[0] is not self)
        return getattr(self, _METHODS[ufunc.__name__][side])(*operands[:side], *operands[side + 1 :])

    def __array_function__(self, function: Any, *_: object) -> NoReturn:
        raise mistake(f"np.{function.__name__} is for specifications; in a kernel, {WORDS}")

    def __getitem__(self, *_: object) -> NoReturn:
        raise mistake(f"a matrix has no views; {_VIEWS}")

    def __truediv__(self, other: object) -> NoReturn:
        raise mistake("AMX has no division; multiply by the reciprocal, as in a * (1 / 3)")

    def sum(self, *_: object, **__: object) -> NoReturn:
        raise mistake("a matrix has no sum or mean; multiply it by a table of ones, as in a @ k.table(np.ones(n), f32)")

    def max(self, *_: object, **__: object) -> NoReturn:
        raise mistake(
            "a matrix has no max or min along an axis; store it in an array s, and combine its rows or columns "
            "with .maximum() or .minimum(), as in matrix(k, s[0]).maximum(s[1])"
        )

    def _unavailable(self, other: object) -> NoReturn:
        raise mistake(f"floats have no comparisons or powers; {WORDS}")

    reshape, __rtruediv__, mean, min = __getitem__, __truediv__, sum, max
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __pow__ = _unavailable
