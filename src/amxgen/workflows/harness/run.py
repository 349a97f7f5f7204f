"""Kernels and options in; the harness built and run on this machine, and its exit status, out."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from amxgen.dsl.definition import Definition
from amxgen.errors import CheckError, InputError, ToolError
from amxgen.isa import Generation
from amxgen.workflows.harness.build import build_harness, choose_contents
from amxgen.workflows.kem_library import find_scheme


@dataclass(frozen=True)
class Options:
    """Where one is None, the program's own default holds."""

    out: Path
    emulated: bool
    chip: str | None
    kem: str | None
    constant_time: bool
    seconds: float | None


def run_harness(
    named: Sequence[Definition],
    directory: Path,
    socs: str | None,
    options: Options,
    *,
    quiet_stdout: bool,
    progress: Callable[[str], None],
) -> int:
    """The program prints its findings as they come; with `quiet_stdout`, to standard error."""
    if not options.emulated and sys.platform != "darwin":
        raise InputError(
            "this is not a Mac: pass --emulated, or run `amxgen harness build` and copy the program to one"
        )
    if options.chip and not options.emulated:
        raise InputError("--chip chooses what to emulate, so it needs --emulated")
    if options.seconds is not None and not (options.constant_time and options.seconds > 0):
        raise InputError("--seconds takes a positive number, and needs --constant-time")
    kem = (options.kem or ("none" if named else "all")).strip().lower()
    # A path that starts with a hyphen is safe, since an option's value is never read as an option.
    arguments = ["--out", str(options.out), "--kem", kem if kem in ("all", "none") else find_scheme(kem).name]
    arguments += ["--chip", Generation.parse(options.chip).label] if options.chip else []
    arguments += ["--constant-time"] * options.constant_time
    arguments += ["--seconds", str(options.seconds)] if options.seconds else []

    contents = choose_contents(named, directory, socs, with_kem=kem != "none")
    if contents.left_out:
        progress(f"left out, since no clean source was named for them: {', '.join(contents.left_out)}")
    program = build_harness(contents, emulated=options.emulated, progress=progress)
    try:
        command = [str(program), *arguments, *(one.name for one in named)]
        status = subprocess.run(command, stdout=sys.stderr if quiet_stdout else None, check=False).returncode
    except OSError as error:
        raise ToolError(f"cannot run the harness, which needs Apple silicon unless it is emulated: {error}") from None
    if status not in (0, CheckError.exit_status, InputError.exit_status, ToolError.exit_status):
        raise ToolError(f"the harness ended with status {status}, and wrote nothing")
    return status
