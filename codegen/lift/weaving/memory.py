"""Removes the dependencies through scratch that would keep independent work in its original order."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from math import gcd

from amxgen.codegen.lift.original import Original, without_dead
from amxgen.codegen.lift.written import Line, Written, registers_of
from amxgen.codegen.program import SCRATCH, XY, members
from amxgen.ir.storage import SCRATCH_LIMIT, VECTOR_BYTES
from amxgen.isa import Opcode
from amxgen.isa.instruction import STORE_OPCODES

Cell = tuple[str, int]


class Cells:
    """Cuts the memory that is stored to into the largest pieces that every access takes whole."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._sizes = {line.pointer: VECTOR_BYTES for line in lines if line.instruction.opcode in STORE_OPCODES}
        for line in lines:
            if line.pointer in self._sizes:
                self._sizes[line.pointer] = gcd(self._sizes[line.pointer], line.offset)

    def of(self, line: Line) -> list[Cell]:
        if not line.pointer or not (size := self._sizes.get(line.pointer)):
            return []
        return [(line.pointer, offset) for offset in range(line.offset, line.offset + VECTOR_BYTES, size)]


def without_staging(written: Written) -> Written:
    """Stores a vector directly where it was only copied through scratch. Each line must have one pass."""
    lines, cells = written.lines, Cells(written.lines)
    stored, touched = dict[Cell, int](), dict[Cell, int]()
    reloaded: dict[int, int] = {}  # by register: the store to scratch whose vector it holds
    result = [[line] for line in lines]
    for position, line in enumerate(lines):
        own, opcode, access = cells.of(line), line.instruction.opcode, registers_of(line.instruction)
        if opcode in (Opcode.STX, Opcode.STY) and line.pointer != SCRATCH:
            first = reloaded.get(members(access.reads)[0])
            if first is not None and all(touched.get(cell, -1) < first for cell in own):
                result[first].append(lines[first]._replace(pointer=line.pointer, offset=line.offset))
                result[position].clear()
        for register in members(access.writes & XY):
            reloaded.pop(register, None)
        if opcode in (Opcode.LDX, Opcode.LDY) and line.pointer == SCRATCH and own:
            first = stored.get(own[0])
            if first is not None and all(stored.get(cell) == first for cell in own):
                reloaded[members(access.writes)[0]] = first
        touched |= dict.fromkeys(own, position)
        if opcode in STORE_OPCODES:
            stored |= dict.fromkeys(own, position)
    steps = without_dead(Original([line for some in result for line in some], b"", written.scratch_bytes, ()))
    return replace(written, lines=[step for step in steps if isinstance(step, Line)])


def with_scratch_in_turns(written: Written, copies: int | None) -> Written | None:
    """Makes each reused vector of scratch rotate through `copies` places. With None, every store gets a new place.

    Returns None if no vector is reused, or if scratch has no room.
    """
    used = [line for line in written.lines if line.pointer == SCRATCH]
    totals = Counter(line.offset for line in used if line.instruction.opcode in STORE_OPCODES)
    offsets = sorted({line.offset for line in used})
    overlapping = {one for pair in pairwise(offsets) if pair[1] - pair[0] < VECTOR_BYTES for one in pair}
    turning = [one for one in offsets if totals[one] > 1 and one not in overlapping]
    if not (places := {offset: VECTOR_BYTES * number for number, offset in enumerate(turning)}):
        return None
    copies, size = copies or max(totals.values()), VECTOR_BYTES * (len(places) + len(places) % 2)
    if (scratch_bytes := written.scratch_bytes + copies * size) > SCRATCH_LIMIT:
        return None
    lines, counts = [], Counter[int]()
    for line in written.lines:
        if line.pointer == SCRATCH and line.offset in places:
            counts[line.offset] += line.instruction.opcode in STORE_OPCODES
            copy = (counts[line.offset] - 1) % copies
            lines.append(line._replace(offset=written.scratch_bytes + copy * size + places[line.offset]))
        else:
            lines.append(line)
    return Written(lines, written.constants, scratch_bytes)
