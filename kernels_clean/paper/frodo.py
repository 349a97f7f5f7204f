"""FrodoKEM as published by Gazzoni Filho et al. (the PQC-AMX paper). The products take S already transposed."""

from collections.abc import Iterator

from amxgen.algebra.matrices.edges import blocks
from amxgen.dsl import Array, Index, Kernel, Vector, kernel, lookup, outer, search, window
from amxgen.kernels_clean.frodo.products import SIZES
from amxgen.kernels_clean.frodo.sample import CDF, errors, rotated, signed_tables


@kernel("frodo_sample_{n}_paper", n=tuple(CDF))
def frodo_sample_paper(k: Kernel, n: int) -> None:
    """r becomes ±|{t in T : t < r >> 1}|, negative where r is odd. Algorithm IV.2, four vectors at a time."""
    r = k.inout("r", 8 * n)
    k.spec(lambda r: errors(r, n))

    bounds, signed = signed_tables(k, n)
    for i in k.loop(0, 8 * n, 128):
        keys = [rotated(uniform) for uniform in r[i : i + 128].vectors()]
        positions = [search(bounds, key) for key in keys]
        r[i : i + 128] = [lookup(signed, position) for position in positions]


def short_rows(k: Kernel, s: Array) -> Iterator[tuple[Index | int, Vector]]:
    """Each row's number, and a vector that starts with its 8 entries. Eight loads serve 32 rows."""
    for start, count in blocks(k, len(s), 32):
        loaded = s[start : start + count].reshape(8 * count).vectors()
        for i in range(count):
            yield start + i, window([*loaded, loaded[0]], 8 * i)


@kernel("frodo_as_{n}_paper", n=SIZES)
def frodo_as_paper(k: Kernel, n: int) -> None:
    """out = A·S + E (mod 2¹⁶). Algorithm IV.1, on each strip of 32 rows."""
    out, a, s, e = k.output("out", n, 8), k.input("a", n, n), k.input("s", n, 8), k.input("e", n, 8)
    k.spec(lambda a, s, e: a @ s + e)

    for top, height in blocks(k, n, 32):
        strip = k.stack(e[top + r].at(0) for r in range(height))
        for start, count in blocks(k, n, 32):
            block = k.stack(a[top + r].at(start) for r in range(height))
            for j, s_row in short_rows(k, s[start : start + count]):
                strip += outer(block.column(j), s_row)
        for r in range(height):
            out[top + r].put(0, strip[r])


def sa_paper(k: Kernel, rows: int, n: int) -> None:
    out, s_t, a, e = k.output("out", rows, n), k.input("s_t", n, rows), k.input("a", n, n), k.input("e", rows, n)
    k.spec(lambda s_t, a, e: s_t.T @ a + e)

    for start, _ in blocks(k, n, 32):
        band = k.stack(row.at(start) for row in e)
        for i, column in short_rows(k, s_t) if rows == 8 else ((i, s_t[i]) for i in k.loop(n)):
            band += outer(column, a[i].at(start))
        for r in range(rows):
            out[r].put(start, band[r])


@kernel("frodo_sa_{n}_paper", n=SIZES)
def frodo_sa_paper(k: Kernel, n: int) -> None:
    """out = S·A + E (mod 2¹⁶), given Sᵀ: for each band of 32 columns, the sum of (column i of S) × (row i of A)."""
    sa_paper(k, 8, n)


@kernel("frodo_sa4_{n}_paper", n=SIZES)
def frodo_sa4_paper(k: Kernel, n: int) -> None:
    """out = S·A + E (mod 2¹⁶), given Sᵀ, for four S stacked."""
    sa_paper(k, 32, n)
