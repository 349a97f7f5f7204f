"""Formats the result of `retune` as text or JSON."""

from collections.abc import Iterator, Sequence

from amxgen.codegen.emit.wrapper import remarks
from amxgen.codegen.float_timing import assumed_float_notes
from amxgen.codegen.footprint import footprint_warnings
from amxgen.codegen.lift.places import place_of
from amxgen.codegen.record import Record
from amxgen.ir.storage import Source
from amxgen.models import Model
from amxgen.report.borrowed import borrowed_notes
from amxgen.report.document import document
from amxgen.report.generate import choices_text, gains_text
from amxgen.report.table import table
from amxgen.workflows.retune import Retuned

_PLACES_SHOWN = 8


def as_text(result: Retuned, model: Model) -> str:
    record, records = result.record, [part.record for part in result.parts]
    figures = [one.figures for one in records]
    low, high = (sum(one.spread[end] for one in figures) for end in (0, 1))
    valid_on = [chip.upper() for chip in record.valid_on if all(chip in one.valid_on for one in records)]
    lines = [
        f"{result.name} for {record.soc}, in modelled cycles",
        *_baselines(result),
        f"  after   {result.after:.0f} ({result.baseline / result.after:.2f}× as fast; spread {low:.0f}-{high:.0f}, "
        f"lower bound {sum(one.lower_bound for one in figures):.0f})",
        *borrowed_notes([record]),
        *assumed_float_notes(record, model),
        "",
        _candidates(records),
        "",
        gains_text(records, "parts").replace("list scheduling", "lifting and list scheduling"),
        *([f"Split, since {record.soc} lacks them: {', '.join(result.split_forms)}."] if result.split_forms else []),
        f"{result.instructions:,} AMX instructions became {sum(one.code_bytes for one in figures):,} bytes of code, "
        f"valid on {', '.join(valid_on)}.",
        *_about_the_core(result),
        "Self-test against the original: passed.",
        f"Equivalence to the original{', part by part' * result.is_cut}: {result.proof}.",
        *["The wrapper, run whole beside the original function: passed."] * bool(result.wrapper),
        *(f"Wrote {path}" for path in result.files),
    ]
    return "\n".join(lines)


def _baselines(result: Retuned) -> Iterator[str]:
    rewritten = result.is_rewritten
    if rewritten and result.as_it_ran is not None:
        yield f"  as is   {result.as_it_ran:.0f}, as the original runs, with AMX's waits for the core's stores"
    changes = ["the split forms"] * bool(result.split_forms) + ["the changes below"] * rewritten
    yield f"  before  {result.before:.0f}" + f", in the original order with {' and '.join(changes)}" * bool(changes)


def _candidates(records: Sequence[Record]) -> str:
    rows = (
        [
            f"{record.kernel}: " * (len(records) > 1) + choices_text(one.choices),
            one.cost,
            f"{one.cycles:.0f}",
            one.verdict,
        ]
        for record in records
        for one in record.search.variants
    )
    return table(["candidate", "cost", "modelled", "verdict"], rows, "<>><")


def _places(places: Sequence[Source]) -> str:
    more = f" and {len(places) - _PLACES_SHOWN} more" * (len(places) > _PLACES_SHOWN)
    return ", ".join(place_of(one) for one in places[:_PLACES_SHOWN]) + more


def _about_the_core(result: Retuned) -> Iterator[str]:
    if not (routine := result.routine):
        return
    if routine.copies:
        yield f"The core's copies and fills at {_places(routine.copies)} are now AMX's work, or constants."
    if routine.computations:
        yield (
            f"The core computes on the data at {_places(routine.computations)}. The wrapper keeps those instructions, "
            "and only the AMX code around them is retuned. No figure here counts the core's time."
        )
    if len(result.parts) > 1:
        yield f"It is cut into {len(result.parts)} kernels, which hand on their registers through memory."
    yield from remarks(routine)


def warnings_of(result: Retuned, model: Model) -> list[str]:
    outgrown = footprint_warnings([part.record for part in result.parts], model)
    return [*result.notes, *(f"{result.name} for {model.name}: {warning}" for warning in outgrown)]


def as_json(result: Retuned, model: Model) -> str:
    """`kernel`, and the keys that describe it, are those of the part that takes longest."""
    record, routine = result.record, result.routine
    parts = [
        {"kernel": one.record.kernel, "cycles_before": round(one.before, 1), "cycles_after": one.record.figures.cycles}
        for one in result.parts
    ]
    content = {
        **record.model_dump(mode="json", include={"kernel", "soc", "valid_on", "choices", "scratch_bytes", "search"}),
        "borrowed_from": record.borrowed_from,
        "name": result.name,
        "cycles_as_it_ran": result.as_it_ran and round(result.as_it_ran, 1),
        "cycles_before": round(result.before, 1),
        "cycles_after": round(result.after, 1),
        "modelled": record.figures.model_dump(mode="json"),
        "parts": parts,
        "split_forms": result.split_forms,
        "core_copies": list(map(place_of, routine.copies)) if routine else [],
        "core_computes": list(map(place_of, routine.computations)) if routine else [],
        "globals_built_in": routine.globals_read if routine else [],
        "globals_not_kept": routine.globals_written if routine else [],
        "equivalence": {"status": result.proof.status, "detail": result.proof.detail},
        "wrapper": result.wrapper and str(result.wrapper),
        "warnings": warnings_of(result, model),
        "files": list(map(str, result.files)),
    }
    return document("retune", content)
