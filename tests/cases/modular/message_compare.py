from amxgen.dsl import (
    i16,
    i32,
    kernel,
)


@kernel
def p(k):
    out, a = k.output("out", 32, 32, dtype=i16), k.input("a", 32, 32, dtype=i16)
    k.spec(lambda a: a)
    k.tile(i32, factors=i16)
    out[0] = a[0] - (a[0] >= 3329) * 3329
    for j in k.loop(32):
        out[j] = a[j]
