"""Runs a whole Toeplitz product. It sorts a into tables once, and then multiplies any number of vectors by it."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Self

import numpy as np

from amxgen.algebra.polynomials import splits
from amxgen.algebra.polynomials.edge import edge, edge_factors
from amxgen.algebra.polynomials.layouts import Layout
from amxgen.algebra.polynomials.pieces import Piece
from amxgen.algebra.polynomials.series import Series, laid_out, padded, periodic, stored
from amxgen.algebra.polynomials.strides import TRANSPOSITIONS
from amxgen.algebra.polynomials.tables import Table, round_up, tabulate
from amxgen.dsl import Index, Kernel, Vector
from amxgen.ir.kernel import Array as Numbers


class Multiplier:
    """The matrices T(aₚ)[t][j] = aₚ[t − j], for p below `count`.

    `a(p)` is one period of aₚ in a ring, and otherwise all of it. It is read now, and may change afterwards.
    """

    def __init__(self, k: Kernel, layout: Layout, count: int, a: Callable[[Index | int], Series]) -> None:
        self._k, self._layout = k, layout
        sort, span = TRANSPOSITIONS[layout.transposition], range(earliest_read(layout), layout.rows)
        self._a = tabulate(k, layout, count, span.start, lambda p, starts: sort(k, a(p), starts))
        self._combination = cache(lambda: splits.combination(k, layout, self._a))

        # Only the claims and an edge read a unsorted. Where they do not, this makes no code.
        whole = [periodic(k, a(p), layout.rows, layout.wrap) if layout.wrap else a(p) for p in range(count)]
        claim_sorted(k, self._a, whole, span)
        self._diagonals = [vector for one in whole for vector in one.vectors(range(1 - layout.columns, layout.rows))]
        self._edge_factors = [edge_factors(one, layout.covered, layout.terms) for one in whole]

    def for_reuse(self) -> Self:
        """Makes a split's second table now. A single product makes it halfway, when the first has reached memory."""
        if self._layout.ways > 1:
            self._combination()
        return self

    def times(self, vectors: Sequence[Series]) -> list[Vector]:
        """c = Σₚ T(aₚ)·bₚ, where only the first `columns` elements of each bₚ count."""
        k, layout = self._k, self._layout
        b = Piece([surrounded(k, layout, one) for one in vectors], layout.terms)
        c = edge(k, self._edge_factors, b, layout.covered) if layout.ending == "edge" else laid_out(k, [])
        c += joined(k, layout, self._blocks(b))
        if layout.ending == "wraps":  # what lies before 0 belongs a period later
            c += c.shifted(-layout.rows).times(layout.wrap)

        result = c.vectors(range(layout.rows))
        given = [vector for one in vectors for vector in one.vectors(range(layout.columns))]
        k.claim(result, lambda a, b: toeplitz_product(layout, len(vectors), a, b), self._diagonals, given)
        return result

    def _blocks(self, b: Piece) -> Iterator[Series]:
        if self._layout.ways == 1:
            return splits.unsplit(self._k, self._layout, self._a, b)
        split = splits.two_way if self._layout.ways == 2 else splits.three_way
        return split(self._k, self._layout, self._a, self._combination, b)


def earliest_read(layout: Layout) -> int:
    """The lowest t at which a[t] is read."""
    ways, h = layout.ways, layout.piece
    if ways == 1 or layout.terms > ways * h:
        return -round_up(layout.terms, 32)  # c[0] takes a[−j] for the last j, unsplit
    if layout.wrap:
        return -(ways - 1) * h  # d[0] takes a[−h], and e[0] takes a[−2h]; before 0 they repeat
    return -ways * h  # without a period, d and e are worked out from −h on


def surrounded(k: Kernel, layout: Layout, b: Series) -> Series:
    """b with what its sums read before and after it: zeros, or in a ring its own end."""
    n = layout.columns
    if layout.padded:
        return padded(k, b, n)
    return laid_out(k, [periodic(k, b, n, layout.wrap).at(-32), *b.vectors(range(n))], start=-32)


def joined(k: Kernel, layout: Layout, blocks: Iterator[Series]) -> Series:
    """c[t] = Σᵢ cᵢ[t − i·h]. Where blocks overlap, this adds the carry from one to the one before it."""
    c = laid_out(k, [])
    for i, block in zip(reversed(range(layout.blocks)), blocks, strict=True):
        extent = layout.extent(i)
        # Z holds two tiles, so only the last two blocks to be made can stay there.
        kept = stored(k, block, extent) if i >= 2 else laid_out(k, block.vectors(extent), extent.start)
        c += kept.shifted(-i * layout.piece)
    return c


def claim_sorted(k: Kernel, table: Table, sequences: Sequence[Series], span: range) -> None:
    """table[p][u][r] = aₚ[span.start + s·r + u]."""
    s, count, length = table.stride, len(sequences), round_up(len(span), table.stride)
    given = [vector for a in sequences for vector in a.vectors(span)]
    k.claim(table.part(span), lambda a: a.reshape(count, -1)[:, :length].reshape(count, -1, s).swapaxes(1, 2), given)


def toeplitz_product(layout: Layout, count: int, diagonals: Numbers, b: Numbers) -> Numbers:
    """Σₚ T(aₚ)·bₚ in NumPy. Each sequence comes as whole vectors, and aₚ starts at t = 1 − columns."""
    a = diagonals.reshape(count, -1)[:, : layout.rows + layout.columns - 1]
    b = b.reshape(count, -1)[:, : layout.columns]
    total: Numbers = np.stack([np.convolve(a[p], b[p], "valid") for p in range(count)]).sum(axis=0)
    return total
