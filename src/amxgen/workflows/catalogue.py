"""Finds clean kernels by name, in the catalogue or in a user's file."""

import importlib
import pkgutil
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path

from amxgen import kernels_clean
from amxgen.dsl.definition import Definition, Family
from amxgen.dsl.kernel_file import families_in, file_families
from amxgen.errors import InputError, unknown_name


@cache
def _catalogue_families() -> list[Family]:
    modules = pkgutil.walk_packages(kernels_clean.__path__, f"{kernels_clean.__name__}.")
    return [family for module in modules for family in families_in(vars(importlib.import_module(module.name)))]


def catalogue() -> list[Definition]:
    return [definition for family in _catalogue_families() for definition in family.listed()]


def _named(name: str, families: Sequence[Family]) -> Definition:
    for family in families:
        if definition := family.named(name):
            return definition
    raise unknown_name("kernel", name, (definition.name for family in families for definition in family.listed()))


def find_kernels(references: Iterable[str]) -> list[Definition]:
    """The kernels meant by each of NAME, FILE.py (all of its kernels) and FILE.py:NAME, once each."""
    found: dict[str, Definition] = {}
    for reference in references:
        file, _, name = reference.rpartition(":")
        if reference.lower().endswith(".py"):
            definitions = [one for family in file_families(Path(reference)) for one in family.listed()]
        elif file.lower().endswith(".py"):
            definitions = [_named(name, file_families(Path(file)))]
        elif reference.isidentifier() and not is_catalogued(reference) and Path(f"{reference}.py").is_file():
            raise InputError(f"unknown kernel {reference!r}; did you mean the file {reference}.py?")
        else:
            definitions = [_named(reference.strip(), _catalogue_families())]
        for definition in definitions:
            # Macros are upper case, and macOS folds the case of file names.
            other = found.setdefault(definition.name.lower(), definition)
            if other.at != definition.at:
                raise InputError(f"{definition.at}: the kernel name {definition.name!r} is also taken at {other.at}")
    return list(found.values())


def find_kernel(reference: str) -> Definition:
    first, *others = find_kernels([reference])
    if others:
        raise InputError(f"{reference} holds {len(others) + 1} kernels; name one, as in {reference}:{first.name}")
    return first


def is_catalogued(name: str) -> bool:
    try:
        return any(family.named(name) for family in _catalogue_families())
    except InputError:
        return False


def reference_to(definition: Definition) -> str:
    """How another process, or a user's command, finds the same kernel."""
    in_catalogue = any(family.function is definition.function for family in _catalogue_families())
    return definition.name if in_catalogue else f"{definition.at.path}:{definition.name}"
