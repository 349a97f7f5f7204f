"""Declares fma and fms (opcodes 10..13, 15 and 16), which compute z ± x·y on floats, by lane or on all pairs."""

from functools import partial

from amxgen.isa.arithmetic import Input
from amxgen.isa.domain import float_literal
from amxgen.isa.elements import ElementType
from amxgen.isa.float_arithmetic import FloatAccumulation, FloatOperation
from amxgen.isa.form import Field, Form, Values, zeros
from amxgen.isa.forms.enables import enabled_lanes, lanes_text
from amxgen.isa.forms.mac16 import OPERANDS, Y_ENABLE
from amxgen.isa.instruction import Opcode
from amxgen.isa.meaning import Kind, Meaning, Pass
from amxgen.isa.placement import matrix_text, vector_text
from amxgen.isa.state import NOWHERE, X, Y

_HALVES = {"y_half": Field(60), "x_half": Field(61)}
"""The input is the f16 in the low bytes of each 32-bit lane."""
_WIDE = {"wide": Field(62)}


def _work(dtype: ElementType, v: Values) -> FloatAccumulation:
    def side(name: str, file: int) -> Input:
        lanes = enabled_lanes(v[f"{name}_enable_mode"], v[f"{name}_enable"], dtype.lanes, long=False)
        return Input(file, v[name], dtype.width, ElementType.f16 if v[f"{name}_half"] else dtype, lanes)

    op = FloatOperation.ADD_Y if v.drop_x else FloatOperation.ADD_X if v.drop_y else FloatOperation.MULTIPLY_ADD
    sums = ElementType.f32 if v.wide else dtype
    return FloatAccumulation(op, bool(v.negative), side("x", X), side("y", Y), sums, v.z, not v.vector, bool(v.drop_z))


def _meaning(dtype: ElementType, v: Values) -> Meaning:
    work = _work(dtype, v)
    if not (v.drop_x and v.drop_y):
        only = work.as_pass
    elif v.drop_z:
        only = Pass(work.placement.places, (), partial(float_literal, dtype=work.sums, value=-0.0 if v.negative else 0))
    else:
        only = Pass(NOWHERE)
    return Meaning(Kind.VECTOR if v.vector else Kind.OUTER, [only], work.widths, floating=True)


def _text(opcode: Opcode, dtype: ElementType, v: Values) -> str:
    work = _work(dtype, v)
    sides = {"x": work.x, "y": work.y}
    x, y = (f"{name}[{one.offset}]" + f".{one.dtype}" * (one.dtype is not work.sums) for name, one in sides.items())
    x_mask, y_mask = (lanes_text(one.enabled, dtype.lanes) for one in sides.values())
    if v.vector:
        target = vector_text(work.widths, v.z, work.sums) + x_mask
        term = " * ".join(text for text, dropped in ((x, v.drop_x), (y, v.drop_y)) if not dropped) or "0"
    else:
        target, absent = matrix_text(work.widths, v.z, work.sums), "0" if v.drop_x and v.drop_y else "1"
        term = f"{absent if v.drop_x else x}{x_mask} (*) {absent if v.drop_y else y}{y_mask}"
    assignment = ("= -" if v.negative else "= ") if v.drop_z else ("-= " if v.negative else "+= ")
    return f"{opcode.name.lower()} {target} {assignment}{term}"


def _forms(opcode: Opcode, dtype: ElementType) -> tuple[Form, Form]:
    """The outer product, and the vector form."""
    name, layout = opcode.name.lower(), OPERANDS | (_HALVES if dtype is ElementType.f32 else {})
    outer = layout | Y_ENABLE | (_WIDE if dtype is ElementType.f16 else {})
    implied = zeros(_HALVES, _WIDE, Y_ENABLE) | {"negative": name.startswith("fms")}
    rest = partial(_meaning, dtype), partial(_text, opcode, dtype), implied
    return Form(name, opcode, outer, {"vector": 0}, *rest), Form(f"{name}_vector", opcode, layout, {"vector": 1}, *rest)


FMA16, FMA16_VECTOR = _forms(Opcode.FMA16, ElementType.f16)
FMS16, FMS16_VECTOR = _forms(Opcode.FMS16, ElementType.f16)
FMA32, FMA32_VECTOR = _forms(Opcode.FMA32, ElementType.f32)
FMS32, FMS32_VECTOR = _forms(Opcode.FMS32, ElementType.f32)
FMA64, FMA64_VECTOR = _forms(Opcode.FMA64, ElementType.f64)
FMS64, FMS64_VECTOR = _forms(Opcode.FMS64, ElementType.f64)
