"""Reductions, quotient rings and transforms, for other moduli and sizes than the catalogue's."""

import numpy as np
import pytest

from amxgen.algebra import NTT, Modulus, QuotientRing, formulas, x
from amxgen.algebra.modular.folded import Folding
from amxgen.audit.requirement import Agreement
from amxgen.codegen.compile import Plan
from amxgen.dsl import i8, i16, i32, kernel, u8, u16
from amxgen.errors import InputError
from amxgen.models import M3
from amxgen.workflows.catalogue import find_kernel
from building import self_tested
from kernel_files import write_kernel
from proving import decide_clean, first_failed_trial

MODULI = (3, 257, 3329, 4591, 21847, 32765)  # the last is no prime


def assert_proved(function):
    traced = kernel(function)().trace()
    assert first_failed_trial(traced) is None
    assert isinstance(decide_clean(traced), Agreement)


@pytest.mark.parametrize("q", MODULI)
def test_the_reductions_of_vectors_keep_their_documented_promises(q):
    factors = np.arange(32) * 1001 - 7

    def check(body, formula, **promise):
        def sample(k):
            out, a, b = k.output("out", 32, dtype=i16, **promise), *(k.input(name, 32, dtype=i16) for name in "ab")
            k.spec(formula)
            out[:] = body(Modulus(k, q), a, b)

        assert_proved(sample)

    check(lambda m, a, b: m.barrett(a), lambda a, b: formulas.centred(a, q), within=q // 2, modulo=q)
    check(Modulus.montgomery, lambda a, b: a * b * pow(2**16, -1, q), modulo=q, within=2**14 + q // 2 + 1)
    check(lambda m, a, b: m.times(a, factors), lambda a, b: a * factors, modulo=q, within=3 * q // 4 + 1)
    check(lambda m, a, b: m.canonical(m.times(m.montgomery(a, b), 2**16)), lambda a, b: a * b % q)


@pytest.mark.parametrize("q", MODULI)
def test_so_do_those_of_32_bit_sums(q):
    def by_barrett(k):
        out, a = k.output("out", 32, dtype=i16), k.input("a", 32, dtype=i32)
        k.spec(lambda a: formulas.centred(a, q))
        sums = k.tile(i32, factors=i16)
        sums[0] = a.vectors()
        out[:] = Modulus(k, q).barrett_row(sums, 0)

    def by_montgomery(k):
        out = k.output("out", 1, 32, dtype=i16, modulo=q, within=int(2**13 + 0.51 * q + 1))
        a = k.input("a", 32, dtype=i32, within=2**29)
        k.spec(lambda a: a[None] * pow(2**16, -1, q))
        sums = k.tile(i32, factors=i16)
        sums[0] = a.vectors()
        Modulus(k, q).montgomery_rows(out, sums)

    assert_proved(by_barrett)
    assert_proved(by_montgomery)


def product(polynomial, q, rows, a_type, b_type, out_type):
    def formula(a, b):
        exact = formulas.product_modulo(a, b, polynomial)
        return formulas.centred(exact, q) if q else exact

    def sample(k):
        shape = (*rows, polynomial.degree)
        out = k.output("out", *shape, dtype=out_type)
        a = k.input("a", *shape, dtype=a_type[0], within=a_type[1])
        b = k.input("b", polynomial.degree, dtype=b_type[0], within=b_type[1])
        k.spec(formula)
        ring = QuotientRing(k, polynomial, q)
        out[:] = ring(a) * ring(b)

    return sample


PRODUCTS = {
    "a small NTRU Prime": (x**33 - x - 1, 61, (), (i16, 30), (i8, 1), i16),
    "NTRU+'s shape": (x**96 - x**48 + 1, 3457, (), (i16, 1728), (i16, 1728), i16),
    "a sum that is reduced on the way": (x**160 + 1, 3329, (), (i16, 4000), (i16, 4000), i16),
    "bytes, and a tile left over": (x**70 - x - 1, None, (17,), (i8, 2), (i8, 2), i16),
    "bytes in four groups, in whole vectors": (x**64 + 1, None, (), (i8, 127), (i8, 127), i16),
    "bytes in four groups, modulo a trinomial": (x**99 + x**30 + 1, None, (), (i8, 2), (i8, 100), u16),
    "bytes into 32 bits": (x**64 - 1, None, (2,), (i8, None), (u8, None), i32),
    "a trinomial into 32 bits": (x**70 + x**33 - 1, None, (2,), (i16, 9), (i8, 9), i32),
    "a trinomial modulo 2¹⁶": (x**100 + x**37 + 1, None, (2,), (u16, None), (u16, None), u16),
    "operands that are reduced first": (x**64 + 1, 12289, (2,), (i16, None), (i16, None), i16),
    "the widest that a trinomial takes": (x**40 - x - 1, 9397, (), (i16, None), (i16, 9396), i16),
    "any i16 by a small polynomial": (x**64 + 1, None, (), (i16, None), (i8, 1), i32),
    "a ragged binomial": (x**45 + 1, 17, (), (i16, 8), (i16, 8), i16),
}


@pytest.mark.parametrize("name", PRODUCTS)
def test_a_product_is_proved(name):
    assert_proved(product(*PRODUCTS[name]))


def test_a_product_of_more_than_one_tile_is_right():
    sample = product(x**1277 - x - 1, 7879, (), (i16, 3939), (i8, 1), i16)
    assert first_failed_trial(kernel(sample)().trace()) is None


@pytest.mark.parametrize(("n", "groups"), [(464, 4), (465, 3), (630, 3), (631, 2), (992, 2), (993, None)])
def test_a_product_of_bytes_is_right_on_both_sides_of_each_limit(n, groups):
    assert getattr(Folding.fitting(n), "groups", None) == groups
    assert first_failed_trial(kernel(product(x**n - x - 1, None, (), (i8, 2), (i8, 9), i16))().trace()) is None


def test_a_trinomial_ring_goes_through_the_whole_pipeline():
    assert self_tested(kernel(product(*PRODUCTS["NTRU+'s shape"]))().trace(), Plan(), M3).version == 7


def test_a_product_may_replace_its_operand_or_fill_a_view():
    def sample(k):
        a, b = k.inout("a", 2, 128, dtype=i16, within=50), k.input("b", 64, dtype=i16, within=3)
        k.spec(lambda a, b: np.hstack([formulas.product_modulo(a[:, 32:96], b, x**64 + 1), a[:, 64:]]))
        ring = QuotientRing(k, x**64 + 1)
        a[:, :64] = ring(b) * ring(a[:, 32:96])

    assert_proved(sample)


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize(
    ("shape", "q", "root", "within"),
    [((32,), 193, 11, 192), ((2, 128), 7681, 3844, None), ((33, 32), 257, 81, 256), ((64,), 12289, 7311, None)],
)
def test_a_transform_is_proved(shape, q, root, within, inverse):
    def sample(k):
        out, a = k.output("out", *shape, dtype=i16, modulo=q), k.input("a", *shape, dtype=i16, within=within)
        k.spec(lambda a: (formulas.inverse_ntt if inverse else formulas.ntt)(a, q, root))
        ntt = NTT(k, shape[-1], q, root)
        out[:] = ntt.inverse(a) if inverse else ntt(a)

    assert_proved(sample)


def test_the_formulas_agree_with_one_another():
    a, b = np.random.default_rng(0).integers(-96, 97, (2, 32))
    pointwise = formulas.ntt(a, 193, 11) * formulas.ntt(b, 193, 11)
    assert (formulas.inverse_ntt(pointwise, 193, 11) == formulas.negacyclic(a, b) % 193).all()
    assert (formulas.product_modulo(a, b, x**32 - 1) == formulas.cyclic(a, b)).all()
    assert str(1 - 2 * x + x**5) == "x**5 - 2*x + 1"


MISTAKES = {
    "Modulus(k, 4096)": "an odd modulus",
    "Modulus(k, 8380417)": "from 3 to 32767",
    "Modulus(k, 7).barrett(a[:32].reinterpret(u16))": "a vector of i16.*dtype=i16",
    "Modulus(k, 7).barrett_row(k.tile(), 0)": r"k.tile\(i32, factors=i16\)",
    "QuotientRing(k, x**64 - 2)": "xⁿ ± 1 or",
    "QuotientRing(k, 64)": "as in x\\*\\*761",
    "QuotientRing(k, x**64 - x**40 - 1)": "32 above",
    "QuotientRing(k, x**65 - 1)(a)": r"shape \(65,\)",
    "ring = QuotientRing(k, x**64 + 1, 32749); out[:] = ring(a) * ring(a)": "may overflow.*within=",
    "ring = QuotientRing(k, x**64 + 1); wide[:] = ring(a) * ring(a)": "64 terms may reach.*any value of its type",
    "ring = QuotientRing(k, x**64 - x - 1); wide.reshape(1, 64)[:] = ring(a.reshape(1, 64), 20000) * ring(a, 1)": (
        "a coefficient may reach 20,000 in magnitude, but this ring allows at most 16,383"
    ),
    "ring = QuotientRing(k, x**64 + x + 1); wide[:] = ring(a, 5) * ring(a, 5)": "negated last",
    "ring = QuotientRing(k, x**64 + 1); out[:] = ring(a) * ring(a) + ring(a)": "only products; assign this one",
    "ring = QuotientRing(k, x**64 + 1); out[:] = a - ring(a) * ring(a)": "only products",
    "ring = QuotientRing(k, x**64 + 1); out[:] = ring(a) * ring(a) * 3": "only products",
    "ring = QuotientRing(k, x**64 + 1); out[:] = ring(a) * ring(a) * ring(a)": "until it is assigned",
    "out[:] = NTT(k, 64, 257, 9)(a) + a": "until it is assigned; .*a vector at a time",
    "Modulus(k, 7).canonical(k.accumulator(i32, factors=i16))": r"not one of i32; make t = .*barrett_row\(t, r\)",
    "Modulus(k, 7).barrett_row(k.accumulator(i32, factors=i16), 0)": "not an accumulator or one row; make t",
    "Modulus(k, 7).barrett(wide_product(a[:32], a[32:]))": "not a wide product; make t",
    "out[:] = QuotientRing(k, x**64 + 1)(a)": "only products",
    "Modulus(k, 7).times(a[:32], a[32:])": r"write montgomery\(v, k.table",
    "NTT(k, 64, 3329, 2)": "no root",
    "NTT(k, 64, 3329, 17)": "has order 256",
    "out[:] = NTT(k, 64, 32257, pow(15, 252, 32257))(a)": "too large for this transform",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_names_its_line_and_cause(tmp_path, line):
    buffers = 'out, wide, a = k.output("out", 64, dtype=i16), k.output("w", 64, dtype=i32), k.input("a", 64, dtype=i16)'
    path, number = write_kernel(tmp_path, f"{buffers}\n{line}  # here")
    with pytest.raises(InputError, match=rf"mine.py:{number}: .*{MISTAKES[line]}"):
        find_kernel(str(path)).trace()
