"""The models' error against published measurements, as text or JSON."""

from collections.abc import Iterator, Sequence

from amxgen.models import BUILT_IN, Model, model_document
from amxgen.models.accuracy import MODEST_SIZE, Calibration, Errors, Summary
from amxgen.report.document import document


def as_text(calibrations: Sequence[Calibration], *, refitted: bool) -> str:
    blocks = ["\n".join(_parameter_lines(one.model)) for one in calibrations] if refitted else []
    return "\n\n".join(blocks + ["\n".join(_error_lines(one)) for one in calibrations])


def as_json(calibrations: Sequence[Calibration]) -> str:
    socs = {
        one.model.name: {
            **_summary(one.scored),
            f"up_to_{MODEST_SIZE}": _summary(one.modest),
            "fitted": _summary(one.scored.part(fitted=True)),
            "predicted": _summary(one.scored.part(fitted=False)),
            "model": model_document(one.model),
            "measurements": [
                {"program": program, "size": size, "measured": cycles, "modelled": row.cycles, "fitted": row.fitted}
                for row in one.everything.predictions
                for _, program, size, cycles in [row.measured]
            ],
        }
        for one in calibrations
    }
    return document("calibration", socs)


def _summary(summary: Summary) -> dict[str, object]:
    families = summary.families
    return {
        "rows": len(summary.predictions),
        "mean_error": summary.overall.mean if summary.overall else None,
        "worst_family_error": max((errors.mean for errors in families.values()), default=None),
        "families": {
            name: {"rows": errors.rows, "mean_error": errors.mean, "worst_error": errors.worst}
            for name, errors in families.items()
        },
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


def _cells(errors: Errors | None) -> str:
    return f"{errors.rows:>8}{errors.mean:>8.2%}{errors.worst:>8.2%}" if errors else " " * 24


def _parameter_lines(model: Model) -> Iterator[str]:
    built_in = BUILT_IN[model.name]
    yield (
        f"{model.name}: refitted, "
        + ("the same as" if model == built_in else "and NOT the same as")
        + " the built-in model"
    )
    for name, (value, low, high, provenance, _) in model.parameters.items():
        old = built_in.parameters[name]
        change = "" if old[:3] == (value, low, high) else f"  built in: {old.value} ({old.low} to {old.high})"
        yield f"  {name:<28}{value:>4}  {f'({low} to {high})':<12}{provenance}{change}"
