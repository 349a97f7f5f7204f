"""Writes down every instruction and memory access of one call, so that its data can be followed afterwards."""

import ctypes
from collections.abc import Callable, Iterable, Mapping
from ctypes import c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np
import unicorn
from numpy.typing import NDArray
from unicorn.unicorn_py3.unicorn import uclib

from amxgen.errors import InputError
from amxgen.machine import hooks
from amxgen.machine.call import Ready
from amxgen.machine.cpu import INSTRUCTION_LIMIT, CodeFault

EVENT = np.dtype([("address", "u8"), ("value", "u8"), ("instruction", "u4"), ("size", "u2"), ("store", "u2")])
_FIRST_CAPACITY = 1 << 21


class _Journal(ctypes.Structure):
    _fields_ = (
        *((name, c_void_p) for name in ("read_register", "memory", "offsets", "events")),
        *((name, c_uint64) for name in ("base", "capacity", "instruction_count", "event_count")),
    )


@dataclass(frozen=True)
class Journal:
    offsets: NDArray[np.uint32]
    """Of each executed instruction, from the start of memory."""
    events: NDArray[Any]
    """In order: each access by the core, and each AMX instruction with its operand as the value."""
    after: Ready
    """The core as the call left it. It is not to be run again."""
    fault: CodeFault | None


def _attach(ready: Ready, offsets: NDArray[np.uint32], events: NDArray[Any]) -> _Journal:
    cpu, read_register = ready.cpu, ctypes.cast(uclib.uc_reg_read, c_void_p)
    arrays = (array.ctypes.data for array in (cpu.memory, offsets, events))
    state = _Journal(read_register, *arrays, cpu.base, len(offsets))
    hooks.add_hook(cpu.engine, state, "step", unicorn.UC_HOOK_CODE)
    hooks.add_hook(cpu.engine, state, "touch", unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE)
    cpu.engine.ctl_flush_tb()  # what the constructors ran was translated without the hooks
    return state


def write_journal(prepare: Callable[[], Ready], limit: int = INSTRUCTION_LIMIT) -> Journal:
    """Makes the call, for up to `limit` instructions. If the journal proves too short, it makes it once more."""
    capacity = _FIRST_CAPACITY
    while True:
        ready, offsets, events = prepare(), np.empty(capacity, np.uint32), np.empty(capacity, EVENT)
        state, fault = _attach(ready, offsets, events), None
        try:
            ready.run(limit=limit)
        except CodeFault as error:
            fault = error
        if (needed := max(state.instruction_count, state.event_count)) <= capacity:
            return Journal(offsets[: state.instruction_count], events[: state.event_count], ready, fault)
        if (capacity := needed) > INSTRUCTION_LIMIT:
            raise InputError(f"{ready.call.function.name} makes over {INSTRUCTION_LIMIT:,} accesses to memory")


def registers_during(ready: Ready, journal: Journal, wanted: Mapping[int, Iterable[str]]) -> dict[int, dict[str, int]]:
    """Makes the journal's call again, for what some registers hold before the instructions at these positions."""
    cpu, found = ready.cpu, dict[int, dict[str, int]]()
    state = _attach(ready, np.empty(0, np.uint32), np.empty(0, EVENT))

    def look(*_: object) -> None:
        if (position := state.instruction_count - 1) in wanted:
            found[position] = {name: cpu[name] for name in wanted[position]}

    pcs = cpu.base + journal.offsets[list(wanted)].astype(np.int64)
    cpu.engine.hook_add(unicorn.UC_HOOK_CODE, look, begin=int(pcs.min()), end=int(pcs.max()))
    ready.run()
    return found
