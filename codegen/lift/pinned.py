"""Schedules written code without changing its registers. The default plan keeps its order too, and finds loops."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from amxgen.codegen.compile import Plan
from amxgen.codegen.lift.written import Written
from amxgen.codegen.plans import FIRST_PLAN, Planner
from amxgen.codegen.prepare.localise import LONGEST_RUN
from amxgen.codegen.prepare.unroll import Unrolling
from amxgen.codegen.program import Instr, Program
from amxgen.codegen.rolling import Item, Rolled, roll
from amxgen.codegen.tree import Loop, Tree, items, joined, map_runs
from amxgen.ir.affine import Affine, Index
from amxgen.ir.kernel import Kernel
from amxgen.isa import Generation, Instruction, decode
from amxgen.models import Model

_STEPPED = ("x", "y", "z", "offset", "register", "target", "source", "pair")
_LEAST = Unrolling(100, 16)  # below this, the core's work on each trip could set the pace
_LADDER = (_LEAST, FIRST_PLAN.unrolling, Unrolling(400, 64), Unrolling(2600, 64))


def rolled_program(written: Written) -> Program:
    @cache
    def shape(instruction: Instruction) -> Instruction:
        fields = decode(instruction, Generation.M3).form.fields
        stepped = sum(fields[name].mask for name in _STEPPED if name in fields)
        return instruction._replace(operand=instruction.operand & ~stepped)

    def instr(one: Rolled) -> Instr:
        line = written.lines[one.position]
        return Instr(line.instruction.opcode, one.numbers[0] + one.numbers[1], line.pointer, line.at)

    tree = roll([Item((shape(one), pointer), (one.operand, offset)) for one, _, pointer, offset in written.lines])
    return Program(map_runs(tree, lambda run: map(instr, run)), written.constants, written.scratch_bytes)


class PinnedPlanner(Planner):
    """`kernel` gives only the signature."""

    def __init__(self, kernel: Kernel, model: Model, program: Program) -> None:
        super().__init__(kernel, model)
        self._program = program

    def _allocate(self, plan: Plan) -> Program:
        code = joined(tuple(_unrolled(self._program.code, max(plan.unrolling, _LEAST))), LONGEST_RUN)
        return self._program.with_code(tuple(_in_short_runs(code)))

    def unrollings(self) -> list[Unrolling]:
        distinct = {len(self.allocated(Plan(one))): one for one in reversed(_LADDER)}
        return sorted(distinct.values())

    def _changes(self, plan: Plan) -> Iterator[dict[str, Any]]:
        yield from ({"pipeline": False}, {"reorder": False}, {"fuse": True})


def _unrolled(tree: Tree[Instr], policy: Unrolling) -> Iterator[tuple[Instr, ...] | Loop[Instr]]:
    for node in tree:
        if not isinstance(node, Loop):
            yield node
            continue
        index, body = node.index, tuple(_unrolled(node.body, policy))
        if any(isinstance(inner, Loop) for inner in body):
            yield Loop(index, body)
            continue
        run = tuple(items(body))
        factor = 1 << max(1, policy.body // len(run)).bit_length() - 1
        trips = index.trips // factor if index.trips * len(run) > policy.whole and index.trips >= 2 * factor else 0
        if trips:
            new = Index(index.number, trips)
            copies = (one.on_trips({index: Affine.of(new) * factor + n}) for n in range(factor) for one in run)
            yield Loop(new, (tuple(copies),))
        yield tuple(one.on_trips({index: Affine(n)}) for n in range(trips * factor, index.trips) for one in run)


def _in_short_runs(tree: Tree[Instr]) -> Iterator[tuple[Instr, ...] | Loop[Instr]]:
    for node in tree:
        if isinstance(node, Loop):
            yield Loop(node.index, tuple(_in_short_runs(node.body)))
        else:
            yield from (node[start : start + LONGEST_RUN] for start in range(0, len(node), LONGEST_RUN))
