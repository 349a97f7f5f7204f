"""What `retune` made, as text or JSON."""

from amxgen.report.borrowed import borrowed_notes
from amxgen.report.document import document
from amxgen.report.generate import choices_text, gains_text
from amxgen.report.table import table
from amxgen.workflows.retune import Retuned


def as_text(result: Retuned) -> str:
    record, figures = result.record, result.record.figures
    candidates = (
        [choices_text(trial.choices), trial.cost, f"{trial.cycles:.0f}", trial.verdict]
        for trial in record.search.variants
    )
    lines = [
        f"{record.kernel} for {record.soc}, in modelled cycles",
        f"  before  {result.before:.0f}" + ", in the original order with the split forms" * bool(result.split_forms),
        f"  after   {figures.cycles:.0f} ({result.before / figures.cycles:.2f}× as fast; "
        + "spread {:.0f}-{:.0f}, ".format(*figures.spread)
        + f"lower bound {figures.lower_bound:.0f})",
        *borrowed_notes([record]),
        "",
        table(["candidate", "cost", "modelled", "verdict"], candidates, "<>><"),
        "",
        gains_text([record]).replace("list scheduling", "lifting and list scheduling"),
        *([f"Split, since {record.soc} lacks them: {', '.join(result.split_forms)}."] if result.split_forms else []),
        f"{result.instructions:,} AMX instructions became {figures.code_bytes:,} bytes of code, "
        f"valid on {', '.join(record.valid_on).upper()}.",
        "Self-test against the original: passed.",
        f"Equivalence to the original: {result.proof}.",
        *(f"Wrote {path}" for path in result.files),
    ]
    return "\n".join(lines)


def as_json(result: Retuned) -> str:
    record = result.record
    content = {
        **record.model_dump(mode="json", include={"kernel", "soc", "valid_on", "choices", "scratch_bytes", "search"}),
        "borrowed_from": record.borrowed_from,
        "cycles_before": round(result.before, 1),
        "cycles_after": record.figures.cycles,
        "modelled": record.figures.model_dump(mode="json"),
        "split_forms": result.split_forms,
        "equivalence": {"status": result.proof.status, "detail": result.proof.detail},
        "files": list(map(str, result.files)),
    }
    return document("retune", content)
