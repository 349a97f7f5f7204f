"""When each instruction of a call runs in steady state, and the critical chain through them."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.isa import Trace
from amxgen.models import core
from amxgen.models.model import Model
from amxgen.models.timing import Port, occupancy


class Cause(Enum):
    """The last thing that an instruction waited for. In the order of `Cause` in simulator.h."""

    OPERAND = "operand latency"
    OVERWRITE = "overwriting what is in use"
    FORWARD = "store-to-load forwarding"
    REPEATED_STORE = "repeated store"
    OVERLAPPING_STORE = "overlapping store"
    RELOAD = "repeated load"
    PORT = "port"
    WINDOW = "full window"
    STORE_QUEUE = "full store queue"
    CORE_STORE = "store by the core"
    DISPATCH = "dispatch"


_CAUSES = tuple(Cause)


class Event(NamedTuple):
    """Cycles count from the call's first issue, so an instruction may enter the window before 0."""

    entry: int
    issue: int
    finish: int
    ports: tuple[Port, ...]
    busy: int
    """Cycles for which it holds the ports."""
    cause: Cause
    culprit: int
    """The index of the instruction that it waited for, which may be in an earlier call."""


class Link(NamedTuple):
    """An instruction on the critical chain, and the cycles since the one before it there issued."""

    instruction: int
    cycles: float
    reason: str


@dataclass(frozen=True, eq=False)
class Timeline:
    """`timeline[i]` is the Event of `trace[i]`."""

    trace: Trace
    model: Model
    cycles: float
    _events: NDArray[np.void]

    def __len__(self) -> int:
        return len(self.trace)

    def __getitem__(self, index: int) -> Event:
        entry, issue, finish, cause, distance = self._events[index].item()
        ports, busy = occupancy(self.trace[index], self.model)
        return Event(entry, issue, finish, ports, busy, _CAUSES[cause], (index - distance) % len(self))

    @property
    def issues(self) -> NDArray[np.int64]:
        """Every instruction's issue cycle at once."""
        return self._events["issue"].astype(np.int64)

    @property
    def entries(self) -> NDArray[np.int64]:
        return self._events["entry"].astype(np.int64)

    @property
    def causes(self) -> NDArray[np.int64]:
        """Each as its place in `Cause`."""
        return self._events["cause"].astype(np.int64)

    @property
    def culprits(self) -> NDArray[np.int64]:
        return np.mod(np.arange(len(self)) - self._events["distance"].astype(np.int64), len(self))

    @cached_property
    def critical_chain(self) -> tuple[Link, ...]:
        """The loop of instructions, each waiting for the one before, that sets the pace. Its cycles make one call."""
        if not len(self):
            return ()
        calls, culprits = np.divmod(np.arange(len(self)) - self._events["distance"], len(self))
        order: dict[int, int] = {}
        index, waited_for = int(self.issues.argmax()), culprits.tolist()
        while index not in order:
            order[index] = len(order)
            index = waited_for[index]
        loop = np.array(list(order)[order[index] :][::-1])
        loop = np.roll(loop, -int(self.issues[loop].argmin()))
        waits = self.issues[loop] - self.issues[culprits[loop]] - calls[loop] * self.cycles
        waits /= -calls[loop].sum()
        instructions, which = self.trace.distinct
        ports = [f"{occupancy(one, self.model).ports[0].value} port" for one in instructions]
        causes, holders = self._events["cause"][loop].tolist(), which[culprits[loop]].tolist()
        reasons = (
            ports[holder] if _CAUSES[cause] is Cause.PORT else _CAUSES[cause].value
            for cause, holder in zip(causes, holders, strict=True)
        )
        return tuple(map(Link, loop.tolist(), waits.tolist(), reasons))

    @cached_property
    def cycles_by_reason(self) -> Mapping[str, float]:
        """What the critical chain spends its cycles on, most first."""
        totals: dict[str, float] = defaultdict(float)
        for link in self.critical_chain:
            totals[link.reason] += link.cycles
        return {reason: cycles for reason, cycles in sorted(totals.items(), key=lambda item: -item[1]) if cycles > 0}

    @property
    def bottleneck(self) -> str:
        return next(iter(self.cycles_by_reason), "none")


def timeline(trace: Trace, model: Model) -> Timeline:
    events = np.zeros(len(trace), core.EVENT)
    cycles = core.steady_cycles(trace, model, events)
    if len(trace):
        start = events["issue"].min()
        for column in "entry", "issue", "finish":
            events[column] -= start
    return Timeline(trace, model, cycles, events)
