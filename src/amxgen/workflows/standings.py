"""A folder of records in; how each kernel stands against the published algorithm and its measurement out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import geometric_mean

from amxgen.codegen.conclude import model_digest
from amxgen.codegen.program import execute
from amxgen.codegen.record import Record
from amxgen.errors import InputError
from amxgen.models import Model, Published, simulate
from amxgen.workflows.baselines import PAPER, Baseline, baseline, published_figure
from amxgen.workflows.harness.results import Measured
from amxgen.workflows.measured import Runs
from amxgen.workflows.outputs import Output, outputs_in
from amxgen.workflows.subjects import Subject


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
        return self.record.model_digest != model_digest(self.model)

    @property
    def published(self) -> Published | None:
        return published_figure(self.subject, self.model)

    @cached_property
    def baseline(self) -> Baseline | None:
        return baseline(self.subject, self.model, self.directory)

    @cached_property
    def paper_cycles(self) -> float | None:
        return simulate(self.baseline.trace, self.model) if self.baseline else None

    @cached_property
    def pessimistic_speedup(self) -> float | None:
        """Over the published algorithm, with both at the slow end of every parameter's range."""
        if not self.baseline:
            return None
        own = simulate(execute(self.record.program.code)[0], self.model.pessimistic)
        return simulate(self.baseline.trace, self.model.pessimistic) / max(own, self.record.figures.core_cycles)

    @property
    def speedup(self) -> float | None:
        """Over the published algorithm under the same model."""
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


def mean_ratio(ratios: Iterable[float | None]) -> float | None:
    """The geometric mean of those that are known."""
    known = [ratio for ratio in ratios if ratio]
    return geometric_mean(known) if known else None
