"""C sources in, built files out, through the clang and linkers that the ziglang package ships.

Results are cached by source, flags and platform, and renamed into place, so processes may build at the same time.
"""

import ctypes
import hashlib
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import ziglang

from amxgen.errors import InputError, ToolError
from amxgen.files import cache_directory

WARNINGS = ("-Wall", "-Wextra", "-Werror")
# The cache may outlive the processor, so nothing is tuned to it.
HOST = ("-O2", "-std=c11", "-mcpu=baseline")
_ZIG = Path(ziglang.__file__).with_name("zig")
_TIME_LIMIT = 600


class BuildError(InputError):
    """The compiler, assembler or linker refused its input. The message is what it said."""


def zig(*arguments: str | Path) -> None:
    """Run one of zig's tools, such as `cc` or `ld.lld`."""
    # Only the runtime libraries that zig builds are worth keeping; its cache of objects would grow without end.
    try:
        with TemporaryDirectory(prefix="amxgen-") as local:
            result = subprocess.run(
                [_ZIG, *arguments],
                env=os.environ | {"ZIG_GLOBAL_CACHE_DIR": str(cache_directory("zig")), "ZIG_LOCAL_CACHE_DIR": local},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
                timeout=_TIME_LIMIT,
                check=False,
            )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ToolError(f"cannot run the compiler: {error}") from None
    if result.returncode == 1:
        lines = result.stderr.strip().splitlines()
        raise BuildError("\n".join(lines[:20] + ["..."] * (len(lines) > 20)))
    if result.returncode:
        raise ToolError(f"the compiler crashed with status {result.returncode}: {result.stderr.strip()}")


def cached(name: str, sources: Sequence[Path], flags: Sequence[str], make: Callable[[Path], None]) -> Path:
    """The file that `make` writes. Its key covers the headers beside each source and in each `-IFOLDER`."""
    folders = {source.parent for source in sources} | {Path(flag[2:]) for flag in flags if flag.startswith("-I")}
    headers = [path for folder in sorted(folders) for kind in ("*.h", "*.inc") for path in sorted(folder.glob(kind))]
    key = hashlib.sha256(repr((sys.platform, platform.machine(), _ZIG.stat().st_size, *flags)).encode())
    for path in (*sources, *headers):
        try:
            key.update(os.fsencode(path.name) + hashlib.sha256(path.read_bytes()).digest())
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None
    try:
        target = cache_directory("native") / key.hexdigest()[:32] / name
        if not target.exists():
            target.parent.mkdir(exist_ok=True)
            with TemporaryDirectory(dir=target.parent) as staging:
                make(Path(staging, name))
                Path(staging, name).replace(target)
    except OSError as error:
        raise ToolError(f"cannot write to the cache: {error}; set XDG_CACHE_HOME to a writable folder") from None
    return target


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


@cache
def _load(name: str, sources: tuple[Path, ...], flags: tuple[str, ...]) -> ctypes.CDLL:
    try:
        return ctypes.CDLL(str(build_library(name, sources, flags)))
    except (BuildError, OSError) as error:
        raise ToolError(f"cannot build and load amxgen's {name} library: {error}") from None
