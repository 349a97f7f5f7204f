"""Defines the `amxgen conformance` command."""

from pathlib import Path
from typing import Annotated

import typer

from amxgen.cli.options import Json
from amxgen.errors import CheckError


def command(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="The test vectors, as .csv or .csv.gz.")],
    kind: Annotated[
        str | None, typer.Option(metavar="KIND", help="Run only the rows of this kind, such as int.")
    ] = None,
    json: Json = False,
) -> None:
    """Check the emulator against a file of test vectors.

    Each vector gives one instruction and a digest of its result. Both the C emulator and the Python definition of the
    instruction must reproduce it.
    """
    from amxgen.machine.conformance import check_vectors
    from amxgen.report.conformance import as_json, as_text

    outcome = check_vectors(file, kind)
    print(as_json(outcome) if json else as_text(outcome))
    if outcome.mismatches:
        raise typer.Exit(CheckError.exit_status)
