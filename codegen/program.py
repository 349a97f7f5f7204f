"""Represents a scheduled program: AMX instructions in loops, whose operands depend on indices and pointers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.codegen.aliasing import Span
from amxgen.codegen.tree import Loop, Tree, items
from amxgen.ir.affine import Affine, Index
from amxgen.ir.storage import Source
from amxgen.isa import ADDRESS, Decoded, Generation, Instruction, Trace, decode
from amxgen.isa.instruction import STORE_OPCODES

SCRATCH, CONSTANTS = "scratch", "$constants"

# Registers are numbered X0-7, Y0-7, Z0-63 in one row, and a set of them is an integer with a bit for each.
X, Y, Z = 0, 8, 16
XY = (1 << Z) - 1  # the set of all the registers of X and Y
RING = 8
REGISTER_COUNT = 80


@lru_cache(maxsize=1 << 12)
def members(registers: int) -> tuple[int, ...]:
    return tuple(register for register in range(registers.bit_length()) if registers >> register & 1)


class Access(NamedTuple):
    """What an instruction may touch on any trip. A register that it may leave partly alone counts as read."""

    reads: int
    writes: int
    memory: Span | None = None
    stores: bool = False


class Slot(NamedTuple):
    """An operand field that names registers which a scheduler may change."""

    unit: int  # what one register further on adds to the operand
    registers: tuple[int, ...]  # the field names the first; the others are the next in their ring, unless fused
    read: bool
    written: bool
    fused: bool = False


@dataclass(frozen=True)
class Instr:
    """At run time the operand is `operand` plus the address of `pointer`, a C argument's name or CONSTANTS."""

    opcode: int
    operand: Affine
    pointer: str | None
    at: Source
    slots: tuple[Slot, ...] = ()

    @cached_property
    def shape(self) -> Affine:
        """The operand without its address."""
        if self.pointer is None:
            return self.operand
        steps = ((index, step + ADDRESS.mask // 2 & ~ADDRESS.mask) for index, step in self.operand.terms)
        return Affine(self.operand.constant & ~ADDRESS.mask, tuple(term for term in steps if term[1]))

    @property
    def address(self) -> Affine:
        return self.operand - self.shape

    @cached_property
    def decoded(self) -> Decoded:
        """The instruction on its first trip. It is decoded as on an M3, which has every form and rounds no offset."""
        return decode(Instruction(self.opcode, self.shape.constant), Generation.M3)

    @cached_property
    def access(self) -> Access:
        reads, writes, _ = _registers_touched(self.opcode, self.shape)
        if self.pointer is None:
            return Access(reads, writes)
        memory = Span(self.pointer, self.address, self.decoded.effects.memory_bytes)
        return Access(reads, writes, memory, self.opcode in STORE_OPCODES)

    @property
    def replaced(self) -> int:
        """The registers that it overwrites whole on every trip."""
        return _registers_touched(self.opcode, self.shape)[2]

    def on_trips(self, trips: Mapping[Index, Affine]) -> "Instr":
        operand = self.operand.substitute(trips)
        return self if operand is self.operand else replace(self, operand=operand)

    def renamed(self, first_registers: Mapping[int, int]) -> "Instr":
        """Changes its registers. `first_registers` maps the position of a slot to its new first register."""
        operand, slots = self.operand, list(self.slots)
        for position, first in first_registers.items():
            slot = slots[position]
            distance = first - slot.registers[0]
            operand += distance * slot.unit
            slots[position] = slot._replace(registers=tuple(following(one, distance) for one in slot.registers))
        return replace(self, operand=operand, slots=tuple(slots))


def file_of(register: int) -> int:
    """X, Y or Z, whichever holds the register."""
    return min(register - register % RING, Z)


def following(register: int, distance: int) -> int:
    """The register that is `distance` further on. X and Y are rings, so they wrap round."""
    return register + distance if register >= Z else register - register % RING + (register + distance) % RING


@lru_cache(maxsize=1 << 16)
def _registers_touched(opcode: int, shape: Affine) -> tuple[int, int, int]:
    reads = writes = 0
    always_replaced = -1
    for operand in shape.values():
        effects = decode(Instruction(opcode, operand), Generation.M3).effects
        written, replaced = _registers(effects.written_bytes)
        reads |= _registers(effects.read_bytes)[0]
        writes |= written
        always_replaced &= replaced
    return reads | writes & ~always_replaced, writes, always_replaced


@lru_cache(maxsize=1 << 12)
def _registers(state_bytes: int) -> tuple[int, int]:
    """Returns the registers with any of their bytes in the set, and those with all of them in it."""
    words = np.frombuffer(state_bytes.to_bytes(8 * REGISTER_COUNT, "little"), np.int64)
    some, whole = (np.packbits(flags, bitorder="little").tobytes() for flags in (words != 0, words == -1))
    return int.from_bytes(some, "little"), int.from_bytes(whole, "little")


@dataclass(frozen=True)
class Program:
    code: Tree[Instr]
    constants: bytes
    scratch_bytes: int

    def with_code(self, code: Tree[Instr]) -> "Program":
        return replace(self, code=code)

    def __len__(self) -> int:
        return sum(1 for _ in items(self.code))


def pointer_bases(instrs: Sequence[Instr]) -> dict[str, int]:
    """Addresses for the pointers, far apart."""
    return {name: n + 1 << 32 for n, name in enumerate(sorted({one.pointer for one in instrs if one.pointer}))}


def execute(code: Tree[Instr], bases: Mapping[str, int] | None = None) -> tuple[Trace, NDArray[np.intp]]:
    """The trace of one call, and each entry's position in the code."""
    instrs = list(items(code))
    bases = bases or pointer_bases(instrs)
    starts = np.array([one.operand.constant + bases.get(one.pointer or "", 0) for one in instrs], np.uint64)
    seen = 0

    def expand(tree: Tree[Instr]) -> tuple[NDArray[np.intp], NDArray[np.uint64]]:
        nonlocal seen
        pieces = [(np.empty(0, np.intp), np.empty(0, np.uint64))]
        for node in tree:
            first = seen
            if isinstance(node, Loop):
                which, operands = expand(node.body)
                steps = np.array([one.operand.step(node.index) % (1 << 64) for one in instrs[first:seen]], np.uint64)
                trips = np.arange(node.index.trips, dtype=np.uint64)[:, None]
                pieces.append((np.tile(which, node.index.trips), (operands + trips * steps[which - first]).ravel()))
            else:
                seen += len(node)
                pieces.append((np.arange(first, seen), starts[first:seen]))
        return np.concatenate([which for which, _ in pieces]), np.concatenate([operands for _, operands in pieces])

    positions, all_operands = expand(code)
    return Trace(np.array([one.opcode for one in instrs], np.uint8)[positions], all_operands), positions
