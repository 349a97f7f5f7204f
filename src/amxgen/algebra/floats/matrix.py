"""Builds expressions of floating-point matrices. Nothing is computed until one is assigned to an array.

An expression is worked out a piece at a time. One product or transposition in it, its source, sets the order of the
pieces, and the lane-wise steps around it are applied on the way to memory. Any other waits in scratch.
"""

import operator
from collections.abc import Callable, Iterator, Sequence
from math import prod
from numbers import Real
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from amxgen.algebra.floats.habits import WORDS, NumPyHabits
from amxgen.algebra.floats.pieces import Piece, Reader, each_piece, load, store, transposed_pieces
from amxgen.algebra.floats.product import Bias, Factor, Product
from amxgen.dsl import Array, Kernel, Vector, f32, maximum, minimum, narrowed, widened
from amxgen.dsl.arrays import Compound, is_contiguous, is_same, is_whole, may_overlap
from amxgen.dsl.copying import copy
from amxgen.dsl.naming import type_name
from amxgen.dsl.recording import Birthplace, mistake
from amxgen.dsl.vectors import conversion_advice, element_type
from amxgen.ir.storage import SCRATCH_LIMIT
from amxgen.isa import ElementType

Operand: TypeAlias = "FloatMatrix | Array | float"


class _Plan(NamedTuple):
    source: "FloatMatrix | None"
    shape: tuple[int, ...]  # of the result, to which a row or a column is broadcast


class FloatMatrix(Compound, NumPyHabits):
    """A matrix of floats. `matrix` makes one from an array, and the operators and methods below make others."""

    _is_float = _meets_arrays = True
    _noun, _offers = "a matrix", WORDS

    def __init__(self, k: Kernel, shape: tuple[int, ...], dtype: ElementType, *parts: "FloatMatrix") -> None:
        self._k, self.shape, self.dtype, self._parts = k, shape, dtype, parts
        self._birthplace = Birthplace()

    @property
    def T(self) -> "FloatMatrix":
        return self if len(self.shape) == 1 else _Transposed(self)

    def __matmul__(self, other: "FloatMatrix | Array") -> "FloatMatrix":
        return _multiply(self, self._peer(other))

    def __rmatmul__(self, other: Array) -> "FloatMatrix":
        return _multiply(self._peer(other), self)

    def __add__(self, other: Operand) -> "FloatMatrix":
        return self._lanewise(operator.add, other) if isinstance(other, Real) else _add(self, self._peer(other), False)

    def __radd__(self, other: Operand) -> "FloatMatrix":
        if isinstance(other, int) and other == 0:  # how the built-in sum() starts
            return self
        return self + other if isinstance(other, Real) else self._peer(other) + self

    def __sub__(self, other: Operand) -> "FloatMatrix":
        return self._lanewise(operator.sub, other) if isinstance(other, Real) else _add(self, self._peer(other), True)

    def __rsub__(self, other: Operand) -> "FloatMatrix":
        return self._lanewise(lambda x, y: y - x, other) if isinstance(other, Real) else self._peer(other) - self

    def __neg__(self) -> "FloatMatrix":
        return _Lanewise(operator.neg, self)

    def __mul__(self, other: Operand) -> "FloatMatrix":
        return self._lanewise(operator.mul, other)

    __rmul__ = __mul__

    def __abs__(self) -> "FloatMatrix":
        return _Lanewise(lambda vector: maximum(vector, -vector), self)

    def maximum(self, other: Operand) -> "FloatMatrix":
        return _Rectified(self) if isinstance(other, int) and other == 0 else self._lanewise(maximum, other)

    def minimum(self, other: Operand) -> "FloatMatrix":
        return self._lanewise(minimum, other)

    def astype(self, dtype: ElementType) -> "FloatMatrix":
        """Converts to another 16- or 32-bit float type. A product of two widened matrices needs no conversion."""
        if element_type(dtype) is self.dtype:
            return self
        if not dtype.is_float or ElementType.f64 in (dtype, self.dtype):
            raise mistake(f"a matrix of {self.dtype} cannot become {dtype}: {conversion_advice(self.dtype, dtype)}")
        return self._converted(dtype) if f32 in (dtype, self.dtype) else self._converted(f32)._converted(dtype)

    def stored(self) -> "FloatMatrix":
        """Computes the matrix now, and keeps it in scratch."""
        return Held(self._k, self._in_scratch())

    def _converted(self, dtype: ElementType) -> "FloatMatrix":
        return _Converted(self, dtype)

    def _peer(self, other: object) -> "FloatMatrix":
        if isinstance(other, Array) and len(other.shape) <= 2:
            other = Held(self._k, other)
        if not isinstance(other, FloatMatrix):
            kind = "one of integers" if isinstance(other, Compound) else type_name(other)
            advice = f"; for constants, write k.table(values, {self.dtype})" * isinstance(other, np.ndarray | list)
            raise mistake(f"expected a matrix of {self.dtype}, not {kind}{advice}")
        if other.dtype is not self.dtype:
            raise mistake(f"this mixes {self.dtype} and {other.dtype}; {_advice(self.dtype, other.dtype)}")
        return other

    def _lanewise(self, function: Callable[[Any, Any], Vector], other: Operand) -> "FloatMatrix":
        if isinstance(other, Real):
            return _Lanewise(lambda vector: function(vector, other), self)
        return _Lanewise(function, self, self._peer(other))

    def _pieces(self, size: int) -> Iterator[Piece]:
        """Yields the pieces in this step's own order. Only a product or a transposition has one."""
        raise NotImplementedError

    def _reader(self, plan: _Plan) -> Reader:
        return (lambda piece: piece.vectors) if self is plan.source else self.stored()._reader(plan)

    def _in_step(self) -> Iterator["FloatMatrix"]:
        """Yields itself, and each part of it that is read at the position where the result is written."""
        yield self

    def _reads(self, *, in_step: bool = True) -> Iterator[tuple[Array, bool]]:
        """Each array that it is made from, and whether that is read only in step."""
        for part in self._parts:
            yield from part._reads(in_step=in_step and any(part is one for one in self._in_step()))

    def _array(self) -> Array:
        return self._in_scratch()

    def _in_scratch(self) -> Array:
        if prod(self.shape) * self.dtype.width >= SCRATCH_LIMIT:
            raise mistake(
                f"a {_size(self)} step of this expression has to wait in scratch, which holds {SCRATCH_LIMIT:,} bytes; "
                "assign that step to an output of its own first, or work on slices of the arrays"
            )
        memory = self._k.scratch(*self.shape, dtype=self.dtype)
        self._store(memory)
        return memory

    def _store(self, target: Array) -> None:
        self._birthplace.check()
        if target.dtype is not self.dtype:
            raise mistake(
                f"this stores {self.dtype} in an array of {target.dtype}; {_advice(self.dtype, target.dtype)}"
            )
        clashes = [in_step and is_same(array, target) for array, in_step in self._reads() if may_overlap(array, target)]
        if not all(clashes):
            copy(self._k, target, self._in_scratch())
            return
        out, steps = _two_axes(target), list(self._in_step())
        size = max(step.dtype.lanes for step in steps)
        source = next((one for one in steps if isinstance(one, _Source) and one.shape == self.shape), None)
        size = max(size, source.piece_size) if isinstance(source, _Product) else size
        reader = self._reader(_Plan(source, out.shape))
        keep = bool(clashes) or (out.shape[1] < size and not is_whole(out))
        for piece in source._pieces(size) if source else each_piece(self._k, out.shape, size):
            store(out, piece, reader(piece), keep_neighbours=keep)

    def _contents(self) -> Array:
        raise mistake("this matrix is not worked out until it is stored; claim `.stored()` of it, or its target")


class Held(FloatMatrix):
    def __init__(self, k: Kernel, array: Array) -> None:
        super().__init__(k, array.shape, array.dtype)
        self._memory = array

    def _reads(self, *, in_step: bool = True) -> Iterator[tuple[Array, bool]]:
        yield self._memory, in_step

    def _array(self) -> Array:
        return self._memory

    _contents = _array

    def _reader(self, plan: _Plan) -> Reader:
        array = _two_axes(self._memory)
        (rows, columns), lanes = array.shape, array.dtype.lanes

        def read(piece: Piece) -> Sequence[Vector]:
            piece = piece if rows == plan.shape[0] else piece._replace(row=0)
            if columns == plan.shape[1]:
                return load(array, piece)
            return [array[piece.row].at(0).broadcast(0)] * -(-piece.width // lanes)

        return read


class _Lanewise(FloatMatrix):
    def __init__(self, function: Callable[..., Vector], *parts: FloatMatrix) -> None:
        super().__init__(parts[0]._k, _broadcast(*parts), parts[0].dtype, *parts)
        self._function = function

    def _in_step(self) -> Iterator[FloatMatrix]:
        yield self
        for part in self._parts:
            yield from part._in_step()

    def _reader(self, plan: _Plan) -> Reader:
        readers = [part._reader(plan) for part in self._parts]
        return lambda piece: list(map(self._function, *(reader(piece) for reader in readers)))


class _Rectified(_Lanewise):
    def __init__(self, a: FloatMatrix) -> None:
        super().__init__(lambda vector: maximum(vector, 0), a)

    def _converted(self, dtype: ElementType) -> FloatMatrix:
        """Rounding first gives the same bits, and lets a product be rounded straight from its tile."""
        return _Rectified(self._parts[0]._converted(dtype)) if self.dtype is f32 else super()._converted(dtype)


class _Converted(_Lanewise):
    def __init__(self, a: FloatMatrix, dtype: ElementType) -> None:
        FloatMatrix.__init__(self, a._k, a.shape, dtype, a)

    @property
    def T(self) -> FloatMatrix:
        return _Converted(self._parts[0].T, self.dtype) if self.dtype is f32 else super().T

    def _reader(self, plan: _Plan) -> Reader:
        reader = self._parts[0]._reader(plan)

        def read(piece: Piece) -> Sequence[Vector]:
            vectors = reader(piece)
            if self.dtype is f32:
                return widened(vectors[0])[: -(-piece.width // f32.lanes)]
            if piece.wide_row and self._parts[0] is plan.source:
                return [piece.wide_row[0].narrow(piece.wide_row[1], self.dtype)]
            return [narrowed([vectors[0], vectors[-1]], self.dtype)]

        return read


class _Source(FloatMatrix):
    """A step that takes whole rows or columns, and so gives its pieces in an order of its own."""


class _Transposed(_Source):
    def __init__(self, a: FloatMatrix) -> None:
        super().__init__(a._k, a.shape[::-1], a.dtype, a)

    @property
    def T(self) -> FloatMatrix:
        return self._parts[0]

    def _pieces(self, size: int) -> Iterator[Piece]:
        return transposed_pieces(self._k, self._parts[0]._array(), size)


class _Product(_Source):
    """start ± a·b ± each bias."""

    def __init__(
        self,
        a: FloatMatrix,
        b: FloatMatrix,
        dtype: ElementType,
        negative: bool = False,
        start: FloatMatrix | None = None,
        biases: tuple[tuple[bool, FloatMatrix], ...] = (),
    ) -> None:
        parts = (a, b, *filter(None, [start]), *(bias for _, bias in biases))
        super().__init__(a._k, (*a.shape[:-1], b.shape[1]), dtype, *parts)
        self._negative, self._start, self._biases = negative, start, biases

    def _reads(self, *, in_step: bool = True) -> Iterator[tuple[Array, bool]]:
        for number, part in enumerate(self._parts):
            yield from part._reads(in_step=in_step and number == 2 and part is self._start)

    @property
    def T(self) -> FloatMatrix:
        a, b = self._parts[:2]
        return super().T if self._parts[2:] or len(self.shape) == 1 else _Product(b.T, a.T, self.dtype)

    @property
    def piece_size(self) -> int:
        steps = self._start._in_step() if self._start else ()
        return max([self._parts[0].dtype.lanes, *(step.dtype.lanes for step in steps)])

    def started_from(self, start: FloatMatrix, negative: bool) -> FloatMatrix | None:
        """start ± self, if that can be summed in the product's own tiles."""
        a, b, *others = self._parts
        return None if others or _broadcast(self, start) != self.shape else _Product(a, b, self.dtype, negative, start)

    def with_bias(self, other: FloatMatrix, negative: bool) -> FloatMatrix | None:
        """Likewise self ± other. It gives the same bits as a lane-wise sum, for much less work."""
        a, b = self._parts[:2]
        bias = other._parts[0] if isinstance(other, _Converted) and a.dtype is not self.dtype else other
        if (
            _broadcast(self, other) != self.shape
            or not 1 < prod(bias.shape) < prod(self.shape)
            or bias.dtype is not a.dtype
        ):
            return None
        return _Product(a, b, self.dtype, self._negative, self._start, (*self._biases, (negative, bias)))

    def _pieces(self, size: int) -> Iterator[Piece]:
        a, b = self._parts[:2]
        down, across = _factor(a, crosswise=True), _factor(b, crosswise=False)
        start = self._start._reader(_Plan(None, (down.extent, across.extent))) if self._start else None
        biases = [Bias(negative, _flat(bias), bias.shape[-1] == 1) for negative, bias in self._biases]
        return Product(self._k, down, across, self._negative, self.dtype, size, start, biases).pieces()


def _multiply(a: FloatMatrix, b: FloatMatrix) -> FloatMatrix:
    if len(a.shape) == len(b.shape) == 1:
        raise mistake("@ of two vectors is one number, which no array holds; reshape one, as in v.reshape(n, 1)")
    if a.shape[-1] != b.shape[0]:
        advice = "; a @ b.T would do" * (a.shape[-1] == b.shape[-1]) + "; a.T @ b would do" * (a.shape[0] == b.shape[0])
        raise mistake(f"a @ b with a of {_size(a)} needs b to have {a.shape[-1]} rows, and it is {_size(b)}{advice}")
    if len(b.shape) == 1:
        a, b = b, a.T
    if a.dtype is f32 and isinstance(a, _Converted) and isinstance(b, _Converted):
        (narrow_a,), (narrow_b,) = a._parts, b._parts
        if narrow_a.dtype is narrow_b.dtype:
            return _Product(narrow_a, narrow_b, f32)
    return _Product(a, b, a.dtype)


def _add(one: FloatMatrix, other: FloatMatrix, negative: bool) -> FloatMatrix:
    joined = other.started_from(one, negative) if isinstance(other, _Product) else None
    joined = joined or (one.with_bias(other, negative) if isinstance(one, _Product) else None)
    return joined or _Lanewise(operator.sub if negative else operator.add, one, other)


def _factor(side: FloatMatrix, *, crosswise: bool) -> Factor:
    """`crosswise` says that the terms of a sum lie along its rows. A single such row is as good as a column."""
    array, crosswise = (
        (side.T._array(), not crosswise) if isinstance(side, _Transposed) else (_two_axes(side._array()), crosswise)
    )
    return (
        Factor(array[0].reshape(array.shape[1], 1), False)
        if crosswise and len(array) == 1
        else Factor(array, crosswise)
    )


def _broadcast(*parts: FloatMatrix) -> tuple[int, ...]:
    try:
        return np.broadcast_shapes(*(part.shape for part in parts))
    except ValueError:
        raise mistake(
            f"{' and '.join(map(_size, parts))} do not go together: they need one shape, or one is a row or a column"
        ) from None


def _two_axes(array: Array) -> Array:
    return array.reshape(1, len(array)) if len(array.shape) == 1 else array


def _flat(bias: FloatMatrix) -> Array:
    array = bias._array()
    return (array if is_contiguous(array) else bias._in_scratch()).reshape(prod(bias.shape))


def _advice(one: ElementType, other: ElementType) -> str:
    return conversion_advice(one, other, ".astype() converts, and a.astype(f32) @ b.astype(f32) sums in f32")


def _size(value: FloatMatrix) -> str:
    return " × ".join(map(str, value.shape))
