"""Finds which entries of a compilation database define a symbol, while compiling as few of them as it can."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from pathlib import Path

from amxgen.machine.project.compiling import Built, Compiler, language_of
from amxgen.machine.project.database import Entry
from amxgen.machine.project.names import name_parts
from amxgen.machine.project.object_file import ObjectFile

_MOST_COMPILED = 24  # only to learn what they define
_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+)[">]', re.MULTILINE)
_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
# What follows the name in a definition. A macro may wrap the name, and so add a closing bracket.
_BODY = r"\)?\s*\((?:[^;{}()]|\((?:[^;{}()]|\([^;{}()]*\))*\))*\)[\w\s]*\{"
_VALUE = r"(?:\s*\[[^\]\n]*\])*\s*(?:__attribute__[^;=\n]*)?[=;,]"


class Search:
    def __init__(self, compiler: Compiler) -> None:
        self._compiler = compiler
        self._text = cache(_text)
        self._defines_in_text = cache(self._looks_defined)
        self.files_of = cache(self._files_of)

    def definers(
        self, entries: Sequence[Entry], symbol: str, defines: Callable[[Sequence[ObjectFile]], bool]
    ) -> list[Entry]:
        """The entries that define the symbol, found by compiling the likely ones.

        If too many seem to define it, they are all returned without compiling. So is a likely one that does not build.
        """
        broken: list[Entry] = []
        for likely, suspects in self._suspects(entries, symbol):
            if len({entry.source for entry in suspects}) > _MOST_COMPILED:
                if likely:
                    return suspects
                continue
            results = list(zip(suspects, self._compiler.build([entry.source for entry in suspects]), strict=True))
            if found := [entry for entry, result in results if isinstance(result, Built) and defines(result.objects)]:
                return found + [entry for entry, result in results if likely and not isinstance(result, Built)]
            broken += [entry for entry, result in results if likely and not isinstance(result, Built)]
        return list(dict.fromkeys(broken))

    def _suspects(self, entries: Sequence[Entry], symbol: str) -> Iterator[tuple[bool, list[Entry]]]:
        """Ever wider guesses, each with whether its entries are likely to define the symbol."""
        name = name_parts(symbol)[-1].rpartition("::")[2].removeprefix("_")
        yield True, [entry for entry in entries if self.seems_to_define(entry, symbol)]
        if len(entries) <= _MOST_COMPILED:
            yield False, list(entries)
        # A macro often pastes a prefix on, as in NAMESPACE(poly_mul).
        for ending in (name[found.end() :] for found in re.finditer("_(?=.)", name)):
            yield (
                True,
                [
                    entry
                    for entry in entries
                    if any(self._defines_in_text(p, ending) for p in self.files_of(entry.path))
                ],
            )
        yield False, [entry for entry in entries if any(name in self._text(path) for path in self.files_of(entry.path))]

    def seems_to_define(self, entry: Entry, symbol: str) -> bool:
        """By its text, under the symbol's own name or one that a -D option turns into it."""
        name = name_parts(symbol)[-1].rpartition("::")[2]
        renamed = [word.removeprefix("-D").partition("=")[0] for word in entry.arguments if word.endswith(f"={name}")]
        names = {name, name.removeprefix("_"), *renamed}
        return any(self._defines_in_text(path, one) for path in self.files_of(entry.path) for one in names)

    def _files_of(self, source: Path) -> list[Path]:
        """The file, and the sources that it includes, as a unity build's does."""
        files = [source]
        for path in files:  # which grows
            named = (name for name in _INCLUDE.findall(self._text(path)) if language_of(Path(name)))
            files += [one for name in named if (one := Path(os.path.realpath(path.parent / name))) not in files]
        return files

    def _looks_defined(self, path: Path, name: str) -> bool:
        if name not in (text := self._text(path)):
            return False
        word = re.escape(name)
        label = rf"^[ \t]*(\w+\()?_?{word}\)?:(?!:)|\.globa?l\s+(\w+\()?_?{word}\b"
        variable = rf"^(?!extern|static|typedef)\w[^(){{}};=\n]*\b{word}{_VALUE}"
        return bool(re.search(rf"\b{word}{_BODY}|{variable}|{label}", text, re.MULTILINE))


def _text(path: Path) -> str:
    """Without comments. A file that cannot be read defines nothing; building it gives the error."""
    try:
        return (
            _COMMENT.sub(lambda found: found[1] or " ", path.read_text("utf-8-sig", "replace"))
            if path.is_file()
            else ""
        )
    except OSError:
        return ""
