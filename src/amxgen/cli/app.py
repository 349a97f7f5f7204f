"""The `amxgen` program: gathers the commands and turns errors into messages and exit statuses."""

import sys
import traceback
from io import TextIOWrapper

import typer

from amxgen.cli.commands import (
    analyze,
    audit,
    calibrate,
    compare,
    conformance,
    generate,
    harness,
    kat,
    new,
    retune,
    selftest,
    show,
)
from amxgen.cli.commands import list as list_kernels
from amxgen.errors import AmxgenError, ToolError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


@app.callback()
def amxgen() -> None:
    """Readable kernels for Apple's AMX coprocessor, scheduled by a solver and proved right."""


for command in (
    new,
    list_kernels,
    show,
    generate,
    selftest,
    audit,
    compare,
    analyze,
    retune,
    calibrate,
    conformance,
    kat,
    harness,
):
    command.register(app)


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does, where the locale lacks a character
    try:
        app(prog_name="amxgen")
    except AmxgenError as error:
        print(f"amxgen: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:  # such as a full disk under standard output
        print(f"amxgen: {error}", file=sys.stderr)
        sys.exit(ToolError.exit_status)
    except Exception:  # Python's own status is 1, which would pass for a failed check
        traceback.print_exc()
        sys.exit(ToolError.exit_status)
