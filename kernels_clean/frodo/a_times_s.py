"""A·S + E, as the sum over j of (column j of A) × (row j of S), one strip of A's rows at a time.

A is stored by rows, so each block of it passes through a tile to give up its columns. A strip's result comes out
transposed, as 8 vectors.
"""

from amxgen.dsl import Array, Kernel, Vector, kernel, outer
from amxgen.kernels_clean.frodo.layout import SIZES, blocks, joined, transpose

STRIP_ROWS = 24


def one_sided(k: Kernel, a: Array, s: Array) -> list[Vector]:
    """The rows of (a·s)ᵀ, for up to 32 rows of A."""
    product = k.tile()
    for start, count in blocks(k, len(s), 32):
        block = k.stack(row.at(start) for row in a)
        for j in k.loop(count):
            product += outer(s[start + j].at(0), block.column(j))
    return [product[r] for r in range(8)]


def two_sided(k: Kernel, a: Array, s: Array) -> list[Vector]:
    """The rows of (a·s)ᵀ, for up to 24 rows of A. One outer product takes the terms j and j + 1:

        [a[:, j], s[j + 1]] × [a[:, j + 1], s[j]]

    So the tile's last 8 columns sum the even terms, and its last 8 rows the odd ones.
    """
    product = k.tile()
    for start, count in blocks(k, len(s), 32):
        block = k.tile(cleared=False)
        for r, row in enumerate(a):
            block[8 + r] = row.at(start)
        for j in k.loop(0, count, 2):
            down = joined(block.column(j), s[start + j + 1].at(0))
            across = joined(block.column(j + 1), s[start + j].at(0))
            product += outer(down, across)
    return [product.row(24 + r) + product.column(24 + r) for r in range(8)]


def multiply_add(k: Kernel, out: Array, a: Array, s: Array, e: Array, sides: int) -> None:
    """out = a·s + e."""
    strip_product, height = (two_sided, STRIP_ROWS) if sides == 2 else (one_sided, 32)
    transposed = k.scratch(8, len(a) + 32)  # with room for the last strip's spill
    for top, count in blocks(k, len(a), height):
        for r, row in enumerate(strip_product(k, a[top : top + count], s)):
            transposed[r].put(top, row)
    transpose(k, out, transposed, plus=e)


@kernel(n=SIZES)
def frodo_as(k: Kernel, n: int) -> None:
    """out = A·S + E (mod 2¹⁶), given Sᵀ, which has 8 rows."""
    out, a, s_t, e = k.output("out", n, 8), k.input("a", n, n), k.input("s_t", 8, n), k.input("e", n, 8)
    k.spec(lambda a, s_t, e: a @ s_t.T + e)

    s = k.scratch(n, 8)
    transpose(k, s, s_t)
    multiply_add(k, out, a, s, e, sides=k.choice("sides", 2, 1))


@kernel(n=SIZES)
def frodo_as_rows(k: Kernel, n: int) -> None:
    """out = a·S + e (mod 2¹⁶), where a and e are a strip of 24 rows of A and E."""
    out, a = k.output("out", STRIP_ROWS, 8), k.input("a", STRIP_ROWS, n)
    s, e = k.input("s", n, 8), k.input("e", STRIP_ROWS, 8)
    k.spec(lambda a, s, e: a @ s + e)
    multiply_add(k, out, a, s, e, sides=2)
