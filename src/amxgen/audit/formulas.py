"""Restates NumPy's computing functions, such as `np.sum` and `np.einsum`, on symbolic arrays.

Each takes `lift`, a function that makes an argument symbolic, before NumPy's own arguments.
"""

from collections import Counter
from collections.abc import Callable
from functools import partial, reduce
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple
from numpy.lib.stride_tricks import sliding_window_view

from amxgen.audit.terms import NotProved, Terms

if TYPE_CHECKING:
    from amxgen.audit.arrays import SymbolicArray

Lift = Callable[[Any], "SymbolicArray"]
Axes = int | tuple[int, ...] | None


def _axes_last(array: "SymbolicArray", axis: Axes) -> Terms:
    """The chosen axes as one, after the others."""
    axes = normalize_axis_tuple(tuple(range(array.ndim)) if axis is None else axis, array.ndim)
    moved = np.moveaxis(array.terms, axes, range(-len(axes), 0))
    return moved.reshape(*moved.shape[: array.ndim - len(axes)], -1)


def _sum(lift: Lift, a: Any, axis: Axes = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    array = lift(a)
    total = array.graph.total(_axes_last(array, axis))
    like = np.zeros(array.shape, array.dtype).sum(axis, dtype, keepdims=keepdims)
    return array.wrapped(np.reshape(total, like.shape), like.dtype)


def _mean(lift: Lift, a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    total = _sum(lift, a, axis, keepdims=keepdims)
    return total / (lift(a).size // total.size)


def _extreme(ufunc: Any, lift: Lift, a: Any, axis: Axes = None, *, keepdims: bool = False) -> Any:
    array = lift(a)
    extreme = reduce(ufunc, array.holding(np.moveaxis(_axes_last(array, axis), -1, 0)))
    return extreme.reshape(np.zeros(array.shape).max(axis, keepdims=True).shape) if keepdims else extreme


def _cumsum(lift: Lift, a: Any, axis: int | None = None) -> Any:
    array: Any = lift(a)
    array = array if array.dtype.kind == "f" else array.astype(np.int64)
    return np.stack(list(accumulate(array.ravel() if axis is None else np.moveaxis(array, axis, 0))), axis or 0)


def _where(lift: Lift, condition: Any, x: Any, y: Any) -> Any:
    test, sides = lift(condition).astype(bool), (lift(x), lift(y))
    dtype = np.result_type(*(one if type(one) is int else side.dtype for one, side in zip((x, y), sides, strict=True)))
    if test.graph.is_constant(test.terms).all():
        return test.wrapped(np.where(test.terms, sides[0].terms, sides[1].terms), dtype)
    return test.wrapped(test.graph.choose(test.terms, sides[0].terms, sides[1].terms), dtype)


def _clip(lift: Lift, a: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None) -> Any:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if type(low) is type(high) is int and low <= high and (array := lift(a)).dtype == np.int64:
        return array.holding(array.graph.clamp(array.terms, low, high))  # as a saturating instruction has it
    raised: Any = lift(a) if low is None else np.maximum(lift(a), low)
    return raised if high is None else np.minimum(raised, high)


def _pad(lift: Lift, array: Any, pad_width: Any, mode: Any = "constant") -> Any:
    if mode not in ("constant", "wrap", "edge", "reflect", "symmetric"):
        raise NotProved(f"it pads in the mode {mode}")
    return lift(array).holding(np.pad(lift(array).terms, pad_width, mode))


def _filled(value: int, lift: Lift, a: Any, dtype: Any = None, *, shape: Any = None) -> Any:
    return lift(np.full(a.shape if shape is None else shape, value, dtype or a.dtype))


def _dots(a: "SymbolicArray", b: "SymbolicArray", left: Terms, right: Terms) -> Any:
    return a.wrapped(a.graph.dot(left, right), np.result_type(a.dtype, b.dtype))


def _convolve(lift: Lift, a: Any, v: Any, mode: str = "full") -> Any:
    short, long = sorted((lift(a), lift(v)), key=len)
    windows = sliding_window_view(np.pad(long.terms, len(short) - 1), len(short))
    start, count = {
        "full": (0, len(windows)),
        "same": ((len(short) - 1) // 2, len(long)),
        "valid": (len(short) - 1, len(long) - len(short) + 1),
    }[mode]
    return _dots(short, long, windows[start : start + count], short.terms[::-1])


def _dot(lift: Lift, a: Any, b: Any) -> Any:
    x, y = lift(a), lift(b)
    if max(x.ndim, y.ndim) > 2:
        raise NotProved("it uses np.dot on more than two axes")
    return x @ y if x.ndim and y.ndim else x * y


def _einsum(lift: Lift, subscripts: str, *operands: Any, optimize: object = False) -> Any:
    if "." in subscripts or len(operands) > 2:
        raise NotProved("it uses np.einsum with an ellipsis, or with more than two operands")
    given, arrow, kept = subscripts.replace(" ", "").partition("->")
    counts = Counter(given.replace(",", ""))
    kept = kept if arrow else "".join(sorted(label for label, count in counts.items() if count == 1))
    order = kept + "".join(label for label in counts if label not in kept)
    arrays, sides = [lift(operand) for operand in operands], []
    for labels, array in zip(given.split(","), arrays, strict=True):
        own = np.einsum(f"{labels}->{''.join(label for label in order if label in labels)}", array.terms)
        sides.append(np.expand_dims(own, [n for n, label in enumerate(order) if label not in labels]))
    summed = np.broadcast_shapes(*(side.shape for side in sides))[len(kept) :]
    sides = [np.broadcast_to(s, s.shape[: len(kept)] + summed).reshape(*s.shape[: len(kept)], -1) for s in sides]
    if len(arrays) == 1:
        return arrays[0].wrapped(arrays[0].graph.total(sides[0]), arrays[0].dtype)
    return _dots(arrays[0], arrays[1], sides[0], sides[1])


def _tensordot(lift: Lift, a: Any, b: Any, axes: Any = 2) -> Any:
    x, y = lift(a), lift(b)
    of_x, of_y = (range(x.ndim - axes, x.ndim), range(axes)) if isinstance(axes, int) else axes
    left, right = (_axes_last(side, tuple(np.atleast_1d(own))) for side, own in ((x, of_x), (y, of_y)))
    return _dots(x, y, left.reshape(*left.shape[:-1], *[1] * (right.ndim - 1), -1), right)


def _searchsorted(lift: Lift, a: Any, v: Any, side: str = "left") -> Any:
    table, keys = np.asarray(a), lift(v)[..., None]
    if (table[1:] < table[:-1]).any():
        raise NotProved("it searches a table that is not sorted")
    return _sum(lift, keys > table if side == "left" else keys >= table, -1)


FORMULAS: dict[object, Callable[..., Any]] = {
    np.sum: _sum,
    np.mean: _mean,
    np.max: partial(_extreme, np.maximum),
    np.min: partial(_extreme, np.minimum),
    np.cumsum: _cumsum,
    np.count_nonzero: lambda lift, a, axis=None: _sum(lift, lift(a).astype(bool), axis),
    np.where: _where,
    np.clip: _clip,
    np.pad: _pad,
    np.zeros_like: partial(_filled, 0),
    np.ones_like: partial(_filled, 1),
    np.append: lambda lift, a, b: np.concatenate([lift(a).ravel(), lift(b).ravel()]),
    np.outer: lambda lift, a, b: lift(a).reshape(-1, 1) * lift(b).ravel(),
    np.convolve: _convolve,
    np.dot: _dot,
    np.einsum: _einsum,
    np.tensordot: _tensordot,
    np.inner: partial(_tensordot, axes=(-1, -1)),
    np.searchsorted: _searchsorted,
}
