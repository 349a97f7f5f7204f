"""AMX's integer instructions, each form declared once: fields, effects, generation and text.

The facts are Peter Cawley's (github.com/corsix/amx); Apple does not document AMX.
"""

from amxgen.isa.builder import Builder
from amxgen.isa.decoding import FORMS, Decoded, UnsupportedInstruction, decode, same_on
from amxgen.isa.effects import REGISTER_BYTES, RING_BYTES, STATE_BYTES, Z_ROWS, Access, Effects, Kind, Registers, Widths
from amxgen.isa.extracts import BASIC_LANE_TYPE, COPY_LANE_TYPE, NARROW_LANE_TYPE
from amxgen.isa.form import Field, Form
from amxgen.isa.genlut import LOOKUP_MODE, SEARCH_MODE
from amxgen.isa.instruction import Generation, Instruction, Opcode
from amxgen.isa.integer import REQUANTISE_WIDTHS, VECTOR_WIDTHS, Operation, Variant
from amxgen.isa.lanes import EnableMode, Pattern
from amxgen.isa.trace import Counts, Trace
from amxgen.isa.transfers import ADDRESS

__all__ = [
    "ADDRESS",
    "BASIC_LANE_TYPE",
    "COPY_LANE_TYPE",
    "FORMS",
    "LOOKUP_MODE",
    "NARROW_LANE_TYPE",
    "REGISTER_BYTES",
    "REQUANTISE_WIDTHS",
    "RING_BYTES",
    "SEARCH_MODE",
    "STATE_BYTES",
    "VECTOR_WIDTHS",
    "Z_ROWS",
    "Access",
    "Builder",
    "Counts",
    "Decoded",
    "Effects",
    "EnableMode",
    "Field",
    "Form",
    "Generation",
    "Instruction",
    "Kind",
    "Opcode",
    "Operation",
    "Pattern",
    "Registers",
    "Trace",
    "UnsupportedInstruction",
    "Variant",
    "Widths",
    "decode",
    "same_on",
]
