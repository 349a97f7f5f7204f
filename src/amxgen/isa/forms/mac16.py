"""Declares mac16 (opcode 14), a signed 16-bit multiply-accumulate that works as an outer product or lane by lane."""

from amxgen.isa.arithmetic import Accumulation, Input, Operation
from amxgen.isa.elements import integer_type
from amxgen.isa.form import Field, Form, Values, zeros
from amxgen.isa.forms.enables import enabled_lanes, lanes_text
from amxgen.isa.instruction import Opcode
from amxgen.isa.meaning import Kind, Meaning
from amxgen.isa.placement import matrix_text, vector_text
from amxgen.isa.state import Widths, X, Y

_LANES = 32
OPERANDS = {
    "y": Field(0, 9),
    "x": Field(10, 9),
    "z": Field(20, 6),
    "drop_z": Field(27),
    "drop_y": Field(28),
    "drop_x": Field(29),
    "x_enable": Field(41, 5),
    "x_enable_mode": Field(46, 2),
    "vector": Field(63),
}
"""fma and fms have these fields too, and those of Y_ENABLE."""
Y_ENABLE = {"y_enable": Field(32, 5), "y_enable_mode": Field(37, 2)}
_COMMON = OPERANDS | {"shift": Field(55, 5), "y_bytes": Field(60), "x_bytes": Field(61)}


def _lanes(v: Values) -> tuple[range, range]:
    return (
        enabled_lanes(v.x_enable_mode, v.x_enable, _LANES, long=False),
        enabled_lanes(v.y_enable_mode, v.y_enable, _LANES, long=False),
    )


def _lane_widths(v: Values) -> Widths:
    return Widths(2, 2, 4 if v.wide else 2)


def _meaning(v: Values) -> Meaning:
    x_lanes, y_lanes = _lanes(v)
    x = Input(X, v.x, 2, integer_type(2 - v.x_bytes, True), x_lanes, zeroed=bool(v.drop_x))
    y = Input(Y, v.y, 2, integer_type(2 - v.y_bytes, True), y_lanes, zeroed=bool(v.drop_y))
    op = Operation.ADD_Y if v.drop_x else Operation.ADD_X if v.drop_y else Operation.MULTIPLY_ADD
    work = Accumulation(op, v.shift, x, y, integer_type(_lane_widths(v).z, True), v.z, not v.vector, bool(v.drop_z))
    widths = Widths(x.dtype.width, y.dtype.width, work.sums.width)
    return Meaning(Kind.VECTOR if v.vector else Kind.OUTER, [work.as_pass], widths)


def _text(v: Values) -> str:
    x_mask, y_mask = (lanes_text(lanes, _LANES) for lanes in _lanes(v))
    x = f"x[{v.x}]{'.i8' if v.x_bytes else ''}"
    y = f"y[{v.y}]{'.i8' if v.y_bytes else ''}"
    if v.vector:
        target = vector_text(_lane_widths(v), v.z) + x_mask
        term = " * ".join(text for text, dropped in ((x, v.drop_x), (y, v.drop_y)) if not dropped) or "0"
    else:
        target = matrix_text(_lane_widths(v), v.z)
        absent = "0" if v.drop_x and v.drop_y else "1"
        term = f"{absent if v.drop_x else x}{x_mask} (*) {absent if v.drop_y else y}{y_mask}"
    return f"mac16 {target} {'=' if v.drop_z else '+='} {term}{f' >> {v.shift}' if v.shift else ''}"


_OUTER = Y_ENABLE | {"wide": Field(62)}
MAC16 = Form("mac16", Opcode.MAC16, _COMMON | _OUTER, {"vector": 0}, _meaning, _text)
MAC16_VECTOR = Form("mac16_vector", Opcode.MAC16, _COMMON, {"vector": 1}, _meaning, _text, zeros(_OUTER))
