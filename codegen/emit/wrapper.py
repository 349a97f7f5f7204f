"""Renders the wrapper: a C function with the original's prototype, which calls the retuned kernels in its place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from amxgen.codegen.emit.core_code import core_assembly
from amxgen.codegen.emit.files import template
from amxgen.codegen.emit.prototype import prototype_of
from amxgen.codegen.lift.description import Described
from amxgen.codegen.lift.function import Routine
from amxgen.codegen.lift.parts import STATE, CoreWork, Cut
from amxgen.codegen.program import CONSTANTS, execute
from amxgen.codegen.record import Record
from amxgen.ir.storage import BUFFER_ALIGNMENT, SLACK_BYTES, VECTOR_BYTES
from amxgen.isa.instruction import STORE_OPCODES

FOLDER = "wrappers"
"""A subfolder of the SoC's, so that a build of every `.c` there does not define the user's function twice."""
_APART = 1 << 32
_MOST_COPIED = 64 * 1024


@dataclass
class _Needs:
    """The alignment and the extent that the retuned code needs of a buffer."""

    alignment: int = 1
    read: int = 0
    written: int = 0
    """`read` and `written` are the offsets at which its loads and its stores end."""


class Wrapper(NamedTuple):
    files: dict[str, str]
    """By path in the SoC's folder, the `.c` first."""
    takes_any_alignment: bool


def wrapper_files(name: str) -> list[str]:
    return [f"{FOLDER}/{name}_wrapper{suffix}" for suffix in (".c", ".h")]


def render_wrapper(name: str, routine: Routine, cut: Cut, records: Sequence[Record]) -> Wrapper:
    prototype = prototype_of(routine.call)
    pointers = [one.name for one, _, _ in prototype.buffers] + [STATE] * bool(cut.state_bytes)
    needs, kernels = _needs(pointers, cut, records), iter(records)
    returning = cut.stages[-1] if routine.returns_data and prototype.result.kind == "float" else None
    stages = [
        {
            "core": list(core_assembly(stage.steps, pointers, returns_float=stage is returning)),
            "at": stage.steps[0].at.short,
        }
        if isinstance(stage, CoreWork)
        else {"record": next(kernels)}
        for stage in cut.stages
    ]
    passed = [one for one, _, _ in prototype.buffers if one.buffer.role not in ("scratch", "table")]
    scratch_bytes = max(record.scratch_bytes for record in records) + SLACK_BYTES
    state_bytes = cut.state_bytes and cut.state_bytes + SLACK_BYTES
    # A vector has 64 bytes, so AMX overruns a smaller buffer that the core kept inside.
    overrun = [one for one in passed if _overruns(one, needs[one.name], routine)]
    needs |= {one.name: _Needs() for one in overrun}
    to_align = [one for one in passed if needs[one.name].alignment > 1]
    trapping = to_align if sum(one.size for one in to_align) > _MOST_COPIED else []
    copies = [one for one in passed if one in overrun or (one in to_align and not trapping)]
    context = {
        "copies": copies,
        "overrun": overrun,
        "trapping": trapping,
        "stack_bytes": scratch_bytes + state_bytes + sum(one.size + SLACK_BYTES for one in copies),
        "name": name,
        "soc": records[0].soc,
        "records": records,
        "routine": routine,
        "prototype": prototype,
        "pointers": pointers,
        "needs": needs,
        "stages": stages,
        "apart": [pair for pair in combinations(passed, 2) if any(one.buffer.role != "input" for one in pair)],
        "valid_on": [chip for chip in records[0].valid_on if all(chip in one.valid_on for one in records)],
        "scratch_bytes": scratch_bytes,
        "state_bytes": state_bytes,
        "remarks": list(remarks(routine)),
    }
    files = {file: template(f"wrapper{file[-2:]}.j2").render(context) for file in wrapper_files(name)}
    return Wrapper(files, not trapping)


def _overruns(one: Described, need: _Needs, routine: Routine) -> bool:
    """Whether the retuned code needs more slack than the original, and the buffer is small enough to copy."""
    read, written = (max(one.size, routine.extents[one.name, store]) for store in (False, True))
    return one.size <= _MOST_COPIED and (need.written > written or need.read > max(read, written))


def remarks(routine: Routine) -> Iterator[str]:
    """Describes each way in which the replacement behaves differently from the original."""
    if routine.globals_read:
        yield f"What it reads of {_listed(routine.globals_read)} is built in: changing that later has no effect."
    if routine.globals_written:
        yield f"What the original leaves in {_listed(routine.globals_written)} is not kept."
    if routine.sets_timing_mode:
        yield "The original's use of DIT, the core's mode for constant time, is not kept. Set it in the caller."
    if routine.starts_zeroed:
        yield "It computes what the original does when X, Y and Z hold zeros on entry, as they do after set."
    if not routine.call.function.signature:
        yield "The original has no debug information, so it is taken to return nothing."


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _needs(pointers: Sequence[str], cut: Cut, records: Sequence[Record]) -> dict[str, _Needs]:
    needs = {pointer: _Needs() for pointer in pointers}
    for record in records:
        bases = {pointer: _APART * number for number, pointer in enumerate([CONSTANTS, *record.pointers], 1)}
        trace = execute(record.program.code, bases)[0]
        sizes, stores = trace.memory_bytes(record.chip), np.isin(trace.opcodes, STORE_OPCODES)
        owners, offsets = np.divmod(trace.addresses.astype(np.int64), _APART)
        for buffer in record.buffers:
            own, need = owners == bases[buffer.name] // _APART, needs[buffer.name]
            need.alignment = BUFFER_ALIGNMENT if (sizes[own] > VECTOR_BYTES).any() else need.alignment
            need.read = int((offsets + sizes)[own & ~stores].max(initial=need.read))
            need.written = int((offsets + sizes)[own & stores].max(initial=need.written))
    for stage in cut.stages:
        for reach in (step.reach for step in stage.steps if step.reach) if isinstance(stage, CoreWork) else ():
            need, end = needs[reach.pointer], reach.offset + reach.size
            need.read, need.written = (
                (need.read, max(need.written, end)) if reach.store else (max(need.read, end), need.written)
            )
    return needs
