"""How a folder's kernels stand against the published ones: a table, as text or JSON."""

from collections.abc import Sequence

from amxgen.codegen.float_timing import assumed_float_notes
from amxgen.codegen.footprint import record_warnings
from amxgen.report.borrowed import borrowed_notes
from amxgen.report.compare import Table
from amxgen.report.document import document
from amxgen.report.words import cycles_text, name
from amxgen.workflows.standings import Standing


def ratio_text(ratio: float | None) -> str:
    return f"{ratio:.2f}×" if ratio else "-"


def _machines(standings: Sequence[Standing]) -> dict[str, str]:
    """Each with the heading of its column, which its own name would make too wide."""
    machines = dict.fromkeys(run.machine for one in standings for run in one.measured)
    return {machine: f"measured [{number}]" for number, machine in enumerate(machines, 1)}


def standings_table(standings: Sequence[Standing]) -> Table:
    """A row for each kernel, with a group of columns for each SoC. A column with no figure is left out."""
    machines = _machines(standings)
    columns: dict[str, dict[str, dict[str, str]]] = {}  # by SoC, heading and kernel
    for one in standings:
        cells = {
            f"{name(one.soc)} published": cycles_text(one.published.cycles if one.published else None),
            f"{name(one.soc)} {'borrowed' if one.record.borrowed_from else 'modelled'}": cycles_text(one.cycles),
            "gap": f"{one.record.figures.gap:.1%}",
            "speed-up": ratio_text(one.speedup),
        }
        for machine, heading in machines.items():
            cells[heading] = "; ".join(cycles_text(run.cycles) for run in one.measured if run.machine == machine) or "-"
        for heading, cell in cells.items():
            columns.setdefault(one.soc, {}).setdefault(heading, {})[one.kernel] = cell
    shown = [column for group in columns.values() for column in group.items() if {*column[1].values()} != {"-"}]
    kernels = dict.fromkeys(one.kernel for one in standings)
    rows = [[kernel, *(column.get(kernel, "-") for _, column in shown)] for kernel in kernels]
    return Table("Cycles per call", ["kernel", *(heading for heading, _ in shown)], rows, "<" + ">" * len(shown))


def legend(standings: Sequence[Standing]) -> list[str]:
    authors = dict.fromkeys(one.published.measured_by for one in standings if one.published)
    stale = dict.fromkeys(one.soc for one in standings if one.stale)
    return [
        *(f"Published: what {who} measured for their own hand-written code." for who in authors),
        "Modelled: the generated code under the timing model. Gap: how far that is above its lower bound.",
        "Speed-up: over the published algorithm under the same model, so it is modelled too.",
        *(f"{heading.capitalize()}: by the harness on {machine}." for machine, heading in _machines(standings).items()),
        *["NAME_paper: the published algorithm, scheduled by amxgen."] * any(one.is_baseline for one in standings),
        *borrowed_notes(one.record for one in standings),
        *dict.fromkeys(note for one in standings for note in assumed_float_notes(one.record, one.model)),
        *(warning for one in standings for warning in record_warnings(one.record, one.model)),
        *(f"Some figures for {soc} come from another model than this one; generate them again." for soc in stale),
    ]


def as_text(standings: Sequence[Standing], notes: Sequence[str]) -> str:
    return "\n".join([standings_table(standings).text(), "", *legend(standings), *notes])


def as_json(standings: Sequence[Standing], notes: Sequence[str]) -> str:
    kernels = [
        {
            "kernel": one.kernel,
            "soc": one.soc,
            "borrowed_from": one.record.borrowed_from,
            "choices": one.record.choices,
            "modelled": one.record.figures.model_dump() | {"paper_cycles": one.paper_cycles, "speedup": one.speedup},
            "stale": one.stale,
            "warnings": record_warnings(one.record, one.model),
            "published": one.published and one.published._asdict(),
            "measured": [run._asdict() for run in one.measured],
        }
        for one in standings
    ]
    return document("standings", {"kernels": kernels, "notes": notes})
