"""Declares the forms that move data between X and Y, and out of Z by row or column (opcodes 8 and 9)."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from amxgen.isa.elements import ElementType
from amxgen.isa.form import REPETITION, Field, Form, Values, pass_rows, repeated, times, zeros
from amxgen.isa.forms.enables import (
    LONG_ENABLE,
    Pattern,
    enabled_lanes,
    has_pattern,
    lanes_text,
    requantise,
    requantise_text,
)
from amxgen.isa.instruction import Generation, Opcode
from amxgen.isa.meaning import Kind, Meaning, Pass, copy
from amxgen.isa.state import REGISTER_BYTES, Widths, X, Y, align, register, window, z_lanes


class Shape(NamedTuple):
    z_width: int
    width: int
    row_stride: int = 1


BASIC_LANE_TYPE = {8: 0, 4: 1, 2: 2}
"""`lane_type` of EXTRH and EXTRV by lane width. 3 writes only the low byte of each 2-byte lane."""
COPY_LANE_TYPE = {1: 0, 2: 2, 4: 8}
"""`lane_type` of the COPY forms by lane width. 8 bytes is `lane_type=1, wide=1`."""
NARROW_LANE_TYPE = {Shape(2, 1): 13, Shape(4, 1): 11, Shape(4, 2): 9, Shape(4, 2, row_stride=2): 10}
_NARROWINGS = {code: shape for shape, code in NARROW_LANE_TYPE.items()}
_IMPLIED = zeros(REPETITION, LONG_ENABLE, ["rounds"])


def _narrows(v: Values) -> bool:
    return bool(v.extended) and not v.wide and v.lane_type in _NARROWINGS


def _rounded_type(v: Values) -> ElementType:
    return ElementType.bf16 if v.bf16 else ElementType.f16


def _shape(v: Values) -> Shape:
    if _narrows(v) or v.rounds:
        return _NARROWINGS[v.lane_type]
    if v.extended:
        width = {(0, 0): 1, (0, 8): 4, (1, 8): 4, (1, 1): 8}.get((v.wide, v.lane_type), 2)
    else:
        width = (8, 4, 2, 2)[v.lane_type]
    return Shape(width, width)


def _lanes(v: Values) -> range:
    return enabled_lanes(v.enable_mode, v.enable, REGISTER_BYTES // _shape(v).width, long=bool(v.extended))


def _destination(kind: Kind, v: Values) -> int:
    return Y if (v.to_y if v.extended else kind is Kind.EXTRV) else X


def _meaning(kind: Kind, v: Values) -> Meaning:
    z_width, width, stride = _shape(v)
    group, k = z_width // width, np.array(_lanes(v), np.int64)
    written = 1 if not v.extended and v.lane_type == 3 else width

    def one_pass(number: int, z: int) -> Pass:
        target = window(_destination(kind, v), v.offset + REGISTER_BYTES * number).reshape(-1, width)[k, :written]
        if has_pattern(v, Pattern.ZERO_RESULT):
            return Pass(target)
        row = (z + k % group * stride) % z_width
        if kind is Kind.EXTRH:
            source = z_lanes(align(z, z_width) + row, k // group, z_width)
        else:
            source = z_lanes(k // group * z_width + row, z // z_width, z_width)
        if _narrows(v):
            return Pass(target, (source,), partial(requantise, v, width, width))
        if v.rounds:
            return Pass(target, (source,), lambda domain, sums: domain.convert(sums, ElementType.f32, _rounded_type(v)))
        return Pass(target, (source,), lambda _, lanes: lanes[:, :written])

    return Meaning(kind, [one_pass(*each) for each in enumerate(pass_rows(v))], Widths(width, width, z_width))


def _text(kind: Kind, v: Values) -> str:
    z_width, width, stride = _shape(v)
    source = f"z[{v.z}]" if kind is Kind.EXTRH else f"z[{v.z % z_width}::{z_width}, {v.z // z_width}]"
    if _narrows(v) or v.rounds:
        source += f".f32 to {_rounded_type(v)}" if v.rounds else requantise_text(v, z_width, width, narrows=True)
        source += " stride 2" if stride == 2 else ""
    elif not v.extended and v.lane_type == 3:
        source += " low bytes"
    elif width != 2:
        source += f".{8 * width}b"
    file = "y" if _destination(kind, v) == Y else "x"
    target = f"{file}[{v.offset}]{lanes_text(_lanes(v), REGISTER_BYTES // width)}"
    return f"{kind.value}{times(v)} {target} = {0 if has_pattern(v, Pattern.ZERO_RESULT) else source}"


def _move(name: str, opcode: Opcode, target: Field, to: int, source: int) -> Form:
    return Form(
        name,
        opcode,
        {"target": target, "source": Field(20, 3), "extended": Field(26), "move": Field(27)},
        {"extended": 0, "move": 1},
        lambda v: Meaning(Kind.MOVE, [Pass(register(to, v.target), (register(source, v.source),), copy)]),
        lambda v: f"{name} " + ("x{} = y{}" if to == X else "y{} = x{}").format(v.target, v.source),
    )


def _basic(kind: Kind, offset: Field, enable_low: int) -> Form:
    layout = {"offset": offset, "z": Field(20, 6), "extended": Field(26), "move": Field(27), "lane_type": Field(28, 2)}
    layout |= {"enable": Field(enable_low, 5), "enable_mode": Field(enable_low + 5, 2)}
    fixed = {"extended": 0, "move": 0}
    return Form(kind.value, Opcode[kind.name], layout, fixed, partial(_meaning, kind), partial(_text, kind), _IMPLIED)


def _extended(kind: Kind, *, narrow: bool) -> Form:
    layout = {"offset": Field(0, 9), "to_y": Field(10), "lane_type": Field(11, 4), "z": Field(20, 6)}
    layout |= {"extended": Field(26), "wide": Field(63), **LONG_ENABLE}
    if narrow:
        layout |= {"round": Field(54), "saturate": Field(55), "signed_out": Field(56), "signed_in": Field(57)}
        layout |= {"shift": Field(58, 5)}
    return Form(
        f"{kind.value}_{'narrow' if narrow else 'copy'}",
        Opcode[kind.name],
        layout,
        {"extended": 1, "wide": 0} if narrow else {"extended": 1},
        partial(_meaning, kind),
        partial(_text, kind),
        _IMPLIED,
        when=lambda v: _narrows(v) == narrow,
        on_m4=lambda v: {"offset": align(v.offset, REGISTER_BYTES)} if v.repeat else {},
    )


def _rounding(copying: Form) -> Form:
    """The M2's narrowing of f32, on operands that an M1 reads as a copy."""
    return replace(
        copying,
        name=copying.name.replace("copy", "round"),
        layout={**copying.layout, "bf16": Field(62)},
        fixed={**copying.fixed, "wide": 1},
        implied={**copying.implied, "rounds": 1},
        since=Generation.M2,
        when=lambda v: v.lane_type in _NARROWINGS and _NARROWINGS[v.lane_type].width == 2,
    )


EXTRX = _move("extrx", Opcode.EXTRH, Field(16, 3), to=X, source=Y)
EXTRY = _move("extry", Opcode.EXTRV, Field(6, 3), to=Y, source=X)

# For a column, `z` is lane × lane width + the first row. The basic forms put a row in X and a column in Y.
EXTRH = _basic(Kind.EXTRH, offset=Field(10, 9), enable_low=41)
EXTRV = _basic(Kind.EXTRV, offset=Field(0, 9), enable_low=32)

EXTRH_COPY, EXTRV_COPY = _extended(Kind.EXTRH, narrow=False), _extended(Kind.EXTRV, narrow=False)
EXTRH_COPY_X2, EXTRV_COPY_X2 = repeated(EXTRH_COPY, 2), repeated(EXTRV_COPY, 2)
EXTRH_COPY_X4, EXTRV_COPY_X4 = repeated(EXTRH_COPY, 4), repeated(EXTRV_COPY, 4)
EXTRH_NARROW, EXTRV_NARROW = _extended(Kind.EXTRH, narrow=True), _extended(Kind.EXTRV, narrow=True)
EXTRH_NARROW_X2, EXTRV_NARROW_X2 = repeated(EXTRH_NARROW, 2), repeated(EXTRV_NARROW, 2)
EXTRH_NARROW_X4, EXTRV_NARROW_X4 = repeated(EXTRH_NARROW, 4), repeated(EXTRV_NARROW, 4)
EXTRH_ROUND, EXTRV_ROUND = _rounding(EXTRH_COPY), _rounding(EXTRV_COPY)
EXTRH_ROUND_X2, EXTRV_ROUND_X2 = repeated(EXTRH_ROUND, 2), repeated(EXTRV_ROUND, 2)
EXTRH_ROUND_X4, EXTRV_ROUND_X4 = repeated(EXTRH_ROUND, 4), repeated(EXTRV_ROUND, 4)
