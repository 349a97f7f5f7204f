"""The modulo scheduler's code is right for any loop, and reaches the port bound on long ones of vector arithmetic."""

import random
from dataclasses import replace

import numpy as np
import pytest

from amxgen.codegen.certificates import innermost_loops, loop_figures
from amxgen.codegen.compile import Recipe
from amxgen.codegen.plans import FIRST_PLAN, Effort, Planner
from amxgen.codegen.program import CONSTANTS, SCRATCH
from amxgen.codegen.solve import process
from amxgen.codegen.solve.check import meets_specification
from amxgen.codegen.solve.modulo.candidates import body_size
from amxgen.codegen.solve.planner import NoScheduleError, SolvingPlanner
from amxgen.codegen.solve.refine import refine
from amxgen.codegen.tree import Loop, items
from amxgen.dsl import Sizes, i16, kernel, window
from amxgen.ir import ops
from amxgen.models import M1, M3, M4
from building import self_tested
from random_kernels import LoopAuthor, random_kernel, random_plan

both_socs = pytest.mark.parametrize("model", [M1, M3], ids=lambda model: model.name)


def solved(planner, loop, *, plan=FIRST_PLAN, factor=1, fuse=False, slack=0, crowding=6.0, stretch=0):
    """At the least interval that the ports and recurrences allow, plus the slack."""
    plan = replace(plan, exact=((loop.index, factor),))
    problems = [planner.loop_solver.body(way, fuse).problem for _, way in planner.ways(plan)]
    intervals = (n for problem in problems[:1] for n in range(problem.port_bound(), 400) if problem.allows(n))
    if not (interval := next(intervals, None)):
        raise NoScheduleError
    return planner.build(
        replace(plan, recipes=(Recipe(loop.index, factor, fuse, interval + slack, crowding, stretch),))
    )


def loops_of(planner):
    return [op for op in ops.walk(planner.source) if isinstance(op, ops.Loop)]


def wrapped(values):
    return values.astype(np.int16).astype(np.int64)


@kernel(n=Sizes((), range(1, 999)))
def barrett(k, n):
    out, a, b = (
        declare(name, n, 32, dtype=i16) for declare, name in [(k.output, "out"), (k.input, "a"), (k.input, "b")]
    )
    k.spec(lambda a, b: wrapped(a * b) - (wrapped(a * b) * 20159 >> 26) * 3329)
    for i in k.loop(n):
        value = a[i] * b[i]
        out[i] = value - value.times(20159, shift=26) * 3329


@both_socs
def test_the_code_is_right_for_every_trip_count(solvers, model):
    looped = 0
    for trips in (2, 3, 7, 30, 61, 62, 63, 101):
        source = barrett(n=trips).trace()
        planner = SolvingPlanner(source, model, solvers, 1)
        program = solved(planner, *loops_of(planner), stretch=trips % 3).program
        assert meets_specification(source, program, model.generation), trips
        looped += any(isinstance(node, Loop) for node in program.code)
    assert 0 < looped < 8


@both_socs
@pytest.mark.parametrize("crowding", [6.0, None], ids=["settled", "free"])
def test_the_simulator_confirms_the_interval(solvers, model, crowding):
    planner = SolvingPlanner(barrett(n=500).trace(), model, solvers, 1)
    timed = solved(planner, *loops_of(planner), crowding=crowding)
    ((loop, _),) = innermost_loops(timed.program.code)
    assert loop_figures(loop, model).optimal or not crowding
    assert timed.cycles < 1.06 * timed.port_bound
    assert timed.program.scratch_bytes == 0


def test_an_interval_below_the_port_bound_has_no_schedule(solvers):
    planner = SolvingPlanner(barrett(n=500).trace(), M1, solvers, 1)
    with pytest.raises(NoScheduleError):
        solved(planner, *loops_of(planner), slack=-1)


def test_a_longer_fill_and_drain_lose_less(solvers):
    planner = SolvingPlanner(barrett(n=200).trace(), M1, solvers, 1)
    short, long = (solved(planner, *loops_of(planner), stretch=stretch) for stretch in (0, 4))
    assert long.cycles - long.port_bound < 0.7 * (short.cycles - short.port_bound)


@pytest.mark.parametrize(
    ("model", "forms"), [(M1, {"ldx_x2", "stz_x2"}), (M3, {"vecint_x2", "extrh_copy_x2"}), (M4, {"vecint_x2"})]
)
def test_two_trips_are_fused_before_they_get_registers(solvers, model, forms):
    source = barrett(n=200).trace()
    planner = SolvingPlanner(source, model, solvers, 1)
    timed = solved(planner, *loops_of(planner), factor=2, fuse=True, slack=2, crowding=5.0)
    ((loop, _),) = innermost_loops(timed.program.code)
    assert forms <= {instr.decoded.form.name.replace("ldy", "ldx") for instr in items(loop.body)}
    assert meets_specification(source, timed.program, model.generation)


@kernel
def long_lived(k):
    """The point is needed over six round trips, in the last of them inside a window."""
    out, a = k.output("out", 200, 32), k.input("a", 200, 32)

    def specification(a):
        x = (a * a).astype(np.uint16)
        return np.hstack([x**7, x])[:, 3:35]

    k.spec(specification)
    for i in k.loop(200):
        value = x = a[i] * a[i]
        for _ in range(6):
            value = value * x
        out[i] = window([value, x], 3)


@both_socs
def test_a_value_that_no_register_can_hold_for_so_long_goes_through_scratch(model):
    record = self_tested(long_lived().trace(), FIRST_PLAN, model, Effort.NORMAL, anneal=False)
    assert record.scratch_bytes > 0
    assert record.search.gains["modulo"] > 0
    assert record.figures.gap < 0.06


@kernel
def plain_for(k):
    """It is too long for the limit on code as it is written, and each trip has a constant of its own."""
    out, a = k.output("out", 400, 32, dtype=i16), k.input("a", 400, 32, dtype=i16)
    k.spec(lambda a: wrapped(wrapped(a * np.arange(1, 401)[:, None]) * a) ** 2)
    for i in range(400):
        value = a[i] * (i + 1) * a[i]
        out[i] = value * value


def test_a_plain_for_is_solved_as_a_loop():
    record = self_tested(plain_for().trace(), FIRST_PLAN, M1, Effort.NORMAL, anneal=False)
    assert record.figures.gap < 0.06
    assert record.figures.code_bytes < 12_000
    assert [loop.optimal for loop in record.certificate.loops] == [True]


@kernel
def one_after_another(k):
    first, second, a = k.output("first", 96, 32), k.output("second", 96, 32), k.input("a", 2, 96, 32)
    k.spec(lambda a: tuple(a**4))
    for out, source in (first, a[0]), (second, a[1]):
        for i in k.loop(96):
            square = source[i] * source[i]
            out[i] = square * square


def test_a_loops_tail_overlaps_the_next_ones_loads(solvers):
    planner = SolvingPlanner(one_after_another().trace(), M1, solvers, 1)
    exact = tuple((loop.index, 1) for loop in loops_of(planner))
    recipes = tuple(Recipe(index, 1, False, 5, 5.0) for index, _ in exact)
    program = planner.build(replace(FIRST_PLAN, exact=exact, recipes=recipes)).program
    accesses = [instr for instr in items(program.code) if instr.pointer not in (None, CONSTANTS, SCRATCH)]
    first_load = next(n for n, one in enumerate(accesses) if one.pointer == "a" and one.address.low >= 96 * 64)
    assert any(one.pointer == "first" for one in accesses[first_load:])


def test_random_loops_keep_their_meaning(solvers):
    """These have recurrences, tiles, masks and windows that follow the index, and accesses that overlap."""
    count = 0
    for seed in range(24):
        pick, source = random.Random(seed).choice, random_kernel(seed, LoopAuthor, 3)
        planner = SolvingPlanner(source, pick([M1, M3]), solvers, 0.2)
        plan = replace(random_plan(seed), in_place=True)
        for loop in (loop for loop in loops_of(planner) if 0 < body_size(loop) < 24 and loop.index.trips > 2):
            try:
                timed = solved(planner, loop, plan=plan, fuse=pick([False, True]), slack=8, stretch=pick([0, 1]))
            except NoScheduleError:
                continue
            count += 1
            assert meets_specification(source, timed.program, planner.model.generation), seed
    assert count >= 12


def test_a_wrong_schedule_is_refused_and_the_run_says_so(monkeypatch):
    def all_in_one_register(self, problem, budget):
        return ((0,) * problem.passes,) * len(problem.lives)

    monkeypatch.setattr(process.SolverProcess, "registers", all_in_one_register)
    planner = Planner(barrett(n=500).trace(), M1)
    ledger = refine(planner, planner.build(FIRST_PLAN), Effort.NORMAL, anneal=False)
    assert "modulo gave a schedule that computes something else" in ledger.notes[0]
    assert meets_specification(planner.kernel, ledger.best.program, M1.generation)
