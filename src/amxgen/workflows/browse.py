"""Finds the sources and records that `list` and `show` print."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from amxgen.codegen.certificates import certificate_of
from amxgen.codegen.outputs import SHIPPED, outputs_in, outputs_of
from amxgen.codegen.record import SUFFIX, Certificate, Record
from amxgen.dsl.definition import Definition
from amxgen.errors import InputError
from amxgen.files import read_python
from amxgen.ir.kernel import Choice, Kernel
from amxgen.models import BY_SOC
from amxgen.workflows.catalogue import catalogue, reference_to
from amxgen.workflows.subjects import Subject, find_subjects, in_order, places_in, subjects_in, without_source


class Entry(NamedTuple):
    name: str
    doc: str
    records: list[Record]


def entries(references: Sequence[str], directory: Path) -> list[Entry]:
    """With no references, lists the catalogue and whatever else the folder holds."""
    listed = [Subject(one.name, reference_to(one)) for one in catalogue()]
    subjects = find_subjects(references, directory) if references else in_order({*listed, *subjects_in(directory)})
    outputs = [output for output in outputs_in(directory) if output.path(SUFFIX).is_file()]
    found = []
    for subject in subjects:
        records, definition = [one.record() for one in outputs if one.name == subject.name], subject.definition()
        found.append(Entry(subject.name, definition.doc if definition else records[0].doc if records else "", records))
    return found


def clean_source(subject: Subject, directory: Path) -> Definition:
    if definition := subject.definition():
        return definition
    raise InputError(without_source(subject.name, directory))


def source_files(kernel: Kernel) -> dict[Path, str]:
    """The file that declares the kernel, and then those of the functions that it calls."""
    paths = dict.fromkeys(Path(at.path) for at in places_in(kernel))
    return {path: read_python(path) for path in paths if path.is_file()}  # code may come from `exec`


def records_of(subject: Subject, directory: Path, socs: str | None) -> list[Record]:
    return [output.record() for output in outputs_of(subject.name, directory, socs)]


def records_made_from(subject: Subject, directory: Path, socs: str | None) -> list[Record]:
    """The readable records of exactly this source. A folder may hold another kernel of the same name."""
    try:
        records, definition = records_of(subject, directory, socs), clean_source(subject, directory)
        if subject.catalogued and directory.samefile(SHIPPED):
            return records
        return [one for one in records if one.is_made_from(list(definition.variants(one.search.fixed)))]
    except InputError:
        return []


def certificate_for(record: Record) -> Certificate | None:
    """The record's own certificate. An older record gets one under the built-in model of its SoC, if any."""
    model = BY_SOC.get(record.soc)
    if record.certificate or not model or model.generation.label not in record.valid_on:
        return record.certificate
    return certificate_of(record, model)


def variants_shown(
    subject: Subject, directory: Path, socs: str | None, choices: Mapping[str, Choice]
) -> list[tuple[list[str], Kernel]]:
    """Each variant that was generated, with its SoCs. If there is none, or choices are given, the first that fits."""
    definition = clean_source(subject, directory)
    generated = socs or any(output.name == subject.name for output in outputs_in(directory))
    if choices or not generated:
        return [([], definition.trace(choices))]
    chosen: dict[tuple[tuple[str, Choice], ...], list[str]] = {}
    for record in records_of(subject, directory, socs):
        chosen.setdefault(tuple(record.choices.items()), []).append(record.soc)
    return [(own, definition.trace(dict(variant))) for variant, own in chosen.items()]
