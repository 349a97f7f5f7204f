"""Formats a model that was refitted to one machine, and its error there, as text or JSON."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean

from amxgen.models import model_document
from amxgen.models.device.microbenchmarks import measurable
from amxgen.models.model import FLOATING
from amxgen.report.document import document
from amxgen.report.table import table
from amxgen.workflows.calibrate_device import DeviceCalibration, Row

_FAR_OFF = 0.1


def as_text(calibration: DeviceCalibration, path: Path) -> str:
    titles = ("microbenchmark, fitted", "other form, predicted", "kernel, predicted")
    parts = zip(titles, _parts(calibration).values(), strict=True)
    lender = calibration.prior.borrowed_from
    borrowed = f", with timing borrowed from the {lender.upper()}" if lender else ""
    blocks = [
        f"Measured on {calibration.results.machine.label}, in cycles for one call.\n"
        f"Modelled before the refit (the built-in {calibration.prior.name}{borrowed}) and after it.",
        *(_rows(title, rows) for title, rows in parts if rows),
        _parameters(calibration),
        "\n".join(f"Note: {note}" for note in _notes(calibration)),
        f"Wrote {path}. Next: amxgen generate --model {shlex.quote(str(path))}",
    ]
    return "\n\n".join(filter(None, blocks))


def as_json(calibration: DeviceCalibration, path: Path) -> str:
    parts = {
        name: {
            **dict(zip(("mean_error_before", "mean_error_after"), _mean_errors(rows), strict=True)),
            "rows": [row._asdict() for row in rows],
        }
        for name, rows in _parts(calibration).items()
        if rows
    }
    content = {
        "machine": calibration.results.machine.model_dump(),
        **parts,
        "notes": list(_notes(calibration)),
        "model_file": str(path),
        "model": model_document(calibration.model),
    }
    return document("device-calibration", content)


def _parts(calibration: DeviceCalibration) -> Mapping[str, Sequence[Row]]:
    return {
        "microbenchmarks": calibration.fitted,
        "other_forms": calibration.other_forms,
        "kernels": calibration.kernels,
    }


def _mean_errors(rows: Sequence[Row]) -> tuple[float, float]:
    return fmean(abs(r.before / r.measured - 1) for r in rows), fmean(abs(r.after / r.measured - 1) for r in rows)


def _rows(title: str, rows: Sequence[Row]) -> str:
    def modelled(cycles: float, row: Row) -> tuple[str, str]:
        return f"{cycles:.1f}", f"{cycles / row.measured - 1:+.1%}"

    cells = [(r.name, f"{r.measured:.1f}", *modelled(r.before, r), *modelled(r.after, r)) for r in rows]
    before, after = _mean_errors(rows)
    cells.append(("mean absolute error", "", "", f"{before:.1%}", "", f"{after:.1%}"))
    return table((title, "measured", "before", "error", "after", "error"), cells, "<>>>>>")


def _parameters(calibration: DeviceCalibration) -> str:
    rows = [
        (name, old.value, old.provenance, new.value, f"{new.low}-{new.high}", new.provenance)
        for name, new in calibration.model.parameters.items()
        for old in [calibration.prior.parameters[name]]
    ]
    return table(("parameter", "before", "", "after", "range", ""), rows, "<><>><")


def _notes(calibration: DeviceCalibration) -> Iterator[str]:
    results, parameters = calibration.results, calibration.model.parameters
    if results.emulator.mismatches:
        yield f"this chip and the emulator disagree, first at {results.emulator.detail}. Please report it."
    if not results.clock.tells_core_types:
        yield "that machine could not leave out samples from efficiency cores."
    if changed := calibration.changed:
        yield f"{len(changed)} timings, such as {changed[0]}, are of code that is not the same here, and are left out."
    assumed = [name for name, one in parameters.items() if one.provenance == "assumed"]
    if general := [name for name in assumed if name not in FLOATING]:
        yield f"still assumed, so variants marked as unmeasured stay out of the search: {', '.join(general)}."
    if floating := [name for name in assumed if name in measurable(calibration.model.generation) & FLOATING.keys()]:
        yield f"still assumed in floating point: {', '.join(floating)}. A new run of the harness times them."
    loops = (*calibration.fitted, *calibration.other_forms)
    if missed := [row.name for row in loops if abs(row.after / row.measured - 1) > _FAR_OFF]:
        yield f"the model is over {_FAR_OFF:.0%} off on {', '.join(missed)}. Measure any kernel that leans on those."
    if calibration.kernels:
        before, after = _mean_errors(calibration.kernels)
        if after > before + 0.001:
            yield "the refitted model predicts the kernels worse than the built-in one, so measure what it generates."
