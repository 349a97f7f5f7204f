"""Runs traces on the C emulator from Python."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amxgen.errors import CheckError
from amxgen.isa import STATE_BYTES, Generation, Trace, decode
from amxgen.native import load_library

EMULATOR_SOURCE = Path(__file__).with_name("emulator.c")
"""Link this into a C program, with its folder on the include path, for `emulator.h`."""
_OUT_OF_BOUNDS = -1


class Fault(CheckError):
    """The code did something that the machine, or the calling convention, does not allow."""


class _State(ctypes.Structure):
    _fields_ = (("registers", ctypes.c_uint8 * STATE_BYTES), ("generation", ctypes.c_int32), ("on", ctypes.c_int32))


@cache
def _library() -> ctypes.CDLL:
    library = load_library("emulator", [EMULATOR_SOURCE, EMULATOR_SOURCE.with_name("replay.c")])
    pointer, number = ctypes.c_void_p, ctypes.c_uint64
    library.amxgen_replay.argtypes = (pointer, pointer, pointer, number, pointer, number, number, pointer)
    library.amxgen_status_text.restype = ctypes.c_char_p
    return library


def status_text(status: int) -> str:
    return str(_library().amxgen_status_text(status).decode())


class Emulator:
    """One thread's AMX. `registers` is a writable view of X, then Y, then Z."""

    def __init__(self, generation: Generation, *, on: bool = True) -> None:
        self._state = _State(generation=generation, on=on)
        self.address = ctypes.addressof(self._state)
        self.registers: NDArray[np.uint8] = np.frombuffer(self._state.registers, np.uint8)

    @property
    def generation(self) -> Generation:
        return Generation(self._state.generation)

    @generation.setter
    def generation(self, generation: Generation) -> None:
        self._state.generation = generation

    @property
    def on(self) -> bool:
        return bool(self._state.on)

    @on.setter
    def on(self, on: bool) -> None:
        self._state.on = on

    def run(self, trace: Trace, memory: NDArray[Any] | None = None, base: int = 0) -> None:
        """Execute in place on `memory`, an array of any type whose first byte has the address `base`. Raises Fault."""
        memory = np.empty(0, np.uint8) if memory is None else memory
        if not (memory.flags.c_contiguous and memory.flags.writeable):
            raise ValueError("memory must be contiguous and writable")
        done = ctypes.c_uint64()
        program = trace.opcodes.ctypes.data, trace.operands.ctypes.data, len(trace)
        status = _library().amxgen_replay(
            self.address, *program, memory.ctypes.data, base, memory.nbytes, ctypes.byref(done)
        )
        if status:
            cause = "the access is outside the memory" if status == _OUT_OF_BOUNDS else status_text(status)
            raise Fault(f"instruction {done.value}, {decode(trace[done.value], self.generation)}: {cause}")
