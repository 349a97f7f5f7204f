"""Runs SLOTHY, CP-SAT and the annealer where a program loses cycles. They change only its order and registers."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from amxgen.codegen.certificates import loop_figures
from amxgen.codegen.compile import SolvedLoops, finish, fused
from amxgen.codegen.prepare.unroll import EXACT
from amxgen.codegen.program import Program
from amxgen.codegen.record import Stage
from amxgen.codegen.schedule.costs import costs_of
from amxgen.codegen.schedule.pipelining import Staged
from amxgen.codegen.solve.anneal.stretch import anneal
from amxgen.codegen.solve.budgets import Budget
from amxgen.codegen.solve.ledger import Ledger
from amxgen.codegen.solve.places import Place, idle_cycles, places, with_run, worst_windows
from amxgen.codegen.solve.problem import apply, pose
from amxgen.codegen.solve.process import Solver, SolverProcess
from amxgen.codegen.tree import Loop


def reorder(ledger: Ledger, budget: Budget, process: SolverProcess) -> None:
    reorderer = _Reorderer(ledger, budget, ledger.best.port_bound * (1 + budget.worthwhile), process)
    with ledger.noting_failure():
        reorderer.pipeline_loops()
        reorderer.reorder_windows()
    with ledger.noting_failure():
        reorderer.anneal_stretches()


@dataclass
class _Reorderer:
    ledger: Ledger
    budget: Budget
    good_enough: float
    process: SolverProcess

    def is_open(self, place: Place) -> bool:
        """Whether it is a loop that is neither solved already nor proved optimal."""
        if not place.index or place.index.number >= EXACT:
            return False
        return not loop_figures(Loop(place.index, (place.run,)), self.ledger.best.model).optimal

    def pipeline_loops(self) -> None:
        planner, plan = self.ledger.planner, self.ledger.best.plan
        if self.ledger.best.cycles <= self.good_enough:
            return
        program = fused(planner.allocated(plan), plan, planner.model)
        idle = idle_cycles(program.code, planner.model)
        loops = [
            (-idle[place.start : place.start + len(place.run)].sum(), place.start, place)
            for place in places(program.code)
            if place.index and place.index.trips > 2 and 1 < len(place.run) <= self.budget.longest_body
            if self.is_open(place)
        ]
        solved: SolvedLoops = {}
        for _, _, place in sorted(loop for loop in loops if loop[0] < 0)[: self.budget.loops]:
            if staged := self.solve("slothy", place):
                trial = solved | {(place.index, place.run): staged}
                solved = trial if self.offer("slothy", finish(program, plan, planner.model, trial)) else solved

    def worst_places(self, length: int, count: int) -> Iterator[tuple[Program, Place, bool]]:
        """Yields the best program so far, a place in it that loses cycles, and whether that place is a whole run."""
        ledger = self.ledger
        if ledger.best.cycles <= self.good_enough:
            return
        for start, stop in list(islice(worst_windows(ledger.best.program.code, ledger.best.model, length), count)):
            program = ledger.best.program
            run = next(place for place in places(program.code) if start < place.start + len(place.run))
            whole = stop - start == len(run.run)
            yield program, run if whole else run.part(start - run.start, stop - run.start), whole
            if ledger.best.cycles <= self.good_enough:
                return

    def reorder_windows(self) -> None:
        """Gives a part of a long run to CP-SAT, and a loop's body to SLOTHY. Neither gains on other short runs."""
        for program, place, whole in self.worst_places(self.budget.window_length, self.budget.windows):
            solver: Solver = "slothy" if whole else "cp-sat"
            if (not whole or self.is_open(place)) and (staged := self.solve(solver, place.part(0, len(place.run)))):
                self.offer(solver, with_run(program, place.start, tuple(one.instr for one in staged)))

    def anneal_stretches(self) -> None:
        for length in self.budget.stretch_lengths:
            before = self.ledger.best.cycles
            for program, place, _ in self.worst_places(length, self.budget.stretches):
                order = anneal(program.code, place, self.ledger.best.model, self.budget.moves)
                self.offer("annealing", with_run(program, place.start, order))
            if self.ledger.best.cycles > before * (1 - self.budget.worthwhile / 5):
                return

    def solve(self, solver: Solver, place: Place) -> list[Staged] | None:
        problem = pose(place.run, place.live_out, costs_of(self.ledger.best.model), place.index)
        solution = self.process.solve(solver, problem, self.budget.seconds)
        if solution is None:
            self.ledger.outcomes[f"{solver} out of budget"] += 1
            return None
        return apply(place.run, problem, solution)

    def offer(self, stage: Stage, program: Program) -> bool:
        return self.ledger.offer(stage, self.ledger.planner.timed(program, self.ledger.best.plan))
