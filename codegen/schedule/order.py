"""Orders the steps of a straight run before X and Y are allocated.

Loads and extracts float: each goes just before its first use, so that it holds a register briefly. The other steps,
the anchors, keep the author's order, except where the next would leave its port idle and a later one need not.
"""

from bisect import insort
from collections.abc import Sequence
from enum import Enum
from heapq import heappop, heappush

from amxgen.codegen.schedule.costs import PORTS, Costs
from amxgen.codegen.schedule.dependencies import step_dependencies
from amxgen.codegen.select.steps import Step

_CANDIDATES = 48
_LOCKSTEP_CHAINS = 4


class Order(Enum):
    CLEAN = "clean"  # as written
    FILL = "fill"  # fills the longer gaps
    EAGER = "eager"  # fills every gap
    MIX = "mix"  # also spreads outer products among the short instructions
    LOCKSTEP = "lockstep"  # four independent chains advance together, which lets their instructions fuse


def order_steps(steps: Sequence[Step], order: Order, costs: Costs) -> list[Step]:
    run = _Run(steps)
    if order is Order.CLEAN:
        while run.ready:
            run.place(run.ready[0])
    elif order is Order.LOCKSTEP:
        while run.ready:
            for anchor in run.ready[:_LOCKSTEP_CHAINS]:
                run.place(anchor)
    else:
        _Timeline(run, costs, order).fill()
    return [steps[position] for position in run.placed]


class _Run:
    """Tracks which anchors are ready to be placed, in the author's order."""

    def __init__(self, steps: Sequence[Step]) -> None:
        self.steps = steps
        self.edges = step_dependencies(steps)
        self.placed: dict[int, None] = {}
        self._floats = [step.result is not None and not step.uses for step in steps]
        self._waiting = [len(edges) for edges in self.edges]
        self._followers: list[list[int]] = [[] for _ in steps]
        for position, edges in enumerate(self.edges):
            for edge in edges:
                self._followers[edge.source].append(position)
        self.ready: list[int] = []
        self.ready_products: list[int] = []
        for position in [position for position, edges in enumerate(self.edges) if not edges]:
            self._free(position)

    def _is_product(self, position: int) -> bool:
        step = self.steps[position]
        return bool(step.z and step.uses and step.z.rows.bit_count() > 2)

    def _free(self, position: int) -> None:
        if self._floats[position]:
            self._release(position)
        else:
            insort(self.ready, position)
            if self._is_product(position):
                insort(self.ready_products, position)

    def _release(self, position: int) -> None:
        for follower in self._followers[position]:
            self._waiting[follower] -= 1
            if not self._waiting[follower]:
                self._free(follower)

    def bundle(self, anchor: int) -> list[int]:
        """The anchor, after the floating steps that it still waits for."""
        return [*sorted({edge.source for edge in self.edges[anchor] if edge.source not in self.placed}), anchor]

    def place(self, anchor: int) -> None:
        self.placed |= dict.fromkeys(self.bundle(anchor))
        self.ready.remove(anchor)
        if self._is_product(anchor):
            self.ready_products.remove(anchor)
        self._release(anchor)


class _Timeline:
    """Tracks the model's window and ports as steps are appended. A later step never delays an earlier one."""

    def __init__(self, run: _Run, costs: Costs, order: Order) -> None:
        self.run = run
        self.window, self.width = costs.model["window"], costs.width
        self.patience = self.window // 3 if order is Order.FILL else 0
        self.wanted_lead = {Order.MIX: costs.model["load_latency"] + 4, Order.EAGER: 8}.get(order, 0)
        self.costs = [costs.of_step(step) for step in run.steps]
        self.delays = [
            [(edge.source, costs.delay(edge, self.costs[edge.source], self.costs[target])) for edge in edges]
            for target, edges in enumerate(run.edges)
        ]
        self.times = [0] * len(run.steps)
        self.arrivals: dict[int, tuple[int, int]] = {}
        self.busy = [0] * len(PORTS)  # a bit for each cycle
        self.dispatched = 0  # in slots, `width` to a cycle
        self.waiting: list[int] = []  # when the steps in the window issue

    def free_from(self, position: int, cycle: int) -> int:
        taken = 0
        for port in self.costs[position].ports:
            taken |= self.busy[port] >> cycle
        return cycle + (taken ^ taken + 1).bit_length() - 1

    def arrival(self, anchor: int) -> tuple[int, int]:
        """Which step of the bundle first wants the port, and the cycle from which it could have it."""
        placed, times, now = self.run.placed, self.times, self.dispatched // self.width
        first, arrival = anchor, now
        for source, delay in self.delays[anchor]:
            if source in placed:
                arrival = max(arrival, times[source] + delay)
                continue
            own = max([now, *(times[earlier] + wait for earlier, wait in self.delays[source])])
            is_extract = self.run.steps[source].z is not None
            first, arrival = source if is_extract else first, max(arrival, own if is_extract else own + delay)
        return first, arrival

    def choose(self) -> int:
        """Picks one of the next few anchors, or one of the next outer products however far ahead it is."""
        products, now = self.run.ready_products[:2], self.dispatched // self.width
        candidates = self.run.ready[:_CANDIDATES]
        if products and self.free_from(products[0], now) - now < self.wanted_lead:
            # A long instruction lets dispatch get ahead again, far enough for loads to arrive in time.
            candidates = products + candidates
        else:
            candidates += products
        best, least = candidates[0], 1 << 30
        idle_from: dict[tuple[int, ...], int] = {}
        for anchor in candidates:
            # An arrival only gets later, so one that was too late before needs no second look.
            first, arrival = self.arrivals.get(anchor, (anchor, 0))
            if arrival - idle_from.get(self.costs[first].ports, arrival) >= least:
                continue
            first, arrival = self.arrivals[anchor] = self.arrival(anchor)
            wait = arrival - idle_from.setdefault(self.costs[first].ports, self.free_from(first, now))
            if wait <= self.patience:
                return anchor
            if wait < least:
                best, least = anchor, wait
        return best

    def fill(self) -> None:
        while self.run.ready:
            anchor = self.choose()
            for position in self.run.bundle(anchor):
                self.append(position)
            self.run.place(anchor)

    def append(self, position: int) -> None:
        in_window = not self.costs[position].in_store_queue
        if in_window and len(self.waiting) == self.window:
            self.dispatched = max(self.dispatched, (heappop(self.waiting) + 1) * self.width)
        ready = max(
            [self.dispatched // self.width, *(self.times[source] + wait for source, wait in self.delays[position])]
        )
        cycle = self.times[position] = self.free_from(position, ready)
        for _ in range(self.costs[position].cycles):
            cycle = self.free_from(position, cycle)
            for port in self.costs[position].ports:
                self.busy[port] |= 1 << cycle
        if in_window:
            heappush(self.waiting, self.times[position])
        self.dispatched += 1
