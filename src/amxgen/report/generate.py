"""Formats the kernels that `generate` made as text or JSON."""

from collections.abc import Mapping, Sequence

from amxgen.codegen.float_timing import assumed_float_notes
from amxgen.codegen.footprint import record_warnings
from amxgen.codegen.record import Record, Stage
from amxgen.models import Model, published
from amxgen.report import certificates
from amxgen.report.borrowed import borrowed_notes
from amxgen.report.document import document
from amxgen.report.table import table


def choices_text(choices: Mapping[str, object]) -> str:
    return " ".join(f"{name}={value}" for name, value in choices.items())


STAGES: Mapping[Stage, str] = {
    "list": "list scheduling",
    "rolling": "rolling up plain loops",
    "forwarding": "forwarding between loops",
    "in-place": "accumulating in place",
    "selection": "CP-SAT selection",
    "modulo": "CP-SAT modulo scheduling",
    "slothy": "SLOTHY",
    "cp-sat": "CP-SAT on straight code",
    "annealing": "annealing",
}


def gains_text(records: Sequence[Record], what: str = "rows above") -> str:
    """The modelled cycles that each stage saved, if it saved any, summed over the records, which are `what`."""
    if any(record.search.gains is None for record in records):
        return "A record of version 1 does not say what each stage saved."
    saved = {stage: sum((record.search.gains or {}).get(stage, 0) for record in records) for stage in STAGES}
    gains = [f"{STAGES[stage]} {certificates.figure(cycles)}" for stage, cycles in saved.items() if cycles > 0]
    summed = f", summed over the {len(records)} {what}" * (len(records) > 1 and bool(gains))
    return f"Modelled cycles saved{summed}: {', '.join(gains) or 'none'}."


def records_text(records: Sequence[Record], models: Sequence[Model]) -> str:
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
    notes += dict.fromkeys(note for one in records for note in assumed_float_notes(one, _model_of(one, models)))
    notes += [*borrowed_notes(records), gains_text(records)]
    notes += [f"Published: cycles that {name} measured for their own hand-written code." for name in authors]
    notes += dict.fromkeys(
        f"† Outside what the measurements cover: {one.unmeasured}." for one in records if one.unmeasured
    )
    return "\n".join([table(header, map(row, records), "<<>>>>>>>><"), "", *notes])


def _model_of(record: Record, models: Sequence[Model]) -> Model:
    return next(one for one in models if one.name == record.soc)


def warnings_of(record: Record, models: Sequence[Model]) -> list[str]:
    notes = [f"{record.kernel}: {note}" for note in record.search.notes]
    return notes + record_warnings(record, _model_of(record, models))


def records_json(records: Sequence[Record], models: Sequence[Model]) -> str:
    def entry(record: Record) -> dict[str, object]:
        measured = published(record.kernel, record.soc)
        kept = {"kernel", "soc", "borrowed_from", "valid_on", "choices", "unmeasured", "scratch_bytes", "search"}
        figures = record.figures.model_dump(mode="json") | {"gap": round(record.figures.gap, 4)}
        return record.model_dump(mode="json", include=kept) | {
            "modelled": figures,
            "certificate": record.certificate and certificates.entry(record.certificate),
            "published": measured and measured._asdict(),
            "warnings": warnings_of(record, models),
        }

    return document("generate", {"kernels": list(map(entry, records))})
