"""Toeplitz products with fewer multiplications: a matrix and a vector in, the blocks of their product out.

b is cut into pieces b₀, b₁, ... of h coefficients, and block i is the coefficients from i·h on:

    cᵢ = Σⱼ T(a[· + (i − j)h])·bⱼ

Each function yields its blocks one at a time, the last first, so that one can be stored before the next takes a tile.
Block i also takes the terms `extra[i]`, unsplit.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from amxgen.dsl import Kernel
from amxgen.kernels_clean.matrices import Toeplitz
from amxgen.kernels_clean.pieces import Piece, batch
from amxgen.kernels_clean.toeplitz import product

Extra = Sequence[Sequence[tuple[Toeplitz, Piece]]]


class Halved(NamedTuple):
    """A·b for `two_way`, with A = T(a), D₀ = T(a[· − h]) − A and D₁ = T(a[· + h]) − A."""

    a: Toeplitz
    d0: Toeplitz
    d1: Toeplitz
    b0: Piece
    b1: Piece


def two_way(k: Kernel, terms: Sequence[Halved], extra: Extra = ((), ())) -> Iterator[Piece]:
    """Three products for four, each summed over the terms:

    p = A(b₀ + b₁)        c₁ = D₁·b₀ + p        c₀ = D₀·b₁ + p
    """
    a, d0, d1, b0, b1 = zip(*terms, strict=True)
    summed = batch(k)
    sums = [(term.b0 + term.b1).map(summed) for term in terms]
    p = product(k, zip(a, sums, strict=True)).stored(k)
    yield product(k, [*extra[1], *zip(d1, b0, strict=True)]) + p
    yield product(k, [*extra[0], *zip(d0, b1, strict=True)]) + p


def three_way(k: Kernel, a: Toeplitz, b: Sequence[Piece], h: int, extra: Extra) -> Iterator[Piece]:
    """Six products for nine, with e[t] = a[t − h] + a[t] + a[t + h]:

    p = T(a[· − h])(b₁ − b₂)        c₂ = T(e[· + h])·b₀ − q − r
    q = T(a)(b₀ − b₂)               c₁ = T(e)·b₁ + r − p
    r = T(a[· + h])(b₀ − b₁)        c₀ = T(e[· − h])·b₂ + p + q
    """
    b12, b02, b01 = [(b[i] - b[j]).stored(k) for i, j in ((1, 2), (0, 2), (0, 1))]
    p = product(k, [(a.shifted(-h), b12)]).stored(k)
    q = product(k, [(a, b02)]).stored(k)
    r = product(k, [(a.shifted(h), b01)]).stored(k)
    e = (a.shifted(-h) + a + a.shifted(h)).tabulated(k, -2 * h, h + a.height)
    yield product(k, [*extra[2], (e.shifted(h), b[0])]) - q - r
    yield product(k, [*extra[1], (e, b[1])]) + r - p
    yield product(k, [*extra[0], (e.shifted(-h), b[2])]) + p + q
