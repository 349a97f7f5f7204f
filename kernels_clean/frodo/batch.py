"""The products of a batch of encapsulations under one key. Four stacked S have 32 rows, and so fill a tile."""

from amxgen.dsl import Array, Kernel, Sizes, kernel, outer
from amxgen.kernels_clean.frodo.layout import SIZES, as_packed, transpose, transposing
from amxgen.kernels_clean.frodo.s_times_a import STRIP_ROWS, one_sided, plain_band
from amxgen.kernels_clean.frodo.strassen import strassen


def four_products(k: Kernel, out: Array, s: Array, a: Array, e: Array) -> None:
    """out = s·a + e, for 32 rows. The first band transposes s as it goes, which hides the stores behind products."""
    s_t = k.scratch(len(a), 32)
    plain_band(k, out, transposing(k, s_t, s), a, e, start=0, width=32)
    one_sided(k, out[:, 32:], as_packed(s_t), a[:, 32:], e[:, 32:])


@kernel("frodo_sa{batch}_{n}", batch=Sizes((4,), range(4, 33, 4)), n=SIZES)
def frodo_sa_batch(k: Kernel, batch: int, n: int) -> None:
    """out = S·A + E (mod 2¹⁶), where S has 8 rows for each member of the batch."""
    rows = 8 * batch
    out, s, a, e = k.output("out", rows, n), k.input("s", rows, n), k.input("a", n, n), k.input("e", rows, n)
    k.spec(lambda s, a, e: s @ a + e)

    if k.choice("product", "one_sided", "strassen") == "strassen":
        strassen(k, out, s, a, e)
    else:
        for top in k.loop(0, rows, 32):
            four = slice(top, top + 32)
            four_products(k, out[four], s[four], a, e[four])


@kernel(n=tuple(STRIP_ROWS))
def frodo_sa4_rows(k: Kernel, n: int) -> None:
    """acc += sᵀ·a (mod 2¹⁶), where a is a strip of A's rows and s the same rows of Sᵀ, for a batch of four."""
    acc, s, a = k.inout("acc", 32, n), k.input("s", STRIP_ROWS[n], 32), k.input("a", STRIP_ROWS[n], n)
    k.spec(lambda acc, s, a: acc + s.T @ a)
    one_sided(k, acc, as_packed(s), a, acc)


@kernel(n=SIZES)
def frodo_sb4(k: Kernel, n: int) -> None:
    """out = sᵀ·B + E (mod 2¹⁶), where s is Sᵀ for a batch of four."""
    out, s, b, e = k.output("out", 32, 8), k.input("s", n, 32), k.input("b", n, 8), k.input("e", 32, 8)
    k.spec(lambda s, b, e: s.T @ b + e)

    product, transposed = k.tile(), k.scratch(8, 32)
    for i in k.loop(n):
        product += outer(b[i].at(0), s[i])
    for r in range(8):
        transposed[r] = product[r]
    transpose(k, out, transposed, plus=e)
