"""Tests what the floating-point operations mean, and that a mistake with them is reported at the author's line."""

import numpy as np
import pytest

from amxgen import api
from amxgen.algebra import matrix
from amxgen.dsl import bf16, f16, f32, f64, fma, kernel, maximum, minimum, narrowed, outer, relu, widened
from amxgen.errors import CheckError, InputError
from amxgen.ir.trials import fault_over_reals
from amxgen.workflows.catalogue import find_kernel

EDGES = np.array([0.0, -0.0, 1, -1.5, 0.1, 3e-7, 60000, np.inf, -np.inf, np.nan])


def lanewise(body, dtype, *inputs, result=None, formula=lambda a, *_: a):
    size = inputs[0].size

    @kernel
    def sample(k):
        out = k.output("out", size, dtype=result or dtype)
        arrays = [k.input(f"in{n}", size, dtype=dtype) for n in range(len(inputs))]
        k.spec(formula)
        for start in k.loop(0, size, 32):
            out.put(start, body(k, *(array[start : start + 32].vectors() for array in arrays)))

    return api.run(sample, {f"in{n}": array for n, array in enumerate(inputs)})


def same(got, wanted):
    return np.array_equal(got, wanted, equal_nan=True) and np.array_equal(
        np.signbit(got[got == 0]), np.signbit(wanted[got == 0])
    )


@pytest.mark.parametrize(("dtype", "native"), [(f16, np.float16), (f32, np.float32), (f64, np.float64)])
@pytest.mark.parametrize(
    "formula", [lambda x, y: x + y, lambda x, y: x - y, lambda x, y: -x * y, lambda x, y: 0.1 - x * y + x]
)
def test_each_operator_rounds_as_numpy_does(dtype, native, formula):
    a, b = (np.resize(side, 128).astype(native) for side in np.meshgrid(EDGES, EDGES))
    got = lanewise(lambda k, xs, ys: list(map(formula, xs, ys)), dtype, a, b).outputs["out"]
    with np.errstate(all="ignore"):
        assert got.dtype == native
        assert same(got, formula(a, b))


def test_fma_rounds_once():
    a = np.full(32, 1 + 2.0**-12)
    assert lanewise(lambda k, xs: [fma(x, x, -1) for x in xs], f32, a).outputs["out"][0] == 2.0**-11 + 2.0**-24
    assert lanewise(lambda k, xs: [x * x - 1 for x in xs], f32, a).outputs["out"][0] == 2.0**-11


@pytest.mark.parametrize(
    ("word", "wanted"),
    [
        (relu, [0.0, 0.0, 0.0, np.nan]),
        (lambda v: maximum(-0.0, v), [0.0, -0.0, -0.0, np.nan]),
        (lambda v: minimum(v, 0), [0.0, -0.0, -2, np.nan]),
    ],
)
def test_a_nan_wins_and_zeros_are_ordered(word, wanted):
    got = lanewise(lambda k, xs: list(map(word, xs)), f32, np.resize([0.0, -0.0, -2, np.nan], 32)).outputs["out"]
    assert same(got[:4], np.array(wanted))


def test_conversions():
    halves, singles = np.resize(EDGES, 32).astype(np.float16), np.resize([*EDGES, 65520, 2049, 2051], 32)
    assert same(lanewise(lambda k, xs: widened(xs[0]), f16, halves, result=f32).outputs["out"], halves)
    with np.errstate(over="ignore"):
        rounded = singles.astype(np.float32).astype(np.float16)
    assert same(lanewise(lambda k, xs: narrowed(xs, f16), f32, singles, result=f16).outputs["out"], rounded)
    ties = np.resize([257, 259, 3.14159], 32)
    assert list(lanewise(lambda k, xs: narrowed(xs, bf16), f32, ties, result=bf16).outputs["out"][:3]) == [
        256,
        260,
        3.140625,
    ]


def test_a_tile_sums_in_the_order_written_whatever_the_types_of_its_factors():
    def body(k, xs):
        tile = k.tile(f32, factors=f16)
        for dtype, down, across in (f16, 4096, 4096), (bf16, -4096, 4096), (f16, 1, 1):
            tile += outer(k.constant(down, dtype), k.constant(across, dtype))
        return tile.wide_row(0)

    assert lanewise(body, f32, np.zeros(32)).outputs["out"][0] == 1


def test_a_run_allows_for_rounding_and_no_more():
    def tenth(k, xs):
        k.claim(results := [x * 0.1 for x in xs], lambda x: x / 10, xs)
        return results

    def false_claim(k, xs):
        k.claim(xs, lambda a: a + 1)
        return xs

    a = np.linspace(-5, 5, 32)
    assert lanewise(tenth, f16, a, formula=lambda a: a / 10).mismatch is None
    assert (
        "out[0] is -0.5, but the specification gives -0.555"
        in lanewise(tenth, f32, a, formula=lambda a: a / 9).mismatch
    )
    assert (
        "the claim is false: element [0] is -5.0, but the formula gives -4.0" in lanewise(false_claim, f32, a).mismatch
    )


def test_a_run_reports_an_overflow():
    a = np.full((8, 8), 100)
    assert "c[0][0] is inf, but the specification gives 80000" in api.run("gemm_f16_8", {"a": a, "b": a}).mismatch


@pytest.mark.parametrize("dtype", [f16, bf16], ids=str)
def test_a_long_sum_in_16_bits_is_not_taken_for_a_mistake(dtype):
    def gram(depth):
        @kernel
        def sample(k):
            c, a = k.output("c", 4, 4, dtype=dtype), k.input("a", 1024, 4, dtype=dtype)
            k.spec(lambda a: a.T @ a)
            c[:] = matrix(k, a[:depth]).T @ a[:depth]

        return sample().trace()

    assert fault_over_reals(gram(1024)) is None
    assert "disagrees with its specification" in fault_over_reals(gram(512))


def test_a_kernel_that_is_called_answers_to_its_specification():
    @kernel
    def doubled(k):
        out, a = k.output("out", 16, dtype=f32), k.input("a", 16, dtype=f32)
        k.spec(lambda a: 2 * a)
        out[:] = a * 3

    @kernel
    def caller(k):
        k.spec(lambda a: 3 * a)
        doubled(k, k.output("out", 16, dtype=f32), k.input("a", 16, dtype=f32))

    with pytest.raises(CheckError, match="the specification of doubled is false"):
        caller().run(a=np.arange(16))


HEAD = """\
from amxgen.algebra import *
from amxgen.dsl import *

@kernel
def mine(k):
    out, s, d = k.output("out", 32, 32, dtype=f32), k.input("s", 32, 32, dtype=f32), k.input("d", 32, 32, dtype=f64)
    h, b, n = k.input("h", 32, 32, dtype=f16), k.input("b", 32, 32, dtype=bf16), k.input("n", 32, 32)
    S, D, H, N = (matrix(k, one) for one in (s, d, h, n))
    k.spec(lambda s, *_: s)
"""
MISTAKES = {
    "h[0] + b[0]": "expected a vector of f16, not of bf16",
    "h[0] * n[0]": "cannot convert between integers and floats",
    "n[0] - h[0]": "expected a vector of u16, not of f16",
    "n[0] * 0.5": "a constant of u16 must be an integer",
    "out[0, :16] = k.constant(1, u32)": "expected a vector of f32, not of u32",
    "out[0, :16] = h[0]": "widened() and narrowed() convert",
    "fma(s[0, :16], d[0, :8], 1)": "cannot convert to or from f64",
    "relu(n[0])": "takes floating-point vectors, not u16",
    "window([h[0], b[0]], 1)": "not of bf16",
    "h[0] * 1e6": "too large for f16",
    "h[0] / 2": "multiply by a reciprocal",
    "h[0] >> 1": "a shift takes integer lanes",
    "h[0] << 1": "a shift takes integer lanes",
    "h[0] > 0": "a comparison takes integer lanes",
    "h[0] == h[1]": "a comparison takes integer lanes",
    "select(n[0] > 1, h[0], 0)": "select chooses between integers",
    "popcount(h[0])": "takes integer lanes",
    "widened(s[0, :16])": "AMX widens f16 and bf16 to f32",
    "narrowed([h[0], h[1]], f16)": "expected a vector of f32",
    "k.tile(f64, factors=f32)": "only f32 sums f16 or bf16",
    "k.tile(i32, factors=f16)": "cannot hold products of f16",
    "t = k.tile(); t += outer(h[0], h[1])": "a tile of u16 cannot sum f16",
    "t = k.tile(f16); t += outer(n[0], n[1])": "a tile of f16 cannot sum u16",
    "t = k.tile(f32); t += outer(h[0], h[1])": "k.tile(f32, factors=f16)",
    "t = k.tile(f16); t += outer(h[0], b[1])": "multiplies f16 by bf16",
    "t = k.tile(f16); t[0] = n[0]": "expected a vector of f16",
    "t = k.tile(f32, factors=f16); t[0] += n[0]": "cannot sum u16",
    "k.tile(f32, factors=f16).narrow(0, i16)": "cannot narrow to i16",
    "k.tile(f32, factors=f16).narrow(0, f16, shift=1)": "no shift=",
    "k.tile(f16).shift(1)": "cannot be shifted",
    "k.input('x', 4, dtype=f32, within=3)": "are for integers",
    "k.output('x', 4, dtype=f32, bits=3)": "are for integers",
    "S @ H": "this mixes f32 and f16; types never mix by themselves, but .astype()",
    "S + d[0]": "this mixes f32 and f64",
    "S @ N": "not one of integers",
    "N @ S": "expected a matrix of integers, not of f32",
    "N + H": "expected a matrix of integers, not of f16",
    "out[:] = H @ H": "this stores f16 in an array of f32",
    "out[:] = N @ N": "this stores integers in an array of f32",
    "k.scratch(32, 32)[:] = H": "this stores f16 in an array of u16",
    "S.astype(f64)": "cannot convert to or from f64",
    "relu(N)": "relu takes a floating-point vector or matrix",
    "S @ s[:7]": "needs b to have 32 rows",
    "matrix(k, s[0]) @ s[0]": "@ of two vectors",
    "S * (S == 0)": "floats have no comparisons",
    "S[:16]": "slice or reshape the array before you wrap it",
    "S.sum(axis=0)": "a table of ones",
    "__import__('numpy').tanh(S)": "np.tanh is for specifications",
    "__import__('numpy').eye(32) @ S": "k.table(values, f32)",
    "k.table([0.5])": "for floats give its type",
    "out[:] = s": "to copy a whole array, wrap it",
    "S + s[0, :7]": "32 × 32 and 7 do not go together",
    "S / 3": "multiply by the reciprocal",
    "Ring(k, 32, wrap=1)(h[0])": "not of f16",
    "QuotientRing(k, x**32 + 1)(h[0])": "not f16",
}


@pytest.mark.parametrize(("line", "cause"), MISTAKES.items(), ids=list(MISTAKES))
def test_mistakes(tmp_path, line, cause):
    (path := tmp_path / "mine.py").write_text(f"{HEAD}    {line}\n")
    with pytest.raises(InputError) as caught:
        find_kernel(str(path)).trace()
    assert str(caught.value).startswith(f"{path}:{HEAD.count(chr(10)) + 1}: ")
    assert cause in str(caught.value)
