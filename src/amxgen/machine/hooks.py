"""Attaches the hooks of hooks.c to a Unicorn engine, so that it can run AMX instructions."""

import ctypes
from ctypes import c_uint64, c_void_p
from enum import IntEnum
from pathlib import Path

import numpy as np
import unicorn
from unicorn.unicorn_py3.unicorn import uclib

from amxgen.errors import ToolError
from amxgen.machine.emulator import EMULATOR_SOURCE
from amxgen.native import load_library

ENTRY = np.dtype([("pc", "u8"), ("operand", "u8"), ("core_store_pc", "u4"), ("opcode", "u2"), ("core_store", "u2")])
CORE_INSTRUCTION = 32
"""`Session.opcode` while no AMX instruction is to blame."""


class Finding(IntEnum):
    NONE = 0
    AMX_FAULT = 1
    BAD_READ = 2
    BAD_WRITE = 3
    EXCEPTION = 4
    TOO_LONG = 5
    TRACE_TOO_LONG = 6
    CORE_STORE = 7
    RESERVED = 8
    NO_MEMORY = 9


def _named(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class Session(ctypes.Structure):
    _fields_ = (
        *_named(c_void_p, "read_register write_register stop amx memory"),
        *_named(c_uint64, "base memory_size"),
        ("regions", c_void_p),
        *_named(c_uint64, "region_count instruction_limit trace_limit forbid_core_stores loose_loads reserved_count"),
        *_named(c_uint64 * 2, "reserved reserved_values"),
        *_named(c_uint64, "instructions pc dit amx_started core_store_pc"),
        ("trace", ctypes.POINTER(c_uint64)),
        *_named(c_uint64, "trace_length trace_capacity"),
        ("stamps", c_void_p),
        *_named(c_uint64, "stretch stretch_store_pc"),
        ("steps", c_void_p),
        *_named(c_uint64, "finding finding_pc detail size opcode operand"),
    )


def _library() -> ctypes.CDLL:
    headers = Path(unicorn.__file__).with_name("include")
    sources = [EMULATOR_SOURCE, *map(EMULATOR_SOURCE.with_name, ("hooks.c", "journal.c"))]
    return load_library("hooks", sources, [f"-I{headers}"])


def attach(engine: unicorn.Uc, *, strict: bool) -> Session:
    """Hook the engine natively, which is some 80 times faster than through Python. Keep the session alive."""
    functions = uclib.uc_reg_read, uclib.uc_reg_write, uclib.uc_emu_stop
    session = Session(*(ctypes.cast(function, c_void_p) for function in functions))
    hooks = {
        "interrupt": unicorn.UC_HOOK_INTR,
        "block": unicorn.UC_HOOK_BLOCK,
        "bad_access": unicorn.UC_HOOK_MEM_READ_INVALID | unicorn.UC_HOOK_MEM_WRITE_INVALID,
    }
    if strict:
        hooks |= {"instruction": unicorn.UC_HOOK_CODE, "access": unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE}
    for name, kind in hooks.items():
        add_hook(engine, session, name, kind)
    return session


def add_hook(engine: unicorn.Uc, session: ctypes.Structure, name: str, kind: int) -> None:
    callback = ctypes.cast(_library()[f"amxgen_on_{name}"], c_void_p)
    everywhere = c_uint64(1), c_uint64(0)
    handle = ctypes.byref(ctypes.c_size_t())
    if status := uclib.uc_hook_add(engine._uch, handle, kind, callback, ctypes.byref(session), *everywhere):
        raise ToolError(f"Unicorn refused a hook: {unicorn.UcError(status)}")


def free_trace(session: Session) -> None:
    _library().amxgen_free_trace(ctypes.byref(session))
