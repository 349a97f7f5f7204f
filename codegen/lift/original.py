"""Represents the code to be retuned as steps with relative addresses, and reads such code from a text trace."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from amxgen.codegen.lift.areas import Accesses, Area, area_of, relocate
from amxgen.codegen.lift.core.steps import CoreStep, Issued
from amxgen.codegen.lift.description import Described, check_placed, passed_on
from amxgen.codegen.lift.float_types import as_floats, float_types_in
from amxgen.codegen.lift.places import source_at
from amxgen.codegen.lift.written import Line, alive_before, registers_of
from amxgen.codegen.program import SCRATCH
from amxgen.errors import InputError
from amxgen.ir.storage import BUFFER_ALIGNMENT, VECTOR_BYTES, Buffer, Source
from amxgen.isa import (
    COPY_LANE_TYPE,
    FLOAT_WIDTHS,
    FORMS,
    Decoded,
    ElementType,
    Generation,
    Instruction,
    Kind,
    Opcode,
    Trace,
    decode,
)
from amxgen.isa.instruction import STORE_OPCODES
from amxgen.machine.amx_code import AmxCode, load_code

TRACE_LIMIT = 500_000


@dataclass(frozen=True)
class Original:
    steps: Sequence[Line | CoreStep]
    """They include set and clr."""
    constants: bytes
    scratch_bytes: int
    buffers: tuple[Buffer, ...]
    """Those that the retuned code takes."""

    @property
    def lines(self) -> list[Line]:
        return [step for step in self.steps if isinstance(step, Line)]

    def with_float_types(self, described: Sequence[Described], declared: Mapping[str, ElementType]) -> "Original":
        """In floating-point code, a buffer of no stated type gets the one that is declared, or else the one in use."""
        if (in_use := float_types_in(self.lines)) is None:
            return self
        types = {one.name: declared.get(one.name) or in_use.get(one.name) for one in described if not one.is_typed}
        return replace(self, buffers=tuple(as_floats(one, types.get(one.name)) for one in self.buffers))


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
    areas = [area_of(one, one.address or 0) for one in described]
    return relocated(steps, generation, areas, passed_on(described)).with_float_types(described, {})


def after_set(original: Original) -> Original:
    """Puts a set in front of a text trace that relies on the zeros left by an earlier one."""
    first = next(iter(original.lines), None)
    if first is None or first.instruction.opcode == Opcode.SET_CLR:
        return original
    return replace(original, steps=[Line(FORMS["set"](), first.at), *original.steps])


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
    """Makes the addresses relative. It also clears ignored operand bits, and drops instructions with no effect."""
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
    plain = [None if one.effects.kind is Kind.NOTHING else _as_an_m3_says(one) for one in decoded]
    result: list[Line | CoreStep] = []
    for step, kind, pointer, offset in zip(steps, which.tolist(), pointers, offsets, strict=True):
        if isinstance(step, CoreStep):
            result.append(step._replace(reach=step.reach and step.reach._replace(pointer=pointer or "", offset=offset)))
        elif instruction := plain[kind]:
            result.append(Line(instruction, step.at, pointer, offset))
    return Original(result, constants, scratch_bytes, buffers)


def _as_an_m3_says(decoded: Decoded) -> Instruction:
    """Re-encodes an operand of the M1 that later chips would read as bf16 or as a narrowing."""
    instruction = decoded.form(**decoded.fields)
    if decode(instruction, Generation.M3).form is decoded.form:
        return instruction
    halves = {"widths": FLOAT_WIDTHS[ElementType.f16, ElementType.f16]}
    return decoded.form(
        **{**decoded.fields, **(halves if decoded.effects.floating else {"lane_type": COPY_LANE_TYPE[2]})}
    )


def without_dead(original: Original) -> list[Line | CoreStep]:
    """Drops AMX's stores to scratch that nothing loads, and the instructions that served only them."""
    kept, alive, loaded = list[Line | CoreStep](), 0, bytearray(original.scratch_bytes)
    for step in reversed(original.steps):
        if isinstance(step, CoreStep):
            if step.reach and step.reach.pointer == SCRATCH and not step.reach.store:
                loaded[step.reach.offset : step.reach.offset + step.reach.size] = b"\1" * step.reach.size
            kept.append(step)
            continue
        opcode, writes = step.instruction.opcode, registers_of(step.instruction).writes
        size = step.decoded.effects.memory_bytes * (step.pointer == SCRATCH)
        place, stores = slice(step.offset, step.offset + size), opcode in STORE_OPCODES
        if (not size or 1 in loaded[place]) if stores else (writes & alive or opcode == Opcode.SET_CLR):
            alive = alive_before(step, alive)
            loaded[place] = bytes([not stores]) * size
            kept.append(step)
    return kept[::-1]
