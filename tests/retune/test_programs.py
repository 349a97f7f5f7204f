"""The published programs and amxgen's own kernels go through, come out right, and are never slower."""

from dataclasses import replace

import pytest

from amxgen.audit import Status
from amxgen.codegen.compile import Plan
from amxgen.codegen.lift import candidates
from amxgen.codegen.lift.candidates import LIFTED
from amxgen.codegen.outputs import SHIPPED, Output
from amxgen.codegen.plans import STRAIGHT, Effort
from amxgen.codegen.program import CONSTANTS
from amxgen.codegen.solve import refine
from amxgen.codegen.tree import items
from amxgen.errors import CheckError
from amxgen.isa import Generation
from amxgen.machine.project import Project
from amxgen.models import M1, M3, simulate
from amxgen.selftest import check_kernel
from amxgen.workflows import retune as job
from amxgen.workflows import retune_part
from amxgen.workflows.catalogue import find_kernel
from retune.originals import assert_same_outputs, published_request


@pytest.mark.parametrize(
    ("family", "size", "written_for", "model"),
    [
        ("cyclic_mul", 100, M1, M1),
        ("full_mul", 64, M1, M3),
        ("saber_matvec", 3, M1, M3),
        ("saber_matvec_lazy", 2, M1, M1),
        ("frodo_sa", 640, M1, M3),
        ("frodo_as", 640, M3, M1),
        ("frodo_sample", 640, M3, M1),
        ("frodo_sample", 976, M3, M3),
    ],
    ids=lambda value: getattr(value, "name", value),
)
def test_a_published_program(tmp_path, family, size, written_for, model):
    program, request = published_request(tmp_path, family, size, written_for.generation)
    result = job.retune(request, model, tmp_path / "out")
    record = result.record
    assert_same_outputs(
        record, program.trace, written_for.generation, program.arrays, program.memory_bytes, program.constants
    )
    assert result.proof.status is Status.PROVED
    assert len(record.search.variants) == 2, "it was not lifted"
    assert record.figures.cycles <= result.before
    if written_for.generation <= model.generation:
        assert result.before == pytest.approx(simulate(program.trace, model))
    else:
        assert result.split_forms
        assert record.valid_on == ["m1", "m2", "m3", "m4"]
    if family.startswith("frodo"):
        assert record.figures.code_bytes < 10_000


def test_new_registers_pay_on_the_full_product(tmp_path):
    result = job.retune(published_request(tmp_path, "full_mul", 256, Generation.M1)[1], M3, tmp_path)
    assert result.record.choices == {"registers": LIFTED}
    assert result.record.figures.cycles < 0.97 * result.before


def test_code_without_loops_extracts_each_row_once(tmp_path, monkeypatch):
    monkeypatch.setattr(candidates, "_SURELY_SEARCHED", 0)
    monkeypatch.setattr(candidates.Planner, "first_look", lambda planner: planner.build(Plan()))
    monkeypatch.setattr(refine, "BUDGETS", {})
    result = job.retune(published_request(tmp_path, "full_mul", 160, Generation.M1, Effort.NORMAL)[1], M1, tmp_path)
    assert result.record.search.plan["unroll_whole"] == STRAIGHT.whole
    assert result.record.figures.work < 0.9 * result.parts[0].reference.trace.work(Generation.M1)


@pytest.mark.parametrize(("name", "suffix"), [("frodo_sample_640", ".c"), ("saber_inner_2", ".S")])
def test_a_generated_m3_kernel_goes_down_to_the_m1(tmp_path, name, suffix):
    output = Output(SHIPPED / "m3", name)
    record = output.record()
    clean = find_kernel(name).trace(record.choices)
    arguments = [f"{one.name}:{one.size}:{one.role}" for one in clean.arguments]
    arguments.append(f"scratch:{record.scratch_bytes}:scratch")
    request = job.Request(
        Project((output.path(suffix),)), arguments, symbol=f"amx_{name}_m3", name="again", effort=Effort.QUICK
    )
    result = job.retune(request, M1, tmp_path)
    assert any(one.pointer == CONSTANTS for one in items(result.record.program.code)) == bool(record.constants)
    assert result.proof.status is Status.PROVED
    renamed = replace(clean, name="again")
    assert check_kernel(renamed, tmp_path / "m1", "m1", [Generation.M1]).failure is None


def test_a_wrong_schedule_fails_both_checks_and_writes_nothing(tmp_path, monkeypatch):
    request = published_request(tmp_path, "full_mul", 32, Generation.M1)[1]
    right = retune_part.without_switches

    def faulty(written, **options):
        lines = list(right(written, **options).lines)
        del lines[len(lines) // 2]
        return replace(written, lines=lines)

    monkeypatch.setattr(retune_part, "without_switches", faulty)
    with pytest.raises(CheckError, match="failed its self-test"):
        job.retune(request, M1, tmp_path / "out")
    monkeypatch.setattr(retune_part, "self_test", lambda *_: None)
    with pytest.raises(CheckError, match="differs from the original"):
        job.retune(request, M1, tmp_path / "out")
    assert not (tmp_path / "out").exists()
