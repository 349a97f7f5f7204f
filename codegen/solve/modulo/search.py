"""Searches for the fastest way to run one loop, and writes it out.

Each way of unrolling and fusing the body has a least interval that its ports allow. The ways are tried from the
lowest bound up, and the first whose code the simulator confirms is the answer.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from math import ceil, inf
from typing import NamedTuple

from amxgen.codegen.compile import Recipe
from amxgen.codegen.endless_trace import endless_trace
from amxgen.codegen.schedule.costs import Costs
from amxgen.codegen.schedule.z_rows import Room
from amxgen.codegen.select.sides import is_tied
from amxgen.codegen.select.steps import Step
from amxgen.codegen.solve.modulo.body import Body, pose_loop
from amxgen.codegen.solve.modulo.code import Written, place_rows, write
from amxgen.codegen.solve.modulo.grouping import fused_steps, with_twin_rows
from amxgen.codegen.solve.modulo.passes import Passes
from amxgen.codegen.solve.modulo.spent_rows import in_spent_rows
from amxgen.codegen.solve.process import SolverProcess
from amxgen.codegen.tree import Loop, items
from amxgen.ir.affine import Affine, Index
from amxgen.isa import Opcode
from amxgen.models import simulate

_FEW_ROWS = 8
_FREE_SEARCH = 48  # nodes; beyond this the solver finds nothing unless the operands are settled first
_QUICKLY_SOLVED = 24
_TIE = 1e-3
_TRIES = (  # the interval against its bound, and the crowding
    *((1, crowding) for crowding in (6.0, 5.0, None, 4.0)),
    *((by, crowding) for by in (1.025, 1.05, 1.1) for crowding in (5.0, None)),
    *((by, 4.0) for by in (1.2, 1.4, 2)),
)
_SINGLE_TRIES = ((1, 6.0), (1.025, 5.0), (1.1, 5.0))
_ATTEMPTS = 20
_OUTER = (Opcode.MAC16, Opcode.MATINT, Opcode.MATFP)
_ENDLESS = 1 << 14  # cycles; no recurrence is longer
_UNROLLINGS = 8
_RING_BUDGET = 0.15


class Way(NamedTuple):
    """One unrolling and selection of a loop."""

    factor: int
    loop: Loop[Step]
    room: Room


class LoopSolver:
    def __init__(self, costs: Costs, process: SolverProcess, effort: float) -> None:
        """`effort` is CP-SAT's budget for a problem of 60 instructions, in its deterministic seconds."""
        self.costs, self.process, self.effort = costs, process, effort
        self._bodies: dict[tuple[Way, bool], Body] = {}

    def body(self, way: Way, fuse: bool) -> Body:
        if (way, fuse) not in self._bodies:
            index, steps, room = way.loop.index, list(items(way.loop.body)), way.room
            if room.free.bit_count() < _FEW_ROWS:
                steps = in_spent_rows(index, steps, room)
            elif fuse and way.factor == 2:
                steps, room = with_twin_rows(steps, room, self.costs.model.generation)
            steps = fused_steps(index, steps, self.costs) if fuse else steps
            self._bodies[way, fuse] = pose_loop(index, steps, room, self.costs)
        return self._bodies[way, fuse]

    def fastest(self, source: Index, ways: Sequence[Way], room: int) -> tuple[Recipe, Way] | None:
        """Considers only the ways whose code has at most `room` instructions."""
        best, least = None, inf
        for pace, _, recipe, way in sorted(self._recipes(source, ways), key=lambda one: one[:2])[:_ATTEMPTS]:
            if least <= pace:
                break
            written = self.written(way, recipe, 0)
            if written and sum(1 for _ in items(written.code)) <= room:
                # Where trying costs little, go on looking for a schedule that needs no scratch.
                spills = written.scratch_bytes > 0 and len(self.body(way, recipe.fuse).steps) <= _QUICKLY_SOLVED
                if (reached := self._pace(written) / way.factor + _TIE * spills) < least:
                    best, least = (recipe, way), reached
        return best

    def _pace(self, written: Written) -> float:
        """Modelled cycles a pass."""
        index = written.steady.index
        endless = Index(index.number, max(1, index.trips))
        body = tuple(one.on_trips({index: Affine.of(endless)}) for one in items(written.steady.body))
        trace, trips = endless_trace(Loop(endless, (body,)))
        return simulate(trace, self.costs.model) / (trips * written.unrolled)

    def _recipes(self, source: Index, ways: Sequence[Way]) -> Iterator[tuple[float, int, Recipe, Way]]:
        """Yields each recipe with its cycles a trip, and a rank that breaks ties."""
        lowest, seen = inf, set()
        for rank, (way, fuse) in enumerate(product(ways, (False, True))):
            body = self.body(way, fuse)
            problem, least = body.problem, body.problem.port_bound()
            if problem in seen or not problem.nodes or not problem.allows(_ENDLESS):
                continue
            seen.add(problem)
            while not problem.allows(least):
                least += 1
            # A body with no better bound than a simpler one is only worth one try.
            tries = _TRIES if least / way.factor < lowest else _TRIES[1:2]
            if len(problem.nodes) > _FREE_SEARCH and any(
                step.form.opcode in _OUTER for step in body.steps if is_tied(step)
            ):
                # Among outer products a failure takes ten times as long, so each interval gets a single try.
                tries = _SINGLE_TRIES if tries is _TRIES else ()
            lowest = min(lowest, least / way.factor)
            for number, (interval, crowding) in enumerate(dict.fromkeys((ceil(least * by), one) for by, one in tries)):
                if crowding or len(problem.nodes) <= _FREE_SEARCH:
                    recipe = Recipe(source, way.factor, fuse, interval, crowding)
                    yield interval / way.factor, rank * len(_TRIES) + number, recipe, way

    def written(self, way: Way, recipe: Recipe, scratch: int) -> Written | None:
        body = self.body(way, recipe.fuse)
        problem = replace(body.problem, interval=recipe.interval, crowding=recipe.crowding)
        schedule = self.process.schedule(problem, self.effort * max(0.5, (len(problem.nodes) / 60) ** 1.5))
        passes = schedule and Passes(problem, schedule)
        if not passes or not (stages := passes.stages(recipe.stretch)):
            return None
        needed, ring = passes.sets_needed(stages), passes.ring_problem
        fewest = max([1, *needed, *(ceil(life.length / ring.period) for life in ring.lives)])
        passes_left = body.index.trips - max(stages.values())
        for unrolled in sorted(range(fewest, fewest + _UNROLLINGS), key=lambda count: count + passes_left % count):
            places = place_rows(body, needed, unrolled)
            if (
                places is not None
                and (registers := self.process.registers(ring._replace(passes=unrolled), _RING_BUDGET)) is not None
            ):
                return write(body, passes, stages, registers, places, unrolled, scratch)
        return None
