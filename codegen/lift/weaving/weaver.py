"""Interleaves several strands, gives each its own rows of Z, and loads their shared operands only once."""

from bisect import insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest

from amxgen.codegen.lift.splitting import split_into_singles
from amxgen.codegen.lift.weaving.memory import with_scratch_in_turns, without_staging
from amxgen.codegen.lift.weaving.operands import (
    CannotWeaveError,
    in_other_registers,
    in_other_rows,
    operands_of,
    shifted,
)
from amxgen.codegen.lift.weaving.strands import Step, Strand, Value, strands_of
from amxgen.codegen.lift.written import Line, Written, registers_of
from amxgen.codegen.program import RING, X, Y, members
from amxgen.isa import Z_ROWS

_MOST_IN_STEP = 8  # two vector operations a cycle, with a latency of four
_COPIES_OF_SCRATCH = (1, 4, None)  # the last, a new one for every store, only if the others fail
_LOOKED_AT = 80  # strands, among which the partners of one are chosen


def weave(written: Written) -> list[Written]:
    """Returns one or two interleavings, the one with less scratch first, or raises CannotWeaveError.

    The code must have no set or clr.
    """
    plain = without_staging(split_into_singles(written))
    ways, error = list[Written](), CannotWeaveError("no instruction reaches a result")
    for copies in _COPIES_OF_SCRATCH if plain.lines else ():
        way = plain if copies == 1 else with_scratch_in_turns(plain, copies)
        try:
            ways += [replace(way, lines=list(_woven(strands_of(way.lines))))] if way and (copies or not ways) else []
        except CannotWeaveError as cause:
            error = cause
    if not ways:
        raise error
    return ways


def _woven(strands: Sequence[Strand]) -> Iterator[Line]:
    later: dict[Strand, list[Strand]] = defaultdict(list)
    for strand in strands:
        for earlier in strand.earlier:
            later[earlier].append(strand)
    waits = {strand: len(strand.earlier) for strand in strands}
    ready, first_row = [strand for strand in strands if not strand.earlier], 0
    last = None
    while ready:
        group, lines = _next_group(_alike(ready, last), first_row)
        last = group[0]
        yield from lines
        first_row ^= Z_ROWS // 2  # so that a group of single rows need not wait for the stores of the last
        for strand in group:
            ready.remove(strand)
            del waits[strand]
            for follower in later[strand]:
                waits[follower] -= 1
                if not waits[follower]:
                    insort(ready, follower, key=lambda one: one.number)
    if waits:
        line = next(iter(waits)).steps[0].line
        raise CannotWeaveError(f"{line.at.short}: `{line.decoded}` starts work that trades values with other work")


def _alike(ready: Sequence[Strand], last: Strand | None) -> list[Strand]:
    """Prefers strands like the last one. Finishing one kind of work first leaves the next kind the most partners."""
    first = list(islice(ready, _LOOKED_AT))
    return [one for one in first if last and one.is_like(last)] or [one for one in first if one.is_like(first[0])]


def _next_group(alike: Sequence[Strand], first_row: int) -> tuple[list[Strand], list[Line]]:
    """The first strand, with as many of the others as the registers can hold."""
    if alike[0].is_rigid:
        return [alike[0]], list(_in_own_registers(alike[0].steps))
    count = len(_placed(alike[:_MOST_IN_STEP], first_row))
    while True:
        placed = _placed(_sharing_most(alike, count), first_row)
        steps = zip_longest(*(_moved(strand, distance) for strand, distance in placed.items()))
        try:
            return list(placed), _allocated([step for together in steps for step in together if step])
        except CannotWeaveError:
            if not (count := count // 2):
                raise


def _sharing_most(alike: Sequence[Strand], count: int) -> Sequence[Strand]:
    """The first few, or half of them and as many from further on: a square of tiles needs fewer loads than a row."""

    def loads(group: Sequence[Strand]) -> int:
        return len(frozenset().union(*(one.loaded for one in group)))

    half = count // 2
    starts = range(half + 1, len(alike) - half + 1) if half and count % 2 == 0 else ()
    return min([alike[:count], *([*alike[:half], *alike[start : start + half]] for start in starts)], key=loads)


def _placed(strands: Sequence[Strand], first_row: int) -> dict[Strand, int]:
    """How many rows each strand moves in Z, for as many strands as fit. The first always fits."""
    placed, taken = {}, 0
    for strand in strands:
        instructions = {step.line.instruction for step in strand.steps}
        for row in range(first_row, first_row + Z_ROWS):
            distance = row % Z_ROWS - strand.first_row
            rows = shifted(strand.rows, distance)
            if not (rows >> Z_ROWS or rows & taken) and all(in_other_rows(one, distance) for one in instructions):
                placed[strand], taken = distance, taken | rows
                break
        else:
            break
    return placed


def _moved(strand: Strand, distance: int) -> Iterator[Step]:
    for step in strand.steps:
        instruction = in_other_rows(step.line.instruction, distance)
        assert instruction
        yield step._replace(line=step.line._replace(instruction=instruction))


def _in_own_registers(steps: Sequence[Step]) -> Iterator[Line]:
    held: dict[int, Value] = {}
    for line, inputs, _ in steps:
        for operand, value in zip(operands_of(line.instruction).inputs, inputs, strict=True):
            if value.load and held.get(operand.register) is not value:
                held[operand.register] = value
                yield _renamed(value.load, (operand.register % RING,))
        for register in members(registers_of(line.instruction).writes):
            held.pop(register, None)
        yield line


def _allocated(steps: Sequence[Step]) -> list[Line]:
    """Each load goes just before its first use. Registers are taken in turn, so that neighbours can load as pairs."""
    uses: dict[Value, list[int]] = defaultdict(list)  # the next one last
    for position in reversed(range(len(steps))):
        for value in steps[position].inputs:
            uses[value].append(position)
    held: dict[int, dict[Value, int]] = {X: {}, Y: {}}
    last = dict.fromkeys(held, RING - 1)

    def take(value: Value, line: Line) -> int:
        own = held[value.file]
        if len(own) == RING:
            if not (loaded := [one for one in own if one.load]):
                raise CannotWeaveError(f"{line.at.short}: `{line.decoded}` finds no free register")
            del own[max(loaded, key=lambda one: uses[one][-1])]
        turns = ((last[value.file] + step) % RING for step in range(1, RING + 1))
        last[value.file] = own[value] = next(one for one in turns if one not in own.values())
        return own[value]

    lines = []
    for line, inputs, output in steps:
        for value in inputs:
            if value.load and value not in held[value.file]:
                lines.append(_renamed(value.load, (take(value, line),)))
        registers = tuple(held[value.file].get(value, 0) for value in inputs)
        for value in inputs:
            uses[value].pop()
            if not uses[value]:
                held[value.file].pop(value, None)
        lines.append(_renamed(line, (*registers, take(output, line)) if output else registers))
        if output and not uses[output]:
            del held[output.file][output]
    return lines


def _renamed(line: Line, registers: tuple[int, ...]) -> Line:
    return line._replace(instruction=in_other_registers(line.instruction, registers))
