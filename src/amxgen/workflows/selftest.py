"""`selftest`: the self-test's result for each kernel and SoC in a folder of generated code."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from amxgen.codegen.outputs import Output
from amxgen.dsl.definition import Definition
from amxgen.isa import Generation
from amxgen.parallel import Workers
from amxgen.selftest import Result, check_kernel
from amxgen.workflows.catalogue import find_kernel
from amxgen.workflows.subjects import chosen_outputs


@dataclass(frozen=True)
class Summary:
    directory: Path
    results: list[Result]
    untested: dict[str, str]
    """Kernels in the folder whose clean source is not at hand, each with the reason."""


def check_outputs(
    definitions: Sequence[Definition], directory: Path, socs: str | None = None, jobs: int | None = None
) -> Summary:
    tasks, untested = chosen_outputs(definitions, directory, socs)
    with Workers(jobs) as workers:
        return Summary(directory, workers.map("self-testing", _check, tasks), untested)


def _check(task: tuple[str, Output]) -> Result:
    reference, output = task
    record = output.record()
    generations = list(dict.fromkeys([record.chip, *map(Generation.parse, record.valid_on)]))
    result = check_kernel(find_kernel(reference).trace(record.choices), output.folder, output.soc, generations)
    return replace(result, trace=None)  # megabytes that no report shows
