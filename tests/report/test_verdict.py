"""Which SoC is faster, and the causes that add up to the difference."""

import json
from dataclasses import replace

import pytest

from amxgen import api
from amxgen.codegen.outputs import SHIPPED
from amxgen.models import M1, MEANINGS, Cause, Spread, save_model
from amxgen.models.attribution import FEATURES
from amxgen.report import terms
from amxgen.report.compare import as_json
from amxgen.report.verdict import causes, caveats, headline, tally
from amxgen.report.words import rounded


@pytest.fixture(scope="module")
def sampler():
    return api.compare("frodo_sample_640", SHIPPED)


def taking(side, cycles, **changes):
    return replace(side, scheduled=replace(side.scheduled, cycles=cycles), **changes)


def test_every_parameter_belongs_to_one_feature_and_every_term_is_explained():
    assert sorted(name for names in FEATURES.values() for name in names) == sorted(MEANINGS)
    assert terms.FEATURES.keys() == FEATURES.keys()
    assert {cause.value for cause in Cause} - terms.WAITS.keys() == {"port"}  # which is always named


@pytest.mark.parametrize("kernel", ["frodo_sample_640", "gemm_f32_64", "saber_inner_2", "frodo_transpose_640"])
def test_the_causes_add_up_to_the_difference(kernel):
    [entry] = json.loads(as_json([api.compare(kernel, SHIPPED)]))["kernels"]
    m1, m3 = (rounded(entry["socs"][soc]["modelled"]["scheduled"]["cycles"]) for soc in ("m1", "m3"))
    changes = [cause["modelled_change"] for cause in entry["causes"]]
    assert sum(changes) == m3 - m1 != 0
    assert all(changes) and len(changes) <= 6


def test_the_chips_features_end_at_the_first_code_on_the_second_chip(sampler):
    m1, m3 = sampler.sides
    *features, code = causes(m1, m3)
    assert m1.scheduled.cycles + sum(share.change for share in features) == m1.elsewhere[0].cycles
    assert (features[0].title, code.title) == ("Row port", "M3's own code")
    assert features[0].evidence == "In the models, M3 has one and M1 has none."
    assert any("13 on M1, 20 on M3 (fitted" in share.evidence for share in features)


def test_fractions_of_a_cycle_add_up_as_they_are_printed(sampler):
    m1, m3 = sampler.sides
    steps = [step._replace(cycles=cycles) for step, cycles in zip(m1.steps_to["m3"], (99.96, 60.24), strict=False)]
    shares = causes(taking(m1, 100.6, steps_to={"m3": steps}), taking(m3, 60.16))
    assert [share.change for share in shares] == [-1, -39.8]


def test_the_headline_names_the_faster_chip_or_a_tie(sampler):
    m1, m3 = sampler.sides
    assert headline([taking(m1, 800), taking(m3, 600)]).startswith(
        "M3 is faster, as modelled: a call takes 200 cycles (25.0%)"
    )
    assert headline([taking(m1, 9999), taking(m3, 10_000)]).startswith(
        "M1 is faster, as modelled: a call takes 1 cycle (under"
    )
    assert headline([taking(m1, 600.2), taking(m3, 599.9)]).startswith("M1 and M3 are equally fast")
    assert headline([taking(m3, 600)]) == "M3 takes 600 cycles a call, as modelled."
    tied = replace(sampler, sides=[taking(m1, 600), taking(m3, 600)])
    assert "3 kernels" in (words := tally([sampler, tied, sampler, replace(sampler, sides=[m1])]))
    assert words.endswith("M3 takes the fewest cycles on 2 and there is a tie on 1.")
    assert "M3 and M3 take the fewest" in tally([replace(sampler, sides=[m1, m3, m3])])


def test_it_says_when_the_models_cannot_settle_the_order(sampler):
    m1, m3 = sampler.sides
    for high, overlap in (700, False), (900, True):
        sides = [replace(m1, spread=Spread(800, 850)), replace(m3, spread=Spread(640, high))]
        assert ("overlap" in caveats(sides)[0]) == overlap


def test_a_kernel_without_extracts_is_told_what_its_stores_wait_for_and_that_it_was_made_in_haste(project):
    m1, m3 = api.compare("gram.py").sides
    assert not m1.scheduled.counts.extrh + m1.scheduled.counts.extrv
    [share] = [one for one in causes(m1, m3) if one.title == "Moving results out of Z"]
    assert "stored" in share.explanation and "leave Z: 10 on M1, 6 on M3" in share.evidence
    assert "M1 and M3 was made with --effort quick" in " ".join(caveats([m1, m3]))
    assert (
        "not due to the chip"
        in causes(m1, taking(m3, 10_000, record=m3.record.model_copy(update={"code": m3.record.code[:1]})))[
            -1
        ].explanation
    )


def test_three_chips_have_one_winner_and_causes_for_each_pair(project):
    save_model(replace(M1.with_values(outer_cycles=2, accumulate_latency=2), name="fast"), project / "fast.json")
    api.generate("gram.py", models=["fast.json"], effort="quick", choices={"passes": "one"})
    comparison = api.compare("gram.py", models=["fast.json"], html="page.html")
    assert headline(comparison.sides).startswith("fast is fastest")
    [entry] = json.loads(as_json([comparison]))["kernels"]
    assert {(one["from"], one["to"]) for one in entry["causes"]} >= {("m1", "fast"), ("m3", "fast")}
