"""Runs docs/tutorial.md as it stands. A code block that starts with a file's name is that file."""

import shlex
import shutil
from pathlib import Path

import pytest

from amxgen.machine import MACOS
from amxgen.native import zig

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text(encoding="utf-8")
MACH_O = bytes.fromhex("cffaedfe0c000001")  # for arm64


def test_the_tutorial(blocks, console, tmp_path, monkeypatch):
    if not shutil.which("cc"):
        pytest.skip("there is no cc on PATH")
    anywhere, on_a_mac = PAGE.split("### On a Mac")
    ran = []
    for language, block in blocks(anywhere):
        if language == "console":
            ran += console(block)
        else:
            (tmp_path / block.split()[1]).write_text(block, encoding="utf-8")
    assert ran[-1] == "./emulated"

    [(_, block)] = blocks(on_a_mac)
    prompt, compiler, *arguments = shlex.split(block.splitlines()[0])
    assert (prompt, compiler) == ("$", "cc")
    monkeypatch.chdir(tmp_path)
    zig("cc", *MACOS, "-Wall", "-Wextra", "-Werror", *arguments)
    assert (tmp_path / "native").read_bytes().startswith(MACH_O)
