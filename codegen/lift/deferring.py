"""Delays the core's arithmetic until AMX needs its results, so that the AMX code is cut into fewer parts.

A product often stores each tile to the stack, for the core to scale it into place. Here each tile gets scratch of its
own, and the core does them all at the end. Its instructions keep their order and their operands.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from amxgen.codegen.lift.core.steps import CoreStep, Reach
from amxgen.codegen.lift.original import Original, without_dead
from amxgen.codegen.lift.written import Line
from amxgen.codegen.program import SCRATCH
from amxgen.ir.storage import BUFFER_ALIGNMENT, SCRATCH_LIMIT
from amxgen.isa.instruction import STORE_OPCODES

_BY_THE_CORE = -1


def with_core_deferred(original: Original) -> Original:
    """Returns the original unchanged, unless deferring makes control pass to the core less often."""
    if _turns(original.steps) < 2:
        return original
    copied = _with_private_copies(original)
    deferred = replace(copied, steps=_deferred(without_dead(copied)))
    return deferred if _turns(deferred.steps) < _turns(original.steps) else original


def _turns(steps: Sequence[Line | CoreStep]) -> int:
    return sum(is_core for is_core, _ in groupby(steps, key=lambda step: isinstance(step, CoreStep)))


def _reach(step: Line | CoreStep) -> Reach | None:
    if isinstance(step, CoreStep):
        return step.reach
    size, stores = step.decoded.effects.memory_bytes, step.instruction.opcode in STORE_OPCODES
    return Reach(step.offset, size, stores, pointer=step.pointer) if step.pointer else None


def _with_private_copies(original: Original) -> Original:
    """Where the core loads what AMX stored to scratch, gives it a second copy that nothing overwrites."""
    steps, end = [[step] for step in original.steps], original.scratch_bytes
    makers = np.full(original.scratch_bytes, _BY_THE_CORE)
    distances: dict[int, int] = {}  # by the position of a store, from its place to that of its copy
    for position, step in enumerate(original.steps):
        if not (reach := _reach(step)) or reach.pointer != SCRATCH:
            continue
        own = makers[reach.offset : reach.offset + reach.size]
        if reach.store:
            own[:] = position if isinstance(step, Line) else _BY_THE_CORE
        elif isinstance(step, CoreStep) and (maker := int(own[0])) != _BY_THE_CORE and (own == maker).all():
            store = original.steps[maker]
            assert isinstance(store, Line)
            size = store.decoded.effects.memory_bytes
            if maker not in distances and (start := end + -end % size) + size <= SCRATCH_LIMIT:
                distances[maker], end = start - store.offset, start + size
                steps[maker].append(store._replace(offset=start))
            steps[position] = [step._replace(reach=reach._replace(offset=reach.offset + distances.get(maker, 0)))]
    return replace(
        original, steps=[step for some in steps for step in some], scratch_bytes=end + -end % BUFFER_ALIGNMENT
    )


def _deferred(steps: Sequence[Line | CoreStep]) -> list[Line | CoreStep]:
    result, waiting = list[Line | CoreStep](), list[CoreStep]()
    touched: dict[tuple[str, bool], bytearray] = defaultdict(bytearray)  # by what waits: its loads, and its stores

    def meets(reach: Reach, *, store: bool) -> bool:
        return 1 in touched[reach.pointer, store][reach.offset : reach.offset + reach.size]

    for step in steps:
        reach = _reach(step)
        if isinstance(step, CoreStep):
            waiting.append(step)
            if reach:
                flags = touched[reach.pointer, reach.store]
                flags += bytes(max(0, reach.offset - len(flags)))
                flags[reach.offset : reach.offset + reach.size] = b"\1" * reach.size
            continue
        if reach and (meets(reach, store=True) or (reach.store and meets(reach, store=False))):
            result += waiting
            waiting.clear()
            touched.clear()
        result.append(step)
    return result + waiting
