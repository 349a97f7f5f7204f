"""Defines the floating-point arithmetic of fma, fms, vecfp and matfp: what each operation makes of X, Y and Z."""

from dataclasses import dataclass
from enum import IntEnum

from amxgen.isa.arithmetic import Input, Operands
from amxgen.isa.domain import Bytes, Domain, converted, float_literal
from amxgen.isa.elements import ElementType
from amxgen.isa.meaning import Pass
from amxgen.isa.state import NOWHERE


class FloatOperation(IntEnum):
    """The `op` field of vecfp and matfp."""

    MULTIPLY_ADD = 0
    MULTIPLY_SUBTRACT = 1
    IF_POSITIVE = 4
    """y where x is positive or a NaN, and +0 elsewhere."""
    MINIMUM = 5
    MAXIMUM = 7
    MULTIPLY = 10
    ADD_X = 11
    ADD_Y = 12


EXTREMES = (FloatOperation.MINIMUM, FloatOperation.MAXIMUM)
FLOAT_PRODUCTS = (FloatOperation.MULTIPLY_ADD, FloatOperation.MULTIPLY_SUBTRACT, FloatOperation.MULTIPLY)


@dataclass(slots=True)
class FloatAccumulation(Operands):
    """The formula of one pass, lane by lane or on all pairs."""

    op: FloatOperation
    negative: bool
    x: Input
    y: Input
    sums: ElementType
    row: int
    matrix: bool
    replaces: bool
    """Whether z is left out. What would be added to it is then moved, bit for bit."""

    @property
    def as_pass(self) -> Pass:
        x = NOWHERE if self.op is FloatOperation.ADD_Y else self.x.places
        y = NOWHERE if self.op in (FloatOperation.ADD_X, *EXTREMES) else self.y.places
        z = self.placement.places
        return Pass(z, (x, y, NOWHERE if self.replaces else z), self)

    def __call__(self, domain: Domain, x: Bytes, y: Bytes, z: Bytes) -> Bytes:
        (places, i, j), sums = self.placement, self.sums
        if not len(places):
            return z.reshape(0, sums.width)

        def elements(one: Input, fetched: Bytes, *, negative: bool = False) -> Bytes:
            # The sign goes first, since widening clears that of a NaN.
            content = one.content(domain, fetched).reshape(-1, one.dtype.width)
            return converted(domain, domain.flip_sign(content) if negative else content, one.dtype, sums)

        if self.op in EXTREMES:
            return domain.extreme(sums, elements(self.x, x)[i], z, greatest=self.op is FloatOperation.MAXIMUM)
        if self.op is FloatOperation.IF_POSITIVE:
            return domain.if_positive(sums, elements(self.x, x)[i], elements(self.y, y)[j])
        if self.op in FLOAT_PRODUCTS:
            start = float_literal(domain, sums, -0.0) if self.replaces else z
            return domain.fused(sums, start, elements(self.x, x, negative=self.negative)[i], elements(self.y, y)[j])
        side, fetched, lanes = (self.x, x, i) if self.op is FloatOperation.ADD_X else (self.y, y, j)
        term = elements(side, fetched, negative=self.negative)[lanes]
        return term if self.replaces else domain.fused(sums, z, term, float_literal(domain, sums, 1))
