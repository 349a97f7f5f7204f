"""Draws modelled against measured cycles, and the error, as an SVG."""

from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from math import ceil, floor, log10

from amxgen.models.accuracy import Calibration
from amxgen.models.calibration import Prediction

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9", "#7a5c00", "#000000")
_SIDE, _TOP, _LEFTS, _LEGEND = 300, 20, (70, 450), 775

_Scale = Callable[[float], float]


def as_svg(calibrations: Sequence[Calibration]) -> str:
    rows = [row for one in calibrations for row in one.everything.predictions]
    colours = dict(zip(sorted({row.measured.program for row in rows}), cycle(_COLOURS)))
    sizes = [log10(cycles) for row in rows for cycles in (row.cycles, row.measured.cycles)]
    decades = range(floor(min(sizes)), floor(max(sizes)) + 2)
    reach = 5 * max(1, ceil(20 * max(abs(row.error) for row in rows)))
    decade_ticks = [(decade, f'10<tspan dy="-5" font-size="9">{decade}</tspan>') for decade in decades]
    percent_ticks = [(reach * step / 2, f"{reach * step / 2:+g}%" if step else "0") for step in range(-2, 3)]

    parts: list[str] = []
    panels: list[tuple[str, Sequence[tuple[float, str]], Callable[[Prediction], float]]] = [
        ("modelled cycles", decade_ticks, lambda row: log10(row.cycles)),
        ("error", percent_ticks, _percent),
    ]
    for left, (title, ticks, height) in zip(_LEFTS, panels, strict=True):
        x = _scale(decades[0], decades[-1], left, left + _SIDE)
        y = _scale(ticks[0][0], ticks[-1][0], _TOP + _SIDE, _TOP)
        parts += _axes(left, title, [(x(at), text) for at, text in decade_ticks], [(y(at), text) for at, text in ticks])
        ends = (y(decades[0]), y(decades[-1])) if ticks is decade_ticks else (y(0), y(0))
        parts.append(f'<path d="M{left} {ends[0]:.1f}L{left + _SIDE} {ends[1]:.1f}" stroke="#777"/>')
        for row in rows:
            soc, program, _, cycles = row.measured
            parts.append(_marker(x(log10(cycles)), y(height(row)), colours[program], soc, filled=not row.fitted))

    legend = [(program, colour, "m1", True) for program, colour in colours.items()]
    legend += [(one.model.name.upper(), "#777", one.model.name, True) for one in calibrations]
    legend += [("hollow: in the fit", "#777", "m1", False)]
    for number, (text, colour, soc, filled) in enumerate(legend):
        line = _TOP + 10 + 22 * number
        parts += [_marker(_LEGEND, line, colour, soc, filled=filled), _text(_LEGEND + 12, line + 4, text, "start")]
    head = '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 920 370" font-family="sans-serif" font-size="12">'
    title = "<title>Modelled against measured cycles</title>"
    return "\n".join([head, title, '<rect width="920" height="370" fill="#fff"/>', *parts, "</svg>\n"])


def _percent(row: Prediction) -> float:
    return 100 * row.error


def _scale(low: float, high: float, start: float, end: float) -> _Scale:
    return lambda value: start + (end - start) * (value - low) / (high - low)


def _axes(left: int, title: str, across: list[tuple[float, str]], up: list[tuple[float, str]]) -> Iterator[str]:
    for x, text in across:
        yield f'<path d="M{x:.1f} {_TOP}v{_SIDE}" stroke="#ddd"/>' + _text(x, _TOP + _SIDE + 20, text, "middle")
    for y, text in up:
        yield f'<path d="M{left} {y:.1f}h{_SIDE}" stroke="#ddd"/>' + _text(left - 6, y + 4, text, "end")
    yield _text(left + _SIDE / 2, _TOP + _SIDE + 40, "measured cycles", "middle")
    yield f'<g transform="translate({left - 48} {_TOP + _SIDE / 2}) rotate(-90)">{_text(0, 0, title, "middle")}</g>'


def _text(x: float, y: float, markup: str, anchor: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{markup}</text>'


def _marker(x: float, y: float, colour: str, soc: str, *, filled: bool) -> str:
    paint = f'stroke="{colour}" fill="{colour if filled else "none"}" fill-opacity=".7"'
    if soc == "m1":
        return f'<circle cx="{x:.1f}" cy="{y:.1f}" r="3" {paint}/>'
    return f'<path d="M{x:.1f} {y - 4:.1f}l3.5 6.5h-7z" {paint}/>'
