"""Tests the CMake build for this machine, as another project's dependency, and cross-compiled for a Mac."""

import json
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest
import ziglang

from amxgen.machine import kem_library
from amxgen.machine.kem_library import ROOT
from amxgen.selftest import known_answers as kat
from kem.support import HERE, SOCS

pytestmark = pytest.mark.skipif(not shutil.which("cmake"), reason="CMake is not installed")
needs_pkg_config = pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config is not installed")
STRICT = "-Werror -Wpedantic"
ON_APPLE_SILICON = (sys.platform, platform.machine()) == ("darwin", "arm64")
MACH_O = {"arm64": "cffaedfe0c00000100", "arm64e": "cffaedfe0c00000102", "x86_64": "cffaedfe0700000103"}
KERNELS = {f"_amx_{name}_{soc}" for name in kem_library.kernel_names() for soc in SOCS}


def run(*command, cwd=None, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout + result.stderr


def configure(source, folder, *arguments, **options):
    definitions = (f"-D{name}={value}" for name, value in options.items())
    return run("cmake", "-S", source, "-B", folder, *arguments, *definitions)


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file()}


def compile_commands(folder):
    entries = json.loads((folder / "compile_commands.json").read_text())
    return {Path(entry["file"]).name: shlex.split(entry["command"]) for entry in entries}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library") / "clé build"
    configure(ROOT, folder, CMAKE_C_FLAGS=STRICT)
    run("cmake", "--build", folder)
    return folder


def test_a_static_library_with_an_example_and_known_answers(built):
    assert "Both sides hold the same secret" in run(built / "amxkem_example")
    answers = subprocess.run([built / "amxkem_kat", "saber", "best", "100"], capture_output=True, text=True, check=True)
    assert kat.judge(kem_library.find_scheme("saber"), "best", answers.stdout).matches
    path = r"m[13] \(AMX\)" if ON_APPLE_SILICON else r"portable \(the core alone\)"
    assert re.fullmatch(f"path: {path}\n", answers.stderr)

    listing = subprocess.check_output(["nm", "-gj", "--defined-only", built / "libamxkem.a"], text=True)
    assert [name for name in listing.split() if not re.fullmatch("_?(amxkem|amx)_.*|.*:", name)] == []


def install(built, prefix, libdir="lib", includedir="include", **variables):
    configure(ROOT, built, CMAKE_INSTALL_LIBDIR=libdir, CMAKE_INSTALL_INCLUDEDIR=includedir)
    run("cmake", "--install", built, "--prefix", prefix, **variables)


def installed_files(libdir="lib"):
    package = ("cmake/amxkem/amxkem-config.cmake", "cmake/amxkem/amxkem-config-version.cmake", "pkgconfig/amxkem.pc")
    return {"include/amxkem.h", *(f"{libdir}/{name}" for name in ("libamxkem.a", *package))}


@pytest.fixture(scope="module")
def consumer(tmp_path_factory):
    """Builds and runs a project outside the tree. Its build folder is kept, to spare CMake's tests of the compiler."""
    source = shutil.copytree(HERE / "consumer", tmp_path_factory.mktemp("consumer") / "source")

    def use(language="C", wanted="0.1", **options):
        folder = source.with_name(language)
        options |= {"LANGUAGE": language, "WANTED": wanted, f"CMAKE_{language}_FLAGS": f"-Wall -Wextra {STRICT}"}
        configure(source, folder, "-Uamxkem_DIR", "-UCMAKE_PREFIX_PATH", **options)
        run("cmake", "--build", folder)
        assert run(folder / "consumer") == f"{language}\n"

    return use


def use_by_pkg_config(libdir, program):
    flags = shlex.split(run("pkg-config", "--cflags", "--libs", "amxkem = 0.1.0", PKG_CONFIG_PATH=libdir / "pkgconfig"))
    run("cc", HERE / "consumer/main.c", *flags, "-o", program)
    assert run(program) == "C\n"


@needs_pkg_config
def test_the_installed_package_serves_c_and_cxx_after_a_move(built, consumer, tmp_path):
    install(built, tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved here")
    assert files_in(prefix) == installed_files()
    for name in files_in(prefix):
        content = (prefix / name).read_bytes()
        assert [tree for tree in (ROOT, ROOT.resolve(), built, tmp_path) if bytes(tree) in content] == [], name

    consumer("C", CMAKE_PREFIX_PATH=prefix)
    consumer("CXX", CMAKE_PREFIX_PATH=prefix)
    use_by_pkg_config(prefix / "lib", tmp_path / "program")
    for other in ("0.0", "0.2"):
        with pytest.raises(AssertionError, match=r"amxkem-config\.cmake, version: 0\.1\.0"):
            consumer(wanted=other, CMAKE_PREFIX_PATH=prefix)


@needs_pkg_config
@pytest.mark.parametrize("libdir", ["lib64", "lib/aarch64-linux-gnu", "{prefix}/lib64"])
def test_a_staged_package_works_with_any_libdir(built, consumer, tmp_path, libdir):
    prefix, stage = tmp_path / "usr", tmp_path / "stage"
    install(built, prefix, libdir.format(prefix=prefix), DESTDIR=stage)
    moved, libdir = Path(f"{stage}{prefix}").rename(tmp_path / "moved"), libdir.removeprefix("{prefix}/")
    assert (files_in(moved), files_in(stage), prefix.exists()) == (installed_files(libdir), set(), False)
    consumer(amxkem_DIR=moved / libdir / "cmake/amxkem")
    use_by_pkg_config(moved / libdir, tmp_path / "program")


@needs_pkg_config
@pytest.mark.parametrize("includedir", ["include", "{root}/the headers"])
def test_a_libdir_outside_the_prefix_and_behind_a_link_finds_the_header(built, consumer, tmp_path, includedir):
    (tmp_path / "far/away").mkdir(parents=True)
    (libdir := tmp_path / "link").symlink_to("far/away")
    install(built, tmp_path / "the prefix", libdir, includedir.format(root=tmp_path))
    consumer(amxkem_DIR=libdir / "cmake/amxkem")
    use_by_pkg_config(libdir, tmp_path / "program")


@pytest.mark.parametrize(("way", "language"), [("SUBDIRECTORY", "CXX"), ("FETCH", "C")])
def test_a_parent_project_gets_the_library_and_none_of_its_flags(tmp_path, way, language):
    folder, prefix = tmp_path / "build", tmp_path / "prefix"
    options = {"LANGUAGE": language, "CMAKE_EXPORT_COMPILE_COMMANDS": "ON", "CMAKE_INSTALL_LIBDIR": "lib", way: ROOT}
    configure(HERE / "consumer", folder, **options)
    run("cmake", "--build", folder)
    assert run(folder / "consumer") == f"{language}\n"
    flags = [flag for flag in compile_commands(folder)["main.c"] if re.match("-([DIOWf]|std)", flag)]
    assert flags == [f"-I{ROOT / 'include'}"]
    run("cmake", "--install", folder, "--prefix", prefix)
    assert files_in(prefix) == installed_files()


def test_the_wheel_ships_every_file_of_the_library():
    patterns = tomllib.loads((HERE.parents[1] / "pyproject.toml").read_text())["tool"]["setuptools"]["package-data"]
    assert [name for name in files_in(ROOT) if not any(map(Path(name).match, patterns["*"]))] == []


@pytest.mark.skipif(platform.machine() != "x86_64" or sys.platform == "darwin", reason="needs Linux on x86-64")
def test_kernels_asked_for_where_they_cannot_be_built_give_the_remedy(tmp_path):
    configure(ROOT, tmp_path, AMXKEM_AMX="ON", CMAKE_EXPORT_COMPILE_COMMANDS="ON")
    with pytest.raises(AssertionError, match="set AMXKEM_AMX=OFF"):
        run(*compile_commands(tmp_path)["ntru_mul_509_m1.S"], cwd=tmp_path)


@pytest.fixture
def for_a_mac(tmp_path):
    """Configures tmp_path/build, unoptimised, with stand-ins for the tools of an Intel Mac."""
    zig = Path(ziglang.__file__).with_name("zig")
    caches = [f"ZIG_{kind}_CACHE_DIR={tmp_path / 'zig cache'}" for kind in ("GLOBAL", "LOCAL")]
    for tool in ("cc", "ar"):
        command = shlex.join(["env", *caches, "sh", str(HERE / "macos/tools.sh"), str(zig), tool])
        (tmp_path / tool).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
        (tmp_path / tool).chmod(0o755)
    cross = {
        "CMAKE_SYSTEM_NAME": "Darwin",
        "CMAKE_OSX_SYSROOT": tmp_path,  # for several architectures CMake wants an SDK, and any folder will do
        "CMAKE_C_COMPILER": tmp_path / "cc",
        "CMAKE_AR": tmp_path / "ar",
        "CMAKE_RANLIB": shutil.which("true"),
        "CMAKE_INSTALL_NAME_TOOL": shutil.which("true"),
        "CMAKE_TRY_COMPILE_TARGET_TYPE": "STATIC_LIBRARY",
        "CMAKE_C_FLAGS": STRICT,
        "CMAKE_C_FLAGS_RELEASE": "-O0",
        "CMAKE_EXPORT_COMPILE_COMMANDS": "ON",
    }
    return lambda **options: configure(ROOT, tmp_path / "build", "-GUnix Makefiles", **cross | options)


def half(path, architecture):
    return Path(f"{path}.halves", architecture, path.name).read_bytes()


def kernels_in(binary):
    return {name for name in KERNELS if f"{name}\0".encode() in binary or f"{name}_raw\0".encode() in binary}


def test_a_universal_build_has_the_kernels_and_the_crypto_instructions_in_its_arm64_half(for_a_mac, tmp_path):
    for_a_mac(CMAKE_OSX_ARCHITECTURES="arm64;x86_64")
    run("cmake", "--build", tmp_path / "build")
    arm, intel = (half(tmp_path / "build/amxkem_kat", one) for one in ("arm64", "x86_64"))
    assert (arm[:9].hex(), kernels_in(arm)) == (MACH_O["arm64"], KERNELS)
    assert (intel[:9].hex(), kernels_in(intel)) == (MACH_O["x86_64"], set())
    words = np.frombuffer(arm, "<u4", len(arm) // 4)
    aese, eor3 = words & 0xFFFFFC00 == 0x4E284800, words & 0xFFE08000 == 0xCE000000
    assert aese.any() and eor3.any()


def compile_one(folder, source, architecture):
    """A single object, since the whole build would take seconds."""
    command = compile_commands(folder)[source]
    run(*command, cwd=folder)
    compiled = half(folder / command[command.index("-o") + 1], architecture)
    assert compiled[:9].hex() == MACH_O[architecture]
    return compiled


@pytest.mark.parametrize("architectures", [["arm64"], ["arm64e", "x86_64"]], ids=" ".join)
def test_of_the_c_flags_only_an_arch_holds_for_the_kernels_too(for_a_mac, tmp_path, architectures):
    for_a_mac(CMAKE_C_FLAGS=" -arch ".join(["-include stdint.h", *architectures]))  # which is not assembly
    for one in architectures:
        table, kernel = (compile_one(tmp_path / "build", source, one) for source in ("kernels.c", "ntru_mul_509_m1.S"))
        expected = (set(), set()) if one == "x86_64" else (KERNELS, {"_amx_ntru_mul_509_m1"})
        assert (kernels_in(table), kernels_in(kernel)) == expected
        assert (b"left_out\0" in kernel) == (one == "x86_64")


def test_a_build_for_intel_alone_needs_no_generated_folder(for_a_mac, tmp_path):
    said = for_a_mac(CMAKE_OSX_ARCHITECTURES="x86_64", AMXKEM_AMX="ON", AMXKEM_GENERATED=tmp_path / "nothing")
    assert "is missing, so a build for arm64 will fail" in " ".join(said.split())
    assert kernels_in(compile_one(tmp_path / "build", "kernels.c", "x86_64")) == set()
    assert [name for name in compile_commands(tmp_path / "build") if name.endswith(".S")] == []


def test_amx_can_be_turned_off_for_arm64(for_a_mac, tmp_path):
    assert "only the portable path" in for_a_mac(CMAKE_OSX_ARCHITECTURES="arm64", AMXKEM_AMX="OFF")
    assert kernels_in(compile_one(tmp_path / "build", "kernels.c", "arm64")) == set()
    assert [name for name in compile_commands(tmp_path / "build") if name.endswith(".S")] == []


def test_a_soc_joins_once_its_required_kernels_are_generated(for_a_mac, tmp_path):
    generated, folder = tmp_path / "the kernels", tmp_path / "build"
    required = [name for name in kem_library.kernel_names() if "trits" not in name]
    for soc, present in {"m1": required, "m2": required[1:], "m3": required, "m4": required[1:]}.items():
        (generated / soc).mkdir(parents=True)
        for name in present:
            (generated / soc / f"{name}.S").touch()
    assert "missing" not in for_a_mac(AMXKEM_GENERATED=generated)

    (generated / "m2" / f"{required[0]}.S").touch()
    run("cmake", "--build", folder, "--target", "cmake_check_build_system")  # the first step of any build
    commands, socs = compile_commands(folder), ["m1", "m2", "m3"]
    assert [flag[-2:].lower() for flag in commands["kernels.c"] if "AMXKEM_WITH" in flag] == socs
    assert {name for name in commands if name.endswith(".S")} == {f"{one}_{soc}.S" for one in required for soc in socs}

    (generated / "m3/ntru_mul_trits_509.h").touch()
    assert "ntru_mul_trits_509.S is missing" in " ".join(for_a_mac(AMXKEM_GENERATED=generated).split())
