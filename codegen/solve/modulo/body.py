"""Poses the steps of a loop's body as a problem for the modulo scheduler."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from amxgen.codegen.aliasing import Span
from amxgen.codegen.program import Y
from amxgen.codegen.schedule.costs import PORTS, Cost, Costs, delays
from amxgen.codegen.schedule.dependencies import step_dependencies
from amxgen.codegen.schedule.z_rows import Room
from amxgen.codegen.select.sides import is_tied, takes_one_from_each
from amxgen.codegen.select.steps import Rows, Step, Use, Value
from amxgen.codegen.solve.modulo.edges import edges, feeding, trips_apart, unimplied
from amxgen.codegen.solve.modulo.problem import Made, Node, Operand, Problem, RowSet
from amxgen.ir.affine import Affine, Index
from amxgen.isa import FORMS

_MOST_SETS = 32
_NEARLY = 0.6

_Place = tuple[int, int]  # a node, and which of its results


@dataclass(frozen=True)
class Body:
    index: Index
    steps: tuple[Step, ...]  # by node
    problem: Problem
    invariants: tuple[tuple[Step, ...], ...]  # the loads of each
    rows: dict[Rows | str, int]  # for each of the problem's row sets, a bit for each of its rows of Z
    free_rows: int


def pose_loop(index: Index, steps: Sequence[Step], room: Room, costs: Costs) -> Body:
    poser, model = _Poser(index, steps, costs), costs.model
    nodes, timed = poser.nodes, list(map(costs.of_step, poser.nodes))
    rows: dict[Rows | str, int] = {}
    for z in (step.z for step in nodes if step.z and step.z.owner in room.own):
        rows[z.owner] = rows.get(z.owner, 0) | z.rows
    rows |= dict.fromkeys(poser.slots.values(), 0)

    def row_set(owner: Rows | str, bits: int) -> RowSet:
        if isinstance(owner, str):
            return RowSet(0, _MOST_SETS)
        spare = room.free.bit_count() - sum(other.bit_count() for other in rows.values())
        places = sum(not bits << base & ~room.free for base in owner.bases)
        return RowSet(bits.bit_count(), max(0, min(_MOST_SETS, places, 1 + spare // bits.bit_count())))

    problem = Problem(
        tuple(_nodes(nodes, timed, poser.optional, set(poser.slots.values()), index, model["reload_latency"])),
        unimplied(edges(nodes, timed, index, list(rows), costs), poser.optional),
        tuple(poser.operands),
        tuple(poser.opposite),
        tuple(row_set(*pair) for pair in rows.items()),
        room.free.bit_count(),
        costs.width,
        model["window"],
        model["store_queue"],
    )
    return Body(index, tuple(nodes), problem, tuple(poser.invariants.values()), rows, room.free)


class _Poser:
    """Gives each use of a value that memory holds a load of its own, which the solver may leave out.

    A computed value with uses far apart gets a slot in scratch in the same way, under a pointer of its own for now.
    """

    def __init__(self, index: Index, steps: Sequence[Step], costs: Costs) -> None:
        self.costs = costs
        self.nodes: list[Step] = []
        self.optional: set[int] = set()
        self.operands: list[Operand] = []
        self.opposite: list[tuple[int, int]] = []
        self.invariants: dict[Hashable, tuple[Step, ...]] = {}
        self.reloadable = _reloadable(steps, index)
        self.made: dict[Value, _Place] = {}
        self.loaded: dict[Hashable, list[tuple[_Place, ...]]] = {}
        self.far = {(step, value) for step, value in _far_uses(steps, costs) if value not in self.reloadable}
        far_values = {value for _, value in self.far}
        results = (value for step in steps if step.result for value in step.result.values)
        self.slots = {value: f"$slot{n}" for n, value in enumerate(results) if value in far_values}
        for step in steps:
            if not (step.result and step.result.values[0] in self.reloadable):
                self.add(step)

    def add(self, step: Step) -> None:
        found = [self.supplies(step, use) for use in step.uses]
        node = len(self.nodes)
        self.nodes.append(step)
        for use, (supplies, invariant) in zip(step.uses, found, strict=True):
            timed = tuple(
                tuple(
                    Made(
                        *place, feeding(self.costs.of_step(self.nodes[place[0]]), self.costs.of_step(step), self.costs)
                    )
                    for place in one
                )
                for one in supplies
            )
            in_y = use.values[0].file == Y if is_tied(step) else None
            self.operands.append(Operand(node, timed, invariant, in_y, bool(use.offset and use.offset.terms)))
        if takes_one_from_each(step):
            self.opposite.append((len(self.operands) - 2, len(self.operands) - 1))
        for n, value in enumerate(step.result.values if step.result else ()):
            self.made[value] = node, n
            if value in self.slots:
                self.optional.add(len(self.nodes))
                uses = (Use("register", (value,)),)
                self.add(Step(FORMS["stx"], step.at, {"address": Affine()}, self.slots[value], uses))

    def place(self, value: Value, step: Step, *, from_slot: bool) -> _Place:
        """Where a step gets the value from, which may be a new load."""
        if value in self.reloadable:
            self.nodes.append(self.reloadable[value].step)
        elif from_slot and (step, value) in self.far:
            result = Use("register", (value,))
            self.nodes.append(Step(FORMS["ldx"], step.at, {"address": Affine()}, self.slots[value], result=result))
        else:
            return self.made[value]
        return len(self.nodes) - 1, 0

    def supplies(self, step: Step, use: Use) -> tuple[list[tuple[_Place, ...]], int | None]:
        """Returns where an operand can come from, and its number if it is loop-invariant.

        It can have loads of its own, or share those of the first or the latest earlier use.
        """
        first_new, loads = len(self.nodes), [self.reloadable.get(value) for value in use.values]
        key = tuple(load.contents if load else value for load, value in zip(loads, use.values, strict=True))
        ways = dict.fromkeys([False, any((step, value) in self.far for value in use.values)])
        own = [tuple(self.place(value, step, from_slot=way) for value in use.values) for way in ways]
        before = self.loaded.setdefault(key, [])
        supplies, invariant = list(dict.fromkeys([*own, *before[-1:], *before[:1]])), None
        before.append(own[-1])
        if all(load and load.invariant for load in loads):
            self.invariants.setdefault(key, tuple(load.step for load in loads if load))
            invariant = list(self.invariants).index(key)
        if len(supplies) > 1 or invariant is not None:
            self.optional.update(range(first_new, len(self.nodes)))
        return supplies, invariant


def _far_uses(steps: Sequence[Step], costs: Costs) -> Iterator[tuple[Step, Value]]:
    """The uses that come so long after their value is made that it could go through memory in between."""
    timed = [costs.of_step(step) for step in steps]
    to_end = [0] * len(steps)
    for target, sources in reversed(list(enumerate(delays(step_dependencies(steps), timed, costs)))):
        for source, delay in sources.items():
            to_end[source] = max(to_end[source], to_end[target] + delay)
    made = {value: n for n, step in enumerate(steps) if step.result for value in step.result.values}
    detour = costs.model["extract_latency"] + costs.model["forward_latency"] + costs.model["load_latency"]
    for position, step in enumerate(steps):
        values = (value for use in step.uses for value in use.values)
        yield from ((step, value) for value in values if to_end[made[value]] - to_end[position] > detour * _NEARLY)


class _Load(NamedTuple):
    step: Step
    contents: Hashable  # equal for loads of the same bytes
    invariant: bool


def _reloadable(steps: Sequence[Step], index: Index) -> dict[Value, _Load]:
    last_use = {value: position for position, step in enumerate(steps) for use in step.uses for value in use.values}
    stores = [(n, step.access.memory) for n, step in enumerate(steps) if step.access.memory and step.access.stores]
    found = {}
    for position, step in enumerate(steps):
        if step.result and len(step.result.values) == 1 and (memory := step.access.memory):
            value, clashes = step.result.values[0], [n for n, store in stores if store.overlaps(memory)]
            if not any(position < n < last_use[value] for n in clashes):
                changes = memory.start.step(index) or any(
                    trips_apart(one, memory, index, 0) is not None for _, one in stores
                )
                found[value] = _Load(step, (memory, sum(n < position for n in clashes)), not changes)
    return found


def _nodes(
    steps: Sequence[Step], timed: Sequence[Cost], optional: set[int], slots: set[str], index: Index, reload_latency: int
) -> Iterator[Node]:
    """A load waits for the last from its address, so an address that every trip loads is like one more port."""
    addresses: dict[Span, int] = {}
    for position, (step, cost) in enumerate(zip(steps, timed, strict=True)):
        holds = [(port, cost.cycles) for port in cost.ports]
        memory = step.access.memory
        if step.result and memory and memory.base not in slots and not memory.start.step(index) and reload_latency:
            holds.append((addresses.setdefault(memory, len(PORTS) + len(addresses)), reload_latency))
        results = len(step.result.values) if step.result else 0
        yield Node(tuple(holds), cost.in_store_queue, results, results and 2 - bool(step.uses), position in optional)
