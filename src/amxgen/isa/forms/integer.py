"""The forms of vecint and matint (opcodes 18 and 20): general integer arithmetic, lane by lane or on all pairs."""

from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from functools import partial

from amxgen.isa.arithmetic import HIGH, Accumulation, Input, Operation
from amxgen.isa.elements import integer_type
from amxgen.isa.form import REPETITION, Field, Form, Values, pass_rows, repeated, times, zeros
from amxgen.isa.forms.enables import (
    LONG_ENABLE,
    EnableMode,
    Pattern,
    enabled_lanes,
    has_pattern,
    lanes_text,
    requantise,
    requantise_text,
)
from amxgen.isa.instruction import Generation, Opcode
from amxgen.isa.meaning import Kind, Meaning, Pass
from amxgen.isa.placement import matrix_placement, matrix_text, vector_placement, vector_text
from amxgen.isa.state import NOWHERE, REGISTER_BYTES, Widths, X, Y, align


class Variant(IntEnum):
    """The `variant` field of a repeated vecint. An offset that is not held moves on after each pass."""

    PLAIN = 0
    ZERO_RESULT = 1
    HOLD_X = 2
    HOLD_Y = 3
    ZERO_X = 4
    ZERO_Y = 5
    BROADCAST_X = 6
    BROADCAST_Y = 7


VECTOR_WIDTHS = {
    3: Widths(2, 2, 4),
    10: Widths(1, 1, 4),
    11: Widths(1, 1, 2),
    12: Widths(1, 2, 4),
    13: Widths(2, 1, 4),
}
"""What vecint's `widths` field selects. Any other value gives 2, 2, 2."""
REQUANTISE_WIDTHS = {3: (4, 2), 4: (4, 4), 9: (1, 1), 10: (4, 1), 11: (2, 1)}
"""The lane width, and the width saturated to, by `widths`. Any other value gives 2, 2, as does 9 in matint."""

_SHARED = (*range(Operation.REQUANTISE), *HIGH)
_BINARY = (Operation.MULTIPLY, Operation.ADD_X, Operation.ADD_Y)
_FORMULAS = {
    Operation.MULTIPLY_ADD: "+= {x} {times} {y}",
    Operation.MULTIPLY_SUBTRACT: "-= {x} {times} {y}",
    Operation.SUM_ADD: "+= {x} {plus} {y}",
    Operation.SUM_SUBTRACT: "-= {x} {plus} {y}",
    Operation.HIGH_ADD: "+= high({x} {times} {y})",
    Operation.HIGH_SUBTRACT: "-= high({x} {times} {y})",
    Operation.BYTES_MULTIPLY_ADD: "+= {x} {times} {y}",
    Operation.AGREEMENT: "+= agree({x}, {y})",
    Operation.MULTIPLY: "= {x} {times} {y}",
    Operation.ADD_X: "+= {x}",
    Operation.ADD_Y: "+= {y}",
}


def _is_held(v: Values, file: int) -> bool:
    return v.variant - (file == Y) in (Variant.HOLD_X, Variant.BROADCAST_X)


def _inputs(v: Values, widths: Widths, pass_number: int = 0) -> Iterator[Input]:
    """X, then Y."""
    for is_y, (name, file) in enumerate((("x", X), ("y", Y))):
        width, lanes = widths[is_y], REGISTER_BYTES // widths[is_y]
        broadcast = 0 if v.variant == Variant.BROADCAST_X + is_y else None
        if v.matrix:
            governed = v.enable_y == is_y
            zeroed = governed and has_pattern(v, Pattern.ZERO_X, Pattern.ZERO_Y)
        else:
            governed = v.enable_mode != EnableMode.ONE
            zeroed = has_pattern(v, Pattern.ZERO_Y if is_y else Pattern.ZERO_X) or v.variant == Variant.ZERO_X + is_y
            broadcast = v.enable % lanes if is_y and not governed else broadcast
        enabled = enabled_lanes(v.enable_mode, v.enable, lanes, long=True) if governed else range(lanes)
        index_bits = 2 << v.index_4_bits if v.indexed and v.index_y == is_y else 0
        dtype, shuffle = integer_type(width, v[f"{name}_signed"]), v[f"{name}_shuffle"]
        one = Input(file, v[name], width, dtype, enabled, zeroed, shuffle, broadcast, index_bits, v.table)
        yield one if not pass_number or _is_held(v, file) else one._replace(offset=one.offset + pass_number * one.span)


def _requantise_widths(v: Values) -> tuple[int, int]:
    return (2, 2) if v.matrix and v.widths == 9 else REQUANTISE_WIDTHS.get(v.widths, (2, 2))


def _widths(v: Values) -> Widths:
    if v.op == Operation.REQUANTISE:
        width, _ = _requantise_widths(v)
        return Widths(width, width, width)
    if v.op in HIGH:
        return Widths(2, 2, 2)
    if not v.matrix:
        return VECTOR_WIDTHS.get(v.widths, Widths(2, 2, 2))
    if v.op == Operation.BYTES_MULTIPLY_ADD or v.bytes:
        return Widths(1, 2, 4) if v.mixed else Widths(1, 1, 4 if v.widths == 10 else 2)
    if v.op == Operation.AGREEMENT and v.widths == 4:
        return Widths(4, 4, 4)
    return Widths(2, 2, 4 if v.widths == 3 else 2)


def _zero_result(v: Values) -> bool:
    return has_pattern(v, Pattern.ZERO_RESULT) or v.variant == Variant.ZERO_RESULT


def _meaning(v: Values) -> Meaning:
    widths, op = _widths(v), Operation(v.op)

    def one_pass(number: int, row: int) -> Pass:
        x, y = _inputs(v, widths, number)
        z = (matrix_placement if v.matrix else vector_placement)(widths, row, x.enabled, y.enabled).places
        if _zero_result(v):
            return Pass(z)
        if op is Operation.REQUANTISE:
            return Pass(z, (z,), partial(requantise, v, _requantise_widths(v)[1], widths.z))
        sums = integer_type(widths.z, True)
        return Accumulation(op, v.shift, x, y, sums, row, bool(v.matrix), op is Operation.MULTIPLY).as_pass

    passes = [one_pass(*each) for each in enumerate(pass_rows(v))]
    return Meaning(Kind.OUTER if v.matrix else Kind.VECTOR, passes, widths)


def _input_text(one: Input, v: Values, z_width: int) -> str:
    if one.zeroed:
        return "0"
    name = "x" if one.file == X else "y"
    text = f"{name}[{one.offset}]"
    if one.index_bits:
        text = f"{name}{one.table}[{text}.u{one.index_bits}]"
    if one.width != 2 or z_width != 2 or v.shift or v.op in HIGH:  # otherwise the sign makes no difference
        text += f".{one.dtype}"
    text += f".zip{1 << one.shuffle}" if one.shuffle else ""
    return text + (f".lane{one.broadcast}" if one.broadcast is not None else ".held" * _is_held(v, one.file))


def _text(v: Values) -> str:
    inputs = list(_inputs(v, widths := _widths(v)))
    x_mask, y_mask = (lanes_text(one.enabled, one.dtype.lanes) for one in inputs)
    start = f"matint {matrix_text(widths, v.z)}" if v.matrix else f"vecint{times(v)} {vector_text(widths, v.z)}{x_mask}"
    if _zero_result(v):
        return f"{start} = 0"
    if v.op == Operation.REQUANTISE:
        mask = (x_mask or (y_mask and f" rows{y_mask}")) if v.matrix else ""
        return f"{start}{mask} = z{requantise_text(v, *_requantise_widths(v))}"
    x, y = (_input_text(one, v, widths.z) for one in inputs)
    if v.matrix:
        formula = _FORMULAS[Operation(v.op)].format(x=x + x_mask, y=y + y_mask, times="(*)", plus="(+)")
    else:
        formula = _FORMULAS[Operation(v.op)].format(x=x, y=y, times="*", plus="+")
    shifts = v.shift and v.op not in (*HIGH, Operation.AGREEMENT)
    return f"{start} {formula}{f' >> {v.shift}' if shifts else ''}"


def _m4_offsets(v: Values) -> dict[str, int]:
    def rounded(one: Input) -> int:
        if one.index_bits:
            return align(one.offset, min(REGISTER_BYTES, len(pass_rows(v)) * one.span))
        return align(one.offset, REGISTER_BYTES if one.broadcast is None else one.width)

    return dict(zip("xy", map(rounded, _inputs(v, _widths(v))), strict=True))


_COMMON = {**LONG_ENABLE, "widths": Field(42, 4), "indexed": Field(53), "shift": Field(58, 5)}
_INPUTS = {"y": Field(0, 9), "x": Field(10, 9), "y_shuffle": Field(27, 2), "x_shuffle": Field(29, 2)}
_INPUTS |= {"y_signed": Field(26), "x_signed": Field(63)}
_DIRECT = {"op": Field(47, 6), "off": Field(54, 3)}
_INDEXED = {"index_y": Field(47), "index_4_bits": Field(48), "table": Field(49, 3), "off": Field(54, 3)}
_REQUANTISE = {"signed_out": Field(26), "round": Field(29), "saturate": Field(30), "signed_in": Field(63)}
_IMPLIED = zeros(_COMMON, _INPUTS, _DIRECT, _INDEXED, REPETITION, ("z", "variant", "bytes", "mixed"))


def _form(name: str, layout: dict[str, Field], operations: tuple[int, ...] | None = None, **fixed: int) -> Form:
    matrix = name.startswith("matint")
    rows = {"z": Field(20, 2), "enable_y": Field(25)} if matrix else {"z": Field(20, 6)}
    return Form(
        name,
        Opcode.MATINT if matrix else Opcode.VECINT,
        rows | _COMMON | layout,
        {"indexed": 0, "off": 0} | fixed,
        _meaning,
        _text,
        _IMPLIED | {"matrix": matrix},
        when=None if operations is None else lambda v: v.op in operations,
    )


def _mixed(form: Form, **fixed: int) -> Form:
    """The M3's product of 8-bit X by 16-bit Y, on a value of `widths` that earlier chips read as 1, 1, 2."""
    return replace(
        form,
        name=f"{form.name}_mixed",
        layout={name: field for name, field in form.layout.items() if name != "z"},
        fixed={**form.fixed, "widths": 12, **fixed},
        implied={**form.implied, "mixed": 1},
        since=Generation.M3,
    )


def _nothing(opcode: Opcode) -> Form:
    """What is left of an opcode's operands once its other forms have been tried."""
    name, meaning = opcode.name.lower(), Meaning(Kind.NOTHING, [Pass(NOWHERE)])
    return Form(f"{name}_nothing", opcode, {"bits": Field(0, 64)}, {}, lambda _: meaning, lambda _: f"{name} (nothing)")


_VARIANT = Field(32, 3)
_ANY_VECINT = _form("vecint", _INPUTS | _DIRECT, _SHARED + _BINARY)

VECINT = _form("vecint", _INPUTS | _DIRECT, _SHARED)
VECINT_BINARY = replace(_form("vecint_binary", _INPUTS | _DIRECT, _BINARY), since=Generation.M2)
VECINT_X2, VECINT_X4 = (repeated(_ANY_VECINT, n, _m4_offsets, variant=_VARIANT) for n in (2, 4))
VECINT_INDEXED = _form("vecint_indexed", _INPUTS | _INDEXED, indexed=1)
VECINT_INDEXED_X2, VECINT_INDEXED_X4 = (repeated(VECINT_INDEXED, n, _m4_offsets, variant=_VARIANT) for n in (2, 4))
VECINT_REQUANTISE = _form("vecint_requantise", _REQUANTISE | _DIRECT, op=Operation.REQUANTISE)
VECINT_REQUANTISE_X2, VECINT_REQUANTISE_X4 = (repeated(VECINT_REQUANTISE, n, variant=_VARIANT) for n in (2, 4))
VECINT_NOTHING = _nothing(Opcode.VECINT)

MATINT = _form("matint", _INPUTS | _DIRECT, (*_SHARED, Operation.BYTES_MULTIPLY_ADD, Operation.AGREEMENT))
MATINT_MIXED = _mixed(MATINT, op=Operation.BYTES_MULTIPLY_ADD)
MATINT_INDEXED = _form("matint_indexed", _INPUTS | _INDEXED | {"bytes": Field(54), "off": Field(55, 2)}, indexed=1)
MATINT_INDEXED_MIXED = _mixed(MATINT_INDEXED, bytes=1)
MATINT_REQUANTISE = _form("matint_requantise", _REQUANTISE | _DIRECT, op=Operation.REQUANTISE)
MATINT_NOTHING = _nothing(Opcode.MATINT)
