"""Makes the trace of an innermost loop that never ends, so that one trip can be timed in steady state."""

from collections.abc import Iterator, Sequence
from math import gcd, lcm
from typing import NamedTuple

import numpy as np

from amxgen.codegen.program import Instr
from amxgen.codegen.tree import Loop, items
from amxgen.isa import Trace
from amxgen.models import LINE_BYTES
from amxgen.models.core import HORIZON

_STREAM_BYTES = 1 << 36
_WIDEST_ACCESS = 5 * LINE_BYTES  # four registers, from within a line


class _Stream(NamedTuple):
    """Loads and stores that step through memory at the same rate, and close enough to touch the same lines."""

    step: int
    offsets: dict[int, int]  # by position in the body

    @property
    def trips_across(self) -> int:
        width = max(self.offsets.values()) - min(self.offsets.values()) + _WIDEST_ACCESS
        return width // abs(self.step) + 1 if self.step else 0


def endless_trace(loop: Loop[Instr]) -> tuple[Trace, int]:
    """Returns a trace that, when repeated, behaves like the endless loop, and the number of trips in it.

    Each stream goes round a ring of memory of its own, which is longer than the simulator can see. So a trip waits
    for the trips that it does in the real loop, but not for an earlier lap or for a stream that it would never reach.
    """
    body, index = list(items(loop.body)), loop.index
    in_sight = HORIZON // len(body) + 1
    streams = list(_streams(body, loop, min(index.trips, in_sight)))
    register_steps = [instr.shape.step(index) % (1 << 64) for instr in body]
    lap = lcm(index.trips if any(register_steps) else 1, *(LINE_BYTES // gcd(one.step, LINE_BYTES) for one in streams))
    trips = -(-(in_sight + max((one.trips_across for one in streams), default=0)) // lap) * lap
    trip = np.arange(trips)[:, None]
    operands = np.array([instr.shape.constant for instr in body], np.uint64)
    operands = operands + (trip % index.trips).astype(np.uint64) * np.array(register_steps, np.uint64)
    for number, (step, offsets) in enumerate(streams):
        addresses = (np.array(list(offsets.values())) + trip * step) % (abs(step) * trips or _STREAM_BYTES)
        operands[:, list(offsets)] += (addresses + number * _STREAM_BYTES).astype(np.uint64)
    return Trace(np.tile([instr.opcode for instr in body], trips), operands.ravel()), trips


def _streams(body: Sequence[Instr], loop: Loop[Instr], trips: int) -> Iterator[_Stream]:
    """Two accesses are of one stream if they can share a line within that many trips."""
    accesses: dict[tuple[str, int], list[tuple[int, int]]] = {}
    for position, instr in enumerate(body):
        if instr.pointer:
            address = instr.address
            accesses.setdefault((instr.pointer, address.step(loop.index)), []).append((address.constant, position))
    for (_, step), places in accesses.items():
        offsets: dict[int, int] = {}
        reach = 0
        for offset, position in sorted(places):
            if offsets and offset >= reach:
                yield _Stream(step, offsets)
                offsets = {}
            offsets[position] = offset
            end = offset + abs(step) * (trips - 1) + body[position].decoded.effects.memory_bytes
            reach = max(reach, end + -end % LINE_BYTES)
        yield _Stream(step, offsets)
