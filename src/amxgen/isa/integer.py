"""The forms of vecint and matint (opcodes 18 and 20): general integer arithmetic, lane by lane or on all pairs."""

from collections.abc import Iterator
from dataclasses import replace
from enum import IntEnum
from typing import NamedTuple

from amxgen.isa.effects import REGISTER_BYTES, Access, Effects, Kind, Widths, X, Y, register, span, window
from amxgen.isa.form import Field, Form, Values, align, pass_rows, repeated, times
from amxgen.isa.instruction import Generation, Opcode
from amxgen.isa.lanes import (
    LONG_ENABLE,
    EnableMode,
    Pattern,
    enabled_lanes,
    has_pattern,
    lanes_text,
    requantise_text,
    type_text,
)
from amxgen.isa.placement import matrix_bytes, matrix_text, vector_bytes, vector_text


class Operation(IntEnum):
    """The `op` field."""

    MULTIPLY_ADD = 0
    MULTIPLY_SUBTRACT = 1
    SUM_ADD = 2
    SUM_SUBTRACT = 3
    REQUANTISE = 4
    HIGH_ADD = 5
    HIGH_SUBTRACT = 6
    BYTES_MULTIPLY_ADD = 8
    AGREEMENT = 9
    MULTIPLY = 10
    ADD_X = 11
    ADD_Y = 12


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

_HIGH = (Operation.HIGH_ADD, Operation.HIGH_SUBTRACT)
_SHARED = (*range(Operation.REQUANTISE), *_HIGH)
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


class _Input(NamedTuple):
    """How X or Y reaches the arithmetic."""

    file: int
    offset: int
    width: int
    signed: int
    shuffle: int
    index_bits: int
    zeroed: bool
    held: bool
    broadcast: int | None

    @property
    def span(self) -> int:
        return REGISTER_BYTES // self.width * self.index_bits // 8 if self.index_bits else REGISTER_BYTES

    def read(self, table: int, pass_number: int) -> int:
        if self.zeroed:
            return 0
        offset = self.offset + (0 if self.held else pass_number * self.span)
        return window(self.file, offset, span(0, self.span)) | (register(self.file, table) if self.index_bits else 0)

    def text(self, v: Values, z_width: int) -> str:
        if self.zeroed:
            return "0"
        name = "x" if self.file == X else "y"
        text = f"{name}[{self.offset}]"
        if self.index_bits:
            text = f"{name}{v.table}[{text}.u{self.index_bits}]"
        if self.width != 2 or z_width != 2 or v.shift or v.op in _HIGH:  # otherwise the sign makes no difference
            text += f".{type_text(self.signed, self.width)}"
        text += f".zip{1 << self.shuffle}" if self.shuffle else ""
        return text + (f".lane{self.broadcast}" if self.broadcast is not None else ".held" if self.held else "")


def _inputs(v: Values, widths: Widths, *, matrix: bool) -> Iterator[_Input]:
    for is_y, name in enumerate("xy"):
        if matrix:
            zeroed = has_pattern(v, Pattern.ZERO_X, Pattern.ZERO_Y) and v.enable_y == is_y
        else:
            zeroed = has_pattern(v, Pattern(Pattern.ZERO_X + is_y)) or v.variant == Variant.ZERO_X + is_y
        broadcast = 0 if v.variant == Variant.BROADCAST_X + is_y else None
        if is_y and not matrix and v.enable_mode == EnableMode.ONE:
            broadcast = v.enable % (REGISTER_BYTES // widths.y)
        held = v.variant in (Variant.HOLD_X + is_y, Variant.BROADCAST_X + is_y)
        index_bits = 2 << v.index_4_bits if v.indexed and v.index_y == is_y else 0
        signed, shuffle = v[f"{name}_signed"], v[f"{name}_shuffle"]
        yield _Input(Y if is_y else X, v[name], widths[is_y], signed, shuffle, index_bits, zeroed, held, broadcast)


def _requantise_widths(v: Values, *, matrix: bool) -> tuple[int, int]:
    return (2, 2) if matrix and v.widths == 9 else REQUANTISE_WIDTHS.get(v.widths, (2, 2))


def _widths(v: Values, *, matrix: bool) -> Widths:
    if v.op == Operation.REQUANTISE:
        width, _ = _requantise_widths(v, matrix=matrix)
        return Widths(width, width, width)
    if v.op in _HIGH:
        return Widths(2, 2, 2)
    if not matrix:
        return VECTOR_WIDTHS.get(v.widths, Widths(2, 2, 2))
    if v.op == Operation.BYTES_MULTIPLY_ADD or v.bytes:
        return Widths(1, 2, 4) if v.mixed else Widths(1, 1, 4 if v.widths == 10 else 2)
    if v.op == Operation.AGREEMENT and v.widths == 4:
        return Widths(4, 4, 4)
    return Widths(2, 2, 4 if v.widths == 3 else 2)


def _lanes(v: Values, widths: Widths, *, matrix: bool) -> Iterator[range]:
    """The enabled lanes of X, then of Y."""
    for is_y in range(2):
        lanes = REGISTER_BYTES // widths[is_y]
        governed = v.enable_y == is_y if matrix else v.enable_mode != EnableMode.ONE
        yield enabled_lanes(v.enable_mode, v.enable, lanes, long=True) if governed else range(lanes)


def _zero_result(v: Values) -> bool:
    return has_pattern(v, Pattern.ZERO_RESULT) or v.variant == Variant.ZERO_RESULT


def _effects(v: Values, *, matrix: bool) -> Effects:
    widths = _widths(v, matrix=matrix)

    def access(pass_number: int, row: int) -> Access:
        written = (matrix_bytes if matrix else vector_bytes)(widths, row, *_lanes(v, widths, matrix=matrix))
        read = 0 if v.op == Operation.MULTIPLY else written
        if v.op != Operation.REQUANTISE:
            x, y = _inputs(v, widths, matrix=matrix)
            read |= 0 if v.op == Operation.ADD_Y else x.read(v.table, pass_number)
            read |= 0 if v.op == Operation.ADD_X else y.read(v.table, pass_number)
        return Access(0 if _zero_result(v) else read, written)

    passes = (access(*each) for each in enumerate(pass_rows(v)))
    return Effects.of(Kind.OUTER if matrix else Kind.VECTOR, passes, widths)


def _text(v: Values, *, matrix: bool) -> str:
    widths = _widths(v, matrix=matrix)
    x_mask, y_mask = (
        lanes_text(lanes, REGISTER_BYTES // width)
        for lanes, width in zip(_lanes(v, widths, matrix=matrix), widths, strict=False)
    )
    start = f"matint {matrix_text(widths, v.z)}" if matrix else f"vecint{times(v)} {vector_text(widths, v.z)}{x_mask}"
    if _zero_result(v):
        return f"{start} = 0"
    if v.op == Operation.REQUANTISE:
        mask = (x_mask or (y_mask and f" rows{y_mask}")) if matrix else ""
        return f"{start}{mask} = z{requantise_text(v, *_requantise_widths(v, matrix=matrix))}"
    x, y = (one.text(v, widths.z) for one in _inputs(v, widths, matrix=matrix))
    if matrix:
        formula = _FORMULAS[Operation(v.op)].format(x=x + x_mask, y=y + y_mask, times="(*)", plus="(+)")
    else:
        formula = _FORMULAS[Operation(v.op)].format(x=x, y=y, times="*", plus="+")
    shifts = v.shift and v.op not in (*_HIGH, Operation.AGREEMENT)
    return f"{start} {formula}{f' >> {v.shift}' if shifts else ''}"


def _m4_offsets(v: Values) -> dict[str, int]:
    def rounded(one: _Input) -> int:
        if one.index_bits:
            return align(one.offset, min(REGISTER_BYTES, len(pass_rows(v)) * one.span))
        return align(one.offset, REGISTER_BYTES if one.broadcast is None else one.width)

    return dict(zip("xy", map(rounded, _inputs(v, _widths(v, matrix=False), matrix=False)), strict=True))


_COMMON = {**LONG_ENABLE, "widths": Field(42, 4), "indexed": Field(53), "shift": Field(58, 5)}
_INPUTS = {"y": Field(0, 9), "x": Field(10, 9), "y_shuffle": Field(27, 2), "x_shuffle": Field(29, 2)}
_INPUTS |= {"y_signed": Field(26), "x_signed": Field(63)}
_DIRECT = {"op": Field(47, 6), "off": Field(54, 3)}
_INDEXED = {"index_y": Field(47), "index_4_bits": Field(48), "table": Field(49, 3), "off": Field(54, 3)}
_REQUANTISE = {"signed_out": Field(26), "round": Field(29), "saturate": Field(30), "signed_in": Field(63)}


def _form(name: str, layout: dict[str, Field], operations: tuple[int, ...] | None = None, **fixed: int) -> Form:
    matrix = name.startswith("matint")
    rows = {"z": Field(20, 2), "enable_y": Field(25)} if matrix else {"z": Field(20, 6)}
    return Form(
        name,
        Opcode.MATINT if matrix else Opcode.VECINT,
        rows | _COMMON | layout,
        {"indexed": 0, "off": 0} | fixed,
        lambda v: _effects(v, matrix=matrix),
        lambda v: _text(v, matrix=matrix),
        when=lambda v: operations is None or v.op in operations,
    )


def _mixed(form: Form, **fixed: int) -> Form:
    """The M3's product of 8-bit X by 16-bit Y, on a value of `widths` that earlier chips read as 1, 1, 2."""
    return replace(
        form,
        name=f"{form.name}_mixed",
        layout={name: field for name, field in form.layout.items() if name != "z"},
        fixed={**form.fixed, "widths": 12, **fixed},
        effects=lambda v: form.effects(Values(v, mixed=1)),
        text=lambda v: form.text(Values(v, mixed=1)),
        since=Generation.M3,
    )


def _nothing(opcode: Opcode) -> Form:
    """What is left of an opcode's operands once its other forms have been tried."""
    name, effects = opcode.name.lower(), Effects.of(Kind.NOTHING, [Access(0, 0)])
    return Form(f"{name}_nothing", opcode, {"bits": Field(0, 64)}, {}, lambda _: effects, lambda _: f"{name} (nothing)")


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
