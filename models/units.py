"""Sorts instructions into units, which are classes with the same timing, and says which have been measured."""

from enum import IntEnum
from functools import lru_cache

from amxgen.isa import ADDRESS, Decoded, Generation, Instruction, Kind, Opcode, UnsupportedInstruction, decode
from amxgen.isa.elements import ElementType
from amxgen.isa.float_arithmetic import FloatOperation
from amxgen.isa.forms.floating import FLOAT_WIDTHS


class Unit(IntEnum):
    """`UNITS` in simulator.h is their number. A wide unit has sums that are wider than its factors."""

    OUTER = 0
    BYTE_OUTER = 1
    WIDE_OUTER = 2
    VECTOR = 3
    EXTRH = 4
    EXTRV = 5
    GENLUT = 6
    LOAD_XY = 7
    LOAD_Z = 8
    STORE_XY = 9
    STORE_Z = 10
    SET_CLR = 11
    BYTE_VECTOR = 12
    F16_OUTER = 13
    WIDE_F16_OUTER = 14
    F32_OUTER = 15
    F64_OUTER = 16
    BF16_OUTER = 17
    WIDE_BF16_OUTER = 18
    FLOAT_VECTOR = 19
    TWO_FLOAT_VECTORS = 20
    """Two passes of a repeated instruction, which share a cycle wherever two instructions would."""
    WIDE_F16_VECTOR = 21
    BF16_VECTOR = 22
    TWO_BF16_VECTORS = 23
    WIDE_BF16_VECTOR = 24
    ROUNDING_EXTRH = 25
    ROUNDING_EXTRV = 26
    FLOAT_SEARCH = 27

    @property
    def is_float(self) -> bool:
        """Whether floating-point parameters time it."""
        return self >= Unit.F16_OUTER


_BY_KIND = {
    Kind.VECTOR: Unit.VECTOR,
    Kind.EXTRH: Unit.EXTRH,
    Kind.EXTRV: Unit.EXTRV,
    Kind.MOVE: Unit.EXTRV,
    Kind.GENLUT: Unit.GENLUT,
    Kind.LOAD_XY: Unit.LOAD_XY,
    Kind.LOAD_Z: Unit.LOAD_Z,
    Kind.STORE_XY: Unit.STORE_XY,
    Kind.STORE_Z: Unit.STORE_Z,
    Kind.SET: Unit.SET_CLR,
    Kind.CLR: Unit.SET_CLR,
}
# The outer product and the vector operation, by the widths of factors and of sums.
_FLOAT_UNITS = {
    (2, 2): (Unit.F16_OUTER, Unit.FLOAT_VECTOR),
    (2, 4): (Unit.WIDE_F16_OUTER, Unit.WIDE_F16_VECTOR),
    (4, 4): (Unit.F32_OUTER, Unit.FLOAT_VECTOR),
    (8, 8): (Unit.F64_OUTER, Unit.FLOAT_VECTOR),
}
_BF16_UNITS = {(2, 2): (Unit.BF16_OUTER, Unit.BF16_VECTOR), (2, 4): (Unit.WIDE_BF16_OUTER, Unit.WIDE_BF16_VECTOR)}
_BF16_WIDTHS = {code for (factors, _), code in FLOAT_WIDTHS.items() if factors is ElementType.bf16}
_REPEATED = {Unit.FLOAT_VECTOR: Unit.TWO_FLOAT_VECTORS, Unit.BF16_VECTOR: Unit.TWO_BF16_VECTORS}
_MEASURED_FORMS = {
    *("ldx", "ldy", "ldx_x2", "ldy_x2", "ldx_x4", "ldz", "stx", "sty", "stx_x2", "stz"),
    *("extrh", "extrv", "extrh_copy", "extrh_copy_x4", "extrv_copy_x4", "genlut_search", "genlut_lookup"),
    *("mac16", "mac16_vector", "matint", "vecint", "vecint_x4", "vecint_requantise"),
}
_MEASURED_FLOAT_FORMS = {"fma16", "fma32", "fma64", "fma16_vector", "fma32_vector", "fma64_vector", "vecfp", "matfp"}
_FLOAT_EXTRAS = ("x_shuffle", "y_shuffle", "x_half", "y_half")


def classify(instruction: Instruction, generation: Generation) -> tuple[Unit, int]:
    """The unit, and the number of its passes or 64-byte blocks."""
    opcode, operand = instruction
    return _classify(Instruction(opcode, operand & ~ADDRESS.mask if opcode <= Opcode.STZI else operand), generation)


def is_measured(instruction: Instruction, generation: Generation) -> bool:
    """Whether any published figure involves this form at these widths. Others are timed like their nearest kin.

    Floating-point figures are for the M1 alone, so they count for no other chip.
    """
    decoded = decode(instruction, generation)
    if decoded.effects.floating:
        return generation is Generation.M1 and decoded.form.name in _MEASURED_FLOAT_FORMS and is_plain(decoded)
    plain = not decoded.get("x_shuffle") and not decoded.get("y_shuffle")
    widths = decoded.effects.widths
    usual = widths == (2, 2, 2) or decoded.effects.kind not in (Kind.OUTER, Kind.VECTOR, Kind.EXTRH, Kind.EXTRV)
    name = decoded.form.name
    return (name in _MEASURED_FORMS and plain and usual) or name in ("mac16", "mac16_vector")


def is_plain(decoded: Decoded) -> bool:
    """Whether a floating-point instruction is an fma, or z ± x·y by vecfp or matfp, on unmodified operands."""
    is_product = decoded.get("op") in (FloatOperation.MULTIPLY_ADD, FloatOperation.MULTIPLY_SUBTRACT)
    is_variant = decoded.form.name.startswith(("fms", "vecfp_indexed", "matfp_indexed"))
    return is_product and not is_variant and not any(map(decoded.get, _FLOAT_EXTRAS))


def is_bf16(decoded: Decoded) -> bool:
    """Whether the factors of a floating-point instruction are bf16."""
    return bool(getattr(decoded.values, "has_bf16", 0)) and decoded.values.widths in _BF16_WIDTHS


@lru_cache(maxsize=1 << 15)
def _classify(instruction: Instruction, generation: Generation) -> tuple[Unit, int]:
    decoded = decode(instruction, generation)
    unit, passes = _unit(decoded), decoded.effects.passes
    return (_REPEATED[unit], passes // 2) if passes > 1 and unit in _REPEATED else (unit, passes)


def _unit(decoded: Decoded) -> Unit:
    name, kind, (x, y, z) = decoded.form.name, decoded.effects.kind, decoded.effects.widths
    if kind is Kind.NOTHING:
        raise UnsupportedInstruction(f"{name} (an operation code with no effect) has no timing")
    if decoded.effects.floating:
        outer, vector = (_BF16_UNITS if is_bf16(decoded) else _FLOAT_UNITS)[x, z]
        return outer if kind is Kind.OUTER else vector
    if name.startswith(("extrh_round", "extrv_round")):
        return Unit.ROUNDING_EXTRH if kind is Kind.EXTRH else Unit.ROUNDING_EXTRV
    if name in ("genlut_search_float", "genlut_search_bf16"):
        return Unit.FLOAT_SEARCH
    if name == "mac16_vector" and x == y == 1:
        return Unit.BYTE_VECTOR
    if kind is not Kind.OUTER:
        return _BY_KIND[kind]
    if name == "mac16" and z == 2:
        return Unit.BYTE_OUTER if x == y == 1 else Unit.OUTER
    return Unit.OUTER if x == y == z else Unit.WIDE_OUTER
