"""Declares set and clr, which turn AMX on and off (opcode 17), and the loads and stores (opcodes 0..7)."""

import numpy as np

from amxgen.isa.form import Field, Form, Values
from amxgen.isa.instruction import Generation, Opcode
from amxgen.isa.meaning import LOADS, Kind, Meaning, Pass, copy
from amxgen.isa.state import NOWHERE, STATE_BYTES, Z_ROWS, Places, X, Y, Z, register, z_lanes

ADDRESS = Field(0, 56)
_SELECTORS = {"several": Field(62), "four": Field(60), "strided": Field(61)}
_TARGETS = {
    Opcode.LDX: (X, Kind.LOAD_XY),
    Opcode.LDY: (Y, Kind.LOAD_XY),
    Opcode.STX: (X, Kind.STORE_XY),
    Opcode.STY: (Y, Kind.STORE_XY),
    Opcode.LDZ: (Z, Kind.LOAD_Z),
    Opcode.STZ: (Z, Kind.STORE_Z),
    Opcode.LDZI: (Z, Kind.LOAD_Z),
    Opcode.STZI: (Z, Kind.STORE_Z),
}


def _meaning(kind: Kind, blocks: list[Places]) -> Meaning:
    return Meaning(kind, [Pass(one, (), copy) if kind in LOADS else Pass(NOWHERE, (one,), copy) for one in blocks])


def _address_text(v: Values) -> str:
    # Code that adds a pointer at run time declares the address as 0.
    return f", [{v.address:#x}]" if v.address else ""


def _transfer(opcode: Opcode, count: int = 1, stride: int = 1) -> Form:
    """Block t of memory pairs with register `register + t * stride`."""
    file, kind = _TARGETS[opcode]
    mnemonic, registers = opcode.name.lower(), Z_ROWS if file == Z else 8
    fixed = {"several": int(count > 1)} | ({"four": 1} if count == 4 else {}) | ({"strided": 1} if stride > 1 else {})

    def numbers(v: Values) -> list[int]:
        return [(v.register + t * stride) % registers for t in range(count)]

    return Form(
        mnemonic + (f"_x{count}" if count > 1 else "") + ("_strided" if stride > 1 else ""),
        opcode,
        {"address": ADDRESS, "register": Field(56, 6 if file == Z else 3)} | {name: _SELECTORS[name] for name in fixed},
        fixed,
        lambda v: _meaning(kind, [register(file, n) for n in numbers(v)]),
        lambda v: f"{mnemonic} {','.join(f'{mnemonic[-1]}{n}' for n in numbers(v))}{_address_text(v)}",
        since=Generation.M3 if stride > 1 else Generation.M2 if count == 4 else Generation.M1,
    )


def _interleaved(opcode: Opcode) -> Form:
    """Sixteen 32-bit words alternate between one half of row 2·pair and the same half of the next row."""
    mnemonic, kind, words = opcode.name.lower(), _TARGETS[opcode][1], np.arange(16)
    return Form(
        mnemonic,
        opcode,
        {"address": ADDRESS, "half": Field(56), "pair": Field(57, 5)},
        {},
        lambda v: _meaning(kind, [z_lanes(2 * v.pair + words % 2, 8 * v.half + words // 2, 4).ravel()]),
        lambda v: f"{mnemonic} z{2 * v.pair},z{2 * v.pair + 1} {'high' if v.half else 'low'}{_address_text(v)}",
    )


def _switch(kind: Kind, immediate: int, zeroed: Places) -> Form:
    meaning = Meaning(kind, [Pass(zeroed)])
    layout = {"immediate": Field(0, 64)}
    return Form(kind.value, Opcode.SET_CLR, layout, {"immediate": immediate}, lambda _: meaning, lambda _: kind.value)


SET = _switch(Kind.SET, 0, np.arange(STATE_BYTES))
CLR = _switch(Kind.CLR, 1, NOWHERE)

LDX, LDY = _transfer(Opcode.LDX), _transfer(Opcode.LDY)
LDX_X2, LDY_X2 = _transfer(Opcode.LDX, 2), _transfer(Opcode.LDY, 2)
LDX_X4, LDY_X4 = _transfer(Opcode.LDX, 4), _transfer(Opcode.LDY, 4)
LDX_X2_STRIDED, LDY_X2_STRIDED = _transfer(Opcode.LDX, 2, stride=4), _transfer(Opcode.LDY, 2, stride=4)
LDX_X4_STRIDED, LDY_X4_STRIDED = _transfer(Opcode.LDX, 4, stride=2), _transfer(Opcode.LDY, 4, stride=2)
STX, STY = _transfer(Opcode.STX), _transfer(Opcode.STY)
STX_X2, STY_X2 = _transfer(Opcode.STX, 2), _transfer(Opcode.STY, 2)
LDZ, STZ = _transfer(Opcode.LDZ), _transfer(Opcode.STZ)
LDZ_X2, STZ_X2 = _transfer(Opcode.LDZ, 2), _transfer(Opcode.STZ, 2)
LDZI, STZI = _interleaved(Opcode.LDZI), _interleaved(Opcode.STZI)
