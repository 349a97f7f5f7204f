"""The README's example runs as printed, and the output and the assembly that it shows are real."""

from pathlib import Path

import pytest

README = (Path(__file__).parents[2] / "README.md").read_text(encoding="utf-8")


def test_the_example(blocks, console, tmp_path):
    (_, kernel), (_, session), (_, assembly) = (block for block in blocks(README) if block[0] != "sh")
    (tmp_path / "matmul.py").write_text(kernel, encoding="utf-8")
    assert console(session)[0] == "amxgen generate matmul.py"
    assert assembly in (tmp_path / "generated/m1/matmul.S").read_text(encoding="utf-8")


@pytest.mark.parametrize("session", ["$ echo 298 cycles\n297 ...\n", "$ ls\nmatmul.S\n", "$ false\n"])
def test_a_session_that_is_not_real_fails(console, session):
    with pytest.raises(AssertionError):
        console(session)
