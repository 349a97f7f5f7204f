"""Proves that two arrays of terms are equal, by their normal forms or by trying every value of one variable."""

import numpy as np
from numpy.typing import NDArray

from amxgen.audit.chains import equal_links
from amxgen.audit.cone import Cone
from amxgen.audit.polynomials import Normaliser
from amxgen.audit.requirement import Agreement, Difference, Outcome, Requirement, Undecided
from amxgen.audit.terms import MAX_TERMS, Graph, NotProved, Numbers, Terms
from amxgen.audit.witnesses import MAX_SWEEP_WORK, SWEPT_BITS, difference, every_value, search

_PRODUCTS_AT_ONCE = 1 << 17
_MAX_ROWS = 2048  # so that a row and a pair of terms sort as one integer
SUSPECTS = 8
UNEXPLAINED = "no method proves it, yet no input that shows it wrong was found"


def compare(graph: Graph, got: Terms, wanted: Terms, requirement: Requirement) -> Outcome:
    """Compares the two arrays in as many low bits as the requirement has."""
    bits = requirement.bits
    pairs, swept, suspects = np.stack([got, wanted], axis=1), np.zeros(len(got), bool), list[int]()
    normaliser, waiting, rows = Normaliser(graph), _unsettled_by_links(graph, got, wanted, bits), 8
    reason, looked = UNEXPLAINED, False
    try:
        while len(waiting) and len(suspects) < SUSPECTS:
            chosen, waiting, before = waiting[:rows], waiting[rows:], normaliser.expanded
            differing = chosen[normaliser.differences(got[chosen], wanted[chosen], bits)]
            rows = max(1, min(_MAX_ROWS, 4 * rows, rows * _PRODUCTS_AT_ONCE // (normaliser.expanded - before + 1)))
            if len(differing) and not looked:
                open_ones, looked = np.concatenate([differing, waiting]), True
                swept[open_ones] = lane_wise(graph, pairs[open_ones])
                waiting = waiting[~swept[waiting]]
            suspects += differing[~swept[differing]].tolist()
        if not suspects and swept.any() and (found := sweep(graph, pairs, np.flatnonzero(swept), requirement)):
            return found
    except NotProved as limit:
        reason, suspects = str(limit), [*suspects, int(chosen[0])]
    for number, position in enumerate(suspects[:SUSPECTS]):
        if found := search(graph, pairs[position], position, requirement, sweep=number < 2):
            return found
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


def lane_wise(graph: Graph, pairs: Terms) -> NDArray[np.bool_]:
    """Which pairs mention, between them, no more than one variable, with few enough legal values to try them all."""
    cone = Cone(graph, pairs)
    if cone.operations:  # floats are compared by their structure alone
        return np.zeros(len(pairs), bool)
    newest = cone.highest(cone.variables).max(axis=1)
    oldest = MAX_TERMS - cone.highest(MAX_TERMS - cone.variables).max(axis=1)
    low, high = graph.limits(cone.variables)
    return np.asarray((newest <= oldest) & (cone.highest((high - low)[:, 0]).max(axis=1) < 1 << SWEPT_BITS))


def sweep(graph: Graph, pairs: Terms, positions: Numbers, requirement: Requirement) -> Difference | None:
    """Tries every value of each pair's one variable. Of the pairs with the same expressions, one a lane is enough."""
    whole = Cone(graph, pairs[positions])
    arrays = whole.highest(np.array([graph.array_of(one).first for one in whole.variables.tolist()], np.int64))
    shapes = np.column_stack([whole.shapes(), arrays, positions % requirement.dtype.lanes])  # an array has one range
    chosen = np.sort(positions[np.unique(shapes, axis=0, return_index=True)[1]])
    cone = Cone(graph, pairs[chosen])
    if cone.work << SWEPT_BITS > MAX_SWEEP_WORK:
        raise NotProved(f"it is lane-wise, but {len(chosen):,} different lanes are too many to try every value in")
    for values in every_value(graph, cone):
        results = cone.evaluate(values)
        if len(wrong := np.argwhere(requirement.broken(results[:, 0], results[:, 1]))):
            position = int(chosen[wrong[0, 0]])
            one = Cone(graph, pairs[position])
            return difference(
                graph, one, position, values[np.isin(cone.variables, one.variables), wrong[0, 1]], requirement
            )
    return None
