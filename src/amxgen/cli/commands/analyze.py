"""`amxgen analyze`."""

from typing import Annotated

import typer

from amxgen.cli import options

_ARG = "The next argument: a number, a buffer as NAME:BYTES[=FILE], or a table of them as [A,B,...]."


def command(
    files: options.CodeFiles,
    soc: Annotated[str | None, typer.Option(help="The SoC to model: m1, m2, m3 or m4.")] = None,
    model: options.ModelFile = None,
    symbol: Annotated[str | None, typer.Option(help="The function to run. Default: the only one.")] = None,
    arg: Annotated[list[str] | None, typer.Option(metavar="N|BUFFER|TABLE", help=_ARG)] = None,
    include: options.IncludeFolders = None,
    define: options.Macros = None,
    target: options.Target = None,
    setup: options.Setup = None,
    json: options.Json = False,
) -> None:
    """Model the cycles, port pressure and critical chain of AMX code written anywhere."""
    from amxgen.machine.amx_code import load_code
    from amxgen.machine.project import Project
    from amxgen.models.file import choose_model
    from amxgen.report.analyze import as_json, as_text
    from amxgen.workflows.analyze import analyze

    chosen = choose_model(soc, model)
    project = Project(tuple(files), tuple(include or ()), tuple(define or ()), target)
    analysis = analyze(load_code(project, chosen.generation, symbol, arg or (), setup or ()), chosen)
    print(as_json(analysis) if json else as_text(analysis))
