"""Reads compile_commands.json, and groups its entries into the targets that they are built for."""

import json
import os
import re
import shlex
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

from amxgen.errors import InputError
from amxgen.files import read_text
from amxgen.machine.project.choosing import listed
from amxgen.machine.project.compiling import Source
from amxgen.machine.project.options import source_of

_TARGET_FOLDERS = (re.compile(r"(?:^|/)CMakeFiles/([^/]+)\.dir/"), re.compile(r"([^/]+)\.p/[^/]+$"))
_ONLY_TARGET = "default"


@dataclass(frozen=True, eq=False)
class Entry:
    where: str
    """How errors name it."""
    path: Path
    directory: Path
    arguments: tuple[str, ...]
    target: str

    @cached_property
    def source(self) -> Source:
        try:
            return source_of(self.path, self.arguments, self.directory)
        except (ValueError, OSError) as error:
            raise InputError(f"{self.where}: {error}") from None


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        entries = [_entry(path, number, item) for number, item in enumerate(_items(path), 1)]
        self.entries = [entry for entry in entries if not any(word.endswith("-header") for word in entry.arguments)]
        self.targets: dict[str, list[Entry]] = {}
        for entry in self.entries:
            self.targets.setdefault(entry.target, []).append(entry)

    def target_called(self, name: str) -> str:
        """The target of exactly that name, or else the only one whose name holds it."""
        matches = [name] if name in self.targets else sorted(target for target in self.targets if name in target)
        if len(matches) > 1:
            raise InputError(f"{self.path}: --target {name} matches several targets: {listed(matches)}")
        if not matches:
            raise InputError(f"{self.path}: no target is named {name!r}; it has {listed(sorted(self.targets))}")
        return matches[0]


def _items(path: Path) -> list[Any]:
    try:
        items = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        items = None
    if not isinstance(items, list):
        raise InputError(f"{path}:1: not a compilation database, which is a JSON list of compiler commands")
    if not items:
        raise InputError(f"{path}:1: the compilation database has no entries")
    return items


def _entry(database: Path, number: int, item: Any) -> Entry:
    where = f"{database}: entry {number}"
    if not isinstance(item, dict):
        raise InputError(f'{where}: expected an object with "directory", "file", and "command" or "arguments"')

    def text(key: str) -> str:
        if key not in item:
            raise InputError(f'{where}: it lacks "{key}"')
        if not _is_text(item[key]):
            raise InputError(f'{where}: its "{key}" is not text')
        return str(item[key])

    directory = database.absolute().parent / text("directory")
    path = Path(os.path.realpath(directory / text("file")))
    try:
        arguments = item["arguments"] if "arguments" in item else shlex.split(text("command"))
    except ValueError as error:
        raise InputError(f"{where}: its command cannot be split into words: {str(error).lower()}") from None
    if not isinstance(arguments, list) or not all(map(_is_text, arguments)):
        raise InputError(f'{where}: its "arguments" are not a list of strings')
    outputs = [text("output")] if "output" in item else []
    outputs += [after for word, after in pairwise(arguments) if word == "-o"]
    named = (found[1] for output in outputs for folder in _TARGET_FOLDERS if (found := folder.search(output)))
    return Entry(where, path, directory, tuple(arguments), next(named, _ONLY_TARGET))


def _is_text(value: object) -> bool:
    return isinstance(value, str) and not re.search("[\0\ud800-\udc7f\udd00-\udfff]", value)
