"""Reading users' text, and writing files whole."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from amxgen.errors import InputError


def read_text(path: Path) -> str:
    """A UTF-8 file, without its byte-order mark and with LF line ends."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def write_whole(contents: Mapping[Path, str | bytes], executable: Collection[Path] = ()) -> None:
    """Write every file beside its place, then rename them all, so that a failure leaves the old ones."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{uuid4().hex}.tmp")
            staged[path].touch(0o777 if path in executable else 0o666)
            staged[path].write_bytes(content.encode() if isinstance(content, str) else content)
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                temporary.unlink()
