"""Searches for the best plan for one variant of a kernel on one SoC, by timing each whole program under the model."""

import gc
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, lru_cache, partial
from typing import Any

from amxgen.codegen.compile import Plan, Selected, allocate, finish, fused, select_steps
from amxgen.codegen.emit.scalar import Lowered, lower
from amxgen.codegen.prepare.simplify import without_unused
from amxgen.codegen.prepare.split import has_accumulator, has_long_sum
from amxgen.codegen.prepare.unroll import Unrolling, shapes, size
from amxgen.codegen.program import SCRATCH, Program, execute
from amxgen.codegen.schedule.costs import costs_of
from amxgen.codegen.schedule.order import Order
from amxgen.codegen.select.tiles import is_mixed_product
from amxgen.codegen.tree import Loop
from amxgen.ir import ops
from amxgen.ir.kernel import Kernel
from amxgen.isa import Generation, Trace
from amxgen.models import Model, in_order_cycles, port_bound, simulate

CODE_LIMIT = 24 * 1024  # unrolling stops here; a kernel that is longer as written stays so
_MOST_UNROLLED = 2600  # instructions that could fit it
_HUGE = 20_000
_SHORT = 200
_SURELY_FITS = 1400
_RETRY = 0.97
_FREE = 0.002  # a loop that costs less than this share of the cycles is kept

_LADDER = (
    Unrolling(),
    Unrolling(0, 8),
    Unrolling(40, 16),
    Unrolling(150, 32),
    Unrolling(0, 32),
    Unrolling(150, 64),
    Unrolling(150, 64, peel=True),
    Unrolling(150, 320),
    Unrolling(400, 128, peel=True),
    Unrolling(1000, 64, peel=True),
    Unrolling(_MOST_UNROLLED, 64, peel=True),
)
STRAIGHT = Unrolling(_HUGE, 64, peel=True)  # past the limit on code, so only `retune` tries it
FIRST_PLAN = Plan(Unrolling(150, 32), spend_rows=True, order=Order.MIX, fuse=True, reorder=True, pipeline=True)


class Effort(StrEnum):
    QUICK = "quick"  # searches one variant with a few plans, and runs no solver
    NORMAL = "normal"
    THOROUGH = "thorough"


@dataclass(frozen=True, eq=False)
class Timed:
    """A program with its figures under a model, each worked out when it is first wanted."""

    program: Program
    plan: Plan
    pointers: tuple[str, ...]
    model: Model

    @cached_property
    def trace(self) -> Trace:
        return execute(self.program.code)[0]

    @cached_property
    def cycles(self) -> float:
        """The scalar code can be the bottleneck only in tiny loops, so it is timed only for short programs."""
        return max(simulate(self.trace, self.model), self.lowered.core_cycles if len(self.program) <= _SHORT else 0)

    @property
    def reported_cycles(self) -> float:
        """The cycles as a record states them, which always include the scalar code."""
        return round(max(self.cycles, self.lowered.core_cycles), 1)

    @property
    def work(self) -> int:
        return self.trace.counts(self.model.generation).work

    @cached_property
    def in_order_cycles(self) -> float:
        return in_order_cycles(self.trace, self.model)

    @cached_property
    def pessimistic_cycles(self) -> float:
        return simulate(self.trace, self.model.pessimistic)

    @cached_property
    def port_bound(self) -> float:
        return port_bound(self.trace, self.model)

    @cached_property
    def lowered(self) -> Lowered:
        return lower(self.program.code, self.pointers)

    @cached_property
    def fits(self) -> bool:
        """Whether the code is within CODE_LIMIT. The exact size is slow to find, so only close cases compute it."""
        length = len(self.program)
        return length <= _SURELY_FITS or (length <= _MOST_UNROLLED and self.lowered.code_bytes <= CODE_LIMIT)

    @cached_property
    def score(self) -> float:
        """The cycles plus a third of the tight cost, since work that the model hides may not be hidden on a chip."""
        return self.cycles + self.trace.counts(self.model.generation).tight_cost / 3

    def beats(self, other: "Timed") -> bool:
        """Compares the scores. A tie goes to the faster in-order time, which depends less on guessed parameters."""
        if self.program == other.program:
            return False
        if self.score != other.score:
            return self.score < other.score
        return (self.in_order_cycles, len(self.program)) < (other.in_order_cycles, len(other.program))


_shared_selection = lru_cache(16)(select_steps)


class Planner:
    """Builds plans of one variant, sharing the stages that they have in common."""

    def __init__(self, kernel: Kernel, model: Model) -> None:
        self.kernel = kernel
        self.source = without_unused(kernel.body)
        self.model = model
        self.pointers = (*(buffer.name for buffer in kernel.arguments), SCRATCH)
        # A selection serves every SoC, so it is kept beyond this planner. Of a huge kernel, little can be kept at all.
        huge = size(self.source) > _HUGE
        mixed = model.generation >= Generation.M3 and any(map(is_mixed_product, ops.walk(self.source)))
        self.select = partial(lru_cache(1)(select_steps) if huge else _shared_selection, mixed_products=mixed)
        self._allocated = lru_cache(0 if huge else None)(self._allocate)
        self.build = lru_cache(0 if huge else None)(self._build)
        if huge:
            gc.collect()  # earlier planners, which refer to themselves through their caches

    def _allocate(self, plan: Plan) -> Program:
        return allocate(self.selected(plan), plan.order, plan.hoist, costs_of(self.model))

    def selected(self, plan: Plan) -> Selected:
        return self.select(self.kernel, plan.selection)

    def allocated(self, plan: Plan) -> Program:
        return self._allocated(plan.allocation)

    def timed(self, program: Program, plan: Plan) -> Timed:
        return Timed(program, plan, self.pointers, self.model)

    def _build(self, plan: Plan) -> Timed:
        return self.timed(finish(fused(self.allocated(plan), plan, self.model), plan, self.model, {}), plan)

    def unrollings(self) -> list[Unrolling]:
        """The unrollings that give different code for this kernel and can fit, the least unrolled first."""
        distinct: dict[object, tuple[int, Unrolling]] = {}
        for unrolling in _LADDER:
            decided, length = shapes(self.source, unrolling)
            if length <= _MOST_UNROLLED or not distinct:
                distinct.setdefault(tuple(decided.items()), (length, unrolling))
        return [unrolling for _, unrolling in sorted(distinct.values())]

    def first_look(self) -> Timed:
        """Builds one moderate plan, which is enough to rank the variants."""
        modest = [one for one in self.unrollings() if one <= FIRST_PLAN.unrolling]
        looks = (self.build(replace(FIRST_PLAN, unrolling=unrolling)) for unrolling in reversed(modest))
        return next(timed for timed in looks if timed.plan.unrolling == modest[0] or timed.fits)

    def search(self, effort: Effort) -> Timed:
        """Sweeps the unrolling, then tries each other decision on the most promising few."""
        clean = self.build(Plan())
        if effort is Effort.QUICK or size(self.source) > _HUGE:
            return min(self.first_look(), clean, key=lambda timed: timed.cycles)
        starts = list(self._sweep(FIRST_PLAN))
        if has_accumulator(self.source):  # its additions become a sum to split only as their loop unrolls
            starts += self._sweep(replace(FIRST_PLAN, split=True))
        starts.sort(key=lambda timed: timed.score)
        leaders = [smallest_near_best(starts), *starts[: 4 * (effort is Effort.THOROUGH)]]
        if self._has_spills(leaders[0]):
            leaders.append(smallest_near_best(self._sweep(replace(leaders[0].plan, order=Order.LOCKSTEP))))
        improved = [self.descend(timed) for timed in dict.fromkeys(leaders)]
        if improved[0].cycles < _RETRY * leaders[0].cycles:  # the sweep was misled, so repeat it with what helped
            improved += self._sweep(improved[0].plan)
        return smallest_near_best([clean, *improved, *starts], ceiling=clean.cycles)

    def _has_spills(self, timed: Timed) -> bool:
        """Whether its order keeps so many values alive that some are extracted twice, which the clean order avoids."""
        clean = self.timed(self.allocated(replace(timed.plan, order=Order.CLEAN)), timed.plan)
        return timed.work > clean.work * (1 + _FREE)

    def _sweep(self, plan: Plan) -> Iterator[Timed]:
        for number, unrolling in enumerate(self.unrollings()):
            timed = self.build(replace(plan, unrolling=unrolling))
            if not number or timed.fits:
                yield timed

    def descend(self, best: Timed) -> Timed:
        """Tries each other decision in turn, and keeps those that help."""
        changes = list(self._changes(best.plan))
        for change in changes[: 2 if len(best.program) > 2 * _MOST_UNROLLED else None]:
            if best.cycles <= best.port_bound * (1 + _FREE):
                break
            timed = self.build(replace(best.plan, **change))
            if timed.beats(best) and (timed.fits or not best.fits):
                best = timed
        return best

    def _changes(self, plan: Plan) -> Iterator[dict[str, Any]]:
        """Yields the changes with the largest effect first, since a long program tries only the first two."""
        if has_long_sum(self.source):
            yield {"split": True}
        if any(isinstance(op, ops.Lookup) for op in ops.walk(self.source)):
            yield {"lookups_via_z": True}
        yield from ({"order": order} for order in (Order.FILL, Order.EAGER, Order.CLEAN))
        yield {"early_rows": True}
        if any(isinstance(node, Loop) for node in self.allocated(plan).code):
            yield from ({"hoist": False}, {"pipeline": False})
        yield {"reorder": False}
        # Floating-point products keep the load port busy, and the one that was measured with single loads ran slow.
        if not any(isinstance(op, ops.Outer) and op.tile.dtype.is_float for op in ops.walk(self.source)):
            yield {"fuse": False}
        yield {"fuse": True, "order": Order.LOCKSTEP, "pipeline": True}


def smallest_near_best(candidates: Iterable[Timed], ceiling: float = float("inf")) -> Timed:
    """Picks a short program among those near the best score. It keeps within `ceiling` cycles if it can."""
    timed = list(candidates)
    timed = [one for one in timed if one.cycles <= ceiling] or timed
    limit = min(one.score for one in timed) * (1 + _FREE)
    near = [one for one in timed if one.score <= limit]
    shortest = min(len(one.program) for one in near)
    return min((one for one in near if len(one.program) <= 1.2 * shortest), key=lambda one: one.score)
