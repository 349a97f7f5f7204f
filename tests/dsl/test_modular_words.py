"""Tests the operations for modular arithmetic: their meaning, their generated code, and their errors when misused."""

from pathlib import Path

import numpy as np
import pytest

from amxgen import api
from amxgen.audit import Status
from amxgen.codegen.compile import Plan
from amxgen.codegen.plans import Planner
from amxgen.codegen.prepare.unroll import Unrolling
from amxgen.dsl import (
    agreements,
    i8,
    i16,
    i32,
    kernel,
    outer,
    popcount,
    select,
    u8,
    u16,
    wide_product,
    widened,
)
from amxgen.errors import InputError
from amxgen.ir.printer import source_digest
from amxgen.models import M1, M3
from amxgen.workflows.catalogue import catalogue, find_kernel
from building import self_tested
from kernel_files import write_kernel
from proving import findings_of_trace, first_failed_trial
from random_kernels import ModularAuthor, random_kernel, random_plan

CASES = Path(__file__).parents[1] / "cases/modular"
W = np.arange(96).reshape(3, 32) * 601 - 30_000


def wrapped(x, dtype=np.int16):
    return x.astype(dtype).astype(np.int64)


def product_tile(k, a, dtype=i32, **options):
    tile = k.tile(dtype, factors=i16)
    tile += outer(a[0], a[1], **options)
    return tile


def row_sums(k, a):
    tile = product_tile(k, a)
    tile[5] -= wide_product(a[2], a[1], shift=3)
    tile[5] += a[2]
    return tile.narrow(5, i16, shift=9)


def accumulated(k, a):
    total = k.accumulator(i32, factors=i16)
    for j in k.loop(3):
        total += wide_product(a[j], k.table(W, i16)[j])
    return total.narrow(i16, shift=16)


def columns(k, a):
    tile, total = product_tile(k, a), k.accumulator(i16)
    for c in k.loop(14, 19):
        total += tile.narrow_column(c, i16, shift=13, round=True, saturate=True)
    return total


def low_bytes(k, a):
    tile = product_tile(k, a)
    tile -= tile.low_bytes() * 3329
    return tile.narrow(7, i16, shift=8)


def agreeing(k, a):
    tile = k.tile(i16)
    tile += agreements(a[0], a[1])
    return tile[3]


def mixed(k, a):
    tile = k.tile(i32, factors=i8)
    tile += outer(a[0], a[1].reinterpret(i8))
    return tile.narrow(9, i8, shift=8).reinterpret(i16)


def bytes_of(row):
    return wrapped(np.stack([row, row >> 8], axis=1).ravel(), np.int8)


def halves_of(row):
    return row[::2] % 256 + 256 * row[1::2]


def bits(x, count):
    return sum(x >> n & 1 for n in range(count))


WORDS = {
    "widening row": (row_sums, lambda a: wrapped(a[0, 5] * a[1] - (a[2] * a[1] >> 3) + a[2], np.int32) >> 9),
    "widening accumulator and table": (accumulated, lambda a: (a * W).sum(axis=0) >> 16),
    "narrowed columns": (columns, lambda a: (np.outer(a[1, 14:19], a[0]) + 4096 >> 13).clip(-32768, 32767).sum(axis=0)),
    "low bytes": (low_bytes, lambda a: a[0, 7] * a[1] - 3329 * wrapped(a[0, 7] * a[1], np.int8) >> 8),
    "shifted outer product": (lambda k, a: product_tile(k, a, i16, shift=11)[4], lambda a: a[0, 4] * a[1] >> 11),
    "high product": (lambda k, a: a[0].high(a[1]), lambda a: (a[0] * a[1] + 2**14 >> 15).clip(-32768, 32767)),
    "subtracted high product": (
        lambda k, a: a[0].high(a[1], plus=a[2], subtract=True),
        lambda a: (a[2] - (a[0] * a[1] + 2**14 >> 15)).clip(-32768, 32767),
    ),
    "mixed product": (mixed, lambda a: halves_of(a[0, 9] * bytes_of(a[1]) >> 8)),
    "signed bytes": (lambda k, a: widened(a[0].reinterpret(i8))[1], lambda a: bytes_of(a[0])[32:]),
    "unsigned bytes": (lambda k, a: widened(a[0].reinterpret(u8))[0], lambda a: bytes_of(a[0])[:32] % 256),
    "popcount": (lambda k, a: popcount(a[0]), lambda a: np.bitwise_count(a[0] % 2**16)),
    "popcount of 32 bits": (
        lambda k, a: popcount(widened(a[0])[0]).reinterpret(i16),
        lambda a: np.pad(bits(a[0, :16], 32)[:, None], ((0, 0), (0, 1))).ravel(),
    ),
    "agreements": (agreeing, lambda a: 16 - sum(((a[0, 3] >> n & 1) - (a[1] >> n & 1)) ** 2 for n in range(16))),
    "select": (lambda k, a: select(a[0] <= a[1], a[2], -7), lambda a: np.where(a[0] <= a[1], a[2], -7)),
    "select by a vector": (lambda k, a: select(a[0], a[1], a[2]), lambda a: np.where(a[0], a[1], a[2])),
    "conditions": (
        lambda k, a: ((a[0] >= -1) & (a[1] < 1)) | ~(a[2] != a[0]),
        lambda a: ((a[0] >= -1) & (a[1] < 1)) | (a[2] == a[0]),
    ),
    "unsigned comparison": (
        lambda k, a: (a[0].reinterpret(u16) > a[1].reinterpret(u16)) + 2 * (a[2].reinterpret(u16) >= 40_000),
        lambda a: (a[0] % 2**16 > a[1] % 2**16) + 2 * (a[2] % 2**16 >= 40_000),
    ),
    "beyond the type": (lambda k, a: (a[0] < 40_000) + 2 * (a[0] >= -32768), lambda a: np.full(32, 3)),
}


def word_kernel(name):
    word, meaning = WORDS[name]

    @kernel
    def one(k):
        out, a = k.output("out", 32, dtype=i16), k.input("a", 3, 32, dtype=i16)
        k.spec(meaning)
        out[:] = word(k, a)

    return one().trace()


@pytest.mark.parametrize("name", WORDS)
def test_a_word_means_what_numpy_says_and_so_do_its_instructions(name):
    traced = word_kernel(name)
    assert first_failed_trial(traced) is None
    findings = findings_of_trace(traced, Plan(), M1)
    assert {finding.status for finding in findings.values()} == {Status.PROVED}, findings


def test_the_mixed_product_is_one_instruction_on_the_m3_and_a_vecint_for_each_row_before_it():
    traced = word_kernel("mixed product")
    on_m1, on_m3 = (self_tested(traced, Plan(), model) for model in (M1, M3))
    assert (on_m1.valid_on, on_m3.valid_on) == (["m1", "m2", "m3", "m4"], ["m3", "m4"])
    assert on_m1.figures.work - on_m3.figures.work == 16 - 4


@pytest.mark.parametrize(("name", "work"), [("signed bytes", 3), ("high product", 3), ("low bytes", 4 + 32 + 1)])
def test_the_documented_work(name, work):
    assert Planner(word_kernel(name), M1).build(Plan(Unrolling(100))).work == work


@pytest.mark.parametrize("seed", [1, 4])
def test_random_programs_of_them_pass_the_self_test(seed):
    model = (M1, M3)[seed % 2]
    assert model.name in self_tested(random_kernel(seed, ModularAuthor, length=5), random_plan(seed), model).valid_on


def test_a_table_is_kept_once_and_its_contents_are_part_of_the_source():
    def traced(values):
        @kernel
        def one(k):
            out = k.output("out", 32, dtype=i16)
            k.spec(lambda: values[1] + values[2])
            out[:] = k.table(values, i16)[1] + k.table(values.tolist(), i16)[2]

        return one().trace()

    assert len(traced(W).tables) == 1
    assert source_digest([traced(W)]) != source_digest([traced(W + 1)])


@pytest.mark.parametrize(
    ("case", "advice"),
    [
        ("message_call_kernel", "a call takes an array or a view for each buffer"),
        ("message_np_where", r"write select\(condition"),
        ("message_table_by_loop", r"k\.table\(W, i16\)\[j\]"),
    ],
)
def test_a_message_says_what_to_write(case, advice):
    with pytest.raises(InputError, match=rf"{case}.py:\d+: .*{advice}"):
        find_kernel(f"{CASES / case}.py:p").trace()


def test_a_comparison_works():
    assert first_failed_trial(find_kernel(str(CASES / "message_compare.py")).trace()) is None


MISTAKES = {
    "out[0] = k.table([[1.5] * 32])[0]": "array of integers",
    "out[0] = k.table([70_000] * 32)": "from -32768 to 65535",
    "k.table([1] * 32)[:] = a[0]": "cannot be written",
    "k.table(np.zeros(1 << 18, int))": "limit is 262,144",
    "out[0] = np.stack([a[0] + 1])": "NumPy cannot read",
    "out[0] = a[0] < a[1].reinterpret(i16)": "of one type",
    "a[0].reinterpret(i8) < 3": "only 16-bit lanes compare",
    "out[0] = max(a[0], a[1])": "write select",
    "out[0] = a[0] % 3329": "see Modulus",
    "out[0] = k.tile(i32, factors=i16)[0] + a[0]": "fills 2 vectors|no arithmetic",
    "k.tile(i16, factors=i8).narrow_column(0, i8)": "columns that narrow",
    "t = k.tile(i32, factors=i8); t[0] += a[0]": "of 8-bit lanes",
    "t = k.tile(i32, factors=i16); t += k.tile(i32, factors=i16).low_bytes()": "that same tile",
    "t = k.tile(); t -= agreements(a[0], a[1])": "are added",
    "popcount(a[0].reinterpret(u8))": "widen the bytes",
    "a[0].high(a[1], plus=a[2])": "vector of i16",
}


@pytest.mark.parametrize("line", MISTAKES)
def test_a_mistake_names_its_line_and_cause(tmp_path, line):
    path, number = write_kernel(tmp_path, f'out, a = k.output("out", 1, 32), k.input("a", 3, 32)\n{line}  # here')
    with pytest.raises(InputError, match=rf"mine.py:{number}: .*({MISTAKES[line]})"):
        find_kernel(str(path)).trace()


@pytest.mark.parametrize(
    ("expression", "warning"),
    [
        ("a + 40000", "40000 does not fit in i16, so it counts as -25536"),
        ("a + k.constant([-1] * 32, u16)", "-1 does not fit in u16, so it counts as 65535"),
        ("a + k.table([200] * 64, i8).reinterpret(i16)", "200 does not fit in i8, so it counts as -56"),
        ("a.times(k.constant(40318, u16), shift=27) - 32767", None),
    ],
)
def test_a_constant_that_does_not_fit_gets_a_warning(tmp_path, expression, warning):
    body = 'out, a = k.output("out", 32), k.input("a", 32, dtype=i16)\nk.spec(lambda a: a)\n'
    path, line = write_kernel(tmp_path, f"{body}out[:] = {expression}  # here")
    warnings = [one.partition(";")[0] for one in api.run(path, {"a": np.zeros(32, int)}).warnings]
    assert warnings == ([f"mine.py:{line}: {warning}"] if warning else [])


def test_generate_prints_the_warning_whether_the_kernel_is_wrong_or_right(amxgen, tmp_path):
    wrong = amxgen("generate", CASES / "constant_wraps.py", "-j", "1")
    assert (wrong.returncode, "warning: constant_wraps.py:" in wrong.stderr) == (1, True)
    (tmp_path / "right.py").write_text((CASES / "constant_wraps.py").read_text().replace("a * 40318", "a * -25218"))
    right = amxgen("generate", "right.py", "--soc", "m1", "--effort", "quick", "-j", "1")
    assert (right.returncode, "40318 does not fit in i16" in right.stderr) == (0, True)


@pytest.mark.catalogue
def test_the_catalogue_has_no_warnings():
    assert [one.name for one in catalogue() if not one.name.endswith(("976", "1344")) and one.trace().warnings] == []
