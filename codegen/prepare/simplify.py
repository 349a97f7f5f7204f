"""Folds what unrolling made constant, shares repeated reads, drops unused values and flattens sums."""

from collections import Counter
from collections.abc import Hashable, Iterator
from dataclasses import replace

from amxgen.codegen.aliasing import Span, SpanMap
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.rewrite import rewritten
from amxgen.ir.storage import VECTOR_BYTES, Tile

ZEROS = bytes(VECTOR_BYTES)


def simplify(block: ops.Block, *, merge_accumulations: bool) -> ops.Block:
    """With `merge_accumulations`, successive additions to an accumulator become one sum, which can then be split."""
    folded = without_unused(_fold(block, {}, merge_accumulations))
    return _flatten(folded, use_counts(folded), {})


def without_unused(block: ops.Block) -> ops.Block:
    return _used(block, set())


def use_counts(block: ops.Block) -> Counter[ops.Vector]:
    return Counter(operand for op in ops.walk(block) for operand in op.operands)


def is_zero(value: ops.Vector) -> bool:
    return isinstance(value, ops.Constant) and value.data == ZEROS


def rows_touched(op: ops.TileRead | ops.TileWrite) -> Span:
    if isinstance(op, ops.Row | ops.Narrow | ops.SetRow | ops.AddToRow):
        return Span(op.tile, op.row, 1)
    return Span(op.tile, Affine(), op.tile.rows)


def _folded(op: ops.Vector) -> ops.Vector:
    """The same value, more simply: `op` itself, one of its operands, or a new operation on them."""
    lanes = op.dtype.lanes
    if isinstance(op, ops.Window):
        first, last = op.offset.low // lanes, -(-op.offset.high // lanes)
        if last - first + 1 == len(op.parts) > 1:
            return op
        if first < last:
            return replace(op, parts=op.parts[first : last + 1], offset=op.offset - first * lanes)
        only = op.parts[first]
        return only if only.dtype is op.dtype else ops.Reinterpret(op.at, op.dtype, only)
    if isinstance(op, ops.Mask) and op.count in (Affine(0), Affine(lanes)):
        return op.source if op.count.constant else ops.Constant(op.at, op.dtype, ZEROS)
    if isinstance(op, ops.Sum) and op.dtype.laws.masked_is_zero:
        terms = tuple(term for term in op.terms if not is_zero(term.left))
        if len(terms) == 1 and terms[0] == ops.Term(False, terms[0].left) and terms[0].left.dtype is op.dtype:
            return terms[0].left
        return replace(op, terms=terms) if terms else ops.Constant(op.at, op.dtype, ZEROS)
    return op


class _Known:
    """The values already computed in one straight run, keyed by what they compute."""

    def __init__(self) -> None:
        self.pure: dict[Hashable, ops.Vector] = {}
        self.reads: SpanMap[dict[Hashable, ops.Vector]] = SpanMap()

    def first_like(self, op: ops.Vector) -> ops.Vector:
        table = self.pure
        if isinstance(op, ops.Load):
            table = self.reads.setdefault(Span(op.buffer, op.offset), {})
        elif isinstance(op, ops.TileRead):
            table = self.reads.setdefault(rows_touched(op), {})
        return table.setdefault((type(op).__name__, *list(vars(op).values())[1:]), op)

    def forget_overwritten(self, op: ops.Op) -> None:
        if isinstance(op, ops.Store):
            self.reads.pop_overlapping(Span(op.buffer, op.offset))
        elif isinstance(op, ops.TileWrite):
            self.reads.pop_overlapping(rows_touched(op))


def _fold(block: ops.Block, values: dict[ops.Vector, ops.Vector], merge: bool) -> ops.Block:
    result: list[ops.Op] = []
    known = _Known()
    postponed: dict[Tile, ops.SetRow] = {}
    for original in block:
        if isinstance(original, ops.Loop):
            result += (*postponed.values(), replace(original, body=_fold(original.body, values, merge)))
            known, postponed = _Known(), {}
            continue
        op = rewritten(original, values.__getitem__)
        if isinstance(op, ops.Vector) and isinstance(original, ops.Vector):
            if isinstance(op, ops.Row) and op.tile in postponed:
                value = postponed[op.tile].value
                op = ops.Reinterpret(op.at, op.dtype, value) if value.dtype is not op.dtype else value
                fresh = op is not value
            else:
                simple = _folded(op)
                fresh, op = simple not in op.operands, simple
            values[original] = known.first_like(op) if fresh else op
            if fresh and values[original] is op:
                result.append(op)
            continue
        known.forget_overwritten(op)
        if merge and isinstance(op, ops.SetRow) and op.tile.is_one_vector:
            postponed[op.tile] = op
        else:
            result.append(op)
    return (*result, *postponed.values())


def _used(block: ops.Block, needed: set[ops.Vector]) -> ops.Block:
    kept: list[ops.Op] = []
    for op in reversed(block):
        if isinstance(op, ops.Loop):
            kept.append(replace(op, body=_used(op.body, needed)))
        elif not isinstance(op, ops.Vector | ops.Remark) or op in needed:
            needed.update(op.operands)
            kept.append(op)
    return tuple(reversed(kept))


def _flatten(block: ops.Block, uses: Counter[ops.Vector], values: dict[ops.Vector, ops.Vector]) -> ops.Block:
    """A sum that is only a term of another sum in the same run becomes terms of that one."""
    absorbed: set[ops.Vector] = set()
    in_run: set[ops.Vector] = set()
    for op in block:
        if isinstance(op, ops.Loop):
            in_run = set()
        elif isinstance(op, ops.Sum) and op.dtype.laws.sums_reorder:
            in_run.add(op)
            whole = (term.left for term in op.terms if term.right is None and not term.shift)
            absorbed.update(value for value in whole if value in in_run and uses[value] == 1)

    def terms(total: ops.Sum) -> Iterator[ops.Term]:
        pending = list(reversed(total.terms))
        while pending:
            term = pending.pop()
            if term.left in absorbed and isinstance(term.left, ops.Sum):
                pending += (inner._replace(negative=inner.negative != term.negative) for inner in term.left.terms[::-1])
            else:
                yield term

    result: list[ops.Op] = []
    for op in block:
        if isinstance(op, ops.Loop):
            result.append(replace(op, body=_flatten(op.body, uses, values)))
        elif op not in absorbed:
            new = rewritten(replace(op, terms=tuple(terms(op))) if isinstance(op, ops.Sum) else op, values.__getitem__)
            if isinstance(op, ops.Vector) and isinstance(new, ops.Vector):
                values[op] = new
            result.append(new)
    return tuple(result)
