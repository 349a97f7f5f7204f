"""Formats the findings of `generate --check` as text or JSON."""

from collections.abc import Sequence

from amxgen.report.document import document
from amxgen.workflows.freshness import Finding


def findings_text(findings: Sequence[Finding]) -> str:
    lines = [f"{one.problem}\n  mend it with: {one.command}" for one in findings if one.problem]
    lines += [
        f"{one.kernel} for {one.soc}: matches its record; give its {one.unchecked} to check the record too"
        for one in findings
        if one.unchecked and not one.problem
    ]
    if any(one.version == 1 and not one.problem for one in findings):
        lines.append(
            "Files from a record of version 1 have no unwind data, and under AMXGEN_EMULATE the M3's run as on an M1 "
            "unless the program chooses the generation. `amxgen generate` renews them."
        )
    if earlier := sum(one.earlier_model and not one.problem for one in findings):
        lines.append(
            f"Scheduled and timed under an earlier release's model: {earlier} of {len(findings)}. The code is still "
            "right, and `amxgen generate` renews its schedule and figures."
        )
    good = sum(not one.problem for one in findings)
    return "\n".join([*lines, f"{good} of {len(findings)} generated kernels are up to date"])


def findings_json(findings: Sequence[Finding]) -> str:
    return document("check", {"kernels": [one._asdict() for one in findings]})
