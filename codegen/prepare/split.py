"""Splits a long sum, whose additions would each wait for the last, into partial sums on rows of their own."""

from dataclasses import replace

from amxgen.ir import ops
from amxgen.ir.rewrite import rewritten

SHORTEST_SPLIT = 8
_WAYS = 4  # the latency of a vector addition: four chains fill the port
_LONGEST_PART = 32


def has_accumulator(block: ops.Block) -> bool:
    return any(isinstance(op, ops.NewTile) and op.tile.is_one_vector for op in ops.walk(block))


def has_long_sum(block: ops.Block) -> bool:
    """Whether a chain of additions flattens to a sum that would be split."""
    lengths: dict[ops.Vector, int] = {}
    for op in ops.walk(block):
        if isinstance(op, ops.Sum) and op.dtype.laws.sums_reorder:
            lengths[op] = sum(lengths.get(term.left, 1) for term in op.terms)
    return max(lengths.values(), default=0) >= SHORTEST_SPLIT


def split_sums(block: ops.Block) -> ops.Block:
    values: dict[ops.Vector, ops.Vector] = {}

    def visit(body: ops.Block) -> ops.Block:
        result: list[ops.Op] = []
        for op in body:
            if isinstance(op, ops.Loop):
                result.append(replace(op, body=visit(op.body)))
                continue
            new = rewritten(op, values.__getitem__)
            if isinstance(new, ops.Sum):
                *parts, new = _split(new)
                result += parts
            if isinstance(op, ops.Vector) and isinstance(new, ops.Vector):
                values[op] = new
            result.append(new)
        return tuple(result)

    return visit(block)


def _split(total: ops.Sum) -> list[ops.Sum]:
    """The partial sums, then their total. The first term stays there, since it may be the accumulator itself."""
    first, *rest = total.terms
    if len(total.terms) < SHORTEST_SPLIT or not total.dtype.laws.sums_reorder:
        return [total]
    length = min(max(4, -(-len(rest) // _WAYS)), _LONGEST_PART)
    parts = [replace(total, terms=tuple(rest[start : start + length])) for start in range(0, len(rest), length)]
    return [*parts, replace(total, terms=(first, *(ops.Term(False, part) for part in parts)))]
