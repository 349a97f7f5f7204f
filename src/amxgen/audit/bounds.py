"""Bounds the values of terms, to show that a 32-bit sum of small products cannot wrap."""

import numpy as np
from numpy.typing import NDArray

from amxgen.audit.terms import Graph, Numbers, Op, Terms, grown

_EXACT = 2.0**50  # up to here floats count exactly; beyond, a limit is NaN, which spreads and satisfies nothing


class Bounds:
    """Works through the graph only as far as it is asked."""

    def __init__(self, graph: Graph) -> None:
        self._graph, self._batches_done = graph, 0
        self._limits = np.zeros((0, 2))

    def within(self, terms: Terms, low: int, high: int) -> NDArray[np.bool_]:
        graph = self._graph
        self._limits = grown(self._limits, graph.size)
        for op, start, stop in graph.batches[self._batches_done :]:
            limits = self._of(op, graph.left[start:stop], graph.right[start:stop])
            self._limits[start:stop] = np.where((np.abs(limits) < _EXACT).all(axis=1, keepdims=True), limits, np.nan)
        self._batches_done = len(graph.batches)
        return np.asarray((self._limits[terms, 0] >= low) & (self._limits[terms, 1] <= high))

    def _of(self, op: Op, left: Numbers, right: Numbers) -> NDArray[np.float64]:
        limits, sequences = self._limits, self._graph.sequences
        match op:
            case Op.CONSTANT:
                return np.outer(left, [1.0, 1.0])
            case Op.VARIABLE | Op.FIELD:
                return np.outer(2.0 ** (left if op is Op.VARIABLE else right & 63) - 1, [0, 1])
            case Op.ADD | Op.SUBTRACT:
                return limits[left] + (limits[right] if op is Op.ADD else -limits[right, ::-1])
            case Op.SHIFT:
                return np.floor(limits[left] / 2.0 ** right[:, None])
            case Op.MULTIPLY:
                return _products(limits[left], limits[right])
            case Op.DOT:
                products = (
                    _products(limits[sequences[a]], limits[sequences[b]]) for a, b in zip(left, right, strict=True)
                )
                return np.array([one.sum(axis=0) if np.abs(one).sum() < _EXACT else [np.nan] * 2 for one in products])
        return np.full((len(left), 2), np.nan)


def _products(a: NDArray[np.float64], b: NDArray[np.float64]) -> NDArray[np.float64]:
    corners = (a[:, :, None] * b[:, None, :]).reshape(-1, 4)
    return np.stack([corners.min(axis=1), corners.max(axis=1)], axis=1)
