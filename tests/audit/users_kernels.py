"""Defines kernels unlike the catalogue's, for the audit to prove."""

import numpy as np

from amxgen.dsl import i8, i16, i32, kernel, lookup, outer, u8

SBOX = [12, 5, 6, 11, 9, 0, 10, 13, 3, 14, 15, 8, 4, 7, 1, 2]


@kernel
def quantised(k):
    out, a, b = k.output("out", 16, 64, dtype=i8), k.input("a", 8, 64, dtype=i8), k.input("b", 8, 64, dtype=i8)
    k.spec(lambda a, b: np.clip(a[:, :16].T @ b + 64 >> 7, -128, 127))
    tile = k.tile(i32, factors=i8)
    for i in k.loop(8):
        tile += outer(a[i], b[i])
    for r in k.loop(16):
        out[r] = tile.narrow(r, i8, shift=7, round=True, saturate=True)


@kernel
def widening(k):
    out, a, b = k.output("out", 32, 32, dtype=i32), k.input("a", 4, 32, dtype=i16), k.input("b", 4, 32)
    k.spec(lambda a, b: -a.T @ b)
    tile = k.tile(i32, factors=i16)
    for i in k.loop(4):
        tile -= outer(a[i], b[i])
    for r in k.loop(32):
        out[r] = tile.wide_row(r)


@kernel
def byte_sums(k):
    out, a, b = k.output("out", 64, dtype=u8), k.input("a", 64, dtype=u8), k.input("b", 64, dtype=u8)
    k.spec(lambda a, b: a * b + (a >> 2) - np.where(np.arange(64) < 9, b, 0))
    out[:] = a[:] * b[:] + (a[:] >> 2) - b[:].first(9)


@kernel
def cubic(k):
    out, a, b = k.output("out", 32), k.input("a", 32), k.input("b", 32)
    k.spec(lambda a, b: (a * b + 1) * a)
    out[:] = (a[:] * b[:] + 1) * a[:]


@kernel
def substituted(k):
    out, a = k.output("out", 64, dtype=u8), k.input("a", 64, dtype=u8)
    k.spec(lambda a: np.array(SBOX)[np.stack([a[:32] & 15, a[:32] >> 4], axis=1).ravel()])
    out[:] = lookup(k.constant(SBOX * 4, u8), a[:], bits=4)


@kernel
def fixed_point(k):
    out, a, b = (k.output("out", 32, dtype=i16), k.input("a", 32, dtype=i16), k.input("b", 32, dtype=i16))
    k.spec(lambda a, b: (a * b >> 15) + (a + 4 >> 3))
    out[:] = a[:].times(b[:], shift=15) + a[:].rounded(3)


@kernel
def halved_in_floating_point(k):
    out, a = k.output("out", 32), k.input("a", 32)
    k.spec(lambda a: np.floor(a / 2).astype(int))
    out[:] = a[:] >> 1
