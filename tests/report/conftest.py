import json
import shutil

import pytest

from amxgen import api

SOURCE = '''\
from amxgen.dsl import kernel, outer


@kernel
def gram(k):
    """out = aᵀ·b </script></template><img src=x onerror="window.hacked=1"> [bold]{{ 7 * 7 }} &amp; <!--"""
    out, a, b = k.output("out", 4, 32, 32), k.input("a", 4, 200, 32), k.input("b", 200, 32)
    k.spec(lambda a, b: a.transpose(0, 2, 1) @ b)
    passes = k.choice("passes", "<i>two</i>", "one")
    for n in k.loop(4):
        for _ in range(1 if passes == "one" else 2):
            sums = k.tile()
            for i in k.loop(200):
                sums += outer(a[n, i], b[i])
            for r in k.loop(32):
                out[n, r] = sums[r]
'''


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """A user's folder, with gram.py and what was generated from it."""
    folder = tmp_path_factory.mktemp("mes noyaux à moi")
    (folder / "gram.py").write_text(SOURCE, encoding="utf-8")
    api.generate(folder / "gram.py", folder / "generated", effort="quick")
    return folder


@pytest.fixture
def project(original, tmp_path, monkeypatch):
    """A copy to spoil, as the current folder."""
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(original, tmp_path, dirs_exist_ok=True)


@pytest.fixture
def results_file(tmp_path):
    """Writes a made-up harness run in which one record took 12,345 cycles."""

    def write(record, *, name="run.json", chip="Apple M1", emulated=False, unit="cycles", **changes):
        timing = {"median": 12345, "low": 12300, "high": 12400, "samples": 31, "dropped": 0}
        entry = {"name": record.kernel, "target": record.soc, "digest": record.digest, "verdict": "right", "detail": ""}
        machine = {"chip": chip, "model": "", "system": "", "family": "", "generation": record.generation}
        document = {
            "format": "amxgen-results",
            "version": 1,
            "emulated": emulated,
            "machine": machine | {"asked_for_performance_cores": True, "dit": True},
            "clock": {"unit": unit, "source": "", "tells_core_types": True},
            "emulator": {"instructions": 1, "mismatches": 0, "detail": ""},
            "kernels": [entry | {"timings": {"raw": timing}} | changes],
            "kems": [],
            "microbenchmarks": [],
        }
        (tmp_path / name).write_text(json.dumps(document))
        return tmp_path / name

    return write
