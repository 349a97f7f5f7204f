"""Picks the options that affect a source's meaning from a recorded compiler command, which is never run itself."""

import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from amxgen.errors import InputError
from amxgen.files import read_text
from amxgen.machine.project.compiling import LANGUAGES, Source, is_macro, language_of

_VALUED = re.compile(r"(-I|-isystem|-iquote|-idirafter|-include|-imacros|-D|-U|-x)(.*)", re.DOTALL)
_KEPT = re.compile(
    r"-f(no-)?(wrapv|strict-aliasing|strict-overflow|(un)?signed-char|common|short-enums|builtin(-\w+)?|fast-math"
    r"|gnu89-inline|exceptions|rtti|ms-extensions|delete-null-pointer-checks|threadsafe-statics)"
    r"|-ffreestanding|-ffp-contract=(on|off|fast)|-flax-vector-conversions"
)
_STANDARD = re.compile(r"--?std=((c|gnu)(\+\+)?\w\w|iso9899:\d+)")
_LEVEL = re.compile(r"-O([0-9sgz]?|fast)")
# The word after each of these is no option of ours, whatever it looks like.
_SKIPS_ONE = ("-o", "-MF", "-MT", "-MQ", "-mllvm", "-include-pch", "-Xlinker", "-Xassembler", "-Xarch_x86_64")
_HOST_HEADERS = re.compile(r"/usr/include(/[\w-]+-linux-\w+|/c\+\+/.*)?|.*\.sdk/usr/include(/.*)?")
_DEEPEST_RESPONSE_FILE = 8


def source_of(path: Path, arguments: Sequence[str], directory: Path) -> Source:
    """Raises ValueError with the cause. Each path becomes absolute, so that none can pass for an option."""
    flags: list[str] = []
    language, standard = None, None
    words = _expanded(arguments[1:], directory, 0)
    for word in words:
        if word in _SKIPS_ONE:
            next(words, None)
        elif valued := _VALUED.fullmatch(word):
            option, value = valued[1], valued[2] or next(words, "")
            if not value:
                raise ValueError(f"{option} lacks its value")
            if option == "-x":
                language = value if value in LANGUAGES else None
            else:
                flags += _with_value(option, value, directory)
        elif level := _LEVEL.fullmatch(word):
            # Given to zig itself, a level would also choose its own macros and run-time checks.
            flags += "-Xclang", f"-O{'3' if level[1] in ('fast', *'456789') else level[1] or '1'}"
        elif named := _STANDARD.fullmatch(word):
            standard = named[1]
        elif _KEPT.fullmatch(word):
            flags.append(word)
    if standard and (language or language_of(path)) == ("c++" if "++" in standard else "c"):
        flags.append(f"-std={standard}")
    return Source(path, tuple(flags), language)


def _with_value(option: str, value: str, directory: Path) -> list[str]:
    if option in ("-D", "-U"):
        if not is_macro(value):
            raise ValueError(f"{option} {value!r} names no macro")
        return [option + value]
    path = directory / value
    if option in ("-include", "-imacros"):
        return [option, str(path) if path.is_file() or value.startswith("/") else f"./{value}"]
    if _HOST_HEADERS.fullmatch(str(path)):  # they would hide those of macOS
        return []
    return [f"-I{path}"] if option == "-I" else [option, str(path)]


def _expanded(words: Sequence[str], directory: Path, depth: int) -> Iterator[str]:
    """With the content of response files, and without the wrappers that hand an option on."""
    for word in words:
        if "\0" in word:
            raise ValueError("its command holds a null character")
        if word.startswith("-Wp,"):
            yield from word.split(",")[1:]
        elif not word.startswith("@"):
            yield from () if word in ("-Xclang", "-Xpreprocessor") else (word,)
        elif depth == _DEEPEST_RESPONSE_FILE:
            raise ValueError(f"the response file {word[1:]} includes itself")
        elif not word.endswith(".modmap"):  # CMake writes those only as it builds
            try:
                text = read_text(directory / word[1:])
            except InputError as error:
                raise ValueError(f"its response file {error}") from None
            yield from _expanded(shlex.split(text), directory, depth + 1)
