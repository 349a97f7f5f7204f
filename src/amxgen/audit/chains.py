"""Finds the equal partial sums ("links") of two long chains of additions, so that neither need be written out in full.

Written out in full, the n results of a running sum have n²/2 terms between them. Random values suggest which links
are equal. Each suggestion is then proved from those before it, which takes a few terms.
"""

import numpy as np

from amxgen.audit.cone import Cone
from amxgen.audit.polynomials import Normaliser
from amxgen.audit.terms import ARITHMETIC, SLICES, Graph, NotProved, Op, Terms, low_bits

_LONG = 48  # operations, one after the other
_TRIALS = 6
_ATTEMPTS = 3
_ROWS = 2048


def equal_links(graph: Graph, got: Terms, wanted: Terms, bits: int) -> Terms | None:
    """For each term of the graph: 0, or the earliest sum that is proved congruent to it modulo 2^bits.

    None if there is nothing to gain.
    """
    if not _has_long_chain(graph):
        return None
    reached = Cone(graph, np.concatenate([got, wanted])).terms
    if not len(sums := reached[np.isin(graph.ops[reached], (Op.ADD, Op.SUBTRACT))]):
        return None
    terms, earliest = _suggestions(graph, sums, bits)
    for _ in range(_ATTEMPTS):
        links = np.zeros(graph.size, np.int64)
        links[earliest], links[terms] = earliest, earliest
        # A proof rests only on links among the operands, which are earlier terms. So none rests on itself.
        normaliser, unproved = Normaliser(graph, links, bits), np.zeros(len(terms), bool)
        try:
            for start in range(0, len(terms), _ROWS):
                rows = slice(start, start + _ROWS)
                unproved[rows] = normaliser.differences_of_sums(terms[rows], earliest[rows], bits)
        except NotProved:
            return None
        if not unproved.any():
            return links if len(terms) else None
        terms, earliest = terms[~unproved], earliest[~unproved]
    return None


def _has_long_chain(graph: Graph) -> bool:
    depths = np.zeros(graph.size, np.int8)
    for op, start, stop in graph.batches:
        if op in ARITHMETIC or op in SLICES:
            below = depths[graph.left[start:stop]]
            depths[start:stop] = 1 + (np.maximum(below, depths[graph.right[start:stop]]) if op in ARITHMETIC else below)
            if depths[start:stop].max() >= _LONG:
                return True
    return False


def _suggestions(graph: Graph, terms: Terms, bits: int) -> tuple[Terms, Terms]:
    """Those of the sorted terms that agree with an earlier one on some random inputs, and the earliest for each."""
    cone, random = Cone(graph, terms), np.random.default_rng(0)
    variables = random.integers(1 << 32, size=(len(cone.variables), _TRIALS))
    values = cone.evaluate(variables) & low_bits(bits)
    _, firsts, which = np.unique(values @ random.integers(1 << 62, size=_TRIALS), True, True)
    later = terms != (earliest := terms[firsts[which]])
    return terms[later], earliest[later]
