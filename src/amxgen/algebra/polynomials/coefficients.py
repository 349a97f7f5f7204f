"""Defines rows of coefficients modulo 2¹⁶, and the arithmetic that treats each coefficient by itself."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from copy import copy
from numbers import Integral
from typing import Any, NoReturn, Self

from amxgen.algebra.polynomials.series import Series, laid_out
from amxgen.dsl import Array, Kernel, Vector, u16
from amxgen.dsl.arrays import Compound
from amxgen.dsl.copying import fill
from amxgen.dsl.recording import mistake


class Elementwise(Compound):
    """What a row of coefficients has in common with a vector or a matrix of polynomials."""

    __array_ufunc__ = None  # makes NumPy integers defer to the reflected operators

    @property
    @abstractmethod
    def _kind(self) -> str:
        """Its shape and ring, for a message. Only values of one kind can be added."""

    @abstractmethod
    def _map(self, function: Callable[..., Vector], *others: Self) -> Self:
        """Applies a function to each vector, with the same vector of each other value."""

    def __add__(self, other: Self) -> Self:
        return self._map(lambda x, y: x + y, self._peer(other))

    def __radd__(self, other: Any) -> Self:
        return self if isinstance(other, int) and other == 0 else self + other  # the built-in sum() starts from 0

    def __sub__(self, other: Self) -> Self:
        return self._map(lambda x, y: x - y, self._peer(other))

    def __neg__(self) -> Self:
        return self._map(lambda x: -x)

    def __rmul__(self, factor: int) -> Self:
        if not isinstance(factor, int | Integral):
            raise mistake(f"{self._kind} cannot be multiplied by {kind_of(factor)}")
        return self._map(lambda x: x * (int(factor) % 2**16))

    def rounded(self, shift: int) -> Self:
        """(x + 2^(shift − 1)) >> shift for each coefficient x, taken from 0 to 2¹⁶ − 1."""
        return self._map(lambda x: (x if x.dtype is u16 else x.reinterpret(u16)).rounded(shift))

    def _no_operator(self, other: object) -> NoReturn:
        raise mistake(
            "coefficients take +, -, * and .rounded(shift). For a modulus below 2¹⁶, give the output `bits=`; "
            "for anything else, work on .vectors()"
        )

    __rshift__ = __lshift__ = __mod__ = __and__ = __floordiv__ = __truediv__ = _no_operator

    def _peer(self, other: Self) -> Self:
        if isinstance(other, int | Integral):
            raise mistake("a number cannot be added to coefficients; for (a + 4) >> 3, write a.rounded(3)")
        if kind_of(other) != self._kind:
            raise mistake(f"a sum takes two values of one shape and ring, not {self._kind} and {kind_of(other)}")
        return other


def kind_of(value: object) -> str:
    if isinstance(value, Array):
        return "a bare array (wrap it, as in ring(a))"
    return value._kind if isinstance(value, Elementwise) else f"a value of type {type(value).__name__}"


class Coefficients(Elementwise):
    """A row of n coefficients. It holds an array, which is read when it is used, or computed vectors."""

    def __init__(self, k: Kernel, n: int, contents: Array | Sequence[Vector]) -> None:
        self.shape, self._k, self._held = (n,), k, contents

    def vectors(self) -> list[Vector]:
        """Returns vectors of 32 coefficients. Any lanes of the last one past c[n − 1] are unspecified."""
        return self._held.vectors() if isinstance(self._held, Array) else list(self._held)

    @property
    def _series(self) -> Series:
        return Series(self._held.at) if isinstance(self._held, Array) else laid_out(self._k, self._held)

    @property
    def _kind(self) -> str:
        return f"a row of {self.shape[0]} coefficients"

    def _map(self, function: Callable[..., Vector], *others: Self) -> Self:
        result = copy(self)
        result._held = list(map(function, self.vectors(), *(other.vectors() for other in others)))
        return result

    def _store(self, target: Array) -> None:
        fill(target, self.vectors())

    def _contents(self) -> Array | Sequence[Vector]:
        return self._held

    _noun, _offers = "a row of coefficients", "it has +, -, * by an integer, .rounded() and .vectors()"
