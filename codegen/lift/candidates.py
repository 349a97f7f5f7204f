"""Schedules hand-written code in its own registers, and in new ones where it can, and keeps the better.

Integer code gets new registers by way of the IR. Floating-point code gets them as its sums are interleaved.
"""

from dataclasses import replace

from amxgen.codegen.conclude import Decision, conclude
from amxgen.codegen.lift.float_types import has_floats
from amxgen.codegen.lift.lifter import lift
from amxgen.codegen.lift.loops import in_loops
from amxgen.codegen.lift.pinned import PinnedPlanner, rolled_program
from amxgen.codegen.lift.reference import Reference
from amxgen.codegen.lift.splitting import split_into_singles
from amxgen.codegen.lift.vectors import NotInIrError
from amxgen.codegen.lift.weaving import CannotWeaveError, weave
from amxgen.codegen.lift.written import Written
from amxgen.codegen.plans import CODE_LIMIT, FIRST_PLAN, STRAIGHT, Effort, Planner, Timed
from amxgen.codegen.program import SCRATCH
from amxgen.codegen.record import RETUNED, Record, Trial
from amxgen.errors import InputError, ToolError
from amxgen.files import writable
from amxgen.ir.kernel import Kernel
from amxgen.ir.storage import Buffer
from amxgen.isa import ElementType
from amxgen.models import Model, simulate

LIFTED, WOVEN, PINNED = "reassigned", "interleaved", "as written"
_WORTH_ITS_SIZE = 0.97  # past the code limit, a candidate must beat a smaller one by this much
_MOST_GROWTH = 4
_WORTH_NO_SEARCH = 0.92  # of the work
_SURELY_SEARCHED, _LONGEST_STRAIGHT = 2200, 10_000  # instructions; the most fill about half an M1's instruction cache


def reschedule(
    kernel: Kernel, written: Written, runnable: Written, model: Model, effort: Effort, *, command: str, source: str
) -> tuple[Record, float]:
    """Returns the record, and the cycles of `runnable`: the written code with the forms that the SoC lacks split up.

    `kernel` has no body. `command` is the command line that repeats this run, and `source` is the original's digest.
    """
    kernel = replace(kernel, choices={"registers": PINNED})
    pinned = PinnedPlanner(kernel, model, rolled_program(runnable))
    candidates: dict[Planner, Timed] = {pinned: pinned.search(effort)}
    notes = []
    try:
        if has_floats(written.lines):
            woven = _woven(kernel, runnable, model)
            look = woven.first_look()
            candidates[woven] = woven.search(effort) if look.port_bound < candidates[pinned].cycles else look
        else:
            lifted = Planner(_lifted(kernel, written), model)
            candidates[lifted] = _best_lifted(lifted, candidates[pinned], effort)
    except (NotInIrError, CannotWeaveError, InputError, ToolError) as error:
        advice = ", which the IR cannot say" if isinstance(error, NotInIrError) else ""
        notes.append(f"{error}{advice}; so the code keeps its registers, and is only reordered")
    before = simulate(Reference(runnable, kernel.arguments).trace, model)
    winner = _winner(candidates, before)
    trials = [
        Trial(
            choices=dict(planner.kernel.choices),
            cost=timed.trace.cost(model.generation),
            cycles=round(_cycles(timed), 1),
            verdict="won" if planner is winner else "lost: no faster, for its size",
        )
        for planner, timed in candidates.items()
    ]
    decision = Decision(candidates[winner].plan, trials, {RETUNED: writable(command)}, effort, source, before)
    record, _ = conclude(winner.kernel, model, decision, winner)
    search = record.search.model_copy(update={"notes": [*map(writable, notes), *record.search.notes]})
    return record.model_copy(update={"search": search}).sealed(), before


def _woven(signature: Kernel, runnable: Written, model: Model) -> Planner:
    def merit(written: Written) -> float:
        cycles = simulate(Reference(written, signature.arguments).trace, model)
        return cycles / (_WORTH_ITS_SIZE if written.scratch_bytes > ways[0].scratch_bytes else 1)

    ways = weave(runnable)
    return PinnedPlanner(replace(signature, choices={"registers": WOVEN}), model, rolled_program(min(ways, key=merit)))


def _lifted(signature: Kernel, written: Written) -> Kernel:
    singles = split_into_singles(written)
    scratch = Buffer(SCRATCH, "scratch", ElementType.u16, (singles.scratch_bytes // 2,), 16, signature.at)
    body = in_loops(lift(singles, {buffer.name: buffer for buffer in (*signature.arguments, scratch)}))
    return replace(signature, scratch=(scratch,), body=body, choices={"registers": LIFTED})


def _best_lifted(planner: Planner, rival: Timed, effort: Effort) -> Timed:
    """Hand-written code often makes a value again on its next trip, which only code without loops can keep.

    The search stays within the limit on code, so longer code is tried that way apart from it.
    """
    look = planner.first_look()
    is_tried = effort is not Effort.QUICK and len(look.trace) <= _LONGEST_STRAIGHT
    straight = planner.build(replace(FIRST_PLAN, unrolling=STRAIGHT)) if is_tried else look

    def saves(share: float, *others: Timed) -> bool:
        return all(straight.port_bound < share * one.port_bound and straight.cycles < one.cycles for one in others)

    if len(look.trace) > _SURELY_SEARCHED and saves(_WORTH_NO_SEARCH, look, rival):
        return straight
    best = planner.search(effort) if look.port_bound <= rival.cycles else look  # as `generate` prunes its variants
    return straight if saves(_WORTH_ITS_SIZE, best) and straight.cycles < _WORTH_ITS_SIZE * best.cycles else best


def _cycles(timed: Timed) -> float:
    return max(timed.cycles, timed.lowered.core_cycles)


def _winner(candidates: dict[Planner, Timed], before: float) -> Planner:
    """The fastest, unless a far smaller one is nearly as fast."""
    smallest = min(timed.lowered.code_bytes for timed in candidates.values())

    def merit(planner: Planner) -> tuple[bool, float, int]:
        cycles, size = _cycles(candidates[planner]), candidates[planner].lowered.code_bytes
        bloated = size > max(CODE_LIMIT, _MOST_GROWTH * smallest)
        return cycles > before, cycles / (_WORTH_ITS_SIZE if bloated else 1), size

    return min(candidates, key=merit)
