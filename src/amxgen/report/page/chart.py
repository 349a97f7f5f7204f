"""An SVG of modelled cycles against the published measurements, for light and dark."""

from collections.abc import Iterator, Sequence
from html import escape

from amxgen.report.words import cycles_text, name
from amxgen.workflows.standings import Standing

_LABELS, _PANEL, _FIGURES, _TOP, _ROW, _GROUP_GAP = 150, 380, 134, 112, 19, 8
_LONGEST = 1.15  # of the most published cycles; a longer bar is cut
_STYLE = """
.chart { --paper: #fff; --ink: #1c2430; --soft: #5d6878; --track: #dde2e9; --soc0: #2563c9; --soc1: #c95f12;
  font: 12px system-ui, -apple-system, "Segoe UI", Helvetica, sans-serif; font-variant-numeric: tabular-nums }
@media (prefers-color-scheme: dark) {
  .chart { --paper: #171c24; --ink: #e3e8ef; --soft: #98a3b3; --track: #38414f; --soc0: #6ea8fe; --soc1: #f5a35c } }
.chart text { fill: var(--ink) } .chart .soft { fill: var(--soft) } .chart .strong { font-weight: 600 }
.chart a text { fill: var(--soc0) }
.chart .track { fill: var(--track) } .chart .mark { stroke: var(--ink); fill: none }
"""


def chart(standings: Sequence[Standing], *, links: bool = False) -> str | None:
    """None if no kernel has a published figure. All the bars of a kernel have one scale, whatever the SoC."""
    shown = [one for one in standings if one.published]
    if not shown:
        return None
    socs = list(dict.fromkeys(one.soc for one in shown))
    rows: dict[str, int] = {}
    bottom, family = _TOP - _GROUP_GAP, ""
    for kernel in dict.fromkeys(one.kernel for one in shown):
        bottom += _GROUP_GAP * (family != (family := kernel.rpartition("_")[0]))
        rows[kernel], bottom = bottom, bottom + _ROW
    width, height = _LABELS + _PANEL * max(2, len(socs)), bottom + 10
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" class="chart" viewBox="0 0 {width} {height}">',
        "<title>Modelled cycles of the generated kernels against the published measurements</title>",
        f"<style>{_STYLE}</style>",
        f'<rect width="{width}" height="{height}" rx="10" fill="var(--paper)"/>',
        _text(18, 28, "Cycles per call: shorter is faster", 'class="strong" font-size="15"'),
        _text(
            width - 18, 28, "Each kernel has its own scale, the same for every chip", 'class="soft" text-anchor="end"'
        ),
        *_legend(shown),
    ]
    for kernel, top in rows.items():
        label = _text(18, top + 11, kernel)
        parts.append(f'<a href="#{escape(kernel)}">{label}</a>' if links else label)
    for number, soc in enumerate(socs):
        left, colour = _LABELS + _PANEL * number, f"var(--soc{number % 2})"
        parts.append(_text(left, _TOP - 12, name(soc), f'class="strong" font-size="14" style="fill:{colour}"'))
        parts += _figures(left, _TOP - 12, "modelled", "published", "soft")
        for one in (one for one in shown if one.soc == soc):
            most = max(each.published.cycles for each in shown if each.published and each.kernel == one.kernel)
            bar = _bar(one, most, left, rows[one.kernel], colour)
            parts += _linked(one, bar, left, rows[one.kernel]) if links else bar
    return "\n".join([*parts, "</svg>\n"])


def _linked(standing: Standing, bar: Iterator[str], left: int, top: int) -> list[str]:
    """The whole row takes a click. The keyboard stops only at the kernel's name, which leads to the same place."""
    kernel = escape(standing.kernel)
    row = f'<rect x="{left - 4}" y="{top - 2}" width="{_PANEL - 8}" height="{_ROW}" rx="3" class="reach"/>'
    return [f'<a href="#{kernel}" tabindex="-1" class="bar"><title>Open {kernel}</title>', row, *bar, "</a>"]


def _measured_there(standing: Standing) -> list[float]:
    """On the generation that the panel is about."""
    return [run.cycles for run in standing.measured if run.generation == standing.record.generation]


def _legend(shown: Sequence[Standing]) -> Iterator[str]:
    authors = ", ".join(dict.fromkeys(one.published.measured_by for one in shown if one.published))
    yield '<rect x="18" y="43" width="9" height="10" fill="var(--soc0)"/>'
    yield '<rect x="27" y="43" width="9" height="10" fill="var(--soc1)"/>' + _text(42, 52, "generated code, modelled")
    yield _whisker(214, 232, 48) + _text(238, 52, "over the model's parameter ranges")
    yield '<rect x="466" y="43" width="18" height="10" class="track"/>'
    yield _text(490, 52, f"hand-written code, measured by {authors}")
    yield _tick(27, 68) + _text(42, 72, "the published algorithm, modelled: the speed-up is from here")
    if any(map(_measured_there, shown)):
        yield _diamond(475, 68) + _text(490, 72, "generated code, measured by the harness")


def _bar(standing: Standing, most: float, left: int, top: int, colour: str) -> Iterator[str]:
    assert standing.published
    published = standing.published.cycles

    def length(cycles: float) -> float:
        return min(cycles / most, _LONGEST) / _LONGEST * (_PANEL - _FIGURES - 18)

    yield f'<rect x="{left}" y="{top}" width="{length(published):.1f}" height="14" rx="2" class="track"/>'
    yield f'<rect x="{left}" y="{top + 2}" width="{length(standing.cycles):.1f}" height="10" fill="{colour}"/>'
    low, high = standing.record.figures.spread
    yield _whisker(left + length(low), left + length(high), top + 7, cut=high > _LONGEST * most)
    if standing.paper_cycles:  # or the model's own error would read as a speed-up
        yield _tick(left + length(standing.paper_cycles), top + 7)
    yield from (_diamond(left + length(cycles), top + 7) for cycles in _measured_there(standing))
    yield from _figures(left, top + 11, cycles_text(standing.cycles), f"{published:,}", "strong")


def _figures(left: int, y: int, modelled: str, published: str, emphasis: str) -> list[str]:
    right = left + _PANEL - 18
    return [
        _text(right - 66, y, modelled, f'text-anchor="end" class="{emphasis}"'),
        _text(right, y, published, 'text-anchor="end" class="soft"'),
    ]


def _whisker(start: float, stop: float, y: int, *, cut: bool = False) -> str:
    end = "m-4-3l4 3l-4 3" if cut else "m0-3v6"
    return f'<path d="M{start:.1f} {y - 3}v6m0-3H{stop:.1f}{end}" class="mark"/>'


def _tick(x: float, y: int) -> str:
    return f'<rect x="{x - 1.5:.1f}" y="{y - 8}" width="3" height="16" fill="var(--ink)" class="tick"/>'


def _diamond(x: float, y: int) -> str:
    return f'<path d="M{x:.1f} {y - 6}l5 6l-5 6l-5-6z" fill="var(--ink)" stroke="var(--paper)"/>'


def _text(x: float, y: float, text: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="{y}"{attributes and " "}{attributes}>{escape(text)}</text>'
