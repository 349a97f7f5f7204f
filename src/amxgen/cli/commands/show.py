"""Defines the `amxgen show` command."""

from pathlib import Path
from typing import Annotated

import typer

from amxgen.cli import options


def command(
    kernel: Annotated[str, typer.Argument(metavar="KERNEL|FILE.py", help="A kernel's name, FILE.py or FILE.py:NAME.")],
    source: Annotated[bool, typer.Option("--source", help="Print the Python source.")] = False,
    ir: Annotated[bool, typer.Option("--ir", help="Print the IR: the operations that the source records.")] = False,
    listing: Annotated[bool, typer.Option("--listing", help="Print the scheduled instructions for each SoC.")] = False,
    variants: Annotated[
        bool, typer.Option("--variants", help="Print the variants that were tried, and why one was chosen.")
    ] = False,
    certificate: Annotated[
        bool, typer.Option("--certificate", help="Print whether the kernel and its inner loops are proved optimal.")
    ] = False,
    soc: options.Socs = None,
    choose: options.Choose = None,
    directory: options.Directory = None,
    json: options.Json = False,
) -> None:
    """Print a kernel's source, IR or scheduled instructions.

    By default, this prints the source and its certificate, which says how close the schedule is to a proved lower
    bound. The options that choose what to print can be combined.
    """
    from amxgen.codegen.outputs import generated_folder
    from amxgen.report import browse as report
    from amxgen.workflows import browse
    from amxgen.workflows.subjects import find_subjects

    folder, choices = generated_folder(directory), options.parse_choices(choose)
    files: dict[Path, str] = {}
    sections = []
    of_code = listing or variants or certificate
    by_default = not (source or ir or of_code)
    for subject in find_subjects([kernel], folder):
        if source or by_default:
            files |= browse.source_files(browse.clean_source(subject, folder).trace(choices))
        if ir:
            shown = browse.variants_shown(subject, folder, soc, choices)
            sections += [report.ir_section(traced, socs) for socs, traced in shown]
        records = browse.records_of(subject, folder, soc) if of_code else []
        if by_default and not choices:
            records = browse.records_made_from(subject, folder, soc)
        certified = [(record, browse.certificate_for(record)) for record in records]
        sections += [report.listing_section(*one) for one in certified if listing]
        sections += [report.variants_section(*one) for one in certified if variants]
        sections += [report.certificate_section(*one) for one in certified if certificate or by_default]
    sections[:0] = [report.source_section(path, text) for path, text in files.items()]
    print(report.sections_json(sections) if json else report.sections_text(sections))
