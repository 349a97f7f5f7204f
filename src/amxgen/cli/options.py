"""Arguments and options that several commands share."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from amxgen.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Kernels = Annotated[
    list[str] | None,
    typer.Argument(metavar="[KERNEL|FILE.py]...", help="Kernels by name or file. Default: all.", show_default=False),
]
Directory = Annotated[
    Path | None,
    typer.Option("--dir", help="A folder laid out like generated/. Default: ./generated, else the shipped catalogue."),
]
Socs = Annotated[
    str | None,
    typer.Option("--soc", help="Any of m1 to m4, separated by commas. Default: m1, m3 and others in the folder."),
]
Jobs = Annotated[int | None, typer.Option("--jobs", "-j", min=1, help="Processes to use. Default: one per core.")]
ModelFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A model file, in place of --soc.")]
ModelFiles = Annotated[list[Path] | None, typer.Option("--model", help="A model file of your own. May be repeated.")]
Out = Annotated[Path | None, typer.Option("--out", help="The folder to write <soc>/<name>.* in. Default: ./generated.")]
Choose = Annotated[
    list[str] | None,
    typer.Option("--choose", metavar="NAME=VALUE", help="Fix one of a kernel's choices. May be repeated."),
]

CodeFiles = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="Sources in C, C++ or assembly, objects, and a compile_commands.json; or one text trace.",
        show_default=False,
    ),
]
IncludeFolders = Annotated[list[Path] | None, typer.Option("-I", metavar="DIR", help="A folder of headers.")]
Macros = Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="A macro to define.")]
Target = Annotated[str | None, typer.Option("--target", help="Which target of a compile_commands.json to build.")]
Setup = Annotated[
    list[str] | None,
    typer.Option("--setup", metavar="FUNCTION", help="A function without arguments, to call after the constructors."),
]


class EffortLevel(StrEnum):
    quick = "quick"
    normal = "normal"
    thorough = "thorough"


Effort = Annotated[EffortLevel, typer.Option("--effort", case_sensitive=False, help="quick runs no solver.")]


def parse_choices(options: list[str] | None) -> dict[str, str]:
    pairs = [option.partition("=") for option in options or ()]
    for name, equals, _ in pairs:
        if not equals:
            raise InputError(f"--choose takes NAME=VALUE, not {name!r}")
    return {name.strip(): value.strip() for name, _, value in pairs}


def progress(line: str) -> None:
    print(line, file=sys.stderr)


def warn(notes: Iterable[str]) -> None:
    for note in dict.fromkeys(notes):
        print(f"amxgen: warning: {note}", file=sys.stderr)
