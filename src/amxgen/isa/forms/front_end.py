"""Defines the fields that vecint, matint, vecfp and matfp share, and how those prepare X and Y for each pass."""

from collections.abc import Callable, Iterator
from enum import IntEnum

from amxgen.isa.arithmetic import Input
from amxgen.isa.elements import ElementType
from amxgen.isa.form import Field, Form, Values, pass_rows
from amxgen.isa.forms.enables import EnableMode, Pattern, enabled_lanes, has_pattern
from amxgen.isa.instruction import Opcode
from amxgen.isa.meaning import Kind, Meaning, Pass
from amxgen.isa.state import NOWHERE, REGISTER_BYTES, X, Y, align

SELECTORS = {"widths": Field(42, 4), "indexed": Field(53)}
WINDOWS = {"y": Field(0, 9), "x": Field(10, 9), "y_shuffle": Field(27, 2), "x_shuffle": Field(29, 2)}
DIRECT = {"op": Field(47, 6), "off": Field(54, 3)}
INDEXED = {"index_y": Field(47), "index_4_bits": Field(48), "table": Field(49, 3), "off": Field(54, 3)}
VARIANT = Field(32, 3)

Types = tuple[ElementType, ElementType]
"""Of X and of Y."""


class Variant(IntEnum):
    """The `variant` field of a repeated vecint or vecfp. An offset that is not held moves on after each pass."""

    PLAIN = 0
    ZERO_RESULT = 1
    HOLD_X = 2
    HOLD_Y = 3
    ZERO_X = 4
    ZERO_Y = 5
    BROADCAST_X = 6
    BROADCAST_Y = 7


def _is_held(v: Values, file: int) -> bool:
    return v.variant - (file == Y) in (Variant.HOLD_X, Variant.BROADCAST_X)


def inputs(v: Values, types: Types, pass_number: int = 0) -> Iterator[Input]:
    """X, then Y."""
    for is_y, (name, file, dtype) in enumerate(zip("xy", (X, Y), types, strict=True)):
        broadcast = 0 if v.variant == Variant.BROADCAST_X + is_y else None
        mode, value = (v.y_enable_mode, v.y_enable) if is_y and v.two_enables else (v.enable_mode, v.enable)
        if v.matrix:
            governed = bool(v.two_enables) or v.enable_y == is_y
            zeroed = governed and mode == EnableMode.PATTERN and value in (Pattern.ZERO_X, Pattern.ZERO_Y)
        else:
            governed = mode != EnableMode.ONE
            zeroed = has_pattern(v, Pattern.ZERO_Y if is_y else Pattern.ZERO_X) or v.variant == Variant.ZERO_X + is_y
            broadcast = value % dtype.lanes if is_y and not governed else broadcast
        enabled = enabled_lanes(mode, value, dtype.lanes, long=True) if governed else range(dtype.lanes)
        index_bits = 2 << v.index_4_bits if v.indexed and v.index_y == is_y else 0
        shuffle = v[f"{name}_shuffle"]
        one = Input(file, v[name], dtype.width, dtype, enabled, zeroed, shuffle, broadcast, index_bits, v.table)
        yield one if not pass_number or _is_held(v, file) else one._replace(offset=one.offset + pass_number * one.span)


def zero_result(v: Values) -> bool:
    of_y = v.two_enables and (v.y_enable_mode, v.y_enable) == (EnableMode.PATTERN, Pattern.ZERO_RESULT)
    return bool(of_y) or has_pattern(v, Pattern.ZERO_RESULT) or v.variant == Variant.ZERO_RESULT


def input_text(one: Input, v: Values, *, typed: bool) -> str:
    if one.zeroed:
        return "0"
    name = "x" if one.file == X else "y"
    text = f"{name}[{one.offset}]"
    if one.index_bits:
        text = f"{name}{one.table}[{text}.u{one.index_bits}]"
    text += f".{one.dtype}" if typed else ""
    text += f".zip{1 << one.shuffle}" if one.shuffle else ""
    return text + (f".lane{one.broadcast}" if one.broadcast is not None else ".held" * _is_held(v, one.file))


def m4_offsets(types: Callable[[Values], Types], v: Values) -> dict[str, int]:
    def rounded(one: Input) -> int:
        if one.index_bits:
            return align(one.offset, min(REGISTER_BYTES, len(pass_rows(v)) * one.span))
        return align(one.offset, REGISTER_BYTES if one.broadcast is None else one.width)

    return dict(zip("xy", map(rounded, inputs(v, types(v))), strict=True))


def nothing(opcode: Opcode) -> Form:
    """The form of the operands that match none of the opcode's other forms. Such an instruction does nothing."""
    name, meaning = opcode.name.lower(), Meaning(Kind.NOTHING, [Pass(NOWHERE)])
    return Form(f"{name}_nothing", opcode, {"bits": Field(0, 64)}, {}, lambda _: meaning, lambda _: f"{name} (nothing)")
