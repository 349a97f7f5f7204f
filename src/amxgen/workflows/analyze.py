"""Implements `analyze`, which models the cycles, port pressure and critical chain of any AMX code."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from amxgen.isa import Counts, Decoded, FloatOperation, Generation, Instruction, Trace, decode
from amxgen.isa.checked_code import check_each
from amxgen.isa.trace import CoreStore
from amxgen.machine.amx_code import AmxCode
from amxgen.models import Bound, Cause, Link, Model, Spread, lower_bound, occupancy, simulate, spread, timeline
from amxgen.models.cache import data_bytes
from amxgen.models.simulator import split_loads
from amxgen.models.timing import is_assumed
from amxgen.models.units import is_bf16


class CoreStoreWait(NamedTuple):
    """The AMX loads at one place that follow a store by the core at another."""

    load: str
    store: str
    same_line: bool
    loads: int
    latency: int


@dataclass(frozen=True)
class Analysis:
    model: Model
    code: AmxCode
    counts: Counts
    cycles: float
    spread: Spread
    bound: Bound
    bottleneck: str
    cycles_by_reason: Mapping[str, float]
    critical_chain: Sequence[Link]
    unmeasured_forms: tuple[str, ...]
    core_store_waits: Sequence[CoreStoreWait]
    core_store_cycles: float
    """How many of the cycles the core's stores add."""
    data_bytes: int
    """The size of the cache lines that it touches."""


def analyze(code: AmxCode, model: Model) -> Analysis:
    trace, generation = code.trace, model.generation
    check_each(trace, code.place, lambda instruction: occupancy(instruction, model))
    line = timeline(trace, model)
    unmeasured = {_form_name(one, generation) for one in trace.distinct[0] if is_assumed(one, model)}
    if split_loads(trace) and model.parameters["split_load_cycles"].provenance == "assumed":
        unmeasured.add("loads across two lines")
    if Cause.RELOAD.value in line.cycles_by_reason and model.parameters["reload_latency"].provenance == "assumed":
        unmeasured.add("repeated loads from one address")
    waits = _core_store_waits(code, model)
    return Analysis(
        model,
        code,
        trace.counts(generation),
        line.cycles,
        spread(trace, model),
        lower_bound(trace, model),
        line.bottleneck,
        line.cycles_by_reason,
        line.critical_chain,
        tuple(sorted(unmeasured)),
        waits,
        max(0, line.cycles - simulate(Trace(trace.opcodes, trace.operands), model)) if waits else 0,
        data_bytes(trace, generation),
    )


def _core_store_waits(code: AmxCode, model: Model) -> list[CoreStoreWait]:
    """Returns the most costly waits first."""
    kinds, store_place = code.trace.core_stores, code.core_store_place
    if kinds is None or store_place is None:
        return []
    tally = Counter(
        (code.place(index), store_place(index), bool(kinds[index] == CoreStore.SAME_LINE))
        for index in np.flatnonzero(kinds).tolist()
    )
    waits = (
        CoreStoreWait(load, store, same, count, model["core_forward_latency" if same else "core_store_latency"])
        for (load, store, same), count in tally.items()
    )
    return sorted(waits, key=lambda wait: -wait.loads * wait.latency)


def _form_name(instruction: Instruction, generation: Generation) -> str:
    decoded = decode(instruction, generation)
    details = ["shuffled"] if decoded.get("x_shuffle") or decoded.get("y_shuffle") else []
    if decoded.effects.floating:
        details += _float_details(decoded)
    elif decoded.effects.widths not in ((1, 1, 1), (2, 2, 2)):
        details.append("/".join(str(8 * width) for width in decoded.effects.widths) + "-bit lanes")
    return decoded.form.name + (f" ({', '.join(details)})" if details else "")


def _float_details(decoded: Decoded) -> list[str]:
    """What the name of its form leaves unsaid."""
    x, _, z = decoded.effects.widths
    factors = "bf16" if is_bf16(decoded) else "f16" if decoded.get("x_half") or decoded.get("y_half") else f"f{8 * x}"
    if not factors.endswith(str(8 * z)):
        details = [f"{factors} into f{8 * z}"]
    else:
        details = [factors] if decoded.form.name.startswith(("vecfp", "matfp")) else []
    operation = FloatOperation(decoded.get("op"))
    return details + [operation.name.lower().replace("_", " ")] * (operation is not FloatOperation.MULTIPLY_ADD)
