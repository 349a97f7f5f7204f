"""Declares vecint and matint (opcodes 18 and 20), which do integer arithmetic by lane or on all pairs."""

from dataclasses import replace
from functools import partial

from amxgen.isa.arithmetic import HIGH, Accumulation, Operation
from amxgen.isa.elements import integer_type
from amxgen.isa.form import REPETITION, Field, Form, Values, pass_rows, repeated, times, zeros
from amxgen.isa.forms.enables import LONG_ENABLE, lanes_text, requantise, requantise_text
from amxgen.isa.forms.front_end import (
    DIRECT,
    INDEXED,
    SELECTORS,
    VARIANT,
    WINDOWS,
    Types,
    input_text,
    inputs,
    m4_offsets,
    nothing,
    zero_result,
)
from amxgen.isa.instruction import Generation, Opcode
from amxgen.isa.meaning import Kind, Meaning, Pass
from amxgen.isa.placement import matrix_placement, matrix_text, vector_placement, vector_text
from amxgen.isa.state import Widths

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


def _types(v: Values) -> Types:
    x, y, _ = _widths(v)
    return integer_type(x, v.x_signed), integer_type(y, v.y_signed)


def _meaning(v: Values) -> Meaning:
    widths, op = _widths(v), Operation(v.op)

    def one_pass(number: int, row: int) -> Pass:
        x, y = inputs(v, _types(v), number)
        z = (matrix_placement if v.matrix else vector_placement)(widths, row, x.enabled, y.enabled).places
        if zero_result(v):
            return Pass(z)
        if op is Operation.REQUANTISE:
            return Pass(z, (z,), partial(requantise, v, _requantise_widths(v)[1], widths.z))
        sums = integer_type(widths.z, True)
        return Accumulation(op, v.shift, x, y, sums, row, bool(v.matrix), op is Operation.MULTIPLY).as_pass

    passes = [one_pass(*each) for each in enumerate(pass_rows(v))]
    return Meaning(Kind.OUTER if v.matrix else Kind.VECTOR, passes, widths)


def _text(v: Values) -> str:
    widths, sides = _widths(v), list(inputs(v, _types(v)))
    x_mask, y_mask = (lanes_text(one.enabled, one.dtype.lanes) for one in sides)
    start = f"matint {matrix_text(widths, v.z)}" if v.matrix else f"vecint{times(v)} {vector_text(widths, v.z)}{x_mask}"
    if zero_result(v):
        return f"{start} = 0"
    if v.op == Operation.REQUANTISE:
        mask = (x_mask or (y_mask and f" rows{y_mask}")) if v.matrix else ""
        return f"{start}{mask} = z{requantise_text(v, *_requantise_widths(v))}"
    signs_count = widths.z != 2 or bool(v.shift) or v.op in HIGH
    x, y = (input_text(one, v, typed=signs_count or one.width != 2) for one in sides)
    if v.matrix:
        formula = _FORMULAS[Operation(v.op)].format(x=x + x_mask, y=y + y_mask, times="(*)", plus="(+)")
    else:
        formula = _FORMULAS[Operation(v.op)].format(x=x, y=y, times="*", plus="+")
    shifts = v.shift and v.op not in (*HIGH, Operation.AGREEMENT)
    return f"{start} {formula}{f' >> {v.shift}' if shifts else ''}"


_COMMON = {**LONG_ENABLE, **SELECTORS, "shift": Field(58, 5)}
_INPUTS = WINDOWS | {"y_signed": Field(26), "x_signed": Field(63)}
_REQUANTISE = {"signed_out": Field(26), "round": Field(29), "saturate": Field(30), "signed_in": Field(63)}
_IMPLIED = zeros(_COMMON, _INPUTS, DIRECT, INDEXED, REPETITION, ("z", "variant", "bytes", "mixed", "two_enables"))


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


_ON_M4 = partial(m4_offsets, _types)
_ANY_VECINT = _form("vecint", _INPUTS | DIRECT, _SHARED + _BINARY)

VECINT = _form("vecint", _INPUTS | DIRECT, _SHARED)
VECINT_BINARY = replace(_form("vecint_binary", _INPUTS | DIRECT, _BINARY), since=Generation.M2)
VECINT_X2, VECINT_X4 = (repeated(_ANY_VECINT, n, _ON_M4, variant=VARIANT) for n in (2, 4))
VECINT_INDEXED = _form("vecint_indexed", _INPUTS | INDEXED, indexed=1)
VECINT_INDEXED_X2, VECINT_INDEXED_X4 = (repeated(VECINT_INDEXED, n, _ON_M4, variant=VARIANT) for n in (2, 4))
VECINT_REQUANTISE = _form("vecint_requantise", _REQUANTISE | DIRECT, op=Operation.REQUANTISE)
VECINT_REQUANTISE_X2, VECINT_REQUANTISE_X4 = (repeated(VECINT_REQUANTISE, n, variant=VARIANT) for n in (2, 4))
VECINT_NOTHING = nothing(Opcode.VECINT)

MATINT = _form("matint", _INPUTS | DIRECT, (*_SHARED, Operation.BYTES_MULTIPLY_ADD, Operation.AGREEMENT))
MATINT_MIXED = _mixed(MATINT, op=Operation.BYTES_MULTIPLY_ADD)
MATINT_INDEXED = _form("matint_indexed", _INPUTS | INDEXED | {"bytes": Field(54), "off": Field(55, 2)}, indexed=1)
MATINT_INDEXED_MIXED = _mixed(MATINT_INDEXED, bytes=1)
MATINT_REQUANTISE = _form("matint_requantise", _REQUANTISE | DIRECT, op=Operation.REQUANTISE)
MATINT_NOTHING = nothing(Opcode.MATINT)
