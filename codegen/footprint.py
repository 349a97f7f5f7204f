"""Warns when generated code touches more data than the L2 cache holds, since the models then undercount cycles."""

from collections.abc import Sequence
from functools import reduce
from math import prod
from operator import add

from amxgen.codegen.program import execute, pointer_bases
from amxgen.codegen.record import Record
from amxgen.codegen.tree import items
from amxgen.isa.elements import ElementType
from amxgen.models import BY_SOC, Model
from amxgen.models.cache import cache_warnings, data_bytes

_PADDING = 4096  # more than the whole lines of a kernel's buffers can add to their sizes


def record_warnings(record: Record, model: Model | None = None) -> list[str]:
    """Without a model, the L2 is that of the chip which the code is for."""
    model = model or BY_SOC[record.generation]
    return [f"{record.kernel} for {record.soc}: {warning}" for warning in footprint_warnings([record], model)]


def footprint_warnings(parts: Sequence[Record], model: Model) -> list[str]:
    """The kernels run one after another. Buffers with the same name are taken to be the same memory."""
    if sum(map(_most_bytes, parts)) <= model.l2_bytes:
        return []
    codes = [part.program.code for part in parts]
    bases = pointer_bases([instr for code in codes for instr in items(code)])
    trace = reduce(add, (execute(code, bases)[0] for code in codes))
    return cache_warnings(data_bytes(trace, parts[0].chip), model)


def _most_bytes(record: Record) -> int:
    """A cheap upper bound, which saves building the trace for nearly every kernel."""
    buffers = sum(prod(buffer.shape) * ElementType[buffer.dtype].width for buffer in record.buffers)
    return buffers + record.scratch_bytes + len(record.constants) // 2 + _PADDING
