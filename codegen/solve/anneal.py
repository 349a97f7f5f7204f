"""Reorders a stretch of allocated code against the out-of-order machine itself, which neither solver can express."""

import ctypes
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amxgen.codegen.aliasing import Span
from amxgen.codegen.program import Access, Instr, Z
from amxgen.codegen.schedule.costs import PORTS, Costs
from amxgen.codegen.schedule.dependencies import dependencies
from amxgen.codegen.schedule.list_scheduler import delays, instr_costs
from amxgen.codegen.solve.places import Place, surroundings
from amxgen.codegen.tree import Tree
from amxgen.ir.affine import Affine
from amxgen.models import LINE_BYTES
from amxgen.native import load_library

SOURCE = Path(__file__).with_name("anneal.c")
MOST_NODES, MOST_PORTS = 1024, 3
_HEAT = 600  # a move that loses about half a cycle may be taken at the start


class _Stretch(ctypes.Structure):
    _fields_ = (
        *(
            (name, ctypes.c_int32)
            for name in ("count", "before", "length", "copies", "window", "width", "moves", "heat")
        ),
        *((name, ctypes.c_void_p) for name in ("ports", "cycles", "first", "target", "delay", "precedes")),
    )


@cache
def _library() -> ctypes.CDLL:
    return load_library("anneal", [SOURCE])


def _by_line(access: Access) -> Access:
    """The hardware orders accesses that merely share a line."""
    if access.memory is None or not Affine(0, access.memory.start.terms).multiple_of(LINE_BYTES):
        return access
    base, start, size = access.memory
    into = start.constant % LINE_BYTES
    return access._replace(memory=Span(base, start - into, size + LINE_BYTES * (into > 0)))


def anneal(code: Tree[Instr], place: Place, costs: Costs, moves: int) -> tuple[Instr, ...]:
    """The place's instructions in the best order found."""
    before, copies, after = surroundings(code, place, 2 * costs.model["window"] + 16)
    nodes = [*before, *(instr for copy in copies for instr in copy), *after]
    start, length, model = len(before), len(copies[0]), costs.model
    assert len(nodes) <= MOST_NODES and len(PORTS) <= MOST_PORTS
    accesses, timed = [_by_line(instr.access) for instr in nodes], instr_costs(nodes, costs)
    edges = dependencies(accesses)

    # Reusing a register of X or Y constrains the order, but costs no time if the hardware renames them.
    waits = delays([[edge for edge in own if edge.feeds or edge.through_memory] for own in edges], timed, costs)
    unrenamed = -1 << Z if model["renamed"] else -1
    reuses = dependencies([Access(access.reads & unrenamed, access.writes & unrenamed) for access in accesses])
    for own, sources in zip(reuses, waits, strict=True):
        for edge in own:
            sources.setdefault(edge.source, model["overwrite_latency"])
    timing = np.array(
        sorted((source, target, delay) for target, own in enumerate(waits) for source, delay in own.items()), np.int32
    ).reshape(-1, 3)

    # The order must hold on every trip, not only on those that are timed.
    precedes = np.zeros((length, length), np.uint8)
    for target, own in enumerate(dependencies([instr.access for instr in place.run])):
        precedes[[edge.source for edge in own], target] = 1
    for source, target, _ in timing[timing[:, 0] >= start] - start:
        if target < length * len(copies) and source // length == target // length:
            precedes[source % length, target % length] = 1
    arrays: list[NDArray[Any]] = [
        np.array([sum(1 << port for port in cost.ports) for cost in timed], np.int32),
        np.array([cost.cycles for cost in timed], np.int32),
        np.searchsorted(timing[:, 0], np.arange(len(nodes) + 1)).astype(np.int32),
        timing[:, 1].copy(),
        timing[:, 2].copy(),
        precedes,
    ]
    sizes = (len(nodes), start, length, len(copies), model["window"], costs.width, moves, _HEAT)
    order = np.empty(length, np.int32)
    stretch = _Stretch(*sizes, *(array.ctypes.data for array in arrays))
    _library().amxgen_anneal(ctypes.byref(stretch), ctypes.c_void_p(order.ctypes.data))
    return tuple(place.run[position] for position in order)
