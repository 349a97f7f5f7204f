"""FrodoKEM's products for a KEM that generates A a strip of rows at a time. It transposes S once, beforehand."""

from amxgen.algebra import matrix, multiply
from amxgen.dsl import Kernel, kernel
from amxgen.kernels_clean.frodo.products import SIZES

AS_ROWS = 24  # the rows of A in a strip of A·S
SA_ROWS = {640: 160, 976: 244, 1344: 192}  # and in one of S·A, which reads and writes all of its result each time


@kernel(n=SIZES)
def frodo_transpose(k: Kernel, n: int) -> None:
    """s = s_tᵀ, for 8 rows. It gives A·S its S from Sᵀ, and S·A its Sᵀ from S."""
    s, s_t = k.output("s", n, 8), k.input("s_t", 8, n)
    k.spec(lambda s_t: s_t.T)

    s[:] = matrix(k, s_t).T


@kernel(n=SIZES)
def frodo_transpose4(k: Kernel, n: int) -> None:
    """s = s_tᵀ, for the 32 rows of a batch of four."""
    s, s_t = k.output("s", n, 32), k.input("s_t", 32, n)
    k.spec(lambda s_t: s_t.T)

    s[:] = matrix(k, s_t).T


@kernel(n=SIZES)
def frodo_as_rows(k: Kernel, n: int) -> None:
    """out = a·S + e (mod 2¹⁶), where a and e are a strip of 24 rows of A and E."""
    out, a = k.output("out", AS_ROWS, 8), k.input("a", AS_ROWS, n)
    s, e = k.input("s", n, 8), k.input("e", AS_ROWS, 8)
    k.spec(lambda a, s, e: a @ s + e)

    out[:] = multiply(matrix(k, a), matrix(k, s), sides=2) + matrix(k, e)


@kernel(n=tuple(SA_ROWS))
def frodo_sa_rows(k: Kernel, n: int) -> None:
    """acc += S·A (mod 2¹⁶) for a strip a of A's rows. The argument s holds the same rows of Sᵀ."""
    acc, s_t, a = k.inout("acc", 8, n), k.input("s", SA_ROWS[n], 8), k.input("a", SA_ROWS[n], n)
    k.spec(lambda acc, s_t, a: acc + s_t.T @ a)

    acc[:] = matrix(k, acc) + matrix(k, s_t).T @ matrix(k, a)


@kernel(n=tuple(SA_ROWS))
def frodo_sa4_rows(k: Kernel, n: int) -> None:
    """acc += S·A (mod 2¹⁶) for a strip a of A's rows, and a batch of four. s holds the same rows of Sᵀ."""
    acc, s_t, a = k.inout("acc", 32, n), k.input("s", SA_ROWS[n], 32), k.input("a", SA_ROWS[n], n)
    k.spec(lambda acc, s_t, a: acc + s_t.T @ a)

    acc[:] = matrix(k, acc) + matrix(k, s_t).T @ matrix(k, a)
