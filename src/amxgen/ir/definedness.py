"""Refuses a kernel whose output depends on anything that was read before it was written.

Reading such bytes is allowed in itself. For example, the last vector of an array may reach into the slack, whose lanes
are then masked or dropped. So each byte carries a label: zero if it is defined, and otherwise the number of the read to
blame. Only a label that reaches an output is an error.
"""

import numpy as np

from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.kernel import Kernel
from amxgen.ir.meaning import Evaluation
from amxgen.ir.storage import VECTOR_BYTES, element_name
from amxgen.isa.dependence import UNSPECIFIED, Dependence
from amxgen.isa.domain import Bytes

_CLEAN = np.zeros(VECTOR_BYTES, np.int32)


def check_definedness(kernel: Kernel) -> None:
    blaming = _Blaming(kernel)
    for buffer, blames in blaming.run().items():
        if blames.any():
            byte = int(np.flatnonzero(blames)[0])
            element = element_name(buffer.name, buffer.shape, byte // buffer.dtype.width)
            if blames[byte] == UNSPECIFIED:
                raise InputError(f"{buffer.at}: the output element {element} is never written")
            read = list(blaming.culprits)[blames[byte] - 1]
            raise InputError(f"{read.at}: {_describe(read)}, and that reaches {element}")


def _describe(read: ops.Vector) -> str:
    if not isinstance(read, ops.Load):
        return "this reads a tile's row before it is written"
    if read.buffer.role == "input":
        return f"this reads past the end of {read.buffer.name!r}"
    return f"this reads part of {read.buffer.name!r} before it is written"


class _Blaming(Evaluation):
    """Labels unspecified bytes with the read that fetched them. It skips operations whose operands are all defined."""

    def __init__(self, kernel: Kernel) -> None:
        super().__init__(Dependence(), kernel, {one.name: np.zeros(one.size, np.int32) for one in kernel.inputs})
        self.culprits: dict[ops.Vector, int] = {}

    def fetch(self, op: ops.Vector, content: Bytes) -> Bytes:
        if not np.count_nonzero(content):
            return _CLEAN if content.size == VECTOR_BYTES else content.flatten()
        own = self.culprits.setdefault(op, len(self.culprits) + 1)
        return np.where(content == UNSPECIFIED, own, content).ravel()

    def evaluate(self, op: ops.Vector) -> Bytes:
        return _CLEAN if not isinstance(op, ops.Load | ops.TileRead) and self._is_clean(op) else super().evaluate(op)

    def perform(self, op: ops.Op) -> None:
        if not (isinstance(op, ops.Outer) and self._is_clean(op)):
            super().perform(op)
        if isinstance(op, ops.SetRow) and not self._is_clean(op):
            # Carries would spread a byte's blame over its element, even from the products that are skipped.
            part, dtype = self.row_part(op), op.tile.dtype
            part[:] = self.domain.write(self.domain.read(part, dtype), dtype.width)

    def _is_clean(self, op: ops.Op) -> bool:
        return all(self.values[operand] is _CLEAN for operand in op.operands)
