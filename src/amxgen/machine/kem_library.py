"""Lists the parameter sets of kem_c/, and builds that library for the emulator with a folder of generated kernels."""

import hashlib
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import amxgen
from amxgen import native
from amxgen.errors import InputError, unknown_name
from amxgen.files import read_text
from amxgen.machine import EMULATOR_SOURCE

ROOT = Path(amxgen.__file__).parent / "kem_c"
PORTABLE = "portable"
SOCS = ("m1", "m2", "m3", "m4")
PATHS = ("m1", "m3", PORTABLE)
"""The paths whose code is shipped. A path is the set of kernels that the library computes with."""
BARE_SYSTEM = Path(__file__).with_name("kem_bare_system.c")
"""Stands in for src/system.c where there is no operating system."""
INCLUDES = (f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}")
EMULATED = ("-DAMXGEN_EMULATE", f"-I{EMULATOR_SOURCE.parent}")


@dataclass(frozen=True)
class Scheme:
    """A parameter set, with its sizes in bytes under the names of NIST's fields."""

    name: str
    pk: int
    sk: int
    ct: int
    ss: int


@cache
def schemes() -> tuple[Scheme, ...]:
    header = (ROOT / "include/amxkem.h").read_text(encoding="utf-8")
    rows = re.findall(r"X\((\w+), \w+, (\d+), (\d+), (\d+), (\d+)\)", header)
    return tuple(Scheme(name, *map(int, sizes)) for name, *sizes in rows)


def find_scheme(name: str) -> Scheme:
    """Also under the spellings of the specifications, such as FrodoKEM-640-AES."""
    known = {scheme.name: scheme for scheme in schemes()}
    if scheme := known.get(re.sub(r"[-_\s]", "", name.lower())):
        return scheme
    raise unknown_name("scheme", name, known)


def library_sources() -> list[Path]:
    return sorted((ROOT / "src").glob("*.c"))


def _names_in(file: str) -> list[str]:
    return (ROOT / file).read_text(encoding="utf-8").split()


def kernel_names() -> list[str]:
    """Every kernel that the library can use, with the optional ones last."""
    return _names_in("kernels.txt") + _names_in("optional_kernels.txt")


def kernels_in(folder: Path, soc: str) -> list[str]:
    """The kernels that the library takes from the folder. It uses the optional ones only if all of them are there."""
    has_all = all((folder / soc / f"{name}.h").is_file() for name in _names_in("optional_kernels.txt"))
    return kernel_names() if has_all else _names_in("kernels.txt")


def kernel_sources(folder: Path, socs: Sequence[str], suffix: str) -> list[Path]:
    sources = [folder.absolute() / soc / f"{name}{suffix}" for soc in socs for name in kernels_in(folder, soc)]
    for needed in (path for source in sources for path in (source, source.with_suffix(".h"))):
        if not needed.is_file():
            raise InputError(f"{needed}: no such file; the schemes need it. Run `amxgen generate`, or choose a --dir")
    return sources


def kernels_for(soc: str, folder: Path) -> str:
    """The SoC whose kernels the library runs on that chip. An M2 or M4 without its own takes the newest valid ones."""
    if soc in PATHS or all((folder / soc / f"{name}.h").is_file() for name in kernels_in(folder, soc)):
        return soc
    headers = (folder / "m3" / f"{name}.h" for name in kernels_in(folder, "m3"))
    masks = (re.search(r"_VALID_ON (\w+)", read_text(path)) if path.is_file() else None for path in headers)
    return "m3" if all(mask and int(mask[1], 0) >> SOCS.index(soc) & 1 for mask in masks) else "m1"


def kernel_flags(folder: Path, socs: Sequence[str]) -> list[str]:
    """What the library is compiled with to use those kernels."""
    return [*(f"-DAMXKEM_WITH_{soc.upper()}" for soc in socs), *header_flags(folder, socs)]


def header_flags(folder: Path, socs: Sequence[str]) -> list[str]:
    """Flags that find a kernel's header as `soc/name.h`.

    They include a digest of all the headers, since the cache's key would not otherwise cover those subfolders.
    """
    headers = b"".join(path.read_bytes() for soc in socs for path in sorted((folder / soc).glob("*.h")))
    return [f"-I{folder.absolute()}", f"-DAMXGEN_HEADERS=x{hashlib.sha256(headers).hexdigest()}"] if socs else []


def objects(sources: Sequence[Path], flags: Sequence[str]) -> list[Path]:
    """Compiled side by side and cached one by one, so that builds with other kernels share most of them."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda source: native.build(f"{source.stem}.o", [source], ("-g0", "-c", *flags)), sources))


def host_objects(sources: Sequence[Path], flags: Sequence[str]) -> list[Path]:
    return objects(sources, (*native.HOST, "-fPIC", *flags))


def emulated_kernels(folder: Path, socs: Sequence[str]) -> list[Path]:
    # They only call the emulator, so optimising them would take longer than it saves.
    return host_objects(kernel_sources(folder, socs, ".c"), (*EMULATED, "-O0", "-fno-sanitize=all"))


def emulated_library(folder: Path, socs: Sequence[str]) -> list[Path]:
    """The objects of the library, of those SoCs' kernels, and of the emulator that they call."""
    table = ROOT / "src/kernels.c"
    return [
        *emulated_kernels(folder, socs),
        *host_objects([table], (*INCLUDES, *EMULATED, *kernel_flags(folder, socs))),
        *host_objects([source for source in library_sources() if source != table] + [EMULATOR_SOURCE], INCLUDES),
    ]
