"""`amxgen compare`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from amxgen.cli import options
from amxgen.errors import InputError

Html = Annotated[
    Path | None,
    typer.Option("--html", metavar="FILE", help="Also write the comparison as a web page, in a single file."),
]
Results = Annotated[
    list[Path] | None,
    typer.Option(
        "--results",
        metavar="FILE",
        help="A results file from `amxgen harness run`, whose measurements are shown too. May be repeated.",
    ),
]
Audit = Annotated[
    bool | None,
    typer.Option(
        "--audit/--no-audit",
        help="Also prove each schedule correct. Default: only if you name kernels and give --html.",
        show_default=False,
    ),
]


def command(
    kernels: options.Kernels = None,
    html: Html = None,
    directory: options.Directory = None,
    soc: options.Socs = None,
    model: options.ModelFiles = None,
    results: Results = None,
    audit: Audit = None,
    jobs: options.Jobs = None,
    json: options.Json = False,
) -> None:
    """Compare a kernel's schedules for different chips.

    For each kernel that you name, this says which chip runs it faster in the timing models, and why. It also shows the
    cycles of the source before scheduling, and of any published code. With no kernel, it prints one line for each.
    """
    from amxgen.files import write_whole
    from amxgen.report import compare as details
    from amxgen.report import standings as overview
    from amxgen.report.page import as_html
    from amxgen.workflows.compare import compare_all, options_for
    from amxgen.workflows.standings import standings
    from amxgen.workflows.subjects import find_subjects, subjects_in

    if audit and not (html or kernels):
        raise InputError("--audit needs a kernel or --html; `amxgen audit` alone audits the whole folder")
    audited = bool(html and kernels) if audit is None else audit
    asked = options_for(directory, soc, model or (), results or (), audit=audited)
    subjects = find_subjects(kernels, asked.directory) if kernels else subjects_in(asked.directory)
    table = [] if kernels else standings(subjects, asked.models, asked.directory, asked.runs)
    if not kernels:
        subjects = list(dict.fromkeys(one.subject for one in table))
    notes = list(dict.fromkeys(note for one in table for note in asked.runs.notes(one.record)))
    comparisons = compare_all(subjects, asked, jobs) if kernels or html else []
    if html:
        write_whole({html: as_html(comparisons, table, notes, jobs)})
        print(f"wrote {html}", file=sys.stderr)
    if kernels:
        print(details.as_json(comparisons) if json else details.as_text(comparisons))
    else:
        print(overview.as_json(table, notes) if json else overview.as_text(table, notes))
