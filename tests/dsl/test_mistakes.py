"""Each mistake is reported at the author's own line, which these tests mark with a comment."""

import textwrap

import numpy as np
import pytest

from amxgen.errors import InputError
from amxgen.ir.definedness import check_definedness
from amxgen.workflows.catalogue import find_kernel, find_kernels
from lines import line_of

HEAD = """\
from amxgen.dsl import *

@kernel
def mine(k):
    out, a = k.output("out", 4, 32), k.input("a", 4, 32)
    k.spec(lambda a: a)
"""

MISTAKES = {
    "a carry from an unwritten byte": (
        "t, s = k.tile(), k.scratch(64, dtype=u8)\n"
        "low = s.at(0).first(1)  # here\n"
        "t[0] = low.reinterpret(u16)\n"
        "t += outer(a[0], a[0])\n"
        "for i in k.loop(4):\n    out[i] = t[0].reinterpret(u8).last(63).reinterpret(u16)",
        "before it is written",
    ),
    "subscript": ("out[0] = a[4]  # here", "out of bounds"),
    "subscript in a loop": ("for i in k.loop(4):\n    out[i] = a[i + 1]  # here", "reaches 4"),
    "past the slack": ("out[0] = a.at(129)  # here", "out of bounds"),
    "before the start": ("out.put(-1, a[0])  # here", "out of bounds"),
    "window": ("out[0] = window([a[0], a[1]], 33)  # here", "out of bounds"),
    "row": ("k.tile()[32] = a[0]  # here", "out of bounds"),
    "unwritten scratch": (
        "t = k.scratch(32)\nout[:, :].reshape(128)[:] = [t.at(0)] * 4  # here",
        "before it is written",
    ),
    "unwritten row": (
        "t = k.tile(cleared=False)\nfor i in range(4):\n    out[i] = t[i]  # here",
        "before it is written",
    ),
    "slack reaches the output": ("for i in k.loop(4):\n    out[i] = a.at(32 * i + 1)  # here", "past the end"),
    "short vector": ("out[0] = a[0, :16]  # here", "wrong shape"),
    "short target": ("out[0, :16] = a[0]  # here", "wrong shape"),
    "element": ("out[0] = a[0, 0]  # here", "takes a slice"),
    "lane width": ("out[0] = a[0].reinterpret(u8)  # here", "16-bit lanes"),
    "if on an index": ("for i in k.loop(4):\n    if i == 0:  # here\n        pass", "loop index"),
    "list by an index": ("for i in k.loop(2):\n    out[i] = [a[0], a[1]][i]  # here", "loop index"),
    "if on data": ("if a[0]:  # here\n    pass", "with data"),
    "index by data": ("out[0] = a[a[0]]  # here", "with data"),
    "index squared": ("for i in k.loop(2):\n    out[i * i] = a[0]  # here", "only by a constant"),
    "index after its loop": ("for i in k.loop(2):\n    pass\nout[i] = a[0]  # here", "after its loop"),
    "value after its loop": ("for i in k.loop(2):\n    v = a[i] + 1\nout[0] = v  # here", "after that loop"),
    "break": ("for i in k.loop(4):  # here\n    out[i] = a[i]\n    break", "left early"),
    "store to an input": ("a[0] = a[1]  # here", "is an input"),
    "name for C": ("k.input('int', 32)  # here", "cannot name"),
    "name for C++": ("k.input('compl', 32)  # here", "cannot name"),
    "32-bit sum": ("a[0].reinterpret(i32) + 1  # here", "For a bias, set the tile's rows"),
    "32-bit product": ("t, v = k.tile(i32), a[0].reinterpret(i32)\nt += outer(v, v)  # here", "8- or 16-bit lanes"),
    "bitwise": ("out[0] = a[0] & 7  # here", "no division or bitwise logic"),
    "number stored": ("out[0] = 0  # here", "k.constant"),
    "float ways": ("out[0] = a[0].interleave(4 / 2)  # here", "must be an integer"),
    "float bits": ("out[0] = lookup(a[0], a[1], bits=8 / 2)  # here", "must be an integer"),
    "exit": ("raise SystemExit  # here", "SystemExit"),
    "scratch limit": ("k.scratch(1 << 18)  # here", "limit is 262,144"),
    "endless": ("for i in k.loop(1 << 20):\n    for j in k.loop(1 << 20):\n        a.at(0)  # here", "more than"),
    "python error": ("out[0] = missing  # here", "NameError"),
    "syntax": ("out[0] = = 1  # here", "syntax error"),
}


def write(tmp_path, body):
    text = HEAD + textwrap.indent(body, "    ") + "\n"
    path = tmp_path / "mine.py"
    path.write_text(text)
    return path, next((n for n, line in enumerate(text.splitlines(), 1) if line.endswith("# here")), None)


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_names_its_line_and_cause(tmp_path, name):
    body, cause = MISTAKES[name]
    path, line = write(tmp_path, body)
    with pytest.raises(InputError, match=cause) as raised:
        check_definedness(find_kernel(str(path)).trace())
    assert str(raised.value).startswith(f"{path}:{line}: ")


def test_an_output_that_is_never_written_is_named(tmp_path):
    path, _ = write(tmp_path, "for i in k.loop(3):\n    out[i] = a[i]")
    with pytest.raises(InputError, match=rf"mine.py:{line_of(HEAD, 'k.output')}: .*out\[3\]\[0\] is never written"):
        check_definedness(find_kernel(str(path)).trace())


def test_a_specification_that_exits_is_a_mistake(tmp_path):
    path, line = write(tmp_path, "out[0] = a[0]\nk.spec(lambda a: __import__('sys').exit())  # here")
    with pytest.raises(InputError, match=f"mine.py:{line}: the specification raised SystemExit"):
        find_kernel(str(path)).trace().expected({"a": np.zeros((4, 32))})


def test_a_kernel_that_stores_nothing_is_refused(tmp_path):
    with pytest.raises(InputError, match=f"mine.py:{line_of(HEAD, '@kernel')}: mine stores nothing"):
        find_kernel(str(write(tmp_path, "pass")[0])).trace()


def test_slack_may_be_read_if_it_is_masked_off(tmp_path):
    path, _ = write(tmp_path, "for i in k.loop(4):\n    out[i] = a.at(32 * i + 1).first(31)")
    kernel = find_kernel(str(path)).trace()
    assert check_definedness(kernel) is None


def test_a_file_without_kernels_and_a_name_used_twice_are_refused(tmp_path):
    (tmp_path / "empty.py").write_text("x = 1\n")
    with pytest.raises(InputError, match="no kernel in this file"):
        find_kernel(str(tmp_path / "empty.py"))
    path, _ = write(tmp_path, "pass")
    (tmp_path / "twin.py").write_text(path.read_text())
    with pytest.raises(InputError, match="also taken"):
        find_kernels([str(path), str(tmp_path / "twin.py")])


def test_a_size_outside_the_range_is_refused_with_the_range():
    with pytest.raises(InputError, match="from 2 to 2048, not 2049"):
        find_kernel("ntru_mul_2049")
