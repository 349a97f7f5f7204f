"""Describes AMX's instructions. Each form is declared once, with its fields, meaning, generation and text.

The facts are Peter Cawley's (github.com/corsix/amx); Apple does not document AMX.
"""

from amxgen.isa.arithmetic import Operation
from amxgen.isa.builder import Builder
from amxgen.isa.decoding import FORMS, Decoded, UnsupportedInstruction, decode, same_on
from amxgen.isa.effects import Registers
from amxgen.isa.elements import ElementType
from amxgen.isa.float_arithmetic import FloatOperation
from amxgen.isa.form import Form
from amxgen.isa.forms.enables import EnableMode, Pattern
from amxgen.isa.forms.extracts import COPY_LANE_TYPE, NARROW_LANE_TYPE
from amxgen.isa.forms.floating import FLOAT_WIDTHS
from amxgen.isa.forms.front_end import Variant
from amxgen.isa.forms.genlut import LOOKUP_MODE, SEARCH_MODE
from amxgen.isa.forms.integer import VECTOR_WIDTHS
from amxgen.isa.forms.transfers import ADDRESS
from amxgen.isa.instruction import Generation, Instruction, Opcode
from amxgen.isa.meaning import Kind
from amxgen.isa.state import REGISTER_BYTES, RING_BYTES, STATE_BYTES, Z_ROWS
from amxgen.isa.trace import Counts, Trace

__all__ = [
    "ADDRESS",
    "COPY_LANE_TYPE",
    "FLOAT_WIDTHS",
    "FORMS",
    "LOOKUP_MODE",
    "NARROW_LANE_TYPE",
    "REGISTER_BYTES",
    "RING_BYTES",
    "SEARCH_MODE",
    "STATE_BYTES",
    "VECTOR_WIDTHS",
    "Z_ROWS",
    "Builder",
    "Counts",
    "Decoded",
    "ElementType",
    "EnableMode",
    "FloatOperation",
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
    "decode",
    "same_on",
]
