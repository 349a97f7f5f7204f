"""Finds the repetition in a straight block of lifted IR, and turns it into loops.

Hand-written code reads ahead of its uses, across the ends of its trips, and the IR's loops carry only tiles and
memory. So a read is repeated at each use while its source is unchanged, and only the others keep a name.
"""

from collections.abc import Hashable, Iterator
from itertools import count

from amxgen.codegen.lift.lifter import Lifted
from amxgen.codegen.prepare.simplify import without_unused
from amxgen.codegen.rolling import Item, Rolled, roll
from amxgen.codegen.tree import Loop, Tree
from amxgen.ir import ops
from amxgen.ir.affine import Affine, Index
from amxgen.ir.rewrite import rewritten
from amxgen.ir.storage import VECTOR_BYTES, Tile

_STEPPED = ("offset", "row", "column", "lane")


def in_loops(lifted: Lifted) -> ops.Block:
    block = without_unused(lifted.block)
    named, last_uses = _named(block, lifted)
    statements = [op for op in block if op in named or not isinstance(op, ops.Vector)]
    names = _Names(statements, named, last_uses, lifted)
    return _Rebuilder(statements, named).block(roll(list(names.items())), {})


def _parts(statement: ops.Op, named: set[ops.Vector]) -> Iterator[ops.Op]:
    """Yields the statement's unnamed operands, depth first, and then the statement itself."""
    for operand in statement.operands:
        if operand not in named:
            yield from _parts(operand, named)
    yield statement


def _named(block: ops.Block, lifted: Lifted) -> tuple[set[ops.Vector], dict[ops.Vector | Tile, ops.Op]]:
    """The vectors that must be made where they stand, and the last statement to use each of them and each tile."""
    named: set[ops.Vector] = set()
    positions: dict[ops.Op, int] = {}
    changed: dict[Hashable, int] = {}
    for position, op in enumerate(block):
        if isinstance(op, ops.TableOp) or (isinstance(op, ops.Sum) and any(map(_is_deep, op.operands))):
            named.add(op)
        if isinstance(op, ops.Load | ops.TileRead):
            positions[op] = position
        if op in named or not isinstance(op, ops.Vector):
            for read in _parts(op, named):
                if isinstance(read, ops.Load | ops.TileRead) and any(
                    changed.get(place, -1) > positions[read] for place in _places(read, lifted)
                ):
                    named.add(read)
            if isinstance(op, ops.Store | ops.TileWrite):
                changed |= dict.fromkeys(_places(op, lifted), position)
    last_uses: dict[ops.Vector | Tile, ops.Op] = {}
    for op in block:
        for part in _parts(op, named) if op in named or not isinstance(op, ops.Vector) else ():
            last_uses |= {operand: op for operand in part.operands if operand in named}
            if isinstance(part, ops.TileRead | ops.TileWrite):
                last_uses[part.tile] = op
    return named, last_uses


def _is_deep(value: ops.Vector) -> bool:
    """Whether the value is itself made from a sum. Naming what is built on it keeps every statement small."""
    return isinstance(value, ops.Sum) or (not isinstance(value, ops.TableOp) and any(map(_is_deep, value.operands)))


def _places(op: ops.Op, lifted: Lifted) -> list[Hashable]:
    """The places whose change would invalidate a read, or that a write changes."""
    if isinstance(op, ops.Load | ops.Store):
        return [(op.buffer, (op.offset.constant + byte) // VECTOR_BYTES) for byte in (0, VECTOR_BYTES - 1)]
    assert isinstance(op, ops.TileRead | ops.TileWrite)
    whole = lifted.successors[op.tile]
    if isinstance(op, ops.SetRow):
        return [(whole, op.row.constant), (whole, "a row")]
    if isinstance(op, ops.Row | ops.Narrow):
        return [whole, (whole, op.row.constant)]
    return [whole, (whole, "a row")] if isinstance(op, ops.Column) else [whole]


class _Names:
    """Gives each named vector and tile the lowest free number, so that the trips of a loop look the same."""

    def __init__(
        self,
        statements: list[ops.Op],
        named: set[ops.Vector],
        last_uses: dict[ops.Vector | Tile, ops.Op],
        lifted: Lifted,
    ) -> None:
        self.statements, self.named, self.successors = statements, named, lifted.successors
        positions = {op: position for position, op in enumerate(statements)}
        self.ends = {subject: positions[op] for subject, op in last_uses.items()}
        self.numbers: dict[ops.Vector | Tile, int] = {}
        self.busy_until: dict[int, int] = {}

    def items(self) -> Iterator[Item]:
        for position, op in enumerate(self.statements):
            made = op if isinstance(op, ops.Vector) else op.tile if isinstance(op, ops.NewTile) else None
            end = self.ends.get(made, position) if made else position
            if made:
                self.numbers[made] = next(n for n in count() if self.busy_until.get(n, -1) < position)
                self.busy_until[self.numbers[made]] = end
            shape: list[Hashable] = [made and self.numbers[made]]
            numbers: list[int] = []
            for part in _parts(op, self.named):
                shape += (type(part).__name__, *(self.numbers.get(operand) for operand in part.operands))
                for name, value in vars(part).items():
                    if name in _STEPPED:
                        numbers.append(value.constant)
                    elif name == "tile":
                        shape += (self.numbers[value], value.dtype, value.width, value.rows)
                    elif name == "terms":
                        shape += ((term.negative, term.right is None, term.shift) for term in value)
                    elif name not in ("at", "parts") and not isinstance(value, ops.Vector):
                        shape.append(value)
            yield Item(tuple(shape), numbers, end - position)


class _Rebuilder:
    def __init__(self, statements: list[ops.Op], named: set[ops.Vector]) -> None:
        self.statements, self.named = statements, named
        self.copies: dict[ops.Vector, ops.Vector] = {}
        self.loops = count()

    def block(self, tree: Tree[Rolled], indices: dict[Index, Affine]) -> ops.Block:
        result: list[ops.Op] = []
        for node in tree:
            if isinstance(node, Loop):
                index = Index(next(self.loops), node.index.trips)
                body = self.block(node.body, indices | {node.index: Affine.of(index)})
                result.append(ops.Loop(body[0].at, index, body))
            else:
                for position, numbers in node:
                    result += self.statement(self.statements[position], (one.substitute(indices) for one in numbers))
        return tuple(result)

    def statement(self, statement: ops.Op, numbers: Iterator[Affine]) -> list[ops.Op]:
        made: list[ops.Op] = []

        def copy(op: ops.Op) -> ops.Op:
            # A part that appears twice gets two copies, since they may move apart on later trips.
            operands = iter([self.copies[one] if one in self.named else copy(one) for one in op.operands])
            new = rewritten(op, lambda _: _vector(next(operands)))
            vars(new).update({name: next(numbers) for name in vars(op) if name in _STEPPED})
            made.append(new)
            return new

        new = copy(statement)
        if isinstance(statement, ops.Vector):
            self.copies[statement] = _vector(new)
        return made


def _vector(op: ops.Op) -> ops.Vector:
    assert isinstance(op, ops.Vector)
    return op
