"""Recovers the names that the source spells from C++'s mangled symbols, without their types."""

import re

_LENGTH = re.compile(r"\d{1,4}")
_START = re.compile(r"_Z(?P<local>Z?)")
_NESTED = re.compile(r"N[rVK]*[RO]?")
# Inside template arguments and parameter types: what holds digits or capitals that open nothing.
_ATOM = re.compile(r"L[a-z]n?[0-9a-f]*E|[ST][0-9A-Z]*_|S[a-z]|(A|Dv|DF)\d+_|D[a-z]|(?<=[_E])n?\d+(?=E)")


def readable_name(symbol: str) -> str:
    """`space::f` for `_ZN5space1fEPc`. Any other symbol, or an operator, is left as it is."""
    return "::".join(name_parts(symbol))


def name_parts(symbol: str) -> list[str]:
    """The scopes, and then the name itself."""
    if not (start := _START.match(symbol)):
        return [symbol]
    parts, at = _name(symbol, start.end())
    if parts and start["local"]:  # a static variable, after the function that holds it
        inner, _ = _name(symbol, _after_closing(symbol, at))
        parts = inner and parts + inner
    return parts or [symbol]


def _name(symbol: str, at: int) -> tuple[list[str], int]:
    """No parts, if it is of a form that is not read here."""
    parts: list[str] = []
    if nested := _NESTED.match(symbol, at):
        at = nested.end()
    while True:
        if symbol.startswith("St", at):
            parts.append("std")
            at += 2
        elif symbol.startswith("L", at):
            at += 1
        elif length := _LENGTH.match(symbol, at + symbol.startswith("B", at)):
            end = length.end() + int(length[0])
            if symbol[at] != "B":  # which starts an ABI tag
                parts.append(symbol[length.end() : end])
            at = end
            if not nested:
                return parts, at
        elif symbol.startswith("I", at):
            at = _after_closing(symbol, at + 1)
        elif parts and re.match(r"[CD]\d", symbol[at:]):
            parts.append("~" * (symbol[at] == "D") + parts[-1])
            at += 2
        elif symbol.startswith("E", at):
            return [part for part in parts if part not in ("__1", "_GLOBAL__N_1")], at + 1
        else:
            return [], at


def _after_closing(symbol: str, at: int) -> int:
    """Past the E that closes a list of types."""
    depth = 1
    while depth and at < len(symbol):
        if atom := _ATOM.match(symbol, at):
            at = atom.end()
        elif length := _LENGTH.match(symbol, at):
            at = length.end() + int(length[0])
        else:
            depth += (symbol[at] in "INXJFL") - (symbol[at] == "E")
            at += 1
    return at
