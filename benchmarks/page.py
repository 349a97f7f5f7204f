"""The size of `amxgen compare`'s page, and how long it takes to open. Run it with `python benchmarks/page.py`.

Targets, for one kernel: under 3 MB, and open in under 2 s. It needs Chromium. The page is made for each generated
kernel, and the largest pages, the longest code, the longest call and the catalogue's page are opened.
"""

import argparse
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from browser import CHROMIUM, Tab, browser

from amxgen.report.page import as_html
from amxgen.report.table import table
from amxgen.workflows.compare import compare_all, options_for
from amxgen.workflows.standings import standings
from amxgen.workflows.subjects import find_subjects, subjects_in


def opening(tab: Tab, page: Path) -> list[str]:
    """The wall time is the median of three, and the CPU time is that of the page's process."""

    def cpu() -> float:
        metrics = tab.call("Performance.getMetrics")["metrics"]
        return float(next(one["value"] for one in metrics if one["name"] == "ProcessTime"))

    tab.open(page)  # the browser's own start is not the page's
    tab.call("Performance.enable")
    before = cpu()
    walls = sorted(tab.open(page) for _ in range(3))
    assert not tab.errors, tab.errors
    return [f"{page.stat().st_size / 1e6:.2f}", f"{walls[1]:.2f}", f"{(cpu() - before) / 3:.2f}"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kernels", nargs="*", help="only these")
    parser.add_argument("--dir", type=Path, help="a folder laid out like generated/")
    arguments = parser.parse_args()
    if not CHROMIUM:
        sys.exit("there is no chromium on PATH")
    options, started = options_for(arguments.dir, None, (), ()), time.perf_counter()
    subjects = find_subjects(arguments.kernels, options.directory) or subjects_in(options.directory)
    comparisons = compare_all(subjects, options)
    whole = as_html(comparisons, standings(subjects, options.models, options.directory, options.runs))
    print(f"A page of {len(subjects)} kernels took {time.perf_counter() - started:.0f} s to make, without the audit.\n")

    pages = {one.kernel: as_html([one]) for one in comparisons}
    chosen = [
        *sorted(pages, key=lambda kernel: -len(pages[kernel].encode()))[:3],
        max(comparisons, key=lambda one: one.sides[0].record.figures.code_bytes).kernel,
        max(comparisons, key=lambda one: one.sides[0].scheduled.cycles).kernel,
    ]
    rows = []
    with TemporaryDirectory() as folder, browser() as tab:
        for name, text in ({kernel: pages[kernel] for kernel in chosen} | {"all kernels": whole}).items():
            page = Path(folder, f"{name}.html")
            page.write_text(text, encoding="utf-8")
            rows.append([name, *opening(tab, page)])
    print(table(["page", "MB", "opens in s", "CPU s"], rows, "<>>>"))


if __name__ == "__main__":
    main()
