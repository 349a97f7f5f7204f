"""Computes a Toeplitz product of bytes, c[t] = Σⱼ a[t − j]·b[j] mod 2¹⁶, that would leave most of a tile idle.

A tile of bytes has 32 rows of 64 sums. Cut each row into g groups of s = ⌊64/g⌋ lanes, and let the groups share the
terms j between them:

    tile[r][i] += a[s·(r − g + 1 − g·q) + u] · b[g·s·q + i − u]        for each u < s, and each q

The two indices add up to t = s·(r − g + 1) + i. So a coefficient lies in g rows, which between them see each j once,
and a fold adds those up. That takes about n/g outer products, where one group takes n.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from amxgen.algebra.modular.exact import ROWS, in_groups
from amxgen.algebra.modular.trinomials import Reader
from amxgen.dsl import Array, Index, Kernel, Tile, Vector, i8, i16, outer, window
from amxgen.dsl.tiles import OuterProduct

_LANES = i8.lanes
_GROUPS = (4, 3, 2)  # with more, the fold grows faster than the products shrink


@dataclass(frozen=True)
class Folding:
    """How n coefficients lie in a tile whose rows have so many groups."""

    n: int
    groups: int

    @staticmethod
    def fitting(n: int) -> "Folding | None":
        """The one with the most groups, if any fits a tile."""
        return next((one for one in (Folding(n, groups) for groups in _GROUPS) if one.rows <= ROWS), None)

    @property
    def stride(self) -> int:
        return _LANES // self.groups

    @property
    def width(self) -> int:
        """The lanes of a row that count."""
        return self.groups * self.stride

    @property
    def rows(self) -> int:
        return -(-self.n // self.stride) + self.groups - 1

    @property
    def steps(self) -> int:
        """The values of q. The window of the last one still reaches b[n − 1] at the largest u."""
        return (self.n + self.stride - 2) // self.width + 1


def folded_product(k: Kernel, folding: Folding, a: Reader, b: Sequence[Vector]) -> list[Vector]:
    """The vectors of c. Those of b start at b[−64], and are zero outside b."""
    table, tile = _sorted_by_stride(k, folding, a), k.tile(i16, factors=i8)
    _accumulate(k, folding, tile, table, [*b, k.constant(0, i8)])
    rows = [tile.wide_row(r) for r in range(folding.rows)]
    return [_folded(k, folding, rows, t) for t in range(0, folding.n, i16.lanes)]


def _sorted_by_stride(k: Kernel, folding: Folding, a: Reader) -> Array:
    """table[u][m] = a[s·(m − g·steps + 1) + u]."""
    g, s = folding.groups, folding.stride
    table = k.scratch(s, _LANES, dtype=i8)
    stack = k.stack(a(s * block) for block in range(1 - g * folding.steps, folding.rows - g + 1))
    for u in k.loop(s):
        table[u] = stack.column(u)
    return table


def _accumulate(k: Kernel, folding: Folding, tile: Tile, table: Array, b: Sequence[Vector]) -> None:
    g, s, width = folding.groups, folding.stride, folding.width

    def product(q: int, u: Index) -> OuterProduct:
        start = _LANES + width * q
        first, last = (start - s + 1) // _LANES, (start + _LANES - 1) // _LANES  # the vectors that some u reads
        strided = window([table[u], table[u]], g * (folding.steps - 1 - q))
        return outer(strided, window(b[first : last + 1], start - _LANES * first - u))

    whole = -(-folding.n // width)
    for group in in_groups(whole, ROWS):
        for u in k.loop(s):
            for q in group:
                tile += product(q, u)
    if whole < folding.steps:
        for u in k.loop(width * whole - folding.n + 1, s):  # the other windows lie wholly past the end of b
            tile += product(whole, u)


def _folded(k: Kernel, folding: Folding, rows: Sequence[Sequence[Vector]], t: int) -> Vector:
    """c[t] to c[t + 31]: the sum of what each row holds of them."""
    zero, terms = k.constant(0, i16), []
    for r, row in enumerate(rows):
        lane = t - folding.stride * (r - folding.groups + 1)
        if -i16.lanes < lane < folding.width:
            part = window([zero, *row, zero], i16.lanes + lane)
            counting = folding.width - lane
            terms.append(part.first(counting) if counting < i16.lanes and folding.width < _LANES else part)
    return sum(terms[1:], terms[0])
