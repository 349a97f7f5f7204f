"""Represents hand-written code as one line for each executed instruction, with addresses relative to its buffers.

It also works out which registers are live at each line, and from that what a `set` has to clear.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from amxgen.codegen.program import CONSTANTS, Access, Instr, Y, Z, members
from amxgen.ir.affine import Affine
from amxgen.ir.storage import BUFFER_ALIGNMENT, VECTOR_BYTES, Source
from amxgen.isa import FORMS, Z_ROWS, Decoded, Generation, Instruction, Kind, Opcode, Pattern, decode
from amxgen.isa.instruction import STORE_OPCODES

_ROWS_PER_OUTER = 4  # an outer product takes as long as this many vector operations


class Line(NamedTuple):
    """The operand has no address and no ignored bits. It is decoded as on an M3."""

    instruction: Instruction
    at: Source
    pointer: str | None = None
    offset: int = 0

    @property
    def decoded(self) -> Decoded:
        return decode(self.instruction, Generation.M3)


@dataclass(frozen=True)
class Written:
    lines: Sequence[Line]
    constants: bytes
    scratch_bytes: int

    def with_constant(self, content: bytes) -> tuple["Written", int]:
        """Adds a vector to the constants. Returns the new code, and the vector's offset."""
        start = len(self.constants) + -len(self.constants) % BUFFER_ALIGNMENT
        return replace(self, constants=self.constants.ljust(start, b"\0") + content), start


@lru_cache(maxsize=1 << 15)
def registers_of(instruction: Instruction) -> Access:
    return Instr(instruction.opcode, Affine(instruction.operand), None, Source("", 0)).access


def alive_before(line: Line, alive: int) -> int:
    """The registers whose contents can still reach a store, given those that can after the line."""
    reads, writes, _, _ = registers_of(line.instruction)
    if not (writes & alive or line.instruction.opcode in STORE_OPCODES):
        return alive
    accumulated = (reads & writes) >> Z << Z  # each such row feeds only itself
    return alive & (~writes | accumulated) | reads & ~accumulated


def alive_after(lines: Sequence[Line]) -> list[int]:
    """For each line, the registers that are alive after it."""
    alive, result = 0, []
    for line in reversed(lines):
        result.append(alive)
        alive = alive_before(line, alive)
    return result[::-1]


def without_switches(written: Written, *, zeroing: bool) -> Written:
    """Removes set and clr. With `zeroing`, each set becomes instructions that clear the registers live after it."""
    if not zeroing:
        return replace(written, lines=[line for line in written.lines if line.instruction.opcode != Opcode.SET_CLR])
    written, zeros = written.with_constant(bytes(VECTOR_BYTES))
    tile_width = _float_tile_width(written.lines)
    lines: list[Line] = []
    for line, alive in zip(written.lines, alive_after(written.lines), strict=True):
        if line.instruction == FORMS["set"]():
            lines += _clear(alive, zeros, tile_width, line.at)
        elif line.instruction.opcode != Opcode.SET_CLR:
            lines.append(line)
    return replace(written, lines=lines)


def _float_tile_width(lines: Sequence[Line]) -> int | None:
    """The width in bytes of the factors of the first floating-point outer product."""
    effects = (decode(one, Generation.M3).effects for one in dict.fromkeys(line.instruction for line in lines))
    return next((one.widths.x for one in effects if one.floating and one.kind is Kind.OUTER), None)


def _clear(registers: int, zeros: int, float_tile_width: int | None, at: Source) -> Iterator[Line]:
    """Floating-point tiles are cleared one by one, so that each can move to other rows. The bits of +0 are zeros."""
    form, stride = (FORMS[f"fma{8 * float_tile_width}"], float_tile_width) if float_tile_width else (FORMS["mac16"], 2)
    for first in range(stride):
        bank = sum(1 << row for row in range(Z + first, Z + Z_ROWS, stride))
        if (registers & bank).bit_count() > _ROWS_PER_OUTER:
            registers &= ~bank
            yield Line(form(z=first, drop_x=1, drop_y=1, drop_z=1), at)
    for register in members(registers):
        if register >= Z:
            yield Line(FORMS["vecint"](z=register - Z, enable=Pattern.ZERO_RESULT), at)
        else:
            yield Line(FORMS["ldy" if register >= Y else "ldx"](register=register % Y), at, CONSTANTS, zeros)
