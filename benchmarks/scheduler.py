"""The list scheduler, stock SLOTHY and the full pipeline side by side on hard kernels, in modelled cycles and seconds.

Stock SLOTHY gets the clean order with its registers allocated, a loop to pipeline or a block of up to 100
instructions at a time.
"""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from tables import markdown_table

from amxgen.codegen.compile import Plan, finish
from amxgen.codegen.plans import Effort, Planner, Timed
from amxgen.codegen.schedule.costs import costs_of
from amxgen.codegen.solve.places import places, with_run
from amxgen.codegen.solve.problem import apply, pose
from amxgen.codegen.solve.process import SolverProcess
from amxgen.codegen.solve.refine import BUDGETS, refine, same_effect
from amxgen.models import BUILT_IN
from amxgen.workflows.catalogue import find_kernel

KERNELS = ("long_sum", "horner", "crowded", "two_jobs")
BLOCK = 100
STOCK_BUDGET = 0.25  # deterministic seconds for each block


def stock_slothy(planner: Planner) -> Timed:
    plan = Plan()
    clean = program = planner.allocated(plan)
    loops = {}
    with SolverProcess() as process:
        for start in [place.start + n for place in places(clean.code) for n in range(0, len(place.run), BLOCK)]:
            run = next(place for place in places(program.code) if start < place.start + len(place.run))
            place = run if run.index else run.part(start - run.start, start - run.start + BLOCK)
            problem = pose(place.run, place.live_out, costs_of(planner.model), place.index)
            if solution := process.solve("slothy", problem, STOCK_BUDGET):
                staged = apply(place.run, problem, solution)
                if place.index:
                    loops[place.index, place.run] = staged
                else:
                    program = with_run(program, place.start, tuple(one.instr for one in staged))
    program = finish(program, plan, planner.model, loops)
    assert same_effect(clean, program, planner.model.generation)
    return planner.timed(program, plan)


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def measure(stage: Callable[..., Any], *arguments: object) -> tuple[Any, float]:
    start = cpu_seconds()
    return stage(*arguments), cpu_seconds() - start


def main() -> None:
    rows, start = [], time.perf_counter()
    for name in KERNELS:
        kernel = find_kernel(f"{Path(__file__).with_name('hard_kernels.py')}:{name}").trace()
        for model in BUILT_IN.values():
            planner = Planner(kernel, model)
            stock, stock_time = measure(stock_slothy, planner)
            listed, list_time = measure(planner.search, Effort.NORMAL)
            refined, solve_time = measure(refine, planner, listed, BUDGETS[Effort.NORMAL])
            full = refined.best
            timed = ((listed, list_time), (stock, stock_time), (full, list_time + solve_time))
            cells = [f"{one.cycles:.0f} ({seconds:.1f} s)" for one, seconds in timed]
            cells += (f"{cycles:.0f}" for cycles in refined.gains.values())
            rows.append(
                [f"`{name}`", model.name, f"{planner.build(Plan()).cycles:.0f}", *cells, f"{full.lower_bound:.0f}"]
            )
    header = ["Kernel", "SoC", "Clean order", "List scheduler", "Stock SLOTHY", "Full pipeline"]
    header += ["Saved by SLOTHY", "by CP-SAT", "by annealing", "Lower bound"]
    print(markdown_table(header, rows, "<<>>>>>>>>"))
    print(f"\nModelled cycles, with CPU time in brackets. {time.perf_counter() - start:.0f} s of wall time in all.")


if __name__ == "__main__":
    main()
