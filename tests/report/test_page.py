"""The page of `amxgen compare`, in headless Chromium."""

from xml.etree import ElementTree

import pytest
from browser import CHROMIUM, browser

from amxgen import api
from amxgen.codegen.outputs import SHIPPED
from amxgen.codegen.record import read_record
from amxgen.report.page import as_html
from amxgen.report.page.chart import chart
from amxgen.workflows.compare import compare_all, options_for
from amxgen.workflows.standings import standings
from amxgen.workflows.subjects import find_subjects

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on PATH")

PICKED = "[...document.querySelectorAll('{} .picked')].map(row => row.textContent)"
PIXELS = "document.querySelector('canvas').toDataURL()"


@pytest.fixture(scope="module")
def tab():
    with browser() as opened:
        yield opened


@pytest.fixture(scope="module")
def page(original, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "la page é.html"
    api.compare(original / "gram.py", original / "generated", html=path, audit=True)
    return path


@pytest.fixture
def shown(tab, page):
    tab.open(page, height=1400)
    yield tab
    assert tab.errors == []


def click_on(tab, selector, text=""):
    found = f"[...document.querySelectorAll({selector!r})].find(one => one.textContent.includes({text!r}))"
    tab.evaluate(f"{found}.scrollIntoView({{block: 'nearest'}})")
    tab.settle()
    box = tab.evaluate(f"{found}.getBoundingClientRect().toJSON()")
    tab.click(box["x"] + 8, box["y"] + box["height"] / 2)


def point_at(tab, cycle, top):
    """Where the first timeline has that cycle, in the row of that name."""
    return tab.evaluate(f"""{{
        const timeline = explorer.timelines[0], box = timeline.canvas.getBoundingClientRect();
        [box.x + timeline.x({cycle}), box.y + timeline.{top} + 2] }}""")


def test_it_is_self_contained_and_users_text_stays_text(shown, page, original):
    assert shown.requests == [page.as_uri()]
    assert shown.evaluate("[window.hacked, document.querySelectorAll('img').length]") == [None, 0]
    doc = api.find(original / "gram.py").doc
    assert shown.evaluate("document.querySelector('.doc').textContent") == doc
    assert doc in shown.evaluate("document.querySelector('.source').textContent")
    assert str(original) not in page.read_text()


def test_the_timelines_stand_side_by_side_until_stacked(shown):
    corners = "[...document.querySelectorAll('canvas')].map(one => [one.offsetLeft, one.offsetTop])"
    first, second = shown.evaluate(corners)
    assert first[1] == second[1] and first[0] < second[0]
    click_on(shown, "[data-do=stack]")
    first, second = shown.evaluate(corners)
    assert first[0] == second[0] and first[1] < second[1]


def test_a_source_line_marks_its_instructions_on_both_socs(shown):
    before = shown.evaluate(PIXELS)
    click_on(shown, ".source [data-line]", "outer(")
    for soc in ".soc0", ".soc1":
        assert any("(*)" in text for text in shown.evaluate(PICKED.format(f".listing{soc}")))
        assert not any("stz" in text for text in shown.evaluate(PICKED.format(f".listing{soc}")))
    assert shown.evaluate(PIXELS) != before


def test_an_instruction_marks_its_source_line(shown):
    click_on(shown, ".listing.soc1 [data-line]", "stz")
    [line] = shown.evaluate(PICKED.format(".source"))
    assert "out[n, r] = sums[r]" in line


def test_a_bar_tells_what_it_is_and_leads_to_its_line(shown):
    issue = shown.evaluate(
        "explorer.sides[0].events.find(one => explorer.sides[0].code[one.position].text.includes('+=')).issue"
    )
    shown.click(*point_at(shown, issue + 2, "portsTop"))
    assert f"issues in cycle {issue}, for 4 cycles" in shown.evaluate("tip.textContent")
    assert "(*)" in shown.evaluate("document.querySelector('.listing.soc0 .exact').textContent")
    assert "outer(" in shown.evaluate(PICKED.format(".source"))[0]


def test_a_stall_names_its_cause_and_a_register_its_writer(shown):
    event = shown.evaluate("explorer.sides[0].events.find(one => one.stall && one.issue >= one.stall)")
    shown.evaluate(f"explorer.zoom(1000); explorer.centre(explorer.timelines[0], {event['issue']}); explorer.draw()")
    shown.mouse("Moved", *point_at(shown, event["issue"] - 0.5, "stallsTop"))
    assert f"before it: {event['cause']}" in shown.evaluate("tip.textContent")
    assert event["cause"] in shown.evaluate("document.querySelector('figure .legend').textContent")

    live = shown.evaluate("explorer.sides[0].lives.find(one => one.register < 16)")
    row = f"band({live['register']})[0]"
    shown.evaluate(f"explorer.centre(explorer.timelines[0], {live['start']}); explorer.draw()")
    shown.mouse("Moved", *point_at(shown, live["start"] + 1, row))
    assert shown.evaluate("tip.textContent").startswith(f"{'xy'[live['register'] // 8]}{live['register'] % 8}: live")


def test_zoom_and_folds(shown):
    state = "[explorer.view.scale, explorer.timelines[0].length, explorer.sides[0].span]"
    scale, folded, span = shown.evaluate(state)
    assert folded < span / 2
    click_on(shown, "[data-do=in]")
    assert shown.evaluate(state)[0] == pytest.approx(2 * scale)
    click_on(shown, "[data-do=fit]")
    assert shown.evaluate(state)[0] == scale

    fold = shown.evaluate("explorer.sides[0].folds[0]")
    shown.click(*point_at(shown, (fold["start"] + fold["stop"]) / 2, "portsTop"))
    assert folded < shown.evaluate(state)[1] <= span
    click_on(shown, "[data-do=fold]")
    assert shown.evaluate(state)[1] == span


def test_the_audit_verdict_is_real(tab, page, project):
    badges = "[...document.querySelectorAll('.summary .badge')].map(one => one.textContent)"
    tab.open(page)
    assert tab.evaluate(badges) == ["audit: proved"] * 2
    assembly = project / "generated/m3/gram.S"
    lines = assembly.read_text().splitlines(keepends=True)
    del lines[next(n for n, line in enumerate(lines) if ".inst" in line and "stz" in line)]
    assembly.write_text("".join(lines))
    api.compare("gram.py", soc="m3", html="broken.html", audit=True)
    tab.open(project / "broken.html")
    assert tab.evaluate(badges) == ["audit: failed"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_and_fits_a_narrow_window(tab, page, scheme):
    tab.open(page, scheme=scheme, width=480)
    luminance = tab.evaluate("""Object.fromEntries(
        ["card", "well", "pick", "ink", "soft", "soc0", "soc1", "good", "keyword", "string", "literal"].map(name => {
            tip.style.color = `var(--${name})`;
            const [r, g, b] = getComputedStyle(tip).color.match(/\\d+/g).map(n => ((n / 255 + 0.055) / 1.055) ** 2.4);
            return [name, 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05];
        }))""")
    grounds = [luminance.pop(name) for name in ("card", "well", "pick")]
    assert (grounds[0] < 0.2) == (scheme == "dark")
    assert min(max(text / ground, ground / text) for text in luminance.values() for ground in grounds) >= 4.5
    assert tab.evaluate("document.documentElement.scrollWidth") <= 480
    assert tab.screenshot().startswith(b"\x89PNG")


def test_the_catalogue_opens_on_a_chart_and_leads_to_each_kernel(tab, tmp_path):
    options = options_for(SHIPPED, None, (), ())
    subjects = find_subjects(["saber_matvec_2", "frodo_as_1344"], SHIPPED)
    comparisons = compare_all(subjects, options, jobs=1)
    assert all(len(as_html([one]).encode()) < 3e6 for one in comparisons)
    (tmp_path / "all.html").write_text(as_html(comparisons, standings(subjects, options.models, SHIPPED, options.runs)))
    tab.open(tmp_path / "all.html")
    text = tab.evaluate("document.querySelector('svg').textContent")
    assert all(words in text for words in ("2,370", "334,000", "modelled", "measured by"))
    for link, kernel in ("td a", "frodo_as_1344"), ("svg a", "saber_matvec_2"):
        click_on(tab, link, kernel)
        tab.settle()
        assert tab.evaluate("document.querySelector('h1').textContent") == kernel
        assert tab.evaluate("document.querySelectorAll('.source [data-line]').length") > 0
        click_on(tab, "nav a")
        tab.settle()
    assert tab.errors == []


def test_the_chart_keeps_the_models_error_apart_from_the_speed_up():
    options = options_for(SHIPPED, "m1", (), ())
    [one] = standings(find_subjects(["frodo_sa4_640"], SHIPPED), options.models, SHIPPED, options.runs)
    drawn = ElementTree.fromstring(chart([one]))
    track, tick = (drawn.findall(f"*[@class='{name}']")[-1] for name in ("track", "tick"))
    share = (float(tick.get("x")) - float(track.get("x"))) / float(track.get("width"))
    assert share == pytest.approx(one.paper_cycles / one.published.cycles, abs=0.01)


def test_the_overview_says_what_it_leaves_out_and_its_header_stays_in_view(tab, amxgen, project, results_file):
    results = results_file(read_record(project / "generated/m1/gram.schedule.json"), emulated=True)
    assert amxgen("compare", "--html", "all.html", "--results", results).returncode == 0
    tab.open(project / "all.html")
    assert "these results are emulated" in tab.evaluate("main.textContent")
    assert tab.evaluate("""{
        const body = document.querySelector('tbody');
        for (let n = 0; n < 100; n++) body.append(body.rows[0].cloneNode(true));
        body.lastChild.scrollIntoView(false);
        document.querySelector('th').getBoundingClientRect().top >= 0 }""")


def test_source_scrolls_beneath_the_name_of_its_file(shown):
    assert (
        shown.evaluate("""{
        const pane = explorer.panes[0];
        Object.assign(pane.style, {height: '100px'});
        pane.scrollTop = 60;
        const box = pane.querySelector('.file').getBoundingClientRect();
        document.elementFromPoint(box.x + 20, box.y + 10).className }""")
        == "file"
    )
