"""The cache only saves time. An edited source is checked again, and a damaged entry is rebuilt."""

import os
import shutil
from pathlib import Path

import pytest

from amxgen import api, cache
from amxgen.workflows import generate

CASES = Path(__file__).parents[1] / "cases"
QUICK = {"soc": "m1", "effort": "quick"}
BLEND = ("blend.py", "--soc", "m1", "--jobs", 1)
TABLE = """\
from amxgen.dsl import kernel

@kernel
def offset(k):
    o, a = k.output("o", 32), k.input("a", 32)
    k.spec(lambda a: a + 5)
    table = [5] * 32
    o[0:32] = a[0:32] + k.constant(table)
"""


def test_an_unchanged_kernel_is_neither_scheduled_nor_tested_again(tmp_path, monkeypatch):
    first = api.generate(CASES / "spec_edit.py", tmp_path, **QUICK)
    monkeypatch.setattr(generate, "conclude", None)
    monkeypatch.setattr(generate, "self_test", None)
    assert api.generate(CASES / "spec_edit.py", tmp_path, **QUICK) == first


@pytest.mark.parametrize("wrong", ["np.where(a == 0, 0, a + 1)", "np.where(a == 65535, 1, a + 1)", "a + 2"])
def test_an_edited_specification_is_not_passed_from_the_cache(tmp_path, wrong):
    source = tmp_path / "spec_edit.py"
    source.write_text(text := (CASES / source.name).read_text().replace("\n\n\n", "; import numpy as np\n\n\n"))
    api.generate(source, tmp_path / "out", **QUICK)
    source.write_text(text.replace("lambda a: a + 1", f"lambda a: {wrong}"))
    with pytest.raises(api.CheckError, match=r"o\[\d+\] is"):
        api.generate(source, tmp_path / "out", **QUICK)


def test_nor_is_one_that_lives_in_another_module(tmp_path):
    text = (CASES / "spec_edit.py").read_text().replace("\n\n\n", "; from meant import result\n\n\n")
    (tmp_path / "inc.py").write_text(text.replace("lambda a: a + 1", "result"))
    (tmp_path / "meant.py").write_text("def result(a):\n    return a + 1\n")
    api.generate(tmp_path / "inc.py", tmp_path / "out", **QUICK)
    (tmp_path / "meant.py").write_text("def result(a):\n    return (a + 1) * (a != 0)\n")
    with pytest.raises(api.CheckError, match="specification gives 0"):
        api.generate(tmp_path / "inc.py", tmp_path / "out", **QUICK)


def test_nor_is_a_change_to_one_lane_of_a_constant(tmp_path):
    (tmp_path / "offset.py").write_text(TABLE)
    api.generate(tmp_path / "offset.py", tmp_path / "out", **QUICK)
    (tmp_path / "offset.py").write_text(TABLE.replace("[5] * 32", "[5] * 32; table[16] = 6"))
    with pytest.raises(api.CheckError, match=r"o\[16\] is"):
        api.generate(tmp_path / "offset.py", tmp_path / "out", **QUICK)


def _replaced_by_a_folder(path):
    path.unlink()
    (path / "inside").mkdir(parents=True)


@pytest.mark.parametrize(
    "damage",
    [
        lambda path: path.write_bytes(b"contemt"),
        lambda path: path.write_bytes(b""),
        lambda path: path.chmod(0o600),
        lambda path: Path(f"{path}.sha256").unlink(),
        lambda path: [shutil.copy(f"{path.parent}/other{end}", f"{path}{end}") for end in ("", ".sha256")],
        _replaced_by_a_folder,
    ],
    ids=["one byte", "empty", "not executable", "no seal", "another entry with its seal", "a folder"],
)
def test_a_damaged_entry_is_made_again_in_its_place(tmp_path, monkeypatch, damage):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cache.write("kind/other", b"something else")
    damage(path := cache.write("kind/entry", b"content"))
    assert cache.file("kind/entry", lambda made: made.write_bytes(b"content")) == path
    assert (cache.read("kind/entry"), os.access(path, os.X_OK)) == (b"content", True)


def _files(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("blend.*")}


def test_commands_are_right_whatever_has_happened_to_the_cache(amxgen, tmp_path):
    shutil.copy(CASES / "blend.py", tmp_path)
    environment = os.environ | {"XDG_CACHE_HOME": str(folder := tmp_path / "cache")}

    def generated(out):
        assert amxgen("generate", *BLEND, "--effort", "quick", "--out", out, env=environment).returncode == 0
        return _files(tmp_path / out)

    right = generated("generated")
    (schedule,) = folder.glob("amxgen/schedules/*.json")
    assert "#128" in schedule.read_text()
    schedule.write_text(schedule.read_text().replace("#128", "#120"))
    built = [path for path in folder.glob("amxgen/native/*/*") if path.suffix != ".sha256"]
    assert {path.suffix for path in built} - {".o"}
    for path in built:
        os.truncate(path, 100)
    assert generated("again") == right
    assert amxgen("audit", *BLEND, "--strict", env=environment).returncode == 0


def test_a_cache_that_cannot_be_written_leaves_no_other_trace(amxgen, tmp_path):
    shutil.copy(CASES / "blend.py", tmp_path)
    (temporary := tmp_path / "temporary").mkdir()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "blend.py"), "TMPDIR": str(temporary)}
    result = amxgen("generate", "blend.py", "--effort", "quick", "--jobs", 2, env=environment)
    assert (result.returncode, list(temporary.iterdir())) == (0, [])
