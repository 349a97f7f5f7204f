"""Cuts a kernel into straight runs that share no vector, so that each can be given registers by itself.

A vector that a later run needs is loaded again there: from where it came if that is intact, and else from scratch.
"""

from collections.abc import Iterator
from itertools import groupby

from amxgen.codegen.tree import Loop, Tree, items, map_runs
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.rewrite import rewritten
from amxgen.ir.storage import Buffer

LONGEST_RUN = 4000  # keeps the time for huge straight kernels linear


def localise(block: ops.Block) -> Tree[ops.Op]:
    tree = _cut(block)
    last_store: dict[Buffer, int] = {}
    position = {op: n for n, op in enumerate(items(tree))}
    for op, n in position.items():
        if isinstance(op, ops.Store):
            last_store[op.buffer] = n
    kept: dict[ops.Vector, Buffer] = {}

    def localise_run(run: tuple[ops.Op, ...]) -> list[ops.Op]:
        result: list[ops.Op] = []
        local: dict[ops.Vector, ops.Vector] = {}

        def fetch(value: ops.Vector, *, whole_register: bool = False) -> ops.Vector:
            if value not in local:
                new: ops.Vector
                if isinstance(value, ops.Constant) or (
                    isinstance(value, ops.Load) and last_store.get(value.buffer, -1) < position[value]
                ):
                    new = rewritten(value, fetch)
                elif isinstance(value, ops.Window | ops.Mask | ops.Interleave) and not whole_register:
                    new = copy(value)
                else:
                    home = Buffer("carried", "scratch", value.dtype, (value.dtype.lanes,), value.dtype.bits, value.at)
                    new = ops.Load(value.at, value.dtype, kept.setdefault(value, home), Affine())
                local[value] = new
                result.append(new)
            return local[value]

        def copy(op: ops.Vector) -> ops.Vector:
            return rewritten(op, lambda operand: fetch(operand, whole_register=isinstance(op, ops.Window)))

        for op in run:
            new = copy(op) if isinstance(op, ops.Vector) else rewritten(op, fetch)
            if isinstance(op, ops.Vector) and isinstance(new, ops.Vector):
                local[op], original[new] = new, op
            result.append(new)
        return result

    def with_saves(run: tuple[ops.Op, ...]) -> Iterator[ops.Op]:
        for op in run:
            yield op
            if isinstance(op, ops.Vector) and op in original and original[op] in kept:
                yield ops.Store(op.at, kept[original[op]], Affine(), op)

    original: dict[ops.Vector, ops.Vector] = {}
    return map_runs(map_runs(tree, localise_run), with_saves)


def _cut(block: ops.Block) -> Tree[ops.Op]:
    nodes: list[tuple[ops.Op, ...] | Loop[ops.Op]] = []
    for is_loop, group in groupby(block, lambda op: isinstance(op, ops.Loop)):
        run = tuple(group)
        if is_loop:
            nodes += (Loop(op.index, _cut(op.body)) for op in run if isinstance(op, ops.Loop))
        else:
            nodes += (run[start : start + LONGEST_RUN] for start in range(0, len(run), LONGEST_RUN))
    return tuple(nodes)
