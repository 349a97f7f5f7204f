"""Writes a solved loop as instructions: a fill, a loop that is unrolled until its registers repeat, and a drain."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from amxgen.codegen.program import SCRATCH, Instr, X, Y
from amxgen.codegen.schedule.xy_registers import instruction
from amxgen.codegen.select.sides import with_values
from amxgen.codegen.select.steps import Rows, Step, Value
from amxgen.codegen.solve.modulo.body import Body
from amxgen.codegen.solve.modulo.passes import Passes
from amxgen.codegen.solve.modulo.problem import Registers
from amxgen.codegen.tree import Loop, Tree
from amxgen.ir.affine import Affine, Index
from amxgen.ir.storage import VECTOR_BYTES

Places = dict[Rows | str, list[int]]
"""For each row set, where its sets are: the first row in Z, or the number of a slot in scratch."""


class Written(NamedTuple):
    code: Tree[Instr]
    steady: Loop[Instr]  # by itself, even where there are too few trips for the code to have it
    unrolled: int  # passes in a trip of that loop
    scratch_bytes: int


def place_rows(body: Body, needed: Sequence[int], unrolled: int) -> Places | None:
    """Adds a spare set where Z has room, which lets the machine fall a little behind the plan at no cost."""
    for spare in (1, 0):
        free, slots, places = body.free_rows, 0, Places()
        for (owner, bits), least in sorted(
            zip(body.rows.items(), needed, strict=True), key=lambda one: -one[0][1].bit_count()
        ):
            divisors = (n for n in range(min(least + spare, unrolled), unrolled + 1) if not unrolled % n)
            count = least and next(divisors)
            if isinstance(owner, str):
                places[owner], slots = list(range(slots, slots + count)), slots + count
                continue
            places[owner] = []
            for base in owner.bases:
                if len(places[owner]) < count and not bits << base & ~free:
                    places[owner].append(base)
                    free &= ~(bits << base)
            if len(places[owner]) < count:
                break
        else:
            return places
    return None


def write(
    body: Body,
    passes: Passes,
    stages: dict[int, int],
    registers: Registers,
    places: Places,
    unrolled: int,
    scratch: int,
) -> Written:
    """Its slots in scratch start at byte `scratch`."""
    index, depth = body.index, max(stages.values())
    by_value = dict(zip(passes.lives, registers, strict=True))

    @cache
    def instr(node: int, turn: int) -> Instr:
        """For the passes whose number leaves this remainder."""
        step, files, firsts = body.steps[node], [], []
        for operand, in_y, values in passes.reads:
            if operand.node == node:
                files.append(Y if in_y else X)
                value, age = values[0] if values else ((0, 0), 0)
                firsts.append(
                    by_value[value][(turn - age) % unrolled] if values else passes.kept[operand.invariant, in_y]
                )
        if step.result:
            files.append(Y if passes.lives[node, 0].in_y else X)
            firsts.append(by_value[node, 0][turn])
        if step.z and (bases := places.get(step.z.owner)):
            base = bases[(turn - stages[node]) % len(bases)]
            step = replace(step, z=step.z._replace(value=step.z.value + base, rows=step.z.rows << base))
        if step.pointer and (slots := places.get(step.pointer)):
            address = scratch + slots[(turn - stages[node]) % len(slots)] * VECTOR_BYTES
            step = replace(step, pointer=SCRATCH, fields={"address": Affine(address)})
        return _in_registers(step, files, firsts)

    def straight(numbers: range) -> Iterator[Instr]:
        for number in numbers:
            for node in passes.places:
                if 0 <= number - stages[node] < index.trips:
                    yield instr(node, number % unrolled).on_trips({index: Affine(number - stages[node])})

    steady = Index(index.number, max(0, index.trips - depth) // unrolled)
    repeated = tuple(
        instr(node, number % unrolled).on_trips({index: Affine.of(steady) * unrolled + number - stages[node]})
        for number in range(depth, depth + unrolled)
        for node in passes.places
    )
    invariants = tuple(
        _in_registers(load, [Y if in_y else X], [first + n])
        for (invariant, in_y), first in passes.kept.items()
        for n, load in enumerate(body.invariants[invariant or 0])
    )
    loop, end = Loop(steady, (repeated,)), index.trips + depth
    code: Tree[Instr] = ((*invariants, *straight(range(end))),)
    if steady.trips > 1:
        drain = tuple(straight(range(depth + steady.trips * unrolled, end)))
        code = ((*invariants, *straight(range(depth))), loop, drain)
    slot_count = sum(len(slots) for owner, slots in places.items() if isinstance(owner, str))
    return Written(code, loop, unrolled, scratch + (slot_count + slot_count % 2) * VECTOR_BYTES)


def _in_registers(step: Step, files: Sequence[int], firsts: Sequence[int]) -> Instr:
    """The files and first registers are those of its operands, and then of its result."""
    values = [(Value(file),) * len(use.values) for use, file in zip(step.uses_and_result, files, strict=True)]
    step = with_values(step, values[: len(step.uses)], values[-1] if step.result else ())
    fields = (use.field for use in step.uses_and_result)
    instr = instruction(step, {field: file + first for field, file, first in zip(fields, files, firsts, strict=True)})
    is_fused = instr.decoded.effects.passes > 1
    return replace(instr, slots=tuple(slot._replace(fused=is_fused) for slot in instr.slots))
