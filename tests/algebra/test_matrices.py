"""Matrix expressions against NumPy at any shape, and each method by itself."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amxgen.algebra import matrix, multiply
from amxgen.algebra.matrices import few_rows
from amxgen.algebra.matrices.transposition import columns_of, rows_of
from running import check

sizes = st.integers(1, 140) | st.sampled_from([1, 8, 16, 31, 32, 33, 64])
some = settings(max_examples=40)


def check_expression(expression, out, *shapes, **directives):
    """The same function serves for matrices and for NumPy arrays, unless it is a product with directives."""

    def body(k, target, *arrays):
        a, *others = (matrix(k, one) for one in arrays)
        target[:] = expression(a, *others, **({"times": partial(multiply, **directives)} if directives else {}))

    return check(body, expression, out, *shapes)


def product_plus(a, b, e, times=np.matmul):
    return times(a, b) + e


@given(sizes, sizes, sizes)
def test_products(m, depth, n):
    check_expression(lambda a, b: a @ b, (m, n), (m, depth), (depth, n))


@some
@given(sizes, sizes, sizes)
def test_products_of_transposed_factors_plus_a_matrix(m, depth, n):
    check_expression(lambda a, b, e: e + a.T @ b.T, (m, n), (depth, m), (n, depth), (m, n))
    check_expression(lambda a, b, e: a @ b + e, (m, n), (m, depth), (depth, n), (m, n))


@given(sizes, sizes)
def test_transposition(m, n):
    check_expression(lambda a: a.T, (m, n), (n, m))
    check_expression(lambda a, e: a.T + e, (m, n), (n, m), (m, n))


@some
@given(st.integers(1, 8), st.integers(1, 70), st.integers(128, 330), st.booleans())
def test_few_rows_three_ways(m, depth, n, plus):
    choices = check_expression(lambda a, b, e: a @ b + e if plus else a @ b, (m, n), (m, depth), (depth, n), (m, n))
    assert [one["product"] for one in choices] == ["two_sided", "mixed", "one_sided"]
    assert check_expression(lambda a, b: a.T @ b, (m, n), (depth, m), (depth, n)) == choices


@some
@given(sizes, st.integers(1, 40), st.integers(1, 8))
def test_few_columns_two_ways(m, pairs, n):
    choices = check_expression(lambda a, b: a @ b, (m, n), (m, 2 * pairs), (2 * pairs, n))
    assert choices == [{"sides": 2}, {"sides": 1}]


@settings(max_examples=15)
@given(*[st.integers(1, 45).map(lambda half: 2 * half)] * 3)
def test_strassen(m, depth, n):
    check_expression(product_plus, (m, n), (m, depth), (depth, n), (m, n), product="strassen")


@settings(max_examples=20)
@given(*[st.integers(1, 50)] * 3)
def test_compound_expressions(m, depth, n):
    def expression(a, b, e):
        return (-(a @ b) - e).T @ (a + a + 3 * a) + (b.T - e.T @ a) + b.T.T.T

    check_expression(expression, (n, depth), (m, depth), (depth, n), (m, n))


@pytest.mark.parametrize(("m", "depth", "n"), [(3, 2561, 33), (2, 2560, 128), (1, 9000, 1), (4200, 2, 3)])
def test_long_sums_and_tall_results(m, depth, n):
    check_expression(lambda a, b, e: a @ b + e, (m, n), (m, depth), (depth, n), (m, n))
    check_expression(lambda a, b: a.T @ b, (m, n), (depth, m), (depth, n))


@some
@given(sizes, sizes | st.integers(128, 250), st.sampled_from(["a @ b", "a @ b + x", "c.T + x", "x - a @ b"]))
def test_a_store_to_part_of_an_array_leaves_the_rest_alone(m, n, text):
    part = np.s_[1 : 1 + m, 2 : 2 + n]

    def body(k, x, a, b, c):
        x[part] = eval(text, {name: matrix(k, array) for name, array in zip("abcx", (a, b, c, x[part]), strict=True)})

    def formula(x, a, b, c):
        x[part] = eval(text, {"a": a, "b": b, "c": c, "x": x[part]})
        return x

    check(body, formula, (m + 2, n + 5), (m, 6), (6, n), (n, m), inout=True)


@settings(max_examples=20)
@given(st.integers(2, 70))
def test_a_result_may_replace_an_operand(n):
    def body(k, x):
        x[:] = matrix(k, x) @ matrix(k, x) + matrix(k, x)
        x[:] = matrix(k, x).T
        x[1:] = -matrix(k, x[1:]) + matrix(k, x[: n - 1])

    def formula(x):
        x = (x @ x + x).T
        return np.vstack([x[:1], x[:-1] - x[1:]])

    check(body, formula, (n, n), inout=True)


FORMS = {
    "columns_of": lambda k, s, s_t: columns_of(k, s),
    "rows_of": lambda k, s, s_t: rows_of(k, s_t),
    "packed_columns": lambda k, s, s_t: few_rows.packed_columns(k, s)(),
    "lines_of_columns": lambda k, s, s_t: rows_of(k, few_rows.lines_of_columns(k, s).ending[:, 24:]),
    "lines_of_rows": lambda k, s, s_t: rows_of(k, few_rows.lines_of_rows(k, s_t).ending[:, 24:]),
}


@some
@given(st.sampled_from(list(FORMS)), st.integers(1, 40))
def test_each_way_to_take_columns(form, quarter):
    def body(k, out, s, s_t):
        for i, column in FORMS[form](k, s, s_t):
            out[i] = column.first(8)

    def formula(s, s_t):
        return np.pad(s_t if "rows" in form else s.T, ((0, 0), (0, 24)))

    check(body, formula, (4 * quarter, 32), (8, 4 * quarter), (4 * quarter, 8))
