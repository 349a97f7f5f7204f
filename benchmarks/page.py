"""Measures the size of `amxgen compare`'s page and the time that it takes to open. Run `python benchmarks/page.py`.

The targets are under 8 MB for the catalogue, and under 3 MB and 2 s for one kernel. It also visits every kernel's view
at 1280 by 720 pixels, and lists those whose timelines are out of proportion, whose verdict is not on the first screen,
or in which anything is cut off.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import ENGINES, Tab, browser, installed

from amxgen.report.page import as_html
from amxgen.report.table import table
from amxgen.workflows.compare import compare_all, options_for
from amxgen.workflows.standings import standings
from amxgen.workflows.subjects import find_subjects, subjects_in

CUT_OFF = """[document.documentElement, ...document.querySelectorAll("nav, nav *, main :not(svg *)")]
    .filter(one => one.clientWidth && one.scrollWidth > one.clientWidth + 1).map(one => one.outerHTML.slice(0, 80))"""
_FAULTS = f"""Object.entries({{
    "out of proportion": explorer.timelines.some(({{axis, side}}) =>
        Math.abs(axis.length / explorer.length - side.cycles / explorer.view.longest) > 1e-6),
    "verdict below the first screen": document.querySelector(".verdict").getBoundingClientRect().bottom > innerHeight,
    "cut off": ({CUT_OFF}).length }}).filter(([, found]) => found).map(([fault]) => fault)"""


def opening_seconds(tab: Tab, page: Path) -> float:
    """The median of three, until the timelines have been drawn."""

    def once() -> float:
        tab.open(page)
        return float(tab.evaluate("shown.then(() => performance.now())")) / 1000

    return sorted(once() for _ in range(3))[1]


def faults(tab: Tab, page: Path, kernels: list[str]) -> list[str]:
    tab.open(page, height=720)
    found = []
    for kernel in kernels:
        tab.evaluate(f"location.hash = {kernel!r}")
        tab.settle()
        found += [f"{kernel}: {fault}" for fault in tab.evaluate(f"shown.then(() => {_FAULTS})")]
    return found + tab.errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="only these")
    parser.add_argument("--dir", type=Path, help="a folder laid out like generated/")
    parser.add_argument("--browser", choices=ENGINES, default="chromium")
    arguments = parser.parse_args()
    if not installed(arguments.browser):
        sys.exit(f"{arguments.browser} or its driver is not on PATH")
    options, started = options_for(arguments.dir, None, (), ()), time.perf_counter()
    subjects = find_subjects(arguments.kernels, options.directory) or subjects_in(options.directory)
    comparisons = compare_all(subjects, options)
    whole = as_html(comparisons, standings(subjects, options.models, options.directory, options.runs), jobs=None)
    print(f"A page of {len(subjects)} kernels took {time.perf_counter() - started:.0f} s to make, without the audit.\n")

    longest_code = max(comparisons, key=lambda one: sum(len(side.record.program) for side in one.sides))
    longest_call = max(comparisons, key=lambda one: sum(one.sides[0].forms.values()))
    pages = {one.kernel: as_html([one]) for one in (longest_code, longest_call)} | {"all kernels": whole}
    rows = []
    with TemporaryDirectory() as folder, browser(arguments.browser) as tab:
        for name, text in pages.items():
            page = Path(folder, f"{name}.html")
            page.write_text(text, encoding="utf-8")
            rows.append([name, f"{page.stat().st_size / 1e6:.2f}", f"{opening_seconds(tab, page):.2f}"])
        found = faults(tab, page, [one.kernel for one in comparisons])
    print(table(["page", "MB", "opens in s"], rows, "<>>"))
    print("", *found or [f"None of the {len(comparisons)} views has a fault."], sep="\n")
    sys.exit(bool(found))


if __name__ == "__main__":
    main()
