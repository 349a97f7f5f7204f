"""Finds a line by its text, so that a test of a message's line number still passes when the line moves."""

from pathlib import Path


def line_of(source, words):
    """The number of the first line that has these words, in a text or a file."""
    text = source.read_text(encoding="utf-8") if isinstance(source, Path) else source
    return text.count("\n", 0, text.index(words)) + 1
