"""Turns the absolute addresses of hand-written code into offsets into a buffer, the scratch or the constants."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.codegen.lift.description import Described
from amxgen.codegen.program import CONSTANTS, SCRATCH
from amxgen.errors import InputError
from amxgen.ir.storage import BUFFER_ALIGNMENT, SCRATCH_LIMIT, SLACK_BYTES

Numbers = NDArray[np.int64]
Flags = NDArray[np.bool_]


class Area(NamedTuple):
    """A region of memory that the code may use."""

    name: str
    address: int
    size: int
    pointer: str
    slack: int = 0
    writable: bool = True
    content: bytes | memoryview = b""


def area_of(one: Described, address: int) -> Area:
    role = one.buffer.role
    if role == "table":
        return Area(one.name, address, one.size, CONSTANTS, 0, False, one.content)
    return Area(one.name, address, one.size, SCRATCH if role == "scratch" else one.name, SLACK_BYTES, role != "input")


class Accesses(NamedTuple):
    """One entry for each step. A step that touches no memory has the size 0."""

    addresses: Numbers
    sizes: Numbers
    stores: Flags


class Relocation(NamedTuple):
    pointers: list[str | None]
    offsets: list[int]
    constants: bytes
    scratch_bytes: int


def relocate(accesses: Accesses, areas: Sequence[Area], blame: Callable[[int], str]) -> Relocation:
    """`blame` names the step at an index, for an error."""
    addresses, sizes, stores = accesses

    def refuse(culprits: Flags, cause: str) -> None:
        if culprits.any():
            raise InputError(f"{blame(int(culprits.argmax()))} {cause}")

    owners, offsets = np.full(len(sizes), -1), np.zeros(len(sizes), np.int64)
    constants, scratch_bytes = bytearray(), 0
    areas = sorted(areas, key=lambda area: area.address)
    for number, area in enumerate(areas):
        owners[(sizes > 0) & (addresses >= area.address) & (addresses <= area.address + area.size + area.slack)] = (
            number
        )
    if (strays := (sizes > 0) & (owners < 0)).any():
        refuse(strays, f"uses the address {int(addresses[strays.argmax()]):#x}, which is in none of the buffers given")
    for number, area in enumerate(areas):
        own, starts = owners == number, addresses - area.address
        if not own.any():
            continue
        refuse(own & (starts + sizes > area.size + area.slack), f"runs past the {area.size} bytes of {area.name}")
        read_only = f"stores to {area.name}, which is described as read-only; describe it as inout"
        refuse(own & stores & (not area.writable), read_only)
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
                constants += b"".join(_block(area, block) for block in blocks.tolist())
    pointers = [*(area.pointer for area in areas), None]
    return Relocation([pointers[owner] for owner in owners.tolist()], offsets.tolist(), bytes(constants), scratch_bytes)


def _packed(addresses: Numbers, sizes: Numbers) -> tuple[Numbers, Numbers]:
    """Leaves out the aligned blocks that are never touched. Returns the new offsets, and the blocks that remain."""
    first, last = addresses // BUFFER_ALIGNMENT, (addresses + sizes - 1) // BUFFER_ALIGNMENT
    blocks = np.unique([first, (first + last) // 2, last])
    return np.searchsorted(blocks, first) * BUFFER_ALIGNMENT + addresses % BUFFER_ALIGNMENT, blocks


def _block(area: Area, number: int) -> bytes:
    start = BUFFER_ALIGNMENT * number - area.address
    content = bytes(max(0, -start)) + bytes(area.content[max(0, start) : start + BUFFER_ALIGNMENT])
    return content.ljust(BUFFER_ALIGNMENT, b"\0")
