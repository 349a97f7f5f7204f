"""Saber's products mod x²⁵⁶ + 1: a matrix or a vector of polynomials, times the secret vector.

The secret is the Toeplitz matrix, so it is sorted by stride once for all rows. In this ring a[t − 256] = −a[t].
"""

from collections.abc import Callable, Sequence

from amxgen.dsl import Array, Kernel, Vector, kernel
from amxgen.kernels_clean import rings
from amxgen.kernels_clean.matrices import Toeplitz
from amxgen.kernels_clean.pieces import Piece, batch
from amxgen.kernels_clean.rings import SABER_N as N
from amxgen.kernels_clean.splits import Halved, two_way
from amxgen.kernels_clean.strides import TRANSPOSITIONS, Strided
from amxgen.kernels_clean.toeplitz import product

RANKS = (2, 3, 4)
HALF = N // 2

Dot = Callable[[Sequence[Piece]], list[Vector]]  # from a row of polynomials to its inner product with the secret


@kernel(rank=RANKS)
def saber_matvec(k: Kernel, rank: int) -> None:
    """out[i] = (Σⱼ a[i][j]·s[j] + 4) >> 3 mod (2¹⁰, x²⁵⁶ + 1)."""
    out, a, s = k.output("out", rank, N, bits=10), k.input("a", rank, rank, N), k.input("s", rank, N)
    k.spec(rings.rounded_matvec)

    dot = dot_with(k, s)
    for i in k.loop(rank):
        out[i] = [v.rounded(3) for v in dot(polynomials(a[i]))]


@kernel(rank=RANKS)
def saber_matvec_t(k: Kernel, rank: int) -> None:
    """out[i] = (Σⱼ a[j][i]·s[j] + 4) >> 3 mod (2¹⁰, x²⁵⁶ + 1)."""
    out, a, s = k.output("out", rank, N, bits=10), k.input("a", rank, rank, N), k.input("s", rank, N)
    k.spec(lambda a, s: rings.rounded_matvec(a.swapaxes(0, 1), s))

    dot = dot_with(k, s)
    for i in k.loop(rank):
        out[i] = [v.rounded(3) for v in dot(polynomials(a[:, i]))]


@kernel(rank=RANKS)
def saber_inner(k: Kernel, rank: int) -> None:
    """out = Σⱼ b[j]·s[j] mod (2¹⁶, x²⁵⁶ + 1)."""
    out, b, s = k.output("out", N), k.input("b", rank, N), k.input("s", rank, N)
    k.spec(rings.inner)

    out[:] = dot_with(k, s)(polynomials(b))


def polynomials(row: Array) -> list[Piece]:
    """Each with its own end before it, negated."""
    return [Piece(-b[N - 32 :], b.vectors(), N) for b in row]


def dot_with(k: Kernel, secret: Array) -> Dot:
    return whole(k, secret) if k.choice("ways", 1, 2) == 1 else in_halves(k, secret)


def whole(k: Kernel, secret: Array) -> Dot:
    """One tile at stride 8. What its fold leaves before coefficient 0 wraps around to the end."""
    table = k.scratch(len(secret), 8, 64)
    for j in k.loop(len(secret)):
        strided = by_stride(k, secret[j], 8)
        for u in range(8):
            a = strided(u)
            table[j, u] = [-a, a]

    def dot(row: Sequence[Piece]) -> list[Vector]:
        c = product(k, [(Toeplitz.of(a, -N, N), b) for a, b in zip(table, row, strict=True)])
        return [*c.vectors[:-1], c.vectors[-1] - c.before]

    return dot


def in_halves(k: Kernel, secret: Array) -> Dot:
    """The two-way split at stride 4. With low and high the halves of a secret polynomial, from t = −128 on:

    D₁ = (low + high, high − low)        D₀ = (high − low, −low − high)        A = (−high, low)
    """
    rank = len(secret)
    table = k.scratch(rank, 4, 6 * 32)  # low + high, high − low, −low − high, −high, low, high
    for j in k.loop(rank):
        for place, half in enumerate(secret[j].reshape(2, HALF), 4):
            strided = by_stride(k, half, 4)
            for u in range(4):
                table[j, u].put(32 * place, strided(u))
    for j in k.loop(rank):
        summed = batch(k)
        for u in range(4):
            *_, low, high = table[j, u].vectors()
            table[j, u].put(0, [summed(v) for v in (low + high, high - low, -low - high, -high)])

    def halved(j: int, b: Piece) -> Halved:
        d1, d0, a = (Toeplitz.of(table[j, :, 32 * place :], -HALF, HALF) for place in (0, 1, 3))
        b0, b1, _ = b.cut(2, HALF)
        return Halved(a, d0, d1, b0, b1)

    def dot(row: Sequence[Piece]) -> list[Vector]:
        c1, c0 = two_way(k, [halved(j, b) for j, b in enumerate(row)])
        return [*c0.vectors[:-1], c0.vectors[-1] + c1.before, *c1.vectors[:-1], c1.vectors[-1] - c0.before]

    return dot


def by_stride(k: Kernel, a: Array, s: int) -> Strided:
    return TRANSPOSITIONS[k.choice("transposition", *TRANSPOSITIONS)](k, a.at, range(0, len(a), s))
