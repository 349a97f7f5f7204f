"""Computes Toeplitz products in blocks, with or without a split that saves multiplications.

Cut b into pieces b₀, b₁, ... of h coefficients, and c into blocks likewise. Write T(a, m) for the Toeplitz matrix of
the sequence a[t + m]. Then

    cᵢ = Σⱼ T(a, (i − j)·h)·bⱼ

Each function yields its blocks one at a time, the last first, so that one can leave its tile before the next takes one.
A few terms of b may be left over after the pieces. Each block takes that `rest` as the formula above says.
"""

from collections.abc import Callable, Iterator

from amxgen.algebra.polynomials.blocks import Term, block
from amxgen.algebra.polynomials.layouts import Layout
from amxgen.algebra.polynomials.pieces import Piece
from amxgen.algebra.polynomials.series import Series, signed, stored
from amxgen.algebra.polynomials.tables import Table, tabulate
from amxgen.dsl import Index, Kernel, Vector

COMBINATIONS = {2: (+1, -1), 3: (+1, +1, +1)}
"""The signs of a[t], a[t − h], ... in the second sequence that a split needs: d for two ways, and e for three."""


def unsplit(k: Kernel, layout: Layout, a: Table, b: Piece) -> Iterator[Series]:
    """cᵢ = T(a, i·h)·b."""
    for i in reversed(range(layout.blocks)):
        yield block(k, layout.extent(i), Term(a.shifted(i * layout.piece), b))


def two_way(k: Kernel, layout: Layout, a: Table, get_d: Callable[[], Table], b: Piece) -> Iterator[Series]:
    """Three products for four, with d[t] = a[t] − a[t − h]:

    p = T(a, 0)·(b₀ + b₁)        c₁ = p + T(d, h)·b₀        c₀ = p − T(d, 0)·b₁
    """
    h, extent = layout.piece, layout.extent
    b0, b1, rest = b.cut(2, h)
    p = shared(k, layout, Term(a, (b0 + b1).in_one_tile(k)))
    d = get_d()
    yield block(k, extent(1), Term(a.shifted(-h), rest), Term(d.shifted(h), b0)) + p
    yield block(k, extent(0), Term(a.shifted(-2 * h), rest), Term(d, b1, sign=-1)) + p


def three_way(k: Kernel, layout: Layout, a: Table, get_e: Callable[[], Table], b: Piece) -> Iterator[Series]:
    """Six products for nine, with e[t] = a[t] + a[t − h] + a[t − 2h]:

    p = T(a, −h)·(b₁ − b₂)        c₂ = T(e, 2h)·b₀ − q − r
    q = T(a, 0)·(b₀ − b₂)         c₁ = T(e, h)·b₁ + r − p
    r = T(a, h)·(b₀ − b₁)         c₀ = T(e, 0)·b₂ + p + q
    """
    h, extent = layout.piece, layout.extent
    b0, b1, b2, rest = b.cut(3, h)
    b12, b02, b01 = (b1 - b2).stored(k), (b0 - b2).stored(k), (b0 - b1).stored(k)
    p = shared(k, layout, Term(a.shifted(-h), b12))
    q = shared(k, layout, Term(a, b02))
    r = shared(k, layout, Term(a.shifted(h), b01))
    e = get_e()
    yield block(k, extent(2), Term(a.shifted(-h), rest), Term(e.shifted(2 * h), b0)) - q - r
    yield block(k, extent(1), Term(a.shifted(-2 * h), rest), Term(e.shifted(h), b1)) + r - p
    yield block(k, extent(0), Term(a.shifted(-3 * h), rest), Term(e, b2)) + p + q


def shared(k: Kernel, layout: Layout, term: Term) -> Series:
    """A product that two blocks need, kept in scratch."""
    return stored(k, block(k, layout.shared_extent, term), layout.shared_extent)


def combination(k: Kernel, layout: Layout, a: Table) -> Table:
    """d or e: the sequence Σᵢ signs[i]·a[t − i·h]."""
    h, signs = layout.piece, COMBINATIONS[layout.ways]

    def strided(p: Index, starts: range) -> list[Vector]:
        def total(t: int) -> Vector:
            first, *others = (signed(sign, a.get(p, t - i * h)) for i, sign in enumerate(signs))
            return sum(others, first)

        return [total(starts[0] + u) for u in range(a.stride)]

    table, rows = tabulate(k, layout, len(a.memory), -h, strided), range(layout.rows)
    parts = [a.shifted(-i * h).part(rows) for i in range(len(signs))]
    k.claim(table.part(rows), lambda *parts: sum(sign * part for sign, part in zip(signs, parts, strict=True)), *parts)
    return table
