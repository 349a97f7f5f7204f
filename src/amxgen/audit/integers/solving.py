"""Asks Z3 whether a form stays within limits, where the interval arguments fall short.

The question spells out only the newest atoms under the form, and treats the others as unknowns within their intervals.
That allows more values than can occur, so a proof is sound but a counterexample means nothing. Lanes that do the same
work share one question.
"""

from typing import Any, NamedTuple

from amxgen.audit.integers.forms import Dot, Form, Forms, Product, Quotient, Remainder, Weighted
from amxgen.audit.z3_solver import Answer, ask, z3

_OPENED_ATOMS = 24
_MAX_QUESTIONS = 2000
_COST_OF_NO_ANSWER = 400  # in questions, since it takes all the effort allowed


class _Sum(NamedTuple):
    """A form, with its atoms renamed as unknowns."""

    constant: int
    terms: Weighted
    low: int
    high: int


class _Division(NamedTuple):
    unknown: int
    is_quotient: bool
    dividend: _Sum
    divisor: int


class _Choice(NamedTuple):
    """A product in which the first factor has only two values, as in a `select`."""

    unknown: int
    flag: _Sum
    factor: _Sum


class _Question(NamedTuple):
    whole: _Sum
    intervals: tuple[tuple[int, int], ...]  # of each unknown
    ties: tuple[_Division | _Choice, ...]
    low: int
    high: int


class IntervalSolver:
    def __init__(self, forms: Forms) -> None:
        self._forms = forms
        self._answers: dict[_Question, Answer] = {}
        self._allowance = _MAX_QUESTIONS

    def proves_within(self, form: Form, low: int, high: int) -> bool:
        question = self._question(form, low, high)
        if question not in self._answers:
            if self._allowance <= 0:
                return False
            answer = self._answers[question] = _can_leave(question)
            self._allowance -= _COST_OF_NO_ANSWER if answer is Answer.UNKNOWN else 1
        return self._answers[question] is Answer.NEVER

    def _question(self, form: Form, low: int, high: int) -> _Question:
        forms, names, ties = self._forms, dict[int, int](), list[_Division | _Choice]()

        def renamed(one: Form) -> _Sum:
            terms = tuple((names.setdefault(number, len(names)), weight) for number, weight in one.terms)
            return _Sum(one.constant, terms, one.low, one.high)

        whole, seen = renamed(form), set[int]()
        while len(ties) < _OPENED_ATOMS and (waiting := names.keys() - seen):
            seen.add(number := max(waiting))
            if isinstance(atom := forms.atoms[number], Quotient | Remainder):
                ties.append(_Division(names[number], isinstance(atom, Quotient), renamed(atom.form), atom.divisor))
            elif len(factors := self._factors(atom)) == 2 and factors[0].high - factors[0].low <= 1:
                ties.append(_Choice(names[number], *map(renamed, factors)))
        intervals = tuple((forms.alone[n].low, forms.alone[n].high) for n in names)
        return _Question(whole, intervals, tuple(ties), low, high)

    def _factors(self, atom: object) -> list[Form]:
        """A single product as its narrowest factor and the rest."""
        forms = self._forms
        if isinstance(atom, Product):
            first, *others = sorted(atom.factors, key=lambda n: forms.alone[n].high - forms.alone[n].low)
            return [forms.alone[first], forms.alone[forms.monomial(tuple(sorted(others)))]]
        factors = atom.left + atom.right if isinstance(atom, Dot) and len(atom.left) == 1 else ()
        return sorted(factors, key=lambda one: one.high - one.low)


def _can_leave(question: _Question) -> Answer:
    smt = z3()
    context = smt.Context()
    unknowns = [smt.Int(f"x{n}", context) for n in range(len(question.intervals))]
    facts = [smt.And(low <= x, x <= high) for x, (low, high) in zip(unknowns, question.intervals, strict=True)]

    def total(one: _Sum) -> Any:
        value = sum((weight * unknowns[n] for n, weight in one.terms), smt.IntVal(one.constant, context))
        facts.append(smt.And(one.low <= value, value <= one.high))
        return value

    for tie in question.ties:
        own = unknowns[tie.unknown]
        if isinstance(tie, _Choice):
            flag, factor = total(tie.flag), total(tie.factor)
            facts.append(own == smt.If(flag == tie.flag.low, tie.flag.low * factor, tie.flag.high * factor))
        else:
            other, dividend = smt.Int(f"y{tie.unknown}", context), total(tie.dividend)
            quotient, remainder = (own, other) if tie.is_quotient else (other, own)
            facts.append(
                smt.And(dividend == tie.divisor * quotient + remainder, remainder >= 0, remainder < tie.divisor)
            )
    whole = total(question.whole)
    return ask(smt.Solver(ctx=context), [*facts, smt.Or(whole < question.low, whole > question.high)], effort=1)
