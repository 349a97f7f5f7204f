"""Defines `Array`, a view of one of a kernel's buffers that is indexed as in NumPy."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from math import prod
from typing import Any, NoReturn

from amxgen.dsl.indices import Index, affine, bounded
from amxgen.dsl.naming import Named
from amxgen.dsl.recording import here, integer, mistake, record
from amxgen.dsl.vectors import NOT_FOR_NUMPY, Value, Vector, read
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.promises import Limits
from amxgen.ir.storage import SLACK_BYTES, Buffer, View
from amxgen.isa import ElementType

Subscript = Index | int | slice
_WRAP_IT = "wrap it for amxgen.algebra, as in ring(a) or matrix(k, a)"


def row_major(shape: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(prod(shape[axis + 1 :]) for axis in range(len(shape)))


class Compound(Named, ABC):
    """A value of the algebra, such as a polynomial or a matrix. Assigning it to a view stores it there."""

    shape: tuple[int, ...]
    _is_float = False
    _meets_arrays = False  # whether its reflected operators take a bare array, if only to refuse it in their own words

    @abstractmethod
    def _store(self, target: "Array") -> None:
        """Stores the value in a target of its shape. Nothing may change but the target and its buffer's slack."""

    @abstractmethod
    def _contents(self) -> "Array | Sequence[Vector]":
        """The elements as a claim sees them. Getting them must add no work to the generated code."""


class Array(Vector):
    """A view of a buffer, indexed as in NumPy. It is read when it is used, and written by assignment.

    A view that is exactly one vector long, such as `a[i, :32]` of 16-bit elements, can be used as a `Vector`.
    """

    _noun, _offers = "an array", f"index it to get vectors, or {_WRAP_IT}"

    def __init__(
        self,
        buffer: Buffer,
        origin: Affine,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        limits: Limits | None = None,
        dtype: ElementType | None = None,
    ) -> None:
        super().__init__(dtype or buffer.dtype)
        self.shape = shape
        self._buffer = buffer
        self._origin = origin
        self._strides = strides
        self._limits = limits  # the declared range of its elements, which the algebra plans its reductions by
        self._updated = False

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator["Array"]:
        return (self[n] for n in range(len(self)))

    def __getitem__(self, key: Subscript | tuple[Subscript, ...]) -> "Array":
        subscripts = key if isinstance(key, tuple) else (key,)
        if len(subscripts) > len(self.shape):
            raise mistake(f"{len(subscripts)} subscripts are too many for {self._label}")
        origin, shape, strides = self._origin, [], []
        for subscript, size, stride in zip(subscripts, self.shape, self._strides, strict=False):
            if isinstance(subscript, slice):
                start, length = self._slice(subscript, size)
                shape.append(length)
                strides.append(stride)
            else:
                start = bounded(subscript, f"the subscript of {self._label}", 0, size - 1)
            origin += start * stride
        rest = len(subscripts)
        if not isinstance(subscripts[-1], slice) and rest == len(self.shape):
            raise mistake(f"the last axis of {self._label} takes a slice, since AMX moves whole vectors")
        whole_shape, whole_strides = (*shape, *self.shape[rest:]), (*strides, *self._strides[rest:])
        return Array(self._buffer, origin, whole_shape, whole_strides, self._limits, self.dtype)

    def _slice(self, subscript: slice, size: int) -> tuple[Affine, int]:
        what = f"the slice of {self._label}"
        start = bounded(0 if subscript.start is None else subscript.start, what, 0, size)
        length = bounded(size if subscript.stop is None else subscript.stop, what, 0, size) - start
        if length.terms or length.constant <= 0 or subscript.step is not None:
            raise mistake("a slice has a fixed, positive length and no step")
        return start, length.constant

    def __setitem__(self, key: Subscript | tuple[Subscript, ...], value: Vector | Sequence[Vector] | Compound) -> None:
        target = self[key]
        if isinstance(value, Array) and value._updated and is_same(value, target):
            return  # `c[:] += a @ b` ends with this assignment, and has already stored its result
        if isinstance(value, Compound):
            if value.shape != target.shape:
                raise mistake(f"wrong shape: the value has shape {value.shape}, and does not fill {target._label}")
            if target.dtype.is_float and not value._is_float:
                raise mistake(f"this stores integers in an array of {target.dtype}, and AMX cannot convert them")
            value._store(target)
            return
        vectors = value if isinstance(value, Sequence) else [value]
        if target.shape != (len(vectors) * self.dtype.lanes,):
            advice = f"to copy a whole array, {_WRAP_IT}" if isinstance(value, Array) else "store a vector at a time"
            raise mistake(f"wrong shape: {len(vectors) * self.dtype.lanes} lanes do not fill {target._label}; {advice}")
        target.put(0, vectors)

    def __add__(self, other: Any) -> Any:
        return NotImplemented if _wraps_arrays(other) else super().__add__(other)

    def __sub__(self, other: Any) -> Any:
        return NotImplemented if _wraps_arrays(other) else super().__sub__(other)

    def __mul__(self, other: Any) -> Any:
        return NotImplemented if _wraps_arrays(other) else super().__mul__(other)

    def __iadd__(self, other: Any) -> Any:
        return self._update(self + other)

    def __isub__(self, other: Any) -> Any:
        return self._update(self - other)

    def __imul__(self, other: Any) -> Any:
        return self._update(self * other)

    def _update(self, result: Any) -> Any:
        """Finishes `+=` and its kin. A matrix is stored at once, as in NumPy, but a vector is only returned."""
        if not isinstance(result, Compound):
            return result
        self[:] = result
        view = self[:]
        view._updated = True
        return view

    def __matmul__(self, other: object) -> Any:
        if _wraps_arrays(other):
            return NotImplemented
        raise mistake(f"a bare array has no @; {_WRAP_IT}")

    @property
    def T(self) -> NoReturn:
        raise mistake(f"a bare array has no transpose; {_WRAP_IT}, and take .T of that")

    def __array__(self, dtype: object = None, copy: object = None) -> NoReturn:
        raise mistake(NOT_FOR_NUMPY)

    def reshape(self, *shape: int) -> "Array":
        """The same elements in another shape. The view must be contiguous."""
        sizes = tuple(integer(size, "a size", 1, prod(self.shape)) for size in shape)
        if prod(sizes) != prod(self.shape) or not is_contiguous(self):
            raise mistake(f"wrong shape: {self._label} is not a contiguous array of shape {sizes}")
        return Array(self._buffer, self._origin, sizes, row_major(sizes), self._limits, self.dtype)

    def at(self, offset: Index | int) -> Vector:
        """Loads the vector that starts `offset` elements from the view's start.

        The vector may reach outside the view. It must stay inside the buffer and the 64 spare bytes after it, which are
        called its slack.
        """
        return Value(record(ops.Load(here(), self.dtype, self._buffer, self._address(offset))))

    def put(self, offset: Index | int, value: Vector | Sequence[Vector]) -> None:
        """Stores a vector, or a list of them end to end, `offset` elements from the view's start.

        A store always writes a whole vector, even where that runs past the end of the view.
        """
        if self._buffer.role == "input":
            raise mistake(f"{self._buffer.name!r} is an input and cannot be written; declare it with k.inout")
        if self._buffer.role == "table":
            raise mistake("a table is constant and cannot be written; copy it to an array from k.scratch")
        vectors = [read(vector, self.dtype) for vector in (value if isinstance(value, Sequence) else [value])]
        for n, vector in enumerate(vectors):
            record(ops.Store(here(), self._buffer, self._address(offset + n * self.dtype.lanes), vector))

    def vectors(self) -> list[Vector]:
        """Loads a one-dimensional view as a list of vectors. The last one may reach past the view's end."""
        if len(self.shape) != 1:
            raise mistake(f"wrong shape: {self._label} is not one-dimensional")
        return [self.at(offset) for offset in range(0, len(self), self.dtype.lanes)]

    def _address(self, offset: Index | int) -> Affine:
        start = Index(self._origin + affine(offset))
        last = (self._buffer.size + SLACK_BYTES) // self.dtype.width - self.dtype.lanes
        return bounded(start, f"the access to {self._buffer.name!r}", 0, last) * self.dtype.width

    def _read(self) -> ops.Vector:
        if self.shape != (self.dtype.lanes,):
            raise mistake(
                f"wrong shape: a vector of {self.dtype} has {self.dtype.lanes} lanes, unlike {self._label}; "
                f"to compute on a whole array, {_WRAP_IT}"
            )
        return read(self.at(0))

    @property
    def _label(self) -> str:
        return f"{self._buffer.name!r} (a view of shape {self.shape})"

    @property
    def _view(self) -> View:
        return View(self._buffer, self._origin, self.shape, self._strides)


def _wraps_arrays(value: object) -> bool:
    return isinstance(value, Compound) and value._meets_arrays


def limits_of(array: Array) -> Limits:
    return array._limits or Limits.of(array.dtype)


def limited(array: Array, limits: Limits | None) -> Array:
    """The same view, with other limits if any are given."""
    return Array(array._buffer, array._origin, array.shape, array._strides, limits or array._limits, array.dtype)


def retyped(array: Array, dtype: ElementType) -> Array:
    """The same view, read with the other signedness."""
    return Array(array._buffer, array._origin, array.shape, array._strides, None, dtype)


def is_contiguous(array: Array) -> bool:
    return array._strides == row_major(array.shape)


def is_whole(array: Array) -> bool:
    """Whether the view is all of its buffer, so that a store which runs past its end does no harm."""
    return prod(array.shape) == prod(array._buffer.shape)


def may_overlap(one: Array, other: Array) -> bool:
    return one._buffer is other._buffer


def is_same(one: Array, other: Array) -> bool:
    return one._view == other._view
