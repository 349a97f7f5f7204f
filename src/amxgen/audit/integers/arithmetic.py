"""Multiplies and divides forms. Where an interval shows that a value cannot wrap, its remainder needs no new atom."""

from collections.abc import Iterator, Sequence
from math import gcd, inf, lcm

from amxgen.audit.integers.forms import Dot, Form, Forms, Quotient, Remainder
from amxgen.audit.integers.intervals import SHORT_DOT, tighten
from amxgen.audit.integers.residues import Residues
from amxgen.audit.integers.solving import IntervalSolver
from amxgen.ir.promises import Limits

_BEYOND_ANY_TERM = 1 << 66
_THOROUGH_DOT = 256
_NEARLY = 4  # an interval that is wider than this many times the divisor is taken at its word


class Arithmetic(Forms):
    """If `thorough`, it writes out long sums of products and asks a solver before it gives up on a wrap."""

    def __init__(self, *, thorough: bool) -> None:
        super().__init__()
        self._solver = IntervalSolver(self) if thorough else None
        self.near_misses: dict[int, tuple[Limits, Limits]] = {}
        """For a wrap that intervals did not quite rule out, by its atom: the interval, and what the lane holds."""
        self._residues: dict[int, Residues] = {}
        self._remainders: dict[tuple[Form, int, int], Form] = {}
        self._quotients: dict[tuple[Form, int], Form] = {}

    def is_within(self, form: Form, low: int, high: int) -> bool:
        if low <= form.low and form.high <= high:
            return True
        tighten(self, form)
        if self._solver and (form.low < low or high < form.high) and self._solver.proves_within(form, low, high):
            form.narrowed(low, high)
        return low <= form.low and form.high <= high

    def multiply(self, a: Form, b: Form) -> Form:
        if not a.terms or not b.terms:
            return self.times(a, b.constant) if a.terms else self.times(b, a.constant)
        return self.dot(*([one] for one in sorted((a, b), key=lambda one: (one.terms, one.constant))))

    def dot(self, left: Sequence[Form], right: Sequence[Form]) -> Form:
        atom = Dot(tuple(left), tuple(right))
        if known := self.known(atom):
            return known
        low = high = 0
        for a, b in zip(left, right, strict=True):
            corners = a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high
            low, high = low + min(corners), high + max(corners)
        if low == high:
            return self.constant(low)
        is_short = len(left) <= (_THOROUGH_DOT if self._solver else SHORT_DOT)
        if is_short and all(len(a.terms) * len(b.terms) <= 1 for a, b in zip(left, right, strict=True)):
            return self.written_out(atom).narrowed(low, high)  # so that it equals the same sum made in another way
        return self.atom(atom, low, high)

    def is_negative(self, form: Form) -> Form:
        """1 or 0, for the difference of two terms."""
        tighten(self, form)
        if form.low >= 0 or form.high < 0:
            return self.constant(int(form.high < 0))
        return self.times(self.atom(Quotient(form, _BEYOND_ANY_TERM), -1, 0), -1)

    def quotient(self, form: Form, d: int) -> Form:
        if (form, d) not in self._quotients:
            low, high = tighten(self, form).low // d, form.high // d
            self._quotients[form, d] = self.constant(low) if low == high else self._divided(form, d).narrowed(low, high)
        return self._quotients[form, d]

    def _divided(self, form: Form, d: int) -> Form:
        whole = self.of({n: weight // d for n, weight in form.terms if weight % d == 0}, form.constant // d)
        if whole.terms or whole.constant:
            return self.add(whole, self.quotient(self.add(form, self.times(whole, d), -1), d))
        (number, weight), *others = form.terms
        if not others and weight == 1 and isinstance(inner := self.atoms[number], Quotient):
            return self.quotient(self.plus(inner.form, form.constant * inner.divisor), inner.divisor * d)
        if (common := gcd(d, *(weight for _, weight in form.terms))) > 1:
            smaller = self.of({n: weight // common for n, weight in form.terms}, form.constant // common)
            return self.quotient(smaller.narrowed(form.low // common, form.high // common), d // common)
        return self.atom(Quotient(form, d), form.low // d, form.high // d)

    def remainder(self, form: Form, d: int, lowest: int = 0) -> Form:
        """The congruent number from `lowest` to lowest + d − 1."""
        if (form, d, lowest) not in self._remainders:
            self._remainders[form, d, lowest] = self._reduced(form, d, lowest)
        return self._remainders[form, d, lowest]

    def _reduced(self, form: Form, d: int, lowest: int) -> Form:
        nearly = []
        for other in self.congruent_forms(form, d):
            turns = (tighten(self, other).low - lowest) // d
            if (other.high - lowest) // d == turns:
                return self.plus(other, -turns * d)
            nearly += [other] * (other.high - other.low < _NEARLY * d)
        if self._solver:
            if (exact := self._through_quotients(other, d)) is not None:
                return self.remainder(exact, d, lowest)
            for one in dict.fromkeys(nearly):
                if self.is_within(one, lowest, lowest + d - 1):
                    return one
        result = self._as_atom(other, d, lowest)
        if nearly and d >= 1 << 8 and len(result.terms) == 1 and (lowest or nearly[0].low >= 0):
            shown = Limits(nearly[0].low, nearly[0].high)
            self.near_misses[result.terms[0][0]] = shown, Limits(lowest, lowest + d - 1)
        return result

    def _as_atom(self, form: Form, d: int, lowest: int) -> Form:
        """Remainders that determine one another share their atom: those of P, of −P − 1, and of a multiple of P."""
        common, constant = gcd(d, *(weight for _, weight in form.terms)), (form.constant - lowest) % d
        if common > 1:
            dividend = self.of({n: weight // common for n, weight in form.terms}, constant // common)
            return self.plus(self.times(self.remainder(dividend, d // common), common), constant % common + lowest)
        sign = 1 if form.terms[-1][1] > 0 else -1
        dividend = self.of({n: sign * weight for n, weight in form.terms}, constant if sign > 0 else d - 1 - constant)
        remainder = self.atom(Remainder(dividend, d), 0, d - 1)
        return self.plus(self.times(remainder, sign), lowest if sign > 0 else lowest + d - 1)

    def _through_quotients(self, form: Form, d: int) -> Form | None:
        """A congruent constant, if the form's quotients leave the same remainder and what they divide cancels."""
        quotients = {n: atom for n, _ in form.terms if isinstance(atom := self.atoms[n], Quotient)}
        if len(quotients) != 2:
            return None
        scale = lcm(*(atom.divisor for atom in quotients.values()))
        scaled = self.times(form, scale)
        for n, atom in quotients.items():
            dividend, divisor = atom.form, atom.divisor
            multiple = self.add(dividend, self.remainder(dividend, divisor), -1)  # the same as divisor · the quotient
            nothing = self.add(multiple, self.times(self.alone[n], divisor), -1)
            scaled = self.add(scaled, self.times(nothing, dict(form.terms)[n] * scale // divisor))
        residue = self._modulo(d * scale).of(scaled)
        return self.constant(residue.get((), 0) // scale) if residue.keys() <= {()} else None

    def _modulo(self, d: int) -> Residues:
        if d not in self._residues:
            self._residues[d] = Residues(self, d, inf if self._solver else SHORT_DOT)
        return self._residues[d]

    def representative(self, form: Form, d: int) -> Form:
        """A congruent form that takes at most d values, so that it holds nothing of the bits above."""
        narrow = (other for other in self.congruent_forms(form, d) if tighten(self, other).high - other.low < d)
        return next(narrow, None) or self.remainder(form, d)

    def congruent_forms(self, form: Form, d: int) -> Iterator[Form]:
        """Forms that are congruent to it modulo d. The last is the same for most forms that are."""
        yield form
        unwrapped = form
        for number, weight in form.terms:
            if isinstance(atom := self.atoms[number], Remainder) and weight * atom.divisor % d == 0:
                unwrapped = self.add(unwrapped, self.times(self.add(atom.form, self.alone[number], -1), weight))
        if unwrapped is not form:
            yield unwrapped
        centred = {factors: (weight + d // 2) % d - d // 2 for factors, weight in self._modulo(d).of(form).items()}
        constant = centred.pop((), 0)
        terms = {self.monomial(factors): weight for factors, weight in centred.items()}
        yield self.of(terms, constant)
