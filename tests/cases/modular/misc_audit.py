import numpy as np

from amxgen.dsl import (
    i8,
    i16,
    i32,
    kernel,
    lookup,
    outer,
    search,
    u8,
    u16,
    window,
)

Q = 3329


def wrap(x):
    return x.astype(np.int16).astype(np.int64)


@kernel
def caddq(k):
    out, a = k.output("out", 256, dtype=i16), k.input("a", 256, dtype=i16)
    k.spec(lambda a: np.where(a < 0, a + Q, a))
    for i in k.loop(0, 256, 32):
        v = a[i : i + 32]
        out[i : i + 32] = v - (v >> 15) * Q


@kernel
def csubq_lut(k):
    a = k.inout("a", 256, dtype=i16)
    k.spec(lambda a: np.where(a >= Q, a - Q, a))
    for i in k.loop(0, 256, 32):
        v = a[i : i + 32]
        a[i : i + 32] = v - lookup(k.constant([0] + [Q] * 31, i16), search(k.constant([-32768] + [Q] * 31, i16), v))


@kernel
def cbd2(k):
    out, b = k.output("out", 256, dtype=i16), k.input("b", 128, dtype=u8)
    T = [(n & 1) + (n >> 1 & 1) - (n >> 2 & 1) - (n >> 3 & 1) for n in range(16)]

    def spec(b):
        n = np.stack([b & 15, b >> 4], axis=1).reshape(256)
        return (n & 1) + (n >> 1 & 1) - (n >> 2 & 1) - (n >> 3 & 1)

    k.spec(spec)
    for i in k.loop(8):
        out[32 * i : 32 * i + 32] = lookup(k.constant(T * 2, i16), b.at(16 * i), bits=4)


@kernel
def widened_product(k):
    out, f, g = k.output("out", 32, dtype=i16), k.input("f", 32, dtype=i16), k.input("g", 64, dtype=i8)
    k.spec(lambda f, g: f * g[32:])
    out[:] = f * (g.interleave(2).reinterpret(i16) >> 8)


@kernel
def chknorm(k):
    out, a = k.output("out", 256, dtype=i32), k.input("a", 256, dtype=i32)
    B = (1 << 17) - 78
    k.spec(lambda a: (abs(a) >= B) * 1)
    for i in k.loop(0, 256, 16):
        out[i : i + 16] = lookup(
            k.constant([1, 0] + [1] * 14, i32), search(k.constant([-(2**31), 1 - B] + [B] * 14, i32), a[i : i + 16])
        )


@kernel
def basemul(k):
    out, a, b = k.output("out", 256, dtype=i16), k.input("a", 3, 256, dtype=i16), k.input("b", 3, 256, dtype=i16)
    k.spec(lambda a, b: ((a * b - wrap(a * b * -3327) * Q) >> 16).sum(axis=0))
    for i in k.loop(0, 256, 32):
        x, y = [a[j, i : i + 32] for j in range(3)], [b[j, i : i + 32] for j in range(3)]
        out[i : i + 32] = sum(
            u.times(v, shift=16) - ((u * v) * -3327).times(Q, shift=16) for u, v in zip(x, y, strict=True)
        )


@kernel
def bias_narrow(k):
    out, e, a, b = (
        k.output("out", 32, 32, dtype=i16),
        k.input("e", 32, 32, dtype=i32),
        k.input("a", 32, dtype=i16),
        k.input("b", 32, dtype=u16),
    )
    k.spec(
        lambda e, a, b: np.clip(((e - np.outer(a, b)).astype(np.int32).astype(np.int64) + 4096) >> 13, -32768, 32767)
    )
    t = k.tile(i32, factors=i16, cleared=False)
    for r in k.loop(32):
        t[r] = e[r].vectors()
    t -= outer(a, b)
    for r in k.loop(32):
        out[r] = t.narrow(r, i16, shift=13, round=True, saturate=True)


@kernel
def power2round(k):
    out, a = k.output("out", 256, dtype=i32), k.input("a", 256, dtype=i32)
    k.spec(lambda a: (a + 4096) >> 13)
    for i in k.loop(0, 256, 16):
        out[i : i + 16] = a[i : i + 16].rounded(13)


@kernel
def feedback(k):
    out, a, b = k.output("out", 32, 32, dtype=i16), k.input("a", 32, dtype=i16), k.input("b", 32, dtype=i16)
    k.spec(lambda a, b: (lambda t: (t - wrap(t >> 15) * 33290) >> 1)(np.outer(a, b)))
    t = k.tile(i32, factors=i16)
    t += outer(a, b)
    unit = [k.constant(0, u16), k.constant([33290] + [0] * 31, u16)]
    for r in k.loop(32):
        t -= outer(window(unit, 32 - r), t.narrow(r, i16, shift=15))
    for r in k.loop(32):
        out[r] = t.narrow(r, i16, shift=1)
