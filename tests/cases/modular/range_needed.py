"""Right for every legal input (|a| < q), but it does not state that range."""

from amxgen.dsl import Kernel, i16, kernel


@kernel
def add_mod_q(k: Kernel):
    out, a, b = k.output("out", 32, dtype=i16), k.input("a", 32, dtype=i16), k.input("b", 32, dtype=i16)
    k.spec(lambda a, b: (a + b) % 3329)
    v = a + b + 2 * 3329
    out[:] = v - v.times(20159, shift=26) * 3329
