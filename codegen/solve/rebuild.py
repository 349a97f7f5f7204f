"""Runs the stages that rebuild a program: with other loops, with other instructions, or by the modulo scheduler.

A form is one way of writing the kernel's loops. Each stage starts from the best program of its own form, even if
another form is ahead, since one stage may pay off only through the next. The form with forwarding goes through all the
stages separately, and forwarding is credited with the difference.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import Any

from amxgen.codegen.compile import Plan
from amxgen.codegen.plans import STRAIGHT, Effort, Timed, smallest_near_best
from amxgen.codegen.prepare.forward import forwarded
from amxgen.codegen.prepare.roll_up import rolled_up
from amxgen.codegen.record import Stage
from amxgen.codegen.solve.budgets import Budget
from amxgen.codegen.solve.ledger import Ledger, is_better
from amxgen.codegen.solve.modulo.candidates import body_size, has_round_trip, promising, solvable
from amxgen.codegen.solve.modulo.search import Way
from amxgen.codegen.solve.planner import NoScheduleError, SolvingPlanner
from amxgen.codegen.solve.process import SolverProcess
from amxgen.errors import InputError, ToolError
from amxgen.ir import ops
from amxgen.ir.kernel import Kernel

_ENOUGH, _NEAR, _FAR = 1.002, 1.02, 1.1  # times the port bound
_LONGEST_SELECTION = 6000  # instructions
_MOST_INSTRUCTIONS = 2200  # about what fits in the limit on code
_MOST_LOOPS = 12
_LONGEST_DOUBLED = 24  # operations in a body that is also tried two trips at a time
_STRETCHES = (0, 1, 2, 4, 8, 12, 16)
_SELECTIONS: dict[Stage, list[dict[str, Any]]] = {
    "in-place": [{"in_place": True}, {"loaded_starts": True}],
    "selection": [{"best_sides": True}],
}
_STAGES: tuple[Stage, ...] = (*_SELECTIONS, "modulo")


@dataclass
class _Form:
    """One way of writing the kernel's loops, with the best program that has been made of it."""

    planner: SolvingPlanner
    best: Timed


def rebuild(ledger: Ledger, effort: Effort, budget: Budget, process: SolverProcess) -> None:
    listed, kernel = ledger.best, ledger.planner.kernel
    if not kernel.body or listed.plan.unrolling == STRAIGHT:  # retuned code that keeps its registers, or has no loops
        return

    def planner_of(source: Kernel) -> SolvingPlanner:
        return SolvingPlanner(source, listed.model, process, budget.exact_seconds)

    def searched(source: Kernel | None) -> _Form | None:
        with suppress(InputError, ToolError):  # this form has no room in Z or in scratch
            if source and _is_hopeful(planner := planner_of(source), listed):
                return _Form(planner, planner.search(effort))
        return None

    rolled = rolled_up(kernel)
    forms = [_Form(planner_of(kernel), listed)]
    if form := searched(rolled):
        forms = [form] if ledger.offer("rolling", form.best, form.planner) or not listed.fits else [form, *forms]
    for stage in _STAGES:
        for form in forms:
            for timed in _improvements(form, stage, budget):
                ledger.offer(stage, timed, form.planner)
    if form := searched(forwarded(rolled or kernel)):
        for stage in _STAGES:
            list(_improvements(form, stage, budget))
        ledger.offer("forwarding", form.best, form.planner)


def _improvements(form: _Form, stage: Stage, budget: Budget) -> Iterator[Timed]:
    """Yields each attempt of one stage. The form keeps those that are better."""
    for timed in _with_solved_loops(form, budget) if stage == "modulo" else _reselected(form, _SELECTIONS[stage]):
        form.best = timed if is_better(timed, form.best) else form.best
        yield timed


def _is_hopeful(planner: SolvingPlanner, listed: Timed) -> bool:
    """Whether another form of the source deserves a full search."""
    if not listed.fits or listed.cycles > listed.port_bound * _FAR:
        return True
    if listed.cycles > listed.port_bound * _NEAR and any(map(has_round_trip, solvable(planner.source))):
        return True
    return planner.first_look().port_bound * _NEAR < listed.port_bound


def _reselected(form: _Form, changes: Sequence[dict[str, Any]]) -> Iterator[Timed]:
    """Tries each change that selects different instructions without adding work."""
    planner = form.planner
    for change in changes if len(form.best.program) <= _LONGEST_SELECTION else ():
        plan = replace(form.best.plan, **change)
        with suppress(InputError, ToolError):
            old, new = planner.work(form.best.plan), planner.work(plan)
            if new != old and new.total() <= old.total():
                yield planner.descend(planner.build(plan))


def _with_solved_loops(form: _Form, budget: Budget) -> Iterator[Timed]:
    """Solves one more loop at a time, and finally tries other orders for the straight code between them."""
    loops = promising(form.planner.source, form.best)[:_MOST_LOOPS]
    for number, loop in enumerate(loops):
        if number - len(form.best.plan.recipes) >= budget.fruitless_loops:
            break
        with suppress(InputError, ToolError):
            if found := list(_stretched(form, loop, len(loops) - number)):
                yield smallest_near_best([timed for timed in found if timed.fits] or found, form.best.cycles)
    if form.best.plan.recipes and form.best.cycles > form.best.port_bound * _NEAR:
        with suppress(NoScheduleError, InputError, ToolError):
            yield form.planner.descend(form.best)


def _plans_for(loop: ops.Loop, best: Timed) -> Iterator[Plan]:
    """The plan so far, with this loop left to the solver in each way that is worth trying."""
    bases = [best.plan]
    if not best.plan.recipes and has_round_trip(loop):  # any later, this would change the loops that are solved
        base = replace(best.plan, split=False, best_sides=len(best.program) <= _LONGEST_SELECTION)
        bases = [base, replace(base, loaded_starts=not base.loaded_starts)]
    for factor in (1, 2) if body_size(loop) <= _LONGEST_DOUBLED else (1,):
        yield from (replace(base, exact=(*base.exact, (loop.index, factor))) for base in bases)


def _stretched(form: _Form, loop: ops.Loop, loops_left: int) -> Iterator[Timed]:
    """The program with this loop at its best interval, with a longer fill and drain each time while that helps."""
    planner, plans, previous = form.planner, dict[Way, Plan](), inf
    for plan in _plans_for(loop, form.best):
        plans |= dict.fromkeys([way for number, way in planner.ways(plan) if number == loop.index.number][:1], plan)
    if not (fastest := planner.loop_solver.fastest(loop.index, list(plans), _MOST_INSTRUCTIONS)):
        return
    recipe, plan, length = fastest[0], plans[fastest[1]], len(form.best.program)
    with suppress(NoScheduleError):
        for stretch in _STRETCHES:
            timed = planner.build(replace(plan, recipes=(*plan.recipes, recipe._replace(stretch=stretch))))
            if stretch and loops_left > 1 and len(timed.program) > length + (_MOST_INSTRUCTIONS - length) / loops_left:
                return  # the other loops need their share of the room
            yield timed
            if not timed.fits or not timed.port_bound * _ENOUGH < timed.cycles <= previous:
                return
            previous = timed.cycles
