"""Wrong for some int16 inputs (the 128-term sum passes 2³¹), which random inputs never show."""

import numpy as np

from amxgen.dsl import Kernel, i16, i32, kernel, outer

Q = 3329
W = np.array([[pow(17, (2 * r + 1) * j, Q) for r in range(32)] for j in range(128)])
M = (W * 65536 + 1664) % Q - 1664


@kernel
def overflow_ntt(k: Kernel):
    out, a = k.output("out", 32, dtype=i16), k.input("a", 128, 32, dtype=i16)
    k.spec(lambda a: W[:, 0] @ a % Q)
    t = k.tile(i32, factors=i16)
    for j in range(128):
        t += outer(k.constant(list(M[j]), i16), a[j])
    lo, hi = t.narrow(0, i16), t.narrow(0, i16, shift=16)
    v = hi - (lo * -3327).times(Q, shift=16)
    v = v - v.times(20159, shift=26) * Q + Q
    out[:] = v - v.times(20159, shift=26) * Q
