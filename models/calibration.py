"""The built-in models against the published measurements: which of them the fit may see, and the error on each."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from amxgen.models.fit import Observation, fit
from amxgen.models.measurements import Measurement, read_measurements
from amxgen.models.model import Model
from amxgen.models.programs import FAMILIES, build_program
from amxgen.models.simulator import simulate

FIT_SET: Mapping[str, tuple[int, ...]] = {
    "cyclic_mul": (192, 224, 256, 288, 320, 352, 448, 576, 736, 1024),
    "frodo_sample": (640, 976, 1344),
    "latency_loop": (1,),
}
_SEARCH = {
    "window": range(8, 65),
    "dispatch_width": range(1, 5),
    "renamed": range(2),
    "row_beside_outer": range(2),
    "extract_latency": range(4, 23),
    "overwrite_latency": range(9),
    "genlut_latency": range(4, 41),
    "load_latency": range(1, 41),
    "genlut_cycles": range(1, 5),
    "load_cycles": range(1, 3),
    "store_cycles": range(1, 3),
    "z_store_cycles": range(1, 9),
    "z_load_latency": range(1, 41),
}
"""What is tried. A parameter that a model marks as assumed keeps its value, and only has its range found."""


class Prediction(NamedTuple):
    measured: Measurement
    cycles: float

    @property
    def error(self) -> float:
        """As a signed fraction of the measurement."""
        return self.cycles / self.measured.cycles - 1

    @property
    def fitted(self) -> bool:
        return self.measured.size in FIT_SET.get(self.measured.program, ())


def predict(measurements: Iterable[Measurement], models: Mapping[str, Model]) -> Iterable[Prediction]:
    """In order of program and size, so that SoCs which ran the same program share one build of it."""
    built, trace = None, None
    for row in sorted(measurements, key=lambda row: (row.program, row.size)):
        model = models[row.soc]
        wanted = (row.program, row.size, FAMILIES[row.program].by_generation and model.generation)
        if trace is None or wanted != built:
            built, trace = wanted, build_program(row.program, row.size, model.generation).trace
        yield Prediction(row, simulate(trace, model))


def refit(model: Model, progress: Callable[[str], None] = lambda _: None) -> Model:
    """A built-in model, fitted afresh to the FIT_SET."""
    observations = [
        Observation(build_program(row.program, row.size, model.generation).trace, row.cycles)
        for row in read_measurements()
        if row.soc == model.name and row.size in FIT_SET.get(row.program, ())
    ]
    search = dict(_SEARCH)
    if model["row_port"]:  # two instructions cannot issue in a cycle unless two arrive
        search["dispatch_width"] = range(2, 5)
    else:
        del search["row_beside_outer"]
    held = [name for name in search if model.parameters[name].provenance == "assumed"]
    return fit(model, observations, search, held=held, source=model.parameters["window"].source, progress=progress)
