"""Finds the nested loops that would unroll to a given straight sequence.

Each item has a shape and some numbers. Trips of a loop have the same shapes, and numbers that move by constant steps.
"""

from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.codegen.tree import Loop, Tree
from amxgen.ir.affine import Affine, Index

_FEWEST_TRIPS = 3  # any two trips are a constant step apart, so two show nothing
_LEAST_SAVING = 12  # items
_DEEPEST = 4  # each level takes one of the core's registers
_PROBES, _SAMPLES, _PERIODS, _PHASES = 24, 24, 40, 8
_WORD = (1 << 64) - 1
_MIXER = 0x9E3779B97F4A7C15

Words = NDArray[np.uint64]


class Item(NamedTuple):
    shape: Hashable
    numbers: Sequence[int]
    reach: int = 0
    """How many items later what this one makes is last used. Nothing made in a trip may outlive it."""


class Rolled(NamedTuple):
    """The item at this position on the first trip, with its numbers on every trip."""

    position: int
    numbers: tuple[Affine, ...]


class _Repeat(NamedTuple):
    start: int
    period: int
    trips: int

    @property
    def stop(self) -> int:
        return self.start + self.period * self.trips

    @property
    def saving(self) -> int:
        return self.period * (self.trips - 1)


def roll(items: Sequence[Item]) -> Tree[Rolled]:
    kinds: dict[Hashable, int] = {}
    all_shapes = np.array([kinds.setdefault(item.shape, len(kinds)) for item in items], np.uint64)
    all_sums = np.array([_linear_hash(item.numbers) for item in items], np.uint64)
    reaches = np.array([item.reach for item in items], np.int64)

    def rolled(position: int, loops: tuple[tuple[Index, int], ...]) -> Rolled:
        def number(which: int, first: int) -> Affine:
            steps = ((index, items[position + period].numbers[which] - first) for index, period in loops)
            return Affine(first, tuple(term for term in steps if term[1]))

        return Rolled(position, tuple(number(*pair) for pair in enumerate(items[position].numbers)))

    def visit(start: int, shapes: Words, loops: tuple[tuple[Index, int], ...]) -> Tree[Rolled]:
        stretch = slice(start, start + len(shapes))
        sums, nodes, done = all_sums[stretch], list[tuple[Rolled, ...] | Loop[Rolled]](), 0
        repeats = _best_repeats(shapes, sums, reaches[stretch]) if len(loops) < _DEEPEST else []
        if not repeats:
            return (tuple(rolled(start + n, loops) for n in range(len(shapes))),) if len(shapes) else ()
        for first, period, trips in repeats:
            nodes += visit(start + done, shapes[done:first], loops)
            index, body = Index(len(loops), trips), slice(first, first + period)
            # An inner loop's trips must also agree in how they move with this one.
            steps = sums[first + period : first + 2 * period] - sums[body]
            inner = visit(start + first, shapes[body] * np.uint64(_MIXER) + steps, (*loops, (index, period)))
            nodes.append(Loop(index, inner))
            done = first + period * trips
        return (*nodes, *visit(start + done, shapes[done:], loops))

    return visit(0, all_shapes, ())


def _linear_hash(numbers: Sequence[int]) -> int:
    """A hash that changes by a constant step whenever the numbers do."""
    total = 0
    for number in numbers:
        total = (total + number) * _MIXER & _WORD
    return total


def _best_repeats(shapes: Words, sums: Words, reaches: NDArray[np.int64]) -> list[_Repeat]:
    """Returns repeats that do not overlap, in order. Those that save the most are chosen first."""
    found: list[_Repeat] = []
    tried: set[int] = set()
    for probe in sorted({len(shapes) * n // _PROBES for n in range(_PROBES)}) if len(shapes) > _LEAST_SAVING else ():
        known = [repeat for repeat in found if repeat.start <= probe < repeat.stop]
        for period in _likely_periods(shapes, sums, probe):
            inside = any(period % one.period == 0 and probe + 2 * period < one.stop for one in known)
            if not inside and period not in tried and len(tried) < _PERIODS:
                tried.add(period)
                new = list(_repeats(shapes, sums, reaches, period))
                found += new
                known += (repeat for repeat in new if repeat.start <= probe + period and probe < repeat.stop)
    taken, chosen = np.zeros(len(shapes), bool), []
    for repeat in sorted(found, key=lambda repeat: (-repeat.saving, repeat)):
        if not taken[repeat.start : repeat.stop].any():
            taken[repeat.start : repeat.stop] = True
            chosen.append(repeat)
    return sorted(chosen)


def _likely_periods(shapes: Words, sums: Words, probe: int) -> list[int]:
    """The periods at which a sample of the items after `probe` repeats twice more."""
    periods = np.arange(1, (len(shapes) - probe) // _FEWEST_TRIPS + 1)
    for sample in range(2 * _SAMPLES):
        first = probe + (periods * (sample // 2) // _SAMPLES if sample % 2 else sample // 2 % periods)
        second, third = first + periods, first + 2 * periods
        alike = (shapes[first] == shapes[second]) & (shapes[first] == shapes[third])
        periods = periods[alike & (sums[third] - sums[second] == sums[second] - sums[first])]
        if not len(periods):
            break
    return [int(period) for period in periods]


def _stretches(flags: NDArray[np.bool_], shortest: int) -> list[list[int]]:
    """The start and stop of each run of true."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
    found: list[list[int]] = edges[edges[:, 1] - edges[:, 0] >= shortest].tolist()
    return found


def _repeats(shapes: Words, sums: Words, reaches: NDArray[np.int64], period: int) -> Iterator[_Repeat]:
    alike, steps = shapes[period:] == shapes[:-period], sums[period:] - sums[:-period]
    regular = alike[period:] & alike[:-period] & (steps[period:] == steps[:-period])
    # A trip may end at a position only if nothing made in the period before it is used from there on.
    positions, size = np.arange(len(shapes)), len(shapes) + period + 2
    outlived = np.bincount(positions + 1, minlength=size)
    outlived -= np.bincount(positions + 1 + np.minimum(reaches, period), minlength=size)
    may_end = np.cumsum(outlived) == 0
    for start, stop in _stretches(regular, max(period, _LEAST_SAVING - period)):
        stop += 2 * period
        options = [
            _Repeat(phase + period * first, period, last - first)
            for phase in (start + np.flatnonzero(may_end[start + period : start + 2 * period])[:_PHASES]).tolist()
            for first, last in _stretches(may_end[phase + period : stop + 1 : period], _FEWEST_TRIPS)
        ]
        yield from (option for option in options if option.saving >= _LEAST_SAVING)
