"""Finds the stretches of a program that lose cycles under the model, and the registers that are live after each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from amxgen.codegen.program import Instr, Program, execute, pointer_bases
from amxgen.codegen.schedule.costs import costs_of, instr_costs
from amxgen.codegen.solve.problem import live_in
from amxgen.codegen.tree import Loop, Tree, items
from amxgen.ir.affine import Affine, Index
from amxgen.models import Model, timeline


@dataclass(frozen=True)
class Place:
    """A straight run of the program, or part of one."""

    start: int  # the position in the program
    run: tuple[Instr, ...]
    live_out: int
    index: Index | None  # if the run is a loop's whole body

    @property
    def needed_after(self) -> int:
        """The registers that the following code reads, including the next trip of a loop."""
        return self.live_out | (live_in(self.run, 0) if self.index else 0)

    def part(self, start: int, stop: int) -> "Place":
        return Place(self.start + start, self.run[start:stop], live_in(self.run[stop:], self.needed_after), None)


def places(code: Tree[Instr]) -> list[Place]:
    found: list[Place] = []
    end = sum(1 for _ in items(code))

    def backwards(tree: Tree[Instr], live: int, index: Index | None) -> int:
        nonlocal end
        for node in reversed(tree):
            if not isinstance(node, Loop):
                end -= len(node)
                found.append(Place(end, node, live, index))
                live = live_in(node, live)
            elif node.only_run:
                live = backwards(node.body, live, node.index)
            else:
                live = backwards(node.body, live | live_in(list(items(node.body)), 0), None)
        return live

    backwards(code, 0, None)
    return found[::-1]


def idle_cycles(code: Tree[Instr], model: Model) -> NDArray[np.float64]:
    """For each instruction, how long in all the busiest port stood idle just before it."""
    trace, positions = execute(code)
    timed = instr_costs(list(items(code)), costs_of(model))
    cycles = np.array([cost.cycles for cost in timed])[positions]
    ports = sorted({port for cost in timed for port in cost.ports})
    users = [np.array([port in cost.ports for cost in timed])[positions] for port in ports]
    busiest = np.flatnonzero(max(users, key=lambda uses: int(cycles[uses].sum())))
    times = timeline(trace, model)
    busiest = busiest[np.argsort(times.issues[busiest], kind="stable")]
    starts, ends = times.issues[busiest], times.issues[busiest] + cycles[busiest]
    gaps = np.maximum(starts - np.concatenate([[ends[-1] - times.cycles], ends[:-1]]), 0)
    return np.bincount(positions[busiest], gaps, len(timed)).astype(np.float64)


def worst_windows(code: Tree[Instr], model: Model, length: int) -> Iterator[tuple[int, int]]:
    """Ranges of positions, each within one run, the most idle first. The worst stall is two thirds of the way along."""
    idle, runs = idle_cycles(code, model), places(code)
    while idle.max() > 0:
        worst = int(idle.argmax())
        place = next(place for place in runs if worst < place.start + len(place.run))
        end = place.start + len(place.run)
        start = max(place.start, min(worst - 2 * length // 3, end - length))
        stop = min(start + length, end)
        idle[start:stop] = 0
        if stop - start > 3:
            yield start, stop


def surroundings(code: Tree[Instr], place: Place, reach: int) -> tuple[list[Instr], list[list[Instr]], list[Instr]]:
    """What executes before the place, the place itself (several trips of a loop's body), and what executes after.

    Addresses are those of one real passage, with the next call following the last instruction.
    """
    trace, positions = execute(code)
    instrs, length = list(items(code)), len(place.run)
    bases = pointer_bases(instrs)
    visits = np.flatnonzero(positions == place.start)
    trips = min(place.index.trips, max(2, -(-2 * reach // length))) if place.index else 1
    first = int(visits[(place.index.trips - trips) // 2 if place.index else len(visits) // 2])

    def executed(start: int, count: int) -> list[Instr]:
        entries = [entry % len(trace) for entry in range(start, start + count)]
        return [
            replace(instr, operand=Affine(trace[entry].operand - bases.get(instr.pointer or "", 0)))
            for entry, instr in ((entry, instrs[positions[entry]]) for entry in entries)
        ]

    copies = [executed(first + trip * length, length) for trip in range(trips)]
    if place.index:
        return [], copies, []
    return executed(first - reach, reach), copies, executed(first + length, reach)


def with_run(program: Program, start: int, run: tuple[Instr, ...]) -> Program:
    """The program with these instructions in place of as many from position `start`."""
    position = 0

    def visit(tree: Tree[Instr]) -> Iterator[tuple[Instr, ...] | Loop[Instr]]:
        nonlocal position
        for node in tree:
            if isinstance(node, Loop):
                yield Loop(node.index, tuple(visit(node.body)))
                continue
            offset, position = start - position, position + len(node)
            yield (*node[:offset], *run, *node[offset + len(run) :]) if 0 <= offset < len(node) else node

    return program.with_code(tuple(visit(program.code)))
