"""The commands on a machine that is short of address space, interrupted, or holding files in another encoding."""

import os
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import unicorn

from amxgen import api
from amxgen.machine import cpu
from lines import line_of

CASES = Path(__file__).parents[1] / "cases"
BUFFERS = "--arg out:2048:output --arg a:2048:input --arg b:2048:input --arg work:4096:scratch"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="macOS has no such cap, and no such file names")


def _run(folder, *arguments, **options):
    command = [sys.executable, "-m", "amxgen", *arguments]
    result = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=False, **options)
    assert "Traceback" not in result.stderr, result.stderr
    return result


@on_linux
def test_the_commands_that_start_unicorn_work_in_4_gb_of_address_space(tmp_path):
    shutil.copy(CASES / "blend.py", tmp_path)
    for command in (
        "generate blend.py --soc m3 --no-cache",
        "selftest blend.py",
        "audit blend.py --strict",
        f"retune generated/m3/blend.S --symbol amx_blend_m3 --soc m1 --name again --effort quick {BUFFERS}",
    ):
        capped = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_AS, (4 * 10**9, 4 * 10**9))}
        result = _run(tmp_path, *command.split(), **capped)
        assert result.returncode == 0, (command, result.stderr)


@pytest.mark.parametrize("job", [api.selftest, api.audit])
@pytest.mark.parametrize("error", [unicorn.UcError(unicorn.UC_ERR_NOMEM), OSError(12, "Cannot allocate memory")])
def test_if_unicorn_cannot_start_the_kernel_is_not_blamed(monkeypatch, job, error):
    def refuse():
        raise error

    monkeypatch.setattr(cpu, "_start_unicorn", refuse)
    with pytest.raises(api.ToolError, match="cannot start Unicorn"):
        job("saber_inner_2", soc="m1")


@pytest.mark.parametrize("module", ["typer", "amxgen.errors", "numpy", "pydantic", "amxgen.dsl"])
def test_ctrl_c_during_an_import_ends_quietly(tmp_path, module):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, sys\n"
        f"sys.addaudithook(lambda event, said: event == 'import' and said[0] == {module!r} and os.kill(os.getpid(), 2))"
    )
    foreground = {"preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    result = _run(tmp_path, "list", env=os.environ | {"PYTHONPATH": str(tmp_path)}, **foreground)
    assert (result.returncode, result.stdout, result.stderr.strip()) == (130, "", "")


@on_linux
def test_names_that_are_not_utf_8(tmp_path):
    (folder := tmp_path / os.fsdecode(b"donn\xe9es")).mkdir()
    shutil.copy(CASES / "spec_edit.py", folder / (name := os.fsdecode(b"caf\xe9.py")))
    for command in ("generate --soc m1 --effort quick", "generate --check --soc m1", "audit", "compare --html p.html"):
        result = _run(folder, *command.split(), name)
        assert result.returncode == 0, (command, result.stderr)
    line = line_of(folder / name, "o[0:32] =")
    assert f"caf\\udce9.py:{line}" in (folder / "generated/m1/inc.S").read_text(encoding="utf-8")
    assert _run(folder, "show", os.fsdecode(b"absent\xff.py")).returncode == 2


@pytest.mark.parametrize("first_line", [b"# coding: latin-1\n# caf\xe9", b"\xef\xbb\xbf# caf\xc3\xa9"])
def test_show_reads_a_kernel_file_as_python_does(tmp_path, first_line):
    (tmp_path / "inc.py").write_bytes(first_line + b"\n" + (CASES / "spec_edit.py").read_bytes())
    result = _run(tmp_path, "show", "inc.py", env=os.environ | {"PYTHONIOENCODING": "utf-8"})
    assert (result.returncode, "# café" in result.stdout) == (0, True)
