"""Tests the building and caching of C code for this machine."""

import ctypes
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from amxgen import native
from amxgen.errors import ToolError
from amxgen.machine import EMULATOR_SOURCE, MACOS, compile_object
from building import WARNINGS


@pytest.fixture
def source(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "the cache"))
    (tmp_path / "answer.h").write_text("#define ANSWER 1\n")
    (tmp_path / "answer.c").write_text('#include "answer.h"\nint answer(void) { return ANSWER + EXTRA; }\n')
    return tmp_path / "answer.c"


def test_the_cache_follows_sources_headers_and_flags(source):
    def build(extra=0):
        return native.build_library("answer", [source], [f"-DEXTRA={extra}"])

    with ThreadPoolExecutor(3) as pool:
        (first,) = set(pool.map(build, [0] * 3))
    assert {path.name for path in first.parent.iterdir()} == {first.name, f"{first.name}.sha256"}
    built = first.stat().st_mtime_ns
    assert build().stat().st_mtime_ns == built
    other_flags = build(10)
    source.with_suffix(".h").write_text("#define ANSWER 2\n")
    assert [ctypes.CDLL(str(path)).answer() for path in (first, other_flags, build())] == [1, 11, 2]


def test_a_failed_build_leaves_nothing_and_blames_the_right_party(source, tmp_path):
    with pytest.raises(native.BuildError, match=r"answer\.c:2:.*EXTRA"):
        native.build_library("answer", [source])
    with pytest.raises(ToolError, match="cannot build and load"):
        native.load_library("answer", [source])
    assert not [path for path in (tmp_path / "the cache/amxgen/native").rglob("*") if path.is_file()]


def test_an_unusable_cache_costs_only_time(source, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(source))
    assert ctypes.CDLL(str(native.build_library("answer", [source], ["-DEXTRA=4"]))).answer() == 5


def test_the_cache_follows_a_file_that_is_included_from_elsewhere(source):
    (far := source.parent / "far").mkdir()
    source.write_text('#include "far/away.txt"\nint answer(void) { return FAR; }\n')
    for answer in 1, 2:
        (far / "away.txt").write_text(f"#define FAR {answer}\n")
        assert ctypes.CDLL(str(native.build_library("answer", [source]))).answer() == answer


def test_a_compiler_that_cannot_run_is_no_fault_of_the_source(source, monkeypatch):
    monkeypatch.setattr(native, "_ZIG", source.with_name("absent"))
    with pytest.raises(ToolError, match="cannot run the compiler"):
        compile_object(source, MACOS)


def test_damaged_runtime_libraries_are_built_again(source, tmp_path):
    source.write_text("int main(void) { return STATUS; }\n")
    for status in 3, 4:
        program = native.build_program("program", [source], [f"-DSTATUS={status}"])
        assert subprocess.run([program], check=False).returncode == status
        (archive,) = tmp_path.glob("the cache/amxgen/zig/*.zip")
        os.truncate(archive, 100)


def test_the_emulator_builds_for_macos():
    assert compile_object(EMULATOR_SOURCE, (*MACOS, *WARNINGS)).startswith(bytes.fromhex("cffaedfe0c000001"))
