"""Saber's products: a matrix or a vector of polynomials, times the secret vector s.

Coefficients are 16-bit, which is enough because Saber's moduli q = 2¹³ and p = 2¹⁰ divide 2¹⁶. The matrix products
round from q to p, by adding h₁ = 4 and dropping 13 − 10 = 3 bits. Only the low 10 bits of their output count: the
caller masks off the rest.
"""

from amxgen.algebra import Ring, formulas
from amxgen.dsl import Kernel, kernel

N = 256
RANKS = (2, 3, 4)
WRAP = -1  # x²⁵⁶ = −1


@kernel(rank=RANKS)
def saber_matvec(k: Kernel, rank: int) -> None:
    """out[i] = (Σⱼ a[i][j]·s[j] + 4) >> 3 mod (2¹⁰, x²⁵⁶ + 1)."""
    out, a, s = k.output("out", rank, N, bits=10), k.input("a", rank, rank, N), k.input("s", rank, N)
    k.spec(lambda a, s: (formulas.dot(a, s, WRAP) + 4) >> 3)

    ring = Ring(k, N, WRAP)
    out[:] = (ring(a) @ ring(s)).rounded(3)


@kernel(rank=RANKS)
def saber_matvec_t(k: Kernel, rank: int) -> None:
    """out[i] = (Σⱼ a[j][i]·s[j] + 4) >> 3 mod (2¹⁰, x²⁵⁶ + 1)."""
    out, a, s = k.output("out", rank, N, bits=10), k.input("a", rank, rank, N), k.input("s", rank, N)
    k.spec(lambda a, s: (formulas.dot(a.swapaxes(0, 1), s, WRAP) + 4) >> 3)

    ring = Ring(k, N, WRAP)
    out[:] = (ring(a).T @ ring(s)).rounded(3)


@kernel(rank=RANKS)
def saber_inner(k: Kernel, rank: int) -> None:
    """out = Σⱼ b[j]·s[j] mod (2¹⁶, x²⁵⁶ + 1)."""
    out, b, s = k.output("out", N), k.input("b", rank, N), k.input("s", rank, N)
    k.spec(lambda b, s: formulas.dot(b, s, WRAP))

    ring = Ring(k, N, WRAP)
    out[:] = ring(b) @ ring(s)
