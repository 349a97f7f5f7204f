"""The help of each command is in a user's terms, and is not cut off."""

import re

import pytest
from typer.testing import CliRunner

from amxgen.cli.app import app

COMMANDS = ["", "harness", "harness build", "harness run", *(one.name for one in app.registered_commands)]


def help_of(command, flag="--help"):
    result = CliRunner().invoke(app, [*command.split(), flag], prog_name="amxgen", terminal_width=78)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.mark.parametrize("command", COMMANDS)
def test_the_short_flag_prints_the_same_help(command):
    assert help_of(command, "-h") == help_of(command)


@pytest.mark.parametrize("command", COMMANDS)
def test_no_python_type_or_doubled_bracket_is_shown(command):
    assert not re.findall(r"<(?:list|str|int|float|[Pp]ath)\b|\[\[|[{}]|\.\.\.\]\.\.\.", help_of(command))


@pytest.mark.parametrize(
    ("command", "arguments"),
    [("audit", "[KERNEL|FILE.py]..."), ("analyze", "FILE..."), ("kat", "[SCHEME]"), ("new", "NAME")],
)
def test_the_usage_line_and_the_list_of_arguments_agree(command, arguments):
    text = help_of(command)
    assert text.startswith(f"Usage: amxgen {command} [OPTIONS] {arguments}\n")
    assert f"Arguments:\n  {arguments}  " in text


@pytest.mark.parametrize("group", ["", "harness"])
def test_no_summary_is_cut_off(group):
    assert "..." not in help_of(group).split("Commands:")[1]
