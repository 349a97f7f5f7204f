"""Finds the kernels in a user's Python file, by running the file."""

import importlib
import runpy
import sys
from collections.abc import Mapping
from pathlib import Path

from amxgen.dsl.definition import Family, authors_error
from amxgen.errors import AmxgenError, InputError
from amxgen.ir.storage import Source

_neighbours: set[str] = set()  # the modules that the last kernel file imported from its own folder


def families_in(namespace: Mapping[str, object]) -> list[Family]:
    """The kernels that a module defines, leaving out those that it imports."""
    return [
        value
        for value in namespace.values()
        if isinstance(value, Family) and value.function.__module__ == namespace["__name__"]
    ]


def file_families(path: Path) -> list[Family]:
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
        families = families_in(runpy.run_path(str(path), run_name="amxgen_user_kernel"))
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
