"""Calls the C code of the simulator and of the lower bounds, through ctypes."""

import ctypes
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.errors import ToolError
from amxgen.isa import STATE_BYTES, Generation, Instruction, Kind, Trace, decode
from amxgen.isa.meaning import LOADS, STORES
from amxgen.models.model import Model
from amxgen.models.timing import FORWARDING, Port, in_store_queue, pairs, unit_latencies, unit_occupancy
from amxgen.models.units import Unit, classify
from amxgen.native import load_library

SOURCES = [
    Path(__file__).with_name(f"{name}.c")
    for name in ("simulator", "dependencies", "bounds", "heads", "start_up", "room")
]
HORIZON = 512
"""As in simulator.h: no instruction waits for one that is this far back."""
RECENT_LOADS = 32
"""As in simulator.h: a load waits for one from the same address only among so many before it."""
EVENT = np.dtype([("entry", "i8"), ("issue", "i8"), ("finish", "i8"), ("cause", "i4"), ("distance", "i4")])
_PORT_BITS = {port: 1 << bit for bit, port in enumerate(Port)}
_SCALARS = (
    "window",
    "store_queue",
    "dispatch_width",
    "renamed",
    "overwrite_latency",
    "repeated_store_latency",
    "overlapping_store_latency",
    "core_store_latency",
    "core_forward_latency",
)


class _Trace(ctypes.Structure):
    _fields_ = (
        ("length", ctypes.c_int64),
        ("shape_count", ctypes.c_int64),
        ("shapes", ctypes.POINTER(ctypes.c_char_p)),
        ("which", ctypes.c_void_p),
        ("addresses", ctypes.c_void_p),
        ("core_stores", ctypes.c_void_p),
    )


class Bounds(NamedTuple):
    """As in bounds.h."""

    recurrence: float
    start_up: float
    room: float
    room_stopped: float
    shared_half: float
    shared_half_stopped: float


def steady_cycles(trace: Trace, model: Model, events: NDArray[np.void] | None = None) -> float:
    """Also fills `events`, an array of EVENT as long as the trace."""
    return _call("amxgen_simulate", trace, model, ctypes.c_void_p(None if events is None else events.ctypes.data))


def recurrence(trace: Trace, model: Model) -> float:
    return _call("amxgen_recurrence", trace, model)


def bounds(trace: Trace, model: Model) -> Bounds:
    figures = np.zeros(len(Bounds._fields))
    _call("amxgen_bounds", trace, model, ctypes.c_void_p(figures.ctypes.data))
    return Bounds(*figures.tolist())


def _call(function: str, trace: Trace, model: Model, *more: ctypes.c_void_p) -> float:
    if not len(trace):
        return 0.0
    instructions, which = trace.distinct
    shapes, addresses = _shapes(instructions, model.generation), trace.addresses
    core_stores = None if trace.core_stores is None else trace.core_stores.ctypes.data
    packed = _Trace(len(trace), len(instructions), shapes, which.ctypes.data, addresses.ctypes.data, core_stores)
    cycles: float = getattr(_library(), function)(ctypes.byref(packed), _machine(model), *more)
    if cycles < 0:
        raise ToolError(f"not enough memory to simulate {len(trace):,} instructions")
    return cycles


@cache
def _library() -> ctypes.CDLL:
    library = load_library("simulator", SOURCES)
    library.amxgen_simulate.restype = library.amxgen_recurrence.restype = library.amxgen_bounds.restype = (
        ctypes.c_double
    )
    return library


@lru_cache(maxsize=32)
def _shapes(instructions: tuple[Instruction, ...], generation: Generation) -> ctypes.Array[ctypes.c_char_p]:
    """Every reordering of a trace has the same shapes."""
    return (ctypes.c_char_p * len(instructions))(*(_shape(one, generation) for one in instructions))


@lru_cache(maxsize=1 << 15)
def _shape(instruction: Instruction, generation: Generation) -> bytes:
    unit, passes = classify(instruction, generation)
    effects = decode(instruction, generation).effects
    # clr destroys every register, so it waits for their last uses.
    written = (1 << STATE_BYTES) - 1 if effects.kind is Kind.CLR else effects.written_bytes
    facts = np.array([unit, passes, effects.kind in LOADS, effects.kind in STORES], np.int32)
    return (
        b"".join(bits.to_bytes(STATE_BYTES // 8, "little") for bits in (effects.read_bytes, written)) + facts.tobytes()
    )


@lru_cache(maxsize=64)
def _machine(model: Model) -> bytes:
    occupancies = [unit_occupancy(unit, model) for unit in Unit]
    port_bits = [sum(_PORT_BITS[port] for port in one.ports) for one in occupancies]
    figures = [model[name] for name in _SCALARS]
    figures += [port_bits[unit] | pairs(unit, model) << len(Port) for unit in Unit]
    figures += [one.cycles for one in occupancies]
    figures += [model["split_load_cycles"] * (unit is Unit.LOAD_XY) for unit in Unit]
    figures += [in_store_queue(unit, model) for unit in Unit]
    figures += [model[FORWARDING[unit]] if unit in FORWARDING else 0 for unit in Unit]
    figures += [model["reload_latency"] * (unit is Unit.LOAD_XY) for unit in Unit]
    figures += [cycles for source in Unit for cycles in unit_latencies(source, model)]
    return np.array(figures, np.int32).tobytes()
