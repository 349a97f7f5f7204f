"""Computes one block of a Toeplitz product, c[t] = Σⱼ a[t − j]·b[j], in one tile.

Take a stride s that divides 32, and let lead = 32 − s. Lane i of row r collects for the coefficient
t = s·r + i − lead:

    tile[r][i] += a[s·r + u − 32q − lead] · b[32q + i − u]        for each u < s, and each vector q of b

The two indices add up to t. The first factor is every s-th element of a, and the second is a window on b, so each
pair (q, u) is one outer product. A coefficient lies in 32/s rows, which between them see each j once. `fold` adds
those up.

The windows reach u lanes back, so the sum for t starts at j = (t mod s) − (s − 1), and not at 0. In a ring any n
values of j in a row will do, and the pieces of a longer b still meet without gap or overlap.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from amxgen.algebra.polynomials.fold import fold
from amxgen.algebra.polynomials.pieces import Piece
from amxgen.algebra.polynomials.series import Series
from amxgen.algebra.polynomials.tables import Table, round_up, unsorted
from amxgen.dsl import Kernel, Tile, outer, window
from amxgen.ir.kernel import Array as Numbers

RUN = 7  # vectors of b that one loop slides over: with the one before them, they fill a register file


class Term(NamedTuple):
    """sign·Σₚ Σⱼ aₚ[t − j]·bₚ[j]. For an inner product p numbers the polynomials, and otherwise it is only 0."""

    a: Table
    b: Piece
    sign: int = +1


def block(k: Kernel, extent: range, *terms: Term) -> Series:
    """The sum of the terms, for the coefficients t in `extent`."""
    tile, s = k.tile(), terms[0].a.stride
    for term in terms:
        for p in range(len(term.b.sequences)):
            accumulate(k, tile, term, p)
    c = fold(k, tile, s, extent)
    claim_block(k, c, min(extent.stop, 32 * s - (32 - s)), [term for term in terms if term.b.terms])
    return c


def accumulate(k: Kernel, tile: Tile, term: Term, p: int) -> None:
    """tile[r][i] += sign·aₚ[s·r + u − 32q − lead]·bₚ[32q + i − u], for each u < s and each vector q of b."""
    s, lead = term.a.stride, 32 - term.a.stride
    add = tile.__iadd__ if term.sign > 0 else tile.__isub__
    b = term.b.sequences[p].vectors(term.b.span)  # from b[−32] on
    whole, ragged = divmod(term.b.terms, 32)

    for first in range(0, whole, RUN):
        for u in k.loop(s):
            strided = term.a.every(p, u)
            for q in range(first, min(first + RUN, whole)):
                add(outer(strided(-32 * q - lead), window(b, 32 + 32 * q - u)))
    for back, lanes in ragged_lanes(s, ragged).items():  # the same with q = whole and u = back
        add(outer(term.a.every(p, back)(-32 * whole - lead), window(b, 32 + 32 * whole - back).first(lanes)))


def ragged_lanes(s: int, terms: int) -> dict[int, int]:
    """For each u, how many lanes take part if a last vector of b has fewer than 32 terms to give.

    Number a vector's terms from 0, by rising j. For each u, the g-th group of s lanes takes term s·g + (s − 1 − u).
    """
    groups = {u: len(range(s - 1 - u, terms, s)) for u in reversed(range(s))}
    return {u: s * count for u, count in groups.items() if count}


def claim_block(k: Kernel, c: Series, height: int, terms: Sequence[Term]) -> None:
    """The first `height` coefficients are the sum of the terms, with j running on from (t mod s) − (s − 1)."""
    s, t = terms[0].a.stride, np.arange(height)[:, None]
    tables = [term.a.part(range(-round_up(term.b.terms, s), height)) for term in terms]
    vectors = [[vector for b in term.b.sequences for vector in b.vectors(term.b.span)] for term in terms]

    def value(term: Term, table: Numbers, b: Numbers) -> Numbers:
        j = t % s - (s - 1) + np.arange(term.b.terms)
        a_at = unsorted(table)[:, t - j + round_up(term.b.terms, s)]  # a_at[p][t] is aₚ[t − j] for each j
        b_at = b.reshape(len(table), -1)[:, j + 32]
        product: Numbers = term.sign * np.einsum("ptj,ptj->t", a_at, b_at)
        return product

    def formula(*given: Numbers) -> Numbers | int:
        return sum(value(*one) for one in zip(terms, given[: len(terms)], given[len(terms) :], strict=True))

    k.claim(c.vectors(range(height)), formula, *tables, *vectors)
