"""Follows one call of a kernel to its AMX trace, without knowing its data or where its buffers lie.

Every branch, address and AMX operand must come out as a known value, so the trace is that of every call.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate
from typing import NamedTuple

from amxgen.audit.a64 import LINK, SP, Machine, Step, step_for
from amxgen.audit.programs import Program
from amxgen.audit.values import BASES, PLACES, SLOT_BITS, WORD, Opaque, Value, base, blend, signed
from amxgen.audit.verdict import Check, Status
from amxgen.ir.storage import BUFFER_ALIGNMENT, SLACK_BYTES, Buffer
from amxgen.isa import ADDRESS, Generation, Instruction, Opcode, Trace, UnsupportedInstruction, decode, same_on
from amxgen.isa.instruction import STORE_OPCODES
from amxgen.machine.objects import Reference, Target, Use

_STACK, _CONSTANTS, _CODE = map(base, range(BASES - 3, BASES))
_STACK_BYTES = 1 << 14
_PRESERVED = range(19, 30)
_PLATFORM_REGISTER = 18
_CONSTANT_BYTES = 256  # the widest load
_LAST_TRANSFER, _SET_CLR = Opcode.STZI.value, Opcode.SET_CLR.value


class Stop(Exception):
    """The call cannot be followed further. `data` is the value to blame, if it came from a buffer."""

    def __init__(
        self,
        detail: str,
        check: Check = Check.MEMORY_AND_ABI,
        status: Status = Status.FAILED,
        data: Opaque | None = None,
    ) -> None:
        super().__init__(detail)
        self.detail, self.check, self.status, self.data = detail, check, status, data


class Area(NamedTuple):
    """An argument, with the place that it has in the one flat memory to which a trace's addresses refer."""

    name: str
    start: int
    size: int
    writable: bool


@dataclass(frozen=True)
class Convention:
    """What the calling convention gives a kernel, and the limits that the kernel must keep to."""

    buffers: Sequence[Buffer]
    scratch_bytes: int
    generations: tuple[Generation, ...]
    instruction_limit: int
    scratch_remark: str = ""

    @cached_property
    def areas(self) -> list[Area]:
        """The buffers with their slack, then the scratch."""
        *starts, end = accumulate((buffer.footprint for buffer in self.buffers), initial=0)
        areas = [
            Area(buffer.name, start, buffer.size + SLACK_BYTES, buffer.role != "input")
            for buffer, start in zip(self.buffers, starts, strict=True)
        ]
        return [*areas, Area("the scratch", end, self.scratch_bytes, True)]

    @cached_property
    def constants_start(self) -> int:
        return self.areas[-1].start + -(-self.scratch_bytes // BUFFER_ALIGNMENT) * BUFFER_ALIGNMENT


@dataclass(frozen=True, eq=False)
class Execution:
    """The AMX instructions of a call, apart from set and clr. Constants are numbered by first use, not by address."""

    program: Program
    raw: bool
    trace: Trace
    constants: bytes
    pcs: Sequence[int]
    core_load: int | None
    """The address of the first instruction by which the core itself reads a buffer."""
    core_store: int | None
    met: frozenset[int]
    """Constants that the core combined with data."""

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.trace.opcodes.tobytes() + self.trace.operands.tobytes() + self.constants).hexdigest()

    def describe(self, index: int, generation: Generation) -> str:
        instructions, which = self.trace.distinct
        return f"{self.program.place(self.pcs[index])}: `{decode(instructions[which[index]], generation)}`"

    def departure(self, other: "Execution", constants_start: int) -> int:
        """The index of the first instruction that is not the other's, or loads another constant; else of the last."""

        def steps(one: Execution) -> Iterator[object]:
            for instruction, address in zip(one.trace, one.trace.addresses.tolist(), strict=True):
                start = address - constants_start
                yield instruction, start >= 0 and one.constants[start : start + _CONSTANT_BYTES]

        differing = (index for index, (a, b) in enumerate(zip(steps(self), steps(other), strict=False)) if a != b)
        return next(differing, min(len(self.trace) - 1, len(other.trace)))


@lru_cache(maxsize=1 << 15)
def _examine(instruction: Instruction, generations: tuple[Generation, ...]) -> int:
    """How many bytes of memory it touches. Raises Stop unless all its bits have one meaning on all generations."""
    first, *others = generations
    try:
        decoded = decode(instruction, first)
    except UnsupportedInstruction as error:
        raise Stop(str(error), Check.EQUIVALENCE, Status.NOT_PROVED) from None
    if decoded.form.name.endswith("_nothing"):
        raise Stop(f"the {first.name} ignores the whole of the operand {instruction.operand:#x}")
    if decoded.ignored:
        bits = ", ".join(str(bit) for bit in range(64) if decoded.ignored >> bit & 1)
        raise Stop(f"`{decoded}` has operand bit {bits} set, which the {first.name} ignores")
    if differing := sorted(set(others) - same_on(instruction, first)):
        raise Stop(
            f"`{decoded}` means something else on the {differing[0].name}, where the header calls the code valid"
        )
    return decoded.effects.memory_bytes if instruction.opcode <= Opcode.STZI else 0


class Core:
    """An AArch64 core that runs on symbolic values.

    With a `fill`, its loads from an input give that 16-bit value instead of an unknown one, to find an example.
    """

    def __init__(self, program: Program, convention: Convention, fill: int | None = None) -> None:
        self._program, self._convention, self._fill = program, convention, fill
        self._areas = {base(number) >> SLOT_BITS: area for number, area in enumerate(convention.areas)}
        self._entry: list[Value] = [Opaque(f"what x{number} held on entry") for number in range(31)]
        self._entry[: len(self._areas)] = map(base, range(len(self._areas)))
        self._entry += [0, _STACK, 0, Opaque("the flags on entry")]  # ZERO, SP, DISCARD and FLAGS
        self._registers = list(self._entry)
        self._stack: dict[int, tuple[Value, int, int]] = {}  # by byte: the value stored, its offset and its size
        self._sizes: dict[tuple[int, int], int] = {}
        self._constants: dict[bytes, int] = {}
        self._pages: dict[Target, Opaque] = {}
        self._met: set[int] = set()
        self._core_load: int | None = None
        self._core_store: int | None = None
        self._raw = self._on = self._was_set = self._returned = False
        self.pc = 0
        self.opcodes: list[int] = []
        self.operands: list[int] = []
        self.pcs: list[int] = []
        self.observed: list[int] = []
        """Besides the trace, what timing could reveal: the way that each branch went, and the core's addresses."""

    def call(self, symbol: str, *, raw: bool) -> Execution:
        """Raises Stop, with `self.pc` at the instruction to blame."""
        self.pc, self._raw, self._on = self._program.content.exported[symbol], raw, raw
        registers, steps, platform = self._registers, dict[int, Step](), self._entry[_PLATFORM_REGISTER]
        for _ in range(self._convention.instruction_limit):
            step = steps.get(self.pc) or steps.setdefault(self.pc, self._fetch())
            distance = step(registers, self)
            if registers[_PLATFORM_REGISTER] is not platform:
                raise Stop("it changes x18, which belongs to the platform")
            if distance is None:
                self.pc += 4
            elif self._returned:
                return self._finish()
            elif self.pc + distance not in steps and self._program.word(self.pc + distance) is None:
                raise Stop("it branches out of the code")
            else:
                self.pc += distance
        raise Stop(f"it has not returned after {self._convention.instruction_limit:,} instructions")

    def _fetch(self) -> Step:
        word = self._program.word(self.pc)
        if word is None:
            self.pc -= 4
            raise Stop("it runs off the end of the code, and does not return")
        if reference := self._program.content.references.get(self.pc):
            return self._linked(word, reference)
        if (step := step_for(word)) is None:
            detail = f"the audit follows only AMX and the ordinary integer instructions, and not {word:#010x}"
            raise Stop(detail, Check.CONSTANT_TIME, Status.NOT_PROVED)
        return step

    def _linked(self, word: int, reference: Reference) -> Step:
        """An instruction that the linker completes. A page means nothing until its own offset is added to it."""
        use, target = reference
        if use is Use.BRANCH:
            step = step_for(word | target.offset - self.pc >> 2 & 0x3FFFFFF)
            assert step, "b and bl are followed"
            return step
        page, to, source = self._pages.setdefault(target, Opaque(PLACES)), word & 31, word >> 5 & 31
        address = (_CODE if target.in_code else _CONSTANTS) + (target.offset & WORD)

        def completed(registers: list[Value], _: Machine) -> None:
            if to == 31 or (use is Use.PAGE_OFFSET and registers[source] is not page):
                raise Stop("an address is not made by an adrp and an add of one symbol", status=Status.NOT_PROVED)
            registers[to] = page if use is Use.PAGE else address

        return completed

    def _finish(self) -> Execution:
        changed = [f"x{number}" for number in _PRESERVED if self._registers[number] is not self._entry[number]]
        if changed := changed + ["sp"] * (self._registers[SP] != _STACK):
            raise Stop(f"it returns without restoring {', '.join(changed)}")
        if self._on and not self._raw:
            raise Stop("it returns with AMX on: set has no clr")
        trace, constants = Trace(self.opcodes, self.operands), b"".join(self._constants)
        accesses = self._core_load, self._core_store
        return Execution(self._program, self._raw, trace, constants, self.pcs, *accesses, frozenset(self._met))

    def _unknown(self, value: Value, use: str) -> Stop:
        opaque = blend(value)
        detail = f"{use} is computed from {opaque.origin}"
        if opaque.is_data:
            return Stop(detail, Check.CONSTANT_TIME, data=opaque)
        if isinstance(value, Opaque) and value.origin == PLACES:
            return Stop(f"{detail}, in a way that the audit cannot follow", status=Status.NOT_PROVED)
        return Stop(detail)

    def here(self) -> int:
        return _CODE + self.pc

    def decide(self, condition: Value) -> int:
        if isinstance(condition, Opaque):
            raise self._unknown(condition, "a branch")
        self.observed.append(condition)
        return condition

    def jump(self, target: Value) -> int:
        self._returned = target is self._entry[LINK]
        if self._returned:
            return 0
        if isinstance(target, Opaque):
            raise self._unknown(target, "the target of a branch")
        if target & ~WORD != _CODE:
            raise Stop("it branches out of the code")
        self.observed.append(target)
        return (target & WORD) - self.pc

    def _inside(self, area: Area, offset: int, size: int, *, writing: bool) -> int:
        if writing and not area.writable:
            raise Stop(f"it writes to the input {area.name}")
        if not 0 <= offset <= area.size - size:
            verb, limit = "writes" if writing else "reads", f"{area.size} bytes"
            remark = self._convention.scratch_remark
            limit += f"; {remark}" * bool(remark) if area is self._convention.areas[-1] else " with its slack"
            raise Stop(f"it {verb} {size} bytes at offset {offset} of {area.name}, which has {limit}")
        return area.start + offset

    def _constant(self, address: int, offset: int, size: int, *, writing: bool) -> bytes:
        if address & ~WORD not in (_CODE, _CONSTANTS):
            raise Stop(f"it {'writes to' if writing else 'reads from'} an address that is in none of its buffers")
        if writing:
            raise Stop("it writes to its own code or constants")
        constants = self._program.content.constants
        if address & ~WORD == _CODE or not 0 <= offset <= len(constants) - size:
            raise Stop("it reads outside its constants")
        return constants[offset : offset + size]

    def _core_address(self, address: Value) -> tuple[int, int]:
        if isinstance(address, Opaque):
            raise self._unknown(address, "an address")
        self.observed.append(address)
        return address, signed(address, 64)

    def _check_stack(self, offset: int, size: int) -> None:
        pointer = self._registers[SP]
        if isinstance(pointer, Opaque) or pointer & ~WORD != _STACK or pointer % 16:
            raise Stop("it uses the stack while sp is not a multiple of 16 below its value on entry")
        if not max(signed(pointer, 64), -_STACK_BYTES) <= offset <= -size:
            raise Stop(f"it uses the stack at sp{offset:+} on entry, outside its own frame of at most {_STACK_BYTES}")

    def load(self, address: Value, size: int) -> Value:
        address, offset = self._core_address(address)
        if address & ~WORD == _STACK:
            self._check_stack(offset, size)
            found = [self._stack.get(offset + at, (Opaque("what the stack held on entry"), 0, 0)) for at in range(size)]
            values = [value for value, _, _ in found]
            if all(one == (values[0], offset, size) for one in found):
                return values[0]
            known = [(v, start) for v, start, _ in found if isinstance(v, int) and v <= WORD]
            if len(known) < size:
                return blend(*values)
            return int.from_bytes(
                bytes(v >> 8 * (offset + at - start) & 255 for at, (v, start) in enumerate(known)), "little"
            )
        if area := self._areas.get(address >> SLOT_BITS):
            self._inside(area, offset, size, writing=False)
            self._core_load = self._core_load or self.pc
            if self._fill is None or area.name not in (b.name for b in self._convention.buffers if b.role != "output"):
                return Opaque(f"data read from {area.name}", True, self._met)
            return int.from_bytes((self._fill.to_bytes(2, "little") * 5)[offset % 2 :][:size], "little")
        return int.from_bytes(self._constant(address, offset, size, writing=False), "little")

    def store(self, address: Value, size: int, value: Value) -> None:
        address, offset = self._core_address(address)
        if address & ~WORD == _STACK:
            self._check_stack(offset, size)
            self._stack.update(dict.fromkeys(range(offset, offset + size), (value, offset, size)))
        elif area := self._areas.get(address >> SLOT_BITS):
            self._inside(area, offset, size, writing=True)
            self._core_store = self._core_store or self.pc
        else:
            self._constant(address, offset, size, writing=True)

    def amx(self, opcode: int, operand: Value) -> None:
        if isinstance(operand, Opaque) or (opcode > _LAST_TRANSFER and operand > WORD):
            raise self._unknown(operand, "an AMX operand" if opcode > _LAST_TRANSFER else "an AMX address")
        # An offset that is within bounds cannot carry into the fields above the address.
        offset = 0 if opcode > _LAST_TRANSFER else signed(operand, ADDRESS.width)
        shape = operand - offset & WORD
        size = self._sizes.get((opcode, shape))
        if size is None:
            size = self._sizes[opcode, shape] = _examine(Instruction(opcode, shape), self._convention.generations)
        if opcode == _SET_CLR:
            return self._switch(on=not operand)
        if not self._on:
            raise Stop("it runs while AMX is off")
        if size:
            shape |= self._position(operand, offset, size, writing=opcode in STORE_OPCODES)
        self.opcodes.append(opcode)
        self.operands.append(shape)
        self.pcs.append(self.pc)
        return None

    def _switch(self, *, on: bool) -> None:
        if self._raw:
            raise Stop("the raw entry point must leave set and clr to its caller")
        if on == self._on:
            raise Stop("set while AMX is on" if on else "clr while AMX is off")
        if on and self._was_set:
            raise Stop("a second set discards the registers", Check.EQUIVALENCE, Status.NOT_PROVED)
        self._on, self._was_set = on, True

    def _position(self, operand: int, offset: int, size: int, *, writing: bool) -> int:
        alignment = BUFFER_ALIGNMENT
        if area := self._areas.get(operand >> SLOT_BITS):
            position = self._inside(area, offset, size, writing=writing)
        else:
            content = self._constant(operand, offset, size, writing=writing)
            alignment, padded = self._program.content.alignment, content.ljust(_CONSTANT_BYTES, b"\0")
            number = self._constants.setdefault(padded, len(self._constants))
            position = self._convention.constants_start + _CONSTANT_BYTES * number
        if size > 64 and (offset % BUFFER_ALIGNMENT or alignment < BUFFER_ALIGNMENT):
            raise Stop(f"it moves {size} bytes at an address that need not be a multiple of {BUFFER_ALIGNMENT}")
        return position
