"""Finds the operations that an instruction can apply to an operand for free: a shuffle, a mask or a broadcast."""

from typing import NamedTuple

from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.isa import EnableMode

Fields = dict[str, Affine | int]


class UnrollingNeededError(Exception):
    """No instruction can follow this mask's count, or this column's number, through all the trips of its loop."""

    def __init__(self, op: ops.Mask | ops.NarrowColumn) -> None:
        self.number = _number(op)

    def concerns(self, op: ops.Op) -> bool:
        return isinstance(op, ops.Mask | ops.NarrowColumn) and _number(op) == self.number


def _number(op: ops.Mask | ops.NarrowColumn) -> Affine:
    return op.count if isinstance(op, ops.Mask) else op.column


class View(NamedTuple):
    """An operand as the hardware sees it: `source` is read, then shuffled, and then broadcast or masked."""

    source: ops.Vector
    shuffle: int = 0
    mask: ops.Mask | None = None
    lane: Affine | None = None

    @property
    def plain(self) -> bool:
        return not self.shuffle and self.mask is None and self.lane is None


def bare(value: ops.Vector) -> ops.Vector:
    """The operation that makes these bytes, whatever type they are read as."""
    while isinstance(value, ops.Reinterpret):
        value = value.source
    return value


def view(value: ops.Vector, *, mask: bool = False, broadcast: bool = False, itself: bool = False) -> View:
    """Strips the operations that the instruction can apply itself. What remains must be computed beforehand.

    An enable skips lanes. That stands for a mask's zeros if the type says so, or to make the masked value `itself`.
    """
    mask = mask and (itself or value.dtype.laws.masked_is_zero)
    width, found = value.dtype.width, View(bare(value))
    source = found.source
    if source.dtype.width == width and mask and isinstance(source, ops.Mask):
        found = View(bare(source.source), mask=source)
    elif source.dtype.width == width and broadcast and isinstance(source, ops.Broadcast):
        found = View(bare(source.source), lane=source.lane)
    source = found.source
    if source.dtype.width == width and isinstance(source, ops.Interleave):
        found = found._replace(source=bare(source.source), shuffle=source.ways.bit_length() - 1)
    return found


def long_enable(mask: ops.Mask | None) -> Fields:
    """The enable of vecint and matint. It has one mode for counts that reach all lanes, and one for none."""
    if mask is None:
        return {}
    first, lanes = mask.end == "first", mask.dtype.lanes
    if mask.count.within(1, min(lanes, 63)):
        return {"enable_mode": EnableMode.FIRST if first else EnableMode.LAST, "enable": mask.count}
    if mask.count.within(0, lanes - 1):
        return {"enable_mode": EnableMode.FIRST_OR_NONE if first else EnableMode.LAST_OR_NONE, "enable": mask.count}
    raise UnrollingNeededError(mask)


def fits_short_enable(mask: ops.Mask | None) -> bool:
    return mask is None or mask.count.within(1, mask.dtype.lanes - 1)


def short_enable(side: str, mask: ops.Mask | None) -> Fields:
    """The enable that mac16 has for each of X and Y."""
    if mask is None:
        return {}
    mode = EnableMode.FIRST if mask.end == "first" else EnableMode.LAST
    return {f"{side}_enable_mode": mode, f"{side}_enable": mask.count}
