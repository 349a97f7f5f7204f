"""Keeps files between runs of amxgen. The cache only saves time, so deleting it changes no result.

Beside each file lies its seal, a digest of its name and content. A file that does not match its seal is made again.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from shutil import rmtree
from tempfile import TemporaryDirectory

from amxgen.errors import InputError
from amxgen.files import write_whole


def read(name: str) -> bytes | None:
    """What was written under that relative path, if it is still whole."""
    for path in _places(name):
        if (content := _verified(path, name)) is not None:
            return content
    return None


def write(name: str, content: bytes) -> Path:
    """Stores a file and returns its path. If the cache is not writable, the file goes in a temporary folder."""
    *lasting, temporary = _places(name)
    for path in lasting:
        with suppress(InputError, OSError):
            return _sealed(path, name, content)
    return _sealed(temporary, name, content)


def file(name: str, make: Callable[[Path], None]) -> Path:
    """The path of a whole, executable copy of the file that `make` writes."""
    for path in _places(name):
        if _verified(path, name) is not None and os.access(path, os.X_OK):
            return path
    with TemporaryDirectory(prefix="amxgen-") as staging:
        made = Path(staging, Path(name).name)
        make(made)
        return write(name, made.read_bytes())


def _places(name: str) -> list[Path]:
    root = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111 - Path's raises without a home
    return [Path(root, "amxgen", name).absolute()] * (not root.startswith("~")) + [Path(_for_this_process().name, name)]


@cache
def _for_this_process() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="amxgen-", ignore_cleanup_errors=True)


def _seal(name: str, content: bytes) -> bytes:
    return hashlib.sha256(os.fsencode(name) + b"\0" + content).hexdigest().encode()


def _seal_of(path: Path) -> Path:
    return path.with_name(f"{path.name}.sha256")


def _verified(path: Path, name: str) -> bytes | None:
    with suppress(OSError):
        if path.is_file() and _seal_of(path).read_bytes() == _seal(name, content := path.read_bytes()):
            return content
    return None


def _sealed(path: Path, name: str, content: bytes) -> Path:
    for obstacle in filter(Path.is_dir, (path, _seal_of(path))):
        rmtree(obstacle)
    write_whole({path: content, _seal_of(path): _seal(name, content)}, executable=[path])
    return path
