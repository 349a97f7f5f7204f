"""`amxgen list`."""

from amxgen.cli import options


def command(kernels: options.Kernels = None, directory: options.Directory = None, json: options.Json = False) -> None:
    """List the catalogue and your generated kernels, with their modelled cycles."""
    from amxgen.codegen.outputs import generated_folder
    from amxgen.report.browse import entries_json, entries_text
    from amxgen.workflows.browse import entries

    folder = generated_folder(directory)
    found = entries(kernels or (), folder)
    print(entries_json(found) if json else entries_text(found, folder))
