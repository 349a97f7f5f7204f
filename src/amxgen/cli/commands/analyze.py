"""`amxgen analyze`."""

from pathlib import Path
from typing import Annotated

import typer

from amxgen.cli.options import Json


def command(
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="A text trace, gzipped or not, or an AArch64 .S, .c or object.")
    ],
    soc: Annotated[str | None, typer.Option(help="The SoC to model: m1, m2, m3 or m4.")] = None,
    model: Annotated[Path | None, typer.Option(metavar="FILE", help="A model file, in place of --soc.")] = None,
    symbol: Annotated[str | None, typer.Option(help="The function to run. Default: the only one.")] = None,
    arg: Annotated[
        list[str] | None,
        typer.Option(metavar="N|NAME:BYTES", help="The function's next argument: an integer, or a buffer."),
    ] = None,
    json: Json = False,
) -> None:
    """Model the cycles, port pressure and critical chain of AMX code written anywhere."""
    from amxgen.machine.amx_code import load_code
    from amxgen.models.file import choose_model
    from amxgen.report.analyze import as_json, as_text
    from amxgen.workflows.analyze import analyze

    chosen = choose_model(soc, model)
    analysis = analyze(load_code(file, chosen.generation, symbol, arg or ()), chosen)
    print(as_json(analysis) if json else as_text(analysis))
