"""Defines an array of symbolic terms that NumPy code can use like an array of integers.

It refuses any operation that it cannot follow exactly. Moving elements about is left to NumPy itself, on the terms'
numbers, so views alias just as they would on real data.
"""

from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.lib.stride_tricks import sliding_window_view

from amxgen.audit.formulas import FORMULAS
from amxgen.audit.terms import Graph, NotProved, Numbers, Op, Terms

_MOVES = {
    *(np.reshape, np.ravel, np.transpose, np.swapaxes, np.moveaxis, np.squeeze, np.expand_dims, np.broadcast_to),
    *(np.flip, np.fliplr, np.flipud, np.roll, np.rot90, np.tile, np.repeat, np.take, np.take_along_axis, np.copy),
    *(np.split, np.array_split, np.hsplit, np.vsplit, np.delete, np.diag, np.diagonal, np.tril, np.triu),
    *(np.atleast_1d, np.atleast_2d, sliding_window_view),
}
_JOINS = {np.concatenate, np.stack, np.hstack, np.vstack, np.column_stack}
_MOVING_METHODS = ("reshape", "ravel", "flatten", "transpose", "swapaxes", "squeeze", "repeat", "take", "diagonal")
_FUNCTION_METHODS = ("sum", "dot", "clip", "cumsum", "mean", "max", "min")


class SymbolicArray(NDArrayOperatorsMixin):
    """Each term has the element's exact value, as its type has wrapped it."""

    def __init__(self, graph: Any, terms: Terms, dtype: Any = np.int64) -> None:
        self.graph, self.terms, self.dtype = graph, np.asarray(terms), np.dtype(dtype)
        self.shape, self.ndim, self.size = self.terms.shape, self.terms.ndim, self.terms.size
        if not self.can_hold(self.dtype):
            raise NotProved(f"it computes in {self.dtype}")

    @staticmethod
    def can_hold(dtype: np.dtype[Any]) -> bool:
        """Whether int64 holds its every value."""
        return dtype.kind in "bi" or (dtype.kind == "u" and dtype.itemsize < 8)

    def holding(self, terms: Terms, dtype: Any = None) -> "SymbolicArray":
        return SymbolicArray(self.graph, terms, self.dtype if dtype is None else dtype)

    def lift(self, other: Any) -> "SymbolicArray":
        """An array, a number, or nested lists of them."""
        if isinstance(other, SymbolicArray):
            if other.graph is not self.graph:
                raise NotProved("it takes a real number for an integer")
            return other
        if isinstance(other, list | tuple) and other:
            stacked: Any = np.stack([self.lift(one) for one in other])
            return stacked  # type: ignore[no-any-return]
        array = np.asarray(other)
        return self.holding(self.graph.constant(array) if self.can_hold(array.dtype) else array, array.dtype)

    def wrapped(self, terms: Terms, dtype: Any) -> "SymbolicArray":
        """Exact values, converted to a type."""
        result, graph = SymbolicArray(self.graph, terms, dtype), self.graph
        if result.dtype == bool:
            return result.holding(graph.add(graph.apply(Op.LESS, terms, 0), graph.apply(Op.LESS, 0, terms)))
        bits = 8 * result.dtype.itemsize
        return result if bits == 64 else result.holding(graph.wrap(terms, bits, result.dtype.kind == "i"))

    def astype(self, dtype: Any) -> "SymbolicArray":
        if np.can_cast(self.dtype, dtype):
            return SymbolicArray(self.graph, self.terms.copy(), dtype)
        return self.wrapped(self.terms.copy(), dtype)

    def copy(self) -> "SymbolicArray":
        return self.holding(self.terms.copy())

    @property
    def T(self) -> "SymbolicArray":
        return self.holding(self.terms.T)

    @property
    def mT(self) -> "SymbolicArray":
        return self.holding(self.terms.mT)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name in _MOVING_METHODS:
            return lambda *arguments, **options: self.holding(getattr(self.terms, name)(*arguments, **options))
        if name in _FUNCTION_METHODS:
            return lambda *arguments, **options: getattr(np, name)(self, *arguments, **options)
        raise AttributeError(f"it uses an array's .{name}")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """Only for constants. A write to the result would be lost, so it is read-only."""
        if not self.graph.is_constant(self.terms).all():
            raise NotProved("it needs the value of an input, as an index, a condition or part of a plain array")
        values = np.array(self.graph.left[self.terms]).astype(self.dtype).astype(dtype or self.dtype)
        values.flags.writeable = False
        return values

    def __bool__(self) -> bool:
        return bool(self.__array__())

    def __int__(self) -> int:
        return int(self.__array__())

    def __len__(self) -> int:
        return len(self.terms)

    def __iter__(self) -> Iterator["SymbolicArray"]:
        return map(self.holding, self.terms)

    def __getitem__(self, index: Any) -> "SymbolicArray":
        if isinstance(index, SymbolicArray) and self.ndim == 1 and index.dtype.kind != "b":
            entries = self.graph.lookup(self.terms, self.lift(index).terms.ravel())  # cyclic, as negative indices are
            return self.holding(entries.reshape(index.shape))
        return self.holding(self.terms[index])

    def __setitem__(self, index: Any, value: Any) -> None:
        self.terms[index] = self.lift(value).astype(self.dtype).terms

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> "SymbolicArray":
        (out,) = options.pop("out", (None,))
        if method != "__call__" or options or ufunc.nout != 1:
            raise NotProved(f"it uses np.{ufunc.__name__} with options, or its .{method}")
        if not isinstance(out, SymbolicArray | None):
            raise NotProved("it writes data into a plain NumPy array")
        result = self.applied(ufunc, operands)
        if out is None or not out.ndim:  # an element stands for a NumPy scalar, which `+=` replaces
            return result
        out[...] = result
        return out

    def applied(self, ufunc: Any, operands: tuple[Any, ...]) -> "SymbolicArray":
        arrays = [self.lift(operand) for operand in operands]
        given = (int if type(one) is int else array.dtype for one, array in zip(operands, arrays, strict=True))
        # NumPy widens integer operands without changing their values, so only the result's type matters.
        result_type, terms = ufunc.resolve_dtypes((*given, None))[-1], [array.terms for array in arrays]
        exact = np.array(_apply(self.graph, ufunc.__name__, *terms))  # never a view of an operand
        is_bit = result_type.kind == "b" and ufunc not in (np.add, np.matmul)
        if ufunc is np.invert and is_bit:
            exact = self.graph.subtract(1, terms[0])
        return self.holding(exact, bool) if is_bit else self.wrapped(exact, result_type)

    def __array_function__(self, function: Any, _: Any, arguments: Any, options: Any) -> Any:
        if options.get("out") is None and function in _MOVES and arguments[0] is self:
            moved = function(self.terms, *arguments[1:], **options)
            return list(map(self.holding, moved)) if isinstance(moved, list | tuple) else self.holding(moved)
        if options.keys() <= {"axis"} and function in _JOINS and len(arguments) <= 2:
            parts = [self.lift(part) for part in arguments[0]]
            joined = function([part.terms for part in parts], *arguments[1:], **options)
            return self.holding(joined, np.result_type(*(part.dtype for part in parts)))
        if function in (np.shape, np.ndim, np.size):
            return function(self.terms, *arguments[1:], **options)
        if function not in FORMULAS:
            raise NotProved(f"it uses np.{function.__name__}")
        return FORMULAS[function](self.lift, *arguments, **options)


def _known(graph: Graph, terms: Terms, low: int, high: int, what: str) -> Numbers:
    values = np.asarray(graph.left[terms])
    if not (graph.is_constant(terms) & (low <= values) & (values <= high)).all():
        raise NotProved(f"it has {what} that is not a constant from {low} to {high}")
    return values


def _low_bits_of(graph: Graph, terms: Terms, moduli: Numbers) -> Terms | None:
    """As a field where the moduli are powers of two, so that normal forms see through it."""
    if ((moduli > 1) & (np.bitwise_count(moduli) == 1)).all():
        return graph.field(terms, 0, np.bitwise_count(moduli - 1).astype(np.int64))
    return None


def _and(graph: Graph, a: Terms, b: Terms) -> Terms:
    for value, mask in (a, b), (b, a):
        if (
            graph.is_constant(mask).all()
            and (low := _low_bits_of(graph, value, np.add(graph.left[mask], 1))) is not None
        ):
            return low
    return graph.apply(Op.AND, a, b)


def _divide(graph: Graph, a: Terms, b: Terms) -> Terms:
    divisors = _known(graph, b, 1, 1 << 62, "a divisor")
    if (np.bitwise_count(divisors) == 1).all():
        return graph.apply(Op.SHIFT, a, np.bitwise_count(divisors - 1))
    return graph.apply(Op.DIVIDE, a, b)


def _remainder(graph: Graph, a: Terms, b: Terms) -> Terms:
    low = _low_bits_of(graph, a, _known(graph, b, 1, 1 << 62, "a divisor"))
    return graph.subtract(a, graph.multiply(_divide(graph, a, b), b)) if low is None else low


def matmul(graph: Graph, a: Terms, b: Terms) -> Terms:
    columns = b.swapaxes(-1, -2) if b.ndim > 1 else b
    if a.shape[-1] != columns.shape[-1]:
        raise ValueError(f"cannot multiply matrices of shapes {a.shape} and {b.shape}")
    return graph.dot(
        a[..., None, :] if b.ndim > 1 else a, columns[..., None, :, :] if min(a.ndim, b.ndim) > 1 else columns
    )


def _apply(graph: Graph, name: str, a: Terms, *others: Terms) -> Terms:
    """The exact result of a ufunc."""
    (b,) = others or (a,)

    def less(x: Terms | int, y: Terms | int) -> Terms:
        return graph.apply(Op.LESS, x, y)

    operations: dict[str, Callable[[], Terms]] = {
        "add": lambda: graph.add(a, b),
        "subtract": lambda: graph.subtract(a, b),
        "multiply": lambda: graph.multiply(a, b),
        "matmul": lambda: matmul(graph, a, b),
        "square": lambda: graph.multiply(a, a),
        "power": lambda: reduce(graph.multiply, [a] * int(_known(graph, b, 1, 8, "an exponent").item())),
        "negative": lambda: graph.subtract(0, a),
        "positive": lambda: a,
        "invert": lambda: graph.subtract(graph.constant(-1), a),
        "absolute": lambda: graph.choose(less(a, 0), graph.subtract(0, a), a),
        "bitwise_count": lambda: graph.total(graph.field(_apply(graph, "absolute", a)[..., None], np.arange(64), 1)),
        "sign": lambda: graph.subtract(less(0, a), less(a, 0)),
        "floor_divide": lambda: _divide(graph, a, b),
        "remainder": lambda: _remainder(graph, a, b),
        "left_shift": lambda: graph.multiply(a, graph.constant(1 << _known(graph, b, 0, 62, "a shift"))),
        "right_shift": lambda: graph.apply(Op.SHIFT, a, _known(graph, b, 0, 63, "a shift")),
        "bitwise_and": lambda: _and(graph, a, b),
        "bitwise_or": lambda: graph.subtract(graph.add(a, b), _and(graph, a, b)),
        "bitwise_xor": lambda: graph.subtract(graph.add(a, b), graph.multiply(_and(graph, a, b), 2)),
        "less": lambda: less(a, b),
        "greater": lambda: less(b, a),
        "less_equal": lambda: graph.subtract(1, less(b, a)),
        "greater_equal": lambda: graph.subtract(1, less(a, b)),
        "not_equal": lambda: graph.add(less(a, b), less(b, a)),
        "equal": lambda: graph.subtract(1, graph.add(less(a, b), less(b, a))),
        "minimum": lambda: graph.choose(less(a, b), a, b),
        "maximum": lambda: graph.choose(less(a, b), b, a),
    }
    if name not in operations:
        raise NotProved(f"it uses np.{name}")
    return operations[name]()
