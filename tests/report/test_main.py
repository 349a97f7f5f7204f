"""What the `amxgen` program does for every command."""

import os
import sys

import pytest

from amxgen.cli import app
from amxgen.workflows import browse


def test_a_report_prints_in_an_ascii_locale(amxgen):
    result = amxgen("show", "ntru_mul_509", env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert (result.returncode, "\\xb7" in result.stdout) == (0, True)


def test_a_bug_in_amxgen_is_not_a_failed_check(monkeypatch):
    monkeypatch.setattr(browse, "entries", None)
    monkeypatch.setattr(sys, "argv", ["amxgen", "list"])
    with pytest.raises(SystemExit) as ended:
        app.main()
    assert ended.value.code == 3


def test_a_failure_of_the_system_is_one_line(monkeypatch, capsys):
    def full(*_, **__):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(browse, "entries", full)
    monkeypatch.setattr(sys, "argv", ["amxgen", "list"])
    with pytest.raises(SystemExit) as ended:
        app.main()
    assert (ended.value.code, capsys.readouterr().err) == (3, "amxgen: [Errno 28] No space left on device\n")
