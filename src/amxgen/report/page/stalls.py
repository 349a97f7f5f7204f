"""Groups the cycles in which the busiest port stands idle by their cause and source lines, worst first."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from amxgen.codegen.tree import items
from amxgen.report.page.call import CAUSES, Call
from amxgen.report.terms import THE_CORE, WAITS


class Named(NamedTuple):
    mnemonic: str
    place: str


class Stall(NamedTuple):
    """Every time that an instruction of one kind and source line waited for one of another, for one reason."""

    cause: str
    cycles: int
    times: int
    waiter: Named | None  # None for the core
    culprit: Named | None  # None if no instruction is to blame
    example: int  # the executed instruction that ends the longest of them, or -1 for the core


def stalls_of(call: Call) -> list[Stall]:
    code = [Named(str(one.decoded).partition(" ")[0], one.at.short) for one in items(call.code)]
    numbers: dict[Named, int] = {}
    kinds = np.array([numbers.setdefault(one, len(numbers)) for one in code])[call.positions]
    stalled = np.flatnonzero(call.stalls)
    stalled = stalled[np.lexsort((call.starts[stalled], -call.stalls[stalled]))]
    blames = np.array([cause in WAITS and WAITS[cause].blames for cause in CAUSES])[call.causes[stalled]]
    keys = np.column_stack([call.causes[stalled], kinds[stalled], np.where(blames, kinds[call.culprits[stalled]], -1)])
    _, firsts, groups, times = np.unique(keys, axis=0, return_index=True, return_inverse=True, return_counts=True)
    totals = np.bincount(groups.ravel(), call.stalls[stalled])

    def stall(group: int) -> Stall:
        example = int(stalled[firsts[group]])
        waiter, culprit = (code[call.positions[index]] for index in (example, call.culprits[example]))
        blamed = culprit if blames[firsts[group]] else None
        return Stall(CAUSES[call.causes[example]], int(totals[group]), int(times[group]), waiter, blamed, example)

    core = [Stall(THE_CORE, call.core_stall, 1, None, None, -1)] if call.core_stall else []
    return sorted([*map(stall, range(len(firsts))), *core], key=lambda one: (-one.cycles, one.example))


def by_cause(stalls: list[Stall]) -> dict[str, int]:
    totals: Counter[str] = Counter()
    for stall in stalls:
        totals[stall.cause] += stall.cycles
    return dict(totals.most_common())
