"""Builds expressions of matrices modulo 2¹⁶. Nothing is computed until one is assigned to an array."""

from abc import abstractmethod
from collections.abc import Mapping
from math import prod
from numbers import Integral
from typing import Any

from amxgen.algebra.matrices import methods
from amxgen.algebra.matrices.edges import Result, each_vector
from amxgen.algebra.matrices.transposition import transpose
from amxgen.algebra.operands import checked_array
from amxgen.dsl import Array, Kernel
from amxgen.dsl.arrays import Compound, is_contiguous, is_same, is_whole, may_overlap
from amxgen.dsl.claims import snapshot
from amxgen.dsl.copying import copy
from amxgen.dsl.naming import type_name
from amxgen.dsl.recording import Birthplace, mistake
from amxgen.ir.storage import SCRATCH_LIMIT


class Matrix(Compound):
    """A matrix modulo 2¹⁶. `matrix` makes one from an array, and `@`, `+`, `-`, `.T` and multiples make others."""

    __array_ufunc__ = None  # makes NumPy integers defer to the reflected operators
    _noun, _offers = "a matrix", "a matrix of integers has @, +, -, * by an integer, .T and .stored()"

    def __init__(self, k: Kernel, shape: tuple[int, ...], reads: tuple[Array, ...]) -> None:
        self._k, self.shape, self._reads = k, shape, reads
        self._birthplace = Birthplace()

    @property
    def T(self) -> "Matrix":
        return _Transposed(self)

    def __matmul__(self, other: "Matrix") -> "Matrix":
        return multiply(self, other)

    def __add__(self, other: "Matrix") -> "Matrix":
        if _checked(other).shape != self.shape:
            raise mistake(f"a sum takes two matrices of one shape, not {_size(self)} and {_size(other)}")
        return _Sum(other, self) if isinstance(self, _Held) else _Sum(self, other)

    def __radd__(self, other: Any) -> "Matrix":
        return self if isinstance(other, int) and other == 0 else self + other  # the built-in sum() starts from 0

    def __sub__(self, other: "Matrix") -> "Matrix":
        return self + -_checked(other)

    def __neg__(self) -> "Matrix":
        return _Scaled(self, -1)

    def __mul__(self, factor: int) -> "Matrix":
        if not isinstance(factor, int | Integral):
            raise mistake("* multiplies a matrix by an integer; for a product of matrices write a @ b")
        return _Scaled(self, int(factor))

    __rmul__ = __mul__

    def stored(self) -> "Matrix":
        """Computes the matrix now, and keeps it in scratch."""
        return _Held(self._k, self._in_scratch())

    @abstractmethod
    def _write(self, result: Result) -> None:
        """out = self + plus, under the rules of `edges.py`."""

    def _array(self, plus: Array | None = None) -> Array:
        """An array that holds self + plus."""
        return self._in_scratch(plus)

    def _in_scratch(self, plus: Array | None = None) -> Array:
        if 2 * prod(self.shape) >= SCRATCH_LIMIT:
            raise mistake(
                f"a {_size(self)} step of this expression has to wait in scratch, which holds {SCRATCH_LIMIT:,} bytes; "
                "assign that step to an output of its own first, or work on slices of the arrays"
            )
        memory = self._k.scratch(*self.shape)
        self._store_sum(memory, plus)
        return memory

    def _store(self, target: Array) -> None:
        self._store_sum(target, None)

    def _store_sum(self, target: Array, plus: Array | None) -> None:
        """target = self + plus. It goes through scratch if a store could hit an operand or a neighbour."""
        self._birthplace.check()
        narrow = self.shape[1] < 32
        clashes = any(may_overlap(target, array) for array in self._reads) or (narrow and not is_whole(target))
        if plus is not None:
            clashes |= may_overlap(target, plus) and (narrow or not is_same(target, plus))
            if narrow and not is_contiguous(plus):
                plus = _Held(self._k, plus)._in_scratch()
        if clashes:
            copy(self._k, target, self._in_scratch(plus))
        else:
            self._write(Result(target, plus))

    def _contents(self) -> Array:
        advice = "claim `.stored()` of it, or the array it goes to"
        raise mistake(f"this matrix is not worked out until it is stored; {advice}")


def matrix(k: Kernel, array: Array) -> Matrix:
    """The matrix that an array of two axes holds. As with any view, it is read when it is used."""
    if len(checked_array(array, "a matrix").shape) != 2:
        advice = "reshape it, as in a.reshape(n, 1)"
        raise mistake(f"a matrix is an array of two axes, not of shape {array.shape}; {advice}")
    return _Held(k, array)


def multiply(a: Matrix, b: Matrix, **directives: int | str) -> Matrix:
    """Returns a @ b, by the method that `product=` and `sides=` name. `generate` searches for any left out."""
    if unknown := directives.keys() - methods.DIRECTIVES:
        raise mistake(f"a matrix product takes the directives {' and '.join(methods.DIRECTIVES)}, not {min(unknown)}")
    if _checked(a).shape[1] != _checked(b).shape[0]:
        advice = "; a @ b.T would do" * (a.shape[1] == b.shape[1]) + "; a.T @ b would do" * (a.shape[0] == b.shape[0])
        raise mistake(f"a @ b with a of {_size(a)} needs b to have {a.shape[1]} rows, and it is {_size(b)}{advice}")
    return _Product(a, b, directives)


class _Held(Matrix):
    def __init__(self, k: Kernel, array: Array) -> None:
        super().__init__(k, array.shape, (array,))

    def _array(self, plus: Array | None = None) -> Array:
        return self._reads[0] if plus is None else super()._array(plus)

    def _contents(self) -> Array:
        return self._reads[0]

    def _write(self, result: Result) -> None:
        for row, start, width in each_vector(self._k, self.shape):
            result.put(row, start, self._reads[0][row].at(start), width)


class _Scaled(Matrix):
    def __init__(self, a: Matrix, factor: int) -> None:
        super().__init__(a._k, a.shape, a._reads)
        self._a, self._factor = a, factor

    def _write(self, result: Result) -> None:
        a = self._a._array()
        for row, start, width in each_vector(self._k, self.shape):
            vector = a[row].at(start)
            result.put(row, start, -vector if self._factor == -1 else vector * (self._factor % 2**16), width)


class _Transposed(Matrix):
    def __init__(self, a: Matrix) -> None:
        super().__init__(a._k, a.shape[::-1], a._reads)
        self._a = a

    @property
    def T(self) -> Matrix:
        return self._a

    def _write(self, result: Result) -> None:
        a, plus = self._a._array(), [] if result.plus is None else [snapshot(result.plus)]
        transpose(self._k, result, a)
        self._k.claim(result.out, lambda a, *plus: sum(plus, a.T), a, *plus)


class _Product(Matrix):
    def __init__(self, a: Matrix, b: Matrix, directives: Mapping[str, object]) -> None:
        super().__init__(a._k, (a.shape[0], b.shape[1]), a._reads + b._reads)
        self._a, self._b, self._directives = a, b, directives

    def _write(self, result: Result) -> None:
        transposed = isinstance(self._a, _Transposed)
        a, b = (self._a.T if transposed else self._a)._array(), self._b._array()
        plus = [] if result.plus is None else [snapshot(result.plus)]
        methods.product(self._k, result, methods.Left(a, transposed), b, self._directives)
        self._k.claim(result.out, lambda a, b, *plus: sum(plus, (a.T if transposed else a) @ b), a, b, *plus)


class _Sum(Matrix):
    """The second is put in memory, if it is not there, and is added as the first is stored."""

    def __init__(self, first: Matrix, second: Matrix) -> None:
        super().__init__(first._k, first.shape, first._reads + second._reads)
        self._first, self._second = first, second

    def _store_sum(self, target: Array, plus: Array | None) -> None:
        self._birthplace.check()
        self._first._store_sum(target, self._second._array(plus))

    def _write(self, result: Result) -> None:
        self._store_sum(result.out, result.plus)


def _checked(value: Matrix) -> Matrix:
    if not isinstance(value, Matrix):
        if (dtype := getattr(value, "dtype", None)) and getattr(dtype, "is_float", False):
            raise mistake(
                f"expected a matrix of integers, not of {dtype}; floats multiply by a @ b, and mix with no integers"
            )
        advice = "; wrap it, as in matrix(k, a)" if isinstance(value, Array) else ""
        raise mistake(f"expected a matrix, not {type_name(value)}{advice}")
    return value


def _size(value: Matrix) -> str:
    return " × ".join(map(str, value.shape))
