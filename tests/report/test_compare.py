"""`amxgen compare`, on a user's kernel and on the catalogue."""

import json
import re
import shutil
from dataclasses import replace

import pytest

from amxgen import api
from amxgen.codegen.outputs import SHIPPED
from amxgen.codegen.record import read_record
from amxgen.isa import FORMS, Generation
from amxgen.models import M1, save_model
from amxgen.report.compare import as_json, as_text
from amxgen.report.differences import differences


def record_path(project, soc):
    return project / f"generated/{soc}/gram.schedule.json"


def flowing(comparison):
    return " ".join(as_text([comparison]).split())


def test_the_figures_are_those_of_the_records(project):
    comparison = api.compare("gram.py")
    assert [side.soc for side in comparison.sides] == ["m1", "m3"]
    assert comparison.notes == []
    for side in comparison.sides:
        figures = read_record(record_path(project, side.soc)).figures
        assert side.scheduled.cycles == pytest.approx(figures.cycles, abs=0.05)
        assert side.clean.cycles == pytest.approx(figures.clean_cycles, abs=0.05)
        assert side.scheduled.lower_bound == pytest.approx(figures.lower_bound, abs=0.05)
        assert side.scheduled.counts.outer in (800, 804)  # with or without the zeroing
        assert side.scheduled.bottleneck.endswith("port")
        assert side.paper is side.published is None


def test_the_command_prints_users_text_as_it_is_and_writes_only_the_page(amxgen, project):
    before = set(project.rglob("*"))
    result = amxgen("compare", "gram.py", "--html", "the page é.html", "--no-audit")
    assert result.returncode == 0
    assert "[bold]{{ 7 * 7 }} &amp;" in result.stdout
    for words in (
        "Modelled cycles",
        "clean order",
        "lower bound",
        "Instruction mix",
        "M1's schedule on M3",
        "passes=one",
    ):
        assert words in result.stdout
    assert "easured" not in result.stdout
    assert set(project.rglob("*")) - before == {project / "the page é.html"}


def test_with_no_kernel_it_covers_the_folder(amxgen, project):
    document = json.loads(amxgen("compare", "--json").stdout)
    assert [(one["kernel"], one["soc"]) for one in document["kernels"]] == [("gram", "m1"), ("gram", "m3")]
    assert document["kernels"][1]["modelled"]["cycles"] == read_record(record_path(project, "m3")).figures.cycles


def test_a_catalogue_kernel_stands_beside_the_paper():
    comparison = api.compare("saber_matvec_2", SHIPPED)
    m1 = json.loads(as_json([comparison]))["kernels"][0]["socs"]["m1"]
    assert (m1["published"]["cycles"], m1["modelled"]["paper"]["work"]) == (2370, 2212)
    assert m1["modelled"]["scheduled"]["cycles"] < m1["modelled"]["paper"]["cycles"]
    assert "fewer cycles than the paper's algorithm" in flowing(comparison)
    assert "2,370" in flowing(comparison)


def test_a_users_kernel_never_borrows_a_published_figure(project):
    (project / "mine.py").write_text((project / "gram.py").read_text().replace("gram", "full_mul_64"))
    api.generate("mine.py", soc="m1", effort="quick", choices={"passes": "one"})
    [side] = api.compare("mine.py").sides
    assert side.published is side.paper is None


def test_a_kernel_named_paper_is_the_baseline(project):
    (project / "slow.py").write_text((project / "gram.py").read_text().replace("gram", "gram_paper"))
    api.generate("slow.py", soc="m1", effort="quick", choices={"passes": "<i>two</i>"})
    m1, m3 = api.compare("gram.py").sides
    assert m1.paper.counts.outer == 2 * m1.scheduled.counts.outer
    assert m3.paper is None


def test_different_formulations_are_named_with_what_they_change(project):
    api.generate("gram.py", soc="m3", effort="quick", choices={"passes": "<i>two</i>"})
    words = " ".join(differences(api.compare("gram.py")))
    assert re.search("formulations.*M1 has passes=one.*pruned", words)
    assert re.search(r"more outer products \(\+80[04]\)", words)
    assert "more cycles than M1" in words


def test_it_says_why_a_schedule_cannot_run_on_the_other_soc(project):
    record = read_record(record_path(project, "m3"))
    wide_load = ("ldx", "b", f"{FORMS['ldx_x4'].encode():x}", [], 0, 0)
    edited = record.model_copy(update={"code": [wide_load, *record.code], "valid_on": ["m3", "m4"]})
    record_path(project, "m3").write_text(edited.sealed().text())
    comparison = api.compare("gram.py")
    [there] = comparison.sides[1].elsewhere
    assert there.cycles is None
    assert "gram.py:" in there.obstacle
    assert "an M1 reads ldx_x4 as ldx_x2" in there.obstacle
    assert "M3's schedule cannot run on M1" in flowing(comparison)


def test_a_model_file_adds_a_side_and_its_one_difference_is_found(project):
    slow = replace(M1.with_values(outer_cycles=8), name="slow", generation=Generation.M2)
    save_model(slow, project / "slow.json")
    assert "not been generated for slow" in flowing(api.compare("gram.py", models=["slow.json"]))
    api.generate("gram.py", models=["slow.json"], effort="quick")
    comparison = api.compare("gram.py", soc="m1", models=["slow.json"])
    m1, other = comparison.sides
    assert other.scheduled.cycles > 1.8 * m1.scheduled.cycles
    assert m1.steps_to["slow"] == [("rate of arithmetic", m1.elsewhere[0].cycles)]
    assert re.search("Rate of arithmetic: this costs .* on slow.*: 4 on M1, 8 on slow", flowing(comparison))

    shutil.rmtree(project / "generated/m1")
    shutil.rmtree(project / "generated/m3")
    with pytest.raises(api.InputError, match=r"only for slow.*--model"):
        api.compare("gram.py")


def test_results_of_several_machines_stand_beside_the_model(amxgen, project, results_file):
    first = results_file(read_record(record_path(project, "m1")), name="one é.json")
    second = results_file(read_record(record_path(project, "m3")), chip="Apple M3 Pro")
    first.write_bytes(b"\xef\xbb\xbf" + first.read_bytes() + b"\r\n")
    for arguments in ["gram.py"], []:
        printed = amxgen("compare", *arguments, "--results", first, "--results", second).stdout
        assert printed.count("12,345") == 2
        assert "Apple M3 Pro" in printed
    header, row = printed.splitlines()[2:4]
    assert " ".join(header.split()) == "kernel M1 modelled gap measured [1] M3 modelled gap measured [2]"
    assert "Apple" not in row
    assert "Measured [2]: by the harness on Apple M3 Pro." in printed


@pytest.mark.parametrize(
    ("change", "note"),
    [
        ({"emulated": True}, "emulated"),
        ({"unit": "ns"}, "wall time"),
        ({"digest": "older"}, "another schedule"),
        ({"verdict": "wrong"}, "failed on Apple M1"),
    ],
)
def test_what_is_no_measurement_of_this_schedule_is_not_shown(project, results_file, change, note):
    comparison = api.compare("gram", results=[results_file(read_record(record_path(project, "m1")), **change)])
    assert "12,345" not in flowing(comparison)
    assert note in flowing(comparison)


def test_a_baseline_is_shown_as_measured_only_for_its_present_schedule(project, results_file):
    (project / "slow.py").write_text((project / "gram.py").read_text().replace("gram", "gram_paper"))
    api.generate("slow.py", soc="m1", effort="quick", choices={"passes": "one"})
    record = read_record(project / "generated/m1/gram_paper.schedule.json")
    assert "gram_paper 12,345" in flowing(api.compare("gram", results=[results_file(record)]))
    printed = flowing(api.compare("gram", results=[results_file(record, digest="older")]))
    assert "12,345" not in printed
    assert "another schedule of gram_paper" in printed


def test_results_that_lack_the_kernel_are_pointed_out(project, results_file):
    results = results_file(read_record(record_path(project, "m1")), timings={})
    assert "run.json holds no timing of gram." in api.compare("gram", results=[results]).notes


def test_records_alone_are_enough(project):
    (project / "gram.py").unlink()
    comparison = api.compare("GRAM", html="page.html", audit=True)
    assert comparison.sides[0].clean is comparison.sides[0].certificate is None
    assert f"{comparison.sides[0].record.figures.clean_cycles:,.0f}" in flowing(comparison)
    assert "FILE.py:gram" in flowing(comparison)


def test_an_edited_record_is_pointed_out_and_an_empty_one_refused(project):
    record = read_record(record_path(project, "m1"))
    record_path(project, "m1").write_text(record.model_copy(update={"doc": "Other words."}).text())
    assert "record for m1 has been edited" in flowing(api.compare("gram"))
    record_path(project, "m1").write_text(record.model_copy(update={"code": []}).text())
    with pytest.raises(api.InputError, match="holds no instructions"):
        api.compare("gram")


def test_changed_source_is_not_linked_to_an_old_schedule(project):
    source = project / "gram.py"
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"\r\n"))
    assert api.compare("gram.py", html="page.html").notes == []
    source.write_text("# a new line\n" + source.read_text(encoding="utf-8-sig"))
    comparison = api.compare("gram.py", html="page.html")
    assert "source has changed" in comparison.notes[0]
    assert not any(side.files for side in comparison.sides)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ntru_mul_59x"], "did you mean 'ntru_mul_509'"),
        (["ntru_mul_509"], "has not been generated here"),
        (["gram", "--results", "gram.py"], "gram.py:1: not a results file"),
        (["gram", "--html", "generated", "--no-audit"], "cannot write"),
    ],
)
def test_bad_input_is_refused_with_its_cause(amxgen, project, arguments, message):
    result = amxgen("compare", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr
