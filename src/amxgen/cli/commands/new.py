"""Defines the `amxgen new` command."""

from pathlib import Path
from typing import Annotated

import typer


def command(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The kernel's name, which goes into C symbols.")],
) -> None:
    """Write a working kernel to start from, as ./NAME.py.

    An existing file is never overwritten.
    """
    from amxgen.workflows.starter import write_starter

    path = write_starter(name, Path())
    print(f"wrote {path}. Next:\n  amxgen generate {path}\n  amxgen compare {path} --html {path.stem}.html")
