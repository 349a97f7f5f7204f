"""Turns the files that a user names into one function, linked and ready to run."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from amxgen.errors import InputError
from amxgen.machine.project.binaries import MAGIC
from amxgen.machine.project.choosing import choose_function
from amxgen.machine.project.compiling import Built, Compiler, Source, is_macro, language_of
from amxgen.machine.project.linked_image import LinkedImage
from amxgen.machine.project.linker import Layout
from amxgen.machine.project.names import name_parts, readable_name
from amxgen.machine.project.resolving import Group, Resolution
from amxgen.machine.project.runtime import runtime_members
from amxgen.machine.project.signature import Signature
from amxgen.machine.project.targets import Targets

_DATABASE = ".json"


@dataclass(frozen=True)
class Project:
    files: tuple[Path, ...]
    """Sources, objects, archives, and at most one compilation database."""
    include_folders: tuple[Path, ...] = ()
    macros: tuple[str, ...] = ()
    """Each is NAME or NAME=VALUE."""
    target: str | None = None
    """Picks among the database's targets."""


@dataclass(frozen=True)
class _Parts:
    """What is linked: the files that the user named, and whole targets of their database."""

    where: str
    named: Mapping[Path, Built]
    whole: Mapping[str, Built]
    targets: Targets | None
    notes: tuple[str, ...]


class Function:
    image: LinkedImage
    symbol: str
    """A key of `image.symbols`: as C spells it, without Mach-O's underscore."""
    name: str
    """As the source spells it, unqualified."""
    mach_o: bool
    """Whether its own file has Apple's convention for arguments on the stack, and not ELF's."""
    sources: tuple[Path, ...]
    """The files that were linked."""
    notes: tuple[str, ...]
    """Warnings for the user, of one line each."""

    def __init__(self, parts: _Parts, symbol: str | None, free_pages: int = 0) -> None:
        groups = [Group([file for built in parts.named.values() for file in built.objects], strict=True)]
        groups += [Group(built.objects, strict=False) for built in parts.whole.values()]
        root = choose_function([file for group in groups for file in group.objects], symbol, parts.where)
        runtime = runtime_members()
        resolution = Resolution([*groups, Group(runtime, strict=True)], root.file)
        self._parts, self._clashes, self.symbol = parts, resolution.clashes, root.symbol.name
        self._refuse_clash(self.symbol)
        self.image = LinkedImage(Layout(resolution, free_pages), runtime)
        self.name, self.mach_o = name_parts(self.symbol)[-1], resolution.definitions[self.symbol].file.mach_o
        self.sources = tuple(dict.fromkeys(file.path for file in resolution.objects if file not in runtime))
        builds = (*parts.named.values(), *parts.whole.values())
        self.notes = tuple(dict.fromkeys([*(note for built in builds for note in built.notes), *parts.notes]))

    @cached_property
    def signature(self) -> Signature | None:
        """None for assembly, and for an object without debug information."""
        return self.image.signature(self.symbol)

    def moved(self) -> "Function":
        """The same function linked at other addresses, as on another run of the program."""
        return Function(self._parts, self.symbol, free_pages=3)

    def supplying(self, missing: str) -> "Function | None":
        """The same, linked also with the database's target that defines a missing symbol, if there is one.

        Raises InputError if the symbol is missing because several files or targets define it.
        """
        self._refuse_clash(missing)
        parts = self._parts
        if not (targets := parts.targets):
            return None
        homes = {path: targets.entries_of(path) for path in parts.named}
        near = [entry for entries in (*homes.values(), *map(targets.entries, parts.whole)) for entry in entries]
        if (target := targets.supplying(missing, parts.whole, near)) is None:
            return None
        built = targets.build(target, missing)
        if not any(symbol.exported and symbol.name == missing for file in built.objects for symbol in file.symbols):
            return None
        # A named file that is part of the target would otherwise run its constructors twice.
        named = {path: one for path, one in parts.named.items() if all(entry.target != target for entry in homes[path])}
        whole = {**parts.whole, target: built} if len(named) == len(parts.named) else {target: built, **parts.whole}
        note = f"linked the target {target} too, for {readable_name(missing)}"
        return Function(_Parts(parts.where, named, whole, targets, (*parts.notes, note)), self.symbol)

    def _refuse_clash(self, symbol: str) -> None:
        if symbol in self._clashes:
            raise InputError(f"{self._clashes[symbol]}; name the source files to link")


def is_machine_code(path: Path) -> bool:
    """Whether the file is for `build_function`. Any other is a text trace."""
    if language_of(path) or path.suffix.lower() in (".o", ".a", _DATABASE):
        return True
    try:
        with path.open("rb") as file:
            return path.is_file() and file.read(8).startswith(MAGIC)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def build_function(project: Project, symbol: str | None) -> Function:
    """Without a symbol, the files must export just one function."""
    compiler = Compiler(list(_own_flags(project)))
    files = list({os.path.realpath(path): path for path in project.files}.values())
    databases = [path for path in files if path.suffix.lower() == _DATABASE]
    files = [path for path in files if path not in databases]
    if len(databases) > 1:
        raise InputError(f"{databases[1]}: only one compilation database can be given, and {databases[0]} is another")
    if project.target is not None and not databases:
        raise InputError("--target picks among the targets of a compile_commands.json, and none is given")
    targets = Targets(databases[0], project.target, compiler) if databases else None
    if targets and not files:
        target = targets.defining(symbol)
        return Function(_Parts(str(databases[0]), {}, {target: targets.build(target, symbol)}, targets, ()), symbol)
    listed = {path: targets.source_for(path) for path in files if targets and language_of(path)}
    notes = [
        f"{path.name}: built without flags from {databases[0].name}, which does not list it"
        for path in listed
        if not listed[path]
    ]
    named = _build_all(compiler, [listed.get(path) or Source(path) for path in files])
    return Function(_Parts(", ".join(map(str, files)), named, {}, targets, tuple(notes)), symbol)


def _build_all(compiler: Compiler, sources: Sequence[Source]) -> dict[Path, Built]:
    built = {}
    for source, result in zip(sources, compiler.build(sources), strict=True):
        if isinstance(result, InputError):
            raise result
        built[source.path] = result
    return built


def _own_flags(project: Project) -> Iterator[str]:
    for folder in project.include_folders:
        if not (os.access(folder, os.F_OK) and folder.is_dir()):
            raise InputError(f"-I {folder}: no such folder")
        yield f"-I{folder.absolute()}"
    for macro in project.macros:
        if not is_macro(macro):
            raise InputError(f"-D {macro!r}: expected NAME or NAME=VALUE, on one line")
        yield f"-D{macro}"
