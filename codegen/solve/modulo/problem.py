"""Describes one trip of a loop to the solver, and the solver's answer, in plain numbers.

A new trip starts every `interval` cycles. Each instruction *enters* the machine's window in some cycle, which sets its
place in the program, and *issues* in that cycle or a later one.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from math import ceil
from typing import NamedTuple


class Node(NamedTuple):
    holds: tuple[tuple[int, int], ...]  # each port, with the cycles for which it is held
    in_store_queue: bool
    results: int  # registers of X or Y
    rank: int  # of those that enter in one cycle, the lower stand first: they free registers, and the higher take them
    optional: bool = False  # a load that a register kept from before can replace, or the store for such loads


class Edge(NamedTuple):
    """The target issues at least `delay` cycles after the source of `distance` trips before."""

    source: int
    target: int
    delay: int
    distance: int = 0
    rows: int | None = None  # the distance is instead the number of trips after which these rows are used again


class Made(NamedTuple):
    node: int
    result: int
    delay: int


class Operand(NamedTuple):
    """Values in consecutive registers, from one of the supplies, or else kept there all through the loop."""

    node: int
    supplies: tuple[tuple[Made, ...], ...]
    invariant: int | None
    in_y: bool | None  # None where the solver chooses
    slides: bool  # its offset follows a loop, so its registers must not wrap round the ring


class RowSet(NamedTuple):
    """Rows of Z, or of scratch, that a trip takes for itself. Trips that overlap need sets of their own."""

    size: int  # in Z
    most_sets: int


@dataclass(frozen=True)
class Problem:
    nodes: tuple[Node, ...]
    edges: tuple[Edge, ...]
    operands: tuple[Operand, ...]
    opposite: tuple[tuple[int, int], ...]  # operands of which one is in X and the other in Y
    row_sets: tuple[RowSet, ...]
    free_rows: int
    width: int
    window: int
    store_queue: int
    interval: int = 0
    crowding: float | None = None
    """With a number, each port takes its instructions in program order, which the machine is sure to follow, and the
    operands are settled first, so as to use about that many registers of each side. With None, the solver chooses all
    of it together, and sends no value through scratch."""

    def port_bound(self) -> int:
        """The least interval that the ports and dispatch allow."""
        needed = [node for node in self.nodes if not node.optional]
        loads: Counter[int] = Counter()
        for node in needed:
            loads.update(dict(node.holds))
        return max([ceil(len(needed) / self.width), *loads.values()])

    def allows(self, interval: int) -> bool:
        """False if a recurrence, or the want of rows, needs a longer interval whatever the solver chooses."""
        edges = [
            edge if edge.rows is None else edge._replace(distance=self.row_sets[edge.rows].most_sets)
            for edge in self.edges + self.flows()
            if not (self.nodes[edge.source].optional or self.nodes[edge.target].optional)
        ]
        lags = ((edge.source, edge.target, edge.delay - edge.distance * interval) for edge in edges)
        return longest_paths(len(self.nodes), lags) is not None

    def flows(self) -> tuple[Edge, ...]:
        """The dependencies through X and Y: to each operand from its first supply, and from the loads made for it."""
        users = self.first_users()
        return tuple(
            Edge(made.node, one.node, made.delay)
            for one in self.operands
            for supply in one.supplies
            for made in supply
            if supply is one.supplies[0] or users[made.node] == one.node
        )

    def first_users(self) -> dict[int, int]:
        return {made.node: one.node for one in reversed(self.operands) for supply in one.supplies for made in supply}

    def latest(self, waits: Sequence[int]) -> list[int]:
        """When each node would enter if it had the machine to itself, and were as late as the trip's results allow."""
        count, needed = len(self.nodes), (edge for edge in self.edges if not self.nodes[edge.source].optional)
        lags = [
            (edge.source, edge.target, max(0, edge.delay + waits[edge.source] - waits[edge.target]))
            for edge in (*needed, *self.flows())
            if not edge.distance
        ]
        # Results that do not depend on each other are spread over the interval, as the ports will force them to be.
        times = [time + node * self.interval // count for node, time in enumerate(longest_paths(count, lags) or [])]
        for source, group in groupby(sorted(lags, reverse=True), key=lambda lag: lag[0]):
            following = [times[target] - lag for _, target, lag in group if not self.is_spare(target)]
            times[source] = min(following, default=times[source])
        for source, target, lag in lags:
            if self.is_spare(target):
                times[target] = times[source] + lag
        return times

    def is_spare(self, node: int) -> bool:
        """Whether it is a store that only optional loads need."""
        return self.nodes[node].optional and not self.nodes[node].results


class Schedule(NamedTuple):
    entries: tuple[int | None, ...]  # by node; None for a load that is not needed
    issues: tuple[int, ...]
    supplies: tuple[int | None, ...]  # by operand; None where it is kept all through the loop, or not needed
    in_y: tuple[bool, ...]  # by operand


class Life(NamedTuple):
    """When a value holds a register, counted in instructions from the start of the pass that makes it."""

    in_y: bool
    start: int
    length: int


class RingProblem(NamedTuple):
    lives: tuple[Life, ...]
    windows: tuple[tuple[tuple[tuple[int, int], ...], bool], ...]
    """Values for consecutive registers, each with how many passes ago it was made; and whether they may wrap round."""
    room: tuple[int, int]  # the registers of each side that no invariant takes
    period: int  # instructions in a pass
    passes: int = 1


Registers = tuple[tuple[int, ...], ...]
"""By value and pass."""


def longest_paths(count: int, lags: Iterable[tuple[int, int, int]]) -> list[int] | None:
    """The least numbers from 0 on with target ≥ source + lag for all of these, or None if there are none."""
    ordered, least = sorted(lags, key=lambda lag: lag[1]), [0] * count
    for _ in range(count + 1):
        settled = True
        for source, target, lag in ordered:
            if least[source] + lag > least[target]:
                least[target], settled = least[source] + lag, False
        if settled:
            return least
    return None
