"""FrodoKEM's whole matrix products. A is n × n, and S and E have 8 rows or 8 columns for each encapsulation."""

from amxgen.algebra import matrix, multiply
from amxgen.dsl import Kernel, Sizes, kernel

SIZES = Sizes(listed=(640, 976, 1344), allowed=range(128, 2049, 8))


@kernel(n=SIZES)
def frodo_as(k: Kernel, n: int) -> None:
    """out = A·S + E (mod 2¹⁶), given Sᵀ, which has 8 rows."""
    out, a, s_t, e = k.output("out", n, 8), k.input("a", n, n), k.input("s_t", 8, n), k.input("e", n, 8)
    k.spec(lambda a, s_t, e: a @ s_t.T + e)

    out[:] = matrix(k, a) @ matrix(k, s_t).T + matrix(k, e)


@kernel(n=SIZES)
def frodo_sa(k: Kernel, n: int) -> None:
    """out = S·A + E (mod 2¹⁶), where S has 8 rows."""
    out, s, a, e = k.output("out", 8, n), k.input("s", 8, n), k.input("a", n, n), k.input("e", 8, n)
    k.spec(lambda s, a, e: s @ a + e)

    out[:] = matrix(k, s) @ matrix(k, a) + matrix(k, e)


@kernel("frodo_sa{batch}_{n}", batch=Sizes((4,), range(4, 33, 4)), n=SIZES)
def frodo_sa_batch(k: Kernel, batch: int, n: int) -> None:
    """out = S·A + E (mod 2¹⁶), where S has 8 rows for each member of the batch."""
    rows = 8 * batch
    out, s, a, e = k.output("out", rows, n), k.input("s", rows, n), k.input("a", n, n), k.input("e", rows, n)
    k.spec(lambda s, a, e: s @ a + e)

    method = k.choice("product", "one_sided", "strassen")
    out[:] = multiply(matrix(k, s), matrix(k, a), product=method) + matrix(k, e)


@kernel(n=SIZES)
def frodo_sb4(k: Kernel, n: int) -> None:
    """out = S·B + E (mod 2¹⁶) for a batch of four. The argument s holds Sᵀ."""
    out, s_t, b, e = k.output("out", 32, 8), k.input("s", n, 32), k.input("b", n, 8), k.input("e", 32, 8)
    k.spec(lambda s_t, b, e: s_t.T @ b + e)

    out[:] = matrix(k, s_t).T @ matrix(k, b) + matrix(k, e)
