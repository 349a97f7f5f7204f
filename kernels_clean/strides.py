"""Sorts a sequence by stride, for the Toeplitz product: a[t] in, the vectors a[u], a[u + s], a[u + 2s], ... out."""

from collections.abc import Callable

from amxgen.dsl import Index, Kernel, Vector, u16, u32, window

Series = Callable[[int], Vector]  # from t to the vector a[t], a[t + 1], ...
Strided = Callable[[Index | int], Vector]  # from u to the vector a[start + u], a[start + u + s], ...


def by_rows(k: Kernel, a: Series, starts: range) -> Strided:
    """Stacks a row for each start. Column u is then every s-th coefficient."""
    return k.stack(a(t) for t in starts).column


def by_pairs(k: Kernel, a: Series, starts: range) -> Strided:
    """The same with half the rows: interleaving puts a[t + u] beside a[t + u + s], and they move as one 32-bit lane."""
    s = starts.step
    vectors, pairs = [*map(a, starts[:: 32 // s]), k.constant(0)], k.tile(u32)
    for r, t in enumerate(starts[::2]):  # added to zeros, since only an addition can interleave on its way into a tile
        row = pairs[r].reinterpret(u16) + window(vectors, t - starts[0]).interleave(32 // s)
        pairs[r] = row.reinterpret(u32)
    return lambda u: pairs.column(16 // s * u).reinterpret(u16)


def by_stores(k: Kernel, a: Series, starts: range) -> Strided:
    """Interleaving sorts each vector by stride, and stores that overlap string its runs of 32/s lanes together."""
    k.unmeasured("it stores to one cache line many times over, which may cost 28 cycles each")
    s, run = starts.step, 32 // starts.step
    runs, columns = k.scratch(s, 32), k.scratch(s, 64)
    for v, t in enumerate(starts[::run]):
        runs[v] = a(t).interleave(run)
    for place in k.loop(s):
        for u in range(s):
            columns[u].put(run * place, runs[place].at(run * u))
    return lambda u: columns[u].at(0)


TRANSPOSITIONS = {"rows": by_rows, "pairs": by_pairs, "stores": by_stores}
