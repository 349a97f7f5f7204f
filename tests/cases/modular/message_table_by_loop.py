import numpy as np

from amxgen.dsl import (
    i16,
    i32,
    kernel,
    outer,
)


@kernel
def p(k):
    out, a = k.output("out", 32, 32, dtype=i16), k.input("a", 32, 32, dtype=i16)
    k.spec(lambda a: a)
    t = k.tile(i32, factors=i16)
    W = np.arange(1024).reshape(32, 32)
    for j in k.loop(32):
        t += outer(k.constant(W[j], i16), a[j])
    for j in k.loop(32):
        out[j] = a[j]
