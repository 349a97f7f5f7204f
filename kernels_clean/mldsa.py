"""ML-DSA's products with the challenge c, whose coefficients are −1, 0 or 1 (FIPS 204, algorithm 7).

The results are far below q = 8380417, so they are computed over the integers, with no transform and no reduction.
"""

from amxgen.algebra import QuotientRing, formulas, x
from amxgen.dsl import Kernel, i8, i16, i32, kernel

N = 256
MODULUS = x**N + 1

# FIPS 204, table 1, by parameter set.
K = {44: 4, 65: 6, 87: 8}
L = {44: 4, 65: 5, 87: 7}
ETA = {44: 2, 65: 4, 87: 2}


@kernel(level=(44, 65, 87))
def mldsa_cs(k: Kernel, level: int) -> None:
    """out[p] = c·s[p] mod x²⁵⁶ + 1, exactly. The rows of s are those of s₁ and then those of s₂."""
    rows = L[level] + K[level]
    out = k.output("out", rows, N, dtype=i16)
    c = k.input("c", N, dtype=i8, within=1)
    s = k.input("s", rows, N, dtype=i8, within=ETA[level])
    k.spec(lambda c, s: formulas.product_modulo(c, s, MODULUS))

    ring = QuotientRing(k, MODULUS)
    out[:] = ring(c) * ring(s)


@kernel(level=(44, 65, 87))
def mldsa_ct0(k: Kernel, level: int) -> None:
    """out[p] = c·t0[p] mod x²⁵⁶ + 1, exactly."""
    out = k.output("out", K[level], N, dtype=i32)
    c = k.input("c", N, dtype=i16, within=1)
    t0 = k.input("t0", K[level], N, dtype=i16, within=2**12)
    k.spec(lambda c, t0: formulas.product_modulo(c, t0, MODULUS))

    ring = QuotientRing(k, MODULUS)
    out[:] = ring(c) * ring(t0)
