"""A kernel can call another, on any views of its arrays."""

import numpy as np
import pytest

from amxgen import api
from amxgen.dsl import kernel
from kernel_files import write_kernel
from running import check, definition
from schoolbook import times

HALVE = """
@kernel(n=(40, 64))
def halve(k, n):
    out, a = k.output("out", n), k.input("a", n)
    k.spec(lambda a: a >> 1)
    out.put(0, [v >> {shift} for v in a.vectors()])
"""
ARRAYS = 'out, a = k.output("out", 40), k.input("a", 40)\nk.spec(lambda a: a >> 1)\n'


@kernel(n=range(1, 100))
def reverse_rows(k, n):
    """It spoils its output's slack, and would go wrong if its buffers overlapped."""
    out, a = k.output("out", 2, n), k.input("a", 2, n)
    k.spec(lambda a: a[::-1])
    out.put(0, a[1].vectors())
    out.put(n, a[0].vectors())
    out.put(2 * n, k.constant(7))
    k.claim(out[0], lambda a: a[1])


@kernel
def step(k):
    total, last, a = k.inout("total", 32), k.output("last", 32, bits=8), k.input("a", 32)
    k.spec(lambda total, a: (total + a, total))
    last[:] = total + 256
    total[:] = total + a


@pytest.mark.parametrize("n", [5, 32, 45])
@pytest.mark.parametrize("target", [np.s_[0:2], np.s_[1:3], np.s_[2:4]])
@pytest.mark.parametrize("margin", [0, 3])
@pytest.mark.parametrize("in_place", [False, True])
def test_any_views_will_do_and_only_the_output_changes(n, target, margin, in_place):
    def body(k, x, a):
        reverse_rows(k, x[target, :n], (x if in_place else a)[1:3, :n], n=n)

    def formula(x, a):
        x[target, :n] = (x if in_place else a)[1:3, :n][::-1].copy()
        return x

    check(body, formula, (4, n + margin), (4, n + margin), inout=True)


def test_a_call_in_a_loop_with_an_inout_and_two_results():
    def body(k, total, a):
        for i in k.loop(3):
            step(k, total, k.scratch(32), a[i])

    check(body, lambda total, a: total + a.sum(axis=0), 32, (3, 32), inout=True)


def test_the_catalogue_can_be_called_and_repeated_calls_share_their_scratch_and_choices():
    def power(calls):
        def body(k, x, a):
            for _ in range(calls):
                api.find("ntru_mul_120")(k, x, x, a)

        return body

    choices = check(power(2), lambda x, a: times(times(x, a, +1) % 2**16, a, +1), 120, 120, inout=True)
    assert choices == [{"ways": 1, "stride": 8}]
    once, often = (definition(power(n), lambda x, a: x, 120, 120, inout=True).trace().scratch for n in (1, 30))
    assert len(once) == len(often)


def test_a_callees_choice_is_made_apart_from_the_callers():
    @kernel
    def inner(k):
        out, a = k.output("out", 32), k.input("a", 32)
        k.spec(lambda a: 2 * a)
        out[:] = a + a if k.choice("how", "add", "shift") == "add" else a << 1

    def body(k, out, a):
        k.choice("how", 1)
        inner(k, out, a)

    assert check(body, lambda a: 2 * a, 32, 32) == [{"how": 1, "how_2": "add"}, {"how": 1, "how_2": "shift"}]


def test_a_caller_is_generated_and_proved(tmp_path):
    path, _ = write_kernel(tmp_path, ARRAYS + "halve(k, out, a, n=40)", HALVE.format(shift=1))
    api.generate(f"{path}:mine", tmp_path / "out", soc="m1", effort="quick")
    [certificate] = api.audit(f"{path}:mine", tmp_path / "out", strict=True)
    assert "the claims on 1 line hold" in certificate.findings["correctness"].detail


def test_a_callee_that_breaks_its_specification_is_named_at_the_call(tmp_path):
    path, line = write_kernel(tmp_path, ARRAYS + "halve(k, out, a, n=40)  # here", HALVE.format(shift=2))
    mismatch = api.run(f"{path}:mine", {"a": np.arange(40)}).mismatch
    assert mismatch.startswith(f"{path}:{line}: the specification of halve_40 is false: element [2] is 0")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("halve(k, n=40)", "no array for its output 'out'; after k, a call takes an array or a view for each buffer"),
        ("halve(k, out, a)", "takes the sizes: n"),
        ("halve(k, out, a, n=41)", "takes n in 40, 64, not 41"),
        (
            "halve(k, out, a, n=64)",
            r"'out' of halve_64 is u16 of shape \(64,\), unlike 'out' \(a view of shape \(40,\)",
        ),
        ("halve(k, out, k.scratch(40, dtype=i16), n=40)", "is u16 of shape .* of i16"),
        ("halve(k, a, out, n=40)", "writes to 'out', and is given the input 'a'"),
        ("halve(k, out, a, a, n=40)", "takes the arrays out, a, and is given 3"),
        ("halve(out, a, n=40)", "takes k, then an array"),
        ("halve(k, out, a.at(0), n=40)", "takes k, then an array"),
        ("mine(k, out, a)", "calls itself"),
    ],
)
def test_a_mistaken_call_is_refused_at_the_call(tmp_path, call, cause):
    path, line = write_kernel(tmp_path, f"{ARRAYS}{call}  # here", HALVE.format(shift=1))
    with pytest.raises(api.InputError, match=f"mine.py:{line}: .*{cause}"):
        api.find(f"{path}:mine").trace()
