"""Implements `calibrate` without a results file, which checks or refits the built-in models."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from amxgen.errors import InputError
from amxgen.models import built_in, save_model
from amxgen.models.accuracy import Calibration, calibrate
from amxgen.models.measurements import read_measurements
from amxgen.models.socs import named
from amxgen.models.traces import read_traces


def calibrate_built_in(
    measurements: Path | None,
    folder: Path | None,
    out: Path | None,
    name: str | None,
    *,
    fit_afresh: bool,
    progress: Callable[[str], None],
) -> tuple[list[Calibration], dict[str, Path]]:
    """Saves each model that is refitted to a folder of traces. Returns the calibrations, and those files by SoC."""
    traces = read_traces(folder) if folder else []
    rows = read_measurements(measurements) if measurements or not folder else []
    socs = sorted({one.soc for one in traces}) if fit_afresh else []
    if len(socs) > 1 and (out or name):
        raise InputError(f"{folder}: --out and --name are for one model, and these traces are of {' and '.join(socs)}")
    names = {soc: named(built_in(soc), name or f"{soc}_fitted").name for soc in socs}

    calibrations = calibrate(rows, traces, fit_afresh=fit_afresh, progress=progress)
    written = {soc: out or Path(f"{names[soc]}.model.json") for soc in socs}
    for model in (one.model for one in calibrations if one.model.name in written):
        save_model(replace(model, name=names[model.name]), written[model.name])
    return calibrations, written
