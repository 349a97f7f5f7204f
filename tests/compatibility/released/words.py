"""A user's kernel file that uses every word of the first release's DSL."""

import numpy as np

from amxgen.dsl import (
    Array,
    Index,
    Kernel,
    Sizes,
    Tile,
    Vector,
    i8,
    i16,
    i32,
    kernel,
    lookup,
    outer,
    search,
    u8,
    u16,
    u32,
    window,
)

BOUNDS = [2048 * n for n in range(32)]


def add_product(sums: Tile, a: Array, b: Array, i: Index) -> None:
    sums += outer(a[i], b[i])


@kernel("product_{depth}", depth=Sizes((8,), range(1, 65)))
def product(k: Kernel, depth: int) -> None:
    """out = (aᵀ·b − a₀ᵀ·b₀)ᵀ >> 1, in its low 12 bits."""
    out, a, b = k.output("out", 32, 32, bits=12), k.input("a", depth, 32), k.input("b", depth, 32)
    k.spec(lambda a, b: (a[1:].T @ b[1:]).T >> 1)
    loop = k.choice("loop", "rolled", "plain", "odd", "never")
    k.require(loop != "never", "only to be dropped")
    if loop == "odd":
        k.unmeasured("only to be flagged")
    sums = k.tile()
    for i in k.loop(depth) if loop == "rolled" else range(depth):
        add_product(sums, a, b, i)
    sums -= outer(a[0], b[0])
    sums.shift(1)
    k.watch("sums", sums)
    for r in k.loop(0, 32, 1):
        out[r] = sums.column(r)


def lanes_formula(total, a):
    v, w, lane = a[:32], a[32:], np.arange(32)
    rows = [
        a[3:35],
        v * (lane < 5) - w * (lane >= 25),
        v.reshape(2, 16).T.ravel() + w[7],
        (v * w >> 3) + (v >> 2) + (w << 1),
        v + 8 >> 4,
        7 - v,
        v >> 11,
        w,
    ]
    return np.stack(rows), total + v + 2 * w


@kernel
def lanes(k: Kernel) -> None:
    out, total, a = k.output("out", 8, 32), k.inout("total", 32), k.input("a", 64, dtype=u16)
    k.spec(lanes_formula)
    v: Vector = a.at(0)
    w = a.reshape(2, 32)[1]
    kept = k.scratch(2, 32)
    kept.put(0, [window(a.vectors(), 3), v.first(5) - w.last(7)])
    out[0], out[1] = kept[0], kept[1]
    out[2] = v.interleave(2) + w.broadcast(7)
    out[3] = sum([v.times(w, shift=3), v >> 2, w << 1])
    out[4] = v.rounded(4)
    out[5] = -v + 7
    out[6] = lookup(k.constant(list(range(32))), search(k.constant(BOUNDS, u16), v), bits=5)
    out.put(7 * 32, k.stack([v, w.reinterpret(u32).reinterpret(u8).reinterpret(u16)]).row(1))
    running = k.accumulator()
    running.set(total[0:32])
    running += v + w * 3
    running -= w
    total[0:32] = running


@kernel(n=(2, 4))
def widening(k: Kernel, n: int) -> None:
    sums, narrow = k.output("sums", 32, 32, dtype=i32), k.output("narrow", 16, 64, dtype=i8)
    a, bias, c = k.input("a", n, 32, dtype=i16), k.input("bias", 32, dtype=i32), k.input("c", n, 64, dtype=i8)
    k.spec(lambda a, bias, c: (a.T @ a + bias, np.clip(c[:, :16].T @ c + 32 >> 6, -128, 127)))
    wide = k.tile(i32, factors=i16, cleared=False)
    for r in k.loop(32):
        wide[r] = bias.vectors()
    for i in k.loop(n):
        wide += outer(a[i], a[i])
    for r in k.loop(32):
        sums[r] = wide.wide_row(r)
    products = k.tile(i32, factors=i8)
    for i in k.loop(n):
        products += outer(c[i], c[i])
    for r in k.loop(16):
        narrow[r] = products.narrow(r, i8, shift=6, round=True, saturate=True)
