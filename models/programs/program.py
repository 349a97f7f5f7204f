"""Defines a program with fixed registers and a memory map, and the builder that writes one."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from amxgen.isa import REGISTER_BYTES, Builder, EnableMode, Generation, Instruction, Trace

LANES = 32
PAGE_BYTES = 1 << 14


@dataclass(frozen=True)
class Program:
    """A trace whose addresses count from 0. Every array holds 16-bit elements and starts a page."""

    trace: Trace
    arrays: Mapping[str, int]
    constants: Mapping[int, tuple[int, ...]]
    """The vector that must be at each of these addresses."""
    memory_bytes: int


class ProgramBuilder(Builder):
    def __init__(self) -> None:
        super().__init__()
        self._arrays: dict[str, int] = {}
        self._constants: dict[int, tuple[int, ...]] = {}
        self._end = 0

    def array(self, name: str, elements: int) -> int:
        self._arrays[name] = self._reserve(elements)
        return self._arrays[name]

    def constant(self, lanes: Sequence[int]) -> int:
        address = self._reserve(LANES)
        self._constants[address] = tuple(lane & 0xFFFF for lane in lanes)
        return address

    def extend(self, instructions: Iterable[Instruction]) -> None:
        """Appends what is already encoded, which is many times faster than encoding it again."""
        for opcode, operand in instructions:
            self._opcodes.append(opcode)
            self._operands.append(operand)

    def load_four(self, form: Literal["ldx", "ldy"], register: int, address: int, generation: Generation) -> None:
        """In one instruction where the chip has it."""
        load = self.ldx if form == "ldx" else self.ldy
        if generation >= Generation.M2:
            load(register, address, 4)
        else:
            for n in range(4):
                load(register + n, address + REGISTER_BYTES * n)

    def program(self) -> Program:
        return Program(self.trace(), self._arrays, self._constants, self._end)

    def _reserve(self, elements: int) -> int:
        address = self._end
        self._end += -(-(2 * elements + REGISTER_BYTES) // PAGE_BYTES) * PAGE_BYTES
        return address


def first_lanes(file: str, count: int) -> dict[str, int]:
    """The fields with which mac16 enables only the first lanes of "x" or "y"."""
    return {} if count == LANES else {f"{file}_enable_mode": EnableMode.FIRST, f"{file}_enable": count}
