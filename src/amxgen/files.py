"""Reads users' text files, and writes files so that a failure never leaves one half written."""

import hashlib
from collections.abc import Collection, Mapping
from contextlib import suppress
from io import BytesIO, TextIOWrapper
from pathlib import Path
from tokenize import detect_encoding
from uuid import uuid4

from amxgen.errors import InputError


def read_text(path: Path) -> str:
    """A UTF-8 file, without its byte-order mark and with LF line ends."""
    try:
        return decode_text(path.read_bytes(), path)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def decode_text(content: bytes, path: Path) -> str:
    try:
        return TextIOWrapper(BytesIO(content), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: not UTF-8 text; save the file as UTF-8") from None


def read_python(path: Path) -> str:
    """Python source, in the encoding that it declares. Python itself lets any bytes pass in a comment."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    encoding, _ = detect_encoding(BytesIO(content.decode(errors="replace").encode()).readline)
    return TextIOWrapper(BytesIO(content), encoding, errors="replace").read()


def writable(text: str) -> str:
    """Escapes whatever UTF-8 cannot hold, such as the bytes of a file name in another encoding."""
    return text.encode(errors="backslashreplace").decode()


def write_whole(contents: Mapping[Path, str | bytes], executable: Collection[Path] = ()) -> None:
    """Writes every file under a temporary name and then renames them all, so that a failure leaves the old ones."""
    staged: dict[Path, Path] = {}
    try:
        for path, content in contents.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            staged[path] = path.with_name(f".{uuid4().hex}.tmp")
            staged[path].touch(0o777 if path in executable else 0o666)
            staged[path].write_bytes(writable(content).encode() if isinstance(content, str) else content)
        for path, temporary in staged.items():
            temporary.replace(path)
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror}") from None
    finally:
        for temporary in staged.values():
            with suppress(OSError):
                temporary.unlink()


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]
