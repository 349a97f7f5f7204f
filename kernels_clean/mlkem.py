"""ML-KEM's number-theoretic transform and its inverse (FIPS 203, algorithms 9 and 10), on 32 polynomials at once.

The results are congruent to the standard's modulo q, and have no Montgomery factor.
"""

from amxgen.algebra import NTT, formulas
from amxgen.dsl import Kernel, i16, kernel

N, Q, ZETA = 256, 3329, 17  # ζ¹²⁸ = −1, so x²⁵⁶ + 1 has 128 factors x² − ζ^(2·BitRev₇(i) + 1)
BATCH = 32


@kernel
def mlkem_ntt32(k: Kernel) -> None:
    """out[p] ≡ NTT(a[p]) mod 3329."""
    out = k.output("out", BATCH, N, dtype=i16, modulo=Q, within=8 * Q - 1)
    a = k.input("a", BATCH, N, dtype=i16, within=Q - 1)
    k.spec(lambda a: formulas.ntt(a, Q, ZETA))

    ntt = NTT(k, N, Q, ZETA)
    out[:] = ntt(a)


@kernel
def mlkem_intt32(k: Kernel) -> None:
    """out[p] ≡ NTT⁻¹(a[p]) mod 3329."""
    out = k.output("out", BATCH, N, dtype=i16, modulo=Q, within=8 * Q - 1)
    a = k.input("a", BATCH, N, dtype=i16, within=Q - 1)
    k.spec(lambda a: formulas.inverse_ntt(a, Q, ZETA))

    ntt = NTT(k, N, Q, ZETA)
    out[:] = ntt.inverse(a)
