"""Writes a form as a polynomial modulo some number, dropping whatever vanishes there.

Three facts do the work. A multiple of the modulus is zero. A remainder by a multiple of the modulus is congruent to its
dividend. And if d has an inverse, then ⌊P / d⌋ is (P − the remainder) / d, which is how Montgomery's reduction is seen.
"""

from bisect import insort
from collections.abc import Callable, Iterable
from math import gcd

from amxgen.audit.integers.forms import Dot, Form, Forms, Product, Quotient, Remainder
from amxgen.audit.terms import NotProved

Polynomial = dict[tuple[int, ...], int]
"""From the sorted atoms of each monomial to its coefficient."""

_MAX_PRODUCTS = 40_000_000
_MAX_KEPT = 4_000_000


class Residues:
    """Sums of more than `longest` products stay atoms, and so do quotients unless `remainder` is given."""

    def __init__(
        self, forms: Forms, modulus: int, longest: float, remainder: Callable[[Form, int], Form] | None = None
    ) -> None:
        self._forms, self._modulus, self._longest, self._remainder = forms, modulus, longest, remainder
        self._known: dict[Form, Polynomial] = {}
        self._products = self._kept = 0

    def of(self, form: Form) -> Polynomial:
        total: Polynomial = {}
        self._add(total, form, 1)
        modulus = self._modulus
        return {monomial: weight % modulus for monomial, weight in total.items() if weight % modulus}

    def _each(self, forms: Iterable[Form]) -> list[Polynomial]:
        known = self._known
        return [known.get(form) or self._remembered(form) for form in forms]

    def _remembered(self, form: Form) -> Polynomial:
        if (known := self._known.get(form)) is None:
            known = self._known[form] = self.of(form)
            self._kept += len(known)
            if self._kept > _MAX_KEPT:
                raise NotProved(f"its polynomials have more than {_MAX_KEPT:,} monomials")
        return known

    def _add(self, total: Polynomial, form: Form, scale: int) -> None:
        """Newest atom first, so that each is opened once, with all that cancels it already added."""
        atoms, modulus = self._forms.atoms, self._modulus
        waiting = {number: scale * weight for number, weight in form.terms}
        total[()] = total.get((), 0) + scale * form.constant
        order = sorted(waiting)
        while order:
            weight = waiting.pop(number := order.pop()) % modulus
            if not weight:
                continue
            atom, parts = atoms[number], []
            if type(atom) is Remainder and weight * atom.divisor % modulus == 0:
                parts = [(atom.form, weight)]
            elif type(atom) is Quotient and self._remainder and gcd(atom.divisor, modulus) == 1:
                weight *= pow(atom.divisor, -1, modulus)
                parts = [(atom.form, weight), (self._remainder(atom.form, atom.divisor), -weight)]
            elif type(atom) is Dot and len(atom.left) <= self._longest:
                self._add_products(total, zip(self._each(atom.left), self._each(atom.right), strict=True), weight)
            elif type(atom) is Product:
                product, *others, last = self._each([self._forms.alone[factor] for factor in atom.factors])
                for other in others:
                    so_far, product = product, {}
                    self._add_products(product, [(so_far, other)], 1)
                self._add_products(total, [(product, last)], weight)
            else:
                total[number,] = total.get((number,), 0) + weight
            for part, factor in parts:
                total[()] += factor * part.constant
                for inner, own in part.terms:
                    if inner not in waiting:
                        insort(order, inner)
                    waiting[inner] = waiting.get(inner, 0) + factor * own

    def _add_products(self, total: Polynomial, pairs: Iterable[tuple[Polynomial, Polynomial]], weight: int) -> None:
        allowed, so_far = _MAX_PRODUCTS - self._products, total.get
        for left, right in pairs:
            if (allowed := allowed - len(left) * len(right)) < 0:
                raise NotProved(f"its polynomials take more than {_MAX_PRODUCTS:,} products")
            for a, a_weight in left.items():
                for b, b_weight in right.items():
                    monomial = a + b if not a or not b or a[-1] <= b[0] else tuple(sorted(a + b))
                    total[monomial] = so_far(monomial, 0) + weight * a_weight * b_weight
        self._products = _MAX_PRODUCTS - allowed
