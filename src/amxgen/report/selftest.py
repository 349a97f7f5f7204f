"""Formats the self-test's results as text or JSON."""

from dataclasses import asdict

from amxgen.report.document import document
from amxgen.report.table import table
from amxgen.selftest import Result
from amxgen.workflows.selftest import Summary


def as_text(summary: Summary) -> str:
    rows = (
        [one.kernel, one.soc, " ".join(generation.label for generation in one.generations), one.runs, one.verdict]
        for one in summary.results
    )
    failures = [f"{summary.directory / one.soc}/{one.failure}" for one in summary.results if one.failure]
    untested = [f"Not tested: {reason}" for reason in summary.untested.values()]
    total = len(summary.results)
    closing = f"{total - len(failures)} of {total} passed on the emulator, in {summary.directory}"
    heading = ["kernel", "soc", "emulated as", "calls passed", "verdict"]
    return "\n".join([table(heading, rows, "<<<><"), "", *failures, *untested, closing])


def as_json(summary: Summary) -> str:
    content = {
        "passed": not any(one.failure for one in summary.results),
        "kernels": list(map(_entry, summary.results)),
        "untested": list(summary.untested),
    }
    return document("selftest", content)


def _entry(result: Result) -> dict[str, object]:
    failure = result.failure
    return {
        "kernel": result.kernel,
        "soc": result.soc,
        "generations": [generation.label for generation in result.generations],
        "runs": result.runs,
        "verdict": result.verdict,
        "failure": failure and asdict(failure) | {"generation": failure.generation and failure.generation.label},
    }
