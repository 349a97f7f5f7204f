"""The timing model as the schedulers see it: ports as bits, and latencies along dependency edges."""

from functools import lru_cache
from typing import NamedTuple

from amxgen.codegen.schedule.dependencies import Edge
from amxgen.isa import Instruction
from amxgen.models.model import Model
from amxgen.models.timing import Port, classify, latency, occupancy

PORTS = list(Port)


class Cost(NamedTuple):
    sample: Instruction  # one instruction stands for all that are timed alike
    ports: tuple[int, ...]
    cycles: int


class Costs:
    def __init__(self, model: Model) -> None:
        self.model = model
        self.width = model["dispatch_width"]
        self._by_class: dict[object, Cost] = {}
        self._latencies: dict[tuple[Cost, Cost], int] = {}

    def of(self, instruction: Instruction) -> Cost:
        timing_class = classify(instruction, self.model.generation)
        if timing_class not in self._by_class:
            ports, cycles = occupancy(instruction, self.model)
            self._by_class[timing_class] = Cost(instruction, tuple(map(PORTS.index, ports)), cycles)
        return self._by_class[timing_class]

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
