"""Defines the `amxgen analyze` command."""

from typing import Annotated

import typer

from amxgen.cli import options

_ARG = "The function's next argument: a number, a buffer as NAME:BYTES[=FILE], or a table of pointers as [A,B,...]."


def command(
    files: options.CodeFiles,
    soc: Annotated[str | None, typer.Option(metavar="CHIP", help="The SoC to model: m1, m2, m3 or m4.")] = None,
    model: options.ModelFile = None,
    symbol: Annotated[
        str | None, typer.Option(metavar="FUNCTION", help="The function to run. Default: the only one.")
    ] = None,
    arg: Annotated[list[str] | None, typer.Option(metavar="N|BUFFER|TABLE", help=_ARG)] = None,
    include: options.IncludeFolders = None,
    define: options.Macros = None,
    target: options.Target = None,
    setup: options.Setup = None,
    json: options.Json = False,
) -> None:
    """Time existing AMX code on a model, and show its bottleneck.

    The code is a function in C, C++ or assembly, which is built and run on an emulator, or a text trace of AMX
    instructions. Give one --arg for each of the function's arguments, in order.
    """
    from amxgen.machine.amx_code import load_code
    from amxgen.machine.project import Project
    from amxgen.models.file import choose_model
    from amxgen.report.analyze import as_json, as_text
    from amxgen.workflows.analyze import analyze

    chosen = choose_model(soc, model)
    project = Project(tuple(files), tuple(include or ()), tuple(define or ()), target)
    analysis = analyze(load_code(project, chosen.generation, symbol, arg or (), setup or ()), chosen)
    print(as_json(analysis) if json else as_text(analysis))
