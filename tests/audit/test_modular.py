"""Ranges, congruences and bounds: right reductions are proved, and wrong ones fail with a legal input that shows it."""

import re
from pathlib import Path

import numpy as np
import pytest

from amxgen.audit import Check, Status, bit_vectors, witnesses
from amxgen.audit.claims import prove_claims
from amxgen.audit.requirement import Agreement, Difference, Undecided
from amxgen.codegen.compile import Plan
from amxgen.dsl import i16, i32, kernel, lookup, outer, search, select, u16, wide_product
from amxgen.ir.interpreter import interpret
from amxgen.ir.wrong_elements import first_difference
from amxgen.models import M1
from amxgen.workflows.catalogue import find_kernel, find_kernels
from proving import decide_clean, findings_of_trace, first_failed_trial

CASES = Path(__file__).parents[1] / "cases"
RIGHT = find_kernels([str(CASES / "modular/prove_small.py"), str(CASES / "modular/misc_audit.py")])
Q = 3329
WIDEST = 3 * Q // 2  # for add_and_barrett, which gives q instead of 0 where a + b = −3q


def shown_by(traced, example):
    """What is wrong on that input. The interpreter refuses one that is not legal."""
    inputs = {one.name: np.full(one.shape, example.fill) for one in traced.inputs}
    for element, value in example.elements.items():
        name, *subscripts = re.split(r"[][]+", element)[:-1]
        inputs[name][tuple(map(int, subscripts))] = value
    inputs = {one.name: inputs[one.name].astype(one.dtype.numpy) for one in traced.inputs}
    return first_difference(traced, interpret(traced, inputs).outputs, traced.expected(inputs))


@pytest.mark.parametrize("definition", RIGHT, ids=lambda definition: definition.name)
def test_the_reductions_of_lattice_code_are_proved(definition):
    findings = findings_of_trace(definition.trace(), Plan(), M1)
    assert {finding.status for finding in findings.values()} == {Status.PROVED}, findings


@pytest.mark.parametrize("case", ["modular/overflow_ntt.py", "rare.py"])
def test_a_rare_failure_comes_with_its_input(case):
    traced = find_kernel(str(CASES / case)).trace()
    assert first_failed_trial(traced) is None
    finding = findings_of_trace(traced, Plan(), M1)[Check.CORRECTNESS]
    assert finding.status is Status.FAILED
    assert shown_by(traced, finding.examples[0])


def lanes(body, formula, given, dtype=i16, **promise):
    """A kernel on two vectors, whose lanes are `given` to lie within some limits."""

    def sample(k):
        out = k.output("out", 32, dtype=dtype, **promise)
        a, b = (k.input(name, 32, dtype=dtype, within=given) for name in "ab")
        k.spec(formula)
        out[:] = body(k, a, b)

    return kernel(sample)().trace()


def signed(number):
    return (number + 2**15) % 2**16 - 2**15


def montgomery(q, inverse=None):
    inverse = signed(inverse or pow(q, -1, 2**16))
    return lambda k, a, b: a.times(b, shift=16) - (a * b * inverse).times(q, shift=16)


def by_constant(q, w):
    """With its twisted copy worked out beforehand. An even w makes the two shifts differ in form."""
    return lambda k, a, b: a.times(w, shift=16) - (a * signed(w * pow(q, -1, 2**16))).times(q, shift=16)


def add_and_barrett(k, a, b):
    v = a + b + 2 * Q
    return v - v.times(20159, shift=26) * Q


def subtract_by_table(k, a, b):
    v = a + b
    return v - lookup(k.constant([0] + [Q] * 31, i16), search(k.constant([-(2**15)] + [Q] * 31, i16), v))


def in_32_bits(k, a, b):
    total = k.accumulator(i32, factors=i16)
    total += wide_product(a, b)
    total -= wide_product(total.narrow(i16) * -3327, Q)
    return total.narrow(i16, shift=16)


def larger_magnitude(k, a, b):
    x, y = select(a < 0, -a, a), select(b < 0, -b, b)
    return select(x > y, x, y)


def over_r(q):
    return lambda a, b: a * b * pow(2**16, -1, q)


def sum_mod_q(a, b):
    return (a + b) % Q


PROVED = {
    "Barrett after a sum": (add_and_barrett, sum_mod_q, WIDEST, {}),
    **{f"Montgomery mod {q}": (montgomery(q), over_r(q), q, {"modulo": q, "within": q}) for q in (7, Q, 12289, 32749)},
    "Montgomery by an even constant": (by_constant(Q, 1044), lambda a, b: over_r(Q)(a, 1044), None, {"modulo": Q}),
    "Montgomery in 32 bits": (in_32_bits, over_r(Q), 9 * Q, {"modulo": Q, "within": 15_362}),
    "a conditional subtraction": (lambda k, a, b: select(a + b >= Q, a + b - Q, a + b), sum_mod_q, (0, Q - 1), {}),
    "one by a table": (subtract_by_table, sum_mod_q, (0, Q - 1), {}),
    "a conditional addition": (lambda k, a, b: a - b - ((a - b) >> 15) * Q, lambda a, b: (a - b) % Q, (0, Q - 1), {}),
    "Barrett's product": (
        lambda k, a, b: (a + b) * 1234 - (a + b).high(round(1234 * 2**15 / Q)) * Q,
        lambda a, b: (a + b) * 1234,
        16_000,
        {"modulo": Q, "within": Q},
    ),
    "NEON's halving Montgomery": (
        lambda k, a, b: a.times(b, shift=15) - (a * b * -3327).times(Q, shift=15) >> 1,
        over_r(Q),
        Q,
        {"modulo": Q, "within": Q},
    ),
    "the textbook's Montgomery, which adds": (
        lambda k, a, b: a.times(b, shift=16) + (a * b * 3327).reinterpret(u16).times(Q, shift=16) + (a * b != 0),
        over_r(Q),
        (0, Q),
        {"modulo": Q, "within": 2 * Q},
    ),
    "a norm": (larger_magnitude, lambda a, b: np.maximum(abs(a), abs(b)), Q, {}),
    "a maximum": (lambda k, a, b: select(a > b, a, b), np.maximum, None, {}),
    "a range without zero": (lambda k, a, b: a + b - Q, sum_mod_q, (2000, 3000), {}),
}


@pytest.mark.parametrize("name", PROVED)
def test_a_reduction_written_by_hand_is_proved(name):
    body, formula, given, promise = PROVED[name]
    assert isinstance(decide_clean(lanes(body, formula, given, **promise)), Agreement)


FAILED = {
    "a range that is one too wide": (add_and_barrett, sum_mod_q, WIDEST + 1, {}),
    "a wrong inverse": (montgomery(Q, -3325), over_r(Q), Q, {"modulo": Q}),
    "a bound that is one too tight": (lambda k, a, b: a + b, lambda a, b: a + b, 1000, {"within": 1999}),
    "a rare wrap": (lambda k, a, b: a + b, lambda a, b: a + b, 2**14, {"modulo": Q}),
    "> for >=": (lambda k, a, b: select(a + b > Q, a + b - Q, a + b), sum_mod_q, (0, Q - 1), {}),
    "a range without zero": (lambda k, a, b: a + b - Q, sum_mod_q, (1664, 3000), {}),
    "one pair of values": (lambda k, a, b: a + ((a == 77) & (b == -1234)), lambda a, b: a, Q, {"modulo": Q}),
}


@pytest.mark.parametrize("name", FAILED)
def test_a_wrong_one_fails_on_a_legal_input(name):
    body, formula, given, promise = FAILED[name]
    traced = lanes(body, formula, given, **promise)
    outcome = decide_clean(traced)
    assert isinstance(outcome, Difference)
    assert f"is {outcome.got}," in shown_by(traced, outcome.example)


def test_unsigned_lanes_have_ranges_too():
    traced = lanes(lambda k, a, b: a - b + (a < b) * Q, lambda a, b: (a - b) % Q, Q - 1, dtype=u16, within=Q - 1)
    assert isinstance(decide_clean(traced), Agreement)


def butterflies(given, layers=3):
    """The first layers of the reference implementation's NTT, which reduces products but not sums."""

    def sample(k):
        n, rows = 1 << layers, 1 << layers
        out = k.output("out", n, 32, dtype=i16, modulo=Q)
        a = k.input("a", n, 32, dtype=i16, within=given)
        zetas = [pow(17, int(f"{i:07b}"[::-1], 2), Q) for i in range(2 * n)]
        k.spec(lambda a: np.array([[pow(zetas[n + i], 2 * j, Q) for j in range(n)] for i in range(n)]) @ a)
        r, zeta = list(a), iter(zetas[1:])
        while rows := rows // 2:
            for start in range(0, n, 2 * rows):
                times_zeta = by_constant(Q, (next(zeta) * 2**16 + Q // 2) % Q - Q // 2)
                for j in range(start, start + rows):
                    t = times_zeta(k, r[j + rows], None)
                    r[j], r[j + rows] = r[j] + t, r[j] - t
        for j in range(n):
            out[j] = r[j]

    return kernel(sample)().trace()


def test_lazy_butterflies_are_proved_until_their_sums_can_wrap():
    assert isinstance(decide_clean(butterflies(25_000)), Agreement)
    traced = butterflies(29_000)
    assert shown_by(traced, decide_clean(traced).example)


def lazy_sum(terms):
    """Each term is at most 1,833, so 17 fit in 16 bits, and 18 overflow only if all are near that."""

    def sample(k):
        out = k.output("out", 32, dtype=i16, modulo=Q)
        a, b = (k.input(name, terms, 32, dtype=i16, within=Q) for name in "ab")
        k.spec(lambda a, b: over_r(Q)(a, b).sum(axis=0))
        out[:] = sum(montgomery(Q)(k, u, v) for u, v in zip(a, b, strict=True))

    return kernel(sample)().trace()


def test_a_lazy_sum_of_reduced_products_is_proved_or_its_overflow_found_or_named(monkeypatch):
    assert isinstance(decide_clean(lazy_sum(17)), Agreement)
    assert shown_by(lazy_sum(18), decide_clean(lazy_sum(18)).example)
    monkeypatch.setattr(witnesses, "_MAX_UNIFORM_WORK", 0)
    monkeypatch.setattr(bit_vectors, "_MAX_NODES", 100)
    assert "a value may overflow: it is only shown to be from -330" in decide_clean(lazy_sum(18)).reason


def long_product(given, bound):
    def sample(k):
        out = k.output("out", 32, dtype=i16, within=bound)
        a, b = k.input("a", 200, 32, dtype=i16, within=given), k.input("b", 200, 32, dtype=i16, within=given)
        k.spec(lambda a, b: a[:, 0] @ b >> 16)
        sums = k.tile(i32, factors=i16)
        for j in k.loop(200):
            sums += outer(a[j], b[j])
        out[:] = sums.narrow(0, i16, shift=16)

    return kernel(sample)().trace()


def test_the_bound_on_a_long_sum_of_products_is_exact():
    peak = 200 * 3000**2 // 2**16
    assert isinstance(decide_clean(long_product(3000, peak + 1)), Agreement)
    assert isinstance(decide_clean(long_product(3000, peak)), Difference)


def test_a_true_bound_beyond_every_method_is_not_proved_and_says_how_far_it_got(monkeypatch):
    monkeypatch.setattr(bit_vectors, "_MAX_NODES", 100)

    def sample(k):
        out, a = k.output("out", 32, dtype=i16, within=(0, 30_000)), k.input("a", 60, 32, dtype=i16, within=3)
        k.spec(lambda a: (a * a).sum(axis=0))
        total = k.accumulator(i16)
        for j in k.loop(60):
            total += a[j] * a[j]
        out[:] = total

    outcome = decide_clean(kernel(sample)().trace())
    assert isinstance(outcome, Undecided)
    assert "only shown to be from -540 to 540" in outcome.reason


@pytest.mark.parametrize(("given", "status"), [(Q - 1, Status.PROVED), (WIDEST + 1, Status.FAILED)])
def test_a_called_kernels_promise_is_proved_on_what_its_caller_gives_it(given, status):
    @kernel
    def add(k):
        out = k.output("out", 32, dtype=i16, modulo=Q, within=(0, Q - 1))
        a, b = (k.input(name, 32, dtype=i16, within=Q - 1) for name in "ab")
        k.spec(lambda a, b: a + b)
        out[:] = add_and_barrett(k, a, b)

    def twice(k, a, b):
        add(k, total := k.scratch(32, dtype=i16), a, b)
        k.claim(total + total, lambda a, b: 2 * (a + b), modulo=Q, within=(0, 2 * Q))
        return total

    assert prove_claims(lanes(twice, sum_mod_q, given)).status is status
