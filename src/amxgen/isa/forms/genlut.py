"""Declares genlut (opcode 22), which searches a table for each lane, or looks packed indices up in one."""

from dataclasses import replace
from functools import partial

from amxgen.isa.domain import looked_up, packed_bytes, searched
from amxgen.isa.elements import ElementType
from amxgen.isa.form import Field, Form, Values, zeros
from amxgen.isa.instruction import Generation, Opcode
from amxgen.isa.meaning import Kind, Meaning, Pass
from amxgen.isa.state import Widths, X, Y, Z, register, window

SEARCH_MODE = {"f32": 0, "f16": 1, "f64": 2, "i32": 3, "i16": 4, "u32": 5, "u16": 6}
"""`mode` by lane type. A search yields 5-bit indices for 16-bit lanes, and 4-bit ones for wider lanes."""
LOOKUP_MODE = {(2, 4): 7, (2, 2): 8, (2, 1): 9, (4, 8): 10, (4, 4): 11, (4, 2): 12, (4, 1): 13, (5, 2): 14, (5, 1): 15}
"""`mode` by index bits and lane width."""
SEARCHES = {mode: ElementType[lane_type] for lane_type, mode in SEARCH_MODE.items()}
LOOKUPS = {mode: shape for shape, mode in LOOKUP_MODE.items()}


def _searched_type(v: Values) -> ElementType | None:
    return ElementType.bf16 if v.bf16 else SEARCHES.get(v.mode)


def _meaning(v: Values) -> Meaning:
    table, source = register(Y if v.table_y else X, v.table), window(Y if v.from_y else X, v.offset)
    target = register(Z, v.z) if v.to_z else register(Y if v.to_y else X, v.target)
    if dtype := _searched_type(v):
        width, formula = dtype.width, partial(searched, dtype=dtype)
    else:
        index_bits, width = LOOKUPS[v.mode]
        source = source[: packed_bytes(index_bits, width)]
        formula = partial(looked_up, index_bits=index_bits, width=width)
    return Meaning(Kind.GENLUT, [Pass(target, (table, source), formula)], Widths(width, width, width))


def _text(v: Values) -> str:
    target = f"z[{v.z}]" if v.to_z else f"{'xy'[v.to_y]}{v.target}"
    source, table = f"{'xy'[v.from_y]}[{v.offset}]", f"{'xy'[v.table_y]}{v.table}"
    if dtype := _searched_type(v):
        return f"genlut {target} = search({table}, {source}.{dtype})"
    index_bits, width = LOOKUPS[v.mode]
    return f"genlut {target} = {table}[{source}.u{index_bits}]{'' if width == 2 else f'.{8 * width}b'}"


_INPUTS = {
    "offset": Field(0, 9),
    "from_y": Field(10),
    "mode": Field(53, 4),
    "table_y": Field(59),
    "table": Field(60, 3),
}
_TO_XY = _INPUTS | {"target": Field(20, 3), "to_y": Field(25)}
_TO_Z = {"to_z": Field(26)}
_BF16 = {"bf16": Field(30)}
_FLOAT_MODES = {mode for mode, dtype in SEARCHES.items() if dtype.is_float}


def _form(name: str, layout: dict[str, Field], modes: set[int], **fixed: int) -> Form:
    implied = zeros(_TO_Z, _BF16)
    return Form(name, Opcode.GENLUT, layout, fixed, _meaning, _text, implied, when=lambda v: v.mode in modes)


GENLUT_SEARCH = _form("genlut_search", _TO_XY, SEARCHES.keys() - _FLOAT_MODES)
GENLUT_SEARCH_FLOAT = _form("genlut_search_float", _TO_XY, _FLOAT_MODES)
GENLUT_SEARCH_BF16 = replace(
    _form("genlut_search_bf16", _TO_XY | _BF16, _FLOAT_MODES, mode=SEARCH_MODE["f16"], bf16=1), since=Generation.M2
)
GENLUT_LOOKUP = _form("genlut_lookup", _TO_XY | _TO_Z, set(LOOKUPS), to_z=0)
GENLUT_LOOKUP_Z = _form("genlut_lookup_z", _INPUTS | _TO_Z | {"z": Field(20, 6)}, set(LOOKUPS), to_z=1)


def search_form(dtype: ElementType) -> Form:
    return GENLUT_SEARCH_BF16 if dtype is ElementType.bf16 else GENLUT_SEARCH_FLOAT if dtype.is_float else GENLUT_SEARCH
