"""Finds the dependencies of a loop's steps through Z and memory, each with the number of trips that it spans."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from amxgen.codegen.aliasing import Span
from amxgen.codegen.schedule import dependencies
from amxgen.codegen.schedule.costs import Cost, Costs
from amxgen.codegen.select.steps import Rows, Step
from amxgen.codegen.solve.modulo.problem import Edge
from amxgen.ir.affine import Index
from amxgen.isa import Z_ROWS

_FEW = 12  # accesses


def feeding(source: Cost, target: Cost, costs: Costs, *, through_memory: bool = False) -> int:
    return costs.delay(dependencies.Edge(0, True, through_memory), source, target)


class _Touch(NamedTuple):
    node: int
    span: Span
    reads: bool
    writes: bool


def edges(
    steps: Sequence[Step], timed: Sequence[Cost], index: Index, own: list[Rows | str], costs: Costs
) -> Iterator[Edge]:
    """`own` are the rows that each trip takes afresh."""
    touches: dict[Rows | str, list[_Touch]] = {}
    for node, step in enumerate(steps):
        if step.z:
            touches.setdefault(step.z.owner, []).append(_Touch(node, step.z.span, step.z.read, step.z.written))
        if step.pointer and (memory := step.access.memory):
            stores = step.access.stores
            touches.setdefault(step.pointer, []).append(_Touch(node, memory, not stores, stores))

    def delay(source: _Touch, target: _Touch) -> int:
        first, second = timed[source.node], timed[target.node]
        if isinstance(source.span.base, Rows):
            feeds = source.writes and target.reads
            return feeding(first, second, costs) if feeds else costs.model["overwrite_latency"]
        if source.writes and target.writes and source.span == target.span:
            return costs.model["repeated_store_latency"]
        return feeding(first, second, costs, through_memory=True) if source.writes else 0

    for base, group in touches.items():
        if base in own and isinstance(base, Rows) and len(base.bases) <= 4 and len(group) > _FEW:
            # A tile's rows or columns go in the order written. The solver would get lost among their permutations.
            yield from (
                Edge(first.node, second.node, timed[first.node].cycles)
                for first, second in pairwise(group)
                if steps[first.node].form is steps[second.node].form
            )
        for number, target in enumerate(group):
            for source in reversed(group[number:] + group[:number]):
                if not (source.writes or target.writes):
                    continue
                distance = trips_apart(source.span, target.span, index, int(source.node >= target.node))
                if distance is None:
                    continue
                rows = own.index(base) if distance and base in own else None
                yield Edge(source.node, target.node, delay(source, target), distance, rows)
                covers = source.span == target.span and not (distance and source.span.start.step(index))
                if source.writes and (
                    covers or (isinstance(base, Rows) and source.span.size == Z_ROWS and not distance)
                ):
                    break  # all that came before is ordered through this one


def unimplied(all_edges: Iterable[Edge], optional: Collection[int]) -> tuple[Edge, ...]:
    """Drops each edge that two others imply, unless the node between those two is optional."""
    found = list(all_edges)
    delays: dict[tuple[int, int, int, int | None], int] = {}
    after: defaultdict[int, list[Edge]] = defaultdict(list)
    before: defaultdict[int, list[Edge]] = defaultdict(list)
    for edge in sorted(found, key=lambda edge: edge.delay):
        delays[edge.source, edge.target, edge.distance, edge.rows] = edge.delay
        if not edge.distance and edge.source not in optional and edge.target not in optional:
            after[edge.source].append(edge)
            before[edge.target].append(edge)

    def is_implied(edge: Edge) -> bool:
        detours = [(first.delay, first.target, edge.target) for first in after[edge.source]]
        detours += ((last.delay, edge.source, last.source) for last in before[edge.target])
        rests = ((delay, delays.get((source, target, edge.distance, edge.rows))) for delay, source, target in detours)
        return any(rest is not None and delay + rest >= edge.delay for delay, rest in rests)

    return tuple(edge for edge in found if not is_implied(edge))


def trips_apart(earlier: Span, later: Span, index: Index, least: int) -> int | None:
    """The fewest trips, from `least` on, after which the later access may touch what the earlier did."""
    if earlier.base != later.base:
        return None
    if earlier.start.terms != later.start.terms:
        if not least and earlier.overlaps(later):
            return 0
        return 1 if earlier.overlaps(later.on_any_later_trip(index)) else None
    offset, step = later.start.constant - earlier.start.constant, later.start.step(index)
    if step < 0:
        offset, step, earlier, later = -offset, -step, later, earlier
    distance = max(least, (-later.size - offset) // step + 1) if step else least
    return distance if -later.size < offset + step * distance < earlier.size and distance < index.trips else None
