"""Matches a specification's constants with the kernel's. For example, 0.1 stands for the kernel's nearest float."""

import sys
from fractions import Fraction

import numpy as np

from amxgen.audit.reals.forms import Rational, magnitude
from amxgen.audit.reals.kernel_values import KernelValues
from amxgen.isa import ElementType
from amxgen.isa.floats import decoded, encoded

_NAMED = 3
_SLACK = 4  # in last places: how far a few rounded constants can move a result


def number_text(value: Rational) -> str:
    if magnitude(value) > sys.float_info.max:
        return f"about {'-' * (value < 0)}2^{int(value).bit_length()}"
    return repr(float(value))


class Constants:
    def __init__(self, values: KernelValues) -> None:
        self.values, self.reals = values, values.reals
        self._types: list[ElementType] = []
        self._known = 0  # how many of the kernel's constants those are the types of
        self._forms: dict[Rational | float, int] = {}
        self._rounded: dict[Fraction, tuple[float, ElementType]] = {}
        self._tolerance = Fraction(0)

    def form(self, value: Rational | float) -> int:
        if value not in self._forms:
            finite = not isinstance(value, float) or np.isfinite(value)
            self._forms[value] = self.reals.number(self._as_held(Fraction(value)) if finite else value)
        return self._forms[value]

    def _as_held(self, value: Fraction) -> Fraction:
        if abs(value) in self.values.constants or abs(value) > sys.float_info.max:
            return value
        for dtype in self._types_of_constants():
            nearest = float(decoded(encoded(float(value), dtype), dtype))
            if nearest != value and abs(nearest) < np.inf:
                lost = abs(1 - Fraction(nearest) / value)  # a subnormal keeps fewer digits, and 0 none
                self._tolerance = max(self._tolerance, Fraction(_SLACK, 1 << dtype.fraction_bits), lost)
                # Any sum has a 0 and a 1 in it, so those say nothing of what the author wrote.
                if abs(nearest) not in (0, 1) and self.values.constants.get(abs(nearest)) is dtype:
                    self._rounded[value] = nearest, dtype
                    return Fraction(nearest)
        return value

    def _types_of_constants(self) -> list[ElementType]:
        """The finest first."""
        if self._known != len(self.values.constants):
            self._types = sorted(set(self.values.constants.values()), key=lambda dtype: -dtype.fraction_bits)
            self._known = len(self.values.constants)
        return self._types

    def tell_apart(self, got: Rational, wanted: Rational, size: Rational) -> bool:
        """Whether the rounding of constants cannot explain the difference, between sums of terms of this size."""
        return magnitude(got - wanted) > self._tolerance * size

    @property
    def remark(self) -> str:
        """To follow what was proved."""
        parts = [
            f"{number_text(value)} taken as the nearest {dtype} ({nearest!r})"
            for value, (nearest, dtype) in list(self._rounded.items())[:_NAMED]
        ]
        parts += [f"{len(self._rounded) - _NAMED:,} more constants rounded"] * (len(self._rounded) > _NAMED)
        return f", with {' and '.join(parts)}" if parts else ""
