"""Runs the library under the sanitizers, and under memcheck with its secrets marked as undefined."""

import shutil
import subprocess
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from amxgen import native
from amxgen.codegen.outputs import SHIPPED
from amxgen.machine import EMULATOR_SOURCE, kem_library
from amxgen.machine.kem_library import EMULATED, INCLUDES
from building import WARNINGS
from kem.support import HERE, NAMES, PATH_NUMBERS, write_stand_in_headers

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="gcc is not installed")
needs_valgrind = pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
SMALL = [name for name in NAMES if "frodo" not in name]
ADDRESS = ("-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all")


@cache
def gcc(sources, flags):
    def make(output):
        subprocess.run(["gcc", "-std=c11", *WARNINGS, *INCLUDES, *flags, *sources, "-o", output], check=True)

    return native.cached("by-gcc.o" if "-r" in flags else "by-gcc", sources, ("gcc", *INCLUDES, *flags), make)


def stress(flags, kernel_flags, kernels, path, names):
    table = kem_library.ROOT / "src/kernels.c"
    rest = (*(one for one in kem_library.library_sources() if one != table), HERE / "stress.c")
    common = gcc(rest, (*flags, *EMULATED, "-r", "-nostdlib"))
    with TemporaryDirectory() as folder:
        program = Path(folder, "stress")
        options = (*flags, *INCLUDES, *EMULATED, *kernel_flags, "-pthread")
        subprocess.run(["gcc", *options, table, common, *kernels, "-o", program], check=True)
        run = subprocess.run([program, str(PATH_NUMBERS[path]), *names], capture_output=True, text=True, check=False)
    assert (run.returncode, run.stderr) == (0, "")


def emulator(flags):
    return gcc((EMULATOR_SOURCE,), (*flags, "-r", "-nostdlib"))


@needs_gcc
def test_any_bytes_decapsulate_and_kernels_get_what_the_calling_convention_promises(tmp_path):
    kernels = [HERE / "stand_in_kernels.c", emulator(ADDRESS)]
    names = [*SMALL, "frodokem640aes", "efrodokem976shake", "frodokem1344shake"]
    stress(ADDRESS, write_stand_in_headers(tmp_path), kernels, "m1", names)


@needs_gcc
def test_any_bytes_decapsulate_on_the_portable_path():
    stress(ADDRESS, [], [emulator(ADDRESS)], "portable", [*SMALL, "efrodokem640shake", "frodokem976aes"])


@needs_gcc
def test_any_bytes_decapsulate_through_the_generated_kernels():
    kernels = [*kem_library.emulated_kernels(SHIPPED, ["m3"]), emulator(ADDRESS)]
    stress(ADDRESS, kem_library.kernel_flags(SHIPPED, ["m3"]), kernels, "m3", [*SMALL, "frodokem640shake"])


@needs_gcc
def test_threads_share_nothing():
    flags = ("-O1", "-fsanitize=thread")
    kernels = [*kem_library.emulated_kernels(SHIPPED, ["m1"]), *kem_library.host_objects([EMULATOR_SOURCE], INCLUDES)]
    names = ["ntruhps2048509", "lightsaber", "frodokem640shake"] * 2
    stress(flags, kem_library.kernel_flags(SHIPPED, ["m1"]), kernels, "m1", names)


def memcheck(compiler, level, *arguments):
    own = (HERE / "tainted.c", HERE / "leaks.c")
    if compiler == "gcc":
        program = gcc((*kem_library.library_sources(), *own), (level, "-pthread"))
    else:
        flags = INCLUDES if level == "-O2" else (*INCLUDES, level)
        objects = kem_library.host_objects(kem_library.library_sources(), flags)
        program = gcc((*objects, *own), ("-O2", "-pthread"))
    command = ["valgrind", "--quiet", "--error-exitcode=9", program, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


@needs_gcc
@needs_valgrind
@pytest.mark.parametrize("level", ["-O2", "-Os"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_no_branch_or_address_depends_on_a_secret(compiler, level):
    run = memcheck(compiler, level, "frodokem640shake", "efrodokem640aes", *SMALL)
    assert (run.returncode, run.stderr) == (0, "")


@needs_gcc
@needs_valgrind
@pytest.mark.parametrize("leak", ["branch", "address"])
def test_memcheck_finds_a_planted_leak(leak):
    run = memcheck("clang", "-O2", leak)
    assert run.returncode == 9
    assert f"leak_by_{leak}" in run.stderr
