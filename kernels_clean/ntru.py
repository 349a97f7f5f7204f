"""NTRU's polynomial products. The modulus q divides 2¹⁶: give −1 as q − 1 or 0xFFFF, and reduce the result mod q."""

from amxgen.algebra import QuotientRing, Ring, formulas, x
from amxgen.dsl import Kernel, Sizes, i8, i16, kernel


@kernel(n=Sizes(listed=(509, 677, 701, 821), allowed=range(2, 2049)))  # NTRU's sizes, and others on request
def ntru_mul(k: Kernel, n: int) -> None:
    """c = a·b mod (2¹⁶, xⁿ − 1)."""
    c, a, b = k.output("c", n), k.input("a", n), k.input("b", n)
    k.spec(formulas.cyclic)

    ring = Ring(k, n, wrap=+1)  # xⁿ = +1
    c[:] = ring(a) * ring(b)


@kernel(n=Sizes(listed=(509, 677, 701, 821), allowed=range(64, 993)))
def ntru_mul_trits(k: Kernel, n: int) -> None:
    """c = a·b mod xⁿ − 1, exactly, for bytes from −2 to 2. Reduced, that is the product modulo 3."""
    c = k.output("c", n, dtype=i16)
    a, b = k.input("a", n, dtype=i8, within=2), k.input("b", n, dtype=i8, within=2)
    k.spec(formulas.cyclic)

    ring = QuotientRing(k, x**n - 1)
    c[:] = ring(a) * ring(b)
