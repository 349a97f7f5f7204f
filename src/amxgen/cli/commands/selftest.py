"""Defines the `amxgen selftest` command."""

import typer

from amxgen.cli import options
from amxgen.errors import CheckError


def command(
    kernels: options.Kernels = None,
    directory: options.Directory = None,
    soc: options.Socs = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Test generated code on an emulator.

    This builds the .S and .c files and runs them in Unicorn. It checks their results against the kernel's
    specification, and checks that they keep to the calling convention.
    """
    from amxgen.codegen.outputs import generated_folder
    from amxgen.report.selftest import as_json, as_text
    from amxgen.workflows.selftest import check_outputs
    from amxgen.workflows.subjects import find_specified

    folder = generated_folder(directory)
    summary = check_outputs(find_specified(kernels or (), folder), folder, soc, jobs)
    options.warn(summary.warnings)
    print(as_json(summary) if json else as_text(summary))
    if any(result.failure for result in summary.results):
        raise typer.Exit(CheckError.exit_status)
