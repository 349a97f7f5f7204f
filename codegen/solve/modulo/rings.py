"""Uses CP-SAT to give each value of a loop a register in each of the passes of its unrolled body."""

from itertools import pairwise

from ortools.sat.python import cp_model

from amxgen.codegen.program import RING
from amxgen.codegen.solve.cp_sat_settings import configure
from amxgen.codegen.solve.modulo.problem import Registers, RingProblem


def solve(problem: RingProblem, budget: float) -> Registers | None:
    model, passes = cp_model.CpModel(), range(problem.passes)
    lap = problem.passes * problem.period
    if any(life.length > lap for life in problem.lives):
        return None
    registers = [[model.new_int_var(0, problem.room[life.in_y] - 1, "") for _ in passes] for life in problem.lives]
    arcs = [
        (life.in_y, life.start + n * problem.period, life.length, own[n])
        for life, own in zip(problem.lives, registers, strict=True)
        for n in passes
    ]
    for side, moment, _, _ in arcs:
        model.add_all_different(
            one for in_y, start, length, one in arcs if in_y == side and (moment - start) % lap < length
        )
    for neighbours, may_wrap in problem.windows:
        for (left, left_age), (right, right_age) in pairwise(neighbours):
            pairs = [(register, (register + 1) % RING) for register in range(RING if may_wrap else RING - 1)]
            for n in passes:
                both = registers[left][(n - left_age) % len(passes)], registers[right][(n - right_age) % len(passes)]
                model.add_allowed_assignments(both, pairs)
    solver = cp_model.CpSolver()
    configure(solver, budget)
    if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return None
    return tuple(tuple(map(solver.value, own)) for own in registers)
