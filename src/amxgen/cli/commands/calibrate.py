"""Defines the `amxgen calibrate` command."""

from pathlib import Path
from typing import Annotated

import typer

from amxgen.cli.options import Directory, Json, progress
from amxgen.errors import InputError
from amxgen.files import write_whole


def _from_results(results: Path, out: Path | None, name: str | None, directory: Path | None, json: bool) -> None:
    from amxgen.codegen.outputs import generated_folder
    from amxgen.models import save_model
    from amxgen.report.calibrate_device import as_json, as_text
    from amxgen.workflows.calibrate_device import calibrate_device

    if out and out.resolve() == results.resolve():
        raise InputError(f"{out}: the model would replace the results; choose another --out")
    calibration = calibrate_device(results, generated_folder(directory), name, progress)
    out = out or Path(f"{calibration.model.name}.model.json")
    save_model(calibration.model, out)
    print(as_json(calibration, out) if json else as_text(calibration, out))


def command(
    results: Annotated[
        Path | None,
        typer.Argument(metavar="[RESULTS.json]", help="A results file from `amxgen harness run`, to fit a model to."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The model file to write. Default: NAME.model.json.")
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The refitted model's name. Default: the chip's, as in m2_pro_fitted."),
    ] = None,
    directory: Directory = None,
    measurements: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="A CSV with the columns soc, program, size and cycles. Default: the published figures."
        ),
    ] = None,
    traces: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder of text traces, with their measured cycles in cycles.csv."),
    ] = None,
    refit: Annotated[
        bool, typer.Option("--refit", help="Fit the built-in models again, including any --traces. This takes minutes.")
    ] = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write an SVG plot of modelled against measured cycles.")
    ] = None,
    json: Json = False,
) -> None:
    """Check the timing models against measurements, or refit one.

    With no arguments, this shows the error of the built-in models against published cycle counts. With a results file
    from `amxgen harness run`, it fits a model to that chip and writes a model file.
    """
    if results:
        if measurements or traces or refit or plot:
            raise InputError(
                "--measurements, --traces, --refit and --plot are for the built-in models, not for RESULTS.json"
            )
        _from_results(results, out, name, directory, json)
        return
    if directory or ((out or name) and not (traces and refit)):
        raise InputError(
            "--out, --name and --dir need a RESULTS.json from `amxgen harness run`; "
            "--out and --name also go with --traces and --refit together"
        )

    from amxgen.report.calibrate_built_in import as_json, as_text
    from amxgen.report.calibration_plot import as_svg
    from amxgen.workflows.calibrate_built_in import calibrate_built_in

    calibrations, written = calibrate_built_in(measurements, traces, out, name, fit_afresh=refit, progress=progress)
    if plot:
        write_whole({plot: as_svg(calibrations)})
    print(as_json(calibrations, written) if json else as_text(calibrations, written, refitted=refit))
