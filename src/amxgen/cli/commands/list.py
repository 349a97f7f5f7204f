"""Defines the `amxgen list` command."""

from amxgen.cli import options


def command(kernels: options.Kernels = None, directory: options.Directory = None, json: options.Json = False) -> None:
    """List kernels with their modelled cycles.

    The list has the kernels that ship with amxgen, and any of your own that you have generated.
    """
    from amxgen.codegen.outputs import generated_folder
    from amxgen.report.browse import entries_json, entries_text
    from amxgen.workflows.browse import entries

    folder = generated_folder(directory)
    found = entries(kernels or (), folder)
    print(entries_json(found) if json else entries_text(found, folder))
