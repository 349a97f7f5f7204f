"""Decides which of a compilation database's targets are linked, and builds them."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path

from amxgen.errors import InputError
from amxgen.machine.project.choosing import functions_called, listed
from amxgen.machine.project.compiling import Built, Compiler, Source, first_error
from amxgen.machine.project.database import Database, Entry
from amxgen.machine.project.names import readable_name
from amxgen.machine.project.object_file import ObjectFile
from amxgen.machine.project.searching import Search


class Targets:
    """`chosen` is what the user gave as --target."""

    def __init__(self, path: Path, chosen: str | None, compiler: Compiler) -> None:
        self._database, self._compiler, self._search = Database(path), compiler, Search(compiler)
        self._path = path
        self._chosen = None if chosen is None else self._database.target_called(chosen)

    def entries_of(self, path: Path) -> list[Entry]:
        """Those that build the file, or else a unity file that includes it. The chosen target's hide the others."""
        real = Path(os.path.realpath(path))
        entries = [entry for entry in self._database.entries if real in self._search.files_of(entry.path)]
        entries = [entry for entry in entries if entry.target == self._chosen] or entries
        return [entry for entry in entries if entry.path == real] or entries

    def source_for(self, path: Path) -> Source | None:
        """The file with its flags, or the unity file, whose earlier parts it may need. None if it is not listed."""
        entries = self.entries_of(path)
        sources = {entry.source for entry in entries}
        if len(sources) > 1:
            if len(targets := _targets(entries)) > 1:
                raise self._ambiguous(f"build {path.name}", targets)
            raise InputError(
                f"{self._path}: it builds {path.name} in several ways within one target; "
                "give the files without it, with -I and -D"
            )
        return next(iter(sources), None)

    def defining(self, symbol: str | None) -> str:
        """The target that holds the function."""
        targets = sorted(self._database.targets)
        if self._chosen or len(targets) == 1:
            return self._chosen or targets[0]
        if symbol is None:
            raise InputError(
                f"{self._path}: name the function with --symbol, or its target with --target: {listed(targets)}"
            )
        entries = self._search.definers(
            self._database.entries, symbol, lambda objects: bool(functions_called(objects, symbol))
        )
        if len(found := _targets(entries)) > 1:
            raise self._ambiguous(f"could define {symbol}", found)
        if not found:
            absent = [entry.path for entry in self._database.entries if not os.access(entry.path, os.F_OK)]
            hint = (
                f"{absent[0]}, which it lists, does not exist" if absent else "if a macro makes the name, give --target"
            )
            raise InputError(f"{self._path}: no function named {symbol!r} is exported by any target; {hint}")
        return found[0]

    def supplying(self, missing: str, linked: Collection[str], near: Sequence[Entry]) -> str | None:
        """The target, of those not yet linked, that defines the symbol. `near` are the entries built so far."""

        def defines(objects: Sequence[ObjectFile]) -> bool:
            return any(symbol.exported and symbol.name == missing for file in objects for symbol in file.symbols)

        unlinked = [entry for entry in self._database.entries if entry.target not in linked]
        own = {self._chosen, *_targets(near)}
        entries = self._search.definers([entry for entry in unlinked if entry.target in own], missing, defines)
        entries = entries or self._search.definers(unlinked, missing, defines)
        # A database does not say what is linked with what. But a library hands its -I and -D to those that use it.
        flags = {flag for entry in near for flag in entry.source.flags}
        distances = {
            entry: (len({*entry.source.flags} - flags), -len({*entry.source.flags} & flags)) for entry in entries
        }
        nearest = [entry for entry in entries if distances[entry] == min(distances.values())]
        if len(_targets(nearest)) > 1 and len({entry.source for entry in nearest}) > 1:
            raise InputError(
                f"{self._path}: several targets could define {readable_name(missing)}, which the code needs: "
                f"{listed(_targets(nearest))}; name the source files to link beside the database"
            )
        return nearest[0].target if nearest else None

    def entries(self, target: str) -> list[Entry]:
        return self._database.targets[target]

    def build(self, target: str, symbol: str | None) -> Built:
        """All of it that builds. The failure of a file is an error only if the symbol is lost with it."""
        entries = list({entry.source: entry for entry in self.entries(target)}.values())
        objects: list[ObjectFile] = []
        notes: list[str] = []
        failures: dict[Entry, InputError] = {}
        for entry, result in zip(entries, self._compiler.build([entry.source for entry in entries]), strict=True):
            if isinstance(result, Built):
                objects += result.objects
                notes += result.notes
            else:
                failures[entry] = result
                notes.append(f"{entry.path.name}: left out, since it does not build: {first_error(result)}")
        if failures and not (symbol and functions_called(objects, symbol)):
            for entry, error in failures.items():
                if not objects or (symbol and self._search.seems_to_define(entry, symbol)):
                    raise error
        return Built(objects, tuple(notes))

    def _ambiguous(self, what: str, targets: Sequence[str]) -> InputError:
        return InputError(f"{self._path}: several targets {what}; choose one with --target NAME: {', '.join(targets)}")


def _targets(entries: Sequence[Entry]) -> list[str]:
    return sorted({entry.target for entry in entries})
