"""Computes Toeplitz products over the integers, c[t] = Σⱼ a[t − j]·b[j], in a widening tile.

With L lanes in a vector, write t = L·r + i and j = L·s − u + i. Then

    c[L·r + i] = Σₛ Σᵤ a[L·(r − s) + u] · b[L·s − u + i],

which is a sum of outer products: one factor depends on the row r, and the other on the lane i. So each sum in the tile
is a whole coefficient, and nothing is folded. Where a has fewer than 32 blocks r, several sequences aₚ share a tile.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from amxgen.dsl import Array, Kernel, Tile, Vector, outer, window

ROWS = 32
_AT_ONCE = 5  # values of s, whose vectors of b then stay in registers


@dataclass(frozen=True)
class Diagonals:
    """Sequences aₚ sorted by u: memory[u][count·(block − first) + p] = aₚ[L·block + u]."""

    memory: Array
    count: int
    first: int

    @staticmethod
    def of(k: Kernel, sequences: Sequence[Callable[[int], Vector]], blocks: range, memory: Array) -> "Diagonals":
        lanes = memory.dtype.lanes
        places = [(a, lanes * block) for block in blocks for a in sequences]
        for start in range(0, len(places), lanes):
            stack = k.stack(a(t) for a, t in places[start : start + lanes])
            for u in k.loop(lanes):
                memory[u, start : start + lanes] = stack.column(u)
        return Diagonals(memory, len(sequences), blocks.start)


def in_groups(count: int, most: int) -> Iterator[range]:
    """The values of s in even groups, of at most that many each."""
    groups = -(-count // min(most, _AT_ONCE))
    return (range(count * n // groups, count * (n + 1) // groups) for n in range(groups))


def add_products(k: Kernel, sums: Tile, a: Diagonals, b: Sequence[Vector], first_block: int, group: range) -> None:
    """Adds the terms for these s to row count·(r − first_block) + p. The vectors of b start at b[−L]."""
    lanes = b[0].dtype.lanes
    for u in k.loop(lanes):
        column = [*a.memory[u].vectors(), k.constant(0, a.memory.dtype)]
        for s in group:
            sums += outer(window(column, a.count * (first_block - s - a.first)), window(b[s : s + 2], lanes - u))
