"""Tests the library's memory as threads, processes and the library itself come and go."""

import platform
import re
import shutil
import subprocess

import pytest

from amxgen.machine import kem_library
from amxgen.machine.kem_library import INCLUDES
from building import WARNINGS
from kem.support import HERE

pytestmark = pytest.mark.skipif(
    not shutil.which("gcc") or platform.libc_ver()[0] != "glibc", reason="needs gcc, and glibc's unloading"
)
SCENARIOS = re.findall(r"(?m)^ +SCENARIO\((\w+)\);", (HERE / "lifetimes.c").read_text())


def gcc(output, *arguments):
    subprocess.run(["gcc", "-std=c11", *WARNINGS, "-Wpedantic", *INCLUDES, *arguments, "-o", output], check=True)
    return output


def outcome(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    return result.returncode, result.stdout, result.stderr


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lifetimes")
    parts = *kem_library.host_objects(kem_library.library_sources(), INCLUDES), HERE / "last_destructor.c"
    library = gcc(folder / "libamxkem.so", "-shared", "-fPIC", "-Wl,--wrap=mmap,--wrap=munmap", *parts)
    return gcc(folder / "lifetimes", HERE / "lifetimes.c", "-rdynamic", "-pthread", "-ldl"), library


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_nothing_crashes_or_leaks(host, scenario):
    assert outcome(*host, scenario) == (0, "done\n", "")


def test_no_two_threads_hold_one_arena(tmp_path):
    assert outcome(gcc(tmp_path / "arenas", HERE / "arenas.c", "-O1", "-fsanitize=thread", "-pthread")) == (0, "", "")
