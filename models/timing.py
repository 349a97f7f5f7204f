"""The static view of a model: an instruction's ports and cycles, and the latency from one instruction to another.

The simulator runs on exactly these figures.
"""

from enum import Enum, IntEnum
from functools import lru_cache
from typing import NamedTuple

from amxgen.isa import ADDRESS, Decoded, Generation, Instruction, Kind, Opcode, UnsupportedInstruction, decode
from amxgen.models.model import Model

LINE_BYTES = 64
"""Memory dependencies are tracked by lines of this size."""


class Port(Enum):
    Z = "z"
    ROW = "row"
    """Where a model has it, extrh uses this in place of Z, and so may loads or stores of Z."""
    MEMORY = "memory"
    STORE = "store"
    """Where a model has it, stores of X and Y use this in place of MEMORY."""


class Unit(IntEnum):
    """The classes of instruction that are timed alike."""

    OUTER = 0
    BYTE_OUTER = 1
    WIDE_OUTER = 2
    VECTOR = 3
    EXTRH = 4
    EXTRV = 5
    GENLUT = 6
    LOAD_XY = 7
    LOAD_Z = 8
    STORE_XY = 9
    STORE_Z = 10
    SET_CLR = 11
    BYTE_VECTOR = 12


class Occupancy(NamedTuple):
    """An instruction holds all of these ports for this many cycles."""

    ports: tuple[Port, ...]
    cycles: int


_OUTER = (Unit.OUTER, Unit.BYTE_OUTER, Unit.WIDE_OUTER)
_ARITHMETIC = (*_OUTER, Unit.VECTOR, Unit.BYTE_VECTOR)
_UNITS = {
    Kind.VECTOR: Unit.VECTOR,
    Kind.EXTRH: Unit.EXTRH,
    Kind.EXTRV: Unit.EXTRV,
    Kind.MOVE: Unit.EXTRV,
    Kind.GENLUT: Unit.GENLUT,
    Kind.LOAD_XY: Unit.LOAD_XY,
    Kind.LOAD_Z: Unit.LOAD_Z,
    Kind.STORE_XY: Unit.STORE_XY,
    Kind.STORE_Z: Unit.STORE_Z,
    Kind.SET: Unit.SET_CLR,
    Kind.CLR: Unit.SET_CLR,
}
_CYCLES = {
    Unit.OUTER: "outer_cycles",
    Unit.BYTE_OUTER: "byte_outer_cycles",
    Unit.WIDE_OUTER: "wide_outer_cycles",
    Unit.GENLUT: "genlut_cycles",
    Unit.LOAD_XY: "load_cycles",
    Unit.STORE_XY: "store_cycles",
    Unit.STORE_Z: "z_store_cycles",
    Unit.SET_CLR: "set_clr_cycles",
}
_LATENCIES = {
    Unit.EXTRH: "extract_latency",
    Unit.EXTRV: "extract_latency",
    Unit.GENLUT: "genlut_latency",
    Unit.LOAD_XY: "load_latency",
    Unit.LOAD_Z: "z_load_latency",
}
FORWARDING = {Unit.LOAD_XY: "forward_latency", Unit.LOAD_Z: "z_forward_latency"}
"""For each kind of load, the parameter that says how long it waits for a store to its line."""
_MEASURED_FORMS = {
    *("ldx", "ldy", "ldx_x2", "ldy_x2", "ldx_x4", "ldz", "stx", "sty", "stx_x2", "stz"),
    *("extrh", "extrv", "extrh_copy", "extrh_copy_x4", "extrv_copy_x4", "genlut_search", "genlut_lookup"),
    *("mac16", "mac16_vector", "matint", "vecint", "vecint_x4", "vecint_requantise"),
}


def occupancy(instruction: Instruction, model: Model) -> Occupancy:
    unit, passes = classify(instruction, model.generation)
    ports, cycles = unit_occupancy(unit, model)
    is_split = unit is Unit.LOAD_XY and instruction.operand % LINE_BYTES != 0
    return Occupancy(ports, passes * cycles + is_split * model["split_load_cycles"])


def pairs(unit: Unit, model: Model) -> bool:
    """Whether two such instructions can hold their port in the same cycle."""
    return unit is Unit.BYTE_VECTOR and bool(model["byte_vectors_pair"])


def in_store_queue(unit: Unit, model: Model) -> bool:
    """Whether it waits there, and so leaves the window to others."""
    return unit is Unit.STORE_XY and model["store_queue"] > 0


def latency(producer: Instruction, consumer: Instruction, model: Model) -> int:
    """Cycles from the producer's issue to that of a consumer which reads its result.

    The result of a store is in memory, and its consumer is a load or a store that touches the same line. An
    instruction that only replaces a Z row waits `model["overwrite_latency"]` instead.
    """
    (source, passes), (target, matched) = classify(producer, model.generation), classify(consumer, model.generation)
    if source not in (Unit.STORE_XY, Unit.STORE_Z):
        return unit_latency(source, target, model) + max(0, passes - matched) * unit_occupancy(source, model).cycles
    if target in FORWARDING:
        return model[FORWARDING[target]]
    repeats = not (producer.operand ^ consumer.operand) & ADDRESS.mask
    return model["repeated_store_latency" if repeats else "overlapping_store_latency"]


def is_measured(instruction: Instruction, generation: Generation) -> bool:
    """Whether any published figure involves this form at these widths. Others are timed like their nearest kin."""
    decoded = decode(instruction, generation)
    plain = not decoded.get("x_shuffle") and not decoded.get("y_shuffle")
    widths = decoded.effects.widths
    usual = widths == (2, 2, 2) or decoded.effects.kind not in (Kind.OUTER, Kind.VECTOR, Kind.EXTRH, Kind.EXTRV)
    name = decoded.form.name
    return (name in _MEASURED_FORMS and plain and usual) or name in ("mac16", "mac16_vector")


def classify(instruction: Instruction, generation: Generation) -> tuple[Unit, int]:
    """The unit, and the number of passes or 64-byte blocks."""
    opcode, operand = instruction
    return _classify(Instruction(opcode, operand & ~ADDRESS.mask if opcode <= Opcode.STZI else operand), generation)


@lru_cache(maxsize=1 << 15)
def _classify(instruction: Instruction, generation: Generation) -> tuple[Unit, int]:
    decoded = decode(instruction, generation)
    return _unit(decoded), decoded.effects.passes


def _unit(decoded: Decoded) -> Unit:
    kind, (x, y, z) = decoded.effects.kind, decoded.effects.widths
    if kind is Kind.NOTHING:
        raise UnsupportedInstruction(f"{decoded.form.name} (an operation code with no effect) has no timing")
    if decoded.form.name == "mac16_vector" and x == y == 1:
        return Unit.BYTE_VECTOR
    if kind is not Kind.OUTER:
        return _UNITS[kind]
    if decoded.form.name == "mac16" and z == 2:
        return Unit.BYTE_OUTER if x == y == 1 else Unit.OUTER
    return Unit.OUTER if x == y == z else Unit.WIDE_OUTER


def unit_occupancy(unit: Unit, model: Model) -> Occupancy:
    """For one pass."""
    cycles = model[_CYCLES[unit]] if unit in _CYCLES else 1
    if unit in (Unit.LOAD_XY, Unit.STORE_XY):
        return Occupancy((Port.STORE if unit is Unit.STORE_XY and model["store_port"] else Port.MEMORY,), cycles)
    on_row_port = {Unit.EXTRH: 1, Unit.LOAD_Z: model["row_loads_z"], Unit.STORE_Z: model["row_stores_z"]}
    if model["row_port"] and on_row_port.get(unit):
        return Occupancy((Port.ROW,), cycles)
    if model["row_port"] and unit in _OUTER and not model["row_beside_outer"]:
        return Occupancy((Port.Z, Port.ROW), cycles)
    return Occupancy((Port.Z,), cycles)


def unit_latency(source: Unit, target: Unit, model: Model) -> int:
    cycles = unit_occupancy(source, model).cycles
    if source not in _ARITHMETIC:
        return model[_LATENCIES[source]] if source in _LATENCIES else cycles
    accumulate = max(model["accumulate_latency"], cycles)
    return accumulate if target in _ARITHMETIC else max(model["round_trip_latency"] - model["extract_latency"], cycles)
