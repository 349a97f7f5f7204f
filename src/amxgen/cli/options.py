"""Defines the arguments and options that several commands share."""

import sys
from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from amxgen.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print the report as JSON.")]
Kernels = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="[KERNEL|FILE.py]...",
        help="Kernels, each as a name from `amxgen list`, FILE.py or FILE.py:NAME. Default: all.",
        show_default=False,
    ),
]
Directory = Annotated[
    Path | None,
    typer.Option(
        "--dir",
        metavar="DIR",
        help="The folder of generated code to read. Default: ./generated, or else the code that ships with amxgen.",
    ),
]
Socs = Annotated[
    str | None,
    typer.Option(
        "--soc",
        metavar="CHIPS",
        help="The chips to use: any of m1 to m4, separated by commas. Default: m1, m3 and others in the folder.",
    ),
]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", min=1, metavar="N", help="How many processes to use. Default: one per core."),
]
ModelFile = Annotated[Path | None, typer.Option(metavar="FILE", help="A timing model file to use in place of --soc.")]
ModelFiles = Annotated[
    list[Path] | None, typer.Option("--model", metavar="FILE", help="A timing model file of your own. May be repeated.")
]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="DIR", help="The folder to write <soc>/<name>.* in. Default: ./generated."),
]
Choose = Annotated[
    list[str] | None,
    typer.Option(
        "--choose",
        metavar="NAME=VALUE",
        help="Set one of a kernel's k.choice options, so that it is not searched. May be repeated.",
    ),
]

CodeFiles = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="C, C++ or assembly sources, object files or a compile_commands.json, or else one text trace.",
        show_default=False,
    ),
]
IncludeFolders = Annotated[list[Path] | None, typer.Option("-I", metavar="DIR", help="A folder to search for headers.")]
Macros = Annotated[list[str] | None, typer.Option("-D", metavar="NAME[=VALUE]", help="A macro to define.")]
Target = Annotated[
    str | None, typer.Option("--target", metavar="NAME", help="Which target of a compile_commands.json to build.")
]
Setup = Annotated[
    list[str] | None,
    typer.Option(
        "--setup", metavar="FUNCTION", help="A function without arguments to call first, after any constructors."
    ),
]


class EffortLevel(StrEnum):
    quick = "quick"
    normal = "normal"
    thorough = "thorough"


Effort = Annotated[
    EffortLevel,
    typer.Option(
        "--effort",
        case_sensitive=False,
        help="How hard to search for a schedule. `quick` runs no solver, and its code can be several times slower.",
    ),
]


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
