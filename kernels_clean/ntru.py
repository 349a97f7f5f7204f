"""NTRU's polynomial product. Its modulus q divides 2¹⁶: give −1 as q − 1 or 0xFFFF, and reduce the result mod q."""

from amxgen.algebra import Ring, formulas
from amxgen.dsl import Kernel, Sizes, kernel


@kernel(n=Sizes(listed=(509, 677, 701, 821), allowed=range(2, 2049)))  # NTRU's sizes, and others on request
def ntru_mul(k: Kernel, n: int) -> None:
    """c = a·b mod (2¹⁶, xⁿ − 1)."""
    c, a, b = k.output("c", n), k.input("a", n), k.input("b", n)
    k.spec(formulas.cyclic)

    ring = Ring(k, n, wrap=+1)  # xⁿ = +1
    c[:] = ring(a) * ring(b)
