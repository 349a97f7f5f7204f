"""Gathers the commands into the `amxgen` program, and turns errors into messages and exit statuses."""

import os
import signal
import sys
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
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
from amxgen.cli.help import PlainCommand
from amxgen.errors import INTERRUPTED, AmxgenError, ToolError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback()
def amxgen() -> None:
    """Turn readable Python kernels into scheduled, proved code for Apple's AMX matrix coprocessor.

    To begin, run `amxgen new mine` and then `amxgen generate mine.py`.
    """


for module in new, list_kernels, show, generate, selftest, audit, compare, analyze, retune, calibrate, conformance, kat:
    app.command(module.__name__.rpartition(".")[2], cls=PlainCommand)(module.command)
_harness = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Verify and time kernels on a Mac.")
_harness.command(cls=PlainCommand)(harness.build)
_harness.command(cls=PlainCommand)(harness.run)
app.add_typer(_harness, name="harness")


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # as standard error does, where the locale lacks a character
    try:
        with _interruptible():
            app(prog_name="amxgen")
    except AmxgenError as error:
        print(f"amxgen: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except (OSError, MemoryError) as error:  # such as a full disk under standard output
        print(f"amxgen: {'out of memory' if isinstance(error, MemoryError) else error}", file=sys.stderr)
        sys.exit(ToolError.exit_status)
    except Exception:  # Python's own status is 1, which would pass for a failed check
        traceback.print_exc()
        sys.exit(ToolError.exit_status)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Makes Ctrl-C unwind the command, so that it cleans up, even if an import turns it into another error."""
    interrupts: list[int] = []

    def interrupt(number: int, _: object) -> None:
        interrupts.append(number)
        raise KeyboardInterrupt

    def unraisable(details: "sys.UnraisableHookArgs") -> None:
        """Raised in a finaliser, Ctrl-C would be printed and then lost."""
        if not isinstance(details.exc_value, KeyboardInterrupt):
            hook(details)
        else:
            threading.Timer(0.01, os.kill, (os.getpid(), signal.SIGINT)).start()

    hook, sys.unraisablehook, before = sys.unraisablehook, unraisable, signal.getsignal(signal.SIGINT)
    try:
        signal.signal(signal.SIGINT, before if before == signal.SIG_IGN else interrupt)
        yield
    except BaseException:
        if not interrupts:
            raise
        sys.exit(INTERRUPTED)
    finally:
        signal.signal(signal.SIGINT, before)
        sys.unraisablehook = hook
