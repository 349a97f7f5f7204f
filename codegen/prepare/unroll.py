"""Unrolls and peels a kernel's loops according to their size, and renumbers most of the rest by depth."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from amxgen.ir import ops
from amxgen.ir.affine import Affine, Index
from amxgen.ir.rewrite import rewritten
from amxgen.ir.storage import Source, Tile

EXACT = 100
"""A loop that is left to the modulo scheduler has an index with its number in the source plus this."""


class Unrolling(NamedTuple):
    """A policy for unrolling. Its sizes count the operations that become instructions."""

    whole: int = 0  # a loop that comes to no more than this is unrolled completely
    body: int = 0  # any other innermost loop is unrolled until its body is about this long
    peel: bool = False  # its first trips then join the code before it


WHOLLY = Unrolling(1 << 62)


class Shape(NamedTuple):
    """What becomes of one loop: trips peeled off its front, and copies of the body in each remaining trip."""

    peeled: int
    factor: int
    exact: bool = False


ExactLoops = tuple[tuple[Index, int], ...]
"""Loops for the modulo scheduler, each with the number of trips that it takes as one."""


def size(block: ops.Block) -> int:
    """About how many instructions the block makes."""
    total = 0
    for op in ops.walk(block):
        if isinstance(op, ops.Sum):
            total += (len(op.terms) + 1) // 2
        elif isinstance(op, ops.AddLowBytes):
            total += 32
        elif not isinstance(op, ops.Loop | ops.Window | ops.Unary | ops.Constant | ops.SetRow):
            total += 1
    return total


def shapes(block: ops.Block, policy: Unrolling, exact: ExactLoops = ()) -> tuple[dict[Index, Shape], int]:
    """The shape of each loop under a policy, and the size of the block after it."""
    decided: dict[Index, Shape] = {}
    total = size(tuple(op for op in block if not isinstance(op, ops.Loop)))
    for loop in (op for op in block if isinstance(op, ops.Loop)):
        factor = dict(exact).get(loop.index, 0)
        inner, body = shapes(loop.body, WHOLLY if factor else policy, exact)
        trips = loop.index.trips
        innermost = all(shape.peeled == index.trips for index, shape in inner.items())
        shape = Shape(0, 1)
        if factor:
            shape = Shape(trips % factor, factor, exact=True)
        elif trips == 1 or (innermost and trips * body <= policy.whole):
            shape = Shape(trips, 1)
        elif innermost:
            factor = 1 << (max(1, min(policy.body // max(body, 1), trips // 2)).bit_length() - 1)
            peeled = trips % factor or (factor if policy.peel else 0)
            shape = Shape(trips, 1) if trips - peeled < 2 * factor else Shape(peeled, factor)
        decided |= inner | {loop.index: shape}
        total += body * min(trips, shape.peeled + shape.factor)
    return decided, total


def unroll(
    block: ops.Block, decided: Mapping[Index, Shape], forced: Collection[Source] = (), wished: Collection[Source] = ()
) -> ops.Block:
    """Loops whose lines are in `forced` are unrolled completely. So are those in `wished`, unless they are exact."""
    values: dict[ops.Vector, ops.Vector] = {}
    tiles: dict[Tile, Tile] = {}

    def copy(body: ops.Block, indices: dict[Index, Affine], depth: int) -> Iterator[ops.Op]:
        for op in body:
            if isinstance(op, ops.Loop):
                whole = op.at in forced or (op.at in wished and not decided[op.index].exact)
                peeled, factor, exact = Shape(op.index.trips, 1) if whole else decided[op.index]
                for trip in range(peeled):
                    yield from copy(op.body, indices | {op.index: Affine(trip)}, depth)
                if peeled < op.index.trips:
                    index = Index(EXACT + op.index.number if exact else depth, (op.index.trips - peeled) // factor)
                    trips = (Affine.of(index) * factor + peeled + n for n in range(factor))
                    copies = (new for trip in trips for new in copy(op.body, indices | {op.index: trip}, depth + 1))
                    yield ops.Loop(op.at, index, tuple(copies))
            else:
                if isinstance(op, ops.NewTile):
                    tiles[op.tile] = replace(op.tile)
                new = rewritten(op, values.__getitem__, indices, tiles)
                if isinstance(op, ops.Vector) and isinstance(new, ops.Vector):
                    values[op] = new
                yield new

    return tuple(copy(block, {}, 0))
