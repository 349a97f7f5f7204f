"""Gives the modelled cycles of a trace for each of many back-to-back calls, and their uncertainty."""

from typing import NamedTuple

import numpy as np

from amxgen.isa import Opcode, Trace
from amxgen.models import core
from amxgen.models.model import Model
from amxgen.models.timing import LINE_BYTES


class Spread(NamedTuple):
    low: float
    high: float


def simulate(trace: Trace, model: Model) -> float:
    """Cycles per call in steady state."""
    return core.steady_cycles(trace, model)


def in_order_cycles(trace: Trace, model: Model) -> float:
    """Cycles per call if nothing were reordered or renamed: a tie-break, never a figure to quote."""
    return simulate(trace, model.in_order)


def split_loads(trace: Trace) -> int:
    """How many of its loads of X and Y start within a line, and so touch one line more than they fill."""
    return int(np.count_nonzero(trace.addresses[trace.opcodes <= Opcode.LDY] % np.uint64(LINE_BYTES)))


def spread(trace: Trace, model: Model) -> Spread:
    """The least and most cycles at the ends of the parameters' ranges, and at their values."""
    # The round trip is measured, so a slower extract means a faster way out of Z: neither end is slow for all code.
    split = model.parameters["extract_latency"]
    ends = (model.optimistic, model.pessimistic)
    models = {model, *(end.with_values(extract_latency=value) for end in ends for value in (split.low, split.high))}
    cycles = [simulate(trace, one) for one in models]
    return Spread(min(cycles), max(cycles))
