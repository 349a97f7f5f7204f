"""`amxgen.api`, and the code in its page of the manual."""

import re
from pathlib import Path

import numpy as np
import pytest

from amxgen import api
from amxgen.dsl import i8, kernel
from amxgen.models import M3
from amxgen.models.file import load_model
from lines import line_of

PAGE = (Path(__file__).parents[2] / "docs/python-api.md").read_text()


@kernel(n=(64, 128))
def double(k, n):
    out, a = k.output("out", n, dtype=i8), k.input("a", n, dtype=i8)
    k.spec(lambda a: 2 * a + (a < 0))
    for i in k.loop(0, n, 64):
        k.watch("a", a[i : i + 64])
        out[i : i + 64] = a[i : i + 64] + a[i : i + 64]


def test_the_manuals_example_runs(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], {})
    assert re.fullmatch(r"m1 [\d.]+ modelled .*\nm3 [\d.]+ modelled .*\n", capsys.readouterr().out)


def test_the_manual_names_everything_public():
    assert [name for name in api.__all__ if not re.search(rf"`{name}[`(]", PAGE)] == []


def test_run_keeps_watched_values():
    result = api.run(double(n=128), {"a": range(128)})
    assert result.mismatch is None
    assert [int(one[0]) for one in result.watched["a"]] == [0, 64]
    assert np.array_equal(result.outputs["out"], result.expected["out"])


def test_run_names_the_first_wrong_element_and_its_line():
    result = api.run(double(n=64), {"a": [0] * 5 + [255] * 59})  # 255 wraps to -1, for the specification too
    place, _, cause = result.mismatch.partition(": ")
    assert place == f"{__file__}:{line_of(Path(__file__), 'out[i : i + 64] =')}"
    assert re.search(r"out\[5\]\D+-2\D+-1\b", cause)
    assert result.watched["a"][0][5] == -1


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.run(double, {"a": range(64)}), "takes the sizes: n"),
        (lambda: api.run(double(n=64), {"a": range(63)}), "shape"),
        (lambda: api.run(double(n=64), {"b": range(64)}), "takes the inputs a"),
        (lambda: api.find("nothing.py"), "no such file"),
        (lambda: api.generate("ntru_mul_509", effort="quik"), "did you mean 'quick'"),
    ],
)
def test_bad_arguments_raise_input_errors(call, message):
    with pytest.raises(api.InputError, match=message):
        call()


def test_a_failed_self_test_is_returned(project):
    assembly = project / "generated/m3/gram.S"
    assembly.write_text("".join(line for line in assembly.read_text().splitlines(True) if " stz " not in line))
    good, bad = api.selftest("gram.py")
    assert (good.soc, good.failure) == ("m1", None)
    assert "wrong result" in str(bad.failure)


def test_a_written_model_is_the_built_in_one(tmp_path):
    api.write_model("M3", str(tmp_path / "mine.json"))
    assert load_model(tmp_path / "mine.json") == M3
