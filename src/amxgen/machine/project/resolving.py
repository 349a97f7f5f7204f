"""Decides which objects are linked, and which definition each global name means."""

from collections.abc import Sequence
from typing import NamedTuple

from amxgen.errors import InputError
from amxgen.machine.project.names import readable_name
from amxgen.machine.project.object_file import Binding, ObjectFile, Symbol


class Group(NamedTuple):
    """Objects that were built together. A definition in an earlier group hides one in a later group."""

    objects: Sequence[ObjectFile]
    strict: bool
    """Whether a name that it defines twice is an error at once. Otherwise that name is left undefined."""


class Definition(NamedTuple):
    file: ObjectFile
    symbol: Symbol


class Resolution:
    """Every object that is no archive's member, the `root`, and the members that those need."""

    def __init__(self, groups: Sequence[Group], root: ObjectFile) -> None:
        self.objects: list[ObjectFile] = []
        self.definitions: dict[str, Definition] = {}
        self.clashes: dict[str, str] = {}
        """The error for each name that is defined twice."""
        self._groups = {file: group for group in reversed(groups) for file in group.objects}
        offered: dict[str, ObjectFile] = {}
        for file in dict.fromkeys(file for group in groups for file in group.objects):
            if file.member is None or file is root:
                self._add(file)
            else:
                offered |= {one.name: file for one in file.symbols if one.exported and one.name not in offered}
        for file in self.objects:  # which grows
            for symbol in file.symbols:
                if not symbol.defined and symbol.name not in self.definitions and symbol.name in offered:
                    self._add(offered[symbol.name])

    def _add(self, file: ObjectFile) -> None:
        self.objects.append(file)
        group = self._groups[file]
        for symbol in (symbol for symbol in file.symbols if symbol.exported):
            rival = self.definitions.get(symbol.name)
            # The runtime's members must not displace a user's weak definition.
            if not rival or (
                _strength(symbol) > _strength(rival.symbol) and (not file.member or self._groups[rival.file] is group)
            ):
                self.definitions[symbol.name] = Definition(file, symbol)
            elif symbol.binding is rival.symbol.binding is Binding.STRONG and self._groups[rival.file] is group:
                twice = "another build of it" if str(rival.file) == str(file) else rival.file
                self.clashes[symbol.name] = f"{file}: it defines {readable_name(symbol.name)}, and so does {twice}"
                if group.strict:
                    raise InputError(self.clashes[symbol.name])

    def meaning(self, symbol: Symbol) -> Symbol:
        """The definition that an object's symbol stands for, or else the symbol itself, undefined."""
        if symbol.defined and symbol.binding in (Binding.LOCAL, Binding.STRONG):
            return symbol
        if symbol.name in self.clashes:
            return Symbol(symbol.name, Binding.STRONG, defined=False)
        return self.definitions[symbol.name].symbol if symbol.name in self.definitions else symbol


def _strength(symbol: Symbol) -> tuple[int, int]:
    return symbol.binding, symbol.section.size if symbol.section and symbol.binding is Binding.COMMON else 0
