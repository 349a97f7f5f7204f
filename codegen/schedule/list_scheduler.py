"""List-schedules allocated instructions as for an in-order machine, so that the real one has little to reorder."""

from bisect import insort
from collections.abc import Sequence

from amxgen.codegen.program import Instr
from amxgen.codegen.schedule.costs import PORTS, Costs, delays, instr_costs
from amxgen.codegen.schedule.dependencies import dependencies

_CANDIDATES = 10
_REACH = 96  # how far an instruction may move up


def list_schedule(run: Sequence[Instr], costs: Costs) -> list[Instr]:
    """Always takes the instruction that can start soonest, and of those the earliest in the run."""
    timed = instr_costs(run, costs)
    sources = delays(dependencies([instr.access for instr in run]), timed, costs)
    followers: list[list[tuple[int, int]]] = [[] for _ in run]
    for target, own in enumerate(sources):
        for source, delay in own.items():
            followers[source].append((target, delay))
    waiting = [len(own) for own in sources]
    arrival = [0] * len(run)
    free_at = [0] * len(PORTS)
    ready = [position for position, count in enumerate(waiting) if not count]
    result, now = [], 0
    while ready:
        now, chosen = min(
            (max(now, arrival[position], *(free_at[port] for port in timed[position].ports)), position)
            for position in ready[:_CANDIDATES]
            if position <= ready[0] + _REACH
        )
        ready.remove(chosen)
        result.append(run[chosen])
        for port in timed[chosen].ports:
            free_at[port] = now + timed[chosen].cycles
        for follower, delay in followers[chosen]:
            arrival[follower] = max(arrival[follower], now + delay)
            waiting[follower] -= 1
            if not waiting[follower]:
                insort(ready, follower)
    return result
