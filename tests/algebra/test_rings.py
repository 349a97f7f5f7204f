"""Polynomials, and vectors and matrices of them, against NumPy at any size."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amxgen.algebra import Ring, formulas, from_diagonals, matrix, toeplitz
from running import check
from schoolbook import extended, inner, times

wraps = st.sampled_from([+1, -1])
lengths = st.integers(1, 300)
offsets = st.integers(-1000, 1000)
few = settings(max_examples=15)

# Either side of each size at which a vector ends, a tile fills up, or a split starts to apply.
EDGES = [1, 2, 3, 31, 32, 33, 100, 101, 128, 232, 233, 256, 384, 488, 489, 496, 497, 512, 513, 744, 745, 768, 991, 1008]
EDGES += [1009, 1024, 1025, 1463, 1471, 1520, 1521, 1535, 1536, 1537, 2047, 2048, 3100]


def in_ring(n, wrap, expression):
    def body(k, out, *arrays):
        out[:] = expression(*map(Ring(k, n, wrap), arrays))

    return body


@given(lengths, wraps)
def test_the_formulas(n, wrap):
    a, s = (np.random.default_rng(n).integers(1 << 16, size=shape) for shape in ((2, 3, n), (3, n)))
    assert np.array_equal(formulas.product(s[0], s[1], wrap), times(s[0], s[1], wrap))
    assert np.array_equal(formulas.cyclic(s[0], s[1]), times(s[0], s[1], +1))
    assert np.array_equal(formulas.negacyclic(s[0], s[1]), times(s[0], s[1], -1))
    assert np.array_equal(formulas.dot(a, s, wrap), [inner(row, s, wrap) for row in a])


@given(lengths, wraps, offsets)
def test_an_index_wraps_with_a_sign(n, wrap, t):
    def body(k, out, a):
        out[:] = Ring(k, n, wrap)(a).at(t)

    check(body, lambda a: extended(a, wrap, t + np.arange(32)), 32, n)


@given(lengths, wraps, offsets, offsets, st.integers(-70000, 70000))
def test_sums_at_any_offset(n, wrap, first, second, factor):
    def formula(a, b):
        t = np.arange(n)
        return factor * extended(extended(a, wrap, t + first) - b, wrap, t + second) - a + 3 * b

    check(in_ring(n, wrap, lambda a, b: factor * (a.shifted(first) - b).shifted(second) + -a + b * 3), formula, n, n, n)


@given(lengths, st.integers(1, 15))
def test_rounding(n, shift):
    check(in_ring(n, +1, lambda a: a.rounded(shift)), lambda a: (a + (1 << shift - 1)) >> shift, n, n)


@pytest.mark.parametrize("n", EDGES)
def test_negacyclic_products_at_the_edges(n):
    check(in_ring(n, -1, lambda a, b: a * b), lambda a, b: times(a, b, -1), n, n, n)


@few
@given(st.integers(1, 2048), wraps)
def test_products(n, wrap):
    check(in_ring(n, wrap, lambda a, b: a * b), lambda a, b: times(a, b, wrap), n, n, n)


@few
@given(st.integers(65, 600), wraps, st.sampled_from([2, 3]))
def test_a_split_works_even_where_it_does_not_pay(n, wrap, ways):
    choices = check(in_ring(n, wrap, lambda a, b: toeplitz(a, ways=ways) @ b), lambda a, b: times(a, b, wrap), n, n, n)
    assert all("ways" not in one and "piece" in one for one in choices)


@few
@given(lengths, wraps)
def test_products_of_products(n, wrap):
    def formula(a, b, c):
        return times(times(a, b, wrap) % 2**16, c, wrap) - times((a + b) % 2**16, times(c, c, wrap) % 2**16, wrap)

    check(in_ring(n, wrap, lambda a, b, c: a * b * c - (a + b) * (c * c)), formula, n, n, n, n)


@few
@given(st.sampled_from([5, 40, 128, 200, 256, 300, 400, 509]), wraps, st.integers(1, 3), st.integers(1, 3))
def test_matrices_and_vectors(n, wrap, rows, columns):
    def matvec(a, s):
        return np.stack([inner(row, s, wrap) for row in a])

    out, a, a_t, s = (rows, n), (rows, columns, n), (columns, rows, n), (columns, n)
    check(in_ring(n, wrap, lambda a, s, e: a @ s - e), lambda a, s, e: matvec(a, s) - e, out, a, s, out)
    check(in_ring(n, wrap, lambda a, s: s @ a), lambda a, s: matvec(a.swapaxes(0, 1), s), out, a_t, s)
    check(in_ring(n, wrap, lambda b, s: (b + s) @ -s), lambda b, s: -inner(b + s, s, wrap), n, s, s)


def test_parts_of_a_transpose_and_a_named_matrix_on_either_side():
    def by_rows(a, s):
        return np.stack([inner(row, s, -1) for row in a])

    def expression(a, s):
        t = toeplitz(s)
        return (a.T[1:3] @ s) + (t @ a)[:2] - (a @ t)[1:] + sum(a.T[0, j] for j in range(3)) * s[:2]

    def formula(a, s):
        a_t, scaled = a.swapaxes(0, 1), np.stack([times(a[:, 0].sum(axis=0), one, -1) for one in s[:2]])
        return by_rows(a_t[1:3], s) + by_rows(a_t, s)[:2] - by_rows(a, s)[1:] + scaled

    check(in_ring(40, -1, expression), formula, (2, 40), (3, 3, 40), (3, 40))


@pytest.mark.parametrize("wrapped", [lambda k, x: Ring(k, 40, 1)(x), matrix])
def test_a_stored_value_outlives_its_array(wrapped):
    def body(k, x):
        old = wrapped(k, x).stored()
        x[:] = -old
        x[:] = sum([old, old, old]) + wrapped(k, x)

    check(body, lambda x: 2 * x, (3, 40), inout=True)


@few
@given(lengths, wraps)
def test_one_polynomial_times_each_of_a_matrix(n, wrap):
    def formula(c, a):
        return np.array([[times(c, one, wrap) for one in row] for row in a.swapaxes(0, 1)])

    check(in_ring(n, wrap, lambda c, a: c * a.T), formula, (3, 2, n), n, (2, 3, n))


@pytest.mark.parametrize("n", [70, 400, 509])
def test_a_matrix_serves_a_loop_after_its_array_has_changed(n):
    def body(k, x):
        ring = Ring(k, n, -1)
        by_x = toeplitz(ring(x))
        for _ in k.loop(2):
            x[:] = by_x @ ring(x)

    check(body, lambda x: times(x, times(x, x, -1) % 2**16, -1), n, inout=True)


@given(lengths, wraps)
@few
def test_a_store_leaves_its_neighbours_alone_and_may_replace_an_operand(n, wrap):
    def body(k, x):
        ring = Ring(k, n, wrap)
        x[1] = (ring(x[1]) * ring(x[2])).shifted(1)
        x[1:] = (ring(x[:2]).shifted(3) + ring(x[1:]).shifted(3)).shifted(-3)

    def formula(x):
        x[1] = extended(times(x[1], x[2], wrap), wrap, np.arange(n) + 1)
        return np.stack([x[0], x[0] + x[1], x[1] + x[2]])

    check(body, formula, (3, n), inout=True)


@settings(max_examples=30)
@given(st.integers(1, 1100), st.integers(1, 600) | st.none())
def test_any_toeplitz_matrix(rows, columns):
    columns = columns or rows

    def body(k, out, diagonals, b):
        out[:] = from_diagonals(k, diagonals, columns) @ b

    check(body, lambda d, b: np.convolve(d, b, "valid"), rows, rows + columns - 1, columns)


def test_two_rings_in_one_kernel_choose_apart_and_two_products_of_one_ring_together():
    def body(k, out, a):
        small, large = Ring(k, 90, +1), Ring(k, 150, -1)
        out[:90] = small(a[:90]) * small(a[:90]) + small(a[:90]) * small(a[:90])
        out[90:] = large(a[90:]) * large(a[90:])

    choices = check(body, lambda a: np.append(2 * times(a[:90], a[:90], +1), times(a[90:], a[90:], -1)), 240, 240)
    assert {tuple(one) for one in choices} == {("ways", "stride", "ways_2", "stride_2")}
    assert len(choices) == 2 * 3
