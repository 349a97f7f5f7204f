"""Works out when each instruction of a call runs, and what it waited for, in the form that the page draws.

Calls follow one another and overlap, so the page draws one period of that steady state. What runs beyond the period
wraps round to its other end, where it belongs to the neighbouring call. A timeline is thus as long as its cycles.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from amxgen.codegen.program import Instr, execute
from amxgen.codegen.tree import Tree
from amxgen.isa import Trace
from amxgen.models import LINE_BYTES, Cause, Model, Port, Timeline, occupancy, timeline
from amxgen.models.timing import pairs
from amxgen.models.units import classify

Integers = NDArray[np.int64]
Flags = NDArray[np.bool_]

CAUSES = (*(cause.value for cause in Cause), *(f"{port.value} port" for port in Port))


@dataclass(frozen=True, eq=False)
class Call:
    """Each array has an entry for every executed instruction. Cycle 0 is never inside a stall."""

    code: Tree[Instr]
    model: Model
    trace: Trace
    period: int
    mean_period: float
    cycles: float  # beyond the period if the core cannot keep up
    busiest: Port
    ports: list[tuple[Port, ...]]  # for each position in the code
    positions: Integers
    issues: Integers  # before they wrap
    busy: Integers
    halves: Integers  # 1 or 2 if it shares its cycle on the port with another, and otherwise 0
    on_busiest: Flags
    stalls: Integers  # cycles for which the busiest port stood idle just before it
    waits: Integers  # cycles in the window
    causes: Integers  # places in CAUSES
    culprits: Integers  # the instruction that it waited for

    @property
    def starts(self) -> Integers:
        return self.issues % self.period

    @property
    def repeats_exactly(self) -> bool:
        """If not, calls differ from one another, and this is one of them laid on a period of their mean."""
        return bool(self.busy[self.on_busiest].sum() + self.stalls.sum() == self.period == self.mean_period)

    @property
    def core_stall(self) -> int:
        return round(self.cycles) - self.period if self.cycles >= self.period + 1 else 0


def call_of(code: Tree[Instr], model: Model, core_cycles: float = 0) -> Call:
    trace, positions = execute(code)
    line = timeline(trace, model)
    issues, period = line.issues, max(1, round(line.cycles))
    distinct = [trace[first] for first in np.unique(positions, return_index=True)[1].tolist()]
    ports = [occupancy(one, model).ports for one in distinct]
    busy = _busy(trace, positions.astype(np.int64), model)
    pairing = np.array([pairs(classify(one, model.generation)[0], model) for one in distinct])
    halves = _halves(issues, pairing[positions])
    users = {port: np.array([port in held for held in ports])[positions] for port in Port}
    busiest = max(Port, key=lambda port: busy[users[port] & (halves < 2)].sum())  # a pair holds its port once
    on_busiest = users[busiest] & (halves < 2)
    stalls = _idle_before(issues % period, busy, on_busiest, period)
    first = np.flatnonzero(on_busiest)[issues[on_busiest].argmin()]

    causes, culprits = _with_ports_named(line, issues % period, busy, users, period)
    return Call(
        code=code,
        model=model,
        trace=trace,
        period=period,
        mean_period=line.cycles,
        cycles=max(line.cycles, core_cycles),
        busiest=busiest,
        ports=ports,
        positions=positions.astype(np.int64),
        issues=issues - (issues[first] - stalls[first]),
        busy=busy,
        halves=halves,
        on_busiest=on_busiest,
        stalls=stalls,
        waits=issues - line.entries,
        causes=causes,
        culprits=culprits,
    )


def _busy(trace: Trace, positions: Integers, model: Model) -> Integers:
    """A load takes longer on the trips on which it lies across two lines."""
    cases = 2 * positions + (trace.addresses % np.uint64(LINE_BYTES) != 0)
    _, firsts, which = np.unique(cases, return_index=True, return_inverse=True)
    return np.array([occupancy(trace[first], model).cycles for first in firsts.tolist()], np.int64)[which]


def _halves(issues: Integers, pairing: Flags) -> Integers:
    order, halves = _in_order(issues, pairing), np.zeros_like(issues)
    together = np.flatnonzero(np.diff(issues[order]) == 0)
    halves[order[together]], halves[order[together + 1]] = 1, 2
    return halves


def _in_order(starts: Integers, chosen: Flags) -> NDArray[np.intp]:
    return np.flatnonzero(chosen)[np.argsort(starts[chosen], kind="stable")]


def _idle_before(starts: Integers, busy: Integers, users: Flags, period: int) -> Integers:
    order, idle = _in_order(starts, users), np.zeros_like(starts)
    ends = starts[order] + busy[order]
    idle[order] = np.maximum(starts[order] - np.maximum.accumulate(np.append(ends.max() - period, ends[:-1])), 0)
    return idle


def _with_ports_named(
    line: Timeline, starts: Integers, busy: Integers, users: Mapping[Port, Flags], period: int
) -> tuple[Integers, Integers]:
    """The causes and culprits, with each wait for a port put down to one port and the instruction that holds it."""
    causes, culprits = line.causes, line.culprits
    blocked, certainty = causes == CAUSES.index(Cause.PORT.value), np.full_like(causes, -1)
    for port, used in ((port, used) for port, used in users.items() if used.any()):
        order = _in_order(starts, used)
        last = order[np.searchsorted(starts[order], starts) - 1]
        hands_over = (starts[last] + busy[last]) % period == starts
        # Where calls differ, the one that is drawn may not show the hand-over. The simulator's culprit then stands.
        evidence = np.where(hands_over, 2, used[line.culprits])
        better = blocked & used & (evidence > certainty)
        causes[better], certainty[better] = CAUSES.index(f"{port.value} port"), evidence[better]
        culprits[better & hands_over] = last[better & hands_over]
    return causes, culprits
