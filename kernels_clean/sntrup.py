"""Streamlined NTRU Prime's product of a polynomial and a small one, which OpenSSH calls Rq_mult_small."""

from amxgen.algebra import QuotientRing, formulas, x
from amxgen.dsl import Kernel, i8, i16, kernel

P, Q = 761, 4591
MODULUS = x**P - x - 1


@kernel
def sntrup_mul_761(k: Kernel) -> None:
    """h = f·g mod (4591, x⁷⁶¹ − x − 1), with each coefficient centred: from −2295 to 2295."""
    h = k.output("h", P, dtype=i16, within=Q // 2)
    f = k.input("f", P, dtype=i16, within=Q // 2)
    g = k.input("g", P, dtype=i8, within=1)
    k.spec(lambda f, g: formulas.centred(formulas.product_modulo(f, g, MODULUS), Q))

    ring = QuotientRing(k, MODULUS, q=Q)
    h[:] = ring(f) * ring(g)
