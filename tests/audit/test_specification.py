"""A specification run on symbols must mean what it means on numbers, or be refused."""

from types import SimpleNamespace

import numpy as np
import pytest

from amxgen.audit.cone import Cone
from amxgen.audit.specification import execute_specification
from amxgen.audit.terms import Graph, NotProved
from amxgen.dsl import i16, u16

TABLE = (5, 900, 900, 40000)


def filled_in_a_loop(a, b):
    out = np.zeros(8, dtype=np.int64)
    for i in range(4):
        for j in range(6):
            out[(i + j) % 8] += a[0, j] * b[i, 1]
    return out


def through_views(a, b):
    rows, first = a[1:], a[0, 0]
    kept = first
    rows += b[:-1]
    first += 1
    a[0] *= kept
    return a


FOLLOWED = {
    "matrices": lambda a, b: a @ b.T + (a.T @ b)[:4, :4],
    "vectors": lambda a, b: np.concatenate([a @ b[0], a[:, 0] @ b, [a[0] @ b[1]], np.dot(a, b[2])]),
    "batches": lambda a, b: a.reshape(2, 2, 6) @ b.reshape(2, 6, 2),
    "convolutions": lambda a, b: np.hstack(
        [np.convolve(a[0], b[1, :n], mode) for mode in ("full", "same", "valid") for n in (3, 4)]
    ),
    "einsum": lambda a, b: (
        np.einsum("ij,kj->ki", a, b) + np.einsum("ij,ik", a[:, :4], b[:, :4]) + np.einsum("ii", a[:, :4])
    ),
    "outer": lambda a, b: np.outer(a[0], b) - np.append(a, b[:0]),
    "moves": lambda a, b: np.roll(np.flip(a, 1), 2) + np.triu(b) + np.pad(a[1:, 2:], ((1, 0), (1, 1))),
    "indices": lambda a, b: a[np.arange(4)[:, None], (np.arange(6) * 5) % 6] + np.take(b, [1, 0, 3, 3], axis=0),
    "kept axes": lambda a, b: a.max(axis=1, keepdims=True) - np.min(b, keepdims=True) + b,
    "sums": lambda a, b: a.sum(axis=0) + np.sum(b, 1, keepdims=True) + a.sum() + np.cumsum(b, 1),
    "lists": lambda a, b: np.sum([t < a for t in TABLE], axis=0) + np.array([row * 2 for row in b]),
    "shifts": lambda a, b: (a * b + 4 >> 3) + (a << 50 >> 52) + (a - b) // 8 + (a - b) // 7 + (a - b) % 7 + a % 1024,
    "bits": lambda a, b: (a & b) + (a | 5) * (a ^ b) + (~a & 255) + (a & -8),
    "comparisons": lambda a, b: (a == b) * 1 + 2 * (a != 0) + 4 * (a <= b) + 8 * ~(a >= 9) + 16 * ((a > 5) + (b > 5)),
    "choices": lambda a, b: (
        np.where(a & 1, -b, b) + np.clip(a, -5, 300) + abs(a) * np.sign(a) + np.maximum(a, b).min(0)
    ),
    "types": lambda a, b: (
        (a.astype(np.uint8) * 3 >> 1) + (b.astype(np.int16) + a.astype(np.int16) >> 9) + (b.astype(np.uint8) < 300)
    ),
    "powers": lambda a, b: a**3 + np.square(b),
    "tables": lambda a, b: np.array(TABLE)[b & 3] + np.searchsorted(TABLE, b) + np.count_nonzero(a > 0, axis=0),
    "loops": filled_in_a_loop,
    "views": through_views,
}
REFUSED = {
    "np.sort": lambda a, b: np.sort(a),
    "np.divide": lambda a, b: (a / 2).astype(int),
    "float64": lambda a, b: (a * 0.5).astype(int),
    "uint64": lambda a, b: a.astype(np.uint64) >> np.uint64(3),
    "needs the value of an input": lambda a, b: a if a[0, 0] else b,
    "a shift that is not a constant": lambda a, b: a >> b,
    ".tolist": lambda a, b: a.tolist(),
}


def run(function, shape):
    graph = Graph()
    buffers = [SimpleNamespace(name="a", dtype=i16), SimpleNamespace(name="b", dtype=u16)]
    output, specification = SimpleNamespace(name="out", shape=shape, dtype=u16), SimpleNamespace(function=function)
    kernel = SimpleNamespace(inputs=buffers, outputs=[output], specification=specification)
    inputs = {name: graph.variables(name, (4, 6), 16, is_input=True) for name in "ab"}
    return graph, execute_specification(graph, kernel, inputs)["out"]


@pytest.mark.parametrize("name", FOLLOWED)
def test_it_agrees_with_numpy(name):
    random = np.random.default_rng(0)
    for words in random.integers(1 << 16, size=48), random.choice([0, 1, 5, 900, 1 << 15, 65535], 48):
        a, b = words.reshape(2, 4, 6)
        expected = FOLLOWED[name](a.astype(np.int16).astype(np.int64), b.copy())
        graph, terms = run(FOLLOWED[name], expected.shape)
        cone = Cone(graph, terms)
        values = cone.evaluate(words[cone.variables - graph.arrays[0].first, None])
        assert np.array_equal(values.reshape(expected.shape), expected)


@pytest.mark.parametrize("reason", REFUSED)
def test_the_rest_is_refused_with_the_reason(reason):
    with pytest.raises(NotProved, match=reason):
        run(REFUSED[reason], (4, 6))
