"""Warns when a trace touches more data than the L2 cache holds, since the models assume that all data is there."""

import numpy as np

from amxgen.isa import Generation, Trace
from amxgen.models.model import Model

CACHE_LINE_BYTES = 128
"""The L2 keeps whole lines of this size, so a load of 64 bytes takes up twice as much."""
_MIB = 1 << 20


def data_bytes(trace: Trace, generation: Generation) -> int:
    """The size of all the cache lines that it loads or stores."""
    sizes = trace.memory_bytes(generation)
    starts, sizes = trace.addresses[sizes > 0].astype(np.int64), sizes[sizes > 0]
    if not len(starts):
        return 0
    order = np.argsort(starts)
    firsts = starts[order] // CACHE_LINE_BYTES
    ends = np.maximum.accumulate((starts + sizes - 1)[order] // CACHE_LINE_BYTES + 1)
    covered = np.concatenate([firsts[:1], ends[:-1]])
    return int((ends - np.maximum(firsts, covered)).sum()) * CACHE_LINE_BYTES


def cache_warnings(size: int, model: Model) -> list[str]:
    """Returns a warning if `size` bytes do not fit in the L2 cache, and otherwise nothing."""
    if size <= model.l2_bytes:
        return []
    return [
        f"its data take {_size_text(size)}, and the L2 cache of {model.name} holds {_size_text(model.l2_bytes)}. "
        "Caches are not modelled, so expect more cycles on a chip than the model gives."
    ]


def _size_text(size: int) -> str:
    """Rounded up, so that a size just over a whole number of MiB does not pass for it."""
    return f"{-(-10 * size // _MIB) / 10:g} MiB" if size >= _MIB else f"{size:,} bytes"
