"""Runs docs/tutorial.md as it stands. A code block that starts with a file's name is that file; `...` is any text."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from amxgen.machine import MACOS
from amxgen.native import zig

PAGE = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
MACH_O = bytes.fromhex("cffaedfe0c000001")  # for arm64


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


def commands(block):
    return re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)


def test_the_tutorial(tmp_path, monkeypatch):
    if not shutil.which("cc"):
        pytest.skip("there is no cc on PATH")
    anywhere, on_a_mac = PAGE.split("### On a Mac")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assignments, ran = "", []
    for language, block in blocks(anywhere):
        if language != "console":
            (tmp_path / block.split()[1]).write_text(block)
        for command, expected in commands(block) if language == "console" else ():
            streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
            result = subprocess.run(["sh", "-c", assignments + command], cwd=tmp_path, env=environment, **streams)
            assert result.returncode == expected.startswith("amxgen: "), (command, result.stdout)
            pattern = re.escape(expected).replace(re.escape("...\n"), ".*").replace(re.escape("..."), ".*")
            progress_aside = re.sub(r"^(.*: \d+ tasks|wrote .*\.html)\n", "", result.stdout, flags=re.MULTILINE)
            in_order = "".join(sorted(progress_aside.splitlines(True))) if command.startswith("ls") else progress_aside
            assert re.fullmatch(pattern, in_order, re.DOTALL), (command, result.stdout)
            assignments += f"{command}\n" * bool(re.match(r"[A-Z]+=", command))
            ran.append(command)
    assert ran[-1] == "./emulated"

    [(_, block)] = blocks(on_a_mac)
    compiler, *arguments = shlex.split(commands(block)[0][0])
    assert compiler == "cc"
    monkeypatch.chdir(tmp_path)
    zig("cc", *MACOS, "-Wall", "-Wextra", "-Werror", *arguments)
    assert (tmp_path / "native").read_bytes().startswith(MACH_O)
