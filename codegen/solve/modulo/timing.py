"""Uses CP-SAT to schedule a loop at one interval: when each instruction enters and issues, and where its operands are.

Times are split into a stage and a residue. Ports, dispatch, the window and the registers repeat with the interval, so
each is a constraint on residues. X and Y are renamed, so a register is taken from the entry of the instruction that
writes it to the entry of its last reader, and a reader that waits in the window holds none.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ortools.sat.python import cp_model
from ortools.sat.python.cp_model import IntervalVar, IntVar, LinearExpr

from amxgen.codegen.program import RING
from amxgen.codegen.schedule.costs import PORTS
from amxgen.codegen.solve.cp_sat_settings import configure
from amxgen.codegen.solve.modulo.operands import Operands, roomiest
from amxgen.codegen.solve.modulo.problem import Edge, Problem, Schedule
from amxgen.models import Port

_LONGEST_WAIT = 48  # cycles in the window
_Z = PORTS.index(Port.Z)


class _Time(NamedTuple):
    cycle: IntVar
    residue: IntVar


def solve(problem: Problem, budget: float) -> Schedule | None:
    """`budget` is in CP-SAT's deterministic seconds."""
    model = _Model(problem)
    solver = cp_model.CpSolver()
    configure(solver, budget)
    solver.parameters.cp_model_probing_level = solver.parameters.symmetry_level = 0  # these cost more than the search
    solver.parameters.use_precedences_in_disjunctive_constraint = False
    if problem.crowding is not None:
        choices = roomiest(problem, model.latest, budget / 8)
        if choices is None:
            return None
        model.settle(choices)
        solver.parameters.search_branching = cp_model.FIXED_SEARCH
    if solver.solve(model.model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return None
    entries, operands = zip(model.entries, model.present, strict=True), model.operands
    return Schedule(
        tuple(solver.value(entry.cycle) if solver.boolean_value(present) else None for entry, present in entries),
        tuple(map(solver.value, model.issues)),
        tuple(next((n for n, one in enumerate(own) if solver.boolean_value(one)), None) for own in operands.chosen),
        tuple(map(solver.boolean_value, operands.in_y)),
    )


def _steady_waits(problem: Problem) -> list[int]:
    """How long each node waits in the window if every port runs in program order.

    The window is given to the instructions of the Z port, whose operands arrive last.
    """
    nodes, interval = problem.nodes, problem.interval
    slow = {port for node in nodes if _Z in dict(node.holds) for port, _ in node.holds}
    in_window = [node for node in nodes if not node.in_store_queue]
    spare = problem.window * interval - min(len(in_window), problem.width * interval)
    wait = spare // max(1, sum(node.holds[0][0] in slow for node in in_window)) - 1
    latencies = (flow.delay for flow in problem.flows() if nodes[flow.target].holds[0][0] in slow)
    wait = max(0, min(wait, max(latencies, default=0), _LONGEST_WAIT // 2))
    shared = {node.holds[0][0] for node in in_window}
    queued = min(problem.store_queue * interval // max(1, len(nodes) - len(in_window)) - 1, wait + _LONGEST_WAIT // 3)
    return [
        wait if port in slow else 0 if port in shared else max(0, queued)
        for (port, _), *_ in (one.holds for one in nodes)
    ]


class _Model:
    def __init__(self, problem: Problem) -> None:
        self.problem, self.interval, self.model = problem, problem.interval, cp_model.CpModel()
        self.waits = _steady_waits(problem)
        self.latest = problem.latest(self.waits)
        self.leeway = max(self.latest) + 3 * self.interval + _LONGEST_WAIT
        self.horizon = max(self.latest) + self.leeway + _LONGEST_WAIT
        self.operands = Operands(problem, self.model)
        self.present = self.operands.present
        self.entries = [self.time() for _ in problem.nodes]
        self.issues: list[LinearExpr] = []
        self.add_machine()
        self.add_rows()
        self.add_registers()

    def settle(self, choices: Sequence[bool]) -> None:
        """Fixes the operands, and searches from the trip's end back, which puts each value just before its use."""
        model = self.model
        for flag, value in zip(self.operands.flags, choices, strict=True):
            model.add(flag == value)
        for node, entry, latest in zip(self.problem.nodes, self.entries, self.latest, strict=True):
            if not node.optional:
                model.add(entry.cycle <= latest + self.leeway)
        users = {n: n for n in range(len(self.entries))} | self.problem.first_users()
        order = sorted(range(len(self.entries)), key=lambda n: (self.latest[users[n]], users[n], n))
        for n in reversed(order):
            if not self.problem.is_spare(n):
                model.add_decision_strategy([self.entries[n].cycle], cp_model.CHOOSE_FIRST, cp_model.SELECT_MAX_VALUE)
        model.add_decision_strategy(
            [one.cycle for one in self.entries], cp_model.CHOOSE_FIRST, cp_model.SELECT_MIN_VALUE
        )

    def number(self, high: int, low: int = 0) -> IntVar:
        return self.model.new_int_var(low, high, "")

    def time(self) -> _Time:
        cycle, residue = self.number(self.horizon), self.number(self.interval - 1)
        self.model.add(cycle == self.number(self.horizon // self.interval) * self.interval + residue)
        return _Time(cycle, residue)

    def round_the_clock(self, start: IntVar, length: IntVar, longest: int, present: IntVar) -> list[IntervalVar]:
        """Makes an interval, and its copies from earlier trips that reach into the same period."""
        end = self.number(self.interval + longest)
        shifts = range(0, longest + self.interval - 1, self.interval)
        return [self.model.new_optional_interval_var(start - by, length, end - by, present, "") for by in shifts]

    def add_machine(self) -> None:
        problem, model, interval = self.problem, self.model, self.interval
        on_port: defaultdict[int, list[IntervalVar]] = defaultdict(list)
        waiting: tuple[list[IntervalVar], list[IntervalVar]] = ([], [])
        waits: list[LinearExpr] = []
        for node, entry, present, steady in zip(problem.nodes, self.entries, self.present, self.waits, strict=True):
            issue, residue = entry.cycle + steady, entry.residue  # a port's residues may all be off by the same
            if problem.crowding is None:
                (issue, residue), stay = self.time(), self.number(_LONGEST_WAIT, 1)
                model.add(issue == entry.cycle + stay - 1)
                waiting[node.in_store_queue].extend(self.round_the_clock(entry.residue, stay, _LONGEST_WAIT, present))
                waits += [] if node.in_store_queue else [stay + present - 1]
            self.issues.append(issue)
            for port, cycles in node.holds:
                on_port[port] += (
                    model.new_optional_fixed_size_interval_var(residue - by, cycles, present, "")
                    for by in range(0, cycles + interval - 1, interval)
                )
        for intervals in on_port.values():
            model.add_no_overlap(intervals)
        for intervals, capacity in zip(waiting, (problem.window, problem.store_queue), strict=True):
            model.add_cumulative(intervals, [1] * len(intervals), capacity)
        if waits:
            model.add(sum(waits) <= problem.window * interval)
            model.minimize(sum(waits))  # the machine issues the oldest first, so a needless wait makes it drift
        entering = [
            model.new_optional_fixed_size_interval_var(entry.residue, 1, present, "")
            for entry, present in zip(self.entries, self.present, strict=True)
        ]
        model.add_cumulative(entering, [1] * len(entering), problem.width)

    def add_edge(self, edge: Edge, distance: IntVar | int, *conditions: IntVar, strictly: bool = False) -> None:
        source, target, lag = edge.source, edge.target, distance * self.interval
        strictly |= self.problem.nodes[source].rank > self.problem.nodes[target].rank
        needed = [one for one in conditions if one is not self.operands.always]
        self.model.add(self.issues[target] + lag >= self.issues[source] + edge.delay).only_enforce_if(needed)
        in_order = self.entries[target].cycle + lag >= self.entries[source].cycle + strictly
        self.model.add(in_order).only_enforce_if(needed)

    def add_rows(self) -> None:
        problem = self.problem
        sets = [self.number(one.most_sets, 1) for one in problem.row_sets]
        self.model.add(sum(n * one.size for n, one in zip(sets, problem.row_sets, strict=True)) <= problem.free_rows)
        for edge in problem.edges:
            distance = edge.distance if edge.rows is None else sets[edge.rows]
            self.add_edge(edge, distance, self.present[edge.source], self.present[edge.target])

    def add_registers(self) -> None:
        model, operands, longest = self.model, self.operands, RING * self.interval
        results = [(n, result) for n in operands.sides for result in range(self.problem.nodes[n].results)]
        # Values that need neighbours cannot be packed as tightly as single ones.
        has_windows = any(len(operand.supplies[0]) > 1 for operand in self.problem.operands)
        usable = min(RING, int(self.problem.crowding or RING) + 2) if has_windows else RING
        lives = {result: self.number(longest, 1) for result in results}
        for operand, supply, used in operands.uses():
            for node, result, delay in supply:
                self.add_edge(Edge(node, operand.node, delay), 0, used, strictly=True)
                life = self.entries[operand.node].cycle - self.entries[node].cycle
                model.add(lives[node, result] >= life).only_enforce_if(used)
        for side in (0, 1):
            intervals, shares = [], [self.number(longest) for _ in lives]
            for share, ((node, _), life) in zip(shares, lives.items(), strict=True):
                model.add(share >= life).only_enforce_if(operands.writes[node][side])
                intervals += self.round_the_clock(
                    self.entries[node].residue, life, longest, operands.writes[node][side]
                )
            room = self.number(RING)
            model.add(room == usable - operands.kept_registers(side))
            model.add_cumulative(intervals, [1] * len(intervals), room)
            model.add(sum(shares) <= room * self.interval)
