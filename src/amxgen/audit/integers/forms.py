"""Defines forms, which are sums of atoms with integer coefficients.

An atom is a variable, or stands for the result of an operation that is not a sum, such as a quotient. Each form has an
interval that holds for every legal input. Nothing here wraps or rounds.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from amxgen.audit.terms import NotProved, Op

_MAX_SIZE = 12_000_000  # of all forms together, in terms and four more for each; it keeps memory under 2 GB

Weighted = tuple[tuple[int, int], ...]
"""Pairs of an atom's number and its coefficient, sorted. An atom is made only from atoms of lower numbers."""


class Form:
    """Equal forms are one object."""

    __slots__ = ("constant", "high", "is_tight", "low", "terms")

    def __init__(self, constant: int, terms: Weighted, low: int, high: int) -> None:
        self.constant, self.terms, self.low, self.high, self.is_tight = constant, terms, low, high, False

    def narrowed(self, low: int, high: int) -> "Form":
        """Keeps what another argument has shown of its value."""
        if low > self.low:
            self.low = low
        if high < self.high:
            self.high = high
        return self


@dataclass(frozen=True, slots=True)
class Variable:
    term: int


@dataclass(frozen=True, slots=True)
class Quotient:
    """Rounded down."""

    form: Form
    divisor: int


@dataclass(frozen=True, slots=True)
class Remainder:
    form: Form
    divisor: int


@dataclass(frozen=True, slots=True)
class Product:
    factors: tuple[int, ...]  # atoms, sorted


@dataclass(frozen=True, slots=True)
class Dot:
    """A sum of products that is not written out."""

    left: tuple[Form, ...]
    right: tuple[Form, ...]


@dataclass(frozen=True, slots=True)
class Opaque:
    """Only its interval is known, and that equal operands give equal results."""

    op: Op
    operands: tuple[Form, ...]


Atom = Variable | Quotient | Remainder | Product | Dot | Opaque


class Forms:
    def __init__(self) -> None:
        self.atoms: list[Atom] = []
        self.alone: list[Form] = []  # each atom as a form, which holds its interval
        self._size = 0
        self._numbers: dict[Atom, int] = {}
        self._forms: dict[tuple[int, Weighted], Form] = {}

    def known(self, atom: Atom) -> Form | None:
        number = self._numbers.get(atom)
        return None if number is None else self.alone[number]

    def atom(self, atom: Atom, low: int, high: int) -> Form:
        number = self._numbers.setdefault(atom, len(self.atoms))
        if number == len(self.atoms):
            self.atoms.append(atom)
            self.alone.append(form := Form(0, ((number, 1),), low, high))
            self._forms[0, form.terms] = form
        return self.alone[number].narrowed(low, high)

    def interval(self, terms: Iterable[tuple[int, int]], constant: int) -> tuple[int, int]:
        """From each atom's own interval, as if they were independent."""
        low = high = constant
        for number, coefficient in terms:
            atom = self.alone[number]
            low += coefficient * (atom.low if coefficient > 0 else atom.high)
            high += coefficient * (atom.high if coefficient > 0 else atom.low)
        return low, high

    def _form(self, constant: int, terms: Weighted) -> Form:
        form = self._forms.get((constant, terms))
        if form is None:
            self._size += len(terms) + 4
            if self._size > _MAX_SIZE:
                raise NotProved("it is too large for intervals and congruences")
            form = self._forms[constant, terms] = Form(constant, terms, *self.interval(terms, constant))
        return form

    def of(self, terms: Mapping[int, int], constant: int) -> Form:
        return self._form(constant, tuple(sorted([term for term in terms.items() if term[1]])))

    def constant(self, value: int) -> Form:
        return self._form(value, ())

    def plus(self, a: Form, number: int) -> Form:
        return self._form(a.constant + number, a.terms).narrowed(a.low + number, a.high + number) if number else a

    def times(self, a: Form, factor: int) -> Form:
        terms = tuple([(number, coefficient * factor) for number, coefficient in a.terms]) if factor else ()
        return self._form(a.constant * factor, terms).narrowed(*sorted((a.low * factor, a.high * factor)))

    def add(self, a: Form, b: Form, sign: int = 1) -> Form:
        terms = dict(a.terms)
        for number, coefficient in b.terms:
            terms[number] = terms.get(number, 0) + sign * coefficient
        low, high = (b.low, b.high) if sign > 0 else (-b.high, -b.low)
        return self.of(terms, a.constant + sign * b.constant).narrowed(a.low + low, a.high + high)

    def monomial(self, factors: tuple[int, ...]) -> int:
        """The number of the atom that is this product of one or more atoms."""
        if len(factors) == 1:
            return factors[0]
        low = high = 1
        for number in factors:
            corners = [
                end * other for end in (low, high) for other in (self.alone[number].low, self.alone[number].high)
            ]
            low, high = min(corners), max(corners)
        return self.atom(Product(factors), low, high).terms[0][0]

    def written_out(self, dot: Dot) -> Form:
        terms: dict[int, int] = {}
        constant = 0
        for left, right in zip(dot.left, dot.right, strict=True):
            constant += left.constant * right.constant
            for one, other in (left, right), (right, left):
                for n, weight in one.terms:
                    terms[n] = terms.get(n, 0) + weight * other.constant
            for a, a_weight in left.terms:
                for b, b_weight in right.terms:
                    n = self.monomial((min(a, b), max(a, b)))
                    terms[n] = terms.get(n, 0) + a_weight * b_weight
        return self.of(terms, constant)
