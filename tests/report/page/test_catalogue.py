"""The page that holds many kernels: its chart, titles, links and history."""

from xml.etree import ElementTree

import pytest

from amxgen.codegen.outputs import SHIPPED
from amxgen.codegen.record import read_record
from amxgen.report.page.chart import chart
from amxgen.workflows.compare import options_for
from amxgen.workflows.standings import standings
from amxgen.workflows.subjects import find_subjects


def test_names_and_bars_lead_to_views_with_titles_of_their_own(reader, catalogue):
    reader.open(catalogue)
    assert all(words in reader.text("svg") for words in ("1,320", "modelled", "measured by"))
    assert "M3 takes the fewest cycles on 4" in reader.text(".doc")
    for link, kernel in ("td a", "gemm_f16_128"), ("svg a", "ntru_mul_509"), ("svg a.bar", "frodo_sample_640"):
        assert reader.ask("document.title") == "All kernels · amxgen compare"
        reader.click(link, kernel)
        assert reader.ask("[document.title, chooser.value, scrollY]") == [f"{kernel} · amxgen compare", kernel, 0]
        assert reader.texts(".source [data-line]")
        reader.click("nav a")


def test_back_and_forward_return_to_where_one_was(reader, catalogue):
    state = """[scrollY, explorer.view.from, explorer.view.scale, [...explorer.view.open],
        document.querySelector('.selection').textContent]"""
    reader.open(catalogue, height=400)
    reader.scroll_to(link := reader.find("td a", "gemm_f16_128"))
    assert (top := reader.ask("scrollY")) > 0
    reader.ask(f"{link}.focus()")
    reader.tab.press("Enter")
    reader.wait()
    reader.click("[data-do=fold]")
    reader.click("[data-side='1']")
    left = reader.ask(state)

    reader.back()
    assert reader.ask("[document.title.split(' ·')[0], document.activeElement.textContent]") == [
        "All kernels",
        "gemm_f16_128",
    ]
    assert reader.ask("scrollY") == pytest.approx(top, abs=1)
    reader.tab.forward()
    reader.wait()
    returned = reader.ask(state)
    assert returned[1:] == left[1:] and returned[0] == pytest.approx(left[0], abs=1)


def test_an_unknown_link_says_so_and_offers_the_kernels(reader, catalogue, own_page):
    reader.open(own_page, "%3Cimg%20src=x%3E%zz")
    assert reader.ask("document.title") == "Unknown kernel · amxgen compare"
    assert "no kernel named <img src=x>%zz" in reader.text(".doc")
    reader.click(".kernels a")
    assert reader.text("h1") == "gram"
    reader.open(catalogue, "NTRU_mul_509")
    assert reader.text("h1") == "ntru_mul_509"


def test_the_table_says_what_it_leaves_out_and_its_header_stays_in_view(reader, amxgen, project, results_file):
    results = results_file(read_record(project / "generated/m1/gram.schedule.json"), emulated=True)
    assert amxgen("compare", "--html", "all.html", "--results", results).returncode == 0
    reader.open(project / "all.html")
    assert "these results are emulated" in reader.text("main")
    reader.ask("""{
        const body = document.querySelector('tbody');
        for (let n = 0; n < 100; n++) body.append(body.rows[0].cloneNode(true));
        body.lastChild.scrollIntoView(false) }""")
    assert reader.ask("scrollY") > 1000 and reader.sees("document.querySelector('th')")


def test_the_chart_draws_the_slower_chip_longer():
    options = options_for(SHIPPED, None, (), ())
    m1, m3 = standings(find_subjects(["frodo_sample_640"], SHIPPED), options.models, SHIPPED, options.runs)
    drawn = ElementTree.fromstring(chart([m1, m3]))
    first, second = (float(drawn.findall(f"*[@fill='var(--soc{n})']")[-1].get("width")) for n in (0, 1))
    assert second / first == pytest.approx(m3.cycles / m1.cycles, abs=0.002)


def test_the_chart_keeps_the_models_error_apart_from_the_speed_up():
    options = options_for(SHIPPED, "m1", (), ())
    [one] = standings(find_subjects(["frodo_sa4_640"], SHIPPED), options.models, SHIPPED, options.runs)
    drawn = ElementTree.fromstring(chart([one]))
    track, tick = (drawn.findall(f"*[@class='{name}']")[-1] for name in ("track", "tick"))
    share = (float(tick.get("x")) - float(track.get("x"))) / float(track.get("width"))
    assert share == pytest.approx(one.paper_cycles / one.published.cycles, abs=0.01)
