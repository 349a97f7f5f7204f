"""Reading users' text, writing files whole, and the place of the cache."""

import os
from collections.abc import Mapping
from pathlib import Path
from uuid import uuid4

from amxgen.errors import InputError, ToolError


def read_text(path: Path) -> str:
    """A UTF-8 file, without its byte-order mark and with LF line ends."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def write_whole(contents: Mapping[Path, str | bytes]) -> None:
    """Write every file beside its place, then rename them all, so that a failure leaves the old ones."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{uuid4().hex}.tmp")
            staged[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
    finally:
        for temporary in staged.values():
            temporary.unlink(missing_ok=True)


def cache_directory(purpose: str) -> Path:
    """A folder under the user's cache, `$XDG_CACHE_HOME/amxgen` or `~/.cache/amxgen`."""
    directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "amxgen" / purpose
    try:
        directory.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise ToolError(f"{directory}: cannot make the cache ({error.strerror}); set XDG_CACHE_HOME") from None
    return directory
