"""Describes what a kernel may assume of its inputs, and what it promises of a result."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.isa import ElementType


class Limits(NamedTuple):
    """Both ends are included."""

    low: int
    high: int

    @staticmethod
    def of(dtype: ElementType) -> "Limits":
        return Limits(dtype.lowest, dtype.highest)

    @property
    def magnitude(self) -> int:
        return max(-self.low, self.high)

    def exclude(self, values: NDArray[np.int64]) -> NDArray[np.bool_]:
        return (values < self.low) | (values > self.high)

    def __str__(self) -> str:
        return f"from {self.low} to {self.high}"


class Promise(NamedTuple):
    """A result is congruent to its formula modulo `modulus`, or else equal to it. It lies within any `limits`."""

    modulus: int | None = None
    limits: Limits | None = None

    def wanted(self, results: NDArray[Any], dtype: ElementType) -> NDArray[Any]:
        """A formula's results in the type: wrapped, or reduced so as to stay congruent."""
        if self.modulus:
            lowest = 0 if self.modulus - 1 <= dtype.highest else -(self.modulus // 2)
            exact = results if results.dtype == np.uint64 else results.astype(np.int64)
            results = ((exact % self.modulus).astype(np.int64) - lowest) % self.modulus + lowest
        return np.asarray(results).astype(dtype.numpy)

    def broken(self, got: NDArray[np.int64], wanted: NDArray[np.int64], bits: int) -> NDArray[np.bool_]:
        """Without a modulus, only the low `bits` count."""
        modulus = self.modulus or 1 << bits
        wrong: NDArray[np.bool_] = got % modulus != wanted % modulus
        return wrong | self.limits.exclude(got) if self.limits else wrong

    def complaint(self, got: int, wanted: int, reference: str) -> str:
        """What to say after "is 5" of an element that breaks the promise."""
        if self.limits and not self.limits.low <= got <= self.limits.high:
            return f"but must be {self.limits}"
        return f"but {reference} gives {wanted}" + (f" modulo {self.modulus}" if self.modulus else "")

    def __str__(self) -> str:
        parts = [f"modulo {self.modulus}"] * bool(self.modulus) + [str(self.limits)] * bool(self.limits)
        return ", ".join(parts)


EXACT = Promise()
_Ends = tuple[int, int] | None


def contract_sentences(within: _Ends, modulo: int | None, result_within: _Ends) -> list[str]:
    """What a header says of a buffer."""
    sentences = ["The caller must keep each element from {} to {}.".format(*within)] if within else []
    sentences += [f"On return, each element is congruent to the result modulo {modulo}."] if modulo else []
    return sentences + (["On return, each element is from {} to {}.".format(*result_within)] if result_within else [])
