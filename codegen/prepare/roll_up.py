"""Turns the repetition that a plain `for` leaves in a kernel back into loops, as if it had been `k.loop`.

Constants that differ from trip to trip become a table.
"""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from heapq import heappop, heappush
from itertools import count, product

from amxgen.codegen.prepare.collapse import collapsed
from amxgen.codegen.prepare.simplify import is_zero, without_unused
from amxgen.codegen.rolling import Item, Rolled, roll
from amxgen.codegen.tree import Loop, Tree
from amxgen.ir import ops
from amxgen.ir.affine import Affine, Index
from amxgen.ir.kernel import Kernel
from amxgen.ir.rewrite import rewritten
from amxgen.ir.storage import SLACK_BYTES, VECTOR_BYTES, Buffer, Tile

_DEEPEST = 5  # each level takes one of the core's registers
_TABLE_BYTES = 256 * 1024

_Entry = ops.Op | None  # a loop stands for its start, and None for its end
_Named = ops.Vector | Tile | Index


def rolled_up(kernel: Kernel) -> Kernel | None:
    """Also collapses nested loops. Returns None if nothing changes, or if the loops would pass a limit."""
    block = without_unused(kernel.body)
    stored = {op.buffer for op in ops.walk(block) if isinstance(op, ops.Store)}
    leaves = {
        op
        for op in ops.walk(block)
        if isinstance(op, ops.Constant) or (isinstance(op, ops.Load) and op.buffer not in stored)
    }
    entries = list(_entries(block, leaves))
    tree = roll(list(_items(entries, leaves)))
    if not any(isinstance(node, Loop) for node in tree):
        return None if (body := collapsed(block)) is block else replace(kernel, body=body)
    builder = _Builder(entries, leaves)
    builder.add(tree, {})
    (body,) = map(tuple, builder.open)
    if _depth(body) > _DEEPEST or sum(map(len, builder.tables)) > _TABLE_BYTES:
        return None
    return replace(kernel, body=collapsed(body), tables=(*kernel.tables, *builder.tables.values()))


def _depth(block: ops.Block) -> int:
    return max((1 + _depth(op.body) for op in block if isinstance(op, ops.Loop)), default=0)


def _entries(block: ops.Block, leaves: set[ops.Constant | ops.Load]) -> Iterator[_Entry]:
    """Flattens the block. A leaf (a constant, or a load of unchanging memory) counts as a part of each of its users."""
    for op in block:
        if op not in leaves:
            yield op
        if isinstance(op, ops.Loop):
            yield from _entries(op.body, leaves)
            yield None


def _last_uses(entries: list[_Entry]) -> dict[_Named, int]:
    last: dict[_Named, int] = {}
    open_loops: list[Index] = []
    for position, op in enumerate(entries):
        if op is None:
            last[open_loops.pop()] = position
        elif isinstance(op, ops.Loop):
            open_loops.append(op.index)
        else:
            last |= dict.fromkeys(op.operands, position)
            if isinstance(op, ops.TileRead | ops.TileWrite):
                last[op.tile] = position
    return last


def _items(entries: list[_Entry], leaves: set[ops.Constant | ops.Load]) -> Iterator[Item]:
    """Names each vector, tile and index by the lowest free number, so that the trips of a loop look the same."""
    last_uses = _last_uses(entries)
    names: dict[_Named, int] = {}
    free: list[int] = []
    taken: list[tuple[int, int]] = []  # until when, and which

    def describe(op: ops.Op, numbers: list[int]) -> Iterator[Hashable]:
        yield type(op).__name__
        for field, value in vars(op).items():
            if isinstance(value, Affine):
                numbers.append(value.constant)
                yield tuple((names[index], step) for index, step in value.terms)
            elif isinstance(value, Tile):
                yield names[value], value.dtype, value.width, value.rows
            elif field == "terms":
                yield tuple((term.negative, term.right is None, term.shift) for term in value)
            elif field not in ("at", "parts", "data") and not isinstance(value, ops.Vector):
                yield value
        for operand in op.operands:
            yield (is_zero(operand), *describe(operand, numbers)) if operand in leaves else names[operand]

    for position, op in enumerate(entries):
        made = op.index if isinstance(op, ops.Loop) else op.tile if isinstance(op, ops.NewTile) else op
        end, name, numbers = position, None, [position]
        if isinstance(made, _Named):
            end = last_uses.get(made, position)
            while taken and taken[0][0] < position:
                heappush(free, heappop(taken)[1])
            name = names[made] = heappop(free) if free else len(taken)
            heappush(taken, (end, name))
        shape = op and (op.at, name, *([op.index.trips] if isinstance(op, ops.Loop) else describe(op, numbers)))
        yield Item(shape, numbers, end - position)


class _Builder:
    def __init__(self, entries: list[_Entry], leaves: set[ops.Constant | ops.Load]) -> None:
        self.entries, self.leaves = entries, leaves
        self.open: list[list[ops.Op]] = [[]]  # the blocks that are not yet complete
        self.starts: list[ops.Loop] = []
        self.copies: dict[ops.Vector, ops.Vector] = {}
        self.tables: dict[bytes, Buffer] = {}
        self.numbers = count(1 + max((op.index.number for op in entries if isinstance(op, ops.Loop)), default=0))

    def add(self, tree: Tree[Rolled], indices: dict[Index, Affine]) -> None:
        for node in tree:
            if isinstance(node, Loop):
                index = Index(next(self.numbers), node.index.trips)
                self.open.append([])
                self.add(node.body, indices | {node.index: Affine.of(index)})
                body = tuple(self.open.pop())
                self.open[-1].append(ops.Loop(body[-1].at, index, body))
                continue
            for position, numbers in node:
                self.add_entry(self.entries[position], (number.substitute(indices) for number in numbers))

    def add_entry(self, op: _Entry, numbers: Iterator[Affine]) -> None:
        if isinstance(op, ops.Loop):
            self.starts.append(op)
            self.open.append([])
        elif op is None:
            start, body = self.starts.pop(), tuple(self.open.pop())
            self.open[-1].append(ops.Loop(start.at, start.index, body))
        else:
            position, which = next(numbers), count()
            moved = _moved(op, numbers)

            def operand(value: ops.Vector) -> ops.Vector:
                number = next(which)
                if value not in self.leaves:
                    return self.copies[value]
                if isinstance(value, ops.Constant):
                    leaf = self.constant(value, position, number)
                else:
                    leaf = rewritten(value, operand)
                    vars(leaf).update(_moved(value, numbers))
                self.open[-1].append(leaf)
                return leaf

            new = rewritten(op, operand)
            vars(new).update(moved)
            if isinstance(op, ops.Vector) and isinstance(new, ops.Vector):
                self.copies[op] = new
            self.open[-1].append(new)

    def constant(self, first: ops.Constant, position: Affine, operand: int) -> ops.Vector:
        """That operand of the entry at this position, on every trip."""
        indices = [index for index, _ in position.terms]

        def data(trips: tuple[int, ...]) -> bytes:
            op = self.entries[position.at(dict(zip(indices, trips, strict=True)))]
            value = op and op.operands[operand]
            assert isinstance(value, ops.Constant)
            return value.data

        by_trips = {trips: data(trips) for trips in product(*(range(index.trips) for index in indices))}
        counts = [
            index.trips if any(by_trips[(*at[:n], 0, *at[n + 1 :])] != one for at, one in by_trips.items()) else 1
            for n, index in enumerate(indices)
        ]
        if max(counts, default=1) == 1:
            return ops.Constant(first.at, first.dtype, first.data)
        content = b"".join(by_trips[trips] for trips in product(*map(range, counts)))
        shape, dtype = (len(content) // first.dtype.width,), first.dtype
        table = Buffer("rolled", "table", dtype, shape, dtype.bits, first.at, content=content + bytes(SLACK_BYTES))
        row = Affine()
        for index, rows in zip(indices, counts, strict=True):
            row = row * rows + Affine.of(index) * (rows > 1)
        return ops.Load(first.at, dtype, self.tables.setdefault(content, table), row * VECTOR_BYTES)


def _moved(op: ops.Op, numbers: Iterator[Affine]) -> dict[str, Affine]:
    """The operation's offsets, rows and counts, following the new loops as well as the old."""
    return {
        field: Affine(0, value.terms) + next(numbers) for field, value in vars(op).items() if isinstance(value, Affine)
    }
