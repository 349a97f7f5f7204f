"""Copies an operation with other operands, tiles or loop indices. The passes over the IR are built on this."""

from collections.abc import Callable, Mapping
from typing import TypeVar

from amxgen.ir import ops
from amxgen.ir.affine import Affine, Index
from amxgen.ir.storage import Tile

_Op = TypeVar("_Op", bound=ops.Op)


def rewritten(
    op: _Op,
    operand: Callable[[ops.Vector], ops.Vector],
    indices: Mapping[Index, Affine] | None = None,
    tiles: Mapping[Tile, Tile] | None = None,
) -> _Op:
    """A new operation like `op`, which is not a loop."""
    new = object.__new__(type(op))  # a frozen dataclass's own constructor is several times slower
    fields = vars(new)
    fields.update(vars(op))
    for name, value in fields.items():
        kind = type(value)
        if kind is Affine:
            fields[name] = value.substitute(indices) if indices else value
        elif kind is Tile:
            fields[name] = tiles.get(value, value) if tiles else value
        elif name == "parts":
            fields[name] = tuple(map(operand, value))
        elif name == "terms":
            fields[name] = tuple(
                ops.Term(negative, operand(left), right and operand(right), shift)
                for negative, left, right, shift in value
            )
        elif issubclass(kind, ops.Vector):
            fields[name] = operand(value)
    return new
