"""Models where a loop's operands come from: X or Y, and whether each is reloaded or kept in its register."""

from collections.abc import Iterator, Sequence

from ortools.sat.python import cp_model
from ortools.sat.python.cp_model import IntVar, LinearExpr

from amxgen.codegen.program import RING
from amxgen.codegen.solve.cp_sat_settings import configure
from amxgen.codegen.solve.modulo.problem import Made, Operand, Problem

_SLACK = 2  # cycles by which a value outlives its latency, on average, for want of a free port


class Operands:
    def __init__(self, problem: Problem, model: cp_model.CpModel) -> None:
        self.problem, self.model = problem, model
        self.flags: list[IntVar] = []
        self.always = model.new_constant(1)
        self.present = [self.flag() if node.optional else self.always for node in problem.nodes]
        self.in_y = [self.flag() for _ in problem.operands]
        self.sides = {n: self.flag() for n, node in enumerate(problem.nodes) if node.results}
        self.kept: dict[tuple[int, int], list[IntVar]] = {}  # by invariant and its width: on each side
        self.chosen = [self._supplies(*pair) for pair in zip(problem.operands, self.in_y, strict=True)]
        self.writes = {node: [self._writes(node, ~in_y), self._writes(node, in_y)] for node, in_y in self.sides.items()}
        users: dict[int, list[IntVar]] = {n: [] for n, node in enumerate(problem.nodes) if node.optional}
        for _, supply, used in self.uses():
            for made in supply:
                users.get(made.node, []).append(used)
        for source, target, _, distance, _ in problem.edges:
            if source in users and target in users and not distance and not problem.nodes[source].results:
                users[source].append(self.present[target])  # a load from scratch, and the store that it needs
        for number, own in users.items():
            model.add_max_equality(self.present[number], own)
            if problem.crowding is None and problem.is_spare(number):
                model.add(self.present[number] == 0)
        for one, other in problem.opposite:
            model.add(self.in_y[one] != self.in_y[other])
        loads: dict[int, list[LinearExpr]] = {}
        for node, present in zip(problem.nodes, self.present, strict=True):
            for port, cycles in node.holds:
                loads.setdefault(port, []).append(cycles * present)
        for terms in loads.values():
            model.add(sum(terms) <= problem.interval)
        model.add(sum(self.present) <= problem.width * problem.interval)

    def flag(self) -> IntVar:
        self.flags.append(self.model.new_bool_var(""))
        return self.flags[-1]

    def _supplies(self, operand: Operand, in_y: IntVar) -> list[IntVar]:
        model = self.model
        chosen = [self.flag() for _ in operand.supplies]
        for supply, used in zip(operand.supplies, chosen, strict=True):
            for made in supply:
                model.add_implication(used, self.present[made.node])
                model.add(self.sides[made.node] == in_y).only_enforce_if(used)
        stays = []
        if operand.invariant is not None:
            key, stays = (operand.invariant, len(operand.supplies[0])), [self.flag()]
            in_x_file, in_y_file = self.kept[key] = self.kept.get(key) or [self.flag(), self.flag()]
            model.add_bool_or([~stays[0], in_y, in_x_file])
            model.add_bool_or([~stays[0], ~in_y, in_y_file])
        model.add_exactly_one([*chosen, *stays, ~self.present[operand.node]])
        if operand.in_y is not None:
            model.add(in_y == operand.in_y)
        return chosen

    def _writes(self, node: int, on_side: cp_model.LiteralT) -> IntVar:
        both = self.flag()
        self.model.add_multiplication_equality(both, [on_side, self.present[node]])
        return both

    def uses(self) -> Iterator[tuple[Operand, tuple[Made, ...], IntVar]]:
        """Each operand with each of its supplies, and whether that is the one chosen."""
        for operand, chosen in zip(self.problem.operands, self.chosen, strict=True):
            yield from ((operand, supply, used) for supply, used in zip(operand.supplies, chosen, strict=True))

    def kept_registers(self, side: int) -> LinearExpr:
        return LinearExpr.sum([width * on[side] for (_, width), on in self.kept.items()])


def roomiest(problem: Problem, entries: Sequence[int], budget: float) -> list[bool] | None:
    """Chooses the flags that need the fewest loads and still leave free registers in both X and Y."""
    assert problem.crowding is not None
    model, interval, longest = cp_model.CpModel(), problem.interval, max(entries) + _SLACK
    operands = Operands(problem, model)
    lives: dict[tuple[int, int], IntVar] = {}
    for operand, supply, used in operands.uses():
        for node, result, _ in supply:
            life = lives.setdefault((node, result), model.new_int_var(0, longest, ""))
            model.add(life >= (abs(entries[operand.node] - entries[node]) + _SLACK) * used)
    peak, excess = (model.new_int_var(0, longest * len(lives) + RING * interval, "") for _ in range(2))
    totals = []
    for side in (0, 1):
        shares = [model.new_int_var(0, longest, "") for _ in lives]
        for share, ((node, _), life) in zip(shares, lives.items(), strict=True):
            model.add(share >= life).only_enforce_if(operands.writes[node][side])
        totals.append(sum(shares) + interval * operands.kept_registers(side))
        model.add(peak >= totals[-1])
    model.add(2 * peak >= sum(lives.values()) + interval * (operands.kept_registers(0) + operands.kept_registers(1)))
    model.add(excess >= peak - int(problem.crowding * interval))
    model.minimize(32 * excess + peak + 2 * interval * sum(operands.present))
    solver = cp_model.CpSolver()
    configure(solver, budget)
    solver.parameters.linearization_level = 2
    found = solver.solve(model) in (cp_model.OPTIMAL, cp_model.FEASIBLE)
    return list(map(solver.boolean_value, operands.flags)) if found else None
