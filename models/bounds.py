"""Proves lower bounds on the cycles of any schedule of a trace. docs/certificates.md gives each argument."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from enum import StrEnum
from typing import NamedTuple

import numpy as np

from amxgen.isa import Opcode, Trace
from amxgen.isa.instruction import STORE_OPCODES
from amxgen.models import core
from amxgen.models.model import Model
from amxgen.models.simulator import split_loads
from amxgen.models.timing import LINE_BYTES, Port, occupancy, pairs
from amxgen.models.units import classify


class Argument(StrEnum):
    """The ways to prove a bound. Of two that prove the same, the earlier is named."""

    PORT = "busiest port"
    RECURRENCE = "recurrence"
    REPEATED_STORES = "repeated stores"
    ROOM = "room in Z"
    DUAL_ISSUE = "dual issue"
    START_UP = "start-up chain"
    REPEATED_LOADS = "repeated loads"
    SHARED_HALF = "shared half of Z"
    SHARED_HALF_DUAL_ISSUE = "dual issue in a shared half of Z"

    @property
    def fixed(self) -> list[str]:
        """What it takes as fixed. All else may change, such as the order and the registers."""
        return ["the instructions and their addresses", *_ALSO_FIXED[self]]


_DATA_FLOW = "which results each instruction reads"
_ONE_HALF = "that the tiles which share one half of Z, while the other is full, still share one"
_ALSO_FIXED: Mapping[Argument, tuple[str, ...]] = {
    Argument.PORT: (),
    Argument.RECURRENCE: (_DATA_FLOW,),
    Argument.REPEATED_STORES: (),
    Argument.ROOM: (_DATA_FLOW,),
    Argument.DUAL_ISSUE: (_DATA_FLOW,),
    Argument.START_UP: (_DATA_FLOW, "that no instruction moves into another call"),
    Argument.REPEATED_LOADS: ("that the code is not unrolled further",),
    Argument.SHARED_HALF: (_DATA_FLOW, _ONE_HALF),
    Argument.SHARED_HALF_DUAL_ISSUE: (_DATA_FLOW, _ONE_HALF),
}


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
    """Bounds one of many back-to-back calls, by every argument."""
    return _bound(trace, model, trips=1)


def loop_bound(trace: Trace, model: Model, trips: int) -> Bound:
    """Bounds one trip of an endless loop, of which the trace holds `trips`. The start-up argument does not apply."""
    whole = _bound(trace, model, trips)
    return Bound(
        {port: load / trips for port, load in whole.port_loads.items()},
        {one: cycles / trips for one, cycles in whole.by_argument.items() if one is not Argument.START_UP},
    )


def _bound(trace: Trace, model: Model, trips: int) -> Bound:
    loads, found = _port_loads(trace, model), core.bounds(trace, model)
    by_argument = {
        Argument.PORT: max(loads.values()),
        Argument.RECURRENCE: found.recurrence,
        Argument.REPEATED_STORES: _repeated_stores(trace, model),
        Argument.ROOM: found.room,
        Argument.DUAL_ISSUE: found.room_stopped,
        Argument.START_UP: found.start_up,
        Argument.REPEATED_LOADS: _repeated_loads(trace, model, trips),
        Argument.SHARED_HALF: found.shared_half,
        Argument.SHARED_HALF_DUAL_ISSUE: found.shared_half_stopped,
    }
    return Bound(loads, by_argument)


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


def _repeated_stores(trace: Trace, model: Model) -> float:
    """In any order, each store to a line waits for the one before it."""
    is_store = np.isin(trace.opcodes, list(STORE_OPCODES))
    if not is_store.any():
        return 0
    instructions, which = trace.distinct
    passes = np.array([classify(one, model.generation)[1] for one in instructions])[which[is_store]]
    starts = trace.addresses[is_store].astype(np.int64)
    counts = passes + (starts % LINE_BYTES != 0)
    starts = np.repeat(starts, counts)
    lines = starts // LINE_BYTES + np.arange(len(starts)) - np.repeat(np.cumsum(counts) - counts, counts)
    order = np.argsort(lines)
    firsts = np.flatnonzero(np.diff(lines[order], prepend=-1))
    one_address = np.minimum.reduceat(starts[order], firsts) == np.maximum.reduceat(starts[order], firsts)
    repeated = model["repeated_store_latency"]
    waits = np.where(one_address, repeated, min(repeated, model["overlapping_store_latency"]))
    return float((np.diff(firsts, append=len(lines)) * waits).max())


def _repeated_loads(trace: Trace, model: Model, trips: int) -> float:
    """A load that every trip makes waits for the last from its address, if a trip has too few loads to hide that."""
    addresses = trace.addresses[trace.opcodes <= Opcode.LDY].reshape(trips, -1)
    if addresses.shape[1] > core.RECENT_LOADS:
        return 0
    every_trip = addresses[0, (addresses == addresses[0]).all(axis=0)]
    return max(Counter(every_trip.tolist()).values(), default=0) * trips * model["reload_latency"]
