"""Represents integers that depend on loop indices, as a constant plus a multiple of each index."""

from collections.abc import Mapping
from math import gcd
from typing import NamedTuple


class Index(NamedTuple):
    """The counter of one loop, which runs from 0 to `trips - 1`."""

    number: int
    trips: int

    def __str__(self) -> str:
        return f"i{self.number}"


Terms = tuple[tuple[Index, int], ...]


class Affine:
    __slots__ = ("constant", "terms")

    def __init__(self, constant: int = 0, terms: Terms = ()) -> None:
        self.constant = constant
        self.terms = terms  # sorted by index, without zero coefficients

    @staticmethod
    def of(index: Index) -> "Affine":
        return Affine(0, ((index, 1),))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Affine) and self.constant == other.constant and self.terms == other.terms

    def __hash__(self) -> int:
        return hash((self.constant, self.terms))

    def __add__(self, other: "Affine | int") -> "Affine":
        if isinstance(other, int):
            return Affine(self.constant + other, self.terms)
        if not other.terms or not self.terms:
            return Affine(self.constant + other.constant, self.terms or other.terms)
        merged = dict(self.terms)
        for index, coefficient in other.terms:
            merged[index] = merged.get(index, 0) + coefficient
        return Affine(self.constant + other.constant, tuple(sorted(term for term in merged.items() if term[1])))

    def __mul__(self, factor: int) -> "Affine":
        terms = tuple((index, coefficient * factor) for index, coefficient in self.terms) if factor else ()
        return Affine(self.constant * factor, terms)

    def __sub__(self, other: "Affine | int") -> "Affine":
        if isinstance(other, Affine) and other.terms == self.terms:
            return Affine(self.constant - other.constant)
        return self + other * -1

    @property
    def low(self) -> int:
        if not self.terms:
            return self.constant
        return self.constant + sum(step * (index.trips - 1) for index, step in self.terms if step < 0)

    @property
    def high(self) -> int:
        if not self.terms:
            return self.constant
        return self.constant + sum(step * (index.trips - 1) for index, step in self.terms if step > 0)

    def within(self, low: int, high: int) -> bool:
        """Whether every value lies from `low` to `high`, both included."""
        return low <= self.low and self.high <= high

    def multiple_of(self, modulus: int) -> bool:
        return gcd(self.constant, *(step for _, step in self.terms)) % modulus == 0

    def step(self, index: Index) -> int:
        return next((step for own, step in self.terms if own == index), 0)

    def values(self) -> set[int]:
        values = {self.constant}
        for index, step in self.terms:
            values = {value + step * trip for value in values for trip in range(index.trips)}
        return values

    def at(self, trips: Mapping[Index, int]) -> int:
        value = self.constant
        for index, step in self.terms:
            value += step * trips[index]
        return value

    def substitute(self, replacements: Mapping[Index, "Affine"]) -> "Affine":
        if not self.terms:
            return self
        constant, steps = self.constant, dict[Index, int]()
        for index, step in self.terms:
            replacement = replacements.get(index)
            constant += replacement.constant * step if replacement else 0
            for other, factor in replacement.terms if replacement else ((index, 1),):
                steps[other] = steps.get(other, 0) + factor * step
        return Affine(constant, tuple(sorted(term for term in steps.items() if term[1])))

    def __repr__(self) -> str:
        parts = [str(index) if step == 1 else f"{step}*{index}" for index, step in self.terms]
        if self.constant or not parts:
            parts.append(str(self.constant))
        return "+".join(parts).replace("+-", "-")
