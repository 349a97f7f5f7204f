"""Formats the result of `analyze` as text or JSON."""

from itertools import groupby
from typing import NamedTuple

from amxgen.isa import decode
from amxgen.models.cache import cache_warnings
from amxgen.report.borrowed import borrowed_notes
from amxgen.report.certificates import figure
from amxgen.report.document import document
from amxgen.workflows.analyze import Analysis

_SHOWN = 12
_MOST_STRETCHES = 200


class Stretch(NamedTuple):
    """Successive instructions of the critical chain that wait for the same reason. `text` is that of the last."""

    first: str
    last: str
    text: str
    instructions: int
    cycles: float
    reason: str


def _stretches(analysis: Analysis) -> tuple[list[Stretch], int]:
    """Returns the stretches in order, and their total number. A long chain lists only those with the most cycles."""
    code, generation = analysis.code, analysis.model.generation
    runs = [list(links) for _, links in groupby(analysis.critical_chain, key=lambda link: link.reason)]
    cycles = [sum(link.cycles for link in links) for links in runs]
    listed = []
    for index in sorted(sorted(range(len(runs)), key=lambda index: -cycles[index])[:_MOST_STRETCHES]):
        first, last = runs[index][0], runs[index][-1]
        text = str(decode(code.trace[last.instruction], generation))
        places = code.place(first.instruction), code.place(last.instruction)
        listed.append(Stretch(*places, text, len(runs[index]), cycles[index], first.reason))
    return listed, len(runs)


def as_text(analysis: Analysis) -> str:
    cycles, bound, counts = analysis.cycles, analysis.bound, analysis.counts
    mix = ", ".join(f"{count:,} {name}" for name, count in counts._asdict().items() if count)
    lines = [
        f"Modelled on {analysis.model.name}, for each of many back-to-back passes",
        "",
        f"Cycles        {figure(cycles)}  ({figure(analysis.spread.low)} to {figure(analysis.spread.high)} over the "
        "parameters' ranges)",
        f"Lower bound   {figure(bound.cycles)}  (by {bound.argument}; longest recurrence {figure(bound.recurrence)})",
        f"              It takes as fixed: {'; '.join(bound.argument.fixed)}.",
        f"Work          {counts.work:,}",
        f"Instructions  {len(analysis.code.trace):,}" + (f"  ({mix})" if mix else ""),
        f"Bottleneck    {analysis.bottleneck}",
        "",
        "Port pressure",
        *(_share(port, load, cycles) for port, load in sorted(bound.port_loads.items(), key=lambda item: -item[1])),
        "",
        "Cycles on the critical chain",
        *(_share(reason, spent, cycles) for reason, spent in analysis.cycles_by_reason.items()),
        "",
    ]
    chain, count = _stretches(analysis)
    longest = sorted(chain, key=lambda stretch: -stretch.cycles)[:_SHOWN]
    shown = [stretch for stretch in chain if any(stretch is one for one in longest)]
    part = f" (the {len(shown)} longest of {count:,} stretches)" if len(shown) < count else ""
    lines += [f"Critical chain{part}", *map(_stretch_line, shown)]
    if analysis.unmeasured_forms:
        lines += [
            "",
            f"Timed by assumption, since nothing published covers them: {'; '.join(analysis.unmeasured_forms)}",
        ]
    if notes := [f"Warning: {one}" for one in _warnings(analysis)] + borrowed_notes([analysis.model]):
        lines += ["", *notes]
    return "\n".join(lines)


def _waiting(cycles: float, times: int) -> str:
    if times == 1:
        return f"The load waits up to {cycles} cycles."
    return f"That happens {times:,} times, and the load waits up to {cycles} cycles each time."


def _warnings(analysis: Analysis) -> list[str]:
    waits = analysis.core_store_waits
    warnings = [*analysis.code.notes, *cache_warnings(analysis.data_bytes, analysis.model)]
    warnings += [
        f"{wait.load}: this AMX load follows a core store {'to the same line' if wait.same_line else 'elsewhere'}, "
        f"made at {wait.store}. {_waiting(wait.latency, wait.loads)}"
        for wait in waits[:_SHOWN]
    ]
    if waits:
        more = f" {len(waits) - _SHOWN:,} more places are not listed." if len(waits) > _SHOWN else ""
        warnings.append(
            f"the core's stores add {figure(analysis.core_store_cycles)} modelled cycles in all. "
            f"Let the core finish storing before the AMX code starts.{more}"
        )
    return warnings


def as_json(analysis: Analysis) -> str:
    chain, count = _stretches(analysis)
    content = {
        "soc": analysis.model.name,
        "basis": "modelled",
        "borrowed_from": analysis.model.borrowed_from,
        "cycles": analysis.cycles,
        "spread": analysis.spread._asdict(),
        "work": analysis.counts.work,
        "cost": analysis.counts.cost,
        "lower_bound": analysis.bound.cycles,
        "argument": analysis.bound.argument,
        "fixed": analysis.bound.argument.fixed,
        "bounds": analysis.bound.by_argument,
        "recurrence": analysis.bound.recurrence,
        "instructions": len(analysis.code.trace),
        "counts": analysis.counts._asdict(),
        "port_pressure": analysis.bound.port_loads,
        "bottleneck": analysis.bottleneck,
        "cycles_by_reason": analysis.cycles_by_reason,
        "critical_chain": [stretch._asdict() for stretch in chain],
        "stretches": count,
        "unmeasured_forms": analysis.unmeasured_forms,
        "core_store_cycles": analysis.core_store_cycles,
        "core_store_waits": [wait._asdict() for wait in analysis.core_store_waits],
        "data_bytes": analysis.data_bytes,
        "l2_bytes": analysis.model.l2_bytes,
        "warnings": _warnings(analysis),
    }
    return document("analysis", content)


def _share(name: str, part: float, whole: float) -> str:
    return f"  {name:<28}{figure(part):>12}{part / whole:>7.0%}"


def _stretch_line(stretch: Stretch) -> str:
    span = f"  (the last of {stretch.instructions:,}, from {stretch.first})" if stretch.instructions > 1 else ""
    return f"  {figure(stretch.cycles):>10}  {stretch.reason:<28}{stretch.last}  {stretch.text}{span}"
