"""Finds clean kernels, by name in the catalogue or in a user's file, and the folders of generated code."""

import importlib
import pkgutil
import runpy
import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

import amxgen
from amxgen import kernels_clean
from amxgen.dsl.definition import Definition, Family, authors_error
from amxgen.errors import AmxgenError, InputError, unknown_name
from amxgen.ir.storage import Source

SHIPPED = Path(amxgen.__file__).parent / "generated"
DEFAULT_FOLDER = Path("generated")
_neighbours: set[str] = set()  # the modules that the last kernel file imported from its own folder


def generated_folder(given: Path | None) -> Path:
    """The folder for a command that only reads: the one given, else ./generated, else the shipped one."""
    if given is None:
        return DEFAULT_FOLDER if DEFAULT_FOLDER.is_dir() else SHIPPED
    if not given.is_dir():
        raise InputError(f"{given}: no such folder")
    return given


def _families_in(namespace: Mapping[str, object]) -> list[Family]:
    """Those defined there, not those imported."""
    return [
        value
        for value in namespace.values()
        if isinstance(value, Family) and value.function.__module__ == namespace["__name__"]
    ]


@cache
def _catalogue_families() -> list[Family]:
    modules = pkgutil.walk_packages(kernels_clean.__path__, f"{kernels_clean.__name__}.")
    return [family for module in modules for family in _families_in(vars(importlib.import_module(module.name)))]


def catalogue() -> list[Definition]:
    return [definition for family in _catalogue_families() for definition in family.listed()]


def _file_families(path: Path) -> list[Family]:
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    # As when Python runs a script: the file may import its neighbours, but leaves no bytecode beside them.
    # Neighbours are read afresh, or a verdict could rest on an earlier text, or on another folder's file of that name.
    while _neighbours:
        sys.modules.pop(_neighbours.pop(), None)
    importlib.invalidate_caches()
    loaded = set(sys.modules)
    sys.path.insert(0, str(path.parent))
    writes_bytecode, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        families = _families_in(runpy.run_path(str(path), run_name="amxgen_user_kernel"))
    except SyntaxError as error:
        raise InputError(f"{error.filename or path}:{error.lineno or 1}: syntax error: {error.msg}") from None
    except AmxgenError:
        raise
    except (Exception, SystemExit) as error:
        raise authors_error(error, Source(str(path), 1)) from None
    finally:
        sys.path.remove(str(path.parent))
        sys.dont_write_bytecode = writes_bytecode
        _neighbours.update(name for name in sys.modules.keys() - loaded if _lies_in(path.parent, name))
    if not families:
        raise InputError(f"{path}:1: no kernel in this file; decorate a function with @kernel")
    return families


def _lies_in(folder: Path, module: str) -> bool:
    top, file = module.partition(".")[0], getattr(sys.modules[module], "__file__", None)
    places = (folder / top).absolute(), (folder / f"{top}.py").absolute()
    own = [file] if file else getattr(sys.modules[module], "__path__", [])
    return top != "amxgen" and any(Path(one).absolute().is_relative_to(place) for one in own for place in places)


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
            definitions = [one for family in _file_families(Path(reference)) for one in family.listed()]
        elif file.lower().endswith(".py"):
            definitions = [_named(name, _file_families(Path(file)))]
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
