"""Applies one level of Strassen's algorithm, which needs seven half-size products in place of eight.

Bos, Ofner, Renes, Schneider and van Vredendaal proposed it for FrodoKEM in "The Matrix Reloaded".
"""

from dataclasses import dataclass

from amxgen.algebra.matrices.edges import Result, blocks, each_vector
from amxgen.dsl import Array, Index, Kernel, Vector, outer


@dataclass(frozen=True)
class Quadrants:
    """Quadrants of one matrix, each with a sign: a sum to multiply, or the places to add a product to."""

    terms: tuple[tuple[int, Array], ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return self.terms[0][1].shape

    def __add__(self, other: "Quadrants") -> "Quadrants":
        return Quadrants(self.terms + other.terms)

    def __sub__(self, other: "Quadrants") -> "Quadrants":
        return Quadrants(self.terms + tuple((-sign, quadrant) for sign, quadrant in other.terms))

    def at(self, row: Index | int, start: Index | int) -> Vector:
        """One vector of the sum."""
        first, *others = (one[row].at(start) if sign > 0 else -one[row].at(start) for sign, one in self.terms)
        return sum(others, first)

    def add(self, row: Index | int, start: Index | int, value: Vector) -> None:
        """Adds a vector to each quadrant, with its sign."""
        for sign, one in self.terms:
            one[row].put(start, one[row].at(start) + (value if sign > 0 else -value))


def quadrants(a: Array) -> list[Quadrants]:
    """a₁₁, a₁₂, a₂₁ and a₂₂."""
    m, n = (size // 2 for size in a.shape)
    return [Quadrants(((+1, a[top : top + m, left : left + n]),)) for top in (0, m) for left in (0, n)]


def strassen(k: Kernel, result: Result, a: Array, b: Array) -> None:
    """out = a·b + plus, where every size is even."""
    zero = k.constant(0)
    for row, start, _ in each_vector(k, result.shape):
        result.put(row, start, zero)

    a11, a12, a21, a22 = quadrants(a)
    b11, b12, b21, b22 = quadrants(b)
    c11, c12, c21, c22 = quadrants(result.out)
    left_t, band = k.scratch(len(b) // 2, max(len(a) // 2, 32)), k.scratch(len(b) // 2, 32)
    for left, right, targets in (
        (a11 + a22, b11 + b22, c11 + c22),
        (a21 + a22, b11, c21 - c22),
        (a11, b12 - b22, c12 + c22),
        (a22, b21 - b11, c11 + c21),
        (a11 + a12, b22, c12 - c11),
        (a21 - a11, b11 + b12, c22),
        (a12 - a22, b21 + b22, c11),
    ):
        transpose_sum(k, left_t, left)
        add_product(k, targets, left_t, right, band)


def transpose_sum(k: Kernel, out: Array, total: Quadrants) -> None:
    """out = totalᵀ."""
    for top, height in blocks(k, total.shape[0], 32):
        for start, count in blocks(k, total.shape[1], 32):
            block = k.tile(cleared=False)
            for r in k.loop(height):
                block[r] = total.at(top + r, start)
            for c in k.loop(count):
                out[start + c].put(top, block.column(c))


def add_product(k: Kernel, targets: Quadrants, left_t: Array, right: Quadrants, band: Array) -> None:
    """Adds left·right to the targets. A sum on the right is made one band at a time, and serves all the rows."""
    is_sum = len(right.terms) > 1
    for start, width in blocks(k, right.shape[1], 32):
        for i in k.loop(len(band)) if is_sum else ():
            band[i] = right.at(i, start)
        for top, height in blocks(k, targets.shape[0], 32):
            product = k.tile()
            for i in k.loop(len(band)):
                product += outer(left_t[i].at(top), (band[i] if is_sum else right.at(i, start)).first(width))
            for r in k.loop(height):
                targets.add(top + r, start, product[r])
