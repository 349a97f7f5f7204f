"""Defines the `amxgen retune` command."""

import sys
from typing import Annotated

import typer

from amxgen.cli import options

_ARG = (
    "The function's next argument: a number, a buffer as NAME:BYTES:ROLE[:TYPE][=FILE], "
    "or a table of pointers as [A,B,...]. "
)
_ROLES = "ROLE is input, output, inout, scratch or constant. For a text trace, add @ADDRESS to each buffer."


def command(
    files: options.CodeFiles,
    soc: Annotated[str | None, typer.Option(metavar="CHIP", help="The SoC to schedule for: m1, m2, m3 or m4.")] = None,
    model: options.ModelFile = None,
    symbol: Annotated[
        str | None, typer.Option(metavar="FUNCTION", help="The function to retune. Default: the only one.")
    ] = None,
    arg: Annotated[list[str] | None, typer.Option(metavar="N|BUFFER|TABLE", help=_ARG + _ROLES)] = None,
    include: options.IncludeFolders = None,
    define: options.Macros = None,
    target: options.Target = None,
    setup: options.Setup = None,
    constant: Annotated[
        list[str] | None,
        typer.Option(metavar="FILE@ADDRESS", help="Bytes that a text trace reads, to be built into the kernel."),
    ] = None,
    name: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="The new kernel's name. Default: the name of the first FILE, followed by _retuned."
        ),
    ] = None,
    written_for: Annotated[
        str, typer.Option("--from", metavar="CHIP", help="The chip that the code was written for: m1 to m4.")
    ] = "m3",
    after_set: Annotated[
        bool,
        typer.Option("--after-set", help="Assume that X, Y and Z hold zeros on entry, as they do after AMX's set."),
    ] = False,
    out: options.Out = None,
    effort: options.Effort = options.EffortLevel.normal,
    as_json: options.Json = False,
) -> None:
    """Reschedule hand-written AMX code for a chip.

    The result is checked against the original. A function also gets a C wrapper with its own prototype, which can take
    its place. Give one --arg for each of the function's arguments, in order.
    """
    from amxgen.codegen.outputs import DEFAULT_FOLDER
    from amxgen.codegen.plans import Effort
    from amxgen.isa import Generation
    from amxgen.machine.project import Project
    from amxgen.models.file import choose_model
    from amxgen.report import retune as report
    from amxgen.workflows import retune as job

    chosen = choose_model(soc, model)
    project = Project(tuple(files), tuple(include or ()), tuple(define or ()), target)
    chip = Generation.parse(written_for)
    request = job.Request(
        project, arg or (), constant or (), symbol, name, chip, Effort(effort), setup or (), after_set
    )
    result = job.retune(request, chosen, out or DEFAULT_FOLDER, _show)
    options.warn(report.warnings_of(result, chosen))
    print(report.as_json(result, chosen) if as_json else report.as_text(result, chosen))


def _show(stage: str) -> None:
    if sys.stderr.isatty():
        print(f"{stage}...", file=sys.stderr)
