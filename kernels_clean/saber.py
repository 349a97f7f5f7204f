"""Saber's products: a matrix or a vector of polynomials, times the secret vector s.

Coefficients are 16-bit, which is enough because Saber's moduli q = 2¹³ and p = 2¹⁰ divide 2¹⁶. A secret's −1 is q − 1
or 0xFFFF. The matrix products round each coefficient from q to p, by adding h₁ = 4 and dropping 13 − 10 = 3 bits.

A specification is compared with an output in its low `bits`, or else in all 16. The caller masks the output to p.
"""

from amxgen.algebra import Ring, formulas
from amxgen.dsl import Kernel, kernel

N = 256
RANKS = (2, 3, 4)  # LightSaber, Saber, FireSaber
WRAP = -1  # x²⁵⁶ = −1


@kernel(rank=RANKS)
def saber_matvec(k: Kernel, rank: int) -> None:
    """out[i] = ((Σⱼ a[i][j]·s[j] mod (2¹³, x²⁵⁶ + 1)) + 4) >> 3 in each coefficient, for encryption."""
    out, a, s = k.output("out", rank, N, bits=10), k.input("a", rank, rank, N), k.input("s", rank, N)
    k.spec(lambda a, s: (formulas.dot(a, s, WRAP) + 4) >> 3)

    ring = Ring(k, N, WRAP)
    out[:] = (ring(a) @ ring(s)).rounded(3)  # (x + 4) >> 3


@kernel(rank=RANKS)
def saber_matvec_t(k: Kernel, rank: int) -> None:
    """out[i] = ((Σⱼ a[j][i]·s[j] mod (2¹³, x²⁵⁶ + 1)) + 4) >> 3 in each coefficient, for key generation."""
    out, a, s = k.output("out", rank, N, bits=10), k.input("a", rank, rank, N), k.input("s", rank, N)
    k.spec(lambda a, s: (formulas.dot(a.swapaxes(0, 1), s, WRAP) + 4) >> 3)

    ring = Ring(k, N, WRAP)
    out[:] = (ring(a).T @ ring(s)).rounded(3)  # (x + 4) >> 3


@kernel(rank=RANKS)
def saber_inner(k: Kernel, rank: int) -> None:
    """out = Σⱼ b[j]·s[j] mod (2¹⁶, x²⁵⁶ + 1)."""
    out, b, s = k.output("out", N), k.input("b", rank, N), k.input("s", rank, N)
    k.spec(lambda b, s: formulas.dot(b, s, WRAP))

    ring = Ring(k, N, WRAP)
    out[:] = ring(b) @ ring(s)
