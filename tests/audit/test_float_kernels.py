"""Audits floating-point kernels against their specifications over the reals, with each kind of fault planted."""

import re
from pathlib import Path

import numpy as np
import pytest

from amxgen.algebra import matrix
from amxgen.audit import Check, Status
from amxgen.audit.claims import prove_claims
from amxgen.codegen.compile import Plan
from amxgen.dsl import (
    bf16,
    f16,
    f32,
    f64,
    fma,
    kernel,
    lookup,
    maximum,
    minimum,
    narrowed,
    outer,
    relu,
    search,
    u8,
    widened,
)
from amxgen.ir.interpreter import interpret
from amxgen.isa.floats import decoded
from amxgen.models import M1, M3
from proving import findings_of_trace


def correctness(definition, model=M3):
    findings = findings_of_trace(definition().trace(), Plan(), model)
    assert findings[Check.EQUIVALENCE].status is findings[Check.MEMORY_AND_ABI].status is Status.PROVED
    return findings[Check.CORRECTNESS]


def roundings(finding):
    return int(re.search(r"at most (\d+) rounding", finding.detail)[1])


def assert_refuted(definition):
    """The input is run through the clean kernel and through NumPy, and the element that is named must differ."""
    clean, finding = definition().trace(), correctness(definition)
    assert finding.status is Status.FAILED, str(finding)
    assert Path(__file__).name in finding.source
    inputs = {one.name: np.zeros(one.shape, one.dtype.numpy) for one in clean.inputs}
    for name, bits in finding.examples[0].elements.items():
        inputs[name.partition("[")[0]][indices(name)] = bits
    element, got, wanted = re.match(r"over the reals (\S+) is (\S+), but .* gives ([^\s,]+)", finding.detail).groups()
    (out,) = clean.outputs
    ran = decoded(interpret(clean, inputs).outputs[out.name], out.dtype)[indices(element)]
    specified = clean.specified(inputs)[out.name][indices(element)]
    assert (ran, specified) == pytest.approx((float(got), float(wanted)), rel=1e-6)
    assert ran != specified
    return finding


def indices(name):
    return tuple(map(int, re.findall(r"\[(\d+)\]", name)))


def lane_wise(specification, body, dtype=f32):
    @kernel
    def lanes(k):
        out, x, y = k.output("out", dtype.lanes, dtype=dtype), *(k.input(n, dtype.lanes, dtype=dtype) for n in "xy")
        k.spec(specification)
        out[:] = body(x[:], y[:])

    return lanes


def masked(x, y):
    x[x < 0] = 0
    return x


RIGHT = {  # with the roundings
    "a move": (lambda x, y: x, lambda x, y: x, 0),
    "a negation": (lambda x, y: -x.astype(np.float32), lambda x, y: -x, 0),
    "fused": (lambda x, y: x * y + x, lambda x, y: fma(x, y, x), 1),
    "unfused": (lambda x, y: x * y + x, lambda x, y: x * y + x, 2),
    "regrouped": (lambda x, y: x**2 - np.square(y), lambda x, y: (x + y) * (x - y), 2),
    "Horner's rule": (
        lambda x, y: 1 + x + x * x / 2 + x**3 / 4,
        lambda x, y: fma(fma(fma(x, 0.25, 0.5), x, 1), x, 1),
        3,
    ),
    "times one": (lambda x, y: x, lambda x, y: x * 1, 0),
    "where": (lambda x, y: np.where(x > 0, x, 0), lambda x, y: relu(x), 0),
    "where not": (lambda x, y: np.where(x <= y, x, y), lambda x, y: minimum(y, x), 0),
    "a mask": (lambda x, y: x * (x >= 0), lambda x, y: relu(x), 0),
    "an assignment by mask": (masked, lambda x, y: relu(x), 0),
    "leaky": (lambda x, y: np.where(x > 0, x, x / 8), lambda x, y: maximum(x, x * 0.125), 1),
    "clip": (lambda x, y: np.clip(x + y, -1, 6), lambda x, y: minimum(maximum(x + y, -1), 6), 1),
    "clip from above first": (lambda x, y: np.clip(-x, -1, 6), lambda x, y: maximum(minimum(-x, 6), -1), 0),
    "abs": (lambda x, y: np.abs(x - y), lambda x, y: maximum(x, y) - minimum(x, y), 1),
    "three maxima": (lambda x, y: np.max([x, y, -x], axis=0), lambda x, y: maximum(x, maximum(-x, y)), 0),
    "clip by keyword": (lambda x, y: x.clip(min=0), lambda x, y: relu(x), 0),
    "an infinite bound": (lambda x, y: np.clip(x, 0, np.inf), lambda x, y: relu(x), 0),
}
WRONG = {
    "a sign": (lambda x, y: x - y, lambda x, y: x + y),
    "a missing term": (lambda x, y: x * y + y, lambda x, y: x * y),
    "a missing relu": (lambda x, y: np.maximum(x, 0), lambda x, y: x),
    "min for max": (lambda x, y: np.maximum(x, y), minimum),
    "a far bound": (lambda x, y: np.clip(x, 0, 1000), lambda x, y: relu(x)),
    "a wrong constant": (lambda x, y: 0.1 * x, lambda x, y: x * 0.1001),
    "a multiple of 2⁶⁴": (lambda x, y: x, lambda x, y: fma(y, 2.0**64, x)),
    "the edge of a condition": (lambda x, y: np.where((x >= 0) & (x <= 0), 1.0, y), lambda x, y: y),
}
UNPROVED = {
    "np.tanh": (lambda x, y: np.tanh(x), lambda x, y: x),
    "divides by something other": (lambda x, y: x * y / y, lambda x, y: x),
    "makes int64 of real numbers": (lambda x, y: x.astype(int), lambda x, y: x),
    "needs the value of a float": (lambda x, y: x if x[0] > 0 else y, lambda x, y: x),
    "no value over the reals": (lambda x, y: x, lambda x, y: fma(y * np.inf, 0, x)),
    "rounding a constant": (lambda x, y: x * 0.1 * 0.3, lambda x, y: x * 0.03),
}


@pytest.mark.parametrize("name", RIGHT)
def test_a_right_kernel_is_proved(name):
    specification, body, count = RIGHT[name]
    finding = correctness(lane_wise(specification, body))
    assert (finding.status, roundings(finding)) == (Status.PROVED, count), str(finding)


@pytest.mark.parametrize("dtype", [f16, bf16, f64], ids=str)
def test_every_type_is_followed(dtype):
    right = lane_wise(lambda x, y: np.maximum(y - x * y, 0.5), lambda x, y: maximum(fma(-x, y, y), 0.5), dtype)
    assert correctness(right).status is Status.PROVED
    assert_refuted(lane_wise(lambda x, y: x * y, lambda x, y: x * x, dtype))


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_kernel_fails_with_an_input(name):
    assert_refuted(lane_wise(*WRONG[name]))


@pytest.mark.parametrize("reason", UNPROVED)
def test_what_is_out_of_reach_is_not_proved(reason):
    finding = correctness(lane_wise(*UNPROVED[reason]))
    assert (finding.status, reason in finding.detail) == (Status.NOT_PROVED, True), str(finding)


def test_a_rounded_constant_is_named():
    finding = correctness(lane_wise(lambda x, y: 0.1 * x - y / 3, lambda x, y: x * 0.1 - y * (1 / 3)))
    assert finding.status is Status.PROVED
    assert "0.1 taken as the nearest f32 (0.10000000149011612) and 0.3333333333333333 taken as" in finding.detail
    assert "taken as" not in correctness(lane_wise(lambda x, y: 0.1 * x, lambda x, y: x * 0.1, f64)).detail


WEIGHTS = np.random.default_rng(0).normal(size=(3, 5))


def with_weights(specification, product):
    @kernel
    def weighted(k):
        c, a = k.output("c", 2, 5, dtype=f32), matrix(k, k.input("a", 2, 3, dtype=f16))
        k.spec(specification)
        c[:] = product(a.astype(f32), lambda values, dtype: matrix(k, k.table(values, dtype)).astype(f32))

    return weighted


@pytest.mark.parametrize(
    ("specification", "product", "status"),
    [
        (lambda a: a @ WEIGHTS, lambda a, table: a @ table(WEIGHTS, f16), Status.PROVED),
        (lambda a: np.inner(a, WEIGHTS.mT), lambda a, table: a @ table(WEIGHTS, f32), Status.PROVED),
        (lambda a: np.tensordot(a.mT, WEIGHTS, (0, 0)), lambda a, table: a @ table(WEIGHTS, f32), Status.PROVED),
        (lambda a: a @ WEIGHTS / 8, lambda a, table: a @ table(WEIGHTS / 8, f32), Status.NOT_PROVED),
        (lambda a: a @ WEIGHTS, lambda a, table: a @ table(WEIGHTS.astype(np.float16), f32), Status.NOT_PROVED),
        (
            lambda a: a @ np.full((3, 5), 2049),
            lambda a, table: a @ table(np.full((3, 5), 2048), f32),
            Status.NOT_PROVED,
        ),
        (lambda a: a @ np.full((3, 5), 1.0001), lambda a, table: a @ table(np.ones((3, 5)), f32), Status.NOT_PROVED),
    ],
)
def test_a_constant_is_rounded_only_to_the_type_that_holds_it(specification, product, status):
    assert correctness(with_weights(specification, product)).status is status


def test_a_constant_too_small_to_hold_is_no_failure():
    assert correctness(lane_wise(lambda x, y: x + 1e-8, lambda x, y: x + 1e-8, f16)).status is Status.NOT_PROVED


def layer(specification, dtype=f32, n=20):
    @kernel
    def dense(k):
        c = k.output("c", n, n, dtype=dtype)
        a, b, bias = (
            k.input(name, *shape, dtype=dtype) for name, shape in {"a": (n, n), "b": (n, n), "v": (n,)}.items()
        )
        k.spec(specification)
        c[:] = relu(matrix(k, a) @ matrix(k, b) + matrix(k, bias))

    return dense


def in_a_loop(a, b, v):
    c = np.zeros(a.shape)
    for i in reversed(range(len(b))):
        c += np.outer(a[:, i], b[i])
    return np.maximum(v[None] + c, 0)


@pytest.mark.parametrize(
    "specification",
    [
        lambda a, b, v: np.maximum(0, (b.T.dot(a.T) * 3).T / 3 + v),
        lambda a, b, v: (np.einsum("ik,kj", a, b) + v).clip(0, None),
        in_a_loop,
    ],
    ids=["transposed", "einsum", "a loop"],
)
def test_a_layer_is_proved_however_it_is_specified(specification):
    finding = correctness(layer(specification), M1)
    assert (finding.status, roundings(finding)) == (Status.PROVED, 21), str(finding)


@pytest.mark.parametrize(
    "specification",
    [
        lambda a, b, v: np.maximum(a @ b.T + v, 0),
        lambda a, b, v: np.maximum(a[:, 1:] @ b[1:] + v, 0),
        lambda a, b, v: np.maximum(a @ b + v[:, None], 0),
        lambda a, b, v: np.maximum(a @ b, 0) + v,
        lambda a, b, v: np.maximum(a @ b + v + np.pad(a[:1, :1], ((13, 6), (5, 14))), 0),
    ],
    ids=["a transposed operand", "a missing term", "a bias down the rows", "a bias after relu", "one element"],
)
def test_a_wrong_layer_fails_with_a_small_input(specification):
    assert len(assert_refuted(layer(specification)).examples[0].elements) <= 4


def test_a_widening_is_exact_and_a_narrowing_rounds():
    @kernel
    def through_f32(k):
        out, x = k.output("out", 32, dtype=f16), k.input("x", 32, dtype=f16)
        k.spec(lambda x: (x.astype(np.float32) ** 2).astype(np.float16))
        out[:] = narrowed([half * half for half in widened(x[:])], f16)

    finding = correctness(through_f32)
    assert (finding.status, roundings(finding)) == (Status.PROVED, 2), str(finding)


def table_lookup(dtype, positions_of):
    @kernel
    def gathered(k):
        out, table = k.output("out", dtype.lanes, dtype=dtype), k.input("table", dtype.lanes, dtype=dtype)
        packed = k.input("packed", 64, dtype=u8)
        k.spec(lambda table, packed: 2 * table[np.stack(positions_of(packed), 1).ravel()[: len(table)] % len(table)])
        out[:] = lookup(table[:], packed[:], bits=4) * 2

    return gathered


@pytest.mark.parametrize("dtype", [f32, f64], ids=str)
def test_integer_positions_in_a_table_of_floats(dtype):
    finding = correctness(table_lookup(dtype, lambda packed: [packed & 15, packed >> 4]))
    assert finding.status is Status.PROVED, str(finding)
    assert_refuted(table_lookup(dtype, lambda packed: [packed >> 4, packed & 15]))


def test_a_position_that_is_searched_for_among_floats_is_not_proved():
    @kernel
    def stepped(k):
        out, x = k.output("out", 16, dtype=f32), k.input("x", 16, dtype=f32)
        k.spec(lambda x: np.where(x >= 0, 1.0, 0.0))
        out[:] = lookup(k.constant([0] + [1] * 15, f32), search(k.constant([-np.inf] + [0] * 15, f32), x[:]))

    finding = correctness(stepped)
    assert (finding.status, "computed from floats" in finding.detail) == (Status.NOT_PROVED, True), str(finding)


def test_integer_and_float_outputs_are_each_held_to_their_own():
    def both(step):
        @kernel
        def mixed(k):
            counts, halves = k.output("counts", 32), k.output("halves", 16, dtype=f32)
            n, x = k.input("n", 32), k.input("x", 16, dtype=f32)
            k.spec(lambda n, x: (n + step, x / 2))
            counts[:], halves[:] = n[:] + 1, x[:] * 0.5

        return correctness(mixed)

    assert re.search("equal over the reals.*modulo 2\\^16", both(1).detail)
    assert (both(2).status, both(2).detail[:9]) == (Status.FAILED, "counts[0]")


def claiming(claimed=lambda a, b, i: a[: i + 1].T @ b[: i + 1], specified=lambda a, b: a.T @ b):
    @kernel
    def product(k):
        c, a, b = k.output("c", 16, 16, dtype=f32), k.input("a", 3, 16, dtype=f32), k.input("b", 3, 16, dtype=f32)
        k.spec(specified)
        tile = k.tile(f32)
        for i in k.loop(3):
            tile += outer(a[i], b[i])
            k.claim(tile, lambda a, b, i=i: claimed(a, b, i))
        for r in k.loop(16):
            c[r] = tile[r]

    @kernel
    def caller(k):
        c, a = k.output("c", 16, 16, dtype=f32), k.input("a", 2, 3, 16, dtype=f32)
        k.spec(lambda a: a[0].T @ a[1])
        product(k, c, a[0], a[1])

    return prove_claims(caller().trace())


def test_claims_and_calls_are_proved_over_the_reals():
    assert str(claiming()) == "proved: the claims on 2 lines hold over the reals"
    for false in claiming(claimed=lambda a, b, i: np.outer(a[i], b[i])), claiming(specified=lambda a, b: b.T @ a):
        assert (false.status, set(false.examples[0].floats.values())) == (Status.FAILED, {"1.0"}), str(false)
