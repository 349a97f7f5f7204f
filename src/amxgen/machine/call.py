"""Makes one call of a user's function as its program would: first the constructors, then the call itself."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from amxgen.isa import REGISTER_BYTES, Generation
from amxgen.machine.arguments import POINTER_BYTES, Argument, Buffer, Integer, Table, passing, walk
from amxgen.machine.cpu import INSTRUCTION_LIMIT, CodeFault, Cpu, Region, Run
from amxgen.machine.float_argument import Float
from amxgen.machine.project import Function

_MAIN_STACK_BYTES = 8 << 20  # of a Mac's main thread
_GAP_BYTES = 5 << 14  # the most that Cpu leaves beside a buffer
_ENDINGS = {"abort": "gives up", "exit": "ends the program", "__assert_rtn": "fails an assertion"}
_ENDINGS["__assert_fail"] = _ENDINGS["__assert_rtn"]


class MissingSymbol(CodeFault):
    """The code reached a function or a variable that nothing defines."""

    symbol: str


class Placed(NamedTuple):
    argument: Buffer | Table
    region: Region


@dataclass(frozen=True)
class Call:
    function: Function
    arguments: tuple[Argument, ...]
    setup: tuple[str, ...] = ()
    """Functions without arguments, to be called after the constructors."""
    needs_amx_on: bool = False
    tags: tuple[int, ...] = ()
    """The top bytes of the core's addresses. Code often stores through a pointer that has AMX's operand bits there."""

    def prepare(self, generation: Generation, *, skew: int | None = None) -> "Ready":
        """Sets up a core for the call. With a `skew`, the buffers move to that many bytes past a multiple of 128."""
        image = self.function.image
        pointed_at = [one for one in walk(self.arguments) if isinstance(one, Buffer | Table)]
        data_bytes = sum(_size(one) + _GAP_BYTES for one in pointed_at) + 2 * _GAP_BYTES
        cpu = Cpu(image, generation, data_bytes=data_bytes, stack_bytes=_MAIN_STACK_BYTES)
        cpu.allow_loose_loads()
        ready = Ready(self, cpu)
        for constructor in image.constructors:
            try:
                ready.enter(constructor)
            except MissingSymbol as fault:
                ready.unfinished.append(fault)
        cpu.amx.on = cpu.amx.on or self.needs_amx_on
        for name in self.setup:
            ready.enter(image.address(name))
        if skew is not None:
            cpu.allocate("nothing", _GAP_BYTES)
        ready.values = [ready.place(one, skew or 0) for one in self.arguments]
        for tag in self.tags:
            cpu.ignore_tag(tag)
        return ready


def _size(argument: Buffer | Table) -> int:
    return argument.size + REGISTER_BYTES if isinstance(argument, Buffer) else POINTER_BYTES * len(argument.entries)


@dataclass
class Ready:
    """A core that has run the constructors and holds the arguments, so that only the call is still to be made."""

    call: Call
    cpu: Cpu
    values: list[int] = field(default_factory=list)
    placed: list[Placed] = field(default_factory=list)
    unfinished: list[MissingSymbol] = field(default_factory=list)
    """Why some constructors did not run to their end."""

    @property
    def globals(self) -> list[Region]:
        """The program's writable memory, with its heap."""
        starts = {segment.address for segment in self.cpu.image.segments if segment.writable}
        return [region for region in self.cpu.regions if region.address in starts]

    @property
    def approximated_at(self) -> str | None:
        """Where the program first called one of the functions of math.h that amxgen provides, if it has."""
        image = self.cpu.image
        if (address := image.symbols.get("amxgen_approximated")) is None:
            return None
        returned_to = int.from_bytes(self.cpu.memory[address - self.cpu.base :][:POINTER_BYTES].tobytes(), "little")
        if not returned_to:
            return None
        return image.place(returned_to - 4) if returned_to > self.cpu.base else self.call.function.name  # a tail call

    def place(self, argument: Argument, skew: int) -> int:
        if isinstance(argument, Integer):
            return argument.value
        if isinstance(argument, Float):
            return argument.bits
        if isinstance(argument, Buffer):
            name, content = argument.name, argument.content
        else:
            entries = [self.place(entry, skew) % 2**64 for entry in argument.entries]
            name, content = "a table of pointers", np.array(entries, "<u8").tobytes()
        region = self.cpu.allocate(name, _size(argument) + skew)
        if skew:
            region = Region(name, region.address + skew, region.data[skew:], region.writable - skew)
        region.data[: len(content)] = np.frombuffer(content, np.uint8)
        self.placed.append(Placed(argument, region))
        return region.address

    def run(self, *, record: bool = False, limit: int = INSTRUCTION_LIMIT, more: Sequence[Integer] = ()) -> Run:
        """Calls the function, with any `more` arguments after its own. Raises CodeFault."""
        function, values = self.call.function, self.values + [one.value for one in more]
        registers, stack, vectors = passing(function, [*self.call.arguments, *more], values)
        for number, bits in enumerate(vectors):
            self.cpu[f"q{number}"] = bits
        return self.enter(function.image.address(function.symbol), registers, stack, record=record, limit=limit)

    def enter(
        self,
        address: int,
        registers: Sequence[int] = (),
        stack: bytes = b"",
        *,
        record: bool = False,
        limit: int = INSTRUCTION_LIMIT,
    ) -> Run:
        try:
            return self.cpu.call(address, *registers, stack=stack, record=record, instruction_limit=limit)
        except CodeFault as fault:
            raise self._missing(fault) or fault from None

    def _missing(self, fault: CodeFault) -> MissingSymbol | None:
        image, pc = self.call.function.image, fault.pc
        symbol, verb = image.missing_at(pc), "calls"
        if not symbol and fault.address is not None and (symbol := image.missing_at(fault.address)):
            pc, verb = (self.cpu["x30"] - 4, verb) if fault.address == self.cpu["pc"] else (pc, "uses")
        if not symbol:
            return None
        cause = _ENDINGS.get(symbol) or (
            f"{verb} {symbol}, which is in none of the files given and is not among what amxgen provides; "
            "add a file that defines it"
        )
        missing = MissingSymbol(f"{image.place(pc)}: {image.function_at(pc)} {cause}", pc)
        missing.symbol = symbol
        return missing
