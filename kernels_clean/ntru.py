"""NTRU's product mod xⁿ − 1. With a repeated every n coefficients, it is the Toeplitz product T(a)·b."""

from collections.abc import Iterable

from amxgen.dsl import Array, Kernel, Sizes, Vector, kernel, outer, window
from amxgen.kernels_clean import rings
from amxgen.kernels_clean.matrices import circulant
from amxgen.kernels_clean.pieces import Piece, padded, periodic, vectors_for, wrapped
from amxgen.kernels_clean.splits import Halved, three_way, two_way
from amxgen.kernels_clean.strides import Series
from amxgen.kernels_clean.toeplitz import product

STRIDES = (4, 8, 16, 32)


@kernel(n=Sizes((509, 677, 701, 821), range(2, 2049)))
def ntru_mul(k: Kernel, n: int) -> None:
    """c = a·b mod (2¹⁶, xⁿ − 1): c[t] = Σⱼ a[(t − j) mod n]·b[j], whole or split two or three ways."""
    c, a, b = k.output("c", n), k.input("a", n), k.input("b", n)
    k.spec(rings.cyclic)

    ways = k.choice("ways", 1, 2, 3)
    if ways == 1:
        whole(k, c, periodic(k, a), wrapped(k, b))
    else:
        split(k, c, periodic(k, a), b, ways)


def whole(k: Kernel, c: Array, a: Series, b: Piece) -> None:
    """One tile for every h = 32s coefficients. The last tile's last 32 − s coefficients are incomplete."""
    n, s = len(c), k.choice("stride", *STRIDES)
    h = 32 * s
    complete = -n % h >= 32 - s
    k.require(n <= 3 * h, "a longer stride needs fewer tiles")
    k.require(4 * n > h or s == STRIDES[0], "most of the tile would be idle")
    k.require(complete or s == 16, "the last coefficients would need a tile of their own")

    matrix = circulant(k, a, n, range(s - 32 * vectors_for(n), n, s), height=h)
    starts = range(0, n, h)
    carry = k.constant(0) if complete else next_row(k, a, b, starts[-1] + h)
    blocks = (product(k, [(matrix.shifted(start), b)]) for start in reversed(starts))
    store(c, blocks, starts, carry)


def next_row(k: Kernel, a: Series, b: Piece, t: int) -> Vector:
    """What a further tile at stride 16 would give the coefficients from t − 16 to t − 1, for a fraction of its work:

    c[t − 16 + i] += Σᵤ rows[u][15 + i − u]        with rows[u][i] = Σ_q a[t − 16 + u − 32q]·b[32q + i − 15]
    """
    rows, carry, zero = k.tile(), k.scratch(32), k.constant(0)
    for q in range(len(b.vectors)):
        rows += outer(a(t - 16 - 32 * q), b.at(32 * q - 15))
    carry[:] = sum((window([zero, rows[u]], 31 - u) for u in range(16)), zero)
    return carry.last(16)


def split(k: Kernel, c: Array, a: Series, b: Array, ways: int) -> None:
    """b in pieces of h coefficients. The few that may be left over join each block's product unsplit."""
    n = len(c)
    h, s, height = choose_pieces(k, n, ways)
    # A short last piece is added to longer ones, so zeros must follow it: one for each lane that a window reaches back.
    *pieces, rest = (wrapped(k, b) if ways * h <= n else padded(k, b, s - 1)).cut(ways, h)

    matrix = circulant(k, a, n, range(s - ways * h - 32 * vectors_for(rest.length), n, s), height)
    extra = [[(matrix.shifted((i - ways) * h), rest)] for i in range(ways)]
    if ways == 2:
        d = (matrix - matrix.shifted(-h)).tabulated(k, -h, n)
        blocks = two_way(k, [Halved(matrix, -d, d.shifted(h), *pieces)], extra)
    else:
        blocks = three_way(k, matrix, pieces, h, extra)
    store(c, blocks, range(0, ways * h, h), k.constant(0))


def choose_pieces(k: Kernel, n: int, ways: int) -> tuple[int, int, int]:
    """The length h of a piece, the shortest stride at which a block fits a tile, and the tallest block's height."""
    k.require(n >= 128 * ways, "the pieces would be too short to pay for their folds")
    shorter = n // (32 * ways) * 32
    h = k.choice("piece", shorter, shorter + 32)
    k.require(n - ways * h < 32, "too much of b would be left over")
    last = n - (ways - 1) * h
    fitting = [s for s in STRIDES if h <= 32 * s and last <= 32 * s - (32 - s)]
    k.require(bool(fitting), "a block would not fit in a tile")
    return h, fitting[0], max(h, last)


def store(c: Array, blocks: Iterable[Piece], starts: range, carry: Vector) -> None:
    """Stores the blocks, the last first. Each takes the terms that the one after it left before its start."""
    stop = len(c)
    for block, start in zip(blocks, reversed(starts), strict=True):
        *vectors, last = block.vectors[: vectors_for(stop - start)]
        c.put(start, [*vectors, last + carry])
        stop, carry = start, block.before
