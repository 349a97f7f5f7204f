"""The modelled cycles of a trace, for each of many back-to-back calls, with their bound and their spread."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from amxgen.isa import Trace
from amxgen.models import core
from amxgen.models.model import Model
from amxgen.models.timing import occupancy


class Bound(NamedTuple):
    """Cycles that no reordering or renaming of the same instructions can beat."""

    port_loads: Mapping[str, float]
    """Cycles for which each port is held. "dispatch" is the port from the core."""
    recurrence: float
    """The slowest chain of data from one call to the next."""

    @property
    def cycles(self) -> float:
        return max(self.recurrence, *self.port_loads.values())


class Spread(NamedTuple):
    low: float
    high: float


def simulate(trace: Trace, model: Model) -> float:
    """Cycles per call in steady state."""
    return core.steady_cycles(trace, model)


def in_order_cycles(trace: Trace, model: Model) -> float:
    """Cycles per call if nothing were reordered or renamed: a tie-break, never a figure to quote."""
    return simulate(trace, model.in_order)


def lower_bound(trace: Trace, model: Model) -> Bound:
    loads: Counter[str] = Counter()
    for instruction, count in trace.tally():
        ports, cycles = occupancy(instruction, model)
        loads.update({port.value: count * cycles for port in ports})
    return Bound({**loads, "dispatch": len(trace) / model["dispatch_width"]}, core.recurrence(trace, model))


def spread(trace: Trace, model: Model) -> Spread:
    """The least and most cycles at the ends of the parameters' ranges, and at their values."""
    # The round trip is measured, so a slower extract means a faster way out of Z: neither end is slow for all code.
    split = model.parameters["extract_latency"]
    ends = (model.optimistic, model.pessimistic)
    models = {model, *(end.with_values(extract_latency=value) for end in ends for value in (split.low, split.high))}
    cycles = [simulate(trace, one) for one in models]
    return Spread(min(cycles), max(cycles))
