"""Runs a function while watching the core, and names the instruction to refuse if the core touches data.

If the core never reads what the buffers hold, then no branch, address or operand can depend on it, and the one trace
is that of every call.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import unicorn

from amxgen.audit.a64 import step_for
from amxgen.audit.values import Opaque, Value
from amxgen.errors import InputError
from amxgen.ir.storage import VECTOR_BYTES
from amxgen.isa import Generation, Opcode, Trace, decode
from amxgen.machine import INSTRUCTION_LIMIT, CodeFault, Cpu, Region
from amxgen.machine.amx_code import AmxCode, Call, Watched, build_function, load_code, parse_argument

_FOLLOWED = 20_000  # instructions after the read
_FIRST_STEPS = 100_000
_WIDEST = 4 * VECTOR_BYTES


class _Touch(NamedTuple):
    pc: int
    address: int
    size: int
    store: bool


def load_function(path: Path, generation: Generation, symbol: str | None, arguments: Sequence[str]) -> AmxCode:
    """As `load_code`. Code that follows its data may well go astray on zeros, and then that is the cause given."""
    try:
        return load_code(path, generation, symbol, arguments)
    except InputError:
        image, entry = build_function(path, symbol)
        for on in False, True:
            try:
                watch(Call(image, entry, tuple(map(parse_argument, arguments)), on), generation, _FIRST_STEPS)
            except InputError as error:
                if isinstance(error, RefusedError):
                    raise
        raise


def watch(call: Call, generation: Generation, instruction_limit: int = INSTRUCTION_LIMIT) -> Watched:
    """Raises InputError if the core reads data, or stores among the AMX instructions or to their memory."""
    cpu, arguments = call.prepare(generation, strict=True)
    buffers = [one for one in arguments if isinstance(one, Region)]
    data = [one for one in cpu.regions if one.writable and one is not cpu.stack]  # globals too
    on_stack: dict[_Touch, None] = {}
    refusals: list[str] = []

    def on_access(engine: unicorn.Uc, kind: int, address: int, size: int, *_: Any) -> None:
        store = kind == unicorn.UC_MEM_WRITE
        region = next((one for one in cpu.regions if 0 <= address - one.address < len(one.data)), None)
        if region is cpu.stack:
            on_stack[_Touch(cpu["pc"], address, size, store)] = None
        elif region and region in data and not refusals:
            stores = f"{_named(cpu, cpu['pc'])}: the core stores to {region.name}, and only AMX's stores can be retuned"
            refusals.append(stores if store else _dependence(cpu, region, data))
            engine.emu_stop()

    cpu.engine.hook_add(unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE, on_access)
    try:
        run = cpu.call(call.symbol, *arguments, record=True, instruction_limit=instruction_limit, core_stores=False)
    except CodeFault as fault:
        named = str(fault).replace(cpu.image.place(fault.pc), _named(cpu, fault.pc), 1)
        raise (RefusedError(refusals[0]) if refusals else InputError(named)) from None
    if refusals:
        raise RefusedError(refusals[0])
    _check_stack(cpu, run.trace, list(on_stack), generation)
    return Watched(run, cpu, buffers)


class RefusedError(InputError):
    """The core reads or writes the data."""


def _word(cpu: Cpu, address: int, size: int = 4) -> int:
    return int.from_bytes(cpu.memory[address - cpu.base :][:size].tobytes(), "little")


def _named(cpu: Cpu, pc: int) -> str:
    """The place, and the text of its line or else its instruction word."""
    line, text = cpu.image.line(pc), f"{_word(cpu, pc):#010x}"
    if line and line.path.is_file():
        lines = line.path.read_text(errors="replace").split("\n")
        text = " ".join(lines[line.number - 1].split())[:100] if line.number <= len(lines) else text
    return f"{cpu.image.place(pc)}: `{text}`"


def _check_stack(cpu: Cpu, trace: Trace, touches: Sequence[_Touch], generation: Generation) -> None:
    """The stack serves as scratch, in the parts that the core leaves to AMX."""
    used = np.zeros(len(cpu.stack.data) + _WIDEST, bool)
    offsets = trace.addresses.astype(np.int64) - cpu.stack.address
    for instruction in set(trace.select((offsets >= 0) & (offsets < len(cpu.stack.data)))):
        decoded = decode(instruction, generation)
        start = decoded.fields["address"] - cpu.stack.address
        used[start : start + decoded.effects.memory_bytes] = True
    for pc, address, size, store in touches:
        if used[address - cpu.stack.address :][:size].any():
            cause = "stores to" if store else "reads data from"
            advice = "; make a table `static const`" if store else ", so its branches and addresses may depend on data"
            raise RefusedError(f"{_named(cpu, pc)}: the core {cause} a part of the stack that AMX uses{advice}")


def _dependence(cpu: Cpu, region: Region, buffers: Sequence[Region]) -> str:
    """Follows the data from the read at which the core stands to the first thing that depends on it."""
    read = cpu["pc"]
    follower = _Follower(cpu, buffers, read, {})
    registers: list[Value] = [*(cpu[f"x{number}"] for number in range(31)), 0, cpu["sp"], 0, cpu["nzcv"] >> 28]
    try:
        for _ in range(_FOLLOWED):
            if not (step := step_for(_word(cpu, follower.pc))):
                break
            distance = step(registers, follower)
            follower.pc += 4 if distance is None else distance
    except _DependsError as use:
        source = f"which the core reads from {region.name} at {cpu.image.place(read)}"
        return f"{_named(cpu, follower.pc)}: {use} depends on data, {source}"
    return (
        f"{_named(cpu, read)}: the core reads data from {region.name}, so its branches and addresses may depend on it"
    )


class _DependsError(Exception):
    pass


@dataclass
class _Follower:
    """A machine for the audit's steps, on which all is known but what the buffers hold."""

    cpu: Cpu
    buffers: Sequence[Region]
    pc: int
    stored: dict[int, Value]

    @staticmethod
    def _known(value: Value, use: str) -> int:
        if isinstance(value, Opaque):
            raise _DependsError(use)
        return value

    def here(self) -> int:
        return self.pc

    def decide(self, condition: Value) -> int:
        return self._known(condition, "this branch")

    def jump(self, target: Value) -> int:
        return self._known(target, "the target of this branch") - self.pc

    def load(self, address: Value, size: int) -> Value:
        address = self._known(address, "this address")
        if any(0 <= address - one.address < len(one.data) for one in self.buffers):
            return Opaque("a buffer", is_data=True)
        return self.stored.get(address, _word(self.cpu, address, size))

    def store(self, address: Value, size: int, value: Value) -> None:
        self.stored[self._known(address, "this address")] = value

    def amx(self, opcode: int, operand: Value) -> None:
        name = Opcode(opcode).name.lower() if opcode <= max(Opcode) else f"opcode {opcode}"
        self._known(operand, f"the {'address' if opcode <= Opcode.STZI else 'operand'} of this {name}")
