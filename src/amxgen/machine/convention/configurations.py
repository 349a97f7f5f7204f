"""Lists the ways in which a user may build a kernel's files, and finds which of them give different code."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from amxgen.machine import ELF, MACOS, preprocess

_SOME_PREFIX = "prefixed_"


class Configuration(NamedTuple):
    mach_o: bool = False
    prefix: str = ""

    def __str__(self) -> str:
        return ("Mach-O" if self.mach_o else "ELF") + " with AMXGEN_PREFIX" * bool(self.prefix)

    @property
    def defines(self) -> tuple[str, ...]:
        return (f"-DAMXGEN_PREFIX={self.prefix}",) * bool(self.prefix)

    @property
    def flags(self) -> tuple[str, ...]:
        return (*((*MACOS, "-g0") if self.mach_o else (*ELF, "-fno-function-sections")), *self.defines)


CONFIGURATIONS = tuple(Configuration(mach_o, prefix) for mach_o in (False, True) for prefix in ("", _SOME_PREFIX))


def distinct_builds(path: Path, symbol: str, *, mach_o: bool) -> Iterator[tuple[Configuration, str]]:
    """The configurations of one format, with the text that the compiler sees in each.

    The prefix is left out if it changes nothing, or only renames the two entry points wherever they stand.
    """
    plain, prefixed = Configuration(mach_o), Configuration(mach_o, _SOME_PREFIX)
    yield plain, (text := preprocess(path, plain.flags))
    renamed = re.sub(rf"\b(_?)({symbol}(_raw)?)\b", rf"\1{_SOME_PREFIX}\2", text)
    if (other := preprocess(path, prefixed.flags)) not in (text, renamed):
        yield prefixed, other
