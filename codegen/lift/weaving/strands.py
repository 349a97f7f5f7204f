"""Cuts code into strands: sets of instructions that pass values to one another in registers, and to no others.

A load into X or Y ties nothing together, since it can be made again wherever its vector is wanted.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

from amxgen.codegen.lift.weaving.memory import Cell, Cells
from amxgen.codegen.lift.weaving.operands import operands_of, rows_of
from amxgen.codegen.lift.written import Line, alive_after, registers_of
from amxgen.codegen.program import REGISTER_COUNT, XY, Z, file_of, members
from amxgen.ir.storage import VECTOR_BYTES
from amxgen.isa import Opcode
from amxgen.isa.instruction import STORE_OPCODES

_UNWRITTEN = -1
_LOADS = (Opcode.LDX, Opcode.LDY)


@dataclass(frozen=True, eq=False)
class Value:
    """A vector in X or Y. One that has a `load` can be dropped, and loaded again. Any other is made by a step."""

    file: int
    load: Line | None = None


class Step(NamedTuple):
    line: Line
    inputs: tuple[Value, ...]
    output: Value | None


@dataclass(eq=False)
class Strand:
    number: int
    steps: list[Step] = field(default_factory=list)
    earlier: set["Strand"] = field(default_factory=set)
    """The strands that must run first, because they touch the same memory."""
    is_rigid: bool = False
    """Whether it keeps its registers, and so runs alone."""

    @cached_property
    def rows(self) -> int:
        return reduce(or_, (rows_of(step.line.instruction) for step in self.steps))

    @cached_property
    def first_row(self) -> int:
        return max(0, (self.rows & -self.rows).bit_length() - 1)

    def is_like(self, other: "Strand") -> bool:
        """Whether the two can go in step for most of their length, as a whole tile and one at an edge can."""
        shorter, longer = sorted((len(self.steps), len(other.steps)))
        same_rows = self.rows >> self.first_row == other.rows >> other.first_row
        return longer < 2 * shorter and same_rows and self.is_rigid == other.is_rigid

    @cached_property
    def loaded(self) -> frozenset[Value]:
        return frozenset(value for step in self.steps for value in step.inputs if value.load)


class _Flow:
    """For each line, finds the positions of the lines that wrote the registers it reads."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self.inputs: list[tuple[int, ...]] = []
        self.rows: list[set[int]] = []
        self.free_loads = {position for position, line in enumerate(lines) if line.instruction.opcode in _LOADS}
        makers = [_UNWRITTEN] * REGISTER_COUNT
        for position, (line, alive) in enumerate(zip(lines, alive_after(lines), strict=True)):
            self.inputs.append(tuple(makers[one.register] for one in operands_of(line.instruction).inputs))
            reads, writes, _, _ = registers_of(line.instruction)
            # A row that is accumulated feeds only itself, so one that no store will need counts for nothing.
            self.rows.append({makers[row] for row in members((reads & (alive | ~writes)) >> Z << Z)})
            for register in members(writes):
                makers[register] = position
            if line.instruction.opcode in STORE_OPCODES:
                held = (makers[register] for register in members(alive & XY))
                self.free_loads -= {one for one in held if one in self.free_loads and _overlap(lines[one], line)}

    def leaders(self) -> list[int]:
        """For each line, the first of its strand."""
        leaders = list(range(len(self.inputs)))

        def leader(position: int) -> int:
            while leaders[position] != position:
                leaders[position] = leaders[leaders[position]]
                position = leaders[position]
            return position

        for position, (inputs, rows) in enumerate(zip(self.inputs, self.rows, strict=True)):
            for maker in (*inputs, *rows):
                if maker != _UNWRITTEN and maker not in self.free_loads:
                    first, second = sorted((leader(maker), leader(position)))
                    leaders[second] = first
        return list(map(leader, range(len(leaders))))


def _overlap(one: Line, other: Line) -> bool:
    return one.pointer == other.pointer and abs(one.offset - other.offset) < VECTOR_BYTES


class _Memory:
    """Orders the strands that touch the same memory, and treats two loads of the same bytes as one value."""

    def __init__(self, lines: Sequence[Line]) -> None:
        self._cells = Cells(lines)
        self._stores: dict[Cell, tuple[int, Strand]] = {}
        self._readers: dict[Cell, set[Strand]] = defaultdict(set)
        self._values: dict[tuple[object, ...], Value] = {}

    def read(self, line: Line, strand: Strand) -> int:
        """The position of the last store to any of these bytes."""
        latest = _UNWRITTEN
        for cell in self._cells.of(line):
            self._readers[cell].add(strand)
            if store := self._stores.get(cell):
                strand.earlier.add(store[1])
                latest = max(latest, store[0])
        return latest

    def write(self, line: Line, position: int, strand: Strand) -> None:
        self.read(line, strand)
        for cell in self._cells.of(line):
            strand.earlier |= self._readers.pop(cell)
            self._stores[cell] = position, strand

    def value(self, load: Line, file: int, strand: Strand) -> Value:
        key = file, load.pointer, load.offset, self.read(load, strand)
        if key not in self._values:
            self._values[key] = Value(file, load)
        return self._values[key]


def strands_of(lines: Sequence[Line]) -> list[Strand]:
    """In the order of their first instructions. Each line must have one pass, and reach a store."""
    flow, memory = _Flow(lines), _Memory(lines)
    strands, made = dict[int, Strand](), dict[int, Value]()
    for position, (line, leader) in enumerate(zip(lines, flow.leaders(), strict=True)):
        if position in flow.free_loads:
            continue
        strand = strands.get(leader) or strands.setdefault(leader, Strand(len(strands)))
        named, output, is_rigid = operands_of(line.instruction)
        strand.is_rigid |= is_rigid
        inputs = tuple(
            memory.value(lines[maker], file_of(one.register), strand)
            if maker in flow.free_loads
            else made.get(maker) or Value(file_of(one.register))
            for one, maker in zip(named, flow.inputs[position], strict=True)
        )
        if output:
            made[position] = Value(file_of(output.register))
        if line.instruction.opcode in STORE_OPCODES:
            memory.write(line, position, strand)
        elif line.pointer:
            memory.read(line, strand)
        strand.steps.append(Step(line, inputs, made.get(position)))
    for strand in strands.values():
        strand.earlier.discard(strand)
        if not strand.is_rigid:
            strand.steps = list(_with_late_extracts(strand.steps))
    return list(strands.values())


def _with_late_extracts(steps: Sequence[Step]) -> Iterator[Step]:
    """Delays each extract until its result is used or its rows change, since strands must share X and Y."""
    waiting: list[Step] = []
    for step in steps:
        if step.output and rows_of(step.line.instruction):
            waiting.append(step)
            continue
        changed = registers_of(step.line.instruction).writes >> Z
        due = [one for one in waiting if one.output in step.inputs or rows_of(one.line.instruction) & changed]
        waiting = [one for one in waiting if one not in due]
        yield from (*due, step)
