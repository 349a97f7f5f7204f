"""Formats the output of `list` and `show` as text or JSON."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from amxgen.codegen.emit.files import describe
from amxgen.codegen.float_timing import assumed_float_notes
from amxgen.codegen.footprint import record_warnings
from amxgen.codegen.program import Instr
from amxgen.codegen.record import RETUNED, Certificate, Record
from amxgen.codegen.tree import Loop, Tree
from amxgen.ir.kernel import Kernel
from amxgen.ir.printer import print_kernel
from amxgen.ir.storage import Source
from amxgen.models import BY_SOC
from amxgen.report import certificates
from amxgen.report.borrowed import borrowed_notes
from amxgen.report.document import document
from amxgen.report.generate import choices_text, gains_text
from amxgen.report.table import table
from amxgen.report.words import cycles_text
from amxgen.workflows.browse import Entry


def entries_text(entries: Sequence[Entry], directory: Path) -> str:
    socs = sorted({record.soc for entry in entries for record in entry.records})

    def row(entry: Entry) -> list[str]:
        cycles = {record.soc: record.figures.cycles for record in entry.records}
        first_sentence = re.split(r"(?<=\.) (?=[A-Z])|\n", entry.doc)[0]
        return [entry.name, *(cycles_text(cycles.get(soc)) for soc in socs), first_sentence]

    note = "Figures are modelled cycles of the code" if socs else "None of these has been generated"
    rows = table(["kernel", *socs, "result"], map(row, entries), f"<{'>' * len(socs)}<")
    note += f" in {directory}. `amxgen show KERNEL` prints a kernel's source."
    return "\n".join([rows, "", note, *borrowed_notes(record for entry in entries for record in entry.records)])


def entries_json(entries: Sequence[Entry]) -> str:
    kernels = [
        {
            "kernel": name,
            "doc": doc,
            "modelled_cycles": {one.soc: one.figures.cycles for one in records},
            "borrowed_from": {one.soc: one.borrowed_from for one in records if one.borrowed_from},
        }
        for name, doc, records in entries
    ]
    return document("list", {"kernels": kernels})


class Section(NamedTuple):
    """A part of what `show` prints, in both forms."""

    text: str
    entry: dict[str, object]


def sections_text(sections: Sequence[Section]) -> str:
    return "\n\n".join(section.text.rstrip() for section in sections)


def sections_json(sections: Sequence[Section]) -> str:
    return document("show", {"sections": [one.entry for one in sections]})


def source_section(path: Path, text: str) -> Section:
    return Section(f"# {path}\n{text}", {"view": "source", "file": str(path), "text": text})


def ir_section(kernel: Kernel, socs: list[str]) -> Section:
    text = print_kernel(kernel)
    entry = {"view": "ir", "kernel": kernel.name, "socs": socs, "choices": dict(kernel.choices), "text": text}
    return Section((f"# as generated for {', '.join(socs)}\n" if socs else "") + text, dict(entry))


def certificate_section(record: Record, certificate: Certificate | None) -> Section:
    """Every line is a Python comment, so that the section can follow a source file."""
    text = textwrap.indent(_certificate_text(record, certificate), "# ")
    entry = {"view": "certificate", **_subject(record), **_certified(certificate)}
    return Section(f"{_heading(record)}\n{text}", entry)


def _certificate_text(record: Record, certificate: Certificate | None) -> str:
    if not certificate:
        return f"A record of version {record.version} has no certificate. `amxgen compare --model FILE` works one out."
    lines = [table(certificates.HEADER, certificates.rows(certificate), certificates.ALIGN)]
    lines += (textwrap.fill(one, 110, subsequent_indent="  ") for one in certificates.assumptions([certificate]))
    if not record.certificate:
        lines.append(f"The record is older than certificates, so this one is under the built-in {record.soc} model.")
    return "\n".join(lines)


def _certified(certificate: Certificate | None) -> dict[str, object]:
    return {"certificate": certificate and certificates.entry(certificate)}


def listing_section(record: Record, certificate: Certificate | None) -> Section:
    cycles = iter(record.issue_cycles)
    loops = certificate.loops if certificate else []
    verdicts = (f"loop {number}: {certificates.loop_text(one)}" for number, one in enumerate(loops, 1))

    def rows(code: Tree[Instr], indent: str) -> Iterator[tuple[int | None, str, Source | None, str]]:
        for node in code:
            if isinstance(node, Loop):
                verdict = next(verdicts, "") if node.only_run else ""
                yield None, f"{indent}for {node.index} < {node.index.trips}:", None, verdict
                yield from rows(node.body, indent + "  ")
            else:
                yield from ((next(cycles), indent + describe(instr), instr.at, "") for instr in node)

    lines = list(rows(record.program.code, ""))
    cells = (["" if cycle is None else cycle, text, at.short if at else verdict] for cycle, text, at, verdict in lines)
    listing = table(["modelled cycle", "instruction", "source"], cells, "><<")
    text = "\n\n".join([_heading(record), listing, _certificate_text(record, certificate)])
    listed = [{"modelled_cycle": cycle, "instruction": text, **_place(at)} for cycle, text, at, _ in lines]
    return Section(text, {"view": "listing", **_subject(record), "lines": listed, **_certified(certificate)})


def _place(at: Source | None) -> dict[str, str | None]:
    return {"source": at.lines[0].short if at else "", "library": at.library.short if at and at.library else None}


def variants_section(record: Record, certificate: Certificate | None) -> Section:
    search, figures = record.search, record.figures
    trials = sorted(search.variants, key=lambda one: (one.choices != record.choices, one.cycles or one.cost))
    rows = (
        [
            choices_text(one.choices) or "as written",
            f"{one.cost:,}",
            *map(cycles_text, (one.cycles, one.pessimistic_cycles)),
            one.verdict,
        ]
        for one in trials
    )
    steps = zip(
        ("in the clean order", "list-scheduled", "in the end"),
        map(cycles_text, (figures.clean_cycles, figures.list_cycles, figures.cycles)),
        strict=True,
    )
    fixed = {name: value for name, value in search.fixed.items() if name != RETUNED}
    lines = [
        _heading(record),
        "",
        table(["variant", "cost", "modelled", "pessimistic", "verdict"], rows, "<>>><"),
        "",
        f"Effort {search.effort}" + (f", with {choices_text(fixed)} fixed." if fixed else "."),
        f"The winner's modelled cycles: {', '.join(f'{cycles} {step}' for step, cycles in steps)}.",
        gains_text([record]),
        *search.notes,
        "",
        _certificate_text(record, certificate),
    ]
    entry = {"view": "variants", **_subject(record), "choices": record.choices, **_certified(certificate)}
    return Section("\n".join(lines), {**entry, "search": search.model_dump(), "modelled": figures.model_dump()})


def _subject(record: Record) -> dict[str, object]:
    return record.model_dump(include={"kernel", "soc", "borrowed_from"}) | {"warnings": record_warnings(record)}


def _heading(record: Record) -> str:
    figures = f"{cycles_text(record.figures.cycles)} modelled cycles, {record.figures.code_bytes:,} bytes"
    figures += f", {choices_text(record.choices)}" * bool(record.choices)
    notes = borrowed_notes([record]) + (assumed_float_notes(record, BY_SOC[record.soc]) if record.soc in BY_SOC else [])
    notes += (f"Warning: {one}" for one in record_warnings(record))
    return "\n# ".join([f"# {record.kernel} for {record.soc}: {figures}", *notes])
