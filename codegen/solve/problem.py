"""Poses a stretch of allocated code as a constraint problem, and turns a solution back into code.

Registers that the code names only through renamable fields become values for the solver to place. Every other
dependency (tiles, memory, registers that follow a loop index or are carried round a loop) becomes a plain edge, which
is how SLOTHY comes to respect what it does not track.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from amxgen.codegen.program import XY, Instr, Z, members
from amxgen.codegen.schedule.costs import Costs, delays, instr_costs
from amxgen.codegen.schedule.dependencies import Edge, carried_dependencies, dependencies
from amxgen.codegen.schedule.pipelining import Staged
from amxgen.ir.affine import Index


class Value(NamedTuple):
    register: int  # where it is now
    live_in: bool
    live_out: bool


class Operand(NamedTuple):
    """One slot of an instruction: values in consecutive registers."""

    slot: int
    values: tuple[int, ...]
    read: bool
    written: bool


class Node(NamedTuple):
    ports: tuple[int, ...]
    cycles: int
    operands: tuple[Operand, ...]


class Precedence(NamedTuple):
    source: int
    target: int
    delay: int
    carried: bool  # from one trip to a later one


@dataclass(frozen=True)
class Problem:
    nodes: tuple[Node, ...]
    values: tuple[Value, ...]
    flows: tuple[Precedence, ...]  # through the values
    edges: tuple[Precedence, ...]  # everything else
    pool: tuple[int, ...]  # the registers that values may take
    width: int  # instructions a cycle
    loop: bool


class Solution(NamedTuple):
    order: tuple[int, ...]
    stages: tuple[int, ...]  # by node
    registers: tuple[int, ...]  # by value


def _bits(registers: Sequence[int]) -> int:
    return sum(1 << register for register in set(registers))


def _frozen(run: Sequence[Instr], frozen: int) -> int:
    """Adds the registers that cannot be renamed: those used other than through a plain slot, and their neighbours."""
    for instr in run:
        named = _bits([register for slot in instr.slots if not slot.fused for register in slot.registers])
        frozen |= (instr.access.reads | instr.access.writes) & ~named
    windows = [_bits(slot.registers) for instr in run for slot in instr.slots if len(slot.registers) > 1]
    while grown := next((window for window in windows if window & frozen and window & ~frozen), 0):
        frozen |= grown
    return frozen


def live_in(run: Sequence[Instr], live_out: int) -> int:
    for instr in reversed(run):
        live_out = live_out & ~instr.access.writes | instr.access.reads
    return live_out


def pose(run: Sequence[Instr], live_out: int, costs: Costs, index: Index | None = None) -> Problem:
    """With an index, the run is that loop's body, to be pipelined."""
    frozen = _frozen(run, live_out | live_in(run, 0) if index else 0)
    timed = instr_costs(run, costs)
    values: list[Value] = []
    current: dict[int, int] = {}
    writers: dict[int, int] = {}
    nodes, flows = [], []
    for position, instr in enumerate(run):
        operands = []
        for number, slot in sorted(enumerate(instr.slots), key=lambda pair: not pair[1].read):
            if frozen >> slot.registers[0] & 1:
                continue
            for register in slot.registers:
                if not slot.read or register not in current:
                    current[register] = len(values)
                    values.append(Value(register, slot.read, False))
                if slot.read and (source := writers.get(current[register])) is not None:
                    delay = costs.delay(Edge(source, True), timed[source], timed[position])
                    flows.append(Precedence(source, position, delay, False))
            operands.append(Operand(number, tuple(current[one] for one in slot.registers), slot.read, slot.written))
        writers |= {operand.values[0]: position for operand in operands if operand.written}
        nodes.append(Node(timed[position].ports, timed[position].cycles, tuple(operands)))
    for register, value in current.items():
        values[value] = values[value]._replace(live_out=bool(live_out >> register & 1))

    # An update in place stays ordered after the reads of the row's earlier contents.
    fixed = [
        instr.access._replace(reads=instr.access.reads & frozen, writes=instr.access.writes & frozen) for instr in run
    ]
    within = dependencies(fixed)
    readers: dict[int, list[int]] = {}
    for position, node in enumerate(nodes):
        for operand in node.operands:
            if operand.read and operand.written:
                within[position] += (Edge(source, False) for source in readers.pop(operand.values[0], ()))
            elif operand.read and values[operand.values[0]].register >= Z:
                readers.setdefault(operand.values[0], []).append(position)
    groups = [(within, False), *([(carried_dependencies(fixed, index), True)] if index else [])]
    edges = [
        Precedence(source, target, delay, carried)
        for group, carried in groups
        for target, sources in enumerate(delays(group, timed, costs))
        for source, delay in sorted(sources.items())
    ]
    idle = XY & ~frozen & ~live_out
    pool = members(_bits(list(current)) | idle)
    return Problem(tuple(nodes), tuple(values), tuple(flows), tuple(edges), pool, costs.width, index is not None)


def apply(run: Sequence[Instr], problem: Problem, solution: Solution) -> list[Staged]:
    def renamed(position: int) -> Instr:
        operands = problem.nodes[position].operands
        return run[position].renamed({operand.slot: solution.registers[operand.values[0]] for operand in operands})

    return [Staged(renamed(position), solution.stages[position]) for position in solution.order]


def in_order_slots(problem: Problem) -> list[int]:
    """When each node issues as the code stands, in slots of `width` a cycle: a solution to start from."""
    delays_into: list[list[Precedence]] = [[] for _ in problem.nodes]
    for edge in problem.flows + problem.edges:
        delays_into[edge.target] += [] if edge.carried else [edge]
    slots: list[int] = []
    free_at: dict[int, int] = {}
    for node, edges in zip(problem.nodes, delays_into, strict=True):
        ready = [slots[edge.source] // problem.width + edge.delay for edge in edges]
        cycle = max([0, *ready, *(free_at.get(port, 0) for port in node.ports)])
        slots.append(max(cycle * problem.width, slots[-1] + 1 if slots else 0))
        free_at |= dict.fromkeys(node.ports, slots[-1] // problem.width + node.cycles)
    return slots
