"""The NTRU paper's two products, as baselines: reduced mod xⁿ − 1, and in full."""

import numpy as np

from amxgen.algebra import formulas
from amxgen.dsl import Kernel, Sizes, Tile, kernel, outer
from amxgen.kernels_clean.paper.scanning import flatten, multiply_mod, scan


@kernel("ntru_mul_{n}_paper", n=Sizes((509, 677, 701, 821), range(33, 2049)))
def ntru_mul_paper(k: Kernel, n: int) -> None:
    """c = a·b mod (2¹⁶, xⁿ − 1), by product scanning (Algorithm 4.9 of the NTRU paper)."""
    c, a, b = k.output("c", n), k.input("a", n), k.input("b", n)
    k.spec(formulas.cyclic)

    multiply_mod(k, c, [(a, b)], negacyclic=False)


@kernel("poly_mul_{n}_paper", n=Sizes((256,), range(96, 1025, 32)))
def poly_mul_paper(k: Kernel, n: int) -> None:
    """c = a·b mod 2¹⁶, all 2n − 1 coefficients, by product scanning (Algorithm 4.6 of the NTRU paper)."""
    c, a, b = k.output("c", 2 * n - 1), k.input("a", n), k.input("b", n)
    k.spec(lambda a, b: np.convolve(a, b))
    slices = n // 32

    def block(j: int) -> Tile:
        tile = k.tile()
        for i in k.loop(max(0, j + 1 - slices), min(j + 1, slices)):
            tile += outer(b.at(32 * i), a.at(32 * (j - i)))
        return tile

    last = 2 * slices - 2
    _, low = scan(k, c, block, last)
    high = block(last)
    low[0] = k.constant(0)  # already stored, so it can collect what is shifted out of the last block
    flatten(k, [high, low], lambda r: [low[r], high[r], k.constant(0)])
    c.put(32 * last, [high[0], low[0]])
