"""The CMake build, for this machine and across to a Mac."""

import platform
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import ziglang

from amxgen.machine import MACOS, kem_library
from amxgen.selftest import known_answers as kat

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is not installed")


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def build(folder, *options):
    run("cmake", "-S", kem_library.ROOT, "-B", folder, "-DCMAKE_C_FLAGS=-Werror -Wpedantic", *options)
    run("cmake", "--build", folder)


def test_a_static_library_with_one_header_and_an_example(tmp_path):
    folder = tmp_path / "clé build"
    build(folder)
    assert "Both sides hold the same secret" in run(folder / "amxkem_example")
    answers = subprocess.run(
        [folder / "amxkem_kat", "saber", "best", "100"], capture_output=True, text=True, check=True
    )
    assert kat.judge(kem_library.find_scheme("saber"), "best", answers.stdout).matches
    has_amx = (sys.platform, platform.machine()) == ("darwin", "arm64")
    assert re.fullmatch(r"path: m[13] \(AMX\)\n" if has_amx else r"path: portable \(the core alone\)\n", answers.stderr)

    run("cmake", "--install", folder, "--prefix", tmp_path / "installed")
    assert {path.name for path in (tmp_path / "installed").rglob("*.*")} == {"amxkem.h", "libamxkem.a"}
    symbols = [line.split()[-1] for line in run("nm", "-gj", "--defined-only", folder / "libamxkem.a").split()]
    assert [name for name in symbols if not name.lstrip("_").startswith(("amxkem_", "amx_")) and name[-1] != ":"] == []


def test_for_a_mac_the_kernels_of_both_socs_and_the_crypto_instructions_are_built_in(tmp_path):
    zig, zig_cache = Path(ziglang.__file__).with_name("zig"), tmp_path / "zig cache"
    for tool, arguments in {"cc": MACOS, "ar": (), "ranlib": ()}.items():
        caches = f"ZIG_GLOBAL_CACHE_DIR={zig_cache}", f"ZIG_LOCAL_CACHE_DIR={tmp_path / 'cache'}"
        (tmp_path / tool).write_text(
            f'#!/bin/sh\nexec {shlex.join(["env", *caches, str(zig), tool, *arguments])} "$@"\n'
        )
        (tmp_path / tool).chmod(0o755)
    tools = {"C_COMPILER": "cc", "ASM_COMPILER": "cc", "AR": "ar", "RANLIB": "ranlib", "INSTALL_NAME_TOOL": "cc"}
    options = "-DCMAKE_SYSTEM_NAME=Darwin", "-DCMAKE_C_FLAGS_RELEASE=-g0", "-DCMAKE_ASM_FLAGS_RELEASE=-g0"
    build(tmp_path / "build", *options, *(f"-DCMAKE_{k}={tmp_path / v}" for k, v in tools.items()))

    program = (tmp_path / "build/amxkem_kat").read_bytes()
    assert program.startswith(bytes.fromhex("cffaedfe0c000001"))  # Mach-O, arm64
    assert all(
        f"_amx_{name}_{soc}\0".encode() in program for name in kem_library.kernel_names() for soc in ("m1", "m3")
    )
    words = np.frombuffer(program, "<u4", len(program) // 4)
    aese, eor3 = words & 0xFFFFFC00 == 0x4E284800, words & 0xFFE08000 == 0xCE000000
    assert aese.sum() >= 16 and eor3.sum() >= 10  # an unrolled round of each
