"""The models' error on published measurements, by SoC and program family."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from amxgen.models import BUILT_IN, Model
from amxgen.models.calibration import Prediction, predict, refit
from amxgen.models.measurements import read_measurements

SMALLEST_PRODUCT = 192
"""Smaller polynomial products, and the latency loop, are listed one by one and left out of the means."""
MODEST_SIZE = 1024
"""Work alone predicts larger sizes, so those up to here are also reported by themselves."""


class Errors(NamedTuple):
    """Absolute errors, as fractions of the measurement."""

    rows: int
    mean: float
    worst: float


@dataclass(frozen=True)
class Summary:
    predictions: Sequence[Prediction]

    @property
    def overall(self) -> Errors | None:
        return _errors(self.predictions)

    @property
    def families(self) -> Mapping[str, Errors]:
        names = sorted({one.measured.program for one in self.predictions})
        found = {name: _errors([one for one in self.predictions if one.measured.program == name]) for name in names}
        return {name: errors for name, errors in found.items() if errors}

    def where(self, wanted: Callable[[Prediction], bool]) -> "Summary":
        return Summary([one for one in self.predictions if wanted(one)])

    def part(self, *, fitted: bool) -> "Summary":
        """The rows that the fit saw, or those that it did not."""
        return self.where(lambda one: one.fitted == fitted)


@dataclass(frozen=True)
class Calibration:
    """One SoC's model against every measurement of that SoC."""

    model: Model
    everything: Summary

    @property
    def scored(self) -> Summary:
        return self.everything.where(_is_scored)

    @property
    def modest(self) -> Summary:
        return self.scored.where(lambda one: one.measured.size <= MODEST_SIZE)

    @property
    def unscored(self) -> Sequence[Prediction]:
        return self.everything.where(lambda one: not _is_scored(one)).predictions


def calibrate(measurements: Path | None, *, fit_afresh: bool, progress: Callable[[str], None]) -> list[Calibration]:
    rows = read_measurements(measurements)
    models = {name: model for name, model in BUILT_IN.items() if any(row.soc == name for row in rows)}
    if fit_afresh:
        models = {name: refit(model, progress) for name, model in models.items()}
    predictions = Summary(list(predict(rows, models)))
    return [Calibration(model, _of_soc(predictions, name)) for name, model in models.items()]


def _of_soc(summary: Summary, soc: str) -> Summary:
    return summary.where(lambda one: one.measured.soc == soc)


def _is_scored(prediction: Prediction) -> bool:
    _, program, size, _ = prediction.measured
    return program != "latency_loop" and (size >= SMALLEST_PRODUCT or not program.endswith("_mul"))


def _errors(predictions: Sequence[Prediction]) -> Errors | None:
    errors = [abs(one.error) for one in predictions]
    return Errors(len(errors), fmean(errors), max(errors)) if errors else None
