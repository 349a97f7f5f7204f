"""Predicts measured programs with the built-in models, and refits those models to the measurements in FIT_SET."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from amxgen.models.fit import Observation, fit
from amxgen.models.measurements import Measurement, read_measurements
from amxgen.models.model import Model
from amxgen.models.programs import FAMILIES, build_program
from amxgen.models.simulator import simulate
from amxgen.models.socs import built_in
from amxgen.models.traces import MeasuredTrace

FIT_SET: Mapping[str, tuple[int, ...]] = {
    "cyclic_mul": (192, 288, 448, 1024),
    "full_mul": (192,),
    "karatsuba": (192, 448, 512, 896),
    "saber_matvec": (2, 3),
    "frodo_as": (640,),
    "frodo_sample": (640, 976, 1344),
    "latency_loop": (1,),
}
_SEARCH = {
    "window": range(8, 65),
    "store_queue": range(65),
    "dispatch_width": range(2, 5),  # two instructions cannot issue in a cycle unless two arrive
    "renamed": range(2),
    "store_port": range(2),
    "row_loads_z": range(2),
    "row_stores_z": range(2),
    "row_beside_outer": range(2),
    "extract_latency": range(4, 23),
    "overwrite_latency": range(9),
    "genlut_latency": range(4, 41),
    "load_latency": range(1, 41),
    "z_load_latency": range(1, 17),
    "forward_latency": range(4, 101),
    "z_forward_latency": range(4, 161),
    "genlut_cycles": range(1, 5),
    "store_cycles": range(1, 3),
    "z_store_cycles": range(1, 5),
}
"""The values tried. A parameter that a model marks as assumed keeps its value, and only has its range found."""
_HOLD_OUT_EVERY = 3
_MOST_FITTED_INSTRUCTIONS = 50_000
"""The limit on a user's traces for one chip, which keeps a refit to minutes."""
TRACES = "traces"
"""The program family under which a folder's traces are reported."""


class Prediction(NamedTuple):
    measured: Measurement
    cycles: float
    fitted: bool
    """Whether the fit saw this measurement."""
    file: str | None = None

    @property
    def error(self) -> float:
        """As a signed fraction of the measurement."""
        return self.cycles / self.measured.cycles - 1


def predict(measurements: Iterable[Measurement], models: Mapping[str, Model]) -> Iterable[Prediction]:
    """Sorts by program and size, so that SoCs which ran the same program share one build of it."""
    built, trace = None, None
    for row in sorted(measurements, key=lambda row: (row.program, row.size)):
        model = models[row.soc]
        wanted = (row.program, row.size, FAMILIES[row.program].by_generation and model.generation)
        if trace is None or wanted != built:
            built, trace = wanted, build_program(row.program, row.size, model.generation).trace
        yield Prediction(row, simulate(trace, model), not model.borrowed_from and _in_fit_set(row))


def predict_traces(
    traces: Iterable[MeasuredTrace], model: Model, also_fitted: Sequence[MeasuredTrace]
) -> Iterator[Prediction]:
    """A trace counts as fitted if it is in `also_fitted`, or is a program of the FIT_SET under another name."""
    seen = _fit_set(model)
    for one in traces:
        fitted = one in also_fitted or any(_is_same(one, other) for other in seen)
        measured = Measurement(one.soc, TRACES, len(one.trace), one.cycles)
        yield Prediction(measured, simulate(one.trace, model), fitted, one.file)


def traces_to_fit(traces: Iterable[MeasuredTrace]) -> list[MeasuredTrace]:
    """Every third by length is held out, so that the error on those says how well the fit predicts."""
    chosen: list[MeasuredTrace] = []
    for number, one in enumerate(sorted(traces, key=lambda one: (len(one.trace), one.file)), 1):
        if number % _HOLD_OUT_EVERY and sum(len(each.trace) for each in (*chosen, one)) <= _MOST_FITTED_INSTRUCTIONS:
            chosen.append(one)
    return chosen


def _in_fit_set(row: Measurement) -> bool:
    return row.size in FIT_SET.get(row.program, ())


def _fit_set(model: Model) -> list[Observation]:
    return [
        Observation(build_program(row.program, row.size, model.generation).trace, row.cycles)
        for row in read_measurements()
        if row.soc == model.name and _in_fit_set(row)
    ]


def _is_same(one: MeasuredTrace, other: Observation) -> bool:
    return one.cycles == other.cycles and np.array_equal(one.trace.opcodes, other.trace.opcodes)


def refit(
    model: Model, progress: Callable[[str], None] = lambda _: None, traces: Sequence[MeasuredTrace] = ()
) -> Model:
    """A built-in model, fitted afresh to the FIT_SET and the traces."""
    observations = _fit_set(model)
    new = [one for one in traces if not any(_is_same(one, other) for other in observations)]
    observations += (Observation(one.trace, one.cycles) for one in new)
    lender = built_in(model.borrowed_from or model.name)
    source = f"{len(observations)} measured programs" if new else model.parameters["window"].source
    search = {name: values for name, values in _SEARCH.items() if model["row_port"] or not name.startswith("row_")}
    held = [name for name in search if lender.parameters[name].provenance == "assumed"]
    return fit(model, observations, search, held=held, source=source, progress=progress)
