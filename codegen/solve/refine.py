"""Sets the solvers on the places where a schedule loses cycles, and keeps each answer that is both faster and right."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

import numpy as np

from amxgen.codegen.compile import SolvedLoops, finish, fused
from amxgen.codegen.plans import Effort, Planner, Timed
from amxgen.codegen.program import Program, execute
from amxgen.codegen.record import Stage
from amxgen.codegen.schedule.costs import costs_of
from amxgen.codegen.schedule.pipelining import Staged
from amxgen.codegen.solve.anneal.stretch import anneal
from amxgen.codegen.solve.places import Place, idle_cycles, places, with_run, worst_windows
from amxgen.codegen.solve.problem import apply, pose
from amxgen.codegen.solve.process import Solver, SolverFailedError, SolverProcess
from amxgen.codegen.tree import items
from amxgen.isa import Generation


class Budget(NamedTuple):
    loops: int  # for SLOTHY to pipeline
    longest_body: int
    windows: int  # SLOTHY takes one that is a whole run, and CP-SAT one that is cut from a longer run
    window_length: int
    seconds: float  # deterministic, for each problem
    stretch_lengths: tuple[int, ...]  # one round of annealing for each
    stretches: int
    moves: int  # for each instruction of a stretch
    worthwhile: float  # the gap to the lower bound at which to stop


BUDGETS = {
    Effort.NORMAL: Budget(1, 40, 1, 48, 0.15, (300, 200), 10, 140, 0.005),
    Effort.THOROUGH: Budget(4, 100, 12, 160, 2.0, (319, 200, 260, 140), 40, 600, 0.0),
}


@dataclass
class Refined:
    best: Timed
    gains: dict[Stage, float] = field(default_factory=lambda: {"slothy": 0.0, "cp-sat": 0.0, "annealing": 0.0})
    last_to_gain: Stage | None = None
    outcomes: Counter[str] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)  # failures, which make the result depend on more than the inputs


def refine(planner: Planner, listed: Timed, budget: Budget) -> Refined:
    with SolverProcess() as process:
        refiner = _Refiner(planner, Refined(listed), budget, listed.lower_bound * (1 + budget.worthwhile), process)
        with refiner.noting_failure():
            refiner.pipeline_loops()
            refiner.reorder_windows()
    with refiner.noting_failure():
        refiner.anneal_stretches()
    return refiner.result


@dataclass
class _Refiner:
    planner: Planner
    result: Refined
    budget: Budget
    good_enough: float
    process: SolverProcess

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except SolverFailedError as failure:
            self.result.notes.append(f"{failure}; the schedule was finished without it")

    def pipeline_loops(self) -> None:
        planner, plan = self.planner, self.result.best.plan
        if self.result.best.cycles <= self.good_enough:
            return
        program = fused(planner.allocated(plan), plan, planner.model)
        idle = idle_cycles(program.code, planner.model)
        loops = [
            (-idle[place.start : place.start + len(place.run)].sum(), place.start, place)
            for place in places(program.code)
            if place.index and place.index.trips > 2 and 1 < len(place.run) <= self.budget.longest_body
        ]
        solved: SolvedLoops = {}
        for _, _, place in sorted(loop for loop in loops if loop[0] < 0)[: self.budget.loops]:
            if staged := self.solve("slothy", place):
                trial = solved | {(place.index, place.run): staged}
                solved = trial if self.offer("slothy", finish(program, plan, planner.model, trial)) else solved

    def worst_places(self, length: int, count: int) -> Iterator[tuple[Program, Place, bool]]:
        """Each in the best program so far, whose values may have moved since, and whether it is a whole run."""
        if self.result.best.cycles <= self.good_enough:
            return
        for start, stop in list(
            islice(worst_windows(self.result.best.program.code, self.planner.model, length), count)
        ):
            program = self.result.best.program
            run = next(place for place in places(program.code) if start < place.start + len(place.run))
            whole = stop - start == len(run.run)
            yield program, run if whole else run.part(start - run.start, stop - run.start), whole
            if self.result.best.cycles <= self.good_enough:
                return

    def reorder_windows(self) -> None:
        for program, place, whole in self.worst_places(self.budget.window_length, self.budget.windows):
            solver: Solver = "slothy" if whole else "cp-sat"
            if staged := self.solve(solver, place.part(0, len(place.run))):
                self.offer(solver, with_run(program, place.start, tuple(one.instr for one in staged)))

    def anneal_stretches(self) -> None:
        for length in self.budget.stretch_lengths:
            before = self.result.best.cycles
            for program, place, _ in self.worst_places(length, self.budget.stretches):
                order = anneal(program.code, place, self.planner.model, self.budget.moves)
                self.offer("annealing", with_run(program, place.start, order))
            if self.result.best.cycles > before * (1 - self.budget.worthwhile / 5):
                return

    def solve(self, solver: Solver, place: Place) -> list[Staged] | None:
        problem = pose(place.run, place.live_out, costs_of(self.planner.model), place.index)
        solution = self.process.solve(solver, problem, self.budget.seconds)
        if solution is None:
            self.result.outcomes[f"{solver} out of budget"] += 1
            return None
        return apply(place.run, problem, solution)

    def offer(self, stage: Stage, program: Program) -> bool:
        """Whether the program is kept. A tie may be, for its fewer stalls in order, but it counts as no gain."""
        result, best = self.result, self.result.best
        timed = self.planner.timed(program, best.plan)
        if not timed.beats(best) or (best.fits and not timed.fits):
            result.outcomes[f"{stage} found no gain"] += 1
            return False
        if not same_effect(best.program, program, self.planner.model.generation):
            raise SolverFailedError(f"{stage} gave a schedule that computes something else")
        saved = round(best.cycles, 1) - round(timed.cycles, 1)
        result.outcomes[f"{stage} {'improved' if saved > 0 else 'tied'}"] += 1
        result.best, result.gains[stage] = timed, round(result.gains[stage] + saved, 1)
        if saved > 0:
            result.last_to_gain = stage
        return True


def same_effect(one: Program, other: Program, generation: Generation) -> bool:
    """Whether both leave the same memory, from random memory and registers."""
    from amxgen.machine import Emulator  # it brings Unicorn, which a run from the cache should not wait for

    sizes: dict[str, int] = {}
    for instr in items(one.code):
        if instr.pointer:
            sizes[instr.pointer] = max(sizes.get(instr.pointer, 0), instr.address.high // 256 * 256 + 512)
    ends = np.cumsum(list(sizes.values())).tolist()
    bases = {name: end - size for (name, size), end in zip(sizes.items(), ends, strict=True)}

    def final_memory(program: Program) -> bytes:
        random, emulator = np.random.default_rng(0), Emulator(generation)
        memory = random.integers(0, 256, ends[-1], np.uint8)
        emulator.registers[:] = random.integers(0, 256, emulator.registers.size, np.uint8)
        emulator.run(execute(program.code, bases)[0], memory)
        return bytes(memory)

    return final_memory(one) == final_memory(other)
