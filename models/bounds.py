"""Cycles that no schedule of a trace's instructions can beat. docs/certificates.md gives each argument."""

from collections import defaultdict
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

from amxgen.isa import Trace
from amxgen.models import core
from amxgen.models.model import Model
from amxgen.models.simulator import split_loads
from amxgen.models.timing import Port, classify, occupancy, pairs


class Argument(StrEnum):
    """The ways to prove a bound. Of two that prove the same, the earlier is named."""

    PORT = "busiest port"
    RECURRENCE = "recurrence"

    @property
    def fixed(self) -> list[str]:
        """What it takes as fixed. All else may change: the order, the registers, and how trips or calls overlap."""
        return ["the instructions and their addresses", *_ALSO_FIXED[self]]


_DATA_FLOW = "which results each instruction reads"
_ALSO_FIXED: Mapping[Argument, tuple[str, ...]] = {Argument.PORT: (), Argument.RECURRENCE: (_DATA_FLOW,)}


class Bound(NamedTuple):
    """What each argument proves, in cycles a call."""

    port_loads: Mapping[str, float]
    """Cycles for which each port is held. "dispatch" is the port from the core."""
    by_argument: Mapping[Argument, float]

    @property
    def cycles(self) -> float:
        return max(self.by_argument.values())

    @property
    def argument(self) -> Argument:
        return next(one for one in Argument if self.by_argument.get(one) == self.cycles)

    @property
    def recurrence(self) -> float:
        """The slowest chain of data from one call to the next."""
        return self.by_argument[Argument.RECURRENCE]


def port_bound(trace: Trace, model: Model) -> float:
    """The busiest port's load or the recurrence: a cheap bound, by which a search can prune."""
    return max(core.recurrence(trace, model), *_port_loads(trace, model).values())


def lower_bound(trace: Trace, model: Model) -> Bound:
    """By every argument."""
    loads = _port_loads(trace, model)
    return Bound(loads, {Argument.PORT: max(loads.values()), Argument.RECURRENCE: core.recurrence(trace, model)})


def _port_loads(trace: Trace, model: Model) -> dict[str, float]:
    loads: dict[str, float] = defaultdict(int)
    for instruction, count in trace.tally():
        ports, cycles = occupancy(instruction, model)
        is_shared = pairs(classify(instruction, model.generation)[0], model)
        for port in ports:
            loads[port.value] += count * cycles / 2 if is_shared else count * cycles
    if split := split_loads(trace):
        loads[Port.MEMORY.value] += split * model["split_load_cycles"]
    return {**loads, "dispatch": len(trace) / model["dispatch_width"]}
