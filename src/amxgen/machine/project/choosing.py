"""Finds the function that the user means among those that their files export."""

from collections.abc import Sequence
from difflib import get_close_matches

from amxgen.errors import InputError
from amxgen.machine.project.names import name_parts, readable_name
from amxgen.machine.project.object_file import Binding, ObjectFile
from amxgen.machine.project.resolving import Definition

_MOST_LISTED = 40


def choose_function(objects: Sequence[ObjectFile], wanted: str | None, where: str) -> Definition:
    """Errors start with `where`."""
    if wanted is None:
        return _only_function(objects, where)
    found = functions_called(objects, wanted)
    if len(found) > 1:
        raise InputError(f"{where}: {wanted!r} names several functions; give --symbol one of: {listed(sorted(found))}")
    if not found:
        known = {readable_name(symbol.name) for file in objects for symbol in file.functions() if _is_own(symbol.name)}
        nearest = get_close_matches(wanted, sorted(known), n=1, cutoff=0)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        raise InputError(f"{where}: no function named {wanted!r} is exported{hint}")
    return next(iter(found.values()))


def functions_called(objects: Sequence[ObjectFile], wanted: str) -> dict[str, Definition]:
    """By symbol. The name may have Apple's underscore or lack it, and for C++ be mangled, plain or qualified."""
    functions: dict[str, Definition] = {}
    for file in objects:
        for symbol in file.functions():
            functions.setdefault(symbol.name, Definition(file, symbol))
    for spelling in wanted, wanted.removeprefix("_"), f"_{wanted}":
        if spelling in functions:
            return {spelling: functions[spelling]}
    parts = wanted.removeprefix("::").split("::")
    whole = {name: one for name, one in functions.items() if name_parts(name) == parts}
    return whole or {name: one for name, one in functions.items() if name_parts(name)[-len(parts) :] == parts}


def listed(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more


def _is_own(symbol: str) -> bool:
    """Not one of the helpers that a C++ compiler or its library adds."""
    return not symbol.startswith(("_ZT", "_ZG", "_ZSt", "_ZNSt", "_ZNKSt", "__clang_"))


def _only_function(objects: Sequence[ObjectFile], where: str) -> Definition:
    found: dict[str, Definition] = {}
    for file in [file for file in objects if not file.member] or objects:
        taken = {
            (file.symbols[one.symbol].section, file.symbols[one.symbol].offset + one.addend)
            for section in file.sections
            if section.priority is not None
            for one in section.relocations
        }
        for symbol in file.functions():
            instance = symbol.binding is Binding.WEAK and symbol.name.startswith("_Z")
            if _is_own(symbol.name) and not instance and (symbol.section, symbol.offset) not in taken:
                taken.add((symbol.section, symbol.offset))  # another name for it is no other function
                found.setdefault(symbol.name, Definition(file, symbol))
    if len(found) != 1:
        readable = [readable_name(name) for name in found]
        names = sorted(own if readable.count(own) == 1 else name for name, own in zip(found, readable, strict=True))
        raise InputError(f"{where}: name the function with --symbol: {listed(names) or 'none is exported'}")
    return next(iter(found.values()))
