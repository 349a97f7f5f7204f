"""Builds C and assembly with the clang and linkers that the ziglang package ships, and caches the results."""

import ctypes
import hashlib
import os
import platform
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache as memoised
from importlib.metadata import version
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import ziglang

from amxgen import cache
from amxgen.errors import InputError, ToolError

# The cache may outlive the processor, so nothing is tuned to it.
HOST = ("-O2", "-std=c11", "-mcpu=baseline")
_ZIG = Path(ziglang.__file__).with_name("zig")
_TIME_LIMIT = 600
_QUOTED_INCLUDE = re.compile(rb'(?:#\s*include|\.include|\.incbin)\s*"([^"\n\0]+)"')


class BuildError(InputError):
    """The compiler, assembler or linker refused its input. The message is what it said."""


def zig(*arguments: str | Path) -> None:
    """Run one of zig's tools, such as `cc` or `ld.lld`."""
    try:
        with TemporaryDirectory(prefix="amxgen-") as local, _runtime_libraries(arguments) as shared:
            result = subprocess.run(
                [_ZIG, *arguments],
                env=_environment() | {"ZIG_GLOBAL_CACHE_DIR": shared, "ZIG_LOCAL_CACHE_DIR": local},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIME_LIMIT,
                check=False,
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(f"cannot run the compiler: {error}") from None
    if result.returncode == 1 and not re.search("OutOfMemory|SystemResources|NoSpaceLeft|No space left", result.stderr):
        lines = result.stderr.strip().splitlines()
        raise BuildError("\n".join(lines[:20] + ["..."] * (len(lines) > 20)))
    if result.returncode:
        raise ToolError(f"the compiler crashed with status {result.returncode}: {result.stderr.strip()}")


def _environment() -> dict[str, str]:
    """Without the variables that would change what is built."""
    steering = re.compile(r"ZIG_\w+|CPATH|\w+_INCLUDE_PATH|CCC_OVERRIDE_OPTIONS|\w+_DEPLOYMENT_TARGET")
    return {name: value for name, value in os.environ.items() if not steering.fullmatch(name)}


@contextmanager
def _runtime_libraries(arguments: Sequence[str | Path]) -> Iterator[str]:
    """A folder for zig's own cache, where a link finds the runtime libraries that take seconds to build.

    zig trusts whatever it finds there, so each link gets a copy that has been verified.
    """
    with TemporaryDirectory(prefix="amxgen-") as folder:
        if arguments[0] != "cc" or "-c" in arguments or "-E" in arguments:
            yield folder
            return
        target = arguments[arguments.index("-target") + 1] if "-target" in arguments else "host"
        name = f"zig/{hashlib.sha256(repr((*_toolchain(), target)).encode()).hexdigest()[:32]}.zip"
        if kept := cache.read(name):
            ZipFile(BytesIO(kept)).extractall(folder)
        before = set(Path(folder).glob("o/*"))
        yield folder
        if set(Path(folder).glob("o/*")) - before:
            with ZipFile(packed := BytesIO(), "w", strict_timestamps=False) as archive:
                for path in Path(folder).rglob("*"):
                    archive.write(path, path.relative_to(folder))
            cache.write(name, packed.getvalue())


@memoised
def _toolchain() -> tuple[str, ...]:
    return sys.platform, platform.machine(), *platform.libc_ver(), version("ziglang")


def cached(name: str, sources: Sequence[Path], flags: Sequence[str], make: Callable[[Path], None]) -> Path:
    """The path of the file that `make` writes, which is made only if the cache lacks it.

    The cache key covers the flags, the sources, the headers beside each source and in each `-IFOLDER`, and whatever a
    source includes by its path.
    """
    folders = {source.parent for source in sources} | {Path(flag[2:]) for flag in flags if flag.startswith("-I")}
    files = [
        *sources,
        *(path for one in sorted(folders) for kind in ("*.h", "*.inc") for path in sorted(one.glob(kind))),
    ]
    key, seen = hashlib.sha256(repr((*_toolchain(), *flags)).encode()), {path.resolve() for path in files}
    for path in files:  # which grows
        try:
            content = path.read_bytes()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
        key.update(os.fsencode(path.name) + hashlib.sha256(content).digest())
        for included in _QUOTED_INCLUDE.findall(content) if path.suffix != ".o" else ():
            if (other := path.parent / os.fsdecode(included)).is_file() and other.resolve() not in seen:
                seen.add(other.resolve())
                files.append(other)
    return cache.file(f"native/{key.hexdigest()[:32]}/{name}", make)


def build(name: str, sources: Sequence[Path], flags: Sequence[str]) -> Path:
    """What `cc FLAGS SOURCES -o NAME` makes, from the cache."""
    return cached(name, sources, flags, lambda output: zig("cc", *flags, *map(Path.absolute, sources), "-o", output))


def build_program(name: str, sources: Sequence[Path], flags: Sequence[str] = ()) -> Path:
    """An executable for this machine."""
    return build(name, sources, (*HOST, *flags))


def build_library(name: str, sources: Sequence[Path], flags: Sequence[str] = ()) -> Path:
    """A shared library for this machine."""
    flags = (*HOST, "-fPIC", *flags)
    if sys.platform != "linux":
        return build(f"lib{name}.dylib", sources, (*flags, "-shared"))

    # A Linux process already holds the C library. Linking against it would cost seconds on a cold cache.
    def make(output: Path) -> None:
        objects = [output.with_name(f"{number}.o") for number in range(len(sources))]
        for source, compiled in zip(sources, objects, strict=True):
            zig("cc", *flags, "-c", source.absolute(), "-o", compiled)
        zig("ld.lld", "-shared", "-Bsymbolic", *objects, "-o", output)

    return cached(f"lib{name}.so", sources, flags, make)


def load_library(name: str, sources: Sequence[Path], flags: Sequence[str] = ()) -> ctypes.CDLL:
    """One of amxgen's own libraries, built on first use."""
    return _load(name, tuple(sources), tuple(flags))


@memoised
def _load(name: str, sources: tuple[Path, ...], flags: tuple[str, ...]) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(build_library(name, sources, flags)))
    except (BuildError, OSError) as error:
        raise ToolError(f"cannot build and load amxgen's {name} library: {error}") from None
