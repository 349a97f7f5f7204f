"""Declares vecfp and matfp (opcodes 19 and 21), which do floating-point arithmetic by lane or on all pairs."""

from dataclasses import replace
from functools import partial

from amxgen.isa.elements import ElementType
from amxgen.isa.float_arithmetic import FloatAccumulation, FloatOperation
from amxgen.isa.form import REPETITION, Field, Form, Values, pass_rows, repeated, times, zeros
from amxgen.isa.forms.enables import lanes_text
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
from amxgen.isa.placement import matrix_text, vector_text

_F16, _BF16, _F32, _F64 = ElementType.f16, ElementType.bf16, ElementType.f32, ElementType.f64
FLOAT_WIDTHS = {(_BF16, _BF16): 0, (_BF16, _F32): 1, (_F16, _F16): 2, (_F16, _F32): 3, (_F32, _F32): 4, (_F64, _F64): 7}
"""The `widths` field by the types of the factors and of the sums. Any other value gives f16, as 0 and 1 do on an M1."""
_TYPES = {code: types for types, code in FLOAT_WIDTHS.items()}

_SHARED = (FloatOperation.MULTIPLY_ADD, FloatOperation.MULTIPLY_SUBTRACT, FloatOperation.IF_POSITIVE)
_LANE_WISE = (*_SHARED, FloatOperation.MINIMUM, FloatOperation.MAXIMUM)
_BINARY = (FloatOperation.MULTIPLY, FloatOperation.ADD_X, FloatOperation.ADD_Y)
_FORMULAS = {
    FloatOperation.MULTIPLY_ADD: "+= {x} {times} {y}",
    FloatOperation.MULTIPLY_SUBTRACT: "-= {x} {times} {y}",
    FloatOperation.IF_POSITIVE: "= {y} if {x} > 0",
    FloatOperation.MINIMUM: "= min(z, {x})",
    FloatOperation.MAXIMUM: "= max(z, {x})",
    FloatOperation.MULTIPLY: "= {x} {times} {y}",
    FloatOperation.ADD_X: "+= {x}",
    FloatOperation.ADD_Y: "+= {y}",
}


def _names_bf16(v: Values) -> bool:
    return v.widths < FLOAT_WIDTHS[_F16, _F16]


def _factors_and_sums(v: Values) -> Types:
    return (_F16, _F16) if _names_bf16(v) and not v.has_bf16 else _TYPES.get(v.widths, (_F16, _F16))


def _types(v: Values) -> Types:
    factors, _ = _factors_and_sums(v)
    return factors, factors


def _work(v: Values, number: int, row: int) -> FloatAccumulation:
    op, (x, y) = FloatOperation(v.op), inputs(v, _types(v), number)
    negative, replaces = op is FloatOperation.MULTIPLY_SUBTRACT, op in (op.IF_POSITIVE, op.MULTIPLY)
    return FloatAccumulation(op, negative, x, y, _factors_and_sums(v)[1], row, bool(v.matrix), replaces)


def _meaning(v: Values) -> Meaning:
    works = [_work(v, *each) for each in enumerate(pass_rows(v))]
    passes = [Pass(work.placement.places) if zero_result(v) else work.as_pass for work in works]
    return Meaning(Kind.OUTER if v.matrix else Kind.VECTOR, passes, works[0].widths, floating=True)


def _text(v: Values) -> str:
    work = _work(v, 0, v.z)
    x, y = (input_text(one, v, typed=one.dtype is not work.sums) for one in (work.x, work.y))
    x_mask, y_mask = (lanes_text(one.enabled, one.dtype.lanes) for one in (work.x, work.y))
    if v.matrix:
        start = f"matfp {matrix_text(work.widths, v.z, work.sums)}"
        formula = _FORMULAS[work.op].format(x=x + x_mask, y=y + y_mask, times="(*)")
    else:
        start = f"vecfp{times(v)} {vector_text(work.widths, v.z, work.sums)}{x_mask}"
        formula = _FORMULAS[work.op].format(x=x, y=y, times="*")
    return f"{start} {'= 0' if zero_result(v) else formula}"


_ENABLE = {"enable": Field(32, 5), "enable_mode": Field(38, 3)}
_Y_ENABLE = {"y_enable": Field(58, 5), "y_enable_mode": Field(23, 3)}
_IMPLIED = zeros(_ENABLE, DIRECT, INDEXED, REPETITION, ("variant", "has_bf16"))


def _form(name: str, layout: dict[str, Field], operations: tuple[int, ...] | None = None, **fixed: int) -> Form:
    matrix = name.startswith("matfp")
    rows = {"z": Field(20, 3), **_Y_ENABLE} if matrix else {"z": Field(20, 6)}
    return Form(
        name,
        Opcode.MATFP if matrix else Opcode.VECFP,
        rows | _ENABLE | SELECTORS | WINDOWS | layout,
        {"indexed": 0, "off": 0} | fixed,
        _meaning,
        _text,
        _IMPLIED | {"matrix": matrix, "two_enables": matrix},
        when=None if operations is None else lambda v: v.op in operations,
    )


def _of_m2(form: Form) -> Form:
    return replace(form, implied={**form.implied, "has_bf16": 1}, since=Generation.M2)


def _bf16(form: Form) -> Form:
    def when(v: Values) -> bool:
        return _names_bf16(v) and (form.when is None or form.when(v))

    return replace(_of_m2(form), name=f"{form.name}_bf16", when=when, redefines=True)


def _repeated(form: Form) -> tuple[Form, Form]:
    two, four = (repeated(_of_m2(form), n, partial(m4_offsets, _types), variant=VARIANT) for n in (2, 4))
    return two, four


VECFP = _form("vecfp", DIRECT, _LANE_WISE)
VECFP_BINARY = _of_m2(_form("vecfp_binary", DIRECT, _BINARY))
VECFP_INDEXED = _form("vecfp_indexed", INDEXED, indexed=1)
VECFP_X2, VECFP_X4 = _repeated(_form("vecfp", DIRECT, _LANE_WISE + _BINARY))
VECFP_INDEXED_X2, VECFP_INDEXED_X4 = _repeated(VECFP_INDEXED)
VECFP_BF16, VECFP_INDEXED_BF16 = _bf16(VECFP), _bf16(VECFP_INDEXED)
VECFP_NOTHING = nothing(Opcode.VECFP)

MATFP = _form("matfp", DIRECT, _SHARED)
MATFP_INDEXED = _form("matfp_indexed", INDEXED, indexed=1)
MATFP_BF16, MATFP_INDEXED_BF16 = _bf16(MATFP), _bf16(MATFP_INDEXED)
MATFP_NOTHING = nothing(Opcode.MATFP)
