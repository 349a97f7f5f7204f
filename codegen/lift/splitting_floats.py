"""Replaces the floating-point forms that the M2 added by instructions of the M1 that give the same bits."""

from collections.abc import Iterator

import numpy as np

from amxgen.codegen.lift.pieces import Piece, enable_for, exchange, has_enable, written_lanes
from amxgen.codegen.program import CONSTANTS, SCRATCH
from amxgen.isa import (
    FLOAT_WIDTHS,
    FORMS,
    RING_BYTES,
    Decoded,
    ElementType,
    EnableMode,
    FloatOperation,
    Pattern,
    UnsupportedInstruction,
    Variant,
    floats,
)
from amxgen.isa.float_arithmetic import EXTREMES, FloatAccumulation
from amxgen.isa.form import pass_rows
from amxgen.isa.forms.front_end import inputs

_TYPES = {code: types for types, code in FLOAT_WIDTHS.items()}
_BINARY = (FloatOperation.MULTIPLY, FloatOperation.ADD_X, FloatOperation.ADD_Y)
_ENABLES: dict[Variant, dict[str, int]] = {
    Variant.ZERO_RESULT: {"enable": Pattern.ZERO_RESULT},
    Variant.ZERO_X: {"enable": Pattern.ZERO_X},
    Variant.ZERO_Y: {"enable": Pattern.ZERO_Y},
    Variant.BROADCAST_X: {"enable_mode": EnableMode.ONE},
    Variant.BROADCAST_Y: {"enable_mode": EnableMode.ONE},
}
_FROM_M1 = "; if the code is for an M1, which reads this operand otherwise, give --from m1"


def float_replacement(decoded: Decoded) -> Iterator[Piece]:
    """Splits a vecfp or matfp with several passes, or replaces a single-pass form that the M1 lacks."""
    if decoded.effects.passes > 1:
        return _passes(decoded)
    if "round" in decoded.form.name:
        raise UnsupportedInstruction("narrows f32, which no chip before the M2 can do")
    if decoded.form is not FORMS["vecfp_binary"] or _factors(decoded) is ElementType.bf16:
        raise UnsupportedInstruction(f"works on bf16, which no chip before the M2 has{_FROM_M1}")
    return _binary(decoded)


def _factors(decoded: Decoded) -> ElementType:
    return _TYPES.get(decoded.fields["widths"], (ElementType.f16,))[0]


def _passes(decoded: Decoded) -> Iterator[Piece]:
    v, dtype = decoded.values, _factors(decoded)
    form = FORMS["vecfp_indexed" if v.indexed else "vecfp_binary" if v.op in _BINARY else "vecfp"]
    shared = {name: value for name, value in decoded.fields.items() if name in form.fields}
    shared |= _ENABLES.get(Variant(v.variant), {})
    members = [
        shared | {name: one.offset % RING_BYTES for name, one in zip("xy", inputs(v, (dtype, dtype), n), strict=True)}
        for n in range(decoded.effects.passes)
    ]
    around: list[Piece] = []
    if v.variant == Variant.BROADCAST_X and v.op != FloatOperation.ADD_Y:
        if v.op in (FloatOperation.IF_POSITIVE, *EXTREMES):
            raise UnsupportedInstruction("compares with one lane of X, which no chip before the M2 can do")
        # A single vecfp broadcasts only from Y, so the two files change places for a while. x·y is y·x, to the bit.
        members = list(map(_mirrored, members))
        around = list(exchange(sorted({*decoded.effects.reads.x, *decoded.effects.reads.y})))
    elif v.variant == Variant.BROADCAST_X:
        members = [fields | {"enable_mode": EnableMode.PATTERN} for fields in members]
    yield from around
    yield from (Piece(form(**fields | {"z": z})) for fields, z in zip(members, pass_rows(v), strict=True))
    yield from around


def _mirrored(fields: dict[str, int]) -> dict[str, int]:
    mirrored = dict(fields)
    for x, y in ("x", "y"), ("x_shuffle", "y_shuffle"):
        mirrored[x], mirrored[y] = fields[y], fields[x]
    if fields.get("op") == FloatOperation.ADD_X:
        mirrored["op"] = FloatOperation.ADD_Y
    return mirrored | ({"index_y": 1 - fields["index_y"]} if "index_y" in fields else {})


def _binary(decoded: Decoded) -> Iterator[Piece]:
    """z = x·y is −0 + x·y, and z + x is z + x·1. Zeros would not do: +0 loses the sign of a product that is −0."""
    fields, work = dict(decoded.fields), decoded.meaning.passes[0].formula
    fused = fields | {"op": FloatOperation.MULTIPLY_ADD}
    if not isinstance(work, FloatAccumulation):  # it clears its lanes
        yield Piece(FORMS["vecfp"](**fused))
        return
    dtype, dropped = work.x.dtype, {work.op.MULTIPLY: "z", work.op.ADD_X: "y", work.op.ADD_Y: "x"}[work.op]
    if not work.x.enabled:
        return
    used = [one for name, one in (("x", work.x), ("y", work.y)) if name != dropped]
    if dtype is work.sums and not any(one.zeroed or one.shuffle or one.broadcast is not None for one in used):
        places = {name: fields[name] for name in "xyz"} | {f"drop_{dropped}": 1}
        yield Piece(FORMS[f"fma{dtype.bits}_vector"](**places, **_x_enable(work.x.enabled, dtype)))
    elif dropped == "z":
        for row in decoded.effects.writes.z:
            enable = _x_enable(written_lanes(decoded, row), work.sums)
            yield Piece(FORMS[f"fms{work.sums.bits}_vector"](z=row, drop_x=1, drop_y=1, drop_z=1, **enable))
        yield Piece(FORMS["vecfp"](**fused))
    else:
        if has_enable(fields, Pattern.ZERO_X if dropped == "x" else Pattern.ZERO_Y):
            fused["enable"] = Pattern.ALL
        yield Piece(FORMS[f"st{dropped}"](), SCRATCH)
        yield Piece(FORMS[f"ld{dropped}"](), CONSTANTS, content=floats.encoded(np.ones(dtype.lanes), dtype).tobytes())
        yield Piece(FORMS["vecfp"](**fused | {dropped: 0}))
        yield Piece(FORMS[f"ld{dropped}"](), SCRATCH)


def _x_enable(lanes: range | list[int], dtype: ElementType) -> dict[str, int]:
    return {f"x_{name}": value for name, value in enable_for(lanes, dtype.lanes).items()}
