"""Parses a floating-point argument that is passed by value, such as BLAS's alpha, to the bits that C gives it."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from amxgen.isa import ElementType, floats
from amxgen.machine.project import CType

_DECIMAL = r"(?:[0-9]{1,400}\.?[0-9]{0,400}|\.[0-9]{1,400})(?:e[-+]?[0-9]{1,4})?"
_HEXADECIMAL = r"0x[0-9a-f]{1,14}(?:\.[0-9a-f]{0,13})?p[-+]?[0-9]{1,3}"
_FLOAT = re.compile(rf"([-+]?(?:{_HEXADECIMAL}|{_DECIMAL}|inf|nan))f?(?:\s*:\s*(b?f16|f32|f64))?", re.IGNORECASE)
_BY_C_NAME = {"_Float16": ElementType.f16, "__fp16": ElementType.f16, "__bf16": ElementType.bf16}
_BY_C_NAME |= {"float": ElementType.f32, "double": ElementType.f64}


@dataclass(frozen=True)
class Float:
    text: str
    dtype: ElementType | None = None
    """None until the prototype gives it, if it was not stated."""

    @property
    def bits(self) -> int:
        """Rounded once from the text, as a compiler rounds a literal of that type."""
        assert self.dtype
        value = float.fromhex(self.text) if "x" in self.text else float(self.text)
        if self.dtype is not ElementType.f64 and "x" not in self.text and math.isfinite(value):
            # An inexact double is made odd, so that the second rounding cannot take it for a tie.
            exact, is_even = Decimal(self.text), not np.float64(value).view(np.uint64) & np.uint64(1)
            if is_even and exact != Decimal(value):
                value = math.nextafter(value, math.inf if exact > Decimal(value) else -math.inf)
        return int(floats.encoded(np.array([value]), self.dtype)[0])

    @property
    def overflows(self) -> bool:
        assert self.dtype
        value = floats.decoded(np.array([self.bits], self.dtype.numpy), self.dtype)[0]
        return math.isinf(value) and "inf" not in self.text


def parse_float(text: str) -> Float | None:
    """None if it is no number. A plain run of digits is left to be an integer."""
    if not (found := _FLOAT.fullmatch(text)) or text.lstrip("+-").isdigit():
        return None
    return Float(found[1].lower(), ElementType[found[2].lower()] if found[2] else None)


def float_pointed_at(kind: CType) -> ElementType | None:
    words = kind.before.split("*")[0].replace("(", " ").split()
    is_direct = kind.kind == "pointer" and kind.before.count("*") == 1 and "long" not in words
    return next((_BY_C_NAME[word] for word in words if word in _BY_C_NAME), None) if is_direct else None


def float_type(kind: CType) -> ElementType | None:
    """The type of a floating-point parameter or result, or None for the long double of Linux."""
    if kind.size == 2:
        return ElementType.bf16 if "__bf16" in kind.before else ElementType.f16
    return {4: ElementType.f32, 8: ElementType.f64}.get(kind.size)
