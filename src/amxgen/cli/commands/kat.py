"""Defines the `amxgen kat` command, which runs the known-answer tests of NTRU, Saber and FrodoKEM."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from amxgen.cli.options import Directory, Jobs, Json
from amxgen.errors import CheckError, InputError


def command(
    scheme: Annotated[
        str | None, typer.Argument(metavar="[SCHEME]", help="A KEM, such as ntruhps2048509, saber or frodokem640aes.")
    ] = None,
    count: Annotated[
        int | None, typer.Option(min=1, max=1000, metavar="N", help="How many records to compute. Default: 100.")
    ] = None,
    soc: Annotated[
        str | None,
        typer.Option(
            metavar="CHIP",
            help="The chip to emulate, m1 to m4, or `portable` for plain C. Default: m1. "
            "With --verify it may be a list, and the default is m1,m3,portable.",
        ),
    ] = None,
    check: Annotated[
        Path | None,
        typer.Option(metavar="FILE.rsp", help="Decapsulate each record of this file, and compare the shared secrets."),
    ] = None,
    verify: Annotated[
        bool, typer.Option("--verify", help="Only compare with the official digest. Without SCHEME, check every KEM.")
    ] = False,
    profile: Annotated[
        bool,
        typer.Option("--profile", help="Count each operation's CPU instructions, and model its AMX cycles."),
    ] = False,
    directory: Directory = None,
    jobs: Jobs = None,
    as_json: Json = False,
) -> None:
    """Run a KEM's known-answer test on the generated kernels.

    The KEM runs on the emulator. By default, this prints its records in the format of a .rsp file.
    """
    from amxgen.codegen.outputs import generated_folder
    from amxgen.machine.kem_library import PATHS, find_scheme, kernels_for, schemes
    from amxgen.report import kat as report
    from amxgen.selftest import known_answers as workflow

    if check and (verify or count):
        raise InputError("--check takes every record of its file; it does not go with --verify or --count")
    if profile and (check or verify or count):
        raise InputError("--profile takes one call of each operation; it does not go with --check, --verify or --count")
    if scheme is None and not verify:
        advice = "name a scheme to profile" if profile else "name a scheme, or give --verify to check them all"
        raise InputError(f"{advice}: {', '.join(s.name for s in schemes())}")
    chosen = schemes() if scheme is None else [find_scheme(scheme)]
    paths = workflow.find_paths(soc) if soc is not None else PATHS if verify else PATHS[:1]
    if len(paths) > 1 and not verify:
        raise InputError("only --verify takes more than one SoC")
    folder, count = generated_folder(directory), count or 100
    for path in paths:
        if (kernels := kernels_for(path, folder)) != path:
            typer.echo(f"{folder} lacks kernels for {path}, so the emulated {path} runs those of {kernels}", err=True)

    if profile:
        from amxgen.report.kem_profile import profile_json, profile_text
        from amxgen.workflows import kem_profile

        print((profile_json if as_json else profile_text)(kem_profile.profile(chosen[0], paths[0], folder)))
    elif verify:
        verdicts = workflow.verify(
            chosen, paths, count, folder, jobs, lambda verdict: typer.echo(report.progress_line(verdict), err=True)
        )
        print(report.verdicts_json(verdicts) if as_json else report.verdicts_text(verdicts))
        if not all(verdict.matches for verdict in verdicts):
            raise CheckError("the known answers differ from the official ones")
    elif check:
        results = workflow.check_file(chosen[0], paths[0], check, folder)
        outcome = chosen[0].name, paths[0], results
        print(report.decapsulations_json(*outcome) if as_json else report.decapsulations_text(*outcome, check))
        if not all(result.matches for result in results):
            raise CheckError(f"{check}: the shared secrets differ")
    else:
        text = workflow.Program(paths[0], folder).response_text(chosen[0], count)
        verdict = workflow.judge(chosen[0], paths[0], text)
        sys.stdout.write(report.response_json(text, verdict) + "\n" if as_json else text)
        if not verdict.matches:
            raise CheckError("these known answers differ from the official ones")
