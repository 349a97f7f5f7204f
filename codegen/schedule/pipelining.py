"""Software-pipelines a loop, so that the instructions of its body work on different trips at once.

A prologue (the fill) starts the first trips, and an epilogue (the drain) finishes the last.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amxgen.codegen.program import Instr
from amxgen.codegen.schedule.costs import PORTS, Costs, delays, instr_costs
from amxgen.codegen.schedule.dependencies import carried_dependencies, dependencies
from amxgen.codegen.tree import Loop, Tree
from amxgen.ir.affine import Affine, Index

_TICKS = 1024  # in a cycle, so that an edge without latency can still take one and keep its order
_BISECTIONS = 6
LONGEST_BODY = 320


class Staged(NamedTuple):
    """In pass p of the pipelined loop, the instruction works on trip p - stage."""

    instr: Instr
    stage: int


def pipelined(index: Index, body: Sequence[Staged]) -> Tree[Instr]:
    """Builds the fill, the loop and the drain. It works for any trip count, by leaving out trips that do not exist."""
    first = min(one.stage for one in body)
    body = [Staged(instr, stage - first) for instr, stage in body]
    depth = max(one.stage for one in body)

    def passes(numbers: range) -> Iterator[Instr]:
        for number in numbers:
            for instr, stage in body:
                if 0 <= number - stage < index.trips:
                    yield instr.on_trips({index: Affine(number - stage)})

    if index.trips - depth < 2:
        return (tuple(passes(range(index.trips + depth))),)
    steady = Index(index.number, index.trips - depth)
    kernel = tuple(instr.on_trips({index: Affine.of(steady) + depth - stage}) for instr, stage in body)
    return tuple(passes(range(depth))), Loop(steady, (kernel,)), tuple(passes(range(index.trips, index.trips + depth)))


def modulo_schedule(index: Index, body: Sequence[Instr], costs: Costs) -> list[Staged]:
    """Starts a trip as often as the busiest port allows, and covers as much of each latency as the registers let it."""
    if len(body) > LONGEST_BODY:
        return [Staged(instr, 0) for instr in body]
    timed, accesses = instr_costs(body, costs), [instr.access for instr in body]
    within = delays(dependencies(accesses), timed, costs)
    carried = delays(carried_dependencies(accesses, index), timed, costs)
    loads = [sum(cost.cycles for cost in timed if port in cost.ports) for port in range(len(PORTS))]
    interval, busiest = max(loads) * _TICKS, loads.index(max(loads))
    paced, elapsed = [], 0
    for position, cost in enumerate(timed):
        paced.append(elapsed + position * _TICKS // (2 * len(body)))
        elapsed += cost.cycles * _TICKS * (busiest in cost.ports)

    def starts(share: float) -> list[int] | None:
        """The earliest starts that wait for this share of each latency, or None if a recurrence is too long."""
        times = list(paced)
        for _ in range(12):
            before = list(times)
            for target in range(len(body)):
                for sources, slack in ((within[target], 0), (carried[target], interval)):
                    for source, delay in sources.items():
                        times[target] = max(times[target], times[source] + 1 + int(share * delay * _TICKS) - slack)
            if times == before:
                return times
        return None

    best, low, high = starts(1), 0.0, 1.0
    for _ in range(0 if best else _BISECTIONS):
        share = (low + high) / 2
        if times := starts(share):
            best, low = times, share
        else:
            high = share
    if best is None:
        return [Staged(instr, 0) for instr in body]
    order = sorted(range(len(body)), key=lambda position: best[position] % interval)
    return [Staged(body[position], best[position] // interval) for position in order]
