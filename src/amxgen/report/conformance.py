"""Formats the outcome of `conformance` as text or JSON."""

from dataclasses import asdict

from amxgen.machine.conformance import Conformance
from amxgen.report.document import document

_SHOWN = 20


def as_text(outcome: Conformance) -> str:
    total, wrong = sum(outcome.checked.values()), len(outcome.mismatches)
    lines = [
        f"{outcome.path}:{row.line}: {row.soc} `{row.text}` gives digest {row.digest}, not {row.expected}"
        f" (wrong in {' and '.join(row.wrong_in)})"
        for row in outcome.mismatches[:_SHOWN]
    ]
    if wrong > _SHOWN:
        lines.append(f"... and {wrong - _SHOWN:,} more; --json lists them all")
    by_soc = ", ".join(f"{soc} {count:,}" for soc, count in outcome.checked.items())
    skipped = f"; {outcome.skipped:,} of another kind skipped" if outcome.skipped else ""
    return "\n".join([*lines, f"{total - wrong:,} of {total:,} rows match ({by_soc}){skipped}"])


def as_json(outcome: Conformance) -> str:
    total = sum(outcome.checked.values())
    summary = {"checked": total, "passed": total - len(outcome.mismatches), "skipped": outcome.skipped}
    details = {"by_soc": outcome.checked, "mismatches": [asdict(row) for row in outcome.mismatches]}
    return document("conformance", {**summary, **details})
