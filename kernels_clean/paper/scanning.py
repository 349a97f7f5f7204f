"""Multiplies polynomials by product scanning, as in Gazzoni Filho et al., "Fast polynomial multiplication using matrix
multiplication accelerators with applications to NTRU on Apple M1/M3 SoCs".

Cut a and b into slices of 32. Block j is the tile Σₗ outer(bₗ, aⱼ₋ₗ), whose row r holds terms of the coefficients from
32j + r on. To flatten is to shift each row r right by r lanes, and add up the rows.
"""

from collections.abc import Callable, Sequence
from itertools import pairwise

from amxgen.dsl import Array, Index, Kernel, Tile, Vector, outer, window

Block = Callable[[int], Tile]


def flatten(k: Kernel, sums: Sequence[Tile], rows: Callable[[Index | int], Sequence[Vector]]) -> None:
    """Adds rows(r), laid end to end and shifted right by r, to row 0 of the `sums` (Algorithms 4.3 to 4.5)."""

    def shifted(r: Index | int) -> list[Vector]:
        return [window(pair, 32 - r) for pair in pairwise(rows(r))]

    for tile, term in zip(sums, shifted(1), strict=True):
        tile[0] += term
    for r in k.loop(2, 32, 2):
        for tile, even, odd in zip(sums, shifted(r), shifted(r + 1), strict=True):
            tile[0] += even + odd


def scan(k: Kernel, c: Array, block: Block, count: int) -> tuple[Tile, Tile]:
    """Flattens blocks 0 to count − 1 into c, and returns the last two."""
    low, high = block(0), block(1)
    flatten(k, [low, high], lambda r: [k.constant(0), low[r], high[r]])
    c.put(0, [low[0], high[0]])
    for j in range(2, count):
        low, high = high, block(j)
        flatten_middle(k, low, high)
        c.put(32 * j, high[0])
    return low, high


def flatten_middle(k: Kernel, low: Tile, high: Tile) -> None:
    flatten(k, [high], lambda r: [low[r], high[r]])


def multiply_mod(k: Kernel, c: Array, pairs: Sequence[tuple[Array, Array]], *, negacyclic: bool) -> None:
    """c = Σ a·b over the pairs, mod xⁿ − 1 or xⁿ + 1 (Algorithm 4.9). The pairs share their flattening."""
    n = len(c)
    last, edge = (n - 1) // 32, (n - 1) % 32 + 1  # the last slice, and its length

    def block(j: int) -> Tile:
        """Algorithm 4.7: slices of a below 0 wrap around."""
        tile, width = k.tile(), edge if j == last else 32
        for a, b in pairs:
            for slices, height in ((range(last), 32), (range(last, last + 1), edge)):
                for i in k.loop(slices.start, min(j + 1, slices.stop)):
                    tile += outer(b.at(32 * i).first(height), a.at(32 * (j - i)).first(width))
                for i in k.loop(max(j + 1, slices.start), slices.stop):
                    wrapped = outer(b.at(32 * i).first(height), a.at(n + 32 * (j - i)))
                    if negacyclic:
                        tile -= wrapped
                    else:
                        tile += wrapped
        return tile

    low, high = scan(k, c, block, last + 1)

    # Algorithm 4.8: what the shifts pushed past coefficient n − 1 comes back at 0.
    overflow = sum(window([low[r], high[r], k.constant(0)], 32 + edge - r) for r in range(1, 32))
    c.put(0, c.at(0) - overflow if negacyclic else c.at(0) + overflow)
