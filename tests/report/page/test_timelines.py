"""Folds, zoom, clicks and stalls in the page's timelines."""

import base64
import re

import pytest

from amxgen import api
from amxgen.report.page import folds

CYCLES = "explorer.sides.map(side => side.cycles)"
FOLDED = "explorer.timelines.map(timeline => timeline.axis.closed.length)"
MIDDLE = "(fold => (fold.start + fold.stop) / 2)(explorer.sides[{}].folds[{}])"


@pytest.mark.parametrize("kernel", ["frodo_sample_640", "gemm_f16_128", "ntru_mul_509"])
def test_the_lengths_keep_the_ratio_of_the_cycles_however_they_are_folded(reader, catalogue, kernel):
    reader.open(catalogue, kernel)
    first, second = reader.ask(CYCLES)
    for opened in "[]", "explorer.openable.slice(0, 1)", "explorer.openable":
        reader.ask(f"explorer.rearrange({{open: new Set({opened})}})")
        lengths = reader.painted_lengths()
        assert lengths[1] == pytest.approx(lengths[0] * second / first, abs=1.5)


def test_a_fold_opens_on_both_chips_and_closes_again(reader, catalogue):
    reader.open(catalogue, "gemm_f16_128")
    [count, _] = reader.ask(FOLDED)
    reader.tab.click(*reader.point(1, "z port", MIDDLE.format(1, 0)))
    assert reader.ask(FOLDED) == [count - 1] * 2
    assert reader.ask("document.querySelector('[data-do=fold]').indeterminate")
    reader.tab.click(*reader.point(0, "loops", MIDDLE.format(0, 0)))
    assert reader.ask(FOLDED) == [count] * 2
    for folded in 0, count:
        reader.click("[data-do=fold]")
        assert reader.ask(FOLDED) == [folded] * 2


def test_a_click_hits_the_bar_that_the_screen_shows_under_the_pointer(reader, catalogue):
    reader.open(catalogue, "frodo_sample_640")
    reader.click("[data-do=fold]")  # which leaves bars of under 3 device pixels
    reader.ask("{ document.querySelector('.timelines').style.marginLeft = '0.5px'; explorer.layOut() }")
    left, y = map(round, reader.point(0, "z port", 300))
    picture = base64.b64encode(reader.tab.screenshot()).decode()
    seen = reader.ask(f"""{{
        const bytes = Uint8Array.from(atob("{picture}"), letter => letter.charCodeAt(0));
        const pen = Object.assign(document.createElement("canvas"), {{width: 64, height: 1}}).getContext("2d");
        pen.drawImage(await createImageBitmap(new Blob([bytes])), {-2 * left}, {-2 * y});
        const distance = (x, colour) => {{
            const hex = getComputedStyle(main).getPropertyValue(`--${{colour}}`).trim().slice(1).match(/../g);
            const pixel = pen.getImageData(2 * x, 0, 1, 1).data;
            return Math.hypot(...hex.map((pair, n) => parseInt(pair, 16) - pixel[n])) }};
        const colours = ["vector", "extract", "table"];
        Array.from({{length: 32}}, (_, x) => colours.find(colour => distance(x, colour) < 20)) }}""")
    assert len(set(seen)) == 3 and None not in seen
    for x in 0, 11, 22, 1, 12, 23, 2, 13, 24:  # far enough apart not to be double clicks
        reader.tab.click(left + x, y)
        assert reader.ask("explorer.spot.item.colour") == seen[x]


def test_a_bar_tells_what_it_is_and_leads_to_its_line(reader, own_page):
    reader.open(own_page)
    start = reader.ask("explorer.sides[0].events.find(one => one.instr.text.includes('+=')).start")
    reader.tab.hover(*(point := reader.point(0, "z port", start + 2)))
    assert f"starts in cycle {start} and holds the z port for 4 cycles" in reader.text("#the-tip")
    reader.tab.click(*point)
    assert "(*)" in reader.text(".listing.soc0 .exact")
    assert "outer(" in reader.text(".source .picked")


def test_a_register_names_its_writer(reader, own_page):
    reader.open(own_page)
    start = reader.ask("explorer.sides[0].events.find(one => one.instr.text.includes('+=')).start")
    row = reader.ask(f"""explorer.sides[0].rows.find(row =>
        row.registers === 32 && row.items.some(one => one.start <= {start} && one.stop > {start} + 4)).name""")
    reader.tab.click(*reader.point(0, row, start + 2))
    assert re.search(r"z\d+ holds a value for .* written by mac16", reader.text(".selection"))


def test_a_source_line_and_its_instructions_mark_each_other(reader, own_page):
    reader.open(own_page)
    before = reader.ask("explorer.timelines[1].canvas.toDataURL()")
    reader.click(".source [data-line]", "outer(")
    for soc in "soc0", "soc1":
        assert "(*)" in reader.text(f".listing.{soc} .picked") and "stz" not in reader.text(f".listing.{soc} .picked")
    assert reader.ask("explorer.timelines[1].canvas.toDataURL()") != before
    reader.click(".listing.soc1 [data-line]", "stz")
    [line] = reader.texts(".source .picked")
    assert "out[n, r] = sums[r]" in line


def test_zoom_keeps_the_selection_in_view_and_the_overview_follows(reader, catalogue):
    overview = "[...explorer.timelines[0].canvas.getContext('2d').getImageData(0, 2, 2400, 1).data].join()"
    reader.open(catalogue, "ntru_mul_509")
    reader.tab.click(*reader.point(0, "z port", "explorer.sides[0].rows[1].items.at(-9).start + 0.5"))
    selected, whole, scale = reader.text(".selection"), reader.ask(overview), reader.ask("explorer.view.scale")
    for _ in range(4):
        reader.tab.press("+")
        assert reader.sees_the_selection()
    assert reader.ask("explorer.view.scale") == pytest.approx(16 * scale)
    assert reader.ask(overview) != whole

    box = reader.box("explorer.timelines[0].canvas")
    reader.tab.click(box["x"] + 86 + (box["width"] - 86) / 4, box["y"] + 8)
    middle = reader.ask("explorer.timelines[0].cycleAt(GUTTER + explorer.width / 2) / explorer.sides[0].cycles")
    assert middle == pytest.approx(1 / 4, abs=0.005)
    assert not reader.sees_the_selection()
    reader.click("[data-do=in]")
    assert reader.ask("explorer.spot.timeline.shows(explorer.spot.cycle)") and reader.text(".selection") == selected
    reader.click("[data-do=fit]")
    assert reader.ask("explorer.view.scale") == scale


def test_the_panel_does_not_hide_what_was_clicked(reader, catalogue):
    reader.open(catalogue, "ntru_mul_509")
    x, y = reader.point(0, "z port", 600)
    reader.ask(f"scrollBy(0, {round(y)} - 760)")
    reader.tab.click(x, 760)
    assert reader.sees_the_selection()


def test_a_drag_pans_and_selects_nothing(reader, catalogue):
    reader.open(catalogue, "ntru_mul_509")
    reader.click("[data-do=in]")
    x, y = map(round, reader.point(0, "z port", 600))
    reader.tab.drag((x, y), (x - 100, y))
    assert reader.point(0, "z port", 600)[0] == pytest.approx(x - 100, abs=1)
    assert reader.text(".selection") == ""


@pytest.mark.parametrize("kernel", ["frodo_as_rows_640", "gemm_f16_128"])
def test_each_listed_stall_leads_to_its_place_its_cause_and_its_line(reader, catalogue, kernel):
    reader.open(catalogue, kernel)
    for side in 0, 1:
        listed = reader.texts(f"[data-side='{side}']")
        cycles = [int(text.split()[0].replace(",", "")) for text in listed]
        assert cycles == sorted(cycles, reverse=True) != []
        for text in listed[0], listed[-1]:
            reader.click(f"[data-side='{side}']", text)
            assert reader.sees_the_selection() and reader.sees("document.querySelector('.quote')")
            assert reader.ask("""{
                const {timeline, item} = explorer.spot;
                [item.start, item.stop - 0.5].every(at => timeline.shows(at) && !timeline.axis.foldAt(at)) }""")
            words, places = reader.text(".selection"), re.findall(r"\w+\.py:\d+", text)
            assert re.search(r"waits [^(]*(?= \w+ \()", text)[0] in words
            assert {*places} >= {*reader.texts(".quote b")} >= {places[0]}
            assert reader.texts(".source .picked")


def test_a_wait_for_a_port_says_who_holds_it_and_leads_there(reader, catalogue):
    reader.open(catalogue, "frodo_as_rows_640")
    reader.click("[data-side='1']", "row port")
    holder = re.search(r"waits for the row port, which is held by (\w+)", reader.text(".selection"))[1]
    assert holder in reader.text(".listing.soc1 .blamed")
    stall_ends = reader.ask("explorer.spot.item.stop")
    reader.click(".follow")
    assert reader.ask("[explorer.spot.item.event.instr.mnemonic, explorer.spot.item.stop]") == [holder, stall_ends]
    reader.click(".quote:last-child")
    assert reader.ask("document.activeElement.matches('.source .picked')") and reader.sees("document.activeElement")


def test_rare_stalls_do_not_look_like_a_solid_one(reader, catalogue):
    reader.open(catalogue, "gemm_f16_128", width=600)
    reader.click("[data-do=fold]")
    share = reader.ask("""{
        const {canvas, rows, width} = explorer.timelines[0], {top, height} = rows.find(row => row.kind === "stalls");
        const {data} = canvas.getContext("2d").getImageData(2 * GUTTER, 2 * top, 2 * width - 8, 2 * height);
        data.filter((value, n) => n % 4 === 1 && value < 200).length / (data.length / 4) }""")
    stalled = int(reader.texts(".stalls > p > b")[0])
    assert stalled / 2 < share * reader.ask(CYCLES)[0] < 1.5 * stalled


def test_a_fold_that_is_too_long_to_open_says_so_and_its_stalls_still_lead_somewhere(reader, project, monkeypatch):
    monkeypatch.setattr(folds, "MOST_EVENTS", 100)
    api.compare("gram.py", html="long.html")
    reader.open(project / "long.html")
    assert reader.ask("explorer.sides[0].events.length < explorer.sides[0].events.at(-1).index / 2")
    folded = reader.ask(FOLDED)
    reader.tab.click(*reader.point(0, "z port", MIDDLE.format(0, 0)))
    assert "too long to open" in reader.text(".selection") and reader.ask(FOLDED) == folded
    assert "spent mostly on gram.py:14" in reader.text(".selection")
    reader.click("[data-stall]")
    assert "stalls for" in reader.text(".selection") and reader.sees_the_selection()
