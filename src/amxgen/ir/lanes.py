"""Operations that only move bytes about, on any array of 64 entries, so that values and their taint share them."""

from collections.abc import Mapping, Sequence

import numpy as np

from amxgen.ir import ops
from amxgen.ir.affine import Index
from amxgen.ir.kernel import Array
from amxgen.ir.storage import VECTOR_BYTES

Rearrangement = ops.Window | ops.Mask | ops.Interleave | ops.Broadcast | ops.Reinterpret


def rearrange(op: Rearrangement, operands: Sequence[Array], trips: Mapping[Index, int]) -> Array:
    """The entry for each byte of the result; a masked byte gets zero."""
    width = op.dtype.width
    match op:
        case ops.Window():
            start = op.offset.at(trips) * width
            return np.concatenate(operands)[start : start + VECTOR_BYTES]
        case ops.Mask():
            kept, result = op.count.at(trips) * width, operands[0].copy()
            result[slice(kept, None) if op.end == "first" else slice(VECTOR_BYTES - kept)] = 0
            return result
        case ops.Interleave():
            return operands[0].reshape(op.ways, -1, width).swapaxes(0, 1).ravel()
        case ops.Broadcast():
            return np.tile(operands[0].reshape(-1, width)[op.lane.at(trips)], op.dtype.lanes)
        case ops.Reinterpret():
            return operands[0]
