"""Formats the built-in models' error against measurements as text or JSON."""

import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from amxgen.models import BY_SOC, Model, model_document
from amxgen.models.accuracy import MODEST_SIZE, Calibration, Errors, Summary
from amxgen.models.model import FLOATING
from amxgen.models.rates import MEASURED_ON, Rate, float_rates, rates
from amxgen.report.borrowed import borrowed_notes
from amxgen.report.document import document
from amxgen.report.table import table


def as_text(calibrations: Sequence[Calibration], written: Mapping[str, Path], *, refitted: bool) -> str:
    """`written` has the model file of each SoC for which one was saved."""
    blocks = ["\n".join(_parameter_lines(one.model)) for one in calibrations] if refitted else []
    blocks += ["\n".join(_error_lines(one)) for one in calibrations]
    notes = borrowed_notes(one.model for one in calibrations)
    notes += [f"Wrote {path}. Next: amxgen generate --model {shlex.quote(str(path))}" for path in written.values()]
    return "\n\n".join(filter(None, [*blocks, "\n".join(notes)]))


def as_json(calibrations: Sequence[Calibration], written: Mapping[str, Path]) -> str:
    socs = {
        one.model.name: {
            **_summary(one.scored),
            f"up_to_{MODEST_SIZE}": _summary(one.modest),
            "fitted": _summary(one.scored.part(fitted=True)),
            "predicted": _summary(one.scored.part(fitted=False)),
            "model": model_document(one.model),
            "model_file": str(written[one.model.name]) if one.model.name in written else None,
            "borrowed_from": one.model.borrowed_from,
            "single_instructions": [rate._asdict() for rate in rates(one.model) if one.model.name == MEASURED_ON],
            "float_instructions": _float_instructions(one.model) if one.model.name == MEASURED_ON else None,
            "traces": [
                {"file": row.file, "measured": row.measured.cycles, "modelled": row.cycles, "error": row.error}
                | {"fitted": row.fitted}
                for row in one.traces.predictions
            ],
            "measurements": [
                {"program": program, "size": size, "measured": cycles, "modelled": row.cycles, "fitted": row.fitted}
                for row in one.everything.predictions
                for _, program, size, cycles in [row.measured]
                if row.file is None
            ],
        }
        for one in calibrations
    }
    return document("calibration", socs)


def _float_instructions(model: Model) -> dict[str, object]:
    timed = list(float_rates(model))
    return {**_errors_entry(_rate_errors(timed)), "rates": [rate._asdict() for rate in timed]}


def _rate_errors(timed: Iterable[Rate]) -> Errors:
    return Errors.of(rate.error for rate in timed)


def _errors_entry(errors: Errors) -> dict[str, object]:
    return {"rows": errors.rows, "mean_error": errors.mean, "worst_error": errors.worst}


def _summary(summary: Summary) -> dict[str, object]:
    families = summary.families
    return {
        "rows": len(summary.predictions),
        "mean_error": summary.overall.mean if summary.overall else None,
        "worst_error": summary.overall.worst if summary.overall else None,
        "worst_family_error": max((errors.mean for errors in families.values()), default=None),
        "families": {name: _errors_entry(errors) for name, errors in families.items()},
    }


def _error_lines(calibration: Calibration) -> Iterator[str]:
    scored, modest = calibration.scored, calibration.modest
    yield f"{calibration.model.name + ': modelled against measured':<34}{'all sizes':>22}{f'up to {MODEST_SIZE}':>24}"
    yield " " * 32 + f"{'rows':>8}{'mean':>8}{'worst':>8}" * 2
    for heading, fitted in ("Fitted", True), ("Predicted", False):
        whole, part = scored.part(fitted=fitted), modest.part(fitted=fitted)
        if whole.predictions:
            yield f"  {heading}"
        for name, errors in whole.families.items():
            yield f"    {name:<28}{_cells(errors)}{_cells(part.families.get(name))}".rstrip()
    yield f"  {'All':<30}{_cells(scored.overall)}{_cells(modest.overall)}".rstrip()
    if calibration.unscored:
        yield "  Left out of the means"
    for row in calibration.unscored:
        _, program, size, cycles = row.measured
        yield f"    {f'{program} {size}':<28}{row.cycles:>8.0f} modelled, {cycles:.0f} measured"
    if calibration.model.name == MEASURED_ON:
        yield f"  {'Rates of single instructions':<30}{_cells(_rate_errors(rates(calibration.model)))}"
        yield f"  {'The same in floating point':<30}{_cells(_rate_errors(float_rates(calibration.model)))}"
    elif any(calibration.model.parameters[name].provenance == "assumed" for name in FLOATING):
        yield "  Floating-point timing is assumed: the published figures are for an M1 Max alone"
    if traces := calibration.traces.predictions:
        rows = (
            [row.file, f"{row.measured.cycles:,.0f}", f"{row.cycles:,.0f}", f"{row.error:+.1%}", _role(row.fitted)]
            for row in traces
        )
        yield "\n" + table(["trace", "measured", "modelled", "error", ""], rows, "<>>><")


def _role(fitted: bool) -> str:
    return "fitted" if fitted else "held out"


def _cells(errors: Errors | None) -> str:
    return f"{errors.rows:>8}{errors.mean:>8.2%}{errors.worst:>8.2%}" if errors else " " * 24


def _parameter_lines(model: Model) -> Iterator[str]:
    built_in = BY_SOC[model.name]
    yield (
        f"{model.name}: refitted, "
        + ("the same as" if model == built_in else "and NOT the same as")
        + " the built-in model"
    )
    for name, (value, low, high, provenance, _) in model.parameters.items():
        old = built_in.parameters[name]
        change = "" if old[:3] == (value, low, high) else f"  built in: {old.value} ({old.low} to {old.high})"
        yield f"  {name:<28}{value:>4}  {f'({low} to {high})':<12}{provenance}{change}"
