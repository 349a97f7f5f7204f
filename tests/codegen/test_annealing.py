"""Annealing shortens a schedule, repeats itself, and never changes what the code computes."""

import shutil
import subprocess
from dataclasses import replace

import pytest

from amxgen.codegen.compile import Plan
from amxgen.codegen.plans import FIRST_PLAN, Effort, Planner
from amxgen.codegen.program import Instr, Slot, X
from amxgen.codegen.solve import reorder
from amxgen.codegen.solve.anneal.stretch import SOURCES, anneal
from amxgen.codegen.solve.anneal.webs import Webs
from amxgen.codegen.solve.budgets import BUDGETS
from amxgen.codegen.solve.check import same_effect
from amxgen.codegen.solve.ledger import Ledger
from amxgen.codegen.solve.places import places, with_run
from amxgen.dsl import kernel, window
from amxgen.ir.affine import Affine
from amxgen.ir.storage import Source
from amxgen.isa import FORMS
from amxgen.models import M1, M3
from amxgen.workflows.catalogue import find_kernel
from building import WARNINGS
from random_kernels import random_kernel, random_plan


@kernel
def chains(k):
    out, a = k.output("out", 4, 32), k.input("a", 5, 32)
    k.spec(lambda a: (a.ravel()[3:131].reshape(4, 32) * a[:4]) ** 4)
    for n in range(4):
        value = window(list(a), 32 * n + 3) * a[n]
        square = value * value
        out[n] = square * square


def test_annealing_shortens_a_schedule_and_repeats_itself():
    clean = Planner(chains().trace(), M1).build(Plan())
    (place,) = places(clean.program.code)
    order = anneal(clean.program.code, place, M1, 100)
    annealed = replace(clean, program=with_run(clean.program, 0, order))
    assert annealed.cycles < clean.cycles
    assert same_effect(clean.program, annealed.program, M1.generation)
    assert order == anneal(clean.program.code, place, M1, 100)


def test_annealing_gains_at_the_pessimistic_end_too():
    """Annealing for the model's cycles alone gains under 1% at that end."""
    listed = Planner(find_kernel("ntru_mul_509").trace(), M1).build(FIRST_PLAN)
    place = places(listed.program.code)[0]
    order = anneal(listed.program.code, place.part(0, min(len(place.run), 300)), M1, 100)
    annealed = replace(listed, program=with_run(listed.program, 0, order))
    assert annealed.cycles <= listed.cycles
    assert annealed.pessimistic_cycles < 0.97 * listed.pessimistic_cycles


def annealed_everywhere(program, model):
    """The instructions that changed registers. Each place must still compute the same."""
    moved = []
    for whole in places(program.code):
        place = whole if len(whole.run) <= 300 else whole.part(0, 300)
        order = anneal(program.code, place, model, 30)
        assert same_effect(program, with_run(program, place.start, order), model.generation)
        moved += set(order) - set(place.run)
    return moved


# 164 fuses additions that list their operands in different orders.
@pytest.mark.parametrize(("seed", "model"), [*((seed, (M1, M3)[seed % 2]) for seed in range(8)), (164, M3)])
def test_random_programs_survive_annealing(seed, model):
    program = Planner(random_kernel(seed), model).build(replace(random_plan(seed), fuse=True)).program
    annealed_everywhere(program, model)


@pytest.mark.parametrize("model", [M1, M3], ids=lambda model: model.name)
def test_fused_instructions_and_loop_bodies_change_registers_and_nothing_else(model):
    program = Planner(find_kernel("saber_inner_2").trace({"stride": 8}), model).build(FIRST_PLAN).program
    assert any(slot.fused for instr in annealed_everywhere(program, model) for slot in instr.slots)


def transfer(name, register, *, slot=True):
    opcode, operand = FORMS[name](register=register, address=0)
    slots = (Slot(1 << FORMS[name].fields["register"].low, (X + register,), name == "stx", name == "ldx"),)
    return Instr(opcode, Affine(operand), "a", Source("test.py", 1), slots if slot else ())


def test_a_value_keeps_its_register_if_it_comes_in_goes_out_or_has_no_slot():
    comes_in, goes_out = [transfer("stx", 0)], [transfer("ldx", 1)]
    unnamed, free = [transfer("ldx", 2), transfer("stx", 2, slot=False)], [transfer("ldx", 0), transfer("stx", 0)]
    webs = Webs([*comes_in, *goes_out, *unnamed, *free], live_out=1 << X + 1)
    assert list(webs.renamed([0, 5])) == [*comes_in, *goes_out, *unnamed, transfer("ldx", 5), transfer("stx", 5)]


def test_a_wrong_order_is_refused_and_the_run_says_so(monkeypatch):
    planner = Planner(chains().trace(), M1)
    clean = planner.build(Plan())
    monkeypatch.setattr(reorder, "anneal", lambda code, place, *_: place.run[::-1])
    monkeypatch.setattr("amxgen.codegen.solve.ledger.is_better", lambda *_: True)
    refined = Ledger(planner, clean)
    reorder.reorder(refined, BUDGETS[Effort.NORMAL]._replace(loops=0, windows=0), None)
    assert "annealing gave a schedule that computes something else" in refined.notes[0]
    assert refined.best is clean


@pytest.mark.skipif(not shutil.which("cc"), reason="the sanitizers need a system C compiler")
def test_the_annealer_is_exact_and_clean_under_the_sanitizers(tmp_path, request):
    program, (search, *others) = tmp_path / "anneal", SOURCES
    flags = ["-std=c11", "-g", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", *WARNINGS]
    driver = request.path.with_name("anneal_stress.c")
    subprocess.run(["cc", *flags, f"-I{search.parent}", driver, *others, "-o", program], check=True)
    assert subprocess.run([program], check=False).returncode == 0
