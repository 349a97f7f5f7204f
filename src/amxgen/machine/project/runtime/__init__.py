"""Builds a stand-in for the parts of a Mac's C library that need no system. It is linked after the user's files."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

from amxgen import native
from amxgen.machine.project.binaries import read_binary
from amxgen.machine.project.object_file import Binding, Kind, ObjectFile, Section, Symbol
from amxgen.machine.toolchain import MACOS

SOURCES = tuple(sorted(Path(__file__).parent.glob("*.c")))
_HEAP_BYTES, _PAGE = 256 << 20, 1 << 14
# The loops stay as they are written, so that each byte can be followed through them.
_PLAIN_LOOPS = ("-fno-builtin", "-fno-vectorize", "-fno-slp-vectorize", "-fno-unroll-loops")
FLAGS = (*MACOS, *_PLAIN_LOOPS, "-std=c11", "-g0", "-fno-stack-protector", f"-DHEAP_BYTES={_HEAP_BYTES}u", "-c")


@cache
def runtime_members() -> tuple[ObjectFile, ...]:
    heap = Section("the heap", Kind.HEAP, _HEAP_BYTES, _PAGE)
    storage = ObjectFile(Path("the C library"), True, [heap], [Symbol("amxgen_heap", Binding.STRONG, heap)], "heap")
    with ThreadPoolExecutor() as pool:
        return *pool.map(_member, SOURCES), storage


def _member(source: Path) -> ObjectFile:
    (file,) = read_binary(source, native.build(f"{source.stem}.o", [source], FLAGS).read_bytes())
    return replace(file, member=source.stem)
