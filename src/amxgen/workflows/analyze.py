"""`analyze`: the modelled cycles, port pressure, bottleneck and critical chain of some AMX code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from amxgen.isa import Counts, Generation, Instruction, decode
from amxgen.machine.amx_code import AmxCode, check_each
from amxgen.models import Bound, Link, Model, Spread, lower_bound, occupancy, spread, timeline
from amxgen.models.timing import is_measured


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


def analyze(code: AmxCode, model: Model) -> Analysis:
    trace, generation = code.trace, model.generation
    check_each(code, lambda instruction: occupancy(instruction, model))
    line = timeline(trace, model)
    unmeasured = {_form_name(one, generation) for one in trace.distinct[0] if not is_measured(one, generation)}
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
    )


def _form_name(instruction: Instruction, generation: Generation) -> str:
    decoded = decode(instruction, generation)
    details = ["shuffled"] if decoded.get("x_shuffle") or decoded.get("y_shuffle") else []
    if decoded.effects.widths not in ((1, 1, 1), (2, 2, 2)):
        details.append("/".join(str(8 * width) for width in decoded.effects.widths) + "-bit lanes")
    return decoded.form.name + (f" ({', '.join(details)})" if details else "")
