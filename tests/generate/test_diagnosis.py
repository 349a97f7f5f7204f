"""When a clean kernel is wrong, `generate` blames the source, and hints at a cause only where there is evidence."""

import pytest

from amxgen import api
from kernel_files import write_kernel

POINTWISE = """
    out = k.output("out", 64, dtype=i16, modulo=3329, within=3328)
    a, b = k.input("a", 64, dtype=i16, within=3328), k.input("b", 64, dtype=i16, within=3328)
    k.spec(lambda a, b: a * b * pow(2**16, -1, 3329))
    mod = Modulus(k, 3329)
    for i in k.loop(0, 64, 32):
        out[i : i + 32] = mod.montgomery(a[i : i + 32], b[i : i + 32])
"""
LONG_SUM = """
    out = k.output("out", 32, 32, dtype=i16)
    a, b = k.input("a", 256, 32, dtype=i16, within=3328), k.input("b", 256, 32, dtype=i16, within=3328)
    k.spec(lambda a, b: formulas.centred(a.T @ b, 3329))
    mod, sums = Modulus(k, 3329), k.tile(i32, factors=i16)
    for i in k.loop(256):
        sums += outer(a[i], b[i])  # here
    for r in k.loop(32):
        out[r] = mod.barrett_row(sums, r)
"""


def refusal(folder, body):
    """The message, and its hints."""
    path, _ = write_kernel(folder, body)
    with pytest.raises(api.CheckError) as error:
        api.generate(path, folder / "generated", soc="m1", effort="quick")
    message, *hints = str(error.value).split("\namxgen: hint: ")
    assert "the clean source of mine disagrees with its specification" in message
    return message, hints


def test_an_overflow_on_extreme_inputs_is_blamed_on_its_line(amxgen, tmp_path):
    _, line = write_kernel(tmp_path, LONG_SUM)
    result = amxgen("generate", "mine.py", "--soc", "m1", "--effort", "quick")
    assert (result.returncode, (tmp_path / "generated").exists()) == (1, False)
    assert "the clean source of mine disagrees with its specification on the lowest inputs" in result.stderr
    assert f"mine.py:{line}: a sum reaches {194 * 3328**2:,} here, which overflows i32" in result.stderr
    assert ("self-test" in result.stderr, ".S" in result.stderr, "no range" in result.stderr) == (False, False, False)


def test_an_overflow_without_ranges_names_both(tmp_path):
    _, (overflow, ranges) = refusal(tmp_path, LONG_SUM.replace(", within=3328", ""))
    assert "overflows i32" in overflow
    assert ranges.startswith("no range is declared for 'a' and 'b'")


def test_only_the_input_that_lacks_a_range_is_named(tmp_path):
    body = POINTWISE.replace("i16, within=3328), k", "i16), k").replace("3329, within=3328", "3329, within=2000")
    _, (bound, ranges) = refusal(tmp_path, body)
    assert bound.startswith("the values of 'out' are right, but")
    assert ranges.startswith("no range is declared for 'a',")


def test_a_bound_that_is_too_tight_is_not_called_an_overflow(tmp_path):
    _, (hint,) = refusal(tmp_path, POINTWISE.replace("3329, within=3328", "3329, within=1000"))
    assert "overflow" not in hint


def test_a_result_that_is_only_congruent_needs_a_modulus(tmp_path):
    _, (hint,) = refusal(tmp_path, POINTWISE.replace("modulo=3329, ", ""))
    assert "modulo=3329" in hint


def test_a_product_that_wraps_before_its_reduction_is_an_overflow(tmp_path):
    body = POINTWISE.replace("montgomery(a[i : i + 32], ", "barrett(a[i : i + 32] * ")
    _, (hint,) = refusal(tmp_path, body.replace(" * pow(2**16, -1, 3329)", ""))
    assert "right on small inputs, so a value probably overflows" in hint


@pytest.mark.parametrize(
    "body",
    [
        POINTWISE.replace(" * pow(2**16, -1, 3329)", ""),
        POINTWISE.replace(" * pow(2**16, -1, 3329)", "").replace("modulo=3329, ", ""),
        LONG_SUM.replace(", within=3328", "").replace("sums +=", "sums -="),
    ],
    ids=["no Montgomery factor", "nor a modulus", "a wrong sign beside an overflow"],
)
def test_another_formula_gets_no_hint(tmp_path, body):
    assert refusal(tmp_path, body)[1] == []
