"""Passes one stretch of a program to the annealer, which is in C, and applies the best order and registers found."""

import ctypes
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from amxgen.codegen.aliasing import Span
from amxgen.codegen.program import XY, Access, Instr
from amxgen.codegen.schedule.costs import PORTS, Cost, Costs, costs_of, delays, instr_costs
from amxgen.codegen.schedule.dependencies import dependencies
from amxgen.codegen.solve.anneal.webs import Webs
from amxgen.codegen.solve.places import Place, surroundings
from amxgen.codegen.tree import Tree
from amxgen.ir.affine import Affine
from amxgen.isa import Opcode
from amxgen.models import LINE_BYTES, Model
from amxgen.native import load_library

SOURCES = [Path(__file__).with_name(name) for name in ("search.c", "timing.c", "registers.c")]
MOST_NODES, LONGEST, MOST_PORTS = 1024, 319, 4
_CONTEXT = 170  # instructions timed on each side; with fewer, a stretch gains by delaying what follows them

# The model counts this many times more than its pessimistic end, which keeps a schedule from leaning on guesses.
_NOMINAL_WEIGHT = 16


def _fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


class _Timing(ctypes.Structure):
    _fields_ = (
        *_fields(ctypes.c_int32, "nodes window store_queue width weight"),
        *_fields(ctypes.POINTER(ctypes.c_int32), "ports cycles queue settle first_edge source delay"),
    )


class _Stretch(ctypes.Structure):
    _fields_ = (
        ("timings", _Timing * 2),
        *_fields(ctypes.c_int32, "before length copies moves webs"),
        ("precedes", ctypes.c_char_p),
        *_fields(ctypes.POINTER(ctypes.c_int32), "first_value value_register maker first_user user"),
    )


@cache
def _library() -> ctypes.CDLL:
    return load_library("anneal", SOURCES)


def anneal(code: Tree[Instr], place: Place, model: Model, moves: int) -> tuple[Instr, ...]:
    """`moves` is the number of moves to try for each instruction."""
    before, copies, after = surroundings(code, place, _CONTEXT)
    nodes = [*before, *(instr for copy in copies for instr in copy), *after]
    start, length = len(before), len(place.run)
    assert len(nodes) <= MOST_NODES and length <= LONGEST and len(PORTS) <= MOST_PORTS
    timings, edges = [], []
    for costs, weight in (costs_of(model), _NOMINAL_WEIGHT), (costs_of(model.pessimistic), 1):
        edges.append(_timing_edges(nodes, costs))
        timings.append(timing_of(instr_costs(nodes, costs), edges[-1], costs, weight))
    webs = Webs(place.run, place.needed_after)
    values = [value for web in webs.webs for value in web]
    stretch = _Stretch(
        tuple(timings),
        *(start, length, len(copies), moves * length, len(webs.webs)),
        _precedences(place.run, webs, np.concatenate(edges)[:, :2] - start, len(copies)).tobytes(),
        _array(accumulate(map(len, webs.webs), initial=0)),
        _array(value.register for value in values),
        _array(value.maker for value in values),
        _array(accumulate((len(value.users) for value in values), initial=0)),
        _array(user for value in values for user in value.users),
    )
    order, turns = np.empty(length, np.int16), np.empty(len(webs.webs), np.uint8)
    _library().amxgen_anneal(ctypes.byref(stretch), order.ctypes, turns.ctypes)
    renamed = list(webs.renamed(turns.tolist()))
    return tuple(renamed[position] for position in order)


def _precedences(run: Sequence[Instr], webs: Webs, timed: NDArray[np.int32], copies: int) -> NDArray[np.uint8]:
    """What must stay before what, on every trip. `timed` has the targets and sources of timing edges in the copies."""
    length = len(run)
    precedes = np.zeros((length, length), np.uint8)
    for target, own in enumerate(dependencies([_only(~XY, instr.access) for instr in run])):
        precedes[[edge.source for edge in own], target] = 1
    for source, target in webs.orderings:
        precedes[source, target] = 1
    for target, source in timed.tolist():
        if source // length == target // length and 0 <= source < length * copies:
            precedes[source % length, target % length] = 1
    return precedes


def _array(numbers: Iterable[int]) -> "ctypes.Array[ctypes.c_int32]":
    listed = list(numbers)
    return (ctypes.c_int32 * len(listed))(*listed)


def _only(registers: int, access: Access) -> Access:
    return access._replace(reads=access.reads & registers, writes=access.writes & registers)


def _by_line(access: Access) -> Access:
    """The hardware orders accesses that merely share a line."""
    if access.memory is None or not Affine(0, access.memory.start.terms).multiple_of(LINE_BYTES):
        return access
    base, start, size = access.memory
    into = start.constant % LINE_BYTES
    return access._replace(memory=Span(base, start - into, size + LINE_BYTES * (into > 0)))


def timing_of(timed: Sequence[Cost], edges: NDArray[np.int32], costs: Costs, weight: int) -> _Timing:
    """`edges` has rows of target, source and delay, in order."""
    targets, sources, latencies = edges.T
    settle = np.array([cost.cycles for cost in timed])
    np.maximum.at(settle, sources, latencies)
    return _Timing(
        *(len(timed), costs.model["window"], costs.model["store_queue"], costs.width, weight),
        _array(sum(1 << port for port in cost.ports) | cost.pairs << MOST_PORTS for cost in timed),
        _array(cost.cycles for cost in timed),
        _array(cost.in_store_queue for cost in timed),
        *map(_array, (settle, np.searchsorted(targets, np.arange(len(timed) + 1)), sources, latencies)),
    )


def _timing_edges(nodes: Sequence[Instr], costs: Costs) -> NDArray[np.int32]:
    """Rows of target, source and delay. Reusing a register of X or Y costs no time if the hardware renames them."""
    accesses, model = [_by_line(instr.access) for instr in nodes], costs.model
    flows = [[edge for edge in own if edge.feeds or edge.through_memory] for own in dependencies(accesses)]
    waits = delays(flows, instr_costs(nodes, costs), costs)
    unrenamed = ~XY if model["renamed"] else -1
    reuses = dependencies([Access(access.reads & unrenamed, access.writes & unrenamed) for access in accesses])
    for own, sources in zip(reuses, waits, strict=True):
        for edge in own:
            sources.setdefault(edge.source, model["overwrite_latency"])
    last_load: dict[Span, int] = {}
    for position, instr in enumerate(nodes):
        if instr.opcode in (Opcode.LDX, Opcode.LDY) and (memory := instr.access.memory) and model["reload_latency"]:
            if (earlier := last_load.get(memory)) is not None:
                waits[position][earlier] = model["reload_latency"]
            last_load[memory] = position
    edges = sorted((target, source, delay) for target, own in enumerate(waits) for source, delay in own.items())
    return np.array(edges, np.int32).reshape(-1, 3)
