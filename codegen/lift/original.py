"""Hand-written code as steps whose addresses count from its buffers, and how a text trace becomes one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from amxgen.codegen.lift.areas import Accesses, Area, area_of, relocate
from amxgen.codegen.lift.core.scene import source_at
from amxgen.codegen.lift.core.steps import CoreStep, Issued
from amxgen.codegen.lift.description import Described, check_placed, passed_on
from amxgen.codegen.lift.written import Line
from amxgen.errors import InputError
from amxgen.ir.storage import BUFFER_ALIGNMENT, VECTOR_BYTES, Buffer, Source
from amxgen.isa import FORMS, Generation, Kind, Opcode, Trace, decode
from amxgen.isa.instruction import STORE_OPCODES
from amxgen.machine.amx_code import AmxCode, load_code

TRACE_LIMIT = 500_000


@dataclass(frozen=True)
class Original:
    steps: Sequence[Line | CoreStep]
    """With its set and clr."""
    constants: bytes
    scratch_bytes: int
    buffers: tuple[Buffer, ...]
    """Those that the retuned code takes."""


def from_text(path: Path, generation: Generation, described: Sequence[Described]) -> Original:
    check_placed(described)
    code = within_limit(path, load_code(path, generation))
    _check_switches(code.trace, lambda index: source_at(code.place(index)))
    several = code.trace.memory_bytes(generation) > VECTOR_BYTES
    if (misaligned := several & (code.trace.addresses % BUFFER_ALIGNMENT > 0)).any():
        index = int(misaligned.argmax())
        culprit = f"{code.place(index)}: `{decode(code.trace[index], generation)}`"
        raise InputError(f"{culprit} needs an address that is a multiple of 128")
    steps = [Issued(instruction, source_at(code.place(index))) for index, instruction in enumerate(code.trace)]
    return relocated(steps, generation, [area_of(one, one.address or 0) for one in described], passed_on(described))


def within_limit(path: Path, code: AmxCode) -> AmxCode:
    if len(code.trace) > TRACE_LIMIT:
        raise InputError(f"{path}: retuning is limited to {TRACE_LIMIT:,} AMX instructions, not {len(code.trace):,}")
    return code


def _check_switches(trace: Trace, source: Callable[[int], Source]) -> None:
    """A trace may start with AMX on or off, and end either way."""
    switches = np.flatnonzero(trace.opcodes == Opcode.SET_CLR).tolist()
    for index in switches:
        off = index == 0 or trace[index - 1] == FORMS["clr"]()
        if trace[index] == FORMS["set"]() and not off:
            raise InputError(f"{source(index)}: set, while AMX is already on")
        if trace[index] == FORMS["clr"]() and index + 1 < len(trace) and trace[index + 1] != FORMS["set"]():
            raise InputError(f"{source(index + 1)}: AMX is off here, since no set follows the clr before it")


def relocated(
    steps: Sequence[Issued | CoreStep], generation: Generation, areas: Sequence[Area], buffers: tuple[Buffer, ...]
) -> Original:
    """Also clears the operand bits that have no meaning, and leaves out instructions that have none."""
    trace = Trace.of(step.instruction if isinstance(step, Issued) else FORMS["clr"]() for step in steps)
    instructions, which = trace.distinct
    decoded = [decode(one, generation) for one in instructions]

    def blame(index: int) -> str:
        return f"{steps[index].at}: " + (
            f"`{decoded[which[index]]}`" if isinstance(steps[index], Issued) else "the core"
        )

    addresses, sizes = trace.addresses.astype(np.int64), trace.memory_bytes(generation)
    stores = np.isin(trace.opcodes, STORE_OPCODES)
    for index, step in enumerate(steps):
        if isinstance(step, CoreStep) and step.reach:
            addresses[index], sizes[index], stores[index], *_ = step.reach
    pointers, offsets, constants, scratch_bytes = relocate(Accesses(addresses, sizes, stores), areas, blame)
    plain = [None if one.effects.kind is Kind.NOTHING else one.form(**one.fields) for one in decoded]
    result: list[Line | CoreStep] = []
    for step, kind, pointer, offset in zip(steps, which.tolist(), pointers, offsets, strict=True):
        if isinstance(step, CoreStep):
            result.append(step._replace(reach=step.reach and step.reach._replace(pointer=pointer or "", offset=offset)))
        elif instruction := plain[kind]:
            result.append(Line(instruction, step.at, pointer, offset))
    return Original(result, constants, scratch_bytes, buffers)
