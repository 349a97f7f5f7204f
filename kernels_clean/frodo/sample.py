"""FrodoKEM's error sampler turns uniform 16-bit values into small signed errors, by searching its table."""

from collections.abc import Sequence

import numpy as np

from amxgen.dsl import Kernel, Vector, i16, kernel, lookup, search
from amxgen.ir.kernel import Array as Numbers

# The cumulative distribution T of each parameter set, from the FrodoKEM specification.
CDF = {
    640: (4643, 13363, 20579, 25843, 29227, 31145, 32103, 32525, 32689, 32745, 32762, 32766, 32767),
    976: (5638, 15915, 23689, 28571, 31116, 32217, 32613, 32731, 32760, 32766, 32767),
    1344: (9142, 23462, 30338, 32361, 32725, 32765, 32767),
}


def errors(r: Numbers, n: int) -> Numbers:
    """The specification."""
    magnitude: Numbers = np.sum([t < r >> 1 for t in CDF[n]], axis=0)
    return np.where(r & 1, -magnitude, magnitude)


def thresholds(n: int) -> list[int]:
    """For each magnitude, the least r >> 1 that gives it. The last entry of T is never exceeded."""
    return [0, *(t + 1 for t in CDF[n][:-1])]


def table(k: Kernel, entries: Sequence[int]) -> Vector:
    """The entries, with the last repeated to fill a vector."""
    return k.constant([entry % 2**16 for entry in (*entries, *[entries[-1]] * (32 - len(entries)))])


def signed_tables(k: Kernel, n: int) -> tuple[Vector, Vector]:
    """Bounds and errors for a key that has the sign as its top bit, above r >> 1."""
    steps = thresholds(n)
    magnitudes = range(len(steps))
    return table(k, [*steps, *(2**15 + t for t in steps)]), table(k, [*magnitudes, *(-m for m in magnitudes)])


def rotated(r: Vector) -> Vector:
    """The lowest bit moved to the top."""
    return (r << 15) + (r >> 1)


@kernel(n=tuple(CDF))
def frodo_sample(k: Kernel, n: int) -> None:
    """r becomes ±|{t in T : t < r >> 1}|, negative where r is odd."""
    r = k.inout("r", 8 * n)
    k.spec(lambda r: errors(r, n))

    if k.choice("sign", "rotate", "multiply") == "rotate":
        bounds, signed = signed_tables(k, n)
        for i in k.loop(0, 8 * n, 32):
            r.put(i, lookup(signed, search(bounds, rotated(r.at(i)))))
    else:
        bounds, magnitudes = table(k, [2 * t for t in thresholds(n)]), table(k, range(len(CDF[n])))
        for i in k.loop(0, 8 * n, 32):
            uniform = r.at(i)
            magnitude = lookup(magnitudes, search(bounds, uniform))
            odd = (uniform << 15).reinterpret(i16)  # −2¹⁵ or 0
            r.put(i, magnitude + odd.times(magnitude, shift=14))
