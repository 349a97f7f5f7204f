"""The page with no pointer at all."""

SPOT = "[explorer.spot.row.name, explorer.spot.item.start]"


def test_from_the_catalogue_to_a_stall_and_what_it_waits_for(reader, catalogue):
    reader.open(catalogue)
    reader.tab_to("a[href='#frodo_as_rows_640']")
    reader.tab.press("Enter")
    reader.wait()
    reader.tab_to("[data-stall]")
    reader.tab.press("Enter")
    assert reader.ask(SPOT)[0] == "stalls" and reader.sees_the_selection()
    blamed = reader.text(".listing .blamed")
    reader.tab.press("w")
    assert reader.text(".listing .exact") == blamed != ""
    reader.tab.press("Escape")
    assert reader.text(".selection") == reader.text(".picked") == ""


def test_arrows_walk_a_timeline_and_enter_works_its_folds(reader, catalogue):
    reader.open(catalogue, "frodo_sample_640")
    reader.tab_to("canvas")
    reader.tab.press("ArrowRight", "ArrowRight", "ArrowRight", "ArrowLeft")
    assert reader.ask(SPOT) == ["z port", 1]
    reader.tab.press("ArrowDown")
    assert reader.ask(SPOT)[0] == "memory port"  # the M1 has nothing on a row port
    reader.tab.press("+", "+", "End")
    assert reader.ask(SPOT)[1] > 750 and reader.sees_the_selection()
    before = reader.ask("explorer.view.from")
    reader.tab.press("Shift+ArrowLeft")
    assert reader.ask("explorer.view.from") < before
    reader.tab.press("0", "ArrowUp", "ArrowUp")
    assert reader.ask("explorer.view.fitted") and reader.ask(SPOT)[0] == "loops"
    for closed in 0, 1:
        reader.tab.press("Enter")
        assert reader.ask("explorer.timelines.map(one => one.axis.closed.length)") == [closed] * 2
        assert reader.sees_the_selection()


def test_the_toolbar_and_the_panes(reader, own_page):
    reader.open(own_page)
    reader.tab_to("[data-do=beside]")
    reader.tab.press(" ")
    first, second = (reader.box(f"explorer.timelines[{side}].canvas") for side in (0, 1))
    assert first["right"] < second["left"] and first["width"] == second["width"]

    reader.tab_to(".source .row")
    reader.tab.press("End")
    assert "out[n, r] = sums[r]" in reader.text(".source .picked") and "executes" in reader.text(".selection")
    reader.tab.press("Tab")  # one stop for each pane, at the line's first instruction
    assert reader.ask("document.activeElement.matches('.listing.soc0 .picked')")
    reader.tab.press("End", "ArrowUp")
    assert reader.ask("document.activeElement.matches('.listing.soc0 .exact')") and reader.sees(
        "document.activeElement"
    )

    reader.ask("focusRow(explorer.panes[1], explorer.panes[1].querySelector('summary'))")
    reader.tab.press("Enter", "ArrowDown")
    assert reader.texts(".listing.soc0 details:not([open]) > summary")
    assert not reader.ask("document.activeElement.matches('details:not([open]) .row')")
    reader.tab_to(".selection .close")
    reader.tab.press("Enter")
    assert reader.ask("document.activeElement.matches('canvas')") and reader.text(".selection") == ""
