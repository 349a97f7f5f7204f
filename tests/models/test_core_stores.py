"""`analyze` prices an AMX load that follows a store by the core, and warns of it."""

import json
import shutil
from pathlib import Path

import pytest

from amxgen.machine.amx_code import load_code
from amxgen.models import M1
from amxgen.workflows.analyze import analyze

CASES = Path(__file__).parents[1] / "cases" / "existing_code"


def test_staging_through_one_line(amxgen):
    arguments = ("analyze", CASES / "staging.c", "--soc", "m1", "--arg", "line:64", "--arg", "out:64")
    report = json.loads(amxgen(*arguments, "--json").stdout)
    assert report["cycles"] == pytest.approx(64 * 100, rel=0.01)
    assert (report["bottleneck"], report["core_store_cycles"] > 5000) == ("store by the core", True)
    assert report["core_store_waits"] == [
        {"load": "staging.c:6", "store": "staging.c:5", "same_line": True, "loads": 64, "latency": 100}
    ]
    text = amxgen(*arguments).stdout
    assert "Warning: staging.c:6: this AMX load follows a core store to the same line" in text
    assert "That happens 64 times, and the load waits up to 100 cycles each time." in text


def test_a_single_wait_is_not_counted(amxgen, tmp_path):
    source = (CASES / "staging.c").read_text(encoding="utf-8")
    (tmp_path / "once.c").write_text(source.replace("< 64", "< 1"), encoding="utf-8")
    result = amxgen("analyze", "once.c", "-I", CASES, "--soc", "m1", "--arg", "line:64", "--arg", "out:64")
    assert "The load waits up to 100 cycles.\n" in result.stdout


@pytest.mark.parametrize(
    ("body", "waits"),
    [
        ("OP(MAC16, 0); b[0] = 1; OP(LDX, a); OP(LDX, a + 64);", [(False, 1)]),
        ("OP(MAC16, 0); a[70] = 1; b[0] = 1; OP(4, a + 8);", [(True, 1)]),
        ("a[0] = a[64] = 1; OP(LDY, a); OP(LDY, a + 64);", [(True, 1)]),
        ("b[0] = 1; OP(LDX, a); OP(MAC16, 0);", []),
        ("OP(LDX, a); b[0] = 1; OP(STX, a);", []),
    ],
)
def test_which_stores_count(tmp_path, body, waits):
    shutil.copy(CASES / "op.h", tmp_path)
    (tmp_path / "f.c").write_text(f'#include "op.h"\nvoid f(volatile char *a, volatile char *b) {{ {body} }}\n')
    analysis = analyze(load_code(tmp_path / "f.c", M1.generation, None, ["a:128", "b:64"]), M1)
    assert [(wait.same_line, wait.loads) for wait in analysis.core_store_waits] == waits
    assert (analysis.core_store_cycles > 0) == bool(waits)
