"""Kernels and a folder of generated code in; the self-test's result for each kernel and SoC out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from amxgen.dsl.definition import Definition
from amxgen.errors import InputError
from amxgen.isa import Generation
from amxgen.selftest import Result, check_kernel
from amxgen.workflows.catalogue import find_kernel, is_catalogued, reference_to
from amxgen.workflows.outputs import Output, outputs_in, outputs_of
from amxgen.workflows.parallel import Workers
from amxgen.workflows.subjects import without_source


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


def chosen_outputs(
    definitions: Sequence[Definition], directory: Path, socs: str | None
) -> tuple[list[tuple[str, Output]], dict[str, str]]:
    """Each output to check, with a reference to its kernel, and why any others have no source to hand.

    With no definitions, that is every kernel of the catalogue that the folder holds.
    """
    tasks = [(reference_to(one), output) for one in definitions for output in outputs_of(one.name, directory, socs)]
    untested = {}
    if not definitions:
        outputs = outputs_in(directory, socs)
        tasks = [(output.name, output) for output in outputs if is_catalogued(output.name)]
        untested = {one.name: without_source(one.name, directory) for one in outputs if not is_catalogued(one.name)}
    if not tasks:
        advice = "".join(f"\n  {reason}" for reason in untested.values()) or "; run `amxgen generate` first"
        raise InputError(f"{directory}: there is no kernel of the catalogue here{advice}")
    return tasks, untested


def _check(task: tuple[str, Output]) -> Result:
    reference, output = task
    record = output.record()
    generations = list(dict.fromkeys([record.chip, *map(Generation.parse, record.valid_on)]))
    result = check_kernel(find_kernel(reference).trace(record.choices), output.folder, output.soc, generations)
    return replace(result, trace=None)  # megabytes that no report shows
