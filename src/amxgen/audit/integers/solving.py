"""Asks Z3 whether a form stays within limits, where the interval arguments fall short.

The question holds only the newest atoms under the form, and the others as unknowns within their intervals. So a proof
of it is a proof, but a counterexample means nothing. Lanes that do the same work ask the same question, once.
"""

from amxgen.audit.integers.forms import Form, Forms, Quotient, Remainder, Weighted
from amxgen.audit.z3_solver import Answer, ask, z3

_OPENED_ATOMS = 24
_MAX_QUESTIONS = 2000
_COST_OF_NO_ANSWER = 400  # in questions, since it takes all the effort allowed

_Sum = tuple[int, Weighted, int, int]
"""A constant, the unknowns with their coefficients, and the two ends of the interval."""


class IntervalSolver:
    def __init__(self, forms: Forms) -> None:
        self._forms = forms
        self._answers: dict[object, Answer] = {}
        self._allowance = _MAX_QUESTIONS

    def proves_within(self, form: Form, low: int, high: int) -> bool:
        question = (*self._local(form), low, high)
        if question not in self._answers:
            if self._allowance <= 0:
                return False
            answer = self._answers[question] = _can_leave(*question)
            self._allowance -= _COST_OF_NO_ANSWER if answer is Answer.UNKNOWN else 1
        return self._answers[question] is Answer.NEVER

    def _local(self, form: Form) -> tuple[_Sum, tuple[tuple[int, int], ...], tuple[tuple[int, _Sum, int, bool], ...]]:
        """The form, each unknown's interval, and the divisions that tie the unknowns together."""
        forms, names, divisions = self._forms, dict[int, int](), list[tuple[int, _Sum, int, bool]]()

        def renamed(one: Form) -> _Sum:
            terms = tuple((names.setdefault(number, len(names)), weight) for number, weight in one.terms)
            return one.constant, terms, one.low, one.high

        whole, seen = renamed(form), set[int]()
        while len(divisions) < _OPENED_ATOMS and (waiting := names.keys() - seen):
            seen.add(number := max(waiting))
            if isinstance(atom := forms.atoms[number], Quotient | Remainder):
                divisions.append((names[number], renamed(atom.form), atom.divisor, isinstance(atom, Quotient)))
        return whole, tuple((forms.alone[n].low, forms.alone[n].high) for n in names), tuple(divisions)


def _can_leave(
    whole: _Sum,
    intervals: tuple[tuple[int, int], ...],
    divisions: tuple[tuple[int, _Sum, int, bool], ...],
    low: int,
    high: int,
) -> Answer:
    smt = z3()
    context = smt.Context()
    unknowns = [smt.Int(f"x{n}", context) for n in range(len(intervals))]
    facts = [smt.And(least <= x, x <= most) for x, (least, most) in zip(unknowns, intervals, strict=True)]

    def total(one: _Sum) -> object:
        constant, terms, least, most = one
        value = sum((weight * unknowns[n] for n, weight in terms), smt.IntVal(constant, context))
        facts.append(smt.And(least <= value, value <= most))
        return value

    for n, dividend, d, is_quotient in divisions:
        other = smt.Int(f"y{n}", context)
        quotient, remainder = (unknowns[n], other) if is_quotient else (other, unknowns[n])
        facts.append(smt.And(total(dividend) == d * quotient + remainder, remainder >= 0, remainder < d))
    outside = smt.IntVal(0, context) + total(whole)
    return ask(smt.Solver(ctx=context), [*facts, smt.Or(outside < low, outside > high)], effort=1)
