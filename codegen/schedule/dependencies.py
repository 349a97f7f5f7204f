"""Finds which instructions of a straight run must stay in order, from what each one reads and writes."""

from collections.abc import Sequence
from typing import NamedTuple

from amxgen.codegen.aliasing import SpanMap
from amxgen.codegen.program import REGISTER_COUNT, Access, members
from amxgen.codegen.select.steps import Step, Value
from amxgen.ir.affine import Index


class Edge(NamedTuple):
    """`source` must come first. It `feeds` the later instruction if that reads its result."""

    source: int
    feeds: bool
    through_memory: bool = False


def dependencies(accesses: Sequence[Access]) -> list[list[Edge]]:
    """For each position, the edges that lead to it."""
    edges: list[list[Edge]] = [[] for _ in accesses]
    _add_register_edges(accesses, edges)
    stored = {access.memory.base for access in accesses if access.memory and access.stores}
    earlier: SpanMap[list[int]] = SpanMap()
    for position, (_, _, memory, stores) in enumerate(accesses):
        if memory and memory.base in stored:
            for _, sources in earlier.overlapping(memory):
                for source in sources if stores else sources[:1]:
                    if stores or accesses[source].stores:
                        edges[position].append(Edge(source, accesses[source].stores, True))
            same = earlier.setdefault(memory, [])  # the last store here, if any, then the loads since
            same[:] = [position] if stores else [*same, position]
    return edges


def step_dependencies(steps: Sequence[Step]) -> list[list[Edge]]:
    edges = dependencies([step.access for step in steps])
    makers: dict[Value, int] = {}
    for position, step in enumerate(steps):
        edges[position] += (Edge(makers[value], True) for use in step.uses for value in use.values if value in makers)
        if step.result:
            makers[step.result.values[0]] = position
    return edges


def _add_register_edges(accesses: Sequence[Access], edges: list[list[Edge]]) -> None:
    """Works on sets of registers at once, since an outer product touches 32 rows."""
    writers = [-1] * REGISTER_COUNT
    written_with = [0] * len(accesses)  # the registers that each position is still the last to have written
    readers: dict[int, list[int]] = {}  # registers: the positions that read them since
    any_written = any_read = 0
    for position, (reads, writes, _, _) in enumerate(accesses):
        own, pending = edges[position], (reads | writes) & any_written
        while pending:
            source = writers[(pending & -pending).bit_length() - 1]
            registers = written_with[source]
            own.append(Edge(source, registers & reads != 0))
            pending &= ~registers
            written_with[source] &= ~writes
        if writes:
            any_written |= writes
            written_with[position] = writes
            for register in members(writes):
                writers[register] = position
        if writes & any_read:
            any_read &= ~writes
            for registers in [registers for registers in readers if registers & writes]:
                sources = readers.pop(registers)
                own += (Edge(source, False) for source in sources)
                if registers & ~writes:
                    readers.setdefault(registers & ~writes, []).extend(sources)
        if reads & ~writes:
            any_read |= reads & ~writes
            readers.setdefault(reads & ~writes, []).append(position)


def carried_dependencies(accesses: Sequence[Access], index: Index) -> list[list[Edge]]:
    """For each position in a loop body, the edges that lead to it from an earlier trip."""
    count = len(accesses)
    twice: list[list[Edge]] = [[] for _ in range(2 * count)]
    _add_register_edges([*accesses, *accesses], twice)
    edges = [[edge for edge in own if edge.source < count] for own in twice[count:]]
    memories = [(position, access.memory, access.stores) for position, access in enumerate(accesses) if access.memory]
    for position, memory, stores in memories:
        moved = memory.on_any_later_trip(index)
        edges[position] += (
            Edge(source, source_stores, True)
            for source, earlier, source_stores in memories
            if (stores or source_stores) and earlier.base == memory.base and earlier.overlaps(moved)
        )
    return edges
