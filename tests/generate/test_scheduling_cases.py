"""Source that is written naturally, and what `generate` makes of it without annealing. All cycles are modelled."""

import json
from pathlib import Path

import numpy as np
import pytest

from amxgen import api
from amxgen.codegen.plans import FIRST_PLAN, Effort
from amxgen.dsl import i16, i32, kernel, outer
from amxgen.models import M1, M3
from building import record_of, self_tested

CASES = Path(__file__).parents[1] / "cases" / "scheduling"


@pytest.mark.parametrize(("model", "most", "stages"), [(M1, 7200, {"modulo"}), (M3, 5300, {"modulo", "forwarding"})])
def test_a_transform_with_its_reductions_in_loops_of_their_own(model, most, stages):
    """Each stage's answer is checked against the specification, and one that fails leaves a note."""
    source = api.find(f"{CASES / 'mlkem_ntt.py'}:mlkem_ntt32").trace()
    record = record_of(source, FIRST_PLAN, model, Effort.NORMAL, anneal=False)
    assert not record.search.notes
    gains = record.search.gains
    assert record.figures.cycles <= most
    assert record.figures.code_bytes <= 24 * 1024
    assert {stage for stage, saved in gains.items() if saved > 0} >= stages
    assert sum(gains.values()) == pytest.approx(record.figures.clean_cycles - record.figures.cycles)


def test_a_reduction_straight_from_a_tile_that_fills_z_is_fast_at_quick_effort(tmp_path):
    for record in api.generate(f"{CASES / 'cliff.py'}:direct", tmp_path, effort="quick"):
        assert record.figures.cycles < 400
        assert (record.scratch_bytes, record.search.notes) == (0, [])


def test_a_sum_that_finds_no_row_gets_a_warning_with_its_line():
    @kernel
    def crowded(k):
        out, a = k.output("out", 3, 32, dtype=i16), k.input("a", 32, dtype=i16)
        k.spec(lambda a: np.stack([a[0] * a * a, a[0] * a, a[1] * a]))
        tile = k.tile(i32, factors=i16)
        tile += outer(a, a)
        out[0] = tile.narrow(0, i16) * a
        tile += outer(a, k.constant(0, i16))
        out[1], out[2] = tile.narrow(0, i16), tile.narrow(1, i16)

    (note,) = self_tested(crowded().trace(), FIRST_PLAN, M1).search.notes
    assert note.startswith("test_scheduling_cases.py:") and "tiles fill Z here" in note


def test_no_anneal_leaves_that_stage_out_and_is_remembered(amxgen, tmp_path):
    source = f"{CASES / 'cliff.py'}:staged"
    assert amxgen("generate", source, "--soc", "m1", "--out", tmp_path, "--no-anneal").returncode == 0
    plain = json.loads((tmp_path / "m1" / "staged.schedule.json").read_text())
    assert plain["search"]["anneal"] is False
    assert not [outcome for outcome in plain["search"]["solver"] if "annealing" in outcome]
    assert plain["figures"]["cycles"] > 1.05 * plain["figures"]["lower_bound"]  # so the annealer would have run
    assert plain["search"]["gains"]["forwarding"] > 0 == plain["scratch_bytes"]
    (tmp_path / "m1" / "staged.S").write_text("edited")
    assert "--no-anneal" in amxgen("generate", source, "--soc", "m1", "--out", tmp_path, "--check").stdout
