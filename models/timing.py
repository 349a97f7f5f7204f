"""Works out an instruction's ports and cycles under a model, and the latency from one instruction to another.

The simulator runs on exactly these figures.
"""

from enum import Enum
from typing import NamedTuple

from amxgen.isa import ADDRESS, Instruction, decode
from amxgen.models.model import Model
from amxgen.models.units import Unit, classify, is_measured, is_plain

LINE_BYTES = 64
"""Memory dependencies are tracked by lines of this size."""


class Port(Enum):
    Z = "z"
    ROW = "row"
    """Where a model has it, extrh uses this in place of Z, and so may loads or stores of Z."""
    MEMORY = "memory"
    STORE = "store"
    """Where a model has it, stores of X and Y use this in place of MEMORY."""


class Occupancy(NamedTuple):
    """An instruction holds all of these ports for this many cycles."""

    ports: tuple[Port, ...]
    cycles: int


_FLOAT_OUTER = {
    Unit.F16_OUTER: "f16_outer_cycles",
    Unit.WIDE_F16_OUTER: "wide_f16_outer_cycles",
    Unit.F32_OUTER: "f32_outer_cycles",
    Unit.F64_OUTER: "f64_outer_cycles",
    Unit.BF16_OUTER: "bf16_outer_cycles",
    Unit.WIDE_BF16_OUTER: "wide_bf16_outer_cycles",
}
_PAIRING = {
    Unit.BYTE_VECTOR: "byte_vectors_pair",
    Unit.FLOAT_VECTOR: "float_vectors_pair",
    Unit.BF16_VECTOR: "bf16_vectors_pair",
}
_TWO_PASSES = {Unit.TWO_FLOAT_VECTORS: Unit.FLOAT_VECTOR, Unit.TWO_BF16_VECTORS: Unit.BF16_VECTOR}
_OUTER = (Unit.OUTER, Unit.BYTE_OUTER, Unit.WIDE_OUTER, *_FLOAT_OUTER)
_ARITHMETIC = (*_OUTER, Unit.VECTOR, *_PAIRING, *_TWO_PASSES, Unit.WIDE_F16_VECTOR, Unit.WIDE_BF16_VECTOR)
_IS_ARITHMETIC = [unit in _ARITHMETIC for unit in Unit]
_CYCLES = {
    Unit.OUTER: "outer_cycles",
    Unit.BYTE_OUTER: "byte_outer_cycles",
    Unit.WIDE_OUTER: "wide_outer_cycles",
    Unit.GENLUT: "genlut_cycles",
    Unit.LOAD_XY: "load_cycles",
    Unit.STORE_XY: "store_cycles",
    Unit.STORE_Z: "z_store_cycles",
    Unit.SET_CLR: "set_clr_cycles",
    **_FLOAT_OUTER,
    Unit.WIDE_F16_VECTOR: "wide_f16_vector_cycles",
    Unit.WIDE_BF16_VECTOR: "wide_bf16_vector_cycles",
    Unit.ROUNDING_EXTRH: "rounding_extract_cycles",
    Unit.ROUNDING_EXTRV: "rounding_extract_cycles",
    Unit.FLOAT_SEARCH: "float_search_cycles",
}
_LATENCIES = {
    Unit.EXTRH: "extract_latency",
    Unit.EXTRV: "extract_latency",
    Unit.ROUNDING_EXTRH: "extract_latency",
    Unit.ROUNDING_EXTRV: "extract_latency",
    Unit.GENLUT: "genlut_latency",
    Unit.FLOAT_SEARCH: "genlut_latency",
    Unit.LOAD_XY: "load_latency",
    Unit.LOAD_Z: "z_load_latency",
}
FORWARDING = {Unit.LOAD_XY: "forward_latency", Unit.LOAD_Z: "z_forward_latency"}
"""For each kind of load, the parameter that says how long it waits for a store to its line."""


def occupancy(instruction: Instruction, model: Model) -> Occupancy:
    unit, passes = classify(instruction, model.generation)
    ports, cycles = unit_occupancy(unit, model)
    is_split = unit is Unit.LOAD_XY and instruction.operand % LINE_BYTES != 0
    return Occupancy(ports, passes * cycles + is_split * model["split_load_cycles"])


def pairs(unit: Unit, model: Model) -> bool:
    """Whether two such instructions can hold their port in the same cycle."""
    return unit in _PAIRING and bool(model[_PAIRING[unit]])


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
        unmatched = max(0, passes - matched) * unit_occupancy(source, model).cycles
        return unit_latencies(source, model)[target] + unmatched
    if target in FORWARDING:
        return model[FORWARDING[target]]
    repeats = not (producer.operand ^ consumer.operand) & ADDRESS.mask
    return model["repeated_store_latency" if repeats else "overlapping_store_latency"]


def is_assumed(instruction: Instruction, model: Model) -> bool:
    """Whether neither a published figure nor the microbenchmarks behind this model cover its timing."""
    if is_measured(instruction, model.generation):
        return False
    unit, decoded = classify(instruction, model.generation)[0], decode(instruction, model.generation)
    if not unit.is_float or decoded.effects.passes > 1 or (decoded.effects.floating and not is_plain(decoded)):
        return True
    return model.parameters[rate_parameter(unit)].provenance == "assumed"


def rate_parameter(unit: Unit) -> str:
    """The one that says how fast the port takes the instructions of a floating-point unit."""
    return _CYCLES.get(unit) or _PAIRING[_TWO_PASSES.get(unit, unit)]


def unit_occupancy(unit: Unit, model: Model) -> Occupancy:
    """The ports and cycles of one pass of an instruction."""
    cycles = model[_CYCLES[unit]] if unit in _CYCLES else 1
    if unit in _TWO_PASSES and not pairs(_TWO_PASSES[unit], model):
        cycles = 2
    if unit in (Unit.LOAD_XY, Unit.STORE_XY):
        return Occupancy((Port.STORE if unit is Unit.STORE_XY and model["store_port"] else Port.MEMORY,), cycles)
    on_row_port = {Unit.LOAD_Z: model["row_loads_z"], Unit.STORE_Z: model["row_stores_z"]}
    if model["row_port"] and (unit in (Unit.EXTRH, Unit.ROUNDING_EXTRH) or on_row_port.get(unit)):
        return Occupancy((Port.ROW,), cycles)
    if model["row_port"] and unit in _OUTER and not model["row_beside_outer"]:
        return Occupancy((Port.Z, Port.ROW), cycles)
    return Occupancy((Port.Z,), cycles)


def unit_latencies(source: Unit, model: Model) -> list[int]:
    """The latency from `source` to each unit."""
    cycles = unit_occupancy(source, model).cycles
    if source not in _ARITHMETIC:
        return [model[_LATENCIES[source]] if source in _LATENCIES else cycles] * len(Unit)
    accumulate = max(model["float_latency" if source.is_float else "accumulate_latency"], cycles)
    out_of_z = max(model["round_trip_latency"] - model["extract_latency"], cycles)
    return [accumulate if is_arithmetic else out_of_z for is_arithmetic in _IS_ARITHMETIC]
