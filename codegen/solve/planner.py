"""Extends the planner with the decisions that need CP-SAT: operands in X or Y, and modulo-scheduled loops."""

from collections import Counter
from dataclasses import replace
from functools import cache, partial

from amxgen.codegen.compile import Plan, Selected
from amxgen.codegen.plans import Planner
from amxgen.codegen.prepare.localise import LONGEST_RUN
from amxgen.codegen.prepare.unroll import EXACT
from amxgen.codegen.program import Instr, Program
from amxgen.codegen.schedule.costs import costs_of
from amxgen.codegen.solve.modulo.search import LoopSolver, Way
from amxgen.codegen.solve.process import SolverProcess
from amxgen.codegen.solve.selection import with_best_sides
from amxgen.codegen.tree import Loop, Tree, joined, loops, map_innermost, map_runs, runs
from amxgen.ir.affine import Index
from amxgen.ir.kernel import Kernel
from amxgen.ir.storage import SCRATCH_LIMIT
from amxgen.models import Model


class NoScheduleError(Exception):
    """A recipe in the plan has no answer within the budget."""


class SolvingPlanner(Planner):
    def __init__(self, kernel: Kernel, model: Model, process: SolverProcess, seconds: float) -> None:
        """`seconds` is CP-SAT's budget for a problem of average size, in its deterministic seconds."""
        super().__init__(kernel, model)
        self.loop_solver = LoopSolver(costs_of(model), process, seconds)
        self._solve_sides = partial(process.sides, budget=seconds / 2)
        self._with_best_sides = cache(self._best_sides)

    def selected(self, plan: Plan) -> Selected:
        return self._with_best_sides(plan.selection) if plan.best_sides else super().selected(plan)

    def _best_sides(self, plan: Plan) -> Selected:
        greedy = super().selected(plan)
        return replace(greedy, steps=map_runs(greedy.steps, partial(with_best_sides, solve=self._solve_sides)))

    def work(self, plan: Plan) -> Counter[str]:
        """How many steps of each form that uses Z its selection executes."""
        work: Counter[str] = Counter()
        for run, times in runs(self.selected(plan).steps):
            for step in (step for step in run if step.z):
                work[step.form.name] += times
        return work

    def ways(self, plan: Plan) -> list[tuple[int, Way]]:
        """The plan's exact loops in program order, each with its number in the source."""
        selected, factors = self.selected(plan), {index.number: factor for index, factor in plan.exact}
        exact = [(loop.index.number - EXACT, loop) for loop in loops(selected.steps) if loop.index.number >= EXACT]
        return [(n, Way(factors[n], loop, room)) for (n, loop), room in zip(exact, selected.rooms, strict=True)]

    def _allocate(self, plan: Plan) -> Program:
        if not plan.recipes:
            return super()._allocate(plan)
        program, ways = self.allocated(replace(plan, recipes=())), iter(self.ways(plan))
        recipes, scratch_bytes = {recipe.loop.number: recipe for recipe in plan.recipes}, program.scratch_bytes

        def solved(index: Index, body: tuple[Instr, ...]) -> Tree[Instr]:
            nonlocal scratch_bytes
            if index.number < EXACT:
                return (Loop(index, (body,)),)
            number, way = next(ways)
            written = self.loop_solver.written(way, recipes[number], program.scratch_bytes)
            if written is None or written.scratch_bytes > SCRATCH_LIMIT:
                raise NoScheduleError
            scratch_bytes = max(scratch_bytes, written.scratch_bytes)
            return written.code

        code = joined(map_innermost(program.code, solved), LONGEST_RUN)
        return Program(code, program.constants, scratch_bytes)
