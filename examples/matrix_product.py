"""A matrix product in which no size is a multiple of a tile's 32."""

from amxgen.algebra import matrix
from amxgen.dsl import Kernel, kernel


@kernel
def matrix_product(k: Kernel) -> None:
    """c = a·b (mod 2¹⁶)."""
    c, a, b = k.output("c", 100, 50), k.input("a", 100, 70), k.input("b", 70, 50)
    k.spec(lambda a, b: a @ b)
    c[:] = matrix(k, a) @ matrix(k, b)
