"""`amxgen list`, `show` and `new`."""

import json

import pytest

from amxgen import api
from amxgen.codegen.record import read_record
from amxgen.workflows.starter import write_starter
from lines import line_of


def test_list_has_the_catalogue_and_the_users_kernels(amxgen, project):
    listed = {one["kernel"]: one for one in json.loads(amxgen("list", "--json").stdout)["kernels"]}
    assert listed.keys() == {"gram", *(one.name for one in api.kernels())}
    assert (
        listed["gram"]["modelled_cycles"]["m3"]
        == read_record(project / "generated/m3/gram.schedule.json").figures.cycles
    )
    printed = amxgen("list").stdout
    assert printed.index("frodo_as_976") < printed.index("frodo_as_1344")
    assert "modelled cycles" in printed


def test_show_prints_the_source_and_what_it_calls(amxgen):
    printed = amxgen("show", "NTRU_mul_509").stdout
    assert printed.index("def ntru_mul(") < printed.index("blocks.py")


def test_show_prints_each_view_for_one_soc(amxgen, project):
    arguments = ("show", "gram.py", "--source", "--ir", "--listing", "--variants", "--soc", "m3")
    source, ir, listing, variants = json.loads(amxgen(*arguments, "--json").stdout)["sections"]
    assert source["text"] == (project / "gram.py").read_text()
    assert (ir["socs"], ir["choices"]) == (["m3"], {"passes": "one"})
    record = read_record(project / "generated/m3/gram.schedule.json")
    assert [line["modelled_cycle"] for line in listing["lines"] if line["source"]] == record.issue_cycles
    assert [one["verdict"].split(":")[0] for one in variants["search"]["variants"]] == ["pruned", "won"]
    printed, place = amxgen(*arguments).stdout, f"gram.py:{line_of(project / 'gram.py', 'sums += outer')}"
    assert all(words in printed for words in ("kernel gram passes=one", place, "won: ", "modelled cycle"))
    assert "for m1" not in printed


def test_show_traces_the_variant_asked_for(amxgen, project):
    assert amxgen("show", "gram.py", "--ir", "--choose", "passes=<i>two</i>").stdout.count(" outer ") == 2


def test_show_asks_for_the_file_of_a_users_kernel(amxgen, project):
    result = amxgen("show", "gram")
    assert result.returncode == 2
    assert "FILE.py:gram" in result.stderr


def test_the_starter_generates_and_is_proved(amxgen, tmp_path):
    assert amxgen("new", "first").returncode == 0
    assert [path.name for path in tmp_path.iterdir()] == ["first.py"]
    for command in "show", "generate":
        assert "did you mean the file first.py" in amxgen(command, "first").stderr
    api.generate(tmp_path / "first.py", tmp_path / "out", soc="m1", effort="quick")
    assert [one.status for one in api.audit(tmp_path / "first.py", tmp_path / "out")] == ["proved"]


def test_new_never_overwrites(tmp_path):
    (tmp_path / "mine.py").write_text("precious")
    (tmp_path / "link.py").symlink_to(tmp_path / "elsewhere")
    for name in "mine", "mine.py", "link":
        with pytest.raises(api.InputError, match="already exists"):
            write_starter(name, tmp_path)
    assert (tmp_path / "mine.py").read_text() == "precious"
    assert not (tmp_path / "elsewhere").exists()


@pytest.mark.parametrize("name", ["", "2x", "a-b", "../up", "é", "class", "outer", "random", "ntru_mul_509", "x" * 300])
def test_new_refuses_a_name_that_would_not_work(tmp_path, name):
    with pytest.raises(api.InputError, match=r"cannot name|is taken"):
        write_starter(name, tmp_path)
    assert not list(tmp_path.iterdir())
