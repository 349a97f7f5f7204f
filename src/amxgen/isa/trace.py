"""Defines `Trace`, a sequence of executed instructions that may be millions long, and counts its work and cost."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amxgen.isa.decoding import decode, same_on
from amxgen.isa.effects import Effects
from amxgen.isa.forms.transfers import ADDRESS
from amxgen.isa.instruction import Generation, Instruction, Opcode
from amxgen.isa.meaning import Kind

TRACE_LIMIT = 5_000_000
_OUTER_WORK = 4
# By the widths of factors and of sums: the cycles that Peter Cawley measured on an M1 Max.
_FLOAT_OUTER_WORK = {(2, 2): 2, (2, 4): 4, (4, 4): 1, (8, 8): 1}


def _outer_work(effects: Effects) -> int:
    return _FLOAT_OUTER_WORK[effects.widths.x, effects.widths.z] if effects.floating else _OUTER_WORK


class _ByKind(NamedTuple):
    outer: int
    vector: int
    extrh: int
    extrv: int
    genlut: int
    ldxy: int
    ldz: int
    stxy: int
    stz: int
    move: int


class Counts(_ByKind):
    """What a trace executes, in passes and in 64-byte transfers. `move` is copies between X and Y."""

    float_discount = 0
    """How much less work its floating-point outer products are than as many integer ones."""

    @property
    def work(self) -> int:
        """Cycles on the port into Z. A move is counted with the extracts, whose opcodes it shares."""
        outer = _OUTER_WORK * self.outer - self.float_discount
        return outer + self.vector + self.extrh + self.extrv + self.move + self.genlut + self.ldz + self.stz

    @property
    def cost(self) -> int:
        """The larger of the work and two cycles for each transfer of X or Y."""
        return max(self.work, 2 * (self.ldxy + self.stxy))

    @property
    def tight_cost(self) -> int:
        """The larger of the work and the transfers of X or Y, which stream at one a cycle."""
        return max(self.work, self.ldxy + self.stxy)


class CoreStore(IntEnum):
    """Where the core has stored between one AMX load and the next."""

    NOWHERE = 0
    ELSEWHERE = 1
    SAME_LINE = 2


@dataclass(frozen=True, eq=False, init=False)
class Trace:
    """Parallel read-only arrays of opcodes and operands."""

    opcodes: NDArray[np.uint8]
    operands: NDArray[np.uint64]
    core_stores: NDArray[np.uint8] | None
    """A CoreStore for each instruction, if the core was watched. A trace that is made from this one has none."""

    def __init__(self, opcodes: ArrayLike, operands: ArrayLike, core_stores: ArrayLike | None = None) -> None:
        object.__setattr__(self, "core_stores", None if core_stores is None else np.array(core_stores, np.uint8))
        for name, array in ("opcodes", np.array(opcodes, np.uint8)), ("operands", np.array(operands, np.uint64)):
            array.flags.writeable = False
            object.__setattr__(self, name, array)
        if self.opcodes.ndim != 1 or self.opcodes.shape != self.operands.shape:
            raise ValueError("a trace needs one operand for each opcode")

    @classmethod
    def of(cls, instructions: Iterable[tuple[int, int]]) -> "Trace":
        pairs = np.fromiter(instructions, np.dtype((np.uint64, 2)))
        return cls(pairs[:, 0], pairs[:, 1])

    def __len__(self) -> int:
        return len(self.opcodes)

    def __iter__(self) -> Iterator[Instruction]:
        return map(Instruction, self.opcodes.tolist(), self.operands.tolist())

    def __getitem__(self, index: int) -> Instruction:
        return Instruction(int(self.opcodes[index]), int(self.operands[index]))

    def __add__(self, other: "Trace") -> "Trace":
        return Trace(np.concatenate([self.opcodes, other.opcodes]), np.concatenate([self.operands, other.operands]))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Trace)
            and np.array_equal(self.opcodes, other.opcodes)
            and np.array_equal(self.operands, other.operands)
        )

    def select(self, which: slice | NDArray[np.bool_] | NDArray[np.intp]) -> "Trace":
        return Trace(self.opcodes[which], self.operands[which])

    @property
    def addresses(self) -> NDArray[np.uint64]:
        """The address of each load and store, and 0 for every other instruction."""
        return np.where(self.opcodes <= Opcode.STZI, self.operands & np.uint64(ADDRESS.mask), np.uint64(0))

    @cached_property
    def distinct(self) -> tuple[tuple[Instruction, ...], NDArray[np.intp]]:
        """The different instructions once addresses are cleared, and which of them each entry is."""
        shapes = self.operands ^ self.addresses
        instructions: list[Instruction] = []
        which = np.empty(len(self), np.intp)
        for opcode in np.flatnonzero(np.bincount(self.opcodes)).tolist():
            chosen = self.opcodes == opcode
            these = shapes[chosen]
            operands = np.unique(these)
            which[chosen] = np.searchsorted(operands, these) + len(instructions)
            instructions += (Instruction(opcode, operand) for operand in operands.tolist())
        which.flags.writeable = False
        return tuple(instructions), which

    def memory_bytes(self, generation: Generation) -> NDArray[np.int64]:
        """How many each instruction loads or stores."""
        instructions, which = self.distinct
        return np.array([decode(one, generation).effects.memory_bytes for one in instructions], np.int64)[which]

    def tally(self) -> Iterator[tuple[Instruction, int]]:
        """Each of the different instructions, with how often it executes."""
        instructions, which = self.distinct
        return zip(instructions, np.bincount(which).tolist(), strict=True)

    def counts(self, generation: Generation) -> Counts:
        total: Counter[str] = Counter()
        discount = 0
        for instruction, count in self.tally():
            effects = decode(instruction, generation).effects
            total[effects.kind.value] += count * effects.passes
            if effects.kind is Kind.OUTER:
                discount += count * (_OUTER_WORK - _outer_work(effects))
        counts = Counts(*(total[name] for name in Counts._fields))
        counts.float_discount = discount
        return counts

    def forms(self, generation: Generation) -> dict[str, int]:
        """How many instructions of each form it executes."""
        total: Counter[str] = Counter()
        for instruction, count in self.tally():
            total[decode(instruction, generation).form.name] += count
        return dict(total)

    def work(self, generation: Generation) -> int:
        return self.counts(generation).work

    def cost(self, generation: Generation) -> int:
        return self.counts(generation).cost

    def valid_on(self, generation: Generation) -> tuple[Generation, ...]:
        """The generations on which every instruction means what it means on this one."""
        return tuple(sorted(set(Generation).intersection(*(same_on(one, generation) for one in self.distinct[0]))))
