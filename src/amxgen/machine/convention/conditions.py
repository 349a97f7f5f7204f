"""Refuses a `.S`, `.c` or `.h` whose meaning could depend on more than the configurations that the checks build.

Compilers and their flags define macros without end, so no list of builds could cover them. Instead a file may test only
a few switches, each of which is built both ways, and may get at no other macro of the compiler's.
"""

import re
from collections.abc import Iterator
from pathlib import Path

from amxgen.errors import InputError

FORMAT_SWITCHES = ("__APPLE__", "__MACH__", "__ELF__")
_SWITCHES = {
    ".S": ("AMXGEN_PREFIX",),
    ".c": ("AMXGEN_PREFIX", "AMXGEN_EMULATE", "__aarch64__"),
    ".h": ("AMXGEN_PREFIX", "AMXGEN_EMULATE", "__cplusplus"),
}
_KEYWORDS = {
    ".S": (),
    ".c": (
        *("__asm__", "__volatile__", "__attribute__", "__extension__"),
        *("_Alignas", "_Float16", "_Static_assert", "_Thread_local"),
    ),
    ".h": ("__extension__", "_Float16", "_Static_assert"),
}
_STANDARD_HEADERS = ("<stdint.h>", "<stddef.h>", "<stdbool.h>")

_SPLICE = r"\\[ \t\f\v]*\n"
_STRING = r'"(?:\\.|[^"\\\n])*"'
# Outside comments and strings: what one compiler, or one language, would split into other tokens than the next.
_AMBIGUOUS = re.compile(r"""['"]|(?<=R)“|%:|<%|[^\t\f\v\0 -~“]""")
_DIRECTIVE = re.compile(r"# ?(\w+) ?(.*)")
_DEFINITION = re.compile(r"# ?define (\w+)\(([^)]*)\)(.*)")
_VARYING = re.compile(r"(?<![\w$])(_[A-Z_]\w*|(?i:u?int_fast|wchar_|wint_|sig_atomic_)\w+|AMXGEN_PREFIX\b)")
# Another generated header may have come first, and then this block is skipped to no effect.
_NAMING = r"(?:#define AMXGEN_(?:PASTE|JOIN|SYMBOL)\(.*\n)+"
_NAMING_BLOCK = re.compile(
    rf"^#ifndef AMXGEN_SYMBOL(?=\n#ifdef AMXGEN_PREFIX\n{_NAMING}#else\n{_NAMING}#endif\n#endif$)", re.M
)
# The comparison of an operand with a register's name is how the .c puts that register into an instruction.
_ASSEMBLER_CONDITION = re.compile(r"\.(include|incbin|ifn?def|ifnotdef|ifeqs|ifnes|ifnc|ifc(?! %\d))\b", re.IGNORECASE)


class Source:
    """One file, as lines without comments. `symbol` is the kernel's plain entry point."""

    def __init__(self, path: Path, symbol: str) -> None:
        self._path, self._symbol, self._kind = path, symbol, path.suffix
        try:
            self._text = path.read_text(encoding="utf-8-sig", errors="replace")
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        self._lines = dict(_logical_lines(self._text))

    def tests(self, *switches: str) -> bool:
        return any(switch in line for line in self._lines.values() if line[0] == "#" for switch in switches)

    def refusal(self) -> str | None:
        """The first reason why the file cannot be judged, with its line."""
        if found := re.search(r"\?\?[=/'()!<>-]|\0", self._text):
            number = self._text.count("\n", 0, found.start()) + 1
            return f"{self._path.name}:{number}: compilers differ on how to read {found[0]!r}"
        lines = _NAMING_BLOCK.sub("#if 1", "\n".join(self._lines.values())).split("\n")
        pasting = _pasting_macros(lines)
        for number, line in zip(self._lines, lines, strict=False):
            if cause := self._objection(line, pasting):
                return f"{self._path.name}:{number}: {cause}"
        return None

    def _objection(self, line: str, pasting: set[str]) -> str | None:
        code = re.sub(_STRING, "“", line.replace("“", "\ufffd"))
        if found := _AMBIGUOUS.search(code):
            return f"compilers differ on how to read {found[0].replace('“', 'a raw string')} outside a comment"
        directive, rest = found.groups() if (found := _DIRECTIVE.fullmatch(line)) else ("", "")
        if directive in ("if", "elif", "ifdef", "ifndef"):
            return self._foreign_test(f"defined {rest}" if directive.endswith("def") else rest)
        if directive == "include":
            allowed = (*_STANDARD_HEADERS, f'"{self._path.stem}.h"') if self._kind != ".S" else ()
            return None if rest in allowed else f"it includes {rest}, which the checks do not cover"
        if directive in ("include_next", "import", "embed", "elifdef", "elifndef", "pragma") and line != "#pragma once":
            return f"#{directive} means different things to different compilers"
        if directive in ("define", "undef") and re.match(rf"\w*{self._symbol}|AMXGEN_EMULATE\b", rest):
            return "it redefines an entry point or a switch"
        if self._kind == ".h" and re.search(r"\{|\[ ?\[|\basm\b", re.sub(r"^extern “ ?\{$", "", code)):
            return "a header may hold macros and plain prototypes, and nothing else"
        return self._foreign_name(code, pasting)

    def _foreign_test(self, condition: str) -> str | None:
        own = (f"{self._symbol.upper()}_{name}" for name in ("H", "SCRATCH_BYTES", "VALID_ON"))
        known = "|".join((*FORMAT_SWITCHES, *_SWITCHES[self._kind], *own))
        rest = re.sub(rf"\b(defined[ (]+({known})|{'|'.join(FORMAT_SWITCHES)})(?![\w$\\])", "", condition)
        if names := [name for name in re.findall(r"(?<![\w$])[A-Za-z_$\\][\w$]*", rest) if name != "defined"]:
            allowed = ", ".join(("__APPLE__", *_SWITCHES[self._kind]))
            return f"it depends on {names[0]}, and the checks can cover only whether these are defined: {allowed}"
        return None

    def _foreign_name(self, code: str, pasting: set[str]) -> str | None:
        """Objects to a name that may vary between builds. Token pasting may only make an entry point's name."""
        call = rf"(?:{'|'.join(sorted(pasting)) or '(?!)'})\((?:\w+,)?"
        if (definition := _DEFINITION.fullmatch(code)) and definition[1] in pasting:
            last, body = definition[2].split(",")[-1].strip(), _tight(definition[3])
            if not re.fullmatch(rf"(?:{call})*(?:\w+##)?{re.escape(last)}\)*", body):
                return f"{definition[1]} pastes tokens, and does more than put a prefix before its last argument"
            code = body.replace("AMXGEN_PREFIX,", "")
        elif pasting or "##" in code:
            code = re.sub(rf"\b(?:{call})+{self._symbol}(?:_raw)?\)", " ", _tight(code))
            if "##" in code or not pasting.isdisjoint(re.findall(r"\w+", code)):
                return "it pastes tokens into something other than an entry point's name"
        if self._kind == ".S" and code.startswith(".section"):
            code = re.sub(r"\b__[A-Za-z0-9]+\b", "", code)  # Mach-O's names
        names = (name for name in _VARYING.findall(code) if name not in _KEYWORDS[self._kind])
        return next((f"it uses {name}, which may differ from one build to the next" for name in names), None)


def assembler_refusal(path: Path, preprocessed: str) -> str | None:
    """The assembler has conditions and inclusions of its own, which macros may have spelt."""
    found = _ASSEMBLER_CONDITION.search(re.sub(r'"\s*"', "", preprocessed))
    return found and f"{path.name}: with {found[0]}, the code may differ from one build to the next"


def _logical_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, without comments, each with the number of the line that it starts on.

    While they are joined, a NUL stands for each line end that was removed.
    """

    def spliced(found: re.Match[str]) -> str:
        return re.sub(_SPLICE, "", found[0]) + "\0" * found[0].count("\n")

    def uncommented(found: re.Match[str]) -> str:
        return found[0] if found[0][0] == '"' else " " + "\0" * (found[0].count("\n") + found[0].count("\0"))

    text = re.sub(rf"^(?:.*{_SPLICE})+.*", spliced, text, flags=re.MULTILINE)
    number = 1
    for line in re.sub(rf"{_STRING}|//.*|/\*(?s:.*?)\*/", uncommented, text).split("\n"):
        if words := re.sub(r"[ \t\f\v\0]+", " ", line).strip(" "):
            yield number, words
        number += 1 + line.count("\0")


def _tight(code: str) -> str:
    return re.sub(r" ?([(),]|##) ?", r"\1", code.strip())


def _pasting_macros(lines: list[str]) -> set[str]:
    """Those with parameters that paste tokens, or use a macro that does."""
    definitions = [found for line in lines if (found := _DEFINITION.fullmatch(line))]
    pasting = {one[1] for one in definitions if "##" in one[3]}
    while more := {one[1] for one in definitions if pasting.intersection(re.findall(r"\w+", one[3]))} - pasting:
        pasting |= more
    return pasting
