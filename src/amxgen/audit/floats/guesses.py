"""Makes inputs that are likely to tell two floating-point computations apart. Random bits would just overflow."""

from collections.abc import Iterator

import numpy as np

from amxgen.audit.cone import Cone
from amxgen.audit.places import PlacedGraph, bits_at, places_in, terms_at
from amxgen.audit.terms import Numbers, Op
from amxgen.isa import ElementType
from amxgen.isa.domain import Bytes
from amxgen.isa.floats import Bits, default_nan, encoded

_ROUNDS = 3
_TRIALS = 64


def float_trials(graph: PlacedGraph, cone: Cone, background: Numbers) -> Iterator[Numbers]:
    """Variables are given floats wherever they are declared or used as floats, and otherwise keep the background."""
    random, uses = np.random.default_rng(0), _uses(graph, cone)
    for kind in [_small_integers, _ordinary, _zeros, _a_few_special, _special, _of_any_size] * _ROUNDS:
        trials = background[:, random.integers(background.shape[1], size=_TRIALS)]
        for dtype, places in uses:
            bits = kind(dtype, (len(places), _TRIALS), random).astype(np.int64)
            for byte, column in enumerate(places.T):
                given = np.isin(terms_at(column), cone.variables)
                rows, low = np.searchsorted(cone.variables, terms_at(column[given])), bits_at(column[given, None])
                trials[rows] = trials[rows] & ~(0xFF << low) | (bits[given] >> 8 * byte & 0xFF) << low
        yield np.where(_are_ranged(graph, cone), background[:, :1], trials)


def _are_ranged(graph: PlacedGraph, cone: Cone) -> Bits:
    low, high = graph.limits(cone.variables)
    return np.asarray((low != 0) | (high + 1 != 1 << graph.left[cone.variables, None]))


def _uses(graph: PlacedGraph, cone: Cone) -> list[tuple[ElementType, Bytes]]:
    """The bytes of floats, a row for each."""
    operands: dict[ElementType, list[Numbers]] = {}
    for operation in cone.operations:
        operands.setdefault(operation.source, []).extend(lines.table.ravel() for lines in operation.operands)
    uses = []
    for dtype, parts in operands.items():
        terms = cone.terms[np.unique(np.concatenate(parts))]
        uses.append((dtype, graph.origins(places_in(terms[graph.ops[terms] != Op.FLOAT.value], dtype.width))))
    for array in graph.arrays:
        if array.floats and len(own := cone.variables[(cone.variables >= array.first) & (cone.variables < array.stop)]):
            variables = np.unique(own - (own - array.first) % array.parts)[:, None] + np.arange(array.parts)
            uses.append(
                (array.floats, places_in(variables, array.floats.width // array.parts).reshape(len(variables), -1))
            )
    return uses


def _small_integers(dtype: ElementType, shape: tuple[int, int], random: np.random.Generator) -> Bits:
    return encoded(random.integers(-2, 4, shape), dtype)


def _ordinary(dtype: ElementType, shape: tuple[int, int], random: np.random.Generator) -> Bits:
    return encoded(random.standard_normal(shape), dtype)


def _of_any_size(dtype: ElementType, shape: tuple[int, int], random: np.random.Generator) -> Bits:
    reach = min(1 << dtype.exponent_bits - 1, 200)
    return encoded(np.ldexp(random.standard_normal(shape), random.integers(-reach, reach, shape[1])), dtype)


def _zeros(dtype: ElementType, shape: tuple[int, int], random: np.random.Generator) -> Bits:
    """Signed zeros. A sum of zeros is −0 only if every product is, so some trials give a whole stretch one sign."""
    places = np.arange(shape[0])[:, None]
    negative = (places < random.integers(shape[0] + 1, size=shape[1])) ^ (random.random(shape[1]) < 0.5)
    negative[:, :4] = (places < shape[0] // 2) * [1, 1, 0, 0] | (places >= shape[0] // 2) * [1, 0, 1, 0]
    negative[:, 4:16] = random.random(12) < 0.5
    negative[:, shape[1] // 2 :] = random.random((shape[0], shape[1] - shape[1] // 2)) < 0.5
    return encoded(np.where(negative, -0.0, 0.0), dtype)


def _special(dtype: ElementType, shape: tuple[int, int], random: np.random.Generator) -> Bits:
    infinity, one = (int(encoded(value, dtype)) for value in (np.inf, 1.0))
    pool = [0, 1, one, one + 1, infinity - 1, infinity, infinity + 1, default_nan(dtype) + 1]
    return random.choice(np.array(pool + [bits | 1 << dtype.bits - 1 for bits in pool], dtype.numpy), shape)


def _a_few_special(dtype: ElementType, shape: tuple[int, int], random: np.random.Generator) -> Bits:
    few = random.random(shape) * shape[0] < 2
    return np.where(few, _special(dtype, shape, random), _ordinary(dtype, shape, random))
