"""Views a solved loop as a sequence of passes. In pass p, an instruction of stage s works on trip p - s."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from amxgen.codegen.program import RING
from amxgen.codegen.solve.modulo.problem import Edge, Life, Operand, Problem, RingProblem, Schedule, longest_paths


@dataclass(frozen=True)
class Passes:
    problem: Problem
    schedule: Schedule

    @cached_property
    def entries(self) -> dict[int, int]:
        return {node: entry for node, entry in enumerate(self.schedule.entries) if entry is not None}

    @cached_property
    def solved_stages(self) -> dict[int, int]:
        return {node: entry // self.problem.interval for node, entry in self.entries.items()}

    @cached_property
    def places(self) -> dict[int, int]:
        """The position within a pass of each node that is needed."""
        interval, nodes = self.problem.interval, self.problem.nodes
        keys = {node: (entry % interval, nodes[node].rank, -entry, node) for node, entry in self.entries.items()}
        return {node: place for place, node in enumerate(sorted(keys, key=keys.__getitem__))}

    @cached_property
    def reads(self) -> list[tuple[Operand, bool, tuple[tuple[tuple[int, int], int], ...]]]:
        """Each operand that is needed, with its side, and its values with their ages in passes: none if it is kept."""
        found, stages = [], self.solved_stages
        for operand, choice, in_y in zip(
            self.problem.operands, self.schedule.supplies, self.schedule.in_y, strict=True
        ):
            if operand.node in stages:
                supply = () if choice is None else operand.supplies[choice]
                found.append(
                    (operand, in_y, tuple((one[:2], stages[operand.node] - stages[one.node]) for one in supply))
                )
        return found

    @cached_property
    def lives(self) -> dict[tuple[int, int], Life]:
        """The lifetime of each value, by its node and the number of its result."""
        lives: dict[tuple[int, int], Life] = {}
        for operand, in_y, values in self.reads:
            for value, age in values:
                start = self.places[value[0]]
                life = Life(in_y, start, age * len(self.places) + self.places[operand.node] - start)
                lives[value] = max(life, lives.get(value, life))
        return lives

    @cached_property
    def kept(self) -> dict[tuple[int | None, bool], int]:
        """The first register of each invariant that stays on a side. They fill the ring from its end."""
        kept, room = {}, [RING, RING]
        for operand, in_y, values in self.reads:
            if not values and (operand.invariant, in_y) not in kept:
                room[in_y] -= len(operand.supplies[0])
                kept[operand.invariant, in_y] = room[in_y]
        return kept

    @cached_property
    def ring_problem(self) -> RingProblem:
        numbers = {value: number for number, value in enumerate(self.lives)}
        read = [(values, not operand.slides) for operand, _, values in self.reads]
        results = {node: self.problem.nodes[node].results for node in self.places}
        written = [(tuple(((node, n), 0) for n in range(count)), True) for node, count in results.items()]
        windows = [
            (tuple((numbers[value], age) for value, age in values), may_wrap)
            for values, may_wrap in read + written
            if len(values) > 1
        ]
        x, y = (
            min([RING, *(first for (_, in_y), first in self.kept.items() if in_y == side)]) for side in (False, True)
        )
        return RingProblem(tuple(self.lives.values()), tuple(windows), (x, y), len(self.places))

    def _spans(self) -> Iterator[tuple[Edge, int]]:
        """Each dependency through Z or memory, with the fewest passes from its source to its target."""
        interval, stages = self.problem.interval, self.solved_stages
        issues = {node: self.schedule.issues[node] - stage * interval for node, stage in stages.items()}
        for edge in self.problem.edges:
            if edge.source in stages and edge.target in stages:
                in_time = -((issues[edge.target] - issues[edge.source] - edge.delay) // interval)
                yield edge, max(in_time, self.places[edge.target] <= self.places[edge.source])

    def stages(self, stretch: int) -> dict[int, int] | None:
        """Returns each node's stage if every value waits `stretch` more passes in Z, or None if that is impossible.

        That changes nothing in the steady state. But while the loop fills and drains, more trips are at the same
        stage, and so there is work to do while each waits for its results.
        """
        fixed = [(value[0], operand.node, age) for operand, _, values in self.reads for value, age in values]
        lags = fixed + [(target, source, -age) for source, target, age in fixed]
        spans = list(self._spans())
        reach = _reach(len(self.problem.nodes), [*lags, *(edge[:3] for edge, _ in spans if edge.rows is None)])
        for edge, passes in spans:
            distance = edge.distance if edge.rows is None else self.problem.row_sets[edge.rows].most_sets
            rests = self.problem.nodes[edge.target].results and not reach[edge.target] >> edge.source & 1
            lags.append((edge.source, edge.target, passes - distance + stretch * (rests and not distance)))
        last = max(self.solved_stages.values())
        origin = len(self.problem.nodes)
        lags += ((node, origin, last - stage) for node, stage in self.solved_stages.items())
        before_end = longest_paths(origin + 1, ((target, source, lag) for source, target, lag in lags))
        if before_end is None:
            return None
        deepest = max(before_end[node] for node in self.places)
        return {node: deepest - before_end[node] for node in self.places}

    def sets_needed(self, stages: dict[int, int]) -> list[int]:
        """For each row set, how many trips use one at once. That is none for a slot that nothing is stored to."""
        needed = [min(1, one.size) for one in self.problem.row_sets]
        for edge, passes in self._spans():
            if edge.rows is not None:
                needed[edge.rows] = max(1, needed[edge.rows], passes + stages[edge.source] - stages[edge.target])
        return needed


def _reach(count: int, links: list[tuple[int, int, int]]) -> list[int]:
    """For each node, a bit for each that it leads to."""
    reach = [1 << node for node in range(count)]
    for source, target, _ in links:
        reach[source] |= 1 << target
    for middle in range(count):
        reach = [bits | reach[middle] if bits >> middle & 1 else bits for bits in reach]
    return reach
