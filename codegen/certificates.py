"""Compares the modelled cycles of a kernel, and of each innermost loop, with a proved lower bound."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from amxgen.codegen.endless_trace import endless_trace
from amxgen.codegen.program import Instr, Program, execute
from amxgen.codegen.record import Certificate, LoopProof, Proof, Record
from amxgen.codegen.tree import Loop, Tree, items
from amxgen.models import Argument, Model, loop_bound, lower_bound, simulate

_ROUNDING = 1e-9


class LoopFigures(NamedTuple):
    """The modelled cycles of one trip in steady state, and their lower bound."""

    cycles: float
    bound: float
    argument: Argument

    @property
    def optimal(self) -> bool:
        return self.cycles <= self.bound + _ROUNDING


def loop_figures(loop: Loop[Instr], model: Model) -> LoopFigures:
    """Times an innermost loop as if it ran for ever, with the indices of the loops around it at 0."""
    trace, trips = endless_trace(loop)
    bound = loop_bound(trace, model, trips)
    return LoopFigures(simulate(trace, model) / trips, bound.cycles, bound.argument)


def certify(program: Program, model: Model, core_cycles: float = 0) -> Certificate:
    """`core_cycles` is the time of the scalar code. A call takes at least that long, but no bound counts it."""
    trace = execute(program.code)[0]
    bound = lower_bound(trace, model)
    kernel = _proof(max(simulate(trace, model), core_cycles), bound.cycles, bound.argument)
    loops = [
        LoopProof(
            **dict(_proof(*loop_figures(loop, model))),
            source=Counter(instr.at.short for instr in items(loop.body)).most_common(1)[0][0],
            trips=loop.index.trips,
            runs=runs,
            instructions=len(loop.only_run or ()),
        )
        for loop, runs in innermost_loops(program.code)
    ]
    return Certificate(kernel=kernel, loops=loops)


def certificate_of(record: Record, model: Model) -> Certificate:
    """Computes it again from the record's code, since a record may have none, or one for another model."""
    return certify(record.program, model, record.figures.core_cycles)


def innermost_loops(code: Tree[Instr], runs: int = 1) -> Iterator[tuple[Loop[Instr], int]]:
    """In program order, each with how often one call runs it."""
    for node in code:
        if isinstance(node, Loop):
            yield from [(node, runs)] if node.only_run else innermost_loops(node.body, runs * node.index.trips)


def _proof(cycles: float, bound: float, argument: Argument) -> Proof:
    optimal = cycles <= bound + _ROUNDING
    return Proof(
        cycles=round(cycles, 3), bound=round(bound, 3), optimal=optimal, argument=argument.value, fixed=argument.fixed
    )
