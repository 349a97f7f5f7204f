"""Picks the loops of a kernel's source that the modulo scheduler could make faster."""

from collections import Counter
from collections.abc import Iterator
from math import fsum

from amxgen.codegen.certificates import innermost_loops, loop_figures
from amxgen.codegen.plans import Timed
from amxgen.codegen.prepare.unroll import WHOLLY, shapes
from amxgen.codegen.solve.places import idle_cycles
from amxgen.codegen.tree import items
from amxgen.ir import ops
from amxgen.ir.storage import Source

_FEWEST_TRIPS = 8
_LONGEST_BODY = 140  # operations, with any loops in it unrolled
_LONGEST_NEST = 80  # the same, where a loop in it waits for its own results and could be solved by itself
_WORTH_SOLVING = 0.01  # of the kernel's cycles, spent idle


def body_size(loop: ops.Loop) -> int:
    return shapes(loop.body, WHOLLY)[1]


def solvable(block: ops.Block) -> Iterator[ops.Loop]:
    """Yields the outermost loop of each nest that is small enough to solve."""
    for loop in (op for op in block if isinstance(op, ops.Loop)):
        longest = _LONGEST_NEST if any(map(has_round_trip, solvable(loop.body))) else _LONGEST_BODY
        yield from (
            [loop] if loop.index.trips >= _FEWEST_TRIPS and 0 < body_size(loop) <= longest else solvable(loop.body)
        )


def has_round_trip(loop: ops.Loop) -> bool:
    """Whether it computes with something that has to come out of Z first, or out of a lookup."""
    slow: set[ops.Vector] = set()
    for op in ops.walk(loop.body):
        waits = any(operand in slow for operand in op.operands)
        if waits and isinstance(op, ops.Sum | ops.Binary | ops.TableOp | ops.AddToRow):
            return True
        if isinstance(op, ops.Vector) and (waits or isinstance(op, ops.Sum | ops.Binary | ops.TableOp | ops.TileRead)):
            slow.add(op)
    return False


def promising(source: ops.Block, timed: Timed) -> list[ops.Loop]:
    """The loops that miss their proved bound in `timed`, or wait much. Those with the most idle cycles come first."""
    loops, code = list(solvable(source)), timed.program.code
    if not loops:
        return []
    idle: Counter[Source] = Counter()
    for instr, cycles in zip(items(code), idle_cycles(code, timed.model), strict=True):
        idle[instr.at] += cycles
    slow = [
        {instr.at for instr in items(loop.body)}
        for loop, _ in innermost_loops(code)
        if not loop_figures(loop, timed.model).optimal
    ]
    weights = {}
    for loop in loops:
        lines = {op.at for op in ops.walk(loop.body)}
        weight = fsum(idle[at] for at in lines)
        waits = has_round_trip(loop) and weight >= _WORTH_SOLVING * timed.cycles
        if waits or not timed.fits or any(2 * len(own & lines) > len(own) for own in slow):
            weights[loop] = weight
    return sorted(weights, key=lambda loop: -weights[loop])
