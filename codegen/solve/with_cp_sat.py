"""Orders a straight window and places its values with CP-SAT directly, starting from the order that it has."""

from itertools import pairwise

from ortools.sat.python import cp_model

from amxgen.codegen.program import file_of, following
from amxgen.codegen.solve.cp_sat_settings import configure
from amxgen.codegen.solve.problem import Problem, Solution, in_order_slots


def solve(problem: Problem, budget: float) -> Solution | None:
    """Minimises the cycle by which every port is done. `budget` is in CP-SAT's deterministic seconds."""
    model, width = cp_model.CpModel(), problem.width
    present = in_order_slots(problem)
    horizon = present[-1] // width + max(node.cycles for node in problem.nodes) + 1
    last_slot = horizon * width

    def variable(high: int, hint: int, low: int = 0) -> cp_model.IntVar:
        new = model.new_int_var(low, high, "")
        model.add_hint(new, hint)
        return new

    cycles = [variable(horizon, slot // width) for slot in present]
    slots = [variable(last_slot, slot) for slot in present]
    finish = variable(
        horizon, max(slot // width + node.cycles for slot, node in zip(present, problem.nodes, strict=True))
    )
    model.add_all_different(slots)
    on_port: dict[int, list[cp_model.IntervalVar]] = {}
    for cycle, slot, node in zip(cycles, slots, problem.nodes, strict=True):
        model.add_linear_constraint(slot - width * cycle, 0, width - 1)
        model.add(cycle + node.cycles <= finish)
        for port in node.ports:
            on_port.setdefault(port, []).append(model.new_fixed_size_interval_var(cycle, node.cycles, ""))
    for intervals in on_port.values():
        model.add_no_overlap(intervals)
    for source, target, delay, _ in problem.flows + problem.edges:
        model.add(cycles[target] >= cycles[source] + delay if delay else slots[target] > slots[source])

    touching: list[list[int]] = [[] for _ in problem.values]
    for position, node in enumerate(problem.nodes):
        for number in (number for operand in node.operands for number in operand.values):
            touching[number].append(position)
    registers = []
    boxes: dict[int, list[tuple[cp_model.IntervalVar, cp_model.IntervalVar]]] = {}
    for value, positions in zip(problem.values, touching, strict=True):
        file = file_of(value.register)
        choices = (
            [value.register] if value.live_in or value.live_out else [r for r in problem.pool if file_of(r) == file]
        )
        register = model.new_int_var_from_domain(cp_model.Domain.from_values(choices), "")
        model.add_hint(register, value.register)
        registers.append(register)
        # A value lives from its maker up to its last reader, whose own result may take its register.
        start, started = (-1, -1) if value.live_in else (slots[positions[0]], present[positions[0]])
        ended = last_slot + 1 if value.live_out else max(present[positions[-1]], started + 1)
        end = variable(last_slot + 1, ended, low=ended if value.live_out else 0)
        for position in positions:
            model.add(end >= slots[position])
        life = model.new_interval_var(start, variable(last_slot + 2, ended - started, low=1), end, "")
        boxes.setdefault(file, []).append((life, model.new_fixed_size_interval_var(register, 1, "")))
    for in_file in boxes.values():
        model.add_no_overlap_2d([life for life, _ in in_file], [place for _, place in in_file])
    neighbours = {pair for node in problem.nodes for operand in node.operands for pair in pairwise(operand.values)}
    for left, right in sorted(neighbours):
        model.add_allowed_assignments([registers[left], registers[right]], [(r, following(r, 1)) for r in problem.pool])
    model.minimize(finish)

    solver = cp_model.CpSolver()
    configure(solver, budget)
    solver.parameters.cp_model_presolve = False  # presolve would drop the hint
    if solver.solve(model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return None
    order = sorted(range(len(slots)), key=lambda position: solver.value(slots[position]))
    return Solution(tuple(order), (0,) * len(order), tuple(map(solver.value, registers)))
