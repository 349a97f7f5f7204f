"""Follows input ranges and congruent outputs from their declaration to the header, the self-test and the harness."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from amxgen import api
from amxgen.codegen.compile import Plan
from amxgen.codegen.emit.files import render
from amxgen.codegen.record import read_record
from amxgen.dsl import i8, i16, kernel, u16
from amxgen.errors import InputError
from amxgen.ir.trials import trials
from amxgen.models import M1
from amxgen.workflows.catalogue import find_kernel
from building import record_of
from kernel_files import write_kernel
from proving import first_failed_trial

CASE = Path(__file__).parents[1] / "cases/modular/range_needed.py"
LAZY = """
total = k.inout("total", 32, dtype=i16, within=(-5, 3328), modulo=3329, result_within=(-3329, 3328))
a = k.input("a", 32, dtype=i16, within=range(5, 3329))
k.spec(lambda total, a: total + a)
total[:] = total + a - 3329
"""


def test_a_kernel_that_needs_a_range_passes_once_it_has_one(tmp_path):
    assert "but the specification gives" in first_failed_trial(find_kernel(str(CASE)).trace())
    (tmp_path / "ranged.py").write_text(CASE.read_text().replace("dtype=i16", "dtype=i16, within=3328"))
    assert first_failed_trial(find_kernel(str(tmp_path / "ranged.py")).trace()) is None


def test_trials_are_legal_and_reach_the_extremes_together():
    @kernel
    def one(k):
        out = k.output("out", 32)
        a, _, _ = k.input("a", 32, within=(3, 9)), k.input("b", 64, dtype=i8, within=2), k.input("c", 32, dtype=u16)
        k.spec(lambda a, b, c: a)
        out[:] = a

    drawn = [trial.inputs for trial in trials(one().trace())]
    for name, ends in ("a", (3, 9)), ("b", (-2, 2)), ("c", (0, 65535)):
        assert (min(one[name].min() for one in drawn), max(one[name].max() for one in drawn)) == ends
    uniform = {(*set(one["a"].tolist()), *set(one["b"].tolist())) for one in drawn}
    assert {(3, -2), (9, 2), (3, 2)} <= uniform


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("a - 3329", "a - 3328", "but the specification gives .* modulo 3329"),
        ("a - 3329", "a", "but must be from -3329 to 3328"),
        ("(-3329, 3328)", "(-3328, 3328)", "is -3329, but must be from -3328 to 3328"),
    ],
)
def test_a_result_must_be_congruent_and_within_its_limits(tmp_path, old, new, complaint):
    assert first_failed_trial(find_kernel(str(write_kernel(tmp_path, LAZY)[0])).trace()) is None
    failure = first_failed_trial(find_kernel(str(write_kernel(tmp_path, LAZY.replace(old, new))[0])).trace())
    assert re.search(complaint, failure)


def test_run_refuses_an_input_outside_its_range(tmp_path):
    with pytest.raises(InputError, match=r"mine.py:\d+: a\[0\] is 4, but must be from 5 to 3328"):
        api.run(write_kernel(tmp_path, LAZY)[0], {"total": np.zeros(32, int), "a": np.arange(4, 36)})


def test_the_record_and_the_header_state_them(tmp_path):
    record = record_of(find_kernel(str(write_kernel(tmp_path, LAZY)[0])).trace(), Plan(), M1)
    path = tmp_path / "mine.schedule.json"
    path.write_text(record.text())
    assert (record.version, read_record(path)) == (7, record)
    header = render(record)["mine.h"]
    for sentence in "keep each element from -5 to 3328", "the result modulo 3329", "is from -3329 to 3328":
        assert sentence in header
    path.write_text(json.dumps(json.loads(record.text()) | {"version": 4}))
    with pytest.raises(InputError, match="from version 5 on"):
        read_record(path)


def test_the_harness_draws_legal_inputs_and_holds_a_result_to_its_promise(amxgen, tmp_path):
    def verdict(body):
        write_kernel(tmp_path, body)
        return amxgen("harness", "run", "mine.py", "--emulated").returncode

    write_kernel(tmp_path, LAZY)
    assert amxgen("generate", "mine.py", "--soc", "m1", "--effort", "quick", "-j", "1").returncode == 0
    assert verdict(LAZY) == 0
    assert verdict(LAZY.replace("(-3329, 3328)", "(-3328, 3328)")) == 1
    assert verdict(LAZY.replace("modulo=3329", "modulo=3331")) == 1


def test_the_audit_holds_the_header_to_the_ranges_that_it_proved(tmp_path):
    path, _ = write_kernel(tmp_path, LAZY)
    api.generate(path, tmp_path, soc="m1", effort="quick")
    (certificate,) = api.audit(path, tmp_path, strict=True)
    assert "given total from -5 to 3328, a from 5 to 3328" in certificate.findings["correctness"].detail
    write_kernel(tmp_path, LAZY.replace("range(5, 3329)", "range(5, 3000)"))
    (certificate,) = api.audit(path, tmp_path)
    assert not certificate.accepted
    assert "mine.h gives 'a' another range" in certificate.findings["memory_and_abi"].detail


MISTAKES = {
    'k.input("a", 32, dtype=i8, within=200)': "from -128 to 127",
    'k.input("a", 32, within=(-1, 5))': "from 0 to 65535",
    'k.input("a", 32, within=(5, 1))': "the lowest first",
    'k.input("a", 32, within="3329")': "the largest magnitude, or a pair",
    'k.input("a", 32, within=(0, 2.5))': "must be an integer",
    'k.output("b", 32, modulo=8380417)': "a modulus for u16 must be from 2 to 65536",
    'k.output("b", 32, bits=10, modulo=7)': "does not go with",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_bad_declaration_names_its_line(tmp_path, line):
    path, number = write_kernel(tmp_path, f"{line}  # here")
    with pytest.raises(InputError, match=rf"mine.py:{number}: .*{MISTAKES[line]}"):
        find_kernel(str(path)).trace()


def test_a_modulus_wider_than_half_the_type_still_has_an_expected_value():
    @kernel
    def one(k):
        out, a = k.output("out", 32, dtype=i16, modulo=65521), k.input("a", 32, dtype=i16)
        k.spec(lambda a: a + 65521)
        out[:] = a

    assert first_failed_trial(one().trace()) is None
