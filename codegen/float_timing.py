"""Finds the floating-point parameters that time some generated code, and warns if they are only assumed."""

from contextlib import suppress

from amxgen.codegen.program import Program
from amxgen.codegen.record import Record
from amxgen.codegen.tree import items
from amxgen.isa import Generation, Instruction, UnsupportedInstruction
from amxgen.models import Model
from amxgen.models.timing import rate_parameter
from amxgen.models.units import Unit, classify


def float_units(program: Program, generation: Generation) -> set[Unit]:
    units = set()
    for shape in {Instruction(instr.opcode, instr.shape.constant) for instr in items(program.code)}:
        with suppress(UnsupportedInstruction):  # no parameter times what has no timing
            units.add(classify(shape, generation)[0])
    return {unit for unit in units if unit.is_float}


def assumed_float_notes(record: Record, model: Model) -> list[str]:
    """A borrowed model gets no note here, since all of its figures already carry one."""
    rates = [model.parameters[rate_parameter(unit)] for unit in float_units(record.program, model.generation)]
    if model.borrowed_from or all(one.provenance != "assumed" for one in rates):
        return []
    return [
        f"Floating-point timing for {model.name} is assumed from figures that were measured on an M1 Max. "
        "A run of `amxgen harness run` on your chip, and then `amxgen calibrate`, replaces it."
    ]
