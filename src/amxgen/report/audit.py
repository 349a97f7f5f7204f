"""Formats the audit's certificates as text or JSON."""

from dataclasses import asdict
from importlib.metadata import version
from textwrap import indent

from amxgen.audit import Certificate, Check, Residue, Status
from amxgen.audit.verdict import Ranges
from amxgen.report.document import document
from amxgen.report.table import table
from amxgen.workflows.audit import Summary

_EXPLAINED = 4  # with more certificates than this, a proof is just a word in the table


def as_text(summary: Summary) -> str:
    certificates = summary.certificates
    rows = (
        [one.kernel, one.soc, *(one.findings[check].status for check in Check), _to_wipe(one.residue)]
        for one in certificates
    )
    heading = ["kernel", "soc", *(check.label for check in Check), "scratch to wipe"]
    details = [text for one in certificates if (text := _details(one, brief=len(certificates) > _EXPLAINED))]
    counts = {status: sum(one.status is status for one in certificates) for status in Status}
    others = "".join(f", {count} {status}" for status, count in counts.items() if count and status is not Status.PROVED)
    closing = [f"Not audited: {reason}" for reason in summary.skipped.values()]
    closing.append(f"{counts[Status.PROVED]} of {len(certificates)} proved{others}, in {summary.directory}")
    return "\n\n".join([table(heading, rows, "<<<<<<<"), *details, "\n".join(closing)])


def _details(certificate: Certificate, *, brief: bool) -> str:
    lines = [
        f"{check.label}: {finding}".replace("\n", "\n  ")
        for check, finding in certificate.findings.items()
        if not brief or finding.status is not Status.PROVED
    ]
    if certificate.residue and not brief:
        lines.append(f"residue: {_residue_text(certificate.residue)}")
    valid_on = f", valid on {' '.join(certificate.generations)}" if certificate.generations else ""
    title = f"{certificate.kernel} for {certificate.soc}{valid_on}"
    return "\n".join([title, *(indent(line, "  ") for line in lines)]) if lines else ""


def _to_wipe(residue: Residue | None) -> str:
    if not residue:
        return "unknown"
    scratch = f"the first {residue.scratch_extent:,} bytes" if residue.scratch else "none"
    return f"{scratch} (also wipe the slack of {', '.join(residue.slack)})" if residue.slack else scratch


def _residue_text(residue: Residue) -> str:
    areas = {"scratch": residue.scratch, **{f"the slack of {name}": ranges for name, ranges in residue.slack.items()}}
    parts = [_ranges_text(name, ranges) for name, ranges in areas.items() if ranges]
    return f"input-dependent data is left in {'; '.join(parts)}" if parts else "none in scratch or slack"


def _ranges_text(area: str, ranges: Ranges) -> str:
    """Gives the span first, so that nobody takes the total for a length to wipe."""
    span = f"bytes {ranges[0][0]}-{ranges[-1][1] - 1} of {area}"
    total = sum(stop - start for start, stop in ranges)
    return span if len(ranges) == 1 else f"{span} (in {len(ranges)} ranges that total {total:,} bytes; see --json)"


def as_json(summary: Summary) -> str:
    content = {
        "amxgen": version("amxgen"),
        "strict": summary.strict,
        "accepted": summary.accepted,
        "certificates": [
            {"status": one.status, "accepted": one.accepted, **asdict(one)} for one in summary.certificates
        ],
        "skipped": list(summary.skipped),
    }
    return document("audit", content)
