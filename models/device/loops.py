"""Describes a microbenchmark as runs of instructions with stepped operands, and writes it as C macros."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from amxgen.files import digest
from amxgen.isa import ADDRESS, Builder, Generation, Instruction, Opcode, Trace
from amxgen.isa.trace import CoreStore

_WORD = 1 << 64
Write = Callable[[Builder, int], None]


class Run(NamedTuple):
    """The instructions, `times` over, with each one's operand growing by its step."""

    times: int
    instructions: tuple[Instruction, ...]
    steps: tuple[int, ...]
    core_store: int | None = None
    """Where in the harness's memory the core stores before each trip, whose first instruction is then a load."""


def run(times: int, *writers: Write, core_store: int | None = None) -> Run:
    """Each writer emits one instruction for a trip's number. Addresses are offsets into the harness's memory."""

    def trip(number: int) -> tuple[Instruction, ...]:
        builder = Builder()
        for write in writers:
            write(builder, number)
        return tuple(builder.trace())

    first, second = trip(0), trip(min(1, times - 1))
    steps = tuple((b.operand - a.operand) % _WORD for a, b in zip(first, second, strict=True))
    made = Run(times, first, steps, core_store)
    assert _trip(made, times - 1) == trip(times - 1), "operands must step evenly"
    return made


def _trip(one: Run, number: int) -> tuple[Instruction, ...]:
    return tuple(
        Instruction(opcode, (operand + number * step) % _WORD)
        for (opcode, operand), step in zip(one.instructions, one.steps, strict=True)
    )


def _core_stores(offset: int | None, trip: Sequence[Instruction]) -> list[CoreStore]:
    kinds = [CoreStore.NOWHERE] * len(trip)
    if offset is not None:
        kinds[0] = CoreStore.SAME_LINE if trip[0].operand & ADDRESS.mask == offset else CoreStore.ELSEWHERE
    return kinds


@dataclass(frozen=True)
class Microbenchmark:
    name: str
    runs: Sequence[Run]
    since: Generation = Generation.M1

    @cached_property
    def trace(self) -> Trace:
        trips = [(one.core_store, _trip(one, number)) for one in self.runs for number in range(one.times)]
        plain = Trace.of([each for _, trip in trips for each in trip])
        return Trace(plain.opcodes, plain.operands, [kind for trip in trips for kind in _core_stores(*trip)])

    @cached_property
    def digest(self) -> str:
        """A results file stores this, so that a timing is only ever compared with the instructions that ran."""
        return digest(self._body)[:12]

    @property
    def text(self) -> str:
        """The microbenchmark in the macros of harness_c/microbenchmark_code.c."""
        valid_on = sum(1 << chip - 1 for chip in self.trace.valid_on(self.since))
        return f'BEGIN({self.name}, {valid_on:#x}, "{self.digest}")\n{self._body}END\n'

    @property
    def _body(self) -> str:
        return "".join(f"  {' '.join(_macros(one))}\n" for one in self.runs)


def _macros(one: Run) -> Iterator[str]:
    """x0 is the memory. The nth instruction has its operand in x(2n + 1), and its step in the next register."""
    body = [] if one.core_store is None else [f"CORE_STORE({one.core_store})"]
    for n, ((opcode, operand), step) in enumerate(zip(one.instructions, one.steps, strict=True)):
        register = 2 * n + 1
        if opcode == Opcode.SET_CLR:
            body.append(f"SWITCH({operand})")
            continue
        yield f"SET({register}, {operand:#x})"
        if opcode <= Opcode.STZI:
            yield f"ADD({register}, 0)"
        body.append(f"ISSUE({int(opcode)}, {register})")
        if step:
            yield f"SET({register + 1}, {step:#x})"
            body.append(f"ADD({register}, {register + 1})")
    yield from (f"REPEAT({one.times})", *body, "AGAIN")
