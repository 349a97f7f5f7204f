"""What `show`, `compare`, the page and `analyze` say of a certificate."""

import ast
import json

import pytest

from amxgen.codegen.record import Proof, read_record
from amxgen.report.browse import certificate_section, listing_section, variants_section
from amxgen.report.certificates import verdict
from amxgen.report.generate import gains_text
from amxgen.workflows.browse import certificate_for, records_made_from
from amxgen.workflows.subjects import find_subject

WORDS = ("optimal under this model", "takes as fixed: the instructions and their addresses")


@pytest.fixture
def record(project):
    return read_record(project / "generated/m1/gram.schedule.json")


@pytest.mark.parametrize(
    ("cycles", "words"),
    [
        (10_000, "optimal under this model"),
        (10_001, "under 0.1% above the proved bound"),
        (11_000, "10.0% above the proved bound"),
    ],
)
def test_only_a_schedule_at_its_bound_is_called_optimal(cycles, words):
    assert verdict(Proof(cycles=cycles, bound=10_000, optimal=cycles == 10_000, argument="", fixed=[])) == words


def test_show_follows_a_source_with_its_certificate_in_comments(amxgen, project):
    printed = amxgen("show", "gram.py").stdout
    assert all(words in printed for words in (*WORDS, "gram for m1", "gram for m3", "a trip of loop 1"))
    ast.parse(printed)


def test_show_gives_the_certificate_alone_without_the_source(amxgen, record):
    (section,) = json.loads(amxgen("show", "gram", "--certificate", "--soc", "m1", "--json").stdout)["sections"]
    assert section["certificate"]["kernel"]["bound"] == record.certificate.kernel.bound
    assert section["certificate"]["loops"][0]["verdict"] == WORDS[0]


def test_no_certificate_follows_a_source_that_has_changed(project):
    source = project / "gram.py"
    (project / "other.py").write_text(source.read_text().replace("k.loop(32)", "k.loop(16)"))
    found = [
        records_made_from(find_subject(name, project), project / "generated", None) for name in ("gram.py", "other.py")
    ]
    assert [*map(len, found)] == [2, 0]


def test_the_listing_and_the_variants_have_it_too(record):
    for section in listing_section(record, record.certificate), variants_section(record, record.certificate):
        assert all(words in section.text for words in WORDS)
        assert section.entry["certificate"]["loops"]
    assert "modelled cycles a trip, optimal under this model" in listing_section(record, record.certificate).text


def test_an_older_record_gets_one_if_its_model_is_at_hand(record):
    older = record.model_copy(update={"version": 4, "certificate": None})
    assert certificate_for(older) == record.certificate
    assert "under the built-in m1 model" in certificate_section(older, record.certificate).text
    own = older.model_copy(update={"soc": "mine"})
    assert "compare --model FILE" in listing_section(own, certificate_for(own)).text


def test_compare_and_its_page_have_it(amxgen, project, record):
    printed = amxgen("compare", "gram", "--html", "page.html").stdout
    assert all(words in text for words in WORDS for text in (printed, (project / "page.html").read_text()))
    (kernel,) = json.loads(amxgen("compare", "gram", "--json").stdout)["kernels"]
    modelled = kernel["socs"]["m1"]["modelled"]
    assert modelled["certificate"]["kernel"]["bound"] == modelled["scheduled"]["lower_bound"]
    assert len(modelled["certificate"]["loops"]) == len(record.certificate.loops)


def test_analyze_names_the_argument(amxgen, tmp_path):
    (tmp_path / "trace.txt").write_text("stx 0\n")
    printed = amxgen("analyze", "trace.txt", "--soc", "m1").stdout
    assert "Lower bound   28  (by repeated stores" in printed
    assert WORDS[1] in printed


def test_only_the_stages_that_saved_cycles_are_listed(record):
    def text(gains, rows=1):
        search = record.search.model_copy(update={"gains": gains})
        return gains_text([record.model_copy(update={"search": search})] * rows)

    assert text({"list": 0, "modulo": 1200.5}) == "Modelled cycles saved: CP-SAT modulo scheduling 1,200.5."
    assert text({"list": 0}) == "Modelled cycles saved: none."
    assert text({"list": 7}, rows=2) == "Modelled cycles saved, summed over the 2 rows above: list scheduling 14."
