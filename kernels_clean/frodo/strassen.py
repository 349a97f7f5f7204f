"""One level of Strassen's algorithm for the batched S·A + E: seven half-size products in place of eight.

Bos, Ofner, Renes, Schneider and van Vredendaal proposed it for FrodoKEM in "The Matrix Reloaded".
"""

from amxgen.dsl import Array, Index, Kernel, Vector, outer
from amxgen.kernels_clean.frodo.layout import blocks

# (a sum of S's quadrants) · (a sum of A's) is added to some quadrants of the result. −21 subtracts quadrant 2, 1.
PRODUCTS = (
    ((11, 22), (11, 22), (11, 22)),
    ((21, 22), (11,), (21, -22)),
    ((11,), (12, -22), (12, 22)),
    ((22,), (21, -11), (11, 21)),
    ((11, 12), (22,), (12, -11)),
    ((21, -11), (11, 12), (22,)),
    ((12, -22), (21, 22), (11,)),
)


def quadrant(matrix: Array, name: int) -> Array:
    height, width = (size // 2 for size in matrix.shape)
    row, column = divmod(abs(name), 10)
    return matrix[(row - 1) * height : row * height, (column - 1) * width : column * width]


def signed(name: int, vector: Vector) -> Vector:
    return vector if name > 0 else -vector


def quadrant_sum(matrix: Array, names: tuple[int, ...], row: Index | int, start: Index | int) -> Vector:
    """One vector of a sum of quadrants."""
    first, *others = (signed(name, quadrant(matrix, name)[row].at(start)) for name in names)
    return sum(others, first)


def strassen(k: Kernel, out: Array, s: Array, a: Array, e: Array) -> None:
    """out = s·a + e. A sum of A's quadrants is made one band at a time, and serves all the rows of s."""
    height, half = quadrant(s, 11).shape
    left_t, band = k.scratch(half, max(height, 32)), k.scratch(half, 32)
    for i in k.loop(0, len(out) * len(a), 32):
        out.put(i, e.at(i))

    for s_names, a_names, out_names in PRODUCTS:
        for top, rows in blocks(k, height, 32):
            for start, count in blocks(k, half, 32):
                block = k.tile(cleared=False)
                for r in k.loop(rows):
                    block[r] = quadrant_sum(s, s_names, top + r, start)
                for i in k.loop(count):
                    left_t[start + i].put(top, block.column(i))

        for start, width in blocks(k, half, 32):
            right = quadrant(a, a_names[0])[:, start : start + 32]
            if len(a_names) > 1:
                right = band
                for i in k.loop(half):
                    band[i] = quadrant_sum(a, a_names, i, start)
            for top, rows in blocks(k, height, 32):
                product = k.tile()
                for i in k.loop(half):
                    product += outer(left_t[i].at(top), right[i].first(width))
                for r in k.loop(rows):
                    for name in out_names:
                        target = quadrant(out, name)[top + r]
                        target.put(start, target.at(start) + signed(name, product[r]))
