"""AMX code and a model in; its modelled cycles, port pressure, bottleneck and critical chain out."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from amxgen.isa import Counts, Generation, Instruction, decode
from amxgen.models import Bound, Link, Model, Spread, lower_bound, occupancy, spread, timeline
from amxgen.models.timing import is_measured
from amxgen.workflows.amx_code import AmxCode, check_each

MOST_STRETCHES = 200


class Stretch(NamedTuple):
    """Successive instructions of the critical chain that wait for the same reason. `text` is that of the last."""

    first: str
    last: str
    text: str
    instructions: int
    cycles: float
    reason: str


@dataclass(frozen=True)
class Analysis:
    model: Model
    instructions: int
    counts: Counts
    cycles: float
    spread: Spread
    bound: Bound
    bottleneck: str
    cycles_by_reason: Mapping[str, float]
    critical_chain: tuple[Stretch, ...]
    """In order. Of a long chain, only the stretches with the most cycles."""
    stretches: int
    unmeasured_forms: tuple[str, ...]


def analyze(code: AmxCode, model: Model) -> Analysis:
    trace, generation = code.trace, model.generation
    check_each(code, lambda instruction: occupancy(instruction, model))
    line = timeline(trace, model)
    runs = [list(links) for _, links in groupby(line.critical_chain, key=lambda link: link.reason)]
    longest = sorted(range(len(runs)), key=lambda index: -sum(link.cycles for link in runs[index]))[:MOST_STRETCHES]
    unmeasured = {_form_name(one, generation) for one in trace.distinct[0] if not is_measured(one, generation)}
    return Analysis(
        model,
        len(trace),
        trace.counts(generation),
        line.cycles,
        spread(trace, model),
        lower_bound(trace, model),
        line.bottleneck,
        line.cycles_by_reason,
        tuple(_stretch(code, model, runs[index]) for index in sorted(longest)),
        len(runs),
        tuple(sorted(unmeasured)),
    )


def _stretch(code: AmxCode, model: Model, links: list[Link]) -> Stretch:
    first, last = links[0].instruction, links[-1].instruction
    text = str(decode(code.trace[last], model.generation))
    cycles = sum(link.cycles for link in links)
    return Stretch(code.place(first), code.place(last), text, len(links), cycles, links[0].reason)


def _form_name(instruction: Instruction, generation: Generation) -> str:
    decoded = decode(instruction, generation)
    details = ["shuffled"] if decoded.fields.get("x_shuffle") or decoded.fields.get("y_shuffle") else []
    if decoded.effects.widths not in ((1, 1, 1), (2, 2, 2)):
        details.append("/".join(str(8 * width) for width in decoded.effects.widths) + "-bit lanes")
    return decoded.form.name + (f" ({', '.join(details)})" if details else "")
