"""Defines the `amxgen harness build` and `amxgen harness run` commands."""

from enum import StrEnum
from json import dumps
from pathlib import Path
from typing import Annotated

import typer

from amxgen.cli import options
from amxgen.errors import CheckError
from amxgen.files import read_text


class Target(StrEnum):
    macos = "macos"
    emulated = "emulated"


def build(
    kernels: options.Kernels = None,
    target: Annotated[
        Target, typer.Option(case_sensitive=False, help="Build for Apple silicon, or for the emulator on this machine.")
    ] = Target.macos,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write amx-harness in.")] = Path("build"),
    directory: options.Directory = None,
    soc: options.Socs = None,
    json: options.Json = False,
) -> None:
    """Build the harness as one self-contained program.

    The harness verifies and times kernels. The program holds the kernels and their test vectors, so you can copy it to
    a Mac that does not have amxgen.
    """
    from amxgen.codegen.outputs import generated_folder
    from amxgen.machine.harness import install
    from amxgen.workflows.harness import build_harness, choose_contents
    from amxgen.workflows.subjects import find_specified

    folder = generated_folder(directory)
    contents = choose_contents(find_specified(kernels or (), folder), folder, soc, with_kem=False)
    if contents.left_out:
        options.progress(f"left out, since no FILE.py was given for them: {', '.join(contents.left_out)}")
    path = install(build_harness(contents, emulated=target is Target.emulated, progress=options.progress), out)
    held = [{"kernel": one.name, "soc": one.soc} for one in contents.outputs]
    summary = {"program": str(path), "target": target.value, "kernels": held}
    print(dumps(summary, indent=2) if json else f"Wrote {path} for {target.value}, with {len(held)} kernels")


def run(
    kernels: options.Kernels = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="The results file to write. Default: amx-results.json, or amx-results-emulated.json."
        ),
    ] = None,
    emulated: Annotated[
        bool, typer.Option("--emulated", help="Run on the emulator, on any machine. Nothing is measured.")
    ] = False,
    chip: Annotated[
        str | None, typer.Option(metavar="CHIP", help="The chip to emulate, m1 to m4. Default: m3.")
    ] = None,
    kem: Annotated[
        str | None,
        typer.Option(
            metavar="SCHEME", help="The KEM to time, or `all` or `none`. Default: all, unless kernels are named."
        ),
    ] = None,
    constant_time: Annotated[
        bool, typer.Option("--constant-time", help="Also test each kernel for constant time, which takes minutes each.")
    ] = False,
    seconds: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS", help="The time limit of --constant-time for each kernel. Default: 240, or 2 if emulated."
        ),
    ] = None,
    directory: options.Directory = None,
    soc: options.Socs = None,
    json: options.Json = False,
) -> None:
    """Build the harness, run it here, and write a results file."""
    from amxgen.codegen.outputs import generated_folder
    from amxgen.workflows.harness import Options, run_harness
    from amxgen.workflows.subjects import find_specified

    out = out or Path("amx-results-emulated.json" if emulated else "amx-results.json")
    asked = Options(out, emulated, chip, kem, constant_time, seconds)
    named = find_specified(kernels or (), folder := generated_folder(directory))
    status = run_harness(named, folder, soc, asked, quiet_stdout=json, progress=options.progress)
    if json and status <= CheckError.exit_status:
        print(read_text(out), end="")
    raise typer.Exit(status)
