"""Bit-exact specifications of the reductions that lattice code uses."""

import numpy as np

from amxgen.dsl import Kernel, i16, i32, kernel, outer

Q, QINV = 3329, -3327


def wrap(x):
    return x.astype(np.int16).astype(np.int64)


def io(k, *names):
    return k.output("out", 32, dtype=i16), *(k.input(n, 32, dtype=i16) for n in names)


@kernel
def barrett(k: Kernel):
    out, a = io(k, "a")
    k.spec(lambda a: a % Q)
    v = a - a.times(20159, shift=26) * Q + Q
    out[:] = v - v.times(20159, shift=26) * Q


@kernel
def fqmul_exact(k: Kernel):
    """The reference implementation's fqmul, as it is written there."""
    out, a, b = io(k, "a", "b")
    k.spec(lambda a, b: (a * b - wrap(a * b * QINV) * Q) >> 16)
    out[:] = a.times(b, shift=16) - ((a * b) * QINV).times(Q, shift=16)


@kernel
def fqmul_mimic(k: Kernel):
    out, a, b = io(k, "a", "b")
    k.spec(lambda a, b: (a * b >> 16) - (wrap(a * b * QINV) * Q >> 16))
    out[:] = a.times(b, shift=16) - ((a * b) * QINV).times(Q, shift=16)


@kernel
def add_mod(k: Kernel):
    out, a, b = io(k, "a", "b")
    k.spec(lambda a, b: wrap(a + b) % Q)
    v = a + b
    v = v - v.times(20159, shift=26) * Q + Q
    out[:] = v - v.times(20159, shift=26) * Q


def high(k, spec):
    out, a = k.output("out", 32, dtype=i16), k.input("a", 2, 32, dtype=i16)
    k.spec(spec)
    t = k.tile(i32, factors=i16)
    t += outer(k.constant(1000, i16), a[0])
    t += outer(k.constant(-77, i16), a[1])
    return out, t


@kernel
def high_half(k: Kernel):
    out, t = high(k, lambda a: 1000 * a[0] - 77 * a[1] >> 16)
    out[:] = t.narrow(0, i16, shift=16)


@kernel
def mont_mimic(k: Kernel):
    def spec(a):
        t = 1000 * a[0] - 77 * a[1]
        return (t >> 16) - (wrap(t * QINV) * Q >> 16)

    out, t = high(k, spec)
    lo, hi = t.narrow(0, i16), t.narrow(0, i16, shift=16)
    out[:] = hi - (lo * QINV).times(Q, shift=16)


@kernel
def two_layers(k: Kernel):
    out, t = high(k, lambda a: (1000 * a[0] - 77 * a[1] >> 16) * 555 >> 4)
    hi = t.narrow(0, i16, shift=16)
    out[:] = hi.times(555, shift=4)
