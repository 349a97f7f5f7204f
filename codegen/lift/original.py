"""Turns the trace of hand-written code into lines whose addresses count from the buffers described."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.codegen.lift.description import Described, check_placed
from amxgen.codegen.lift.splitting import split_for
from amxgen.codegen.lift.written import Line, Written
from amxgen.codegen.program import CONSTANTS, SCRATCH
from amxgen.errors import InputError
from amxgen.ir.storage import BUFFER_ALIGNMENT, SCRATCH_LIMIT, SLACK_BYTES, VECTOR_BYTES, Buffer, Source
from amxgen.isa import FORMS, Generation, Kind, Opcode, Trace, decode
from amxgen.isa.instruction import STORE_OPCODES
from amxgen.machine.amx_code import AmxCode, Call, Watched, load_code

TRACE_LIMIT = 500_000
Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Original:
    written: Written
    """With its set and clr."""
    buffers: tuple[Buffer, ...]
    """Those of the new signature."""
    symbol: str | None


class _Area(NamedTuple):
    """Memory that the code may use. Without a pointer it is refused."""

    name: str
    address: int
    size: int
    slack: int
    pointer: str | None
    writable: bool = False
    content: bytes = b""


def call_arguments(path: Path, arguments: Sequence[Described | int]) -> list[str]:
    """As `load_code` takes them."""
    if any(isinstance(one, Described) and one.address is not None for one in arguments):
        raise InputError(f"{path}: @ADDRESS and --constant are for a text trace; a function is given its buffers")
    return [str(one) if isinstance(one, int) else f"{one}:{one.buffer.size}" for one in arguments]


def from_function(call: Call, watched: Watched, generation: Generation, described: Sequence[Described]) -> Original:
    run, cpu, regions = watched
    areas = [_area(one, region.address) for one, region in zip(described, regions, strict=True)]
    areas.append(_Area("the stack", cpu.stack.address, len(cpu.stack.data), 0, SCRATCH, True))
    areas += (
        _Area("the constants", start, size, 0, None if writable else CONSTANTS, content=content.ljust(size, b"\0"))
        for start, size, content, writable, _ in call.image.segments
    )
    place, pcs = cache(lambda pc: _source(call.image.place(pc))), run.pcs.tolist()
    return _original(run.trace, generation, described, areas, lambda index: place(pcs[index]), call.symbol)


def from_text(path: Path, generation: Generation, described: Sequence[Described]) -> Original:
    check_placed(described)
    code, areas = within_limit(path, load_code(path, generation)), [_area(one, one.address or 0) for one in described]
    return _original(code.trace, generation, described, areas, lambda index: _source(code.place(index)), None)


def _original(
    trace: Trace,
    generation: Generation,
    described: Sequence[Described],
    areas: list[_Area],
    source: Callable[[int], Source],
    symbol: str | None,
) -> Original:
    _check_switches(trace, source)
    buffers = tuple(one.buffer for one in described if one.content is None and one.buffer.role != "scratch")
    # A pair may be aligned where a buffer lay, and not from its start; such pairs are split.
    return Original(split_for(_relocated(trace, generation, areas, source), Generation.M3), buffers, symbol)


def within_limit(path: Path, code: AmxCode) -> AmxCode:
    if len(code.trace) > TRACE_LIMIT:
        raise InputError(f"{path}: retuning is limited to {TRACE_LIMIT:,} AMX instructions, not {len(code.trace):,}")
    return code


def _area(one: Described, address: int) -> _Area:
    buffer = one.buffer
    pointer = CONSTANTS if one.content is not None else SCRATCH if buffer.role == "scratch" else buffer.name
    slack = SLACK_BYTES * (one.content is None)
    return _Area(buffer.name, address, buffer.size, slack, pointer, buffer.role != "input", one.content or b"")


def _source(place: str) -> Source:
    path, _, line = place.rpartition(":")
    return Source(path, int(line)) if line.isdigit() else Source(place, 0)


def _check_switches(trace: Trace, source: Callable[[int], Source]) -> None:
    """A trace may start with AMX on or off, and end either way."""
    switches = np.flatnonzero(trace.opcodes == Opcode.SET_CLR).tolist()
    for index in switches:
        off = index == 0 or trace[index - 1] == FORMS["clr"]()
        if trace[index] == FORMS["set"]() and not off:
            raise InputError(f"{source(index)}: set, while AMX is already on")
        if trace[index] == FORMS["clr"]() and index + 1 < len(trace) and trace[index + 1] != FORMS["set"]():
            raise InputError(f"{source(index + 1)}: AMX is off here, since no set follows the clr before it")


def _relocated(trace: Trace, generation: Generation, areas: list[_Area], source: Callable[[int], Source]) -> Written:
    instructions, which = trace.distinct
    decoded = [decode(one, generation) for one in instructions]
    sizes = trace.memory_bytes(generation)
    addresses, stores = trace.addresses.astype(np.int64), np.isin(trace.opcodes, STORE_OPCODES)

    def refuse(culprits: NDArray[np.bool_], cause: str) -> None:
        if culprits.any():
            index = int(culprits.argmax())
            raise InputError(f"{source(index)}: `{decoded[which[index]]}` {cause}")

    refuse((sizes > VECTOR_BYTES) & (addresses % BUFFER_ALIGNMENT > 0), "needs an address that is a multiple of 128")
    owners, offsets = np.full(len(trace), -1), np.zeros(len(trace), np.int64)
    constants, scratch_bytes = b"", 0
    areas = sorted(areas, key=lambda area: area.address)
    for number, area in enumerate(areas):
        owners[(sizes > 0) & (addresses >= area.address) & (addresses <= area.address + area.size)] = number
    if (strays := (sizes > 0) & (owners < 0)).any():
        refuse(strays, f"uses the address {int(addresses[strays.argmax()]):#x}, which is in none of the buffers given")
    for number, area in enumerate(areas):
        own, starts = owners == number, addresses - area.address
        if not own.any():
            continue
        if area.pointer is None:
            refuse(own, "uses writable global data; make it `const`, or pass it as an argument")
        refuse(own & (starts + sizes > area.size + area.slack), f"runs past the {area.size} bytes of {area.name}")
        refuse(own & stores & (not area.writable), f"stores to {area.name}, which is described as read-only")
        for other in areas[number + 1 :][:1]:
            refuse(own & stores & (addresses + sizes > other.address), f"runs from {area.name} into {other.name}")
        offsets[own] = starts[own]
        if area.pointer in (SCRATCH, CONSTANTS):
            offsets[own], blocks = _packed(addresses[own], sizes[own])
            if area.pointer == SCRATCH:
                offsets[own] += scratch_bytes
                scratch_bytes += BUFFER_ALIGNMENT * len(blocks)
                refuse(own & (offsets + sizes > SCRATCH_LIMIT), f"takes scratch past {SCRATCH_LIMIT:,} bytes")
            else:
                offsets[own] += len(constants)
                padded = bytes(BUFFER_ALIGNMENT) + area.content + bytes(BUFFER_ALIGNMENT)
                firsts = (BUFFER_ALIGNMENT * (block + 1) - area.address for block in blocks.tolist())
                constants += b"".join(padded[first : first + BUFFER_ALIGNMENT] for first in firsts)
    plain = [None if one.effects.kind is Kind.NOTHING else one.form(**one.fields) for one in decoded]
    pointers = [*(area.pointer for area in areas), None]
    entries = enumerate(zip(which.tolist(), owners.tolist(), offsets.tolist(), strict=True))
    lines = [Line(one, source(n), pointers[owner], at) for n, (kind, owner, at) in entries if (one := plain[kind])]
    return Written(lines, constants, scratch_bytes)


def _packed(addresses: Numbers, sizes: Numbers) -> tuple[Numbers, Numbers]:
    """The offsets once the aligned blocks that are never touched are left out, and the numbers of those that remain."""
    first, last = addresses // BUFFER_ALIGNMENT, (addresses + sizes - 1) // BUFFER_ALIGNMENT
    blocks = np.union1d(first, last)
    return np.searchsorted(blocks, first) * BUFFER_ALIGNMENT + addresses % BUFFER_ALIGNMENT, blocks
