"""A 32-tap FIR filter on 16-bit samples, with 32-bit sums. Build it with `amxgen generate examples/fir.py`."""

import numpy as np
from numpy.typing import NDArray

from amxgen.dsl import Kernel, i16, i32, kernel, outer, window

TAPS = 32
BLOCK = 32 * 32  # the outputs in one tile


def filtered(x: NDArray[np.int64], h: NDArray[np.int64]) -> NDArray[np.int64]:
    sums = np.convolve(x, h, "valid").astype(np.int32).astype(np.int64)
    rounded: NDArray[np.int64] = (sums + 2**14) >> 15
    return rounded.clip(-(2**15), 2**15 - 1)


@kernel(n=(4096,))
def fir(k: Kernel, n: int) -> None:
    """y[i] = Σₜ h[t] · x[i + 31 − t] / 2¹⁵, rounded and saturated. x starts with 31 samples of history.

    Lane c of the tile's row r sums y[32r + c] = Σⱼ x[32r + j] · h[c + 31 − j]: every 32nd sample, times a window that
    slides over the taps. The sums wrap unless Σ|h| < 2¹⁶, which is a gain below 2.
    """
    y, x, h = k.output("y", n, dtype=i16), k.input("x", n + TAPS - 1, dtype=i16), k.input("h", TAPS, dtype=i16)
    k.spec(filtered)

    strided = k.scratch(64, 32, dtype=i16)  # strided[j][r] = x[32r + j]
    zero = k.constant(0, i16)
    for start in k.loop(0, n, BLOCK):
        for half in k.loop(0, 64, 32):
            samples = k.stack(x.at(start + half + 32 * r) for r in range(32))
            for j in k.loop(32):
                strided[half + j] = samples.column(j)

        sums = k.tile(i32, factors=i16)
        for j in k.loop(TAPS + 31):
            sums += outer(strided[j], window([zero, h, zero], 63 - j))
        for r in k.loop(32):
            y.put(start + 32 * r, sums.narrow(r, i16, shift=15, round=True, saturate=True))
