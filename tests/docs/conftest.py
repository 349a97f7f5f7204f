"""Fixtures that follow a page of the manual as its reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def blocks():
    """Finds the fenced code blocks of a text, each as its language and its content."""
    return lambda text: re.findall(r"^```(\w+)\n(.*?)^```", text, re.DOTALL | re.MULTILINE)


@pytest.fixture
def console(tmp_path):
    """Runs the commands of a console block in `tmp_path`, checks their output and returns them. `...` is any text."""
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    assignments = []

    def run(block):
        steps = re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.MULTILINE)
        for command, expected in steps:
            script = "\n".join([*assignments, command])
            result = subprocess.run(["sh", "-c", script], cwd=tmp_path, env=environment, **streams)
            assert result.returncode == expected.startswith("amxgen: "), (command, result.stdout)
            if command.startswith("ls"):
                assert sorted(result.stdout.split()) == sorted(expected.split())
            else:
                pattern = re.escape(expected).replace(re.escape("...\n"), ".*").replace(re.escape("..."), ".*")
                progress_aside = re.sub(r"^(.*: \d+ tasks|wrote .*\.html)\n", "", result.stdout, flags=re.MULTILINE)
                assert re.fullmatch(pattern, progress_aside, re.DOTALL), (command, result.stdout)
            if re.match(r"[A-Z]+=", command):
                assignments.append(command)
        return [command for command, _ in steps]

    return run
