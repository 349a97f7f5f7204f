"""Implements `selftest`, which tests each kernel in a folder of generated code, for each SoC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from amxgen.codegen.outputs import Output
from amxgen.parallel import Workers
from amxgen.selftest import Result, check_kernel
from amxgen.workflows.subjects import Specified, chosen_outputs, specification_of, stale_originals


@dataclass(frozen=True)
class Summary:
    directory: Path
    results: list[Result]
    untested: dict[str, str]
    """Kernels in the folder whose clean source is not at hand, each with the reason."""
    warnings: Sequence[str] = ()


def check_outputs(
    definitions: Sequence[Specified], directory: Path, socs: str | None = None, jobs: int | None = None
) -> Summary:
    tasks, untested = chosen_outputs(definitions, directory, socs)
    with Workers(jobs) as workers:
        return Summary(directory, workers.map("self-testing", _check, tasks), untested, stale_originals(tasks))


def _check(task: tuple[str | None, Output]) -> Result:
    reference, output = task
    record = output.record()
    result = check_kernel(
        specification_of(reference, output).trace(record.choices), output.folder, output.soc, record.chips
    )
    return replace(result, trace=None)  # megabytes that no report shows
