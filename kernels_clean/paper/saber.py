"""The two Saber products of Gazzoni Filho et al., "PQC-AMX: Accelerating Saber and FrodoKEM on the Apple M1 and M3
SoCs", as baselines."""

from collections.abc import Callable

from amxgen.algebra import formulas
from amxgen.dsl import Array, Index, Kernel, Vector, kernel, outer, window
from amxgen.kernels_clean.paper.scanning import multiply_mod
from amxgen.kernels_clean.saber import WRAP, N


@kernel("saber_inner_{rank}_paper", rank=(2, 3, 4))
def saber_inner_paper(k: Kernel, rank: int) -> None:
    """out = Σⱼ b[j]·s[j] mod (2¹⁶, x²⁵⁶ + 1), by product scanning with lazy accumulation (section III-A)."""
    out, b, s = k.output("out", N), k.input("b", rank, N), k.input("s", rank, N)
    k.spec(lambda b, s: formulas.dot(b, s, WRAP))

    multiply_mod(k, out, list(zip(b, s, strict=True)), negacyclic=True)


@kernel("saber_matvec_{rank}_lazy_paper", rank=(2, 3, 4))
def saber_matvec_lazy_paper(k: Kernel, rank: int) -> None:
    """out[i] = ((Σⱼ a[i][j]·s[j] mod (2¹³, x²⁵⁶ + 1)) + 4) >> 3, by one inner product for each i (section III-A)."""
    out = k.output("out", rank, N, bits=10)
    a, s = k.input("a", rank, rank, N), k.input("s", rank, N)
    k.spec(lambda a, s: (formulas.dot(a, s, WRAP) + 4) >> 3)

    for i in k.loop(rank):
        multiply_mod(k, out[i], list(zip(a[i], s, strict=True)), negacyclic=True)
        out[i] = [v.rounded(3) for v in out[i].vectors()]


@kernel("saber_matvec_{rank}_paper", rank=(2, 3, 4))
def saber_matvec_paper(k: Kernel, rank: int) -> None:
    """out[i] = ((Σⱼ a[i][j]·s[j] mod (2¹³, x²⁵⁶ + 1)) + 4) >> 3, as a Toeplitz product (Algorithm III.3).

    Row rank·p + i of the tile is slice p of out[i]:

        tile[rank·p + i][lane] += a[i][j][32(p − q) + c] · s[j][32q + lane − c]      for q < 8 and c < 32

    where a negative subscript wraps around and changes the sign.
    """
    out = k.output("out", rank, N, bits=10)
    a, s = k.input("a", rank, rank, N), k.input("s", rank, N)
    k.spec(lambda a, s: (formulas.dot(a, s, WRAP) + 4) >> 3)

    tile = k.tile()
    wrapped = k.scratch(32)
    for j in k.loop(rank):
        wrapped[:] = -s[j, N - 32 :]
        column = prepare_matrix(k, a[:, j])
        for c in k.loop(32):
            slices, secret = column(c), [wrapped, *s[j].vectors()]
            for q in range(8):
                tile += outer(window(slices, rank * (7 - q)), window(secret, 32 * (q + 1) - c))
    for p in range(8):
        for i in range(rank):
            out[i].put(32 * p, tile[rank * p + i].rounded(3))


def prepare_matrix(k: Kernel, polynomials: Array) -> Callable[[Index], list[Vector]]:
    """Algorithm III.1: stacks slices −7 to 7 of the polynomials, and returns the way to read a column of the stack."""
    rows = [-one.at(N + 32 * p) if p < 0 else one.at(32 * p) for p in range(-7, 8) for one in polynomials]
    if len(rows) <= 32:
        stack = k.stack(rows)
        return lambda c: [stack.column(c), k.constant(0)]
    columns = k.scratch(32, 64)  # Remark 1: too tall for a tile, so it goes through memory
    for top in (0, 32):
        stack = k.stack(rows[top : top + 32])
        for c in k.loop(32):
            columns[c].put(top, stack.column(c))
    return lambda c: columns[c].vectors()
