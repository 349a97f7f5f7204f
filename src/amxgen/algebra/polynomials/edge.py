"""Completes the last 16 coefficients of a full tile at stride 16, when no tile follows to do so."""

from amxgen.algebra.polynomials.pieces import Piece
from amxgen.algebra.polynomials.series import Series, laid_out
from amxgen.dsl import Kernel, Vector, outer, window


def edge_factors(a: Series, stop: int, terms: int) -> list[Vector]:
    """What `edge` needs of a, unsorted: the vector from a[stop − 16 − 32q], for each vector q of b."""
    return [a.at(stop - 16 - t) for t in range(0, terms, 32)]


def edge(k: Kernel, factors: list[list[Vector]], b: Piece, stop: int) -> Series:
    """What the first row of a tile at `stop` would give, for a sixteenth of that tile's outer products:

        c[stop − 16 + i] += Σₚ Σ_q Σᵤ aₚ[stop − 16 + u − 32q] · bₚ[32q + i − u]        for i and u below 16

    Here u numbers the rows of a tile, and the sum for i is a diagonal: Σᵤ tile[u][15 + i − u].
    """
    tile, total, zero = k.tile(), k.scratch(32), k.constant(0)
    for own_factors, sequence in zip(factors, b.sequences, strict=True):
        for q, factor in enumerate(own_factors):
            tile += outer(factor, sequence.at(32 * q - 15))
    total[:] = sum((window([zero, tile[u]], 31 - u) for u in range(16)), zero)  # lane 16 + i has the sum for i
    return laid_out(k, [total.last(16)], start=stop - 32)
