"""Defines the most basic names: the chip generations, the opcodes, and an instruction as it is executed."""

from enum import IntEnum
from typing import Literal, NamedTuple

from amxgen.errors import unknown_name

Chip = Literal["m1", "m2", "m3", "m4"]
"""A generation as files name it."""


class Generation(IntEnum):
    """A revision of the instruction set, named for the chip that brought it."""

    M1 = 1
    M2 = 2
    M3 = 3
    M4 = 4

    @property
    def label(self) -> str:
        return self.name.lower()

    @classmethod
    def parse(cls, text: str) -> "Generation":
        try:
            return cls[text.strip().upper()]
        except KeyError:
            raise unknown_name("AMX generation", text, (generation.label for generation in cls)) from None


class Opcode(IntEnum):
    LDX = 0
    LDY = 1
    STX = 2
    STY = 3
    LDZ = 4
    STZ = 5
    LDZI = 6
    STZI = 7
    EXTRH = 8
    EXTRV = 9
    FMA64 = 10
    FMS64 = 11
    FMA32 = 12
    FMS32 = 13
    MAC16 = 14
    FMA16 = 15
    FMS16 = 16
    SET_CLR = 17
    VECINT = 18
    VECFP = 19
    MATINT = 20
    MATFP = 21
    GENLUT = 22

    def word(self, register: int) -> int:
        """The A64 encoding, with the operand in a general register. For SET_CLR, `register` is the operand itself."""
        return 0x00201000 + 32 * self + register


STORE_OPCODES = (Opcode.STX, Opcode.STY, Opcode.STZ, Opcode.STZI)


class Instruction(NamedTuple):
    """An opcode and the value of its 64-bit operand."""

    opcode: int
    operand: int
