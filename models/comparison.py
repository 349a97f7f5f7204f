"""Times one program under its own model, and under those of other chips."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amxgen.isa import Counts, Generation, Instruction, Trace, UnsupportedInstruction, decode, same_on
from amxgen.models.bounds import lower_bound
from amxgen.models.events import timeline
from amxgen.models.model import Model
from amxgen.models.simulator import simulate


@dataclass(frozen=True)
class Timing:
    """One program under one model. All cycles are modelled, for each of many back-to-back calls."""

    cycles: float
    lower_bound: float
    counts: Counts
    bottleneck: str
    cycles_by_reason: Mapping[str, float]  # along the critical chain
    formulation: str

    @property
    def gap(self) -> float:
        return self.cycles / self.lower_bound - 1


class Elsewhere(NamedTuple):
    """A schedule on another SoC: its modelled cycles there, or why it cannot run."""

    soc: str
    cycles: float | None
    obstacle: str | None


def timing_of(trace: Trace, model: Model, formulation: str, core_cycles: float = 0) -> Timing:
    line = timeline(trace, model)
    return Timing(
        cycles=max(line.cycles, core_cycles),
        lower_bound=lower_bound(trace, model).cycles,
        counts=trace.counts(model.generation),
        bottleneck="the core" if core_cycles > line.cycles else line.bottleneck,
        cycles_by_reason=line.cycles_by_reason,
        formulation=formulation,
    )


def elsewhere(trace: Trace, own: Model, other: Model, core_cycles: float, place: Callable[[int], str]) -> Elsewhere:
    """`place` says where the instruction at an index came from."""
    instructions, which = trace.distinct
    shared = np.array([other.generation in same_on(one, own.generation) for one in instructions])[which]
    if shared.all():
        return Elsewhere(other.name, max(core_cycles, simulate(trace, other)), None)
    first = int(shared.argmin())
    misread = _misreading(trace[first], own.generation, other.generation)
    count = f"{np.count_nonzero(~shared):,} of its {len(trace):,} instructions"
    return Elsewhere(other.name, None, f"{count} would differ there, the first from {place(first)}: {misread}")


def _misreading(instruction: Instruction, own: Generation, other: Generation) -> str:
    meant = decode(instruction, own).form.name
    try:
        read = decode(instruction, other).form.name
    except UnsupportedInstruction:
        return f"an {other.name} has no {meant}"
    return f"an {other.name} " + (f"reads {meant} as {read}" if read != meant else f"rounds the offsets of {meant}")
