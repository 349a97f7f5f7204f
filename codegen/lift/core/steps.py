"""Defines the steps of a rewritten function: AMX instructions, and the core's instructions that must be kept."""

from collections.abc import Mapping
from typing import NamedTuple

from amxgen.ir.storage import Source
from amxgen.isa import Instruction
from amxgen.machine.register_use import SP, V

SPARE, POOL, MIRROR = 1 << 40, 2 << 40, 3 << 40
"""Made-up base addresses for extra scratch and extra constants. MIRROR + a holds what address a held on entry."""
TEMPORARY = 18
"""Stands for a register that is chosen later. Code for a Mac never uses x18."""


class Issued(NamedTuple):
    """An AMX instruction whose operand still holds its absolute address."""

    instruction: Instruction
    at: Source


class Reach(NamedTuple):
    """The memory that a load or a store of the core touches. Until it has a pointer, the offset is an address."""

    offset: int
    size: int
    store: bool
    displacement: int = 0
    """The distance from the value of the base register."""
    pointer: str = ""


class CoreStep(NamedTuple):
    word: int
    at: Source
    known: Mapping[int, int]
    """The registers that it reads which hold no data, with their values."""
    reach: Reach | None = None


def core_transfer(register: int, reach: Reach, at: Source, value: int | None = None) -> CoreStep:
    """A plain load or store of 1, 2, 4 or 8 bytes, or of a whole vector."""
    kind = 0x3D800000 if register >= V else 0x39000000 | reach.size.bit_length() - 1 << 30
    word = kind | (not reach.store) << 22 | SP << 5 | register % V
    return CoreStep(word, at, {} if value is None else {register: value}, reach)
