"""Proves that a result is congruent to what is wanted, equal to it, or within limits, for every legal input."""

from math import inf

from amxgen.audit.integers.forms import Dot, Form, Quotient, Remainder
from amxgen.audit.integers.intervals import tighten
from amxgen.audit.integers.residues import Residues
from amxgen.audit.integers.translation import Translation
from amxgen.audit.requirement import Requirement
from amxgen.audit.terms import Graph, NotProved
from amxgen.ir.promises import Limits

_MODULI = 3
_SEARCHED_ATOMS = 10_000
_LARGE_PRIME = (1 << 89) - 1


class IntegerProver:
    def __init__(self, graph: Graph, *, thorough: bool) -> None:
        self._forms = Translation(graph, thorough=thorough)
        self._residues: dict[int, Residues] = {}

    def interval(self, got: int, requirement: Requirement) -> tuple[int, int]:
        """Of the result, as far as it has been shown."""
        form = tighten(self._forms, self._result(got, requirement))
        return form.low, form.high

    def possible_overflow(self, got: int, requirement: Requirement) -> tuple[Limits, Limits] | None:
        """The interval of some value under the result that nearly fits its lane, and what the lane holds."""
        forms, seen = self._forms, set[int]()
        waiting = [self._result(got, requirement)]
        while waiting and len(seen) < _SEARCHED_ATOMS:
            for number in {number for number, _ in waiting.pop(0).terms} - seen:
                seen.add(number)
                if number in forms.near_misses:
                    return forms.near_misses[number]
                atom = forms.atoms[number]
                if isinstance(atom, Quotient | Remainder):
                    waiting.append(atom.form)
                elif isinstance(atom, Dot):
                    waiting += atom.left + atom.right
        return None

    def proves(self, got: int, wanted: int, requirement: Requirement) -> bool:
        forms, (modulus, limits) = self._forms, requirement.promise
        try:
            if limits:
                return forms.is_within(self._result(got, requirement), *limits)
            if modulus:
                return self._congruent(self._result(got, requirement), forms.exact(forms.form(wanted)), modulus)
            return self._equal(got, wanted, requirement)
        except RecursionError:
            raise NotProved("too long a chain of products and reductions") from None

    def _result(self, term: int, requirement: Requirement) -> Form:
        return self._forms.wrapped(self._forms.form(term), requirement.bits, requirement.dtype.signed)

    def _equal(self, got: int, wanted: int, requirement: Requirement) -> bool:
        """Two numbers are equal if they are congruent modulo something, and closer together than that."""
        forms = self._forms
        a, b = self._result(got, requirement), tighten(forms, self._result(wanted, requirement))
        if a is b:
            return True
        # What is wanted has been reduced modulo q if it subtracts q times a quotient.
        multiples = {abs(weight) for number, weight in b.terms if isinstance(forms.atoms[number], Quotient)}
        for modulus in (*sorted(one for one in multiples if one.bit_count() > 1)[:_MODULI], 1 << requirement.bits):
            if self._congruent(a, b, modulus) and forms.is_within(a, b.high - modulus + 1, b.low + modulus - 1):
                return True
        # Modulo a large prime every quotient opens. The two may wrap, so it is their difference that must vanish.
        unwrapped = forms.add(forms.form(got), forms.form(wanted), -1)
        return forms.is_within(forms.add(a, b, -1), 0, 0) or any(
            self._congruent(one, forms.constant(0), _LARGE_PRIME) and max(-one.low, one.high) < _LARGE_PRIME
            for one in (forms.add(a, b, -1), *forms.congruent_forms(unwrapped, 1 << requirement.bits))
        )

    def _congruent(self, a: Form, b: Form, modulus: int) -> bool:
        if modulus not in self._residues:
            self._residues[modulus] = Residues(self._forms, modulus, inf, self._forms.remainder)
        return a is b or not self._residues[modulus].of(self._forms.add(a, b, -1))
