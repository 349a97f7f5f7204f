"""Floating-point programs are retuned to the same bits, and a result that differs in any bit is thrown out."""

import shutil
import subprocess
from itertools import groupby
from pathlib import Path

import numpy as np
import pytest

from amxgen.codegen.lift import candidates
from amxgen.codegen.lift.core.steps import CoreStep
from amxgen.codegen.lift.description import parse_arguments
from amxgen.codegen.lift.stored import read_original
from amxgen.errors import CheckError, InputError
from amxgen.ir.storage import Source
from amxgen.isa import ElementType, Generation, Kind
from amxgen.machine import EMULATOR_SOURCE
from amxgen.machine.amx_code import load_code
from amxgen.machine.call import Call
from amxgen.machine.project import Project, build_function
from amxgen.models import M1, M3
from amxgen.selftest.drop_in import Subject, first_mismatch
from amxgen.workflows import retune_part
from projects import write
from retune.originals import assert_is_the_original, retune_quickly, routine_of

PROGRAMS = Path(__file__).with_name("floating")
CASES = Path(__file__).parents[1] / "cases" / "existing_code"
ONE_VECTOR = ["c:64:output", "a:64:input", "b:64:input"]
CALLER = """
#include <stdlib.h>
#include "m1/wrappers/scaled_retuned_wrapper.h"
int main(int count, char **words) {
  static float a[1024], b[1024], c[1024];
  for (int i = 0; i < 1024; i++) a[i] = i / 32 == i % 32, b[i] = i, c[i] = 1;
  sgemm(32, count > 1 ? strtof(words[1], 0) : 0.1f, a, b, -2, c);
  for (int i = 0; i < 1024; i++)
    if (c[i] != b[i] * 0.1f - 2) return 1;
}
"""


def quick(file, arguments, out, model=M1, **options):
    return retune_quickly(Project((file,), (PROGRAMS,)), arguments, out, model, **options)


def source(folder, text):
    return write(folder, {"f.c": f'#include "amx.h"\n{text}\n'})[0]


def read(file, options):
    return routine_of(Project((file,), (PROGRAMS,)), options)


def gemm(n, width):
    return [f"{name}:{n * n * width}:{role}" for name, role in zip("cab", ("out", "in", "in"), strict=True)] + [str(n)]


@pytest.mark.parametrize(
    ("symbol", "dtype", "n", "model", "gain"),
    [("sgemm", "f32", 32, M1, 2), ("dgemm", "f64", 16, M3, 1.8), ("hgemm", "f16", 64, M1, 1.4)],
)
def test_a_naive_product_gets_its_tiles_interleaved(tmp_path, symbol, dtype, n, model, gain):
    result = quick(PROGRAMS / "gemm.c", gemm(n, ElementType[dtype].width), tmp_path, model, symbol=symbol)
    assert (result.proof.status, result.record.choices, result.notes) == ("proved", {"registers": "interleaved"}, [])
    assert result.before > gain * result.after
    stored = read_original(tmp_path / model.name / "gemm_retuned.original.json")
    assert (stored.version, [one.dtype for one in stored.buffers]) == (2, [dtype] * 3)
    assert stored.reference(Source("gemm.c", 1)).trace == result.parts[0].reference.trace


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler with sanitizers")
def test_alpha_and_beta_are_fixed_to_the_bit(tmp_path):
    arguments = ["32", "0.1", "a:4096:input", "b:4096:input", "-2", "c:4096:inout"]
    result = quick(PROGRAMS / "scaled.c", arguments, tmp_path)
    assert (result.proof.status, result.after < result.baseline / 1.5) == ("proved", True)
    assert "// alpha: fixed at 0.1, whose bits are 0x3dcccccd." in result.wrapper.with_suffix(".h").read_text()
    sources = *write(tmp_path, {"main.c": CALLER}), result.wrapper, "m1/scaled_retuned.c", EMULATOR_SOURCE
    flags = "-Wall", "-Wextra", "-Werror", "-DAMXGEN_EMULATE", "-ffp-contract=off", "-fsanitize=address,undefined"
    subprocess.run(["cc", *flags, "-fno-sanitize-recover=all", *sources, "-o", "main"], cwd=tmp_path, check=True)
    runs = (
        subprocess.run(["./main", *words], cwd=tmp_path, capture_output=True, check=False)
        for words in ([], ["0.10000001"])
    )
    assert [np.sign(run.returncode) for run in runs] == [0, -1]


def test_the_cores_last_additions_and_its_result_are_kept(tmp_path):
    result = quick(PROGRAMS / "dot.c", ["a:512:input", "b:512:input", "64", "0.5"], tmp_path)
    assert (result.routine.returns_data, result.proof.status, result.wrapper.is_file()) == (True, "proved", True)


def test_the_core_scales_every_tile_after_amx_has_made_them_all(tmp_path):
    arguments = ["16", "1.5", "a:4096:input", "b:1024:input", "c:4096:inout"]
    result = quick(PROGRAMS / "epilogue.c", arguments, tmp_path)
    assert (len(result.parts), result.proof.status, result.after < result.baseline / 1.5) == (1, "proved", True)


def test_the_cores_work_is_not_put_off_past_a_load_of_it(tmp_path):
    body = """_Alignas(128) float t[16];
      for (int i = 0; i < 2; i++) {
        AMX(LDX, a); AMX(LDY, i ? t : b); AMX(FMA32, VECTOR | FRESH); AMX(STZ, t); t[2] /= 3;
      }
      AMX(LDX, t); AMX(STX, c);"""
    routine = read(source(tmp_path, f"void f(float *c, float *a, float *b) {{ {body} }}"), ONE_VECTOR)
    turns = groupby(routine.original.steps, key=lambda step: isinstance(step, CoreStep))
    assert [is_core for is_core, _ in turns] == [False, True, False, True, False]


def test_code_that_counts_on_its_callers_set_says_so(tmp_path):
    with pytest.raises(InputError, match=r"sgemm\.c:2: .* depends on what X, Y or Z held on entry.* --after-set"):
        quick(CASES / "sgemm.c", ONE_VECTOR, tmp_path)
    result = quick(CASES / "sgemm.c", ONE_VECTOR, tmp_path, after_set=True)
    assert result.proof.status == "proved"
    assert "when X, Y and Z hold zeros on entry" in result.wrapper.with_suffix(".h").read_text()


def test_the_core_may_store_through_a_pointer_that_has_operand_bits(tmp_path):
    body = """_Alignas(128) float t[32] = {0}; uint64_t pair = (uint64_t)t | 1ull << 62; __asm__("" : "+r"(pair));
      AMX_SET(); ((volatile float *)pair)[3] = b[0] * b[1]; AMX(LDY, pair); AMX(LDX, a);
      AMX(FMA32, VECTOR); AMX(STZ, c); AMX_CLR();"""
    result = quick(source(tmp_path, f"void f(float *c, float *a, float *b) {{ {body} }}"), ONE_VECTOR, tmp_path)
    assert (result.routine.call.tags, result.wrapper.is_file()) == ((0x40,), True)


def test_an_m1s_f16_stays_f16_on_a_chip_that_would_read_bf16(tmp_path):
    body = "AMX_SET(); AMX(LDX, a); AMX(LDY, b); AMX(MATFP, 0); AMX(STZ, c); AMX_CLR();"
    file = source(tmp_path, f"void f(void *c, void *a, void *b) {{ {body} }}")
    result = quick(file, ONE_VECTOR, tmp_path, M3, written_for=Generation.M1)
    assert ([one.dtype for one in result.record.buffers], result.record.valid_on[0]) == (["f16"] * 3, "m1")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (
            "AMX(LDX, c); AMX(FMA32, VECTOR | FRESH); AMX(LDX, a); AMX(LDY, b); AMX(FMA32, VECTOR); AMX(STZ, c);",
            r"f\.c:2: .* depends on what c held on entry",  # zero times a NaN is no zero
        ),
        ("AMX(LDX, a);\nif (a[0] > b[0]) AMX(LDX, b);\nAMX(STX, c);", r"f\.c:3: .*this branch depends on data"),
        ("AMX(LDX, a); AMX(STX, c);\nc[0] = b[(int)a[0] & 15];", r"f\.c:3: .*this address depends on data"),
        ("AMX(LDX, a); AMX(STX, c);\nc[0] = __builtin_expf(c[0]);", r"f\.c:3: this calls a function of math\.h"),
    ],
    ids=["times zero", "branch", "address", "expf"],
)
def test_what_cannot_be_carried_is_refused_at_its_line(tmp_path, body, message):
    file = source(tmp_path, f"void f(float *c, float *a, float *b) {{ AMX_SET(); {body} AMX_CLR(); }}")
    with pytest.raises(InputError, match=message):
        quick(file, ONE_VECTOR, tmp_path / "out")
    assert len(load_code(Project((file,), (PROGRAMS,)), Generation.M1, None, ONE_VECTOR).trace) >= 4


@pytest.mark.parametrize("check", ["self-test", "proof"])
def test_a_sum_in_another_order_is_rejected(monkeypatch, tmp_path, check):
    def reordering(written):
        (way,) = weave(written)
        lines = list(way.lines)
        products = [n for n, one in enumerate(lines) if one.decoded.effects.kind is Kind.OUTER]
        start, middle, stop = (products[4 * step - 1] + 1 for step in (3, 4, 5))
        lines[start:stop] = lines[middle:stop] + lines[start:middle]
        return [type(way)(lines, way.constants, way.scratch_bytes)]

    weave = candidates.weave
    monkeypatch.setattr(candidates, "weave", reordering)
    if check == "proof":
        monkeypatch.setattr(retune_part, "self_test", lambda *_: None)
    with pytest.raises(CheckError, match="wrong result" if check == "self-test" else "differs from the original"):
        quick(PROGRAMS / "gemm.c", gemm(32, 4), tmp_path / "out", symbol="sgemm")
    assert not (tmp_path / "out").exists()


def test_the_drop_in_test_sees_each_kind_of_slip(tmp_path):
    product = "a[i] * b[i]"
    slips = {
        "random": "a[i] / (1 / b[i])",
        "random with a few NaN and infinite": f"__builtin_fminf({product}, __builtin_inff())",
        "mixed extreme": f"a[i] == 0x1p-149f ? 0 : {product}",
        "subnormal": f"a[i] > 0x1p-140f && a[i] < 0x1p-127f ? 0 : {product}",
        "signed zero": f"is_all_zeros(a) ? 0 : {product}",
    }
    bodies = {"original": product} | slips
    helper = "static int is_all_zeros(float *a) { for (int i = 0; i < 256; i++) if (a[i]) return 0; return 1; }\n"
    loop = "void f%d(float *c, float *a, float *b) { for (int i = 0; i < 256; i++) c[i] = %s; }\n"
    project = Project(
        (source(tmp_path, helper + "".join(loop % pair for pair in enumerate(bodies.values()))),), (PROGRAMS,)
    )
    arguments = parse_arguments(gemm(16, 4)[:3], Source("f.c", 1))
    roles, types = {one.name: one.buffer.role for one in arguments}, dict.fromkeys("cab", ElementType.f32)
    calls = (Call(build_function(project, f"f{number}"), arguments) for number in range(len(bodies)))
    subjects = [Subject(call, Generation.M1, roles, types) for call in calls]
    found = [first_mismatch(subjects[0], one, any_alignment=False) for one in subjects]
    assert [cause and cause.partition(" inputs")[0] for cause in found] == [
        None,
        *(f"on {one}" for one in slips),
    ]


@pytest.mark.parametrize(("kind", "rows"), [("float", 16), ("double", 7), ("_Float16", 32)])
def test_the_cores_packing_becomes_a_transposition(tmp_path, kind, rows):
    file = source(
        tmp_path,
        f"""enum {{ LANES = 64 / sizeof({kind}), K = LANES + 3 }};
void f({kind} *c, const {kind} *a) {{
  {kind} packed[K][LANES];
  AMX(LDZ, AT(a, 63));
  for (int k = 0; k < K; k++)
    for (int i = 0; i < LANES; i++) packed[k][i] = i < {rows} ? a[K * i + k] : 1;
  for (int k = 0; k < K; k++) {{ AMX(LDY, packed[k]); AMX(STY, c + LANES * k); }}
  AMX(STZ, AT(c + LANES * K, 63));
}}""",
    )
    depth = 64 // {"float": 4, "double": 8, "_Float16": 2}[kind] + 3
    routine = read(file, [f"c:{64 * depth + 64}:output", f"a:{64 * depth}:input"])
    assert len(routine.original.steps) < 7 * depth
    assert_is_the_original(routine)
