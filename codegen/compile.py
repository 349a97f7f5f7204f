"""Compiles one variant of a kernel under one plan. This is the whole pipeline without the search."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from typing import NamedTuple

from amxgen.codegen.prepare.localise import LONGEST_RUN, localise
from amxgen.codegen.prepare.simplify import simplify, without_unused
from amxgen.codegen.prepare.spill import spill_tiles
from amxgen.codegen.prepare.split import split_sums
from amxgen.codegen.prepare.unroll import EXACT, ExactLoops, Unrolling, shapes, size, unroll
from amxgen.codegen.program import Instr, Program
from amxgen.codegen.schedule.costs import Costs, costs_of
from amxgen.codegen.schedule.fusion import fuse
from amxgen.codegen.schedule.invariants import hoist
from amxgen.codegen.schedule.list_scheduler import list_schedule
from amxgen.codegen.schedule.order import Order, order_steps
from amxgen.codegen.schedule.pipelining import Staged, modulo_schedule, pipelined
from amxgen.codegen.schedule.xy_registers import SpillSlots, allocate_xy, instruction
from amxgen.codegen.schedule.z_rows import Room, ZExhaustedError, allocate_z
from amxgen.codegen.select.layout import Layout
from amxgen.codegen.select.statements import select
from amxgen.codegen.select.steps import Step
from amxgen.codegen.select.values import Style
from amxgen.codegen.select.views import UnrollingNeededError
from amxgen.codegen.tree import Loop, Tree, items, joined, loops, map_innermost, map_runs
from amxgen.errors import ToolError
from amxgen.ir import ops
from amxgen.ir.affine import Index
from amxgen.ir.kernel import Kernel
from amxgen.ir.storage import Source
from amxgen.models import Model

SolvedLoops = dict[tuple[Index | None, tuple[Instr, ...]], list[Staged]]
_WORTH_UNROLLING = 1400  # instructions, which are sure to fit in the limit on code


class Recipe(NamedTuple):
    """The request to the modulo scheduler for one loop of the source."""

    loop: Index
    factor: int
    fuse: bool
    interval: int
    crowding: float | None  # see Problem
    stretch: int = 0  # see Passes.stages


@dataclass(frozen=True)
class Plan:
    """The decisions that the search makes. The default plan compiles the clean source as it is written."""

    unrolling: Unrolling = Unrolling()  # noqa: RUF009 (a tuple)
    split: bool = False  # long sums are split into partial sums
    early_rows: bool = False  # see allocate_z
    lookups_via_z: bool = False  # a lookup that is only stored takes a row of Z, and no register of X or Y
    spend_rows: bool = False  # with Z full, a loop over a tile's rows is unrolled, so that temporaries get those rows
    in_place: bool = False  # see Style
    loaded_starts: bool = False  # see Style
    exact: ExactLoops = ()
    best_sides: bool = False  # CP-SAT chooses which operands go in X and which in Y
    recipes: tuple[Recipe, ...] = ()  # one for each exact loop
    order: Order = Order.CLEAN
    hoist: bool = True
    fuse: bool = False
    reorder: bool = False
    pipeline: bool = False

    @property
    def selection(self) -> "Plan":
        """The plan with only the decisions that affect `select_steps`."""
        return replace(self.allocation, best_sides=False, recipes=(), order=Order.CLEAN, hoist=True)

    @property
    def allocation(self) -> "Plan":
        """The plan with only the decisions that affect `select_steps` and `allocate`."""
        return replace(self, fuse=False, reorder=False, pipeline=False)


@dataclass(frozen=True)
class Selected:
    """A kernel as steps with their rows of Z. It is the same for every SoC, unless it multiplies bytes by halves."""

    steps: Tree[Step]
    layout: Layout
    spilled: tuple[Source, ...]  # where the tiles that live in scratch were made
    borrowers: tuple[Source, ...]
    rooms: tuple[Room, ...]


def select_steps(kernel: Kernel, plan: Plan, *, mixed_products: bool) -> Selected:
    """`mixed_products` allows the M3's outer product of 8 by 16 bits."""
    source = without_unused(kernel.body)
    decided, _ = shapes(source, plan.unrolling, plan.exact)
    forced: frozenset[Source] = frozenset()
    over_rows: frozenset[Source] = frozenset()
    spilled: tuple[Source, ...] = ()
    crowded, in_place = False, plan.in_place
    while True:
        body = unroll(source, decided, forced, over_rows)
        body = simplify(spill_tiles(body, spilled) if spilled else body, merge_accumulations=plan.split and not spilled)
        layout = Layout()
        try:
            steps, made = select(
                localise(split_sums(body) if plan.split else body),
                layout,
                Style(crowded, plan.lookups_via_z, mixed_products, in_place, plan.loaded_starts),
            )
            steps, borrowers, rooms = allocate_z(steps, made, layout, early=plan.early_rows)
            more = over_rows.union(_loops_over_rows(body, borrowers) if plan.spend_rows else ())
            if more != over_rows and size(unroll(source, decided, forced, more)) <= _WORTH_UNROLLING:
                over_rows = more
            elif borrowers and in_place:  # a borrowed row cannot be held for later
                crowded, in_place = not crowded, not crowded
            else:
                return Selected(steps, layout, spilled, borrowers, rooms)
        except UnrollingNeededError as needed:
            forced |= {_loop_of(body, needed)}
        except ZExhaustedError as exhausted:
            if not crowded:
                crowded = True
                continue
            victim = next((at for at in exhausted.alive if at not in spilled), None)
            if victim is None:
                raise ToolError(f"{exhausted.at}: found no room in Z even with every tile in scratch") from None
            spilled += (victim,)


def _loops_over_rows(body: ops.Block, borrowers: tuple[Source, ...]) -> Iterator[Source]:
    """The loops that step through a tile's rows and contain one of these source lines."""
    for loop in ops.walk(body) if borrowers else ():
        if isinstance(loop, ops.Loop) and any(op.at in borrowers for op in ops.walk(loop.body)):
            reads = (op for op in ops.walk(loop.body) if isinstance(op, ops.Row | ops.Narrow))
            yield from (loop.at for op in reads if op.row.step(loop.index))


def _loop_of(body: ops.Block, needed: UnrollingNeededError) -> Source:
    """The innermost loop on whose index the mask's count or the column's number depends."""
    index = needed.number.terms[-1][0]
    return next(
        loop.at
        for loop in ops.walk(body)
        if isinstance(loop, ops.Loop) and loop.index == index
        if any(map(needed.concerns, ops.walk(loop.body)))
    )


def allocate(selected: Selected, order: Order, hoisting: bool, costs: Costs) -> Program:
    layout = copy(selected.layout)
    slots = SpillSlots(layout)

    def stand_in(step: Step) -> Instr:
        return instruction(step, defaultdict(int))

    def visit(tree: Tree[Step]) -> Tree[Instr]:
        result: list[tuple[Instr, ...] | Loop[Instr]] = []
        for node in tree:
            if not isinstance(node, Loop):
                result.append(allocate_xy(order_steps(node, order, costs), {}, slots))
            elif node.index.number >= EXACT:  # only a stand-in, until the modulo scheduler's code takes its place
                result.append(Loop(node.index, (tuple(map(stand_in, items(node.body))),)))
            elif hoisting and node.only_run:
                before, body, pinned = hoist(node.only_run, node.index)
                result += (before, Loop(node.index, (allocate_xy(order_steps(body, order, costs), pinned, slots),)))
            else:
                result.append(Loop(node.index, visit(node.body)))
        return tuple(result)

    code = joined(visit(selected.steps), LONGEST_RUN)
    return Program(code, layout.constants, layout.scratch_bytes)


def fused(program: Program, plan: Plan, model: Model) -> Program:
    solved = [loop.only_run for loop in loops(program.code) if loop.index.number >= EXACT]
    code = map_runs(program.code, lambda run: run if run in solved or not plan.fuse else fuse(run, model.generation))
    return program.with_code(code)


def finish(program: Program, plan: Plan, model: Model, solved: SolvedLoops) -> Program:
    """Pipelines the loops and list-schedules the straight code. A loop in `solved` gets the solver's pipeline."""
    costs = costs_of(model)

    def loop(index: Index, body: tuple[Instr, ...]) -> Tree[Instr]:
        if (index, body) in solved:
            return pipelined(index, solved[index, body])
        if index.number >= EXACT:
            return (Loop(index, (body,)),)
        if plan.pipeline:
            return pipelined(index, modulo_schedule(index, body, costs))
        return (Loop(index, (tuple(list_schedule(body, costs)) if plan.reorder else body,)),)

    def straight(node: tuple[Instr, ...] | Loop[Instr]) -> tuple[Instr, ...] | Loop[Instr]:
        if isinstance(node, Loop):
            return node if node.only_run else Loop(node.index, tuple(map(straight, node.body)))
        return tuple(list_schedule(node, costs))

    code = joined(map_innermost(program.code, loop), LONGEST_RUN)
    return program.with_code(tuple(map(straight, code)) if plan.reorder else code)
