"""What the page shows before anything is clicked."""

import re

import pytest
from browser import browser, installed
from page import CUT_OFF

from amxgen import api
from reading import Reader


def test_it_is_self_contained_and_users_text_stays_text(reader, own_page, original):
    reader.open(own_page)
    assert reader.ask("[window.hacked, document.querySelectorAll('img, [src], link').length]") == [None, 0]
    doc = api.find(original / "gram.py").doc
    assert reader.texts(".doc") == [doc]
    assert doc in reader.texts(".source")[0]
    assert str(original) not in own_page.read_text(encoding="utf-8")


@pytest.mark.parametrize("kernel", ["frodo_sample_640", "gemm_f16_128", "frodo_as_rows_640"])
def test_the_first_screen_gives_a_verdict_that_adds_up(reader, catalogue, kernel):
    reader.open(catalogue, kernel, height=720)
    assert reader.box("document.querySelector('.verdict')")["bottom"] <= 720
    first, *changes, second = (
        int(text.replace(",", "").replace("−", "-")) for text in reader.texts(".verdict .number")
    )
    assert first + sum(changes) == second
    assert re.match(f"M3 is faster, as modelled: a call takes {first - second:,} cycles", reader.text(".verdict h2"))
    [row_port] = [row for row in reader.texts(".cause") if row.startswith("Row port")]
    assert "A port is a unit that" in row_port


@pytest.mark.parametrize("view", ["", "frodo_as_rows_640", "gemm_f16_128", "ntru_mul_509"])
def test_nothing_is_cut_off_at_1280_pixels(reader, catalogue, view):
    reader.open(catalogue, view)
    reader.ask("document.querySelector('[data-stall]')?.click()")
    assert reader.ask(CUT_OFF) == []
    reader.ask("document.querySelector('h2').style.cssText = 'width: 20px; overflow: hidden'")
    assert reader.ask(CUT_OFF) != []


def test_the_audit_verdict_is_real(reader, own_page, project):
    reader.open(own_page)
    assert reader.texts(".summary .badge") == ["audit: proved"] * 2
    assembly = project / "generated/m3/gram.S"
    lines = assembly.read_text().splitlines(keepends=True)
    del lines[next(n for n, line in enumerate(lines) if ".inst" in line and "stz" in line)]
    assembly.write_text("".join(lines))
    api.compare("gram.py", soc="m3", html="broken.html", audit=True)
    reader.open(project / "broken.html")
    assert reader.texts(".summary .badge") == ["audit: failed"]
    assert reader.text(".verdict h2").startswith("M3 takes")


def test_without_the_source_a_stall_still_names_its_line(reader, project):
    (project / "gram.py").unlink()
    api.compare("gram", html="page.html")
    reader.open(project / "page.html")
    reader.click("[data-stall]")
    assert "gram.py:" in reader.text(".selection") and "is not shown" in reader.text(".source")


def test_source_scrolls_beneath_the_name_of_its_file(reader, catalogue):
    reader.open(catalogue, "frodo_sample_640")
    reader.scroll_to("explorer.panes[0]")
    assert reader.ask("explorer.panes[0].scrollTop") > 0 and reader.sees("document.querySelector('.file')")


@pytest.mark.skipif(not installed("chromium"), reason="chromium or its driver is not on PATH")
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_text_has_contrast_and_fits_a_narrow_window(own_page, scheme):
    with browser(scheme=scheme) as tab:
        Reader(tab).open(own_page, width=480)
        luminance = tab.evaluate("""Object.fromEntries(
            "card well pick ink soft soc0 soc1 good bad keyword string literal".split(" ").map(name => {
                main.style.color = `var(--${name})`;
                const channels = getComputedStyle(main).color.match(/\\d+/g);
                const [r, g, b] = channels.map(n => ((n / 255 + 0.055) / 1.055) ** 2.4);
                return [name, 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05];
            }))""")
        assert tab.evaluate("document.documentElement.scrollWidth") <= 480
    grounds = [luminance.pop(name) for name in ("card", "well", "pick")]
    assert (grounds[0] < 0.2) == (scheme == "dark")
    assert min(max(text / ground, ground / text) for text in luminance.values() for ground in grounds) >= 4.5
