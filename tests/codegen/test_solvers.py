"""SLOTHY and CP-SAT keep a program's meaning, and a solver that fails or is wrong costs only speed."""

import sys

import pytest

from amxgen.codegen.compile import Plan, finish
from amxgen.codegen.plans import Effort, Planner
from amxgen.codegen.prepare.unroll import Unrolling
from amxgen.codegen.program import X, Y, Z, file_of
from amxgen.codegen.schedule.costs import costs_of
from amxgen.codegen.solve import process, reorder
from amxgen.codegen.solve.budgets import BUDGETS
from amxgen.codegen.solve.check import same_effect
from amxgen.codegen.solve.ledger import Ledger
from amxgen.codegen.solve.places import places, with_run
from amxgen.codegen.solve.problem import Solution, apply, pose
from amxgen.dsl import kernel, window
from amxgen.models import M1
from building import record_of, self_tested


@kernel
def chains(k):
    """Windows that need neighbouring registers, a trip through scratch, and four chains written one by one."""
    out, a = k.output("out", 4, 32), k.input("a", 5, 32)
    k.spec(lambda a: (a.ravel()[3:131].reshape(4, 32) * a[:4]) ** 4)
    kept = k.scratch(4, 32)
    for n in range(4):
        value = window(list(a), 32 * n + 3) * a[n]
        kept[n] = value * value
        out[n] = kept[n] * kept[n]


@kernel
def looped(k):
    out, a = k.output("out", 64, 32), k.input("a", 64, 32)
    k.spec(lambda a: a**4)
    for i in k.loop(64):
        square = a[i] * a[i]
        out[i] = square * square


@pytest.mark.parametrize("solver", ["slothy", "cp-sat"])
def test_a_solver_reorders_and_renames_a_block_without_changing_it(solvers, solver):
    planner = Planner(chains().trace(), M1)
    clean = planner.build(Plan())
    (place,) = places(clean.program.code)
    problem = pose(place.run, place.live_out, costs_of(M1))
    assert {file_of(value.register) for value in problem.values} == {X, Y, Z}
    assert any(len(operand.values) == 2 for node in problem.nodes for operand in node.operands)
    staged = apply(place.run, problem, solvers.solve(solver, problem, 0.3))
    solved = planner.timed(with_run(clean.program, 0, tuple(one.instr for one in staged)), clean.plan)
    assert same_effect(clean.program, solved.program, M1.generation)
    assert solved.in_order_cycles < 0.6 * clean.in_order_cycles


def test_slothy_pipelines_a_loop(solvers):
    planner, plan = Planner(looped().trace(), M1), Plan(Unrolling(0, 8))
    clean = planner.build(plan)
    place = next(place for place in places(clean.program.code) if place.index)
    problem = pose(place.run, place.live_out, costs_of(M1), place.index)
    staged = apply(place.run, problem, solvers.solve("slothy", problem, 1.0))
    solved = planner.timed(finish(clean.program, plan, M1, {(place.index, place.run): staged}), plan)
    assert len({one.stage for one in staged}) > 1
    assert same_effect(clean.program, solved.program, M1.generation)
    assert solved.in_order_cycles < 0.7 * clean.in_order_cycles


@pytest.mark.parametrize(
    ("child", "said"), [("import os; os.abort()", "crashed"), ("import time; time.sleep(60)", "timed out")]
)
def test_a_failing_solver_costs_only_speed_and_the_run_says_so(monkeypatch, child, said):
    monkeypatch.setattr(process, "COMMAND", (sys.executable, "-c", child))
    monkeypatch.setattr(process, "PATIENCE", 1 if said == "timed out" else 60)
    record = self_tested(looped().trace(), Plan(), M1, Effort.NORMAL)
    assert said in record.search.notes[0]
    assert record.figures.cycles <= record.figures.list_cycles


def test_each_stage_is_credited_with_what_it_saved():
    record = record_of(chains().trace(), Plan(), M1, Effort.NORMAL)
    figures, gains = record.figures, record.search.gains
    assert gains["list"] == pytest.approx(figures.clean_cycles - figures.list_cycles)
    assert sum(gains.values()) == pytest.approx(figures.clean_cycles - figures.cycles)
    assert figures.cycles < figures.clean_cycles
    assert record.search.stage == [stage for stage, saved in gains.items() if saved > 0][-1]
    for stage in list(gains)[1:]:
        assert (gains[stage] > 0) == (f"{stage} improved" in record.search.solver)


def test_a_tie_that_is_kept_is_no_improvement(monkeypatch):
    monkeypatch.setattr(reorder, "anneal", lambda code, place, *_: place.run)
    planner = Planner(chains().trace(), M1)
    clean = planner.build(Plan())
    monkeypatch.setattr("amxgen.codegen.solve.ledger.is_better", lambda *_: True)
    refined = Ledger(planner, clean)
    reorder.reorder(refined, BUDGETS[Effort.NORMAL]._replace(loops=0, windows=0), None)
    assert (set(refined.outcomes), refined.last_to_gain, any(refined.gains.values())) == (
        {"annealing tied"},
        None,
        False,
    )


def test_a_wrong_answer_from_a_solver_is_refused(monkeypatch):
    def backwards(self, solver, problem, budget):
        count = len(problem.nodes)
        return Solution(tuple(reversed(range(count))), (0,) * count, tuple(value.register for value in problem.values))

    monkeypatch.setattr(process.SolverProcess, "solve", backwards)
    planner = Planner(chains().trace(), M1)
    clean = planner.build(Plan())
    monkeypatch.setattr("amxgen.codegen.solve.ledger.is_better", lambda *_: True)
    refined = Ledger(planner, clean)
    reorder.reorder(
        refined, BUDGETS[Effort.NORMAL]._replace(window_length=24, stretch_lengths=()), process.SolverProcess()
    )
    assert "computes something else" in refined.notes[0]
    assert refined.best is clean
