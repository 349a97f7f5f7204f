"""Works out which kernels the arguments of a command name, and whether their clean source is available."""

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
from amxgen.workflows.originals import Original, has_original, originals_named

Specified = Definition | Original
"""What generated code can be checked against."""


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
    """Sorts by family, and within a family by size."""

    def key(subject: Subject) -> tuple[list[str], list[int], str]:
        words = subject.name.split("_")
        sizes = [int(word) for word in words if word.isdecimal()]
        return [word for word in words if not word.isdecimal()], sizes, subject.name

    return sorted(subjects, key=key)


def find_subjects(references: Sequence[str], directory: Path) -> list[Subject]:
    """Like `find_kernels`, but also accepts the name of any kernel in the folder."""
    generated = {subject.name.lower(): subject for subject in subjects_in(directory)}
    found = []
    for reference in references:
        if known := generated.get(reference.strip().lower()):
            found.append(known)
        elif parts := originals_named(reference, directory):
            found += [Subject(one.name, None) for one in parts]
        else:
            found += [Subject(one.name, reference_to(one)) for one in find_kernels([reference])]
    return list(dict.fromkeys(found))


def find_subject(reference: str, directory: Path) -> Subject:
    first, *others = find_subjects([reference], directory)
    if others:
        raise InputError(f"{reference} holds {len(others) + 1} kernels; name one, as in {reference}:{first.name}")
    return first


def find_sources(references: Sequence[str], directory: Path) -> list[Definition]:
    """Like `find_kernels`, but explains why a kernel that is only in the folder has no source."""
    named = {reference.strip().lower() for reference in references}
    for subject in subjects_in(directory) if named and directory.is_dir() else ():
        if subject.name.lower() in named and not subject.reference:
            raise InputError(without_source(subject.name, directory))
    for name in (name for name in named if directory.is_dir() and not is_catalogued(name)):
        if parts := originals_named(name, directory):
            raise InputError(f"{name} was retuned in parts, which have no clean source; the first is {parts[0].name}")
    return find_kernels(references)


def find_specified(references: Sequence[str], directory: Path) -> list[Specified]:
    """Like `find_sources`, but the name of a retuned kernel gives its originals."""
    originals = {reference: originals_named(reference, directory) for reference in references}
    others = find_sources([reference for reference, found in originals.items() if not found], directory)
    return [*others, *dict.fromkeys(one for found in originals.values() for one in found)]


def specification_of(reference: str | None, output: Output) -> Specified:
    """Loads the specification for one of the pairs that `chosen_outputs` returns."""
    return find_kernel(reference) if reference else Original(output)


def stale_originals(tasks: Iterable[tuple[str | None, Output]]) -> list[str]:
    """A warning for each file that has changed since a kernel was retuned from it."""
    originals = (Original(output) for reference, output in tasks if not reference)
    changed = dict.fromkeys((path, one.stored.routine) for one in originals for path in one.changed_files())
    return [
        f"{path} has changed since {name} was retuned, and the check is against what it was" for path, name in changed
    ]


def without_source(name: str, directory: Path) -> str:
    """Why the clean source of a kernel in the folder is not at hand, and what to do."""
    with suppress(InputError):
        if RETUNED in (output := outputs_of(name, directory)[0]).record().search.fixed:
            advice = (
                "`selftest`, `audit` and `harness` take it" if has_original(output) else "retune it again to keep that"
            )
            return (
                f"{name} has no clean source: `retune` checked it against its original, "
                f"and a plain `amxgen generate --check` finds later edits; {advice}"
            )
    return f"{name} is not in the catalogue; name it with its file, as FILE.py:{name}"


def places_in(kernel: Kernel) -> list[Source]:
    """Each line that the variant was traced from, starting with its declaration."""
    places = dict.fromkeys([kernel.at, kernel.specification.at, *(op.at for op in ops.walk(kernel.body))])
    return list(dict.fromkeys(line for at in places for line in at.lines))


def chosen_outputs(
    specified: Sequence[Specified], directory: Path, socs: str | None
) -> tuple[list[tuple[str | None, Output]], dict[str, str]]:
    """Each output to check, with a reference to its kernel unless it is retuned, and why others cannot be checked.

    With nothing specified, that is every kernel in the folder that is retuned or of the catalogue.
    """
    tasks: list[tuple[str | None, Output]] = []
    for one in specified:
        if isinstance(one, Definition):
            tasks += ((reference_to(one), output) for output in outputs_of(one.name, directory, socs))
        elif one.output in outputs_in(directory, socs):
            tasks.append((None, one.output))
    untested = {}
    for output in () if specified else outputs_in(directory, socs):
        if is_catalogued(output.name) or has_original(output):
            tasks.append((output.name if is_catalogued(output.name) else None, output))
        else:
            untested[output.name] = without_source(output.name, directory)
    if specified and not tasks:
        raise InputError(f"{directory}: {specified[0].name} has not been retuned here for {socs}")
    if not tasks:
        advice = "".join(f"\n  {reason}" for reason in untested.values()) or "; run `amxgen generate` first"
        raise InputError(f"{directory}: there is no kernel of the catalogue here{advice}")
    return tasks, untested
