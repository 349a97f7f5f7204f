"""Floating point in the models: its cycles, its work, what is measured, and which records its parameters concern."""

import csv
import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from float_programs import exo_product, sgemm

from amxgen import api
from amxgen.codegen.float_timing import assumed_float_notes
from amxgen.codegen.model_digests import model_digest
from amxgen.errors import InputError
from amxgen.isa import FORMS, Generation, Trace
from amxgen.machine import Emulator
from amxgen.machine.amx_code import load_code
from amxgen.models import M1, M2, M3, M4, core, lower_bound, model_document, save_model, simulate, spread
from amxgen.models.file import load_model
from amxgen.models.model import FLOATING
from amxgen.models.rates import float_rates
from amxgen.models.units import Unit, is_measured
from amxgen.workflows.analyze import analyze
from amxgen.workflows.catalogue import find_kernel
from amxgen.workflows.freshness import check_folder
from random_traces import op

KERNELS = """
from amxgen.dsl import Kernel, f32, kernel

@kernel
def squares(k: Kernel) -> None:
    c, a = k.output("c", 16, dtype=f32), k.input("a", 16, dtype=f32)
    k.spec(lambda a: a * a)
    c[:] = a[:] * a[:]

@kernel
def integers(k: Kernel) -> None:
    c, a = k.output("c", 32), k.input("a", 32)
    k.spec(lambda a: a * a)
    c[:] = a[:] * a[:]
"""


def in_turn(form, rows, **fields):
    return Trace.of(op(form, z=row, **fields) for row in rows)


def errors(model):
    return [abs(rate.error) for rate in float_rates(model)]


def test_the_rates_are_within_3_percent_on_average_and_10_at_worst():
    assert np.mean(errors(M1)) <= 0.03 and max(errors(M1)) <= 0.1


@pytest.mark.parametrize("name", [name for name in FLOATING if M1.parameters[name].provenance == "measured"])
def test_the_rates_pin_each_parameter_that_is_called_measured(name):
    other = 1 - M1[name] if FLOATING[name].most == 1 else M1[name] + 1
    assert max(errors(M1.with_values(**{name: other}))) > 0.2


def test_the_kept_rates_are_the_floating_point_rows_of_their_source(shared):
    def cycles(row):
        products = np.prod([int(one) for one in re.findall(r"\[(\d+)\]", row["types"])])
        return 2 * products * int(row["accumulators"]) * 2.88 / float(row["giga_operations_per_second"])

    with (shared / "amx" / "throughput.csv").open() as file:
        expected = [cycles(row) for row in csv.DictReader(file) if row["instruction"] != "mac16"]
    assert [rate.measured for rate in float_rates(M1)] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("trace", "cycles", "parameter"),
    [
        (in_turn("fms32", range(4)), 4, "f32_outer_cycles"),
        (in_turn("matfp", range(2), widths=0), 4, "bf16_outer_cycles"),
        (in_turn("matfp", [0], widths=1), 4, "wide_bf16_outer_cycles"),
        (in_turn("vecfp", range(32), widths=0), 16, "bf16_vectors_pair"),
        (in_turn("vecfp", range(0, 64, 2), widths=1), 32, "wide_bf16_vector_cycles"),
        (in_turn("vecfp_x4", range(16), widths=4), 32, "float_vectors_pair"),
        (in_turn("vecfp_x2", range(16), widths=0), 16, "bf16_vectors_pair"),
        (in_turn("vecfp_x2", range(0, 32, 2), widths=3), 32, "wide_f16_vector_cycles"),
        (in_turn("extrh_round", range(16), lane_type=9), 16, "rounding_extract_cycles"),
        (in_turn("extrv_round_x4", range(4), lane_type=9), 16, "rounding_extract_cycles"),
        (Trace.of([op("genlut_search_float", to_y=1)] * 16), 16, "float_search_cycles"),
    ],
)
def test_an_unmeasured_form_has_a_parameter_whose_range_shows_in_the_spread(trace, cycles, parameter):
    for model in M2, M3, M4:
        assert simulate(trace, model) == lower_bound(trace, model).cycles == cycles
        slow = simulate(trace, model.with_values(**{parameter: model.pessimistic[parameter]}))
        assert spread(trace, model).high >= slow == 2 * cycles


def test_the_c_core_has_room_for_every_unit():
    assert f"UNITS = {len(Unit)}," in Path(core.__file__).with_name("simulator.h").read_text()


def test_only_the_m1_is_measured_and_only_in_plain_products():
    plain = [op("fma32"), op("fma16", wide=1), op("fma64_vector"), op("matfp", widths=7), op("vecfp", widths=3)]
    others = [op("fms32"), op("fma32", x_half=1), op("vecfp", op=7), op("matfp_indexed"), op("genlut_search_float")]
    assert all(is_measured(one, Generation.M1) for one in plain)
    assert not any(is_measured(one, Generation.M1) for one in others)
    assert not any(is_measured(one, model.generation) for one in plain for model in (M2, M3, M4))
    assert {model.parameters[name].provenance for model in (M2, M3, M4) for name in FLOATING} == {"assumed"}


@pytest.mark.parametrize(
    ("instruction", "work"),
    [(op("fma32"), 1), (op("fms64"), 1), (op("fma16"), 2), (op("fma16", wide=1), 4), (op("matfp", widths=0), 2)],
)
def test_an_outer_product_is_as_much_work_as_it_takes_cycles(instruction, work):
    counts = Trace.of([instruction, instruction, op("mac16"), op("fma32_vector")]).counts(Generation.M3)
    assert (counts.outer, counts.vector, counts.work) == (3, 1, 2 * work + 4 + 1)


@pytest.mark.parametrize(("m", "p", "n", "work"), [(64, 64, 64, 1792), (16, 32, 128, 448)])
def test_the_rebuilt_sgemm_multiplies(m, p, n, work):
    memory = np.random.default_rng(0).integers(-9, 9, (m + n) * p + m * n + 32 * p).astype(np.float32)
    a, b, c, _ = np.split(memory, np.cumsum([m * p, p * n, m * n]))
    Emulator(Generation.M1).run(trace := sgemm(m, p, n), memory)
    assert (c.reshape(m, n) == a.reshape(m, p) @ b.reshape(p, n)).all()
    assert trace.work(Generation.M1) == work


def test_the_rebuilt_f16_product_multiplies():
    memory = np.random.default_rng(0).integers(-3, 3, 96 * 16 + 64 * 32).astype(np.float16)
    a, b, c = np.split(memory, [64 * 16, 96 * 16])
    expected = c.reshape(64, 32) + a.reshape(16, 64).T @ b.reshape(16, 32)
    Emulator(Generation.M1).run(exo_product(16), memory)
    assert (c.reshape(64, 32) == expected).all()


def test_analyze_times_a_text_trace_and_names_what_is_assumed(amxgen, tmp_path):
    lines = [f"fma32 {z << 20:x}" for z in (0, 1, 2, 3)] + [f"vecfp {FORMS['vecfp'](op=7, widths=4).operand:x}"]
    (path := tmp_path / "t.txt").write_text("\n".join(lines))
    report = json.loads(amxgen("analyze", path, "--soc", "m1", "--json").stdout)
    assert (report["cycles"], report["work"], report["counts"]["outer"]) == (8, 5, 4)
    assert report["unmeasured_forms"] == ["vecfp (f32, maximum)"]
    code = load_code(path, Generation.M3)
    assert analyze(code, M3).unmeasured_forms == ("fma32", "vecfp (f32, maximum)")
    calibrated = replace(M3, parameters={**M3.parameters, "f32_outer_cycles": M1.parameters["f32_outer_cycles"]})
    assert analyze(code, calibrated).unmeasured_forms == ("vecfp (f32, maximum)",)


def test_a_file_of_version_2_takes_floating_point_and_the_l2_from_its_chip(tmp_path):
    model = replace(M3, name="mine").with_values(window=30)
    document = model_document(model)
    document["parameters"] = {name: one for name, one in document["parameters"].items() if name not in FLOATING}
    del document["l2_bytes"]
    (path := tmp_path / "m.json").write_text(json.dumps(document | {"version": 2}))
    assert load_model(path) == model
    assert model_digest(model) == "79aed58f10976b272d0dd7387488d28d"  # as the release that wrote such files had it
    path.write_text(json.dumps(document))
    with pytest.raises(InputError, match="missing parameter 'bf16_outer_cycles'"):
        load_model(path)


def test_a_floating_point_parameter_makes_only_floating_point_kernels_stale(tmp_path):
    (source := tmp_path / "k.py").write_text(KERNELS)
    save_model(mine := replace(M1, name="mine"), path := tmp_path / "mine.json")
    records = api.generate(source, tmp_path / "out", models=[path], effort="quick")
    assumed = [(one.kernel, model.name) for one in records for model in (M1, M3) if assumed_float_notes(one, model)]
    assert assumed == [("squares", "m3")]

    def stale(model):
        kernels = [find_kernel(f"{source}:{name}") for name in ("squares", "integers")]
        findings = check_folder(kernels, [(model, path)], tmp_path / "out", every_soc=False, jobs=1)
        return [one.kernel for one in findings if one.problem]

    assert stale(mine) == stale(replace(mine, l2_bytes=1)) == []
    assert stale(mine.with_values(float_latency=5)) == ["squares"]
    assert stale(mine.with_values(window=14)) == ["squares", "integers"]
