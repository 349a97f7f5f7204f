"""Tightens a form's interval by using what its quotients are quotients of.

Taken as independent, the two parts of v − q·⌊v·m / 2ˢ⌋ could be far apart. But 2ˢ·⌊v·m / 2ˢ⌋ is v·m less a remainder
below 2ˢ, and with that put in, nearly all of v cancels. This is the argument that bounds any Barrett reduction.
"""

from amxgen.audit.integers.forms import Dot, Form, Forms, Quotient

_STEPS = 10
SHORT_DOT = 4
"""A sum of up to this many products is written out wherever that may help."""


def tighten(forms: Forms, form: Form) -> Form:
    if form.is_tight or len(form.terms) < 2:
        return form
    form.is_tight = True
    # Throughout, scale · form = Σ terms + a number from `low` to `high`.
    scale, terms, low, high = 1, dict(form.terms), form.constant, form.constant

    def conclude(least: int, most: int, factor: int) -> None:
        form.narrowed(-(-(least + factor * low) // (factor * scale)), (most + factor * high) // (factor * scale))

    for _ in range(_STEPS):
        number = max((n for n, weight in terms.items() if weight and _opens(forms.atoms[n])), default=None)
        if number is None:
            break
        weight, atom = terms.pop(number), forms.atoms[number]
        if isinstance(atom, Quotient):
            if together := _with_its_dividend(forms, terms, weight, atom):
                conclude(*together)
            inner, d = atom.form, atom.divisor
            scale, terms = scale * d, {n: own * d for n, own in terms.items()}
            low, high = low * d - max(weight, 0) * (d - 1), high * d - min(weight, 0) * (d - 1)
        else:
            assert isinstance(atom, Dot)
            inner = forms.written_out(atom)
        for n, own in inner.terms:
            terms[n] = terms.get(n, 0) + weight * own
        low, high = low + weight * inner.constant, high + weight * inner.constant
        conclude(*forms.interval(terms.items(), 0), 1)
    return form


def _opens(atom: object) -> bool:
    return type(atom) is Quotient or (type(atom) is Dot and len(atom.left) <= SHORT_DOT)


def _with_its_dividend(forms: Forms, terms: dict[int, int], weight: int, atom: Quotient) -> tuple[int, int, int] | None:
    """Bounds factor · (weight·⌊P / d⌋ + Σ terms), by taking out the multiple of P that cancels P's newest atom.

    That part is a sawtooth in P, so its extremes lie at the ends of its first and last teeth.
    """
    dividend, d = atom.form, atom.divisor
    newest, own = dividend.terms[-1]
    if not terms.get(newest):
        return None
    factor, multiple = abs(own), terms[newest] * (1 if own > 0 else -1)
    rest = {n: factor * one for n, one in terms.items()}
    for n, one in dividend.terms:
        rest[n] = rest.get(n, 0) - multiple * one
    least, most = forms.interval(rest.items(), -multiple * dividend.constant)
    first, last = (dividend.low // d + 1) * d, dividend.high // d * d
    ends = (dividend.low, first - 1, first, last - 1, last, dividend.high)
    teeth = [factor * weight * (p // d) + multiple * p for p in ends if dividend.low <= p <= dividend.high]
    return least + min(teeth), most + max(teeth), factor
