"""Makes Toeplitz matrices, with which a kernel can set a product's layout or reuse one matrix for many products."""

from collections.abc import Callable
from typing import Any, overload

from amxgen.algebra.operands import checked_array
from amxgen.algebra.polynomials.coefficients import Coefficients, kind_of
from amxgen.algebra.polynomials.layouts import choose_layout
from amxgen.algebra.polynomials.multiplier import Multiplier
from amxgen.algebra.polynomials.rings import MAX_LENGTH, Polynomials, RingMultiplier
from amxgen.algebra.polynomials.series import Series, padded
from amxgen.dsl import Array, Kernel
from amxgen.dsl.naming import Named
from amxgen.dsl.recording import integer, mistake


class Toeplitz(Named):
    """The matrix T[t][j] = a[t − j]. Making one fills tables in scratch, so make it outside the loop that uses it."""

    _noun, _offers = "a Toeplitz matrix", "it has only @"

    def __init__(self, times: Callable[[Any], Any], times_rows: Callable[[Any], Any]) -> None:
        self._times, self._times_rows = times, times_rows

    @overload
    def __matmul__(self, b: Polynomials) -> Polynomials: ...
    @overload
    def __matmul__(self, b: Array | Coefficients) -> Coefficients: ...
    def __matmul__(self, b: object) -> object:
        """c[t] = Σⱼ a[t − j]·b[j]."""
        return self._times(b)

    def __rmatmul__(self, rows: Polynomials) -> Polynomials:
        """a @ toeplitz(s) is a @ s, since a ring's products commute."""
        product: Polynomials = self._times_rows(rows)
        return product


def toeplitz(a: Polynomials, **directives: int | str) -> Toeplitz:
    """The matrix that multiplies by a polynomial, or takes the inner product with a vector of them.

    The directives are `ways`, `stride`, `piece` and `transposition`. `generate` searches for any left out.
    """
    if not isinstance(a, Polynomials) or len(a.shape) > 2:
        raise mistake(f"toeplitz takes a polynomial or a vector of them, not {kind_of(a)}")
    multiplier = RingMultiplier(a, directives).for_reuse()
    return Toeplitz(multiplier.times_columns, multiplier.times)


def from_diagonals(k: Kernel, diagonals: Array, columns: int, **directives: int | str) -> Toeplitz:
    """Any Toeplitz matrix: T[t][j] = diagonals[t − j + columns − 1]. So T @ b is np.convolve(diagonals, b, "valid")."""
    if len(checked_array(diagonals, "a Toeplitz matrix").shape) != 1:
        raise mistake(f"the diagonals are an array of one axis, not of shape {diagonals.shape}")
    columns = integer(columns, "the number of columns", 1, min(len(diagonals), MAX_LENGTH))
    rows = integer(len(diagonals) - columns + 1, "the number of rows, len(diagonals) − columns + 1,", 1, MAX_LENGTH)
    a = padded(k, Series(diagonals.at), len(diagonals)).shifted(columns - 1)
    multiplier = Multiplier(k, choose_layout(k, rows, columns, 0, directives), 1, lambda _: a).for_reuse()

    def times(b: Array | Coefficients) -> Coefficients:
        vector = b if isinstance(b, Coefficients) else Coefficients(k, columns, checked_array(b, "a vector"))
        if b.shape != (columns,):
            raise mistake(f"a {rows} × {columns} matrix multiplies a vector of shape ({columns},), not {b.shape}")
        return Coefficients(k, rows, multiplier.times([vector._series]))

    return Toeplitz(times, times)
