"""Products modulo xⁿ + 1 for any n, as in `amxgen generate examples/ring_product.py:negacyclic_1000`."""

from amxgen.algebra import Ring, formulas
from amxgen.dsl import Kernel, Sizes, kernel


@kernel(n=Sizes((761,), range(1, 2049)))
def negacyclic(k: Kernel, n: int) -> None:
    """c = a·b mod (2¹⁶, xⁿ + 1). For xⁿ − 1, write wrap=+1 and formulas.cyclic."""
    c, a, b = k.output("c", n), k.input("a", n), k.input("b", n)
    k.spec(formulas.negacyclic)
    ring = Ring(k, n, wrap=-1)
    c[:] = ring(a) * ring(b)
