"""Defines kernels that are hard to schedule as written, and one of any length, for scheduler.py and generate.py."""

import numpy as np

from amxgen.dsl import Kernel, Sizes, kernel, outer


@kernel
def long_sum(k: Kernel) -> None:
    """A long dependency chain: the sum of 256 products, each added to the last."""
    out, a, b = k.output("out", 32), k.input("a", 256, 32), k.input("b", 256, 32)
    k.spec(lambda a, b: (a * b).sum(axis=0))
    total = k.accumulator()
    for i in k.loop(256):
        total += a[i] * b[i]
    out[:] = total


@kernel
def horner(k: Kernel) -> None:
    """Long dependency chains: a polynomial of degree 11 at eight vectors of points, one after another."""
    out, x, c = k.output("out", 8, 32), k.input("x", 8, 32), k.input("c", 12, 32)
    k.spec(lambda x, c: sum(c[n] * (x.astype(np.uint16) ** (11 - n)) for n in range(12)))
    for point in range(8):
        value = c.at(0)
        for n in range(1, 12):
            value = value * x[point] + c[n]
        out[point] = value


@kernel
def crowded(k: Kernel) -> None:
    """High register pressure: 24 computed vectors, all alive while each is multiplied by its next five."""
    out, a = k.output("out", 24, 32), k.input("a", 24, 32)
    k.spec(lambda a: sum((a * a) * np.roll(a * a, -5 * n, axis=0) for n in range(1, 6)))
    squares = [row * row for row in a]
    for i in range(24):
        out[i] = sum(squares[i] * squares[(i + 5 * n) % 24] for n in range(1, 6))


@kernel
def two_jobs(k: Kernel) -> None:
    """Independent kernels, one written after the other: a chain of squarings, and a matrix product."""
    powers, product = k.output("powers", 32), k.output("product", 8, 32)
    x, a, b = k.input("x", 32), k.input("a", 64, 32), k.input("b", 64, 32)

    def specification(x, a, b):
        for _ in range(10):
            x = (x * x + 1) % 65536
        return x, (a.T @ b)[:8]

    k.spec(specification)
    value = x.at(0)
    for _ in range(10):
        value = value * value + 1
    powers[:] = value
    tile = k.tile()
    for i in range(64):
        tile += outer(a[i], b[i])
    for r in range(8):
        product[r] = tile[r]


@kernel(n=Sizes((10_000,), range(100, 200_001)))
def straight(k: Kernel, n: int) -> None:
    """About n instructions without a loop: small matrix products, each with its rows and columns summed."""
    blocks = n // 85
    out, a, b = k.output("out", blocks, 4, 32), k.input("a", blocks, 20, 32), k.input("b", blocks, 20, 32)

    def specification(a, b):
        products = a.swapaxes(1, 2) @ b
        return products[:, :4] + products[:, 4:8] + products[:, :, :4].swapaxes(1, 2) + products[:, 8:12]

    k.spec(specification)
    for block in range(blocks):
        tile = k.tile()
        for i in range(20):
            tile += outer(a[block, i], b[block, i])
        for r in range(4):
            out[block, r] = tile[r] + tile[r + 4] + tile.column(r) + tile[r + 8]
