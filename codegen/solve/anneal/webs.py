"""Groups the values in X and Y into webs. A web is a set of values that can only change registers together."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from amxgen.codegen.program import XY, Instr, Z, following, members


@dataclass(eq=False)
class Value:
    register: int
    maker: int  # its position, or -1 if the value is there from the start
    users: list[int] = field(default_factory=list)  # the run's length stands for the code that follows
    web: list["Value"] = field(default_factory=list)


class Webs:
    """An operand that names several registers ties their values together, so they turn round their ring as one.

    The first web cannot turn. It holds the values that come in, go out, or are reached otherwise than by a slot.
    """

    def __init__(self, run: Sequence[Instr], live_out: int) -> None:
        self._run = run
        self._fixed: list[Value] = []
        self._values: list[Value] = []
        self._current: dict[int, Value] = {}
        self._named: list[dict[int, Value]] = []  # for each instruction, one value of each slot
        self.orderings: list[tuple[int, int]] = []  # of positions, which hold whatever the registers
        for position, instr in enumerate(run):
            self._visit(position, instr)
        for register in members(live_out & XY):
            self._fixed.append(self._used(register, len(run)))
        for value in self._fixed:
            self._tie(self._fixed[0], value)
        first = self._fixed[0].web if self._fixed else []
        self.webs = list({id(web): web for web in (first, *(value.web for value in self._values))}.values())

    def renamed(self, turns: Sequence[int]) -> Iterator[Instr]:
        turn_of = {value: turn for web, turn in zip(self.webs, turns, strict=True) for value in web}
        for instr, named in zip(self._run, self._named, strict=True):
            moved = {slot: following(one.register, turn_of[one]) for slot, one in named.items() if turn_of[one]}
            yield instr.renamed(moved) if moved else instr

    def _visit(self, position: int, instr: Instr) -> None:
        slots = {number: slot for number, slot in enumerate(instr.slots) if slot.registers[0] < Z}
        named_reads = {register for slot in slots.values() if slot.read for register in slot.registers}
        named_writes = {register for slot in slots.values() if slot.written for register in slot.registers}
        reads, writes = set(members(instr.access.reads & XY)), set(members(instr.access.writes & XY))
        updates = (writes | named_writes) - set(members(instr.replaced))
        read = {register: self._used(register, position) for register in sorted(reads | named_reads | updates)}
        written = {register: self._made(register, position) for register in sorted(writes | named_writes)}
        for register in updates:
            self._tie(read[register], written[register])
            self.orderings += ((user, position) for user in read[register].users if user != position)
        self._fixed += (read[register] for register in sorted(reads - named_reads - updates))
        self._fixed += (written[register] for register in sorted(writes - named_writes))
        self._named.append({})
        for number, slot in slots.items():
            first, *others = ((read if slot.read else written)[register] for register in slot.registers)
            self._named[-1][number] = first
            for other in others:
                self._tie(first, other)

    def _made(self, register: int, position: int) -> Value:
        value = self._current[register] = Value(register, position)
        value.web.append(value)
        self._values.append(value)
        return value

    def _used(self, register: int, position: int) -> Value:
        if register not in self._current:
            self._fixed.append(self._made(register, -1))
        value = self._current[register]
        value.users.append(position)
        if value.maker >= 0 and position < len(self._run):
            self.orderings.append((value.maker, position))
        return value

    @staticmethod
    def _tie(one: Value, other: Value) -> None:
        if one.web is not other.web:
            one.web += other.web
            for value in other.web:
                value.web = one.web
