"""Code as it was written, one line for each executed instruction, with addresses counted from its buffers.

Also which registers are alive at each line, and what that makes of `set`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

from amxgen.codegen.program import CONSTANTS, Access, Instr, Y, Z, members
from amxgen.ir.affine import Affine
from amxgen.ir.storage import BUFFER_ALIGNMENT, VECTOR_BYTES, Source
from amxgen.isa import FORMS, Decoded, Generation, Instruction, Opcode, Pattern, decode
from amxgen.isa.instruction import STORE_OPCODES

_BANK = sum(1 << row for row in range(Z, Z + 64, 2))
_ROWS_PER_OUTER = 4  # an outer product takes as long as this many vector operations


class Line(NamedTuple):
    """The instruction has no address and no bits without a meaning, and is read as an M3 would."""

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

    def with_zeros(self) -> tuple["Written", int]:
        """With a vector of zeros among the constants, and its offset."""
        start = len(self.constants) + -len(self.constants) % BUFFER_ALIGNMENT
        return replace(self, constants=self.constants.ljust(start + VECTOR_BYTES, b"\0")), start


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
    """Without set and clr. With `zeroing`, each set becomes instructions that clear the registers alive after it."""
    if not zeroing:
        return replace(written, lines=[line for line in written.lines if line.instruction.opcode != Opcode.SET_CLR])
    written, zeros = written.with_zeros()
    lines: list[Line] = []
    for line, alive in zip(written.lines, alive_after(written.lines), strict=True):
        if line.instruction == FORMS["set"]():
            lines += _clear(alive, zeros, line.at)
        elif line.instruction.opcode != Opcode.SET_CLR:
            lines.append(line)
    return replace(written, lines=lines)


def _clear(registers: int, zeros: int, at: Source) -> Iterator[Line]:
    for parity in range(2):
        if (registers & _BANK << parity).bit_count() > _ROWS_PER_OUTER:
            registers &= ~(_BANK << parity)
            yield Line(FORMS["mac16"](z=parity, drop_x=1, drop_y=1, drop_z=1), at)
    for register in members(registers):
        if register >= Z:
            yield Line(FORMS["vecint"](z=register - Z, enable=Pattern.ZERO_RESULT), at)
        else:
            yield Line(FORMS["ldy" if register >= Y else "ldx"](register=register % Y), at, CONSTANTS, zeros)
