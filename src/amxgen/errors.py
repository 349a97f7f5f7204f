"""Defines the three ways in which a command can fail, each with its exit status."""

from collections.abc import Iterable
from difflib import get_close_matches

INTERRUPTED = 130
"""The exit status after Ctrl-C."""


class AmxgenError(Exception):
    """A failure whose message is meant for the user, without a traceback."""

    exit_status: int


class CheckError(AmxgenError):
    """A check ran, and what it checked is wrong."""

    exit_status = 1


class InputError(AmxgenError):
    """The user's file or argument is at fault. The message starts with `file:line: ` where there is one."""

    exit_status = 2


class ToolError(AmxgenError):
    """amxgen or a tool beneath it failed, which says nothing about the input."""

    exit_status = 3


def unknown_name(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a misspelt name, with the nearest real one."""
    nearest = get_close_matches(name.lower(), list(known), n=1, cutoff=0)
    return InputError(f"unknown {kind} {name!r}" + (f"; did you mean {nearest[0]!r}?" if nearest else ""))
