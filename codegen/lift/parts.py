"""Cuts the original code into parts that each become one kernel, at the places where the core computes.

It is also cut where one kernel would need too many buffers. The parts share one more buffer, the state. It holds the
original's scratch, and the registers that are alive across a cut.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from operator import or_
from typing import NamedTuple

from amxgen.codegen.lift.core.steps import CoreStep
from amxgen.codegen.lift.original import Original
from amxgen.codegen.lift.splitting import split_for
from amxgen.codegen.lift.written import Line, Written, alive_before, registers_of
from amxgen.codegen.program import CONSTANTS, REGISTER_COUNT, SCRATCH, Y, Z, members
from amxgen.dsl.builder import MAX_ARGUMENTS
from amxgen.errors import InputError
from amxgen.ir.storage import SLACK_BYTES, VECTOR_BYTES, Buffer, Source
from amxgen.isa import FORMS, ElementType, Generation, Opcode
from amxgen.isa.instruction import STORE_OPCODES

STATE = "amx_state"
PART_LIMIT = 12


class Part(NamedTuple):
    written: Written
    buffers: tuple[Buffer, ...]


class CoreWork(NamedTuple):
    steps: Sequence[CoreStep]


@dataclass(frozen=True)
class Cut:
    stages: Sequence[Part | CoreWork]
    state_bytes: int

    @property
    def parts(self) -> list[Part]:
        return [stage for stage in self.stages if isinstance(stage, Part)]


def cut(original: Original, at: Source) -> Cut:
    lines = original.lines
    if len(lines) == len(original.steps) and len(original.buffers) <= MAX_ARGUMENTS:
        return Cut([_part(Written(lines, original.constants, original.scratch_bytes), original.buffers)], 0)
    state_bytes = original.scratch_bytes + VECTOR_BYTES * REGISTER_COUNT
    state = Buffer(STATE, "inout", ElementType.u16, (state_bytes // 2,), 16, at)
    # What one part leaves in the slack of a buffer, the next may read.
    buffers = [
        *(replace(one, shape=(one.shape[0] + SLACK_BYTES // one.dtype.width,)) for one in original.buffers),
        state,
    ]
    stages, alive = list[Part | CoreWork](), 0
    for piece in reversed(_within_limit(list(_pieces(original.steps)))):
        if isinstance(piece, CoreWork):
            stages.append(piece)
            continue
        changed = reduce(or_, (registers_of(line.instruction).writes for line in piece))
        body = [*piece, *_transfers("st", alive & changed, original.scratch_bytes, piece[-1].at)]
        needed = reduce(lambda later, line: alive_before(line, later), reversed(body), 0)
        body[:0] = _transfers("ld", needed, original.scratch_bytes, piece[0].at)
        alive = alive & ~changed | needed
        if used := _used(buffers, body):
            stages.append(_part(Written(body, original.constants, 0), used))
    return Cut(stages[::-1], state_bytes)


def _part(written: Written, buffers: tuple[Buffer, ...]) -> Part:
    # A pair may be aligned where a buffer lay, and not from its start; such pairs are split.
    return Part(split_for(written, Generation.M3), buffers)


def _pieces(steps: Sequence[Line | CoreStep]) -> Iterator[list[Line] | CoreWork]:
    piece, pointers = list[Line](), {None, CONSTANTS, STATE}
    for is_core, group in groupby(map(_in_state, steps), key=lambda step: isinstance(step, CoreStep)):
        if is_core:
            if any(line.instruction.opcode != Opcode.SET_CLR for line in piece):  # a set alone waits for its part
                yield piece
                piece, pointers = [], {None, CONSTANTS, STATE}
            yield CoreWork([step for step in group if isinstance(step, CoreStep)])
        for line in (step for step in group if isinstance(step, Line)):
            if len(pointers | {line.pointer}) > MAX_ARGUMENTS + len((None, CONSTANTS)):
                yield piece
                piece, pointers = [], {None, CONSTANTS, STATE}
            piece.append(line)
            pointers.add(line.pointer)
    if piece:
        yield piece


def _within_limit(pieces: list[list[Line] | CoreWork]) -> list[list[Line] | CoreWork]:
    if (count := sum(isinstance(piece, list) for piece in pieces)) <= PART_LIMIT:
        return pieces
    if work := next((piece for piece in pieces if isinstance(piece, CoreWork)), None):
        cause = f"{work.steps[0].at}: the core computes on data here, between AMX instructions"
    else:
        cause = f"--arg: a kernel takes at most {MAX_ARGUMENTS} buffers, and this code keeps turning to others"
    raise InputError(f"{cause}. That would cut it into {count:,} parts, and at most {PART_LIMIT} are retuned")


def _in_state(step: Line | CoreStep) -> Line | CoreStep:
    if isinstance(step, Line):
        return step._replace(pointer=STATE) if step.pointer == SCRATCH else step
    in_scratch = step.reach and step.reach.pointer == SCRATCH
    return step._replace(reach=step.reach._replace(pointer=STATE)) if step.reach and in_scratch else step


def _transfers(verb: str, registers: int, start: int, at: Source) -> Iterator[Line]:
    for register in members(registers):
        file, first = ("z", Z) if register >= Z else ("y", Y) if register >= Y else ("x", 0)
        yield Line(FORMS[verb + file](register=register - first), at, STATE, start + VECTOR_BYTES * register)


def _used(buffers: Sequence[Buffer], lines: Sequence[Line]) -> tuple[Buffer, ...]:
    """The buffers that these lines touch, each with its role here. It is empty if they store nothing."""
    stored = {line.pointer for line in lines if line.instruction.opcode in STORE_OPCODES}
    touched = {line.pointer for line in lines} if stored else set()
    return tuple(
        replace(one, role="inout" if one.name in stored else "input") for one in buffers if one.name in touched
    )
