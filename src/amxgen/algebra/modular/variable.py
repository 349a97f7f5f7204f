"""Defines the `x` with which a ring's modulus is written, as in x**761 - x - 1."""

from collections.abc import Mapping
from operator import index


class Expression:
    """A polynomial in x with integer coefficients."""

    def __init__(self, terms: Mapping[int, int]) -> None:
        self.terms = {power: terms[power] for power in sorted(terms, reverse=True) if terms[power]}

    @property
    def degree(self) -> int:
        return max(self.terms, default=0)

    def __pow__(self, exponent: int) -> "Expression":
        if list(self.terms.values()) != [1] or index(exponent) < 0:
            raise ValueError(f"only x takes a power, and not a negative one; write out ({self})**{exponent}")
        return Expression({self.degree * index(exponent): 1})

    def __add__(self, other: "Expression | int") -> "Expression":
        added = other.terms if isinstance(other, Expression) else {0: index(other)}
        return Expression({power: self.terms.get(power, 0) + added.get(power, 0) for power in {*self.terms, *added}})

    def __mul__(self, factor: int) -> "Expression":
        return Expression({power: coefficient * index(factor) for power, coefficient in self.terms.items()})

    def __neg__(self) -> "Expression":
        return self * -1

    def __sub__(self, other: "Expression | int") -> "Expression":
        return self + -other

    def __rsub__(self, other: int) -> "Expression":
        return -self + other

    __radd__, __rmul__ = __add__, __mul__

    def __str__(self) -> str:
        def term(power: int, coefficient: int) -> str:
            factors = [str(abs(coefficient))] * (abs(coefficient) != 1 or not power)
            factors += [f"x**{power}" if power > 1 else "x"] * (power > 0)
            return f"{'-' if coefficient < 0 else '+'} {'*'.join(factors)}"

        return " ".join(term(*one) for one in self.terms.items()).removeprefix("+ ") or "0"


x = Expression({1: 1})
