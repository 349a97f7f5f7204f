"""Defines the element types that a lane can hold, and the laws that the arithmetic of each obeys."""

from enum import Enum
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from amxgen.isa.state import REGISTER_BYTES


class Laws(NamedTuple):
    """What an optimisation may assume of a type. Wrapping integers allow both laws, and IEEE floats allow neither."""

    sums_reorder: bool
    """The terms of a sum may be added in any order and grouping."""
    masked_is_zero: bool
    """Leaving a lane or a term out is the same as having a zero in it."""


_WRAPPING = Laws(sums_reorder=True, masked_is_zero=True)
_IEEE = Laws(sums_reorder=False, masked_is_zero=False)
_C_FLOATS = {"f16": "_Float16", "f32": "float", "f64": "double"}


class ElementType(Enum):
    """A float is kept as its bits, so its `numpy`, `lowest` and `highest` are those of an unsigned integer."""

    u8 = (1, False, _WRAPPING)
    i8 = (1, True, _WRAPPING)
    u16 = (2, False, _WRAPPING)
    i16 = (2, True, _WRAPPING)
    u32 = (4, False, _WRAPPING)
    i32 = (4, True, _WRAPPING)
    f16 = (2, False, _IEEE, 5)
    bf16 = (2, False, _IEEE, 8)
    f32 = (4, False, _IEEE, 8)
    f64 = (8, False, _IEEE, 11)

    def __init__(self, width: int, signed: bool, laws: Laws, exponent_bits: int = 0) -> None:
        self.width, self.signed, self.laws = width, signed, laws
        self.bits = 8 * width
        self.is_float = exponent_bits > 0
        self.exponent_bits, self.fraction_bits = exponent_bits, self.bits - 1 - exponent_bits
        self.lanes = REGISTER_BYTES // width
        self.lowest = -(1 << self.bits - 1) if signed else 0
        self.highest = self.lowest + (1 << self.bits) - 1
        self.numpy: np.dtype[Any] = np.dtype(f"<{'i' if signed else 'u'}{width}")
        self.c_name = _C_FLOATS.get(self.name, f"{'' if signed else 'u'}int{self.bits}_t")

    def __str__(self) -> str:
        return self.name


@cache
def integer_type(width: int, signed: int = 0) -> ElementType:
    return ElementType[f"{'i' if signed else 'u'}{8 * width}"]
