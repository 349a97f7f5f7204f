"""Represents real numbers as forms, which are sums of atoms with rational coefficients. Equal forms share a number.

A sum of products is one atom, whatever the order of its products, so a product of matrices is compared without being
multiplied out. Forms that differ here may still be equal, which `expansion` decides.
"""

from collections.abc import Callable, Iterable
from enum import IntEnum, auto
from fractions import Fraction
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amxgen.audit.floats.reading import SharedLines
from amxgen.audit.places import rows_as_keys
from amxgen.audit.terms import NotProved, grown

Forms = NDArray[np.int64]
Rational = int | Fraction
Form = tuple[tuple[int, Rational], ...]
Atom = tuple[Any, ...]

ZERO, ONE, UNKNOWN, INFINITY, MINUS_INFINITY = range(5)
"""The first forms. UNKNOWN may be a NaN, so all that is computed from it is UNKNOWN. So is a sum with an infinity."""
_MAX_FORMS, _MAX_ENTRIES = 3_000_000, 20_000_000
_LONGEST_SUM = 32
_PRODUCTS_AT_ONCE = 1 << 18


class Kind(IntEnum):
    """The first entry of an atom, with what follows it."""

    UNIT = auto()  # the number 1
    NOT_REAL = auto()  # which of them
    INPUT = auto()  # its first variable
    GROUP = auto()  # a form
    PRODUCTS = auto()  # two lines of forms, as bytes
    GREATEST = auto()  # forms
    WHEN = auto()  # two forms: the second if the first is positive, and else 0
    ENTRY = auto()  # an integer term, and the forms among which it chooses, cyclically


def line(data: bytes) -> list[int]:
    forms: list[int] = np.frombuffer(data, np.int32).tolist()
    return forms


def plain(number: Rational) -> Rational:
    """Integers are much quicker than fractions."""
    return number.numerator if number.denominator == 1 else number


def magnitude(number: Rational) -> Rational:
    return -number if number < 0 else number


def each(function: Callable[..., int], *operands: ArrayLike) -> Forms:
    arrays = np.broadcast_arrays(*operands)
    return np.array(list(map(function, *(one.ravel().tolist() for one in arrays))), np.int64).reshape(arrays[0].shape)


class Reals:
    """Holds all the forms. Its methods on arrays match those of `Graph`, so that formulas.py serves both."""

    def __init__(self) -> None:
        self.atoms: list[Atom] = []
        self.forms: list[Form] = []
        self._atom_numbers: dict[Atom, int] = {}
        self._form_numbers: dict[Form, int] = {}
        self._lines = SharedLines()
        self._entries = 0
        self.form({})
        for atom in (Kind.UNIT,), *((Kind.NOT_REAL, n) for n in (UNKNOWN, INFINITY, MINUS_INFINITY)):
            self.atom(*atom)
        self._facts, self._described = np.zeros((0, 2), np.int32), 0

    def form(self, weights: dict[int, Rational]) -> int:
        return self._numbered(tuple(sorted((atom, plain(weight)) for atom, weight in weights.items() if weight)))

    def _numbered(self, form: Form) -> int:
        number = self._form_numbers.setdefault(form, len(self.forms))
        if number == len(self.forms):
            self.forms.append(form)
            self._entries += len(form)
            if number > _MAX_FORMS or self._entries > _MAX_ENTRIES:
                raise NotProved(f"following it over the reals takes more than {_MAX_FORMS:,} values")
        return number

    def atom(self, *atom: Any) -> int:
        """Its form."""
        number = self._atom_numbers.setdefault(atom, len(self.atoms))
        if number == len(self.atoms):
            self.atoms.append(atom)
        return self._numbered(((number, 1),))

    def operands(self, atom: int) -> list[int]:
        kind, *parts = self.atoms[atom]
        if kind is Kind.PRODUCTS:
            return line(parts[0]) + line(parts[1])
        return parts[1:] if kind is Kind.ENTRY else parts if kind > Kind.INPUT else []

    def number(self, value: Rational | float) -> int:
        if isinstance(value, float) and not np.isfinite(value):
            return INFINITY if value > 0 else MINUS_INFINITY if value < 0 else UNKNOWN
        return self.form({0: Fraction(value)})

    def value(self, form: int) -> Rational | None:
        """Of a constant."""
        entries = self.forms[form]
        return None if entries and entries[-1][0] else entries[0][1] if entries else 0

    def combination(self, parts: Iterable[tuple[int, Rational]]) -> int:
        """The sum of forms, each times a number."""
        weights: dict[int, Rational] = {}
        for form, factor in parts:
            if UNKNOWN <= form <= MINUS_INFINITY:
                return UNKNOWN
            for atom, weight in self.forms[form]:
                weights[atom] = weights.get(atom, 0) + weight * factor
        return self.form(weights)

    def plus(self, a: int, b: int, sign: int = 1) -> int:
        if not a and sign == 1 and b > MINUS_INFINITY:
            return b
        # A long sum becomes one atom, or a running sum would take quadratic time.
        a, b = (self.atom(Kind.GROUP, one) if len(self.forms[one]) > _LONGEST_SUM else one for one in (a, b))
        return self.combination([(a, 1), (b, sign)])

    def minus(self, a: int) -> int:
        return INFINITY + MINUS_INFINITY - a if a in (INFINITY, MINUS_INFINITY) else self.combination([(a, -1)])

    def times(self, a: int, b: int) -> int:
        if UNKNOWN <= a <= MINUS_INFINITY or UNKNOWN <= b <= MINUS_INFINITY:
            return UNKNOWN
        for first, second in (a, b), (b, a):
            if (factor := self.value(first)) is not None:
                return self.combination([(second, factor)])
        for first, second in (a, b), (b, a):
            tests = [(self.atoms[atom], weight) for atom, weight in self.forms[first]]
            if all(atom[0] is Kind.UNIT or (atom[0] is Kind.WHEN and atom[2] == ONE) for atom, _ in tests):
                return self.combination((self.when(t[1] if t[1:] else ONE, second), weight) for t, weight in tests)
        (a, first_factor), (b, second_factor) = self._factored(a), self._factored(b)
        product = self.atom(Kind.PRODUCTS, *(np.int32(one).tobytes() for one in sorted((a, b))))
        return self.combination([(product, first_factor * second_factor)])

    def _factored(self, form: int) -> tuple[int, Rational]:
        (atom, weight), *others = self.forms[form] or [(0, 0)]
        return (form, 1) if others else (self._numbered(((atom, 1),)), weight)

    def when(self, test: int, form: int) -> int:
        if UNKNOWN <= test <= MINUS_INFINITY or UNKNOWN <= form <= MINUS_INFINITY:
            return UNKNOWN
        if (value := self.value(test)) is not None:
            return form if value > 0 else ZERO
        return form and self.atom(Kind.WHEN, test, form)

    def greatest(self, *forms: int) -> int:
        members: set[int] = set()
        for form in forms:
            (atom, weight), *others = self.forms[form] or [(0, 0)]
            nested = weight == 1 and not others and self.atoms[atom][0] is Kind.GREATEST
            members.update(self.atoms[atom][1:] if nested else [form])
        if UNKNOWN in members or INFINITY in members:
            return UNKNOWN if UNKNOWN in members else INFINITY
        members = members - {MINUS_INFINITY} or members
        return self.atom(Kind.GREATEST, *sorted(members)) if len(members) > 1 else members.pop()

    def least(self, *forms: int) -> int:
        return self.minus(self.greatest(*map(self.minus, forms)))

    def entry(self, position: int, table: list[int]) -> int:
        if len(set(table)) == 1:
            return table[0]
        return (
            UNKNOWN
            if any(UNKNOWN <= one <= MINUS_INFINITY for one in table)
            else self.atom(Kind.ENTRY, position, *table)
        )

    def is_constant(self, forms: Forms) -> NDArray[np.bool_]:
        return np.asarray(self._describe()[forms, 0] == ONE)

    def choose(self, conditions: Forms, if_one: Forms, if_zero: Forms) -> Forms:
        return each(lambda test, a, b: self.plus(b, self.times(test, self.plus(a, b, -1))), conditions, if_one, if_zero)

    def total(self, forms: Forms) -> Forms:
        """The sum along the last axis."""
        rows = forms.reshape(prod(forms.shape[:-1]), -1).tolist()
        return np.array([self.combination((one, 1) for one in row) for row in rows], np.int64).reshape(forms.shape[:-1])

    def dot(self, left: Forms, right: Forms) -> Forms:
        """The sum of products along the last axis; the others broadcast."""
        tables = [side.reshape(prod(side.shape[:-1]), -1) for side in (left, right)]
        numbers = (
            np.arange(len(table)).reshape(side.shape[:-1]) for table, side in zip(tables, (left, right), strict=True)
        )
        a, b = np.broadcast_arrays(*numbers)
        parts = np.array_split(
            np.stack([a.ravel(), b.ravel()]), a.size * left.shape[-1] // _PRODUCTS_AT_ONCE + 1, axis=1
        )
        sums = [form for rows, columns in parts for form in self._dots(tables[0][rows], tables[1][columns])]
        return np.array(sums, np.int64).reshape(a.shape)

    def _describe(self) -> NDArray[np.int32]:
        """For each form: the two whose product it is, of which the second is a constant."""
        while (number := self._described) < len(self.forms):
            base, factor = self._factored(number)
            self._facts = grown(self._facts, number + 1)
            self._facts[number], self._described = (base, ONE if factor == 1 else self.number(factor)), number + 1
        return self._facts

    def _dots(self, left: Forms, right: Forms) -> list[int]:
        """Of each pair of rows."""
        facts = self._describe()
        bases, factors = np.ascontiguousarray(facts[: self._described, 0]), facts[:, 1]
        a, b = bases[left], bases[right]
        linear = np.minimum(a, b) <= MINUS_INFINITY  # a constant, or what is not real
        scales = np.full((len(left), 2), ONE)
        if (a != left).any() or (b != right).any():
            # A factor that all the products share, such as a sign, is taken out.
            first = (~linear).argmax(axis=1)[:, None]
            for side, (own, whole) in enumerate([(a, left), (b, right)]):
                shared = np.take_along_axis(found := factors[whole], first, axis=1)
                alike = ((found == shared) | linear).all(axis=1)
                own[~alike], scales[alike, side] = whole[~alike], shared[alike, 0]
        pairs = np.stack([np.minimum(a, b), np.maximum(a, b)], axis=-1)
        pairs[linear] = 0
        pairs.view(np.int64).sort(axis=1)
        sides = (rows_as_keys(pairs[..., side]) for side in (0, 1))
        sums, lines = [], self._lines
        for low, high, skipped in zip(*sides, (4 * linear.sum(axis=1)).tolist(), strict=True):
            own_lines = lines[low[skipped:]], lines[high[skipped:]]
            sums.append(self.atom(Kind.PRODUCTS, *own_lines) if len(low) > skipped else ZERO)
        for row in np.flatnonzero(linear.any(axis=1) | (scales != ONE).any(axis=1)).tolist():
            scaled = self.times(sums[row], self.times(*scales[row].tolist()))
            others = map(self._term, left[row, linear[row]].tolist(), right[row, linear[row]].tolist())
            sums[row] = self.combination([(scaled, 1), *others])
        return sums

    def _term(self, a: int, b: int) -> tuple[int, Rational]:
        """A product of which one side is a constant, or is not real."""
        for first, second in (a, b), (b, a):
            if (factor := self.value(first)) is not None:
                return second, factor
        return UNKNOWN, 1
