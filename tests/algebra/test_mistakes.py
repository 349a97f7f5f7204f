"""A mistake in using the algebra is refused at the user's line, with advice on what would work."""

import re

import pytest

from amxgen.errors import InputError
from amxgen.workflows.catalogue import find_kernel
from kernel_files import write_kernel

ARRAYS = """\
c, a, b = k.output("c", 100), k.input("a", 100), k.input("b", 3, 100)
m, big, bytes_ = k.output("m", 3, 3), k.input("big", 400, 400), k.input("bytes", 64, dtype=u8)
k.spec(lambda *_: None)
ring, B = Ring(k, 100, wrap=+1), matrix(k, b)
"""

MISTAKES = {
    "Ring(k, 100, wrap=2)": r"\+1 for xⁿ − 1, or -1 for xⁿ \+ 1, not 2",
    "Ring(k, 0, wrap=1)": "from 1 to 8192, not 0",
    "Ring(k, 10**9, wrap=1)": "from 1 to 8192",
    "Ring(100, -1, k)": "takes k first",
    "Ring(k, 99, wrap=1)(a)": r"shape \(99,\).* not \(100,\); slice or reshape",
    "Ring(k, 64, wrap=1)(bytes_)": "u16 or i16, not of u8",
    "ring([1, 2, 3])": "from an array or a view",
    "ring(a) + Ring(k, 100, wrap=-1)(a)": r"one shape and ring, not .*x\^100 − 1 and .*x\^100 \+ 1",
    "ring(a) * Ring(k, 100, wrap=-1)(a)": r"multiplies another such.*x\^100 \+ 1",
    "ring(a) * a": r"wrap it, as in ring\(a\)",
    "(ring(a) + 4) >> 3": r"write a.rounded\(3\)",
    "ring(a) % 2048": "give the output `bits=`",
    "ring(a)[3]": r"use a.at\(t\)",
    "ring(b).at(3)": r"pick one, as in a\[0\]",
    "ring(b)[3]": "index into a vector of 3 .* out of bounds",
    "ring(b)[:, 0]": "slice the array instead",
    "toeplitz(ring(a), piece=50)": "use piece=32 or piece=64$",
    "toeplitz(ring(a), ways=1, piece=128)": "use no piece without a split",
    "m[:2, :2] = multiply(matrix(k, b[:2]), matrix(k, b[:2]).T, product='strassen', sides=2)": "use sides=1$",
    "ring(a) * 1.5": "cannot be multiplied by a value of type float",
    "ring(a) @ ring(a)": r"write a \* b",
    "ring(b) * ring(b)": "write a @ b",
    "ring(b) @ b": r"wrap it, as in ring\(a\)",
    "ring(b) @ 3": "takes a vector of polynomials",
    "ring(b[:2]) @ ring(b)": "vector of 3 polynomials .* not a vector of 2",
    "ring(b).T": "only a matrix has a transpose",
    "ring(a).shifted(0.5)": "must be an integer",
    "toeplitz(a)": r"wrap it, as in ring\(a\)",
    "toeplitz(ring(a), ways=4)": "ways=4 does not suit this 100 × 100 matrix; use ways=1 or ways=2 or ways=3",
    "toeplitz(Ring(k, 20, 1)(a[:20]), ways=2)": "20 × 20 matrix; use ways=1$",
    "toeplitz(ring(a), ways=2, piece=50)": "use piece=32 or piece=64",
    "toeplitz(ring(a), stride=3)": "use stride=4 or stride=8",
    "toeplitz(ring(a), transposition='pairs')": "use transposition='rows'",
    "toeplitz(ring(a), way=2)": "takes the directives ways, stride, piece, transposition, not way",
    "from_diagonals(k, a, 101)": "columns must be from 1 to 100",
    "from_diagonals(k, a, 40, ways=2)": "61 × 40 matrix; use ways=1$",
    "from_diagonals(k, a, 40) @ a": r"vector of shape \(40,\), not \(100,\)",
    "matrix(k, a)": r"reshape it, as in a.reshape\(n, 1\)",
    "B @ B": "needs b to have 100 rows, and it is 3 × 100; a @ b.T would do",
    "B @ b": r"wrap it, as in matrix\(k, a\)",
    "B + B.T": "one shape, not 3 × 100 and 100 × 3",
    "B * B": "write a @ b",
    "m[:] = multiply(B, B.T, product='two_sided')": "3 × 100 × 3 product; use product='one_sided'$",
    "m[:] = multiply(B, B.T, sides=3)": "use sides=2 or sides=1",
    "multiply(B, B.T, ways=2)": "takes the directives product and sides, not ways",
    "m[:] = (matrix(k, big) @ matrix(k, big).T).stored()": "assign that step to an output of its own",
    "k.claim(B @ B.T, lambda *_: 0)": r"claim `.stored\(\)`",
    "k.claim(-ring(b), lambda *_: 0)": r"claim `.stored\(\)`",
}


@pytest.mark.parametrize("statement", MISTAKES)
def test_a_mistake_names_the_users_line_then_the_librarys(tmp_path, statement):
    path, line = write_kernel(tmp_path, f"{ARRAYS}{statement}  # here")
    with pytest.raises(InputError, match=MISTAKES[statement]) as raised:
        find_kernel(path.as_posix()).trace()
    assert re.match(rf"{re.escape(str(path))}:{line}: in \w+\.py:\d+: ", str(raised.value))


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("c[:] = ring(b)", r"has shape \(3, 100\), and does not fill 'c' \(a view of shape \(100,\)\)"),
        ("m[:] = B.T @ B", r"has shape \(100, 100\)"),
        ("a[:] = ring(a)", "is an input"),
        ("c[:] = a * ring(a)", "wrap it"),
        ("m[:] = b @ B.T", "wrap it"),
        ("ring(b.T)", "take .T of that"),
        ("k.claim(ring(a), formulas.cyclic(a, a))", "give k.spec or k.claim a function"),
    ],
)
def test_a_mistake_where_an_array_meets_the_algebra(tmp_path, statement, cause):
    path, line = write_kernel(tmp_path, f"{ARRAYS}{statement}  # here")
    with pytest.raises(InputError, match=f"mine.py:{line}: .*{cause}"):
        find_kernel(path.as_posix()).trace()


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("(F * 2).max(axis=1)", r"no max or min along an axis; .*\.maximum\(\)"),
        ("F.stored().clip(0, 1)", r"a matrix has no \.clip; a matrix has @"),
        ("(B @ B.T).sum()", r"a matrix has no \.sum; a matrix of integers has @"),
        ("ring(a).max()", r"a polynomial has no \.max; polynomials have"),
        ("ring(b).ndim", r"a polynomial expression has no \.ndim"),
        ("(from_diagonals(k, a, 40) @ a[:40]).T", r"a row of coefficients has no \.T"),
        ("toeplitz(ring(a)).T", r"a Toeplitz matrix has no \.T; it has only @"),
        ("QuotientRing(k, x**100 + 1)(a).T", r"a polynomial has no \.T; a QuotientRing has only products"),
        ("(a[:32] + 1).sum()", r"a vector has no \.sum"),
        ("a.max()", r"an array has no \.max; .*wrap it"),
        ("B / 2", "for /: 'matrix' and 'int'"),
        ("B[0]", "'matrix' object is not subscriptable"),
        ("B + ring(a)", "expected a matrix, not a polynomial$"),
        ("ring(B)", "not from a matrix$"),
        ("[].max()", "AttributeError: 'list' object has no attribute 'max'"),
    ],
)
def test_what_a_value_lacks_is_said_without_the_name_of_its_class(tmp_path, statement, cause):
    path, line = write_kernel(tmp_path, f"{ARRAYS}F = matrix(k, k.input('f', 4, 4, dtype=f32))\n{statement}  # here")
    with pytest.raises(InputError, match=f"mine.py:{line}: .*{cause}"):
        find_kernel(path.as_posix()).trace()


@pytest.mark.parametrize("start", ["B", "ring(b)"])
@pytest.mark.parametrize("use", ["x", "x + x", "x.stored()"])
def test_a_python_variable_carries_no_sum_out_of_a_loop(tmp_path, start, use):
    body = f"x = {start}\nfor _ in k.loop(3):\n    x = x + {start}\nk.scratch(3, 100)[:] = {use}  # here"
    path, line = write_kernel(tmp_path, ARRAYS + body)
    with pytest.raises(InputError, match=f"mine.py:{line}: .*made inside a loop"):
        find_kernel(path.as_posix()).trace()


def test_a_directive_that_is_a_choice_drops_only_the_options_that_cannot_work(tmp_path):
    statement = "c[:40] = toeplitz(Ring(k, 40, 1)(a[:40]), ways=k.choice('ways', 3, 2, 1)) @ Ring(k, 40, 1)(a[:40])"
    path, _ = write_kernel(tmp_path, ARRAYS + statement)
    assert [variant.choices["ways"] for variant in find_kernel(path.as_posix()).variants()] == [2, 1]
