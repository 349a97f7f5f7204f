"""Works out which kernels a user's words mean, and whether their clean source is at hand."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from amxgen.codegen.outputs import Output, outputs_in, outputs_of
from amxgen.codegen.record import RETUNED
from amxgen.dsl.definition import Definition
from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.kernel import Kernel
from amxgen.ir.storage import Source
from amxgen.workflows.catalogue import find_kernel, find_kernels, is_catalogued, reference_to


@dataclass(frozen=True)
class Subject:
    """A kernel to report on. A user's kernel that was named without its file is known only by its records."""

    name: str
    reference: str | None

    @property
    def catalogued(self) -> bool:
        return self.reference == self.name

    def definition(self) -> Definition | None:
        return find_kernel(self.reference) if self.reference else None


def subjects_in(directory: Path) -> list[Subject]:
    names = {output.name for output in outputs_in(directory)}
    return in_order(Subject(name, name if is_catalogued(name) else None) for name in names)


def in_order(subjects: Iterable[Subject]) -> list[Subject]:
    """Family by family, with sizes in numerical order."""

    def key(subject: Subject) -> tuple[list[str], list[int], str]:
        words = subject.name.split("_")
        sizes = [int(word) for word in words if word.isdecimal()]
        return [word for word in words if not word.isdecimal()], sizes, subject.name

    return sorted(subjects, key=key)


def find_subjects(references: Sequence[str], directory: Path) -> list[Subject]:
    """As `find_kernels`, but any name in the folder will do too."""
    generated = {subject.name.lower(): subject for subject in subjects_in(directory)}
    found = []
    for reference in references:
        if known := generated.get(reference.strip().lower()):
            found.append(known)
        else:
            found += [Subject(one.name, reference_to(one)) for one in find_kernels([reference])]
    return list(dict.fromkeys(found))


def find_subject(reference: str, directory: Path) -> Subject:
    first, *others = find_subjects([reference], directory)
    if others:
        raise InputError(f"{reference} holds {len(others) + 1} kernels; name one, as in {reference}:{first.name}")
    return first


def find_sources(references: Sequence[str], directory: Path) -> list[Definition]:
    """As `find_kernels`, but says what is amiss with a name that only the folder knows."""
    named = {reference.strip().lower() for reference in references}
    for subject in subjects_in(directory) if named and directory.is_dir() else ():
        if subject.name.lower() in named and not subject.reference:
            raise InputError(without_source(subject.name, directory))
    return find_kernels(references)


def without_source(name: str, directory: Path) -> str:
    """Why the clean source of a kernel in the folder is not at hand, and what to do."""
    with suppress(InputError):
        if RETUNED in outputs_of(name, directory)[0].record().search.fixed:
            return (
                f"{name} has no clean source: `retune` checked it against its original, "
                "and a plain `amxgen generate --check` finds later edits"
            )
    return f"{name} is not in the catalogue; name it with its file, as FILE.py:{name}"


def places_in(kernel: Kernel) -> list[Source]:
    """Each line that the variant was traced from, starting with its declaration."""
    places = dict.fromkeys([kernel.at, kernel.specification.at, *(op.at for op in ops.walk(kernel.body))])
    return list(dict.fromkeys(line for at in places for line in at.lines))


def chosen_outputs(
    definitions: Sequence[Definition], directory: Path, socs: str | None
) -> tuple[list[tuple[str, Output]], dict[str, str]]:
    """Each output to check, with a reference to its kernel, and why any others have no source to hand.

    With no definitions, that is every kernel of the catalogue that the folder holds.
    """
    tasks = [(reference_to(one), output) for one in definitions for output in outputs_of(one.name, directory, socs)]
    untested = {}
    if not definitions:
        outputs = outputs_in(directory, socs)
        tasks = [(output.name, output) for output in outputs if is_catalogued(output.name)]
        untested = {one.name: without_source(one.name, directory) for one in outputs if not is_catalogued(one.name)}
    if not tasks:
        advice = "".join(f"\n  {reason}" for reason in untested.values()) or "; run `amxgen generate` first"
        raise InputError(f"{directory}: there is no kernel of the catalogue here{advice}")
    return tasks, untested
