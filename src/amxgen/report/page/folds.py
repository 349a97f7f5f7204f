"""Chooses the stretches of the timelines that are drawn folded, because every SoC is in the middle of a loop there.

Each fold takes the same share of the call out of every timeline. So however many are closed, the lengths of the
timelines keep the ratio of their cycles.
"""

from collections.abc import Iterator, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from amxgen.codegen.program import Instr
from amxgen.codegen.tree import Loop, Tree, runs
from amxgen.report.page.call import Call, Flags

MOST_EVENTS = 300_000  # of one SoC in a page; beyond that the longest folds do not open
_SHOWN_CYCLES = 16  # of a loop, at each end of its fold
_SHORTEST = 48  # cycles
_FEWEST_WIDTHS = 24  # a closed fold takes about this part of the timeline, or less if there are many


class Part(NamedTuple):
    """A fold on one SoC's timeline."""

    start: int
    stop: int
    trips: int  # of the whole loop


class Fold(NamedTuple):
    parts: tuple[Part, ...]
    saved: float  # the share of each call by which closing it shortens the timeline
    opens: bool = True


class _Stretch(NamedTuple):
    """From and to shares of the call, with the middle of the loop that each SoC is in."""

    start: float
    stop: float
    middles: tuple[Part, ...]


def folds_of(calls: Sequence[Call]) -> list[Fold]:
    common = reduce(_overlaps, map(_stretches, calls))
    columns = [list(_trimmed(common, side, call)) for side, call in enumerate(calls)]
    shares = {
        parts: min((part.stop - part.start) / call.cycles for part, call in zip(parts, calls, strict=True))
        for parts in zip(*columns, strict=True)
        if all(part.stop - part.start >= _SHORTEST for part in parts)
    }
    width = (1 - sum(shares.values())) / max(_FEWEST_WIDTHS, 2 * len(shares))
    return _limited([Fold(parts, share - width) for parts, share in shares.items() if share > 2 * width], calls)


def in_reach(folds: Sequence[Fold], side: int, call: Call) -> Flags:
    """For each cycle of one SoC's period, whether a reader can get to see what starts in it."""
    reach, margin = np.ones(call.period, bool), int(call.busy.max())
    for part in (fold.parts[side] for fold in folds if not fold.opens):
        reach[part.start + margin : part.stop - margin] = False
    return reach


def _stretches(call: Call) -> list[_Stretch]:
    """Out-of-order issue can make neighbouring loops overlap, so each starts where the one before stopped."""
    stretches, reached = [], 0
    for middle in sorted(_middles(call.code, 0, call)):
        start, stop = max(middle.start, reached), min(middle.stop, call.period)
        if start < stop:
            stretches.append(_Stretch(start / call.cycles, stop / call.cycles, (middle,)))
            reached = stop
    return stretches


def _middles(code: Tree[Instr], first: int, call: Call) -> Iterator[Part]:
    """Each loop without its first and last trips. `first` is where this execution of the code starts in the trace."""
    for node in code:
        if isinstance(node, Loop):
            trips, size = node.index.trips, _executed(node.body)
            issues = call.issues[first : first + trips * size].reshape(trips, size)
            kept = int(np.ceil(_SHOWN_CYCLES * trips / max(1, int(np.ptp(issues)))))
            shown = list(range(trips))
            if trips > 2 * kept:
                # Loads issue far ahead of their trip, so a trip's end marks its place in time better than its start.
                start, stop = int(issues[kept - 1].max()), int(issues[trips - kept - 1].max())
                if stop - start >= _SHORTEST:
                    yield Part(start, stop, trips)
                    del shown[kept:-kept]
            for trip in shown if node.only_run is None else ():
                yield from _middles(node.body, first + trip * size, call)
        first += _executed((node,))


def _executed(code: Tree[Instr]) -> int:
    return sum(len(run) * repeats for run, repeats in runs(code))


def _overlaps(ones: list[_Stretch], others: list[_Stretch]) -> list[_Stretch]:
    return [
        _Stretch(start, stop, one.middles + other.middles)
        for one in ones
        for other in others
        if (start := max(one.start, other.start)) < (stop := min(one.stop, other.stop))
    ]


def _trimmed(stretches: list[_Stretch], side: int, call: Call) -> Iterator[Part]:
    """To whole instructions of the busiest port, so that no edge cuts a stall."""
    starts = np.sort(call.starts[call.on_busiest])
    ends = np.sort((call.starts + call.busy)[call.on_busiest])
    for stretch in stretches:
        start = starts[min(int(np.searchsorted(starts, stretch.start * call.cycles)), len(starts) - 1)]
        stop = ends[max(int(np.searchsorted(ends, stretch.stop * call.cycles, "right")) - 1, 0)]
        yield stretch.middles[side]._replace(start=int(start), stop=int(stop))


def _limited(folds: list[Fold], calls: Sequence[Call]) -> list[Fold]:
    ordered = [np.sort(call.starts) for call in calls]
    left, shut = np.array([len(starts) for starts in ordered]), set()
    for fold in sorted(folds, key=lambda fold: -fold.saved):
        if left.max() > MOST_EVENTS:
            shut.add(fold)
            left -= [
                np.ptp(np.searchsorted(starts, part[:2])) for starts, part in zip(ordered, fold.parts, strict=True)
            ]
    return [fold._replace(opens=fold not in shut) for fold in folds]
