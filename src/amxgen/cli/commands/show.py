"""`amxgen show`."""

from pathlib import Path
from typing import Annotated

import typer

from amxgen.cli import options


def command(
    kernel: Annotated[str, typer.Argument(metavar="KERNEL|FILE.py")],
    source: Annotated[bool, typer.Option("--source", help="The clean source. This is the default.")] = False,
    ir: Annotated[bool, typer.Option("--ir", help="The operations that the source records.")] = False,
    listing: Annotated[bool, typer.Option("--listing", help="Each SoC's scheduled instructions.")] = False,
    variants: Annotated[bool, typer.Option("--variants", help="What was tried, and why the winner won.")] = False,
    soc: options.Socs = None,
    choose: options.Choose = None,
    directory: options.Directory = None,
    json: options.Json = False,
) -> None:
    """Print a kernel's source, IR, listing or variants."""
    from amxgen.codegen.outputs import generated_folder
    from amxgen.report import browse as report
    from amxgen.workflows import browse
    from amxgen.workflows.subjects import find_subjects

    folder, choices = generated_folder(directory), options.parse_choices(choose)
    files: dict[Path, str] = {}
    sections = []
    for subject in find_subjects([kernel], folder):
        if source or not (ir or listing or variants):
            files |= browse.source_files(browse.clean_source(subject, folder).trace(choices))
        if ir:
            shown = browse.variants_shown(subject, folder, soc, choices)
            sections += [report.ir_section(traced, socs) for socs, traced in shown]
        records = browse.records_of(subject, folder, soc) if listing or variants else []
        sections += map(report.listing_section, records if listing else ())
        sections += map(report.variants_section, records if variants else ())
    sections[:0] = [report.source_section(path, text) for path, text in files.items()]
    print(report.sections_json(sections) if json else report.sections_text(sections))
