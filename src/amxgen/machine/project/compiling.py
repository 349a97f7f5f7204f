"""Compiles a user's source for arm64 macOS, or for ELF if it was written for that alone."""

import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from amxgen.errors import InputError
from amxgen.machine.project.binaries import MAGIC, read_binary, read_object
from amxgen.machine.project.object_file import ObjectFile
from amxgen.machine.toolchain import ELF, MACOS, assemble, compile_object, preprocess
from amxgen.native import BuildError

_ASSEMBLY = "assembler-with-cpp"  # a Mac preprocesses .s files too
LANGUAGES = ("c", "c++", "assembler", _ASSEMBLY)
_SUFFIXES = {".c": "c", ".cc": "c++", ".cpp": "c++", ".cxx": "c++", ".c++": "c++", ".s": _ASSEMBLY}
_ELF = tuple(flag for flag in ELF if flag != "-gline-tables-only")
# These undo what zig adds by itself. Globals that are merged would lose their names.
_AS_WRITTEN = (
    "-g",
    "-w",
    "-Wno-date-time",
    "-UNDEBUG",
    "-fno-stack-protector",
    "-fno-sanitize=all",
    "-mno-global-merge",
)
_MACRO = re.compile(r"[A-Za-z_$][\w$]*(\([\w\s,.]*\))?(=[^\0\r\n]*)?")


class Source(NamedTuple):
    """A file, and how it is to be built."""

    path: Path
    flags: tuple[str, ...] = ()
    language: str | None = None
    """As -x names it, where the suffix does not decide."""


class Built(NamedTuple):
    objects: Sequence[ObjectFile]
    notes: tuple[str, ...] = ()


def language_of(path: Path) -> str | None:
    return "c++" if path.suffix == ".C" else _SUFFIXES.get(path.suffix.lower())


def is_macro(text: str) -> bool:
    """Whether it is NAME or NAME=VALUE, which a compiler can take for nothing but a macro."""
    return bool(_MACRO.fullmatch(text))


class Compiler:
    """Builds each source once, with `flags` after its own."""

    def __init__(self, flags: Sequence[str]) -> None:
        self._flags = tuple(flags)
        self._results: dict[Source, Built | InputError] = {}

    def build(self, sources: Sequence[Source]) -> list[Built | InputError]:
        fresh = [source for source in dict.fromkeys(sources) if source not in self._results]
        pool = ThreadPoolExecutor(os.cpu_count())
        try:
            self._results.update(zip(fresh, pool.map(self._attempt, fresh), strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
        return [self._results[source] for source in sources]

    def _attempt(self, source: Source) -> Built | InputError:
        try:
            return _build(source._replace(flags=source.flags + self._flags))
        except InputError as error:
            return error


def first_error(error: InputError) -> str:
    lines = str(error).splitlines() or [""]
    return next((line for line in lines if "error:" in line), lines[0]).strip()


def _build(source: Source) -> Built:
    path = source.path
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    language = source.language or language_of(path)
    if not language or content.startswith(MAGIC):
        return Built(read_binary(path, content))
    try:
        mac = _compile(source, content, language, MACOS)
    except BuildError as error:
        with suppress(BuildError):
            return _for_elf(source, content, language, f"it does not build for macOS: {first_error(error)}")
        raise
    # Apple's assembler takes the flags of `.section .text.f,"ax"` for a name, and the code would not be executable.
    if any(section.name.startswith('"') for section in mac.sections):
        return _for_elf(source, content, language, "it names its sections as ELF does")
    if language == _ASSEMBLY and not any(symbol.name.startswith("_") for symbol in mac.functions()):
        with suppress(BuildError):
            if _separates_with_semicolons(preprocess(path, (*MACOS, *source.flags, "-x", language))):
                reason = "it has `;` between statements, where Apple's assembler would start a comment"
                return _for_elf(source, content, language, reason)
    return Built([mac.without_underscores()])


def _for_elf(source: Source, content: bytes, language: str, reason: str) -> Built:
    plain = language == _ASSEMBLY and source.path.suffix == ".s" and not source.language
    file = _compile(source, content, "assembler" if plain else language, _ELF)
    names = [symbol.name for symbol in file.functions()]
    if language.startswith("assembler") and names and all(re.match("_(?!Z)", name) for name in names):
        file = file.without_underscores()
    return Built([file], (f"{source.path.name}: built for ELF, since {reason}",))


def _compile(source: Source, content: bytes, language: str, target: Sequence[str]) -> ObjectFile:
    flags = (*target, *_AS_WRITTEN, *["-fcommon"] * (language == "c"), *source.flags)
    if language.startswith("assembler"):
        beside = f"-I{source.path.absolute().parent}"  # for .include and .incbin
        return read_object(source.path, assemble(source.path, content, (*flags, beside, "-x", language)))
    driver = "c++" if language == "c++" else "cc"
    return read_object(source.path, compile_object(source.path, (*flags, "-x", language), driver))


def _separates_with_semicolons(assembly: str) -> bool:
    text = re.sub(r'"(\\.|[^"\\\n])*"', '""', assembly)
    return bool(re.search(r";[ \t]*\S", text)) and not re.search(r"(?m)^[ \t]*;", text)
