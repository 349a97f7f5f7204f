"""Hoists loop-invariant loads out of a loop, and pins their values to registers."""

from collections.abc import Sequence
from itertools import pairwise

from amxgen.codegen.aliasing import Span
from amxgen.codegen.program import RING, Instr, X, Y
from amxgen.codegen.schedule.xy_registers import instruction
from amxgen.codegen.select.steps import Step, Value
from amxgen.ir.affine import Affine, Index


def hoist(steps: Sequence[Step], index: Index) -> tuple[tuple[Instr, ...], list[Step], dict[Value, int]]:
    """The loads to run before the loop, the remaining steps, and the pinned registers."""
    any_trip = {index: Affine.of(Index(-1, index.trips))}
    stores = [
        Span(memory.base, memory.start.substitute(any_trip))
        for step in steps
        if (memory := step.access.memory) and step.access.stores
    ]
    loads = {
        step.result.values[0]: step
        for step in steps
        if step.result and (memory := step.access.memory)
        if not memory.start.step(index) and not any(memory.overlaps(store) for store in stores)
    }
    pinned: dict[Value, int] = {}
    for file in (X, Y):
        for chain in _chains(steps, file):
            trial = pinned.keys() | set(chain)
            left = RING - sum(value.file == file for value in trial)
            if all(value in loads for value in chain) and left >= _registers_needed(steps, file, trial):
                pinned |= {value: file + left + n for n, value in enumerate(chain)}
    before = tuple(instruction(loads[value], {"register": register}) for value, register in pinned.items())
    return before, [step for step in steps if not (step.result and step.result.values[0] in pinned)], pinned


def _chains(steps: Sequence[Step], file: int) -> list[list[Value]]:
    """Groups the values of X or Y that windows need in consecutive registers. The most used groups come first."""
    windows = [use.values for step in steps for use in step.uses if use.values[0].file == file]
    after: dict[Value, set[Value]] = {value: set() for window in windows for value in window}
    before: dict[Value, set[Value]] = {value: set() for value in after}
    for window in windows:
        for left, right in pairwise(window):
            after[left].add(right)
            before[right].add(left)
    chains = []
    for head in (value for value in after if not before[value]):
        chain = [head]
        while len(after[chain[-1]]) == 1 and len(before[successor := next(iter(after[chain[-1]]))]) == 1:
            chain.append(successor)
        if not after[chain[-1]]:
            chains.append(chain)
    return sorted(chains, key=lambda chain: -sum(window[0] in chain for window in windows) / len(chain))


def _registers_needed(steps: Sequence[Step], file: int, pinned: set[Value]) -> int:
    """The registers that the unpinned values need: enough for any one step, and as many again to overlap steps."""
    widest = 0
    for step in steps:
        uses = step.uses_and_result
        widest = max(widest, sum(value.file == file and value not in pinned for use in uses for value in use.values))
    return widest and max(4, 2 * widest)
