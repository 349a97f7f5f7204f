"""Turns a product modulo a trinomial into a Toeplitz product.

Let xⁿ = middle·xᵐ + wrap. Multiplying by x moves each coefficient up one place. The top one comes back at place 0
times `wrap`, and is also added at place m. So list the coefficients from place m, round to place m − 1:

    g[m], ..., g[n − 1], wrap·g[0], ..., wrap·g[m − 1]

Then multiplying by x is a plain shift, in which only the first element is new. Call that list a[0] to a[n − 1], and
continue it downwards by

    a[d] = wrap·a[d + n] + middle·a[d + n − m]        for d < 0.

The list of g·f is then c[t] = Σⱼ a[t − j]·f[j]. The rings of xⁿ ± 1 are the case middle = m = 0.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from amxgen.algebra.modular.variable import Expression
from amxgen.algebra.polynomials.rings import MAX_LENGTH
from amxgen.algebra.polynomials.series import signed
from amxgen.dsl import Array, Kernel, Vector, window
from amxgen.dsl.copying import fill
from amxgen.dsl.recording import mistake

Reader = Callable[[int], Vector]
"""From t to the vector of the elements from t on."""


class Trinomial(NamedTuple):
    """xⁿ = middle·xᵐ + wrap."""

    n: int
    middle: int
    m: int
    wrap: int

    @staticmethod
    def of(polynomial: Expression) -> "Trinomial":
        terms = polynomial.terms if isinstance(polynomial, Expression) else {}
        n, *lower = terms or [0]
        if terms.get(n) != 1 or len(lower) > 2 or 0 not in lower or any(abs(one) != 1 for one in terms.values()):
            raise mistake(
                f"a ring's modulus is xⁿ ± 1 or xⁿ ± xᵐ ± 1, as in x**761 - x - 1 with x from amxgen.algebra, "
                f"not {polynomial}"
            )
        if not lower[0] + 32 <= n <= MAX_LENGTH:
            raise mistake(f"the degree of {polynomial} must be at most {MAX_LENGTH}, and 32 above its next term's")
        return Trinomial(n, -terms[lower[0]] * (lower[0] > 0), lower[0], -terms[0])

    @property
    def growth(self) -> int:
        """How many coefficients of g add up in one a[d], at most, for d > −n."""
        counts = [1] * self.n
        for _ in range(self.n - 1):  # the next lower d
            counts.append(counts[-self.n] + abs(self.middle) * counts[self.m - self.n])
        return max(counts)

    def diagonals(self, k: Kernel, g: Array) -> Reader:
        """The sequence a, with zeros from n on."""
        n, middle, m, wrap = self
        listed, lanes = ended(k, rotated(g, m, (1, wrap)), n), g.dtype.lanes

        @cache
        def a(d: int) -> Vector:
            if d >= 0:
                return listed(d)
            if d + lanes > 0:
                return window([a(-lanes), a(0)], d + lanes)
            wrapped = signed(wrap, a(d + n))
            return wrapped + signed(middle, a(d + n - m)) if middle else wrapped

        return a

    def store(self, target: Array, listed: Array) -> None:
        """Puts a list from place m back in the order of the coefficients."""
        coefficients = rotated(listed[: self.n], self.n - self.m, (self.wrap, 1))
        fill(target, [coefficients(t) for t in range(0, self.n, target.dtype.lanes)])


def rotated(row: Array, start: int, signs: tuple[int, int]) -> Reader:
    """The row from `start` to its end, and then from its beginning, each part times its sign."""
    seam, lanes = len(row) - start, row.dtype.lanes

    def at(t: int) -> Vector:
        if t >= seam:
            return signed(signs[1], row.at(t - seam))
        if t + lanes <= seam or not start:
            return signed(signs[0], row.at(start + t))
        return window([signed(signs[0], row.at(len(row) - lanes)), at(seam)], t + lanes - seam)

    return at


def ended(k: Kernel, sequence: Reader, n: int) -> Reader:
    """The same below n, and zeros from there on."""

    def at(t: int) -> Vector:
        if t >= n:
            return k.constant(0, sequence(0).dtype)
        vector = sequence(t)
        return vector if t + vector.dtype.lanes <= n else vector.first(n - t)

    return at
