"""Uses CP-SAT to put a run's operands in X or Y, so that the run needs the least work."""

from ortools.sat.python import cp_model

from amxgen.codegen.solve.cp_sat_settings import configure
from amxgen.codegen.solve.selection import SidesProblem

_WORK, _LOAD = 256, 4  # against 1 for an operand that changes side, since the greedy choice is a balanced one


def solve(problem: SidesProblem, budget: float) -> tuple[bool, ...] | None:
    """For each operand, whether it is in Y."""
    model = cp_model.CpModel()
    in_y = [model.new_bool_var("") for _ in problem.operands]
    held = [(model.new_bool_var(""), model.new_bool_var("")) for _ in problem.makers]
    costs: list[cp_model.LinearExprT] = []
    for (values, is_in_y, tied), side in zip(problem.operands, in_y, strict=True):
        model.add_hint(side, is_in_y)
        costs.append(1 - side if is_in_y else side)
        if tied:
            model.add(side == is_in_y)
        for value in values:
            model.add_implication(~side, held[value][0])
            model.add_implication(side, held[value][1])
    for maker, sides in zip(problem.makers, held, strict=True):
        if maker == "lookup":
            model.add_at_most_one(sides)
        costs.append(sum(sides) * (_LOAD if maker == "load" else _WORK))
    for one, other in problem.opposite:
        model.add(in_y[one] != in_y[other])
    for terms in problem.sums:
        additions, from_y = model.new_int_var((len(terms) + 1) // 2, len(terms), ""), sum(in_y[n] for n in terms)
        model.add(additions >= from_y)
        model.add(additions >= len(terms) - from_y)
        costs.append(_WORK * additions)
    model.minimize(sum(costs))
    solver = cp_model.CpSolver()
    configure(solver, budget)
    solver.parameters.linearization_level = 1
    if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return None
    return tuple(map(solver.boolean_value, in_y))
