"""An 8-bit matrix product with 32-bit sums. Build it with `amxgen generate examples/matmul_i8.py`."""

import numpy as np
from numpy.typing import NDArray

from amxgen.dsl import Kernel, i8, i32, kernel, outer

ROWS, DEPTH, COLUMNS = 64, 256, 128
SHIFT = 10


def layer(a_t: NDArray[np.int64], b: NDArray[np.int64], bias: NDArray[np.int64]) -> NDArray[np.int64]:
    sums = (a_t.T @ b + bias).astype(np.int32).astype(np.int64)
    rounded: NDArray[np.int64] = (sums + 2 ** (SHIFT - 1)) >> SHIFT
    return rounded.clip(-128, 127)


@kernel
def matmul_i8(k: Kernel) -> None:
    """out = (A·B + bias) / 2¹⁰, rounded and saturated, given Aᵀ and a bias for each column."""
    out = k.output("out", ROWS, COLUMNS, dtype=i8)
    a_t, b = k.input("a_t", DEPTH, ROWS, dtype=i8), k.input("b", DEPTH, COLUMNS, dtype=i8)
    bias = k.input("bias", COLUMNS, dtype=i32)
    k.spec(layer)

    for top in k.loop(0, ROWS, 16):
        for left in k.loop(0, COLUMNS, 64):
            sums = k.tile(i32, factors=i8, cleared=False)  # 16 × 64
            for r in k.loop(16):
                sums[r] = bias[left : left + 64].vectors()
            for i in k.loop(DEPTH):
                sums += outer(a_t[i].at(top), b[i].at(left))
            for r in k.loop(16):
                out[top + r].put(left, sums.narrow(r, i8, shift=SHIFT, round=True, saturate=True))
