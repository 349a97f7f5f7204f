"""How a folder's kernels stand against the published ones: a table, as text or JSON."""

import json
from collections.abc import Sequence
from itertools import groupby

from amxgen.report.compare import Table
from amxgen.report.differences import cycles_text, name
from amxgen.workflows.standings import Standing


def ratio_text(ratio: float | None) -> str:
    return f"{ratio:.2f}×" if ratio else "-"


def measured_cell(standing: Standing) -> str:
    return "; ".join(f"{cycles_text(run.cycles)} on {run.machine}" for run in standing.measured) or "-"


def standings_table(standings: Sequence[Standing]) -> Table:
    """A row for each kernel, with a group of columns for each SoC."""
    socs = list(dict.fromkeys(one.soc for one in standings))
    measured = any(one.measured for one in standings)
    columns = ["published", "modelled", "gap", "speed-up", *["measured"] * measured]

    def cells(one: Standing | None) -> list[str]:
        if not one:
            return ["-"] * len(columns)
        published = cycles_text(one.published.cycles if one.published else None)
        figures = [cycles_text(one.cycles), f"{one.record.figures.gap:.1%}", ratio_text(one.speedup)]
        return [published, *figures, *[measured_cell(one)] * measured]

    rows = []
    for kernel, own in groupby(standings, key=lambda one: one.kernel):
        by_soc = {one.soc: one for one in own}
        rows.append([kernel, *(cell for soc in socs for cell in cells(by_soc.get(soc)))])
    labels = [one if one in ("gap", "speed-up") else f"{name(soc)} {one}" for soc in socs for one in columns]
    return Table("Cycles per call", ["kernel", *labels], rows, "<" + ">" * len(labels))


def legend(standings: Sequence[Standing]) -> list[str]:
    authors = dict.fromkeys(one.published.measured_by for one in standings if one.published)
    stale = dict.fromkeys(one.soc for one in standings if one.stale)
    return [
        *(f"Published: what {who} measured for their own hand-written code." for who in authors),
        "Modelled: the generated code under the timing model. Gap: how far that is above its lower bound.",
        "Speed-up: over the published algorithm under the same model, so it is modelled too.",
        *(f"Some figures for {soc} come from another model than this one; generate them again." for soc in stale),
    ]


def as_text(standings: Sequence[Standing], notes: Sequence[str]) -> str:
    return "\n".join([standings_table(standings).text(), "", *legend(standings), *notes])


def as_json(standings: Sequence[Standing], notes: Sequence[str]) -> str:
    kernels = [
        {
            "kernel": one.kernel,
            "soc": one.soc,
            "choices": one.record.choices,
            "modelled": one.record.figures.model_dump() | {"paper_cycles": one.paper_cycles, "speedup": one.speedup},
            "stale": one.stale,
            "published": one.published and one.published._asdict(),
            "measured": [run._asdict() for run in one.measured],
        }
        for one in standings
    ]
    return json.dumps({"format": "amxgen-standings", "version": 1, "kernels": kernels, "notes": notes}, indent=2)
