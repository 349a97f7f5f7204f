"""Gives the schedulers the ports, cycles and latencies of instructions under a timing model."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from amxgen.codegen.aliasing import Span
from amxgen.codegen.program import Instr
from amxgen.codegen.schedule.dependencies import Edge
from amxgen.codegen.select.steps import Step
from amxgen.isa import Instruction
from amxgen.models.model import Model
from amxgen.models.timing import LINE_BYTES, Port, in_store_queue, latency, occupancy, pairs
from amxgen.models.units import classify

PORTS = list(Port)


class Cost(NamedTuple):
    sample: Instruction  # one instruction stands for all that are timed alike
    ports: tuple[int, ...]
    cycles: int
    pairs: bool
    in_store_queue: bool


class Costs:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.width = model["dispatch_width"]
        self._by_class: dict[object, Cost] = {}
        self._latencies: dict[tuple[Cost, Cost], int] = {}

    def of(self, instruction: Instruction, memory: Span | None = None) -> Cost:
        """The instruction has no address. It costs more if its `memory` is not aligned to a line on every trip."""
        is_split = memory is not None and not memory.start.multiple_of(LINE_BYTES)
        unit, passes = classify(instruction, self.model.generation)
        if (unit, passes, is_split) not in self._by_class:
            ports, cycles = occupancy(instruction._replace(operand=instruction.operand + is_split), self.model)
            traits = pairs(unit, self.model), in_store_queue(unit, self.model)
            self._by_class[unit, passes, is_split] = Cost(instruction, tuple(map(PORTS.index, ports)), cycles, *traits)
        return self._by_class[unit, passes, is_split]

    def of_step(self, step: Step) -> Cost:
        return self.of(step.sample, step.access.memory)

    def delay(self, edge: Edge, source: Cost, target: Cost) -> int:
        if not edge.feeds:
            return 0
        if (source, target) not in self._latencies:
            # Distinct addresses, since a schedule seldom stores twice to one.
            consumer = target.sample._replace(operand=target.sample.operand + edge.through_memory)
            self._latencies[source, target] = latency(source.sample, consumer, self.model)
        return self._latencies[source, target]


@lru_cache(maxsize=8)
def costs_of(model: Model) -> Costs:
    return Costs(model)


def instr_costs(run: Sequence[Instr], costs: Costs) -> list[Cost]:
    return [costs.of(instr.decoded.instruction, instr.access.memory) for instr in run]


def delays(edges: Sequence[Sequence[Edge]], timed: Sequence[Cost], costs: Costs) -> list[dict[int, int]]:
    """For each position, the cycles that it must start after each of its sources."""
    result: list[dict[int, int]] = [{} for _ in edges]
    for target, own in enumerate(edges):
        for edge in own:
            delay = costs.delay(edge, timed[edge.source], timed[target])
            result[target][edge.source] = max(delay, result[target].get(edge.source, 0))
    return result
