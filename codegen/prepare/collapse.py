"""Merges two nested loops into one, where each run of the inner loop continues from where the last one stopped."""

from dataclasses import replace
from math import prod

from amxgen.ir import ops
from amxgen.ir.affine import Affine, Index
from amxgen.ir.rewrite import rewritten


def collapsed(block: ops.Block) -> ops.Block:
    """A software pipeline then fills and drains once, and not on every trip of the outer loop."""
    values: dict[ops.Vector, ops.Vector] = {}

    def copy(body: ops.Block, indices: dict[Index, Affine]) -> ops.Block:
        result: list[ops.Op] = []
        for op in body:
            if isinstance(op, ops.Loop):
                nest = _nest(op)
                index = Index(op.index.number, prod(loop.index.trips for loop in nest))
                merged = {loop.index: Affine() for loop in nest} | {nest[-1].index: Affine.of(index)}
                result.append(replace(op, index=index, body=copy(nest[-1].body, indices | merged)))
            else:
                result.append(new := rewritten(op, values.__getitem__, indices))
                if isinstance(op, ops.Vector) and isinstance(new, ops.Vector):
                    values[op] = new
        return tuple(result)

    return copy(block, {}) if any(_nest(op)[1:] for op in ops.walk(block) if isinstance(op, ops.Loop)) else block


def _nest(outer: ops.Loop) -> list[ops.Loop]:
    """The loop, and those in it that merge with it."""
    inner, *others = outer.body or (outer,)
    if others or inner is outer or not isinstance(inner, ops.Loop):
        return [outer]
    numbers = (value for op in ops.walk(inner.body) for value in vars(op).values() if isinstance(value, Affine))
    goes_on = all(number.step(outer.index) == inner.index.trips * number.step(inner.index) for number in numbers)
    return [outer, *_nest(inner)] if goes_on else [outer]
