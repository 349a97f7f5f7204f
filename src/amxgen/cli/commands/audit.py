"""Defines the `amxgen audit` command."""

from typing import Annotated

import typer

from amxgen.cli import options
from amxgen.errors import CheckError


def command(
    kernels: options.Kernels = None,
    directory: options.Directory = None,
    soc: options.Socs = None,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with status 1 unless every check is proved.")] = False,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Prove generated code correct and constant-time.

    The audit builds the .S and .c files. It then proves that the machine code computes what the kernel's source does,
    meets the specification for all inputs, is constant-time and keeps to its buffers.
    """
    from amxgen.codegen.outputs import generated_folder
    from amxgen.report.audit import as_json, as_text
    from amxgen.workflows.audit import audit_outputs
    from amxgen.workflows.subjects import find_specified

    folder = generated_folder(directory)
    summary = audit_outputs(find_specified(kernels or (), folder), folder, soc, jobs, strict=strict)
    options.warn(summary.warnings)
    print(as_json(summary) if json else as_text(summary))
    if not summary.accepted:
        raise typer.Exit(CheckError.exit_status)
