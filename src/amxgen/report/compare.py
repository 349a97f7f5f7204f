"""Comparisons as tables, which the terminal and the page share, and as text or JSON."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

from amxgen.models.comparison import Timing
from amxgen.report import certificates
from amxgen.report.differences import MIX, differences
from amxgen.report.document import document
from amxgen.report.table import table
from amxgen.report.verdict import causes, spread_text
from amxgen.report.words import cycles_text, name
from amxgen.workflows.compare import Comparison, Side
from amxgen.workflows.standings import AS_PUBLISHED

_WIDTH = 110


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    align: str

    def text(self) -> str:
        return f"{self.title}\n\n{textwrap.indent(table(self.header, self.rows, self.align), '  ')}"


def _versions(side: Side) -> dict[str, Timing | None]:
    paper = {"paper's algorithm": side.paper} if side.paper else {}
    return {"clean order": side.clean, **paper, "scheduled": side.scheduled}


def timings_table(comparison: Comparison) -> Table:
    def row(side: Side, version: str, timing: Timing | None) -> list[str]:
        if not timing:
            return [name(side.soc), version, cycles_text(side.clean_cycles), *"----", side.scheduled.formulation]
        figures = [cycles_text(timing.cycles), f"{timing.counts.work:,}", cycles_text(timing.lower_bound)]
        return [name(side.soc), version, *figures, f"{timing.gap:.1%}", timing.bottleneck, timing.formulation]

    header = ["SoC", "program", "cycles", "work", "lower bound", "gap", "bottleneck", "formulation"]
    rows = [row(side, *version) for side in comparison.sides for version in _versions(side).items()]
    return Table("Modelled cycles", header, rows, "<<>>>><<")


def certificate_table(comparison: Comparison) -> Table:
    rows = [[name(side.soc), *row] for side in comparison.sides for row in certificates.rows(side.optimality)]
    return Table("How near the schedules are to optimal", ["SoC", *certificates.HEADER], rows, "<" + certificates.ALIGN)


def assumptions(comparison: Comparison) -> list[str]:
    return certificates.assumptions(side.optimality for side in comparison.sides)


def mix_table(comparison: Comparison) -> Table:
    timings = [
        (name(side.soc), version, timing)
        for side in comparison.sides
        for version, timing in _versions(side).items()
        if timing
    ]
    kinds = [kind for kind in MIX if any(getattr(timing.counts, kind) for *_, timing in timings)]
    rows = [[*label, *(f"{getattr(timing.counts, kind):,}" for kind in kinds)] for *label, timing in timings]
    title = "Instruction mix, in passes and 64-byte transfers"
    return Table(title, ["SoC", "program", *kinds], [list(map(str, row)) for row in rows], "<<" + ">" * len(kinds))


def measured_table(comparison: Comparison) -> Table:
    def rows(side: Side) -> Iterator[list[str]]:
        soc, paper = (
            name(side.soc),
            cycles_text(side.paper.cycles if side.paper and side.paper.formulation == AS_PUBLISHED else None),
        )
        if found := side.published:
            where = f"{found.machine}, by {found.measured_by}"
            yield [soc, "paper's own code", f"{found.cycles:,}", paper, where]
        for run in side.measured:
            there = {one.soc: one.cycles for one in side.elsewhere} | {side.record.generation: side.scheduled.cycles}
            yield [soc, "scheduled", cycles_text(run.cycles), cycles_text(there.get(run.generation)), run.machine]
        for run in side.paper_measured:
            yield [soc, f"{comparison.kernel}_paper", cycles_text(run.cycles), "-", run.machine]

    header = ["SoC", "program", "measured", "modelled there", "measured on"]
    return Table(
        "Cycles measured on real chips", header, [row for side in comparison.sides for row in rows(side)], "<<>><"
    )


def portability(comparison: Comparison) -> list[str]:
    native = {side.soc: side.scheduled.cycles for side in comparison.sides}

    def sentence(side: Side, soc: str, cycles: float | None, obstacle: str | None) -> str:
        subject = f"{name(side.soc)}'s schedule"
        if cycles is None:
            return f"{subject} cannot run on {name(soc)}: {obstacle}."
        text = f"{subject} on {name(soc)}: {cycles_text(cycles)} modelled cycles"
        return text + (f", {cycles / native[soc] - 1:+.1%} against {name(soc)}'s own." if soc in native else ".")

    return [sentence(side, *there) for side in comparison.sides for there in side.elsewhere]


def as_text(comparisons: Sequence[Comparison]) -> str:
    return "\n\n\n".join(map(_text, comparisons))


def _text(comparison: Comparison) -> str:
    sides = comparison.sides
    spreads = ", ".join(f"{name(side.soc)} {spread_text(side)}" for side in sides)
    measured = measured_table(comparison)
    verdicts = [
        f"{name(side.soc)}: " + ", ".join(f"{check.label} {one.status}" for check, one in certificate.findings.items())
        for side in sides
        if (certificate := side.certificate)
    ]
    parts = [
        ": ".join([comparison.kernel, *sides[0].record.doc.splitlines()[:1]]),
        timings_table(comparison).text(),
        f"  Scheduled, over the ranges of the models' parameters: {spreads}.",
        certificate_table(comparison).text(),
        _bullets("What the proofs take as fixed", assumptions(comparison)),
        mix_table(comparison).text(),
        measured.text() if measured.rows else "",
        _bullets("On the other SoC", portability(comparison)),
        _bullets("How they differ, as modelled", differences(comparison)),
        _bullets("Audit", verdicts),
        _bullets("Notes", comparison.notes),
    ]
    return "\n\n".join(filter(None, parts))


def _bullets(title: str, sentences: Sequence[str]) -> str:
    lines = (textwrap.fill(one, _WIDTH, initial_indent="  - ", subsequent_indent="    ") for one in sentences)
    return "\n".join([title, "", *lines]) if sentences else ""


def as_json(comparisons: Sequence[Comparison]) -> str:
    kernels = [
        {
            "kernel": one.kernel,
            "socs": {side.soc: _side_entry(side) for side in one.sides},
            "differences": differences(one),
            "causes": [
                {"from": first.soc, "to": second.soc, "cause": share.title, "modelled_change": share.change}
                for first, second in combinations(one.sides, 2)
                for share in causes(first, second)
            ],
            "notes": one.notes,
        }
        for one in comparisons
    ]
    return document("compare", {"kernels": kernels})


def _side_entry(side: Side) -> dict[str, object]:
    certificate = side.certificate
    return {
        "choices": side.record.choices,
        "borrowed_from": side.model.borrowed_from,
        "valid_on": side.record.valid_on,
        "code_bytes": side.record.figures.code_bytes,
        "modelled": {
            "clean": _timing_entry(side.clean) if side.clean else {"cycles": side.clean_cycles},
            "paper": side.paper and _timing_entry(side.paper),
            "scheduled": _timing_entry(side.scheduled) | {"spread": side.spread._asdict(), "forms": side.forms},
            "certificate": certificates.entry(side.optimality),
            "elsewhere": [there._asdict() for there in side.elsewhere],
        },
        "published": side.published and side.published._asdict(),
        "measured": [run._asdict() for run in side.measured],
        "paper_measured": [run._asdict() for run in side.paper_measured],
        "audit": certificate and {check.value: finding.status for check, finding in certificate.findings.items()},
    }


def _timing_entry(timing: Timing) -> dict[str, object]:
    return {
        "cycles": timing.cycles,
        "work": timing.counts.work,
        "cost": timing.counts.cost,
        "lower_bound": timing.lower_bound,
        "counts": timing.counts._asdict(),
        "bottleneck": timing.bottleneck,
        "cycles_by_reason": timing.cycles_by_reason,
        "formulation": timing.formulation,
    }
