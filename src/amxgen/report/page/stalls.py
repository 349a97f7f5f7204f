"""Groups the cycles in which the busiest port stands idle by their cause and source lines, worst first."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from amxgen.codegen.program import Instr
from amxgen.codegen.tree import Loop, items, runs
from amxgen.report.page.call import CAUSES, Call, Flags
from amxgen.report.terms import THE_CORE, WAITS


class Named(NamedTuple):
    mnemonic: str
    place: str


class Stall(NamedTuple):
    """Every time that an instruction of one kind and source line waited for one of another, for one reason."""

    cause: str
    cycles: int
    times: int
    example: int  # the executed instruction that ends the longest of them, or -1 for the core
    waiter: Named | None = None  # None for the core
    culprit: Named | None = None  # None if no instruction is to blame
    root: tuple[str, Named] | None = None  # if the cause is only a symptom, what the culprit waited for, and why
    settled: bool = False  # whether it mostly recurs in loops that are proved optimal


def stalls_of(call: Call, optimal_loops: Collection[Loop[Instr]] = ()) -> list[Stall]:
    code = [Named(str(one.decoded).partition(" ")[0], one.at.short) for one in items(call.code)]
    numbers: dict[Named, int] = {}
    kinds = np.array([numbers.setdefault(one, len(numbers)) for one in code])[call.positions]
    stalled = np.flatnonzero(call.stalls)
    stalled = stalled[np.lexsort((call.starts[stalled], -call.stalls[stalled]))]
    blames = np.array([cause in WAITS and WAITS[cause].blames for cause in CAUSES])[call.causes]
    keys = np.column_stack([call.causes, kinds, np.where(blames, kinds[call.culprits], -1)])[stalled]
    _, firsts, groups, times = np.unique(keys, axis=0, return_index=True, return_inverse=True, return_counts=True)
    totals = np.bincount(groups.ravel(), call.stalls[stalled])
    settled = np.bincount(groups.ravel(), (call.stalls * _recurs_in(optimal_loops, call))[stalled])

    def wait_of(index: int) -> tuple[str, Named]:
        return CAUSES[call.causes[index]], code[call.positions[call.culprits[index]]]

    def stall(group: int) -> Stall:
        example = int(stalled[firsts[group]])
        (cause, culprit), behind = wait_of(example), call.culprits[example]
        return Stall(
            cause=cause,
            cycles=int(totals[group]),
            times=int(times[group]),
            example=example,
            waiter=code[call.positions[example]],
            culprit=culprit if blames[example] else None,
            root=wait_of(behind) if WAITS[cause].is_symptom and call.waits[behind] and blames[behind] else None,
            settled=bool(2 * settled[group] > totals[group]),
        )

    core = [Stall(THE_CORE, call.core_stall, 1, -1)] if call.core_stall else []
    return sorted([*map(stall, range(len(firsts))), *core], key=lambda one: (-one.cycles, one.example))


def _recurs_in(loops: Collection[Loop[Instr]], call: Call) -> Flags:
    """A proof covers a loop's steady trips, and so says nothing of a stall on the way in."""
    bodies = {id(loop.only_run) for loop in loops}
    inside = np.array([id(run) in bodies for run, _ in runs(call.code) for _ in run])
    mostly = 2 * np.bincount(call.positions, call.stalls > 0) > np.bincount(call.positions)
    recurs: Flags = (inside & mostly)[call.positions]
    return recurs


def by_cause(stalls: list[Stall]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for stall in stalls:
        totals[stall.cause] += stall.cycles
    return dict(totals.most_common())
