"""What `generate` made or `generate --check` found, as text or JSON."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence

from amxgen.codegen.record import Record
from amxgen.models import published
from amxgen.report.table import table
from amxgen.workflows.freshness import Finding


def choices_text(choices: Mapping[str, object]) -> str:
    return " ".join(f"{name}={value}" for name, value in choices.items())


def records_text(records: Sequence[Record]) -> str:
    def row(record: Record) -> list[object]:
        figures, measured = record.figures, published(record.kernel, record.soc)
        return [
            record.kernel,
            record.soc,
            figures.work,
            figures.cost,
            f"{figures.cycles:.0f}",
            "{:.0f}-{:.0f}".format(*figures.spread),
            f"{figures.lower_bound:.0f}",
            f"{figures.gap:.1%}",
            f"{measured.cycles:.0f}" if measured else "-",
            figures.code_bytes,
            choices_text(record.choices) + " †" * bool(record.unmeasured),
        ]

    header = ["kernel", "soc", "work", "cost", "modelled", "spread", "bound", "gap", "published", "bytes", "variant"]
    authors = dict.fromkeys(found.measured_by for one in records if (found := published(one.kernel, one.soc)))
    notes = ["Cycles are modelled, with their spread over the model's parameter ranges, and all passed the self-test."]
    outcomes = sum((Counter(record.search.solver) for record in records), Counter[str]())
    if outcomes:
        notes.append(
            f"Problems solved: {', '.join(f'{outcome} {count}' for outcome, count in sorted(outcomes.items()))}."
        )
    notes += [f"Published: cycles that {name} measured for their own hand-written code." for name in authors]
    notes += dict.fromkeys(
        f"† Outside what the measurements cover: {one.unmeasured}." for one in records if one.unmeasured
    )
    return "\n".join([table(header, map(row, records), "<<>>>>>>>><"), "", *notes])


def records_json(records: Sequence[Record]) -> str:
    def entry(record: Record) -> dict[str, object]:
        measured = published(record.kernel, record.soc)
        kept = {"kernel", "soc", "valid_on", "choices", "unmeasured", "scratch_bytes", "search"}
        figures = record.figures.model_dump(mode="json") | {"gap": round(record.figures.gap, 4)}
        return record.model_dump(mode="json", include=kept) | {
            "modelled": figures,
            "published": measured and measured._asdict(),
        }

    return json.dumps({"format": "amxgen-generate", "version": 1, "kernels": list(map(entry, records))}, indent=2)


def findings_text(findings: Sequence[Finding]) -> str:
    lines = [f"{one.problem}\n  mend it with: {one.command}" for one in findings if one.problem]
    lines += [
        f"{one.kernel} for {one.soc}: matches its record; give its {one.unchecked} to check the record too"
        for one in findings
        if one.unchecked and not one.problem
    ]
    good = sum(not one.problem for one in findings)
    return "\n".join([*lines, f"{good} of {len(findings)} generated kernels are up to date"])


def findings_json(findings: Sequence[Finding]) -> str:
    return json.dumps(
        {"format": "amxgen-check", "version": 1, "kernels": [one._asdict() for one in findings]}, indent=2
    )
