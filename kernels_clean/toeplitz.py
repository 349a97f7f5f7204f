"""The strided Toeplitz product, on which NTRU and Saber are built: sequences a and b in, T(a)·b out.

    (T(a)·b)[t] = Σⱼ a[t − j] · b[j]

Pick a stride s that divides 32, and let lane i of row r of a tile collect for the coefficient t = s·r + i − (32 − s):

    tile[r][i] += a[s·r + u − 32q − (32 − s)] · b[32q + i − u]        for each u < s, and each vector q of b

The first factor is every s-th coefficient of a, and the second is a window on b. A coefficient t appears in 32/s rows,
which between them see each j once, and `fold` adds those up.

The windows reach u lanes back, so the sum for t runs over b.length values of j from (t mod s) − (s − 1) on. In a ring
any n values in a row will do, and the pieces of a longer b still meet without gap or overlap.
"""

from collections.abc import Iterable

from amxgen.dsl import Kernel, Tile, Vector, outer
from amxgen.kernels_clean.matrices import Toeplitz
from amxgen.kernels_clean.pieces import Piece, vectors_for

RUN = 7  # vectors of b that one loop slides over: with the one before them, they fill a register file


def product(k: Kernel, terms: Iterable[tuple[Toeplitz, Piece]]) -> Piece:
    """Σ T(a)·b over the terms, in one tile."""
    tile = k.tile()
    for a, b in terms:
        accumulate(k, tile, a, b)
    return fold(k, tile, a.stride, a.height)


def accumulate(k: Kernel, tile: Tile, a: Toeplitz, b: Piece) -> None:
    s, add = a.stride, tile.__isub__ if a.negative else tile.__iadd__
    whole, ragged = divmod(b.length, 32)

    for first in range(0, whole, RUN):
        run = range(first, min(first + RUN, whole))
        for u in k.loop(s):
            strided = a.reader(u, start=-32 * run.stop)
            for q in run:
                add(outer(strided(-32 * q - (32 - s)), b.at(32 * q - u)))

    # Each group of s lanes takes one value of j from a ragged last vector, for as long as there are any.
    for j in range(min(s, ragged)):
        back, groups = s - 1 - j, len(range(j, ragged, s))
        add(outer(a.every(-32 * whole - (32 - s), back), b.at(32 * whole - back).first(s * groups)))


def fold(k: Kernel, tile: Tile, s: int, height: int) -> Piece:
    """Adds up the tile's parts. Part g is every (32/s)-th row from row g, laid end to end from t = s·g − (32 − s).

    The last 32 − s coefficients of a full tile lack some terms, which are in `before` of the tile that follows.
    """
    groups, zero = 32 // s, k.constant(0)
    parts = [Piece(zero, [*(tile[r] for r in range(g, 32, groups)), zero], 32 * s) for g in range(groups)]
    if groups == 1:
        return Piece(zero, parts[0].vectors[: vectors_for(height)], height)

    def part(g: int, t: int) -> Vector:
        return parts[g].at(t - s * g + (32 - s))

    rows = {t: t // s + groups - 1 for t in range(0, height, 32)}  # the last part is in place: add the others to it
    if height == 32 * s:
        tile[0], rows = zero, {-32: 0} | rows
    for g in range(0, groups - 2, 2):  # two at a time, which is all that the registers hold
        for t, r in rows.items():
            tile[r] += part(g, t) + part(g + 1, t)
    sums = {t: tile[r] + part(groups - 2, t) for t, r in rows.items()}
    return Piece(sums.pop(-32, zero), list(sums.values()), height)
