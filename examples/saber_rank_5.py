"""Saber's matrix-vector product, at a rank that the standard does not have."""

from amxgen.algebra import Ring, formulas
from amxgen.dsl import Kernel, kernel


@kernel
def saber_rank_5(k: Kernel) -> None:
    """out[i] = ((Σⱼ a[i][j]·s[j] mod (2¹³, x²⁵⁶ + 1)) + 4) >> 3."""
    out, a, s = k.output("out", 5, 256, bits=10), k.input("a", 5, 5, 256), k.input("s", 5, 256)
    k.spec(lambda a, s: (formulas.dot(a, s, wrap=-1) + 4) >> 3)
    ring = Ring(k, 256, wrap=-1)
    out[:] = (ring(a) @ ring(s)).rounded(3)
