"""Defines what is required of each element of a result, and the three outcomes: agreement, difference or undecided."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.audit.terms import Numbers, low_bits
from amxgen.audit.verdict import Example
from amxgen.ir.promises import EXACT, Promise
from amxgen.isa import ElementType, floats


class Requirement(NamedTuple):
    """An element must lie within the promise's limits, or be congruent by its modulus, or agree in its low `bits`."""

    dtype: ElementType
    bits: int
    promise: Promise = EXACT

    def shown(self, got: Numbers, wanted: Numbers) -> tuple[Numbers, Numbers]:
        """From the terms' values, the numbers that a report gives."""
        lowest = self.dtype.lowest if self.bits == self.dtype.bits else 0
        got, wrapped = ((side - lowest & low_bits(self.bits)) + lowest for side in (got, wanted))
        return got, wanted % self.promise.modulus if self.promise.modulus else wrapped

    def text(self, number: int) -> str:
        return floats.text(number, self.dtype) if self.dtype.is_float else str(number)

    def complaint(self, got: int, wanted: int, reference: str) -> str:
        if self.dtype.is_float:
            return f"but {reference} gives {self.text(wanted)}"
        return self.promise.complaint(got, wanted, reference)

    def broken(self, got: Numbers, wanted: Numbers) -> NDArray[np.bool_]:
        got, wanted = self.shown(got, wanted)
        if self.dtype.is_float:
            return np.asarray(got != wanted)
        limits = self.promise.limits
        return limits.exclude(got) if limits else self.promise.broken(got, wanted, self.bits)


@dataclass(frozen=True)
class Agreement:
    """How many elements each method proved. Any others have identical normal forms."""

    elements: int
    swept: int = 0
    """Tried on every value of their one variable."""
    over_integers: int = 0
    """By intervals and congruences."""
    solved: int = 0
    """By the SMT solver, bit for bit."""


@dataclass(frozen=True)
class Difference:
    position: int
    got: int
    wanted: int
    example: Example


@dataclass(frozen=True)
class Undecided:
    position: int
    reason: str


Outcome = Agreement | Difference | Undecided
