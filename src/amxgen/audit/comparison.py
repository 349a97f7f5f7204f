"""Proves that two arrays of terms agree for every input, or looks for an input on which they differ."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from amxgen.audit.chains import equal_links
from amxgen.audit.cone import Cone
from amxgen.audit.polynomials import Normaliser
from amxgen.audit.terms import MAX_TERMS, Graph, NotProved, Numbers, Terms, low_bits
from amxgen.audit.verdict import Example
from amxgen.ir.storage import element_name

SWEPT_BITS = 16
_PRODUCTS_AT_ONCE = 1 << 17
_MAX_ROWS = 2048  # so that a row and a pair of terms sort as one integer
_VALUES_AT_ONCE = 1 << 21
_MAX_SWEEP_WORK = 1 << 32
_SUSPECTS = 8
_TRIALS = 64

Test = Callable[[Numbers], NDArray[np.bool_]]
"""From a column of the variables' values for each trial, whether the trial shows what is sought."""


@dataclass(frozen=True)
class Agreement:
    """`swept` elements were tried on every value of their one variable. The others have identical normal forms."""

    elements: int
    swept: int


@dataclass(frozen=True)
class Difference:
    position: int
    got: int
    wanted: int
    example: Example


@dataclass(frozen=True)
class Undecided:
    position: int
    reason: str


def compare(graph: Graph, got: Terms, wanted: Terms, bits: int, lanes: int) -> Agreement | Difference | Undecided:
    """Modulo 2^bits. A vector has `lanes` elements."""
    pairs, swept, suspects = np.stack([got, wanted], axis=1), np.zeros(len(got), bool), list[int]()
    normaliser, waiting, rows = Normaliser(graph), _unsettled_by_links(graph, got, wanted, bits), 8
    reason, looked = "their normal forms differ, yet no input that tells them apart was found", False
    try:
        while len(waiting) and len(suspects) < _SUSPECTS:
            chosen, waiting, before = waiting[:rows], waiting[rows:], normaliser.expanded
            differing = chosen[normaliser.differences(got[chosen], wanted[chosen], bits)]
            rows = max(1, min(_MAX_ROWS, 4 * rows, rows * _PRODUCTS_AT_ONCE // (normaliser.expanded - before + 1)))
            if len(differing) and not looked:
                open_ones, looked = np.concatenate([differing, waiting]), True
                swept[open_ones] = _lane_wise(graph, pairs[open_ones])
                waiting = waiting[~swept[waiting]]
            suspects += differing[~swept[differing]].tolist()
        if not suspects and swept.any():
            difference = _sweep(graph, pairs, np.flatnonzero(swept), bits, lanes)
            if difference:
                return difference
    except NotProved as limit:
        reason, suspects = str(limit), [*suspects, int(chosen[0])]
    for number, position in enumerate(suspects[:_SUSPECTS]):
        cone = Cone(graph, pairs[position])
        test = _differ(cone, bits)
        if (found := _first(test, _guesses(graph, cone, sweep=number < 2))) is not None:
            return _difference(graph, cone, position, _simplest(test, found), bits)
    return Undecided(suspects[0], reason) if suspects else Agreement(len(got), int(swept.sum()))


def _unsettled_by_links(graph: Graph, got: Terms, wanted: Terms, bits: int) -> Numbers:
    """The positions that are left to compare in full."""
    waiting = np.flatnonzero(got != wanted)
    if (links := equal_links(graph, got[waiting], wanted[waiting], bits) if len(waiting) else None) is None:
        return waiting
    normaliser, parts = Normaliser(graph, links, bits), np.array_split(waiting, len(waiting) // _MAX_ROWS + 1)
    try:
        return np.concatenate([part[normaliser.differences(got[part], wanted[part], bits)] for part in parts])
    except NotProved:
        return waiting


def dependence_on_unspecified(graph: Graph, term: int, bits: int) -> Example | None:
    """An input under which the term changes if the unspecified contents that it names are made zero."""
    cone = Cone(graph, np.array([term]))
    is_input = graph.is_input(cone.variables)[:, None]

    def test(values: Numbers) -> NDArray[np.bool_]:
        return np.asarray((cone.evaluate(values) - cone.evaluate(values * is_input))[0] & low_bits(bits) != 0)

    found = _first(test, _guesses(graph, cone, sweep=False))
    return None if found is None else _example(graph, cone, _simplest(test, found))


def _lane_wise(graph: Graph, pairs: Terms) -> NDArray[np.bool_]:
    """Which pairs mention, between them, no more than one variable, of few enough bits to try every value."""
    cone = Cone(graph, pairs)
    highest = cone.highest(cone.variables).max(axis=1)
    lowest = MAX_TERMS - cone.highest(MAX_TERMS - cone.variables).max(axis=1)
    return np.asarray((highest <= lowest) & (graph.left[highest] <= SWEPT_BITS))


def _sweep(graph: Graph, pairs: Terms, positions: Numbers, bits: int, lanes: int) -> Difference | None:
    """Pairs of the same shapes are the same two functions of their variable, so one in each lane stands for all."""
    shapes = np.column_stack([Cone(graph, pairs[positions]).shapes(), positions % lanes])
    chosen = np.sort(positions[np.unique(shapes, axis=0, return_index=True)[1]])
    cone = Cone(graph, pairs[chosen])
    if cone.work << SWEPT_BITS > _MAX_SWEEP_WORK:
        raise NotProved(f"it is lane-wise, but {len(chosen):,} different lanes are too many to try every value in")
    for values in _every_value(graph, cone):
        results = cone.evaluate(values)
        if len(wrong := np.argwhere((results[:, 0] - results[:, 1]) & low_bits(bits))):
            position = int(chosen[wrong[0, 0]])
            one = Cone(graph, pairs[position])
            return _difference(graph, one, position, values[np.isin(cone.variables, one.variables), wrong[0, 1]], bits)
    return None


def _masks(graph: Graph, cone: Cone) -> Numbers:
    return (1 << graph.left[cone.variables][:, None]) - 1


def _every_value(graph: Graph, cone: Cone) -> Iterator[Numbers]:
    """All the variables alike."""
    step = max(1, _VALUES_AT_ONCE // cone.size)
    for start in range(0, 1 << SWEPT_BITS, step):
        yield np.arange(start, min(start + step, 1 << SWEPT_BITS)) & _masks(graph, cone)


def _guesses(graph: Graph, cone: Cone, *, sweep: bool) -> Iterator[Numbers]:
    """The search for an example is no part of any proof."""
    random, masks = np.random.default_rng(0), _masks(graph, cone)
    for _ in range(4):
        yield random.integers(1 << 32, size=(len(masks), _TRIALS)) & masks
    extremes = np.hstack([0 * masks, 0 * masks + 1, masks >> 1, masks ^ masks >> 1, masks])
    yield np.take_along_axis(extremes, random.integers(5, size=(len(masks), _TRIALS)), axis=1)
    if sweep and cone.work << SWEPT_BITS <= _MAX_SWEEP_WORK:
        yield from _every_value(graph, cone)


def _differ(cone: Cone, bits: int) -> Test:
    return lambda values: np.subtract(*cone.evaluate(values)) & low_bits(bits) != 0


def _first(test: Test, guesses: Iterator[Numbers]) -> Numbers | None:
    for values in guesses:
        if (shown := test(values)).any():
            return values[:, int(shown.argmax())]
    return None


def _simplest(test: Test, values: Numbers) -> Numbers:
    """The same finding from as many zeros and ones as a few rounds of trying can get."""
    random = np.random.default_rng(0)
    for simple in (0, 1):
        for _ in range(24):
            replaced = (random.random((len(values), _TRIALS)) < random.random(_TRIALS)) & (values > simple)[:, None]
            trials = np.where(replaced, simple, values[:, None])
            gains = replaced.sum(axis=0) * test(trials)
            if not gains.any():
                break
            values = trials[:, gains.argmax()]
    return values


def _example(graph: Graph, cone: Cone, values: Numbers) -> Example:
    elements = {}
    for variable, value in zip(cone.variables[values != 0].tolist(), values[values != 0].tolist(), strict=True):
        array = graph.array_of(variable)
        elements[element_name(array.name, array.shape, variable - array.first)] = value
    return Example(elements)


def _difference(graph: Graph, cone: Cone, position: int, values: Numbers, bits: int) -> Difference:
    got, wanted = (cone.evaluate(values[:, None])[:, 0] & low_bits(bits)).tolist()
    return Difference(position, got, wanted, _example(graph, cone, values))
