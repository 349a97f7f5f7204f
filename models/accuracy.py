"""Works out the models' error against measurements, by SoC and by family of programs."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import fmean
from typing import NamedTuple

from amxgen.models import BY_SOC, Model
from amxgen.models.calibration import TRACES, Prediction, predict, predict_traces, refit, traces_to_fit
from amxgen.models.measurements import Measurement
from amxgen.models.traces import MeasuredTrace
from amxgen.parallel import Workers

SMALLEST_PRODUCT = 192
"""Smaller polynomial products, and the latency loop, are listed one by one and left out of the means."""
MODEST_SIZE = 1024
"""Work alone predicts larger sizes, so those up to here are also reported by themselves."""


class Errors(NamedTuple):
    """Absolute errors, as fractions of the measurement."""

    rows: int
    mean: float
    worst: float

    @staticmethod
    def of(signed: Iterable[float]) -> "Errors":
        errors = list(map(abs, signed))
        return Errors(len(errors), fmean(errors), max(errors))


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
        return self.scored.where(lambda one: one.measured.size <= MODEST_SIZE and one.measured.program != TRACES)

    @property
    def traces(self) -> Summary:
        return self.everything.where(lambda one: one.measured.program == TRACES)

    @property
    def unscored(self) -> Sequence[Prediction]:
        return self.everything.where(lambda one: not _is_scored(one)).predictions


def calibrate(
    rows: Sequence[Measurement], traces: Sequence[MeasuredTrace], *, fit_afresh: bool, progress: Callable[[str], None]
) -> list[Calibration]:
    """Returns a calibration for each SoC that the rows or the traces name."""
    socs = [soc for soc in BY_SOC if any(one.soc == soc for one in rows) or any(one.soc == soc for one in traces)]
    own_traces = {soc: [one for one in traces if one.soc == soc] for soc in socs}
    fitted = {soc: traces_to_fit(own_traces[soc]) if fit_afresh else [] for soc in socs}
    models = {soc: BY_SOC[soc] for soc in socs}
    if fit_afresh:
        # Nothing is published of a borrowed model's chip, so only traces can move it.
        tasks = [(models[soc], fitted[soc]) for soc in socs if fitted[soc] or not models[soc].borrowed_from]
        with Workers(None) as workers:
            models |= {one.name: one for one in workers.map("fitting", partial(_refit, progress), tasks)}
    predictions = list(predict(rows, models))
    for soc, model in models.items():
        predictions += predict_traces(own_traces[soc], model, fitted[soc]) if own_traces[soc] else ()
    return [Calibration(models[soc], Summary([one for one in predictions if one.measured.soc == soc])) for soc in socs]


def _refit(progress: Callable[[str], None], task: tuple[Model, Sequence[MeasuredTrace]]) -> Model:
    return refit(task[0], progress, task[1])


def _is_scored(prediction: Prediction) -> bool:
    _, program, size, _ = prediction.measured
    return program != "latency_loop" and (size >= SMALLEST_PRODUCT or not program.endswith("_mul"))


def _errors(predictions: Sequence[Prediction]) -> Errors | None:
    return Errors.of(one.error for one in predictions) if predictions else None
