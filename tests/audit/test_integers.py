"""Checks the provers over the integers and over bit vectors against every input of small random expressions."""

import random
from itertools import product

import numpy as np
import pytest

from amxgen.audit.bit_vectors import solve
from amxgen.audit.cone import Cone
from amxgen.audit.integers.prover import IntegerProver
from amxgen.audit.integers.translation import Translation
from amxgen.audit.requirement import Requirement
from amxgen.audit.terms import Graph, Op
from amxgen.dsl import i8
from amxgen.ir.promises import Limits, Promise

SEEDS = range(30)


class Drawn:
    """Terms on three variables, with their values on every legal input. Some are reductions, right or nearly so."""

    def __init__(self, seed):
        graph = self.graph = Graph()
        pick = random.Random(seed).choice
        ranges = [pick([Limits(-9, 9), Limits(0, 15), Limits(-128, -120), Limits(120, 131)]) for _ in range(3)]
        variables = [graph.variables(f"v{n}", (1,), 8, is_input=True, limits=one) for n, one in enumerate(ranges)]
        terms = [graph.wrap(one, 8, limits.low < 0) for one, limits in zip(variables, ranges, strict=True)]

        def number():
            return graph.constant([pick([1, 2, 3, 4, 7, 16, 17, -5, -16, 241, 256, 2**61])])

        def barrett(v):
            return graph.subtract(v, graph.multiply(graph.shift(graph.multiply(v, pick([36, 37])), 8), 7))

        def montgomery(v):
            m = graph.wrap(graph.multiply(v, pick([7, 7, 9])), 4, True)
            return graph.subtract(graph.shift(v, 4), graph.shift(graph.multiply(m, 7), 4))

        def table(size):
            return np.concatenate([pick([number, number, lambda: pick(terms)])() for _ in range(size)])

        makers = [
            lambda a, b: pick([graph.add, graph.subtract, graph.multiply])(a, b),
            lambda a, b: pick([graph.add, graph.multiply])(a, number()),
            lambda a, b: graph.wrap(a, pick([4, 8]), pick([False, True])),
            lambda a, b: graph.field(a, pick([0, 1, 4]), pick([1, 4, 8])),
            lambda a, b: graph.shift(a, pick([1, 3, 4])),
            lambda a, b: graph.apply(Op.DIVIDE, a, pick([3, 7])),
            lambda a, b: graph.apply(pick([Op.LESS, Op.LESS, Op.AND]), a, b),
            lambda a, b: graph.dot(table(size := pick([2, 6])), table(size))[None],
            lambda a, b: graph.lookup(table(4), pick([a, graph.search(table(4), a)])),
            lambda a, b: barrett(a),
            lambda a, b: montgomery(a),
        ]
        for _ in range(24):
            terms.append(pick(makers)(pick(terms[-6:]), pick(terms)))
        self.terms = np.concatenate(terms)
        inputs = np.array(list(product(*(range(low, high + 1) for low, high in ranges)))).T
        self.values = Cone(graph, self.terms).evaluate(inputs)


@pytest.mark.parametrize("thorough", [False, True])
def test_every_value_lies_in_its_interval(thorough):
    for seed in SEEDS[: 6 if thorough else None]:
        drawn = Drawn(seed)
        forms = Translation(drawn.graph, thorough=thorough)
        for term, values in zip(drawn.terms.tolist(), drawn.values.tolist(), strict=True):
            form = forms.exact(forms.form(term))
            assert not forms.is_within(form, min(values) + 1, max(values)), seed
            assert not forms.is_within(form, min(values), max(values) - 1), seed
            assert form.low <= min(values) <= max(values) <= form.high, seed


@pytest.mark.parametrize("thorough", [False, True])
def test_whatever_is_proved_equal_or_congruent_is_so(thorough):
    proofs = 0
    for seed in SEEDS[: 3 if thorough else 8]:
        drawn = Drawn(seed)
        prover, graph = IntegerProver(drawn.graph, thorough=thorough), drawn.graph
        for i, j, (factor, modulus) in product(
            range(3, 27, 1 + 2 * thorough), range(27), [(1, None), (1, 7), (4, 7), (1, 16)]
        ):
            requirement = Requirement(i8, 8, Promise(modulus))
            wanted = int(graph.multiply(drawn.terms[j], factor))
            if i != j and prover.proves(int(drawn.terms[i]), wanted, requirement):
                proofs += 1
                assert not requirement.broken(drawn.values[i], factor * drawn.values[j]).any(), (seed, i, j)
    assert proofs > 20


def test_the_solver_proves_a_tight_bound_and_breaks_a_tighter_one():
    for seed in SEEDS[:12]:
        drawn = Drawn(seed)
        for term, values in zip(drawn.terms[4:20:5], drawn.values[4:20:5].astype(np.int8).tolist(), strict=True):
            pairs, low, high = np.array([[term, 0]]), min(values), max(values)
            tight, tighter = (Requirement(i8, 8, Promise(None, Limits(low, top))) for top in (high, high - 1))
            assert solve(drawn.graph, pairs, np.arange(1), tight)[0].tolist() == [0]
            assert solve(drawn.graph, pairs, np.arange(1), tighter)[1].got == high
