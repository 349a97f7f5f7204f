"""Compares each kernel in a folder with the published algorithm and its measurement, for `compare`."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from amxgen.codegen.model_digests import is_timed_under
from amxgen.codegen.outputs import SHIPPED, Output, outputs_in
from amxgen.codegen.program import execute
from amxgen.codegen.record import SUFFIX, Record
from amxgen.errors import InputError
from amxgen.isa import Trace
from amxgen.models import Model, Published, published, published_trace, simulate
from amxgen.models.device.results import Measured
from amxgen.models.device.runs import Runs
from amxgen.workflows.subjects import Subject

PAPER = "_paper"
AS_PUBLISHED = "as published, scheduled by hand"

_published_trace = lru_cache(maxsize=12)(published_trace)  # a kernel and its `_paper` form share one


class Baseline(NamedTuple):
    trace: Trace
    origin: str


def baseline(subject: Subject, model: Model, directory: Path) -> Baseline | None:
    """The measured program where it can be rebuilt, and otherwise the generated kernel `<name>_paper`."""
    if subject.catalogued and (trace := _published_trace(subject.name.removesuffix(PAPER), model.generation)):
        return Baseline(trace, AS_PUBLISHED)
    for folder in (directory, SHIPPED) if subject.catalogued else (directory,):
        output = Output(folder / model.name, subject.name + PAPER)
        if output.path(SUFFIX).is_file():
            return Baseline(execute(output.record().program.code)[0], f"{output.name}, scheduled by amxgen")
    return None


def published_figure(subject: Subject, model: Model) -> Published | None:
    """None for a user's kernel, whatever its name."""
    return published(subject.name, model.name) if subject.catalogued else None


@dataclass(frozen=True, eq=False)
class Standing:
    """One kernel on one SoC. What takes a simulation is worked out when it is first wanted."""

    subject: Subject
    model: Model
    directory: Path
    record: Record
    measured: list[Measured]

    @property
    def kernel(self) -> str:
        return self.subject.name

    @property
    def soc(self) -> str:
        return self.model.name

    @property
    def cycles(self) -> float:
        return self.record.figures.cycles

    @property
    def is_baseline(self) -> bool:
        return self.kernel.endswith(PAPER)

    @property
    def stale(self) -> bool:
        """Whether the record's figures come from another model than this one."""
        return not is_timed_under(self.record, self.model)

    @property
    def published(self) -> Published | None:
        return published_figure(self.subject, self.model)

    @cached_property
    def baseline(self) -> Baseline | None:
        return baseline(self.subject, self.model, self.directory)

    @cached_property
    def paper_cycles(self) -> float | None:
        return simulate(self.baseline.trace, self.model) if self.baseline else None

    @property
    def speedup(self) -> float | None:
        """The speed-up over the published algorithm, with both under the same model."""
        return self.paper_cycles and self.paper_cycles / self.cycles


def standings(subjects: Sequence[Subject], models: Sequence[Model], directory: Path, runs: Runs) -> list[Standing]:
    """By kernel and then SoC, for those that the folder holds."""
    present = set(outputs_in(directory))
    found = []
    for subject in subjects:
        for model in models:
            if (output := Output(directory / model.name, subject.name)) in present:
                record = output.record()
                found.append(Standing(subject, model, directory, record, runs.of(record)))
    if not found:
        socs = " or ".join(model.name for model in models)
        raise InputError(f"{directory}: nothing has been generated here for {socs}; run `amxgen generate` first")
    return found
