"""Follows the architecture page's two steps on a copy of the package, and uses the new form."""

import gzip
import json
import os
import re
import shutil
from pathlib import Path
from random import Random

import pytest

import amxgen as package

PAGE = (Path(__file__).parents[2] / "docs/architecture.md").read_text(encoding="utf-8")
SWITCH = "    case MAC16:"
MOVE = 1 << 63 | 3 << 27


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """The environment in which commands use the copy."""
    root = tmp_path_factory.mktemp("extended")
    copy = shutil.copytree(Path(package.__file__).parent, root / "amxgen", ignore=shutil.ignore_patterns("generated"))
    python, c = (re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1] for language in ("python", "c"))
    (copy / "isa/forms/fma.py").write_text(python)
    emulator = copy / "machine/emulator.c"
    emulator.write_text(emulator.read_text(encoding="utf-8").replace(SWITCH, c + SWITCH), encoding="utf-8")
    return os.environ | {"PYTHONPATH": str(root)}


def test_the_new_form_is_timed_retuned_and_proved(amxgen, extended, tmp_path):
    random = Random(1)
    moves = (f"fma32 {MOVE | random.getrandbits(7) << 41 | random.getrandbits(9) << 10:#x}" for _ in range(20))
    loads = (f"ldx {n << 56 | 0x1000 + 64 * n:#x}" for n in range(8))
    (tmp_path / "moves.txt").write_text("\n".join(["set", *loads, *moves, "stz 0x2000", "clr"]))
    assert amxgen("analyze", "moves.txt", "--soc", "m1").returncode == 2
    assert "fma32_move" in amxgen("analyze", "moves.txt", "--soc", "m1", env=extended).stdout
    buffers = "--arg", "out:64:output@0x2000", "--arg", "a:512:input@0x1000"
    result = amxgen("retune", "moves.txt", "--soc", "m1", *buffers, "--effort", "quick", "--json", env=extended)
    assert json.loads(result.stdout)["equivalence"]["status"] == "proved"
    assert "fma32 z[0].32b" in (tmp_path / "generated/m1/moves_retuned.S").read_text(encoding="utf-8")


def test_both_of_its_texts_pass_the_conformance_vectors(amxgen, extended, shared, tmp_path):
    header, *rows = gzip.decompress((shared / "amx/vectors.csv.gz").read_bytes()).decode().split()
    fixed = 1 << 63 | 1 << 61 | 7 << 27
    own = [row for row in rows if row.split(",")[1] == "12" and int(row.split(",")[2], 16) & fixed == MOVE]
    (tmp_path / "own.csv").write_text("\n".join([header, *own]))
    report = json.loads(amxgen("conformance", "own.csv", "--json", env=extended).stdout)
    assert report["passed"] == len(own) > 20
