"""Sorts up to 32·s coefficients by a stride s, in one of three ways.

Each way takes a sequence a and the `starts` t, t + s, t + 2s, ..., and gives s vectors. Vector u holds a[start + u] for
each start.
"""

from amxgen.algebra.polynomials.series import Series
from amxgen.dsl import Kernel, Vector, u16, u32, window


def by_rows(k: Kernel, a: Series, starts: range) -> list[Vector]:
    """A tile whose rows begin at the starts has the vectors as its first columns."""
    tile = k.stack(a.at(t) for t in starts)
    return [tile.column(u) for u in range(starts.step)]


def by_pairs(k: Kernel, a: Series, starts: range) -> list[Vector]:
    """The same with half the rows, since two coefficients move as one 32-bit lane. At s = 8, the row from t is

        a[t], a[t + 8], a[t + 16], a[t + 24],   a[t + 1], a[t + 9], a[t + 17], a[t + 25],   a[t + 2], ...

    So a[t + u] is in lane u·32/s with a[t + u + s] beside it, and the next row starts at t + 2s.
    """
    s, run = starts.step, 32 // starts.step
    vectors, pairs = [*map(a.at, starts[::run]), k.constant(0)], k.tile(u32)
    for r, t in enumerate(starts[::2]):  # added to zeros, since only an addition can interleave on its way into a tile
        row = pairs[r].reinterpret(u16) + window(vectors, t - starts[0]).interleave(run)
        pairs[r] = row.reinterpret(u32)
    return [pairs.column(u * run // 2).reinterpret(u16) for u in range(s)]


def by_stores(k: Kernel, a: Series, starts: range) -> list[Vector]:
    """Interleaving sorts each vector by stride, and stores that overlap string its runs of 32/s lanes together."""
    k.unmeasured("it stores to one cache line many times over, which may cost 28 cycles each")
    s, run = starts.step, 32 // starts.step
    runs, columns = k.scratch(s, 32), k.scratch(s, 64)
    for number, t in enumerate(starts[::run]):
        runs[number] = a.at(t).interleave(run)
    for v in k.loop(s):
        for u in range(s):
            columns[u].put(run * v, runs[v].at(run * u))
    return [columns[u].at(0) for u in range(s)]


TRANSPOSITIONS = {"rows": by_rows, "pairs": by_pairs, "stores": by_stores}
