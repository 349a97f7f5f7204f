"""Normal forms may miss an equality, but must never claim a false one."""

import numpy as np
import pytest

from amxgen.audit.bounds import Bounds
from amxgen.audit.comparison import compare
from amxgen.audit.cone import Cone
from amxgen.audit.polynomials import Normaliser
from amxgen.audit.requirement import Agreement, Difference, Requirement, Undecided
from amxgen.audit.terms import Graph, Op, low_bits
from amxgen.dsl import u16


@pytest.fixture
def graph():
    return Graph()


def variables(graph, count, bits=16):
    return [graph.variables(f"v{number}", (1,), bits, is_input=True) for number in range(count)]


def random_terms(graph, random):
    constants = graph.constant([0, 1, 2, 255, 256, 1 << 15, 1 << 16, -1])
    pool = np.concatenate([*variables(graph, 2), *variables(graph, 1, bits=8), constants])
    for _ in range(3):
        a, b, c, d = random.choice(pool, (4, 24))
        low, count = random.choice([0, 0, 1, 8, 15], 24), random.choice([1, 7, 8, 16, 17, 32], 24)
        made = [graph.add(a, b), graph.subtract(a, c), graph.multiply(b, d), graph.field(a, low, count)]
        made += [graph.apply(Op.SHIFT, b, low), graph.apply(Op.LESS, c, d)[:4], graph.wrap(c, 16, True)[:8]]
        made += [graph.dot(np.stack([a, b], 1), np.stack([d, c], 1)), graph.lookup(c[:4], a[:4])]
        pool = np.unique(np.concatenate([pool, *made]))
    return pool


@pytest.mark.parametrize("bits", [1, 8, 13, 16, 32, 64])
@pytest.mark.parametrize("seed", range(2))
def test_terms_with_one_normal_form_have_one_value(graph, bits, seed):
    random = np.random.default_rng([seed, bits])
    pool = random_terms(graph, random)
    cone = Cone(graph, pool)
    trials = np.hstack([random.integers(1 << 16, size=(3, 48)), random.choice([0, 1, 1 << 15, 65535], (3, 32))])
    values = cone.evaluate(trials & (1 << graph.left[cone.variables][:, None]) - 1) & low_bits(bits)
    i, j = np.triu_indices(len(pool), 1)
    same = ~Normaliser(graph).differences(pool[i], pool[j], bits)
    assert same.sum() > 20
    assert np.array_equal(values[i[same]], values[j[same]])


@pytest.mark.parametrize("seed", range(3))
def test_values_keep_within_their_bounds(graph, seed):
    random = np.random.default_rng(seed)
    pool = random_terms(graph, random)
    cone, bounds = Cone(graph, pool), Bounds(graph)
    values = cone.evaluate(random.choice([0, 1, 1 << 15, 65535], (3, 99)) & (1 << graph.left[cone.variables, None]) - 1)
    for low, high in (0, 255), (-(1 << 16), 1 << 16), (-(1 << 31), (1 << 31) - 1), (0, (1 << 32) - 1):
        inside = bounds.within(pool, low, high)
        assert 0 < inside.sum() < len(pool)
        assert low <= values[inside].min() <= values[inside].max() <= high


def test_karatsuba_is_the_schoolbook_product(graph):
    a0, a1, b0, b1 = variables(graph, 4)
    ends = graph.add(graph.multiply(a0, b0), graph.multiply(a1, b1))
    halves = graph.multiply(graph.wrap(graph.add(a0, a1), 16, True), graph.wrap(graph.add(b1, b0), 16, False))
    schoolbook = graph.dot(np.stack([a0, a1], 1), np.stack([b1, b0], 1))
    assert compare(graph, graph.subtract(halves, ends), schoolbook, Requirement(u16, 16)) == Agreement(1, 0)
    assert isinstance(compare(graph, graph.subtract(halves, ends), schoolbook, Requirement(u16, 17)), Difference)


def test_a_wrap_before_a_shift_matters_only_in_the_high_bits(graph):
    product = graph.multiply(*variables(graph, 2))
    wrapped, exact = graph.shift(graph.wrap(product, 16, False), 3), graph.shift(product, 3)
    assert compare(graph, wrapped, exact, Requirement(u16, 13)) == Agreement(1, 0)
    assert isinstance(compare(graph, wrapped, exact, Requirement(u16, 14)), Difference)
    assert Cone(graph, wrapped).degree(13) == (2, 3)
    assert Cone(graph, wrapped).degree(14) is None


def test_an_error_in_the_top_bit_of_one_product_is_found(graph):
    x, y, z = variables(graph, 3)
    outcome = compare(graph, graph.add(z, graph.multiply(graph.multiply(x, y), 1 << 15)), z, Requirement(u16, 16))
    assert (outcome.got, outcome.wanted, outcome.example.elements) == (1 << 15, 0, {"v0[0]": 1, "v1[0]": 1})


def test_an_error_for_one_value_in_one_lane_is_found(graph):
    r = graph.variables("r", (96,), 16, is_input=True)
    halved, wrong = graph.shift(r, 1), graph.apply(Op.DIVIDE, r, 2)
    assert compare(graph, wrong, halved, Requirement(u16, 16)) == Agreement(96, 96)
    rare = graph.multiply(graph.apply(Op.LESS, 54320, r[70:71]), graph.apply(Op.LESS, r[70:71], 54322))
    wrong[70:71] = graph.add(wrong[70:71], rare)
    outcome = compare(graph, wrong, halved, Requirement(u16, 16))
    assert (outcome.position, outcome.example.elements) == (70, {"r[70]": 54321})


def test_the_same_function_of_another_lane_is_not_lane_wise(graph):
    r = graph.variables("r", (64,), 16, is_input=True)
    assert isinstance(
        compare(graph, graph.apply(Op.DIVIDE, r[::-1], 2), graph.shift(r, 1), Requirement(u16, 16)), Difference
    )


def test_an_equality_beyond_the_method_is_left_open(graph):
    total = graph.add(*variables(graph, 2))
    vanishing = graph.multiply(graph.multiply(total, graph.add(total, 1)), 1 << 15)
    assert isinstance(compare(graph, vanishing, np.zeros(1, np.int64), Requirement(u16, 16)), Undecided)


def test_a_long_chain_of_shifts(graph):
    x, y = variables(graph, 2)
    ends = []
    for order in 1, -1:
        ends.append(x)
        for _ in range(250):
            ends[-1] = graph.shift(graph.wrap(graph.add(*[ends[-1], y][::order]), 16, False), 1)
    assert compare(graph, *ends, Requirement(u16, 16)) == Agreement(1, 0)
