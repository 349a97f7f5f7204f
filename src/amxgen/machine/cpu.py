"""Emulates an AArch64 core with AMX in Unicorn, to call a function and record its trace."""

import mmap
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import unicorn
from numpy.typing import NDArray
from unicorn import arm64_const as arm64

from amxgen.errors import InputError, ToolError
from amxgen.isa import ADDRESS, REGISTER_BYTES, Generation, Instruction, Trace, UnsupportedInstruction, decode
from amxgen.isa.trace import TRACE_LIMIT
from amxgen.machine import hooks
from amxgen.machine.emulator import Emulator, Fault, status_text
from amxgen.machine.hooks import Finding
from amxgen.machine.image import IMAGE_BASE, Image

INSTRUCTION_LIMIT = 50_000_000

_MEMORY_LIMIT = 1 << 30
_SPARE_BYTES = 16 << 20  # for the stack, and the gaps between buffers
_TRANSLATION_BYTES = 128 << 20  # Unicorn's own choice is 1 GiB of address space for each core
_STACK_BYTES = 1 << 20
_ARGUMENT_BYTES = 1 << 12  # above the stack pointer, on a stack of another size
_PAGE = 1 << 14
_RETURN_ADDRESS = IMAGE_BASE - _PAGE


@dataclass(frozen=True, eq=False)
class Region:
    """Memory that the code may read. `data` is a live view of it, and the first `writable` bytes may be written."""

    name: str
    address: int
    data: NDArray[np.uint8]
    writable: int


@dataclass(frozen=True, eq=False)
class Run:
    """A call that returned. The trace, and the address of each of its instructions, are empty unless recorded."""

    result: int
    instructions: int
    trace: Trace
    pcs: NDArray[np.uint64]
    core_store_pcs: NDArray[np.uint64]
    """For each load that `trace.core_stores` marks, the address of the core's instruction that stored."""


class CodeFault(Fault):
    """A fault in machine code, at `pc`. The message starts with the line that the instruction came from."""

    address: int | None = None
    """The address that could not be read, written or executed."""

    def __init__(self, message: str, pc: int) -> None:
        super().__init__(message, pc)
        self.pc = pc

    def __str__(self) -> str:
        return str(self.args[0])


class LimitExceeded(CodeFault):
    """The code ran past the limit on instructions, or on the length of a trace."""


def _start_unicorn() -> unicorn.Uc:
    # If Unicorn cannot get executable memory it ends the process with status 1, as a failed check does. So ask first.
    rights = mmap.PROT_READ | mmap.PROT_WRITE | mmap.PROT_EXEC * (sys.platform == "linux")
    mmap.mmap(-1, _TRANSLATION_BYTES + _SPARE_BYTES, mmap.MAP_PRIVATE, rights).close()
    engine = unicorn.Uc(unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)
    engine.ctl_set_tcg_buffer_size(_TRANSLATION_BYTES)
    engine.ctl_set_cpu_model(arm64.UC_CPU_ARM64_MAX)  # for SHA-3
    engine.mem_map(_RETURN_ADDRESS, _PAGE, unicorn.UC_PROT_EXEC)
    return engine


class Cpu:
    """A core with a program loaded, and with AMX off. `memory` is a live view of the address space from `base`.

    The buffers that are allocated may come to `data_bytes` in all. AMX's accesses are checked against the regions byte
    by byte. The core's are checked only by page, unless `strict` is set.
    """

    base = IMAGE_BASE

    def __init__(
        self, image: Image, generation: Generation, *, strict: bool = False, data_bytes: int = 0, stack_bytes: int = 0
    ) -> None:
        self.image, self.amx, self._strict = image, Emulator(generation, on=False), strict
        image_bytes = max(segment.address + segment.size for segment in image.segments) - self.base
        size = image_bytes + min(_MEMORY_LIMIT, data_bytes + _SPARE_BYTES)
        try:
            self.memory: NDArray[np.uint8] = np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), np.uint8)
            self.engine = _start_unicorn()
        except (OSError, unicorn.UcError) as error:
            raise ToolError(f"cannot start Unicorn, which runs the machine code: {error}") from None
        self.regions: list[Region] = []
        self._session = hooks.attach(self.engine, strict=strict)
        self._session.amx, self._session.memory = self.amx.address, self.memory.ctypes.data
        self._session.base, self._session.memory_size = self.base, size
        for address, size, content, writable, executable in image.segments:
            name = "the code" if executable else "the global data" if writable else "the constants"
            region = self._map(name, address, size, size * writable, executable=executable)
            region.data[: len(content)] = np.frombuffer(content, np.uint8)
        self.stack = self.allocate("the stack", stack_bytes + _ARGUMENT_BYTES if stack_bytes else _STACK_BYTES)
        self.stack_top = self.stack.address + (stack_bytes or _STACK_BYTES)
        """The stack pointer at the start of a call."""

    def allocate(self, name: str, content: int | bytes | NDArray[Any], *, writable: int | None = None) -> Region:
        """A buffer of that many zero bytes, or a copy of the content, between unmapped pages.

        Its address is a multiple of 128 and of nothing greater. `writable` defaults to all of it.
        """
        size = content if isinstance(content, int) else memoryview(content).nbytes  # type: ignore[arg-type]
        end = max(region.address + len(region.data) for region in self.regions)
        region = self._map(name, (end // _PAGE + 4) * _PAGE + 128, size, size if writable is None else writable)
        if not isinstance(content, int):
            region.data[:] = np.frombuffer(content if isinstance(content, bytes) else content.tobytes(), np.uint8)
        return region

    def _map(self, name: str, address: int, size: int, writable: int, *, executable: bool = False) -> Region:
        offset = address - self.base
        start, end = offset // _PAGE * _PAGE, -(-(offset + max(size, 1)) // _PAGE) * _PAGE
        if end > len(self.memory):
            raise InputError(f"{name} does not fit: buffers are limited to {_MEMORY_LIMIT >> 20} MiB in all")
        rights = unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE * bool(writable) | unicorn.UC_PROT_EXEC * executable
        self.engine.mem_map_ptr(self.base + start, end - start, rights, self.memory.ctypes.data + start)
        self.regions.append(Region(name, address, self.memory[offset : offset + size], writable))
        self._bounds = np.array([(one.address, len(one.data), one.writable) for one in self.regions], np.uint64)
        self._session.regions, self._session.region_count = self._bounds.ctypes.data, len(self.regions)
        return self.regions[-1]

    def ignore_tag(self, tag: int) -> None:
        """Lets the core reach all the regions so far by addresses with this top byte. A Mac ignores that byte."""
        for start, last, rights in list(self.engine.mem_regions()):
            if self.base <= start < self.base + len(self.memory):
                host, rights = self.memory.ctypes.data + start - self.base, rights & ~unicorn.UC_PROT_EXEC
                self.engine.mem_map_ptr(tag << ADDRESS.width | start, last + 1 - start, rights, host)

    def allow_loose_loads(self) -> None:
        """From the M3 on, let a load of four registers have any address. Published code does so, and runs on an M3."""
        self._session.loose_loads = True

    def watch_core_stores(self) -> None:
        """From now on, a recorded trace says which of its loads follow a store by the core."""
        self._stamps = np.zeros(len(self.memory) // REGISTER_BYTES + 1, np.uint64)
        self._session.stamps, self._session.stretch = self._stamps.ctypes.data, 1
        hooks.add_hook(self.engine, self._session, "store", unicorn.UC_HOOK_MEM_WRITE)

    @contextmanager
    def counting(self) -> Iterator[NDArray[np.int64]]:
        """Afterwards the array holds how often each word from `base` to the end of the code was executed."""
        end = max(segment.address + segment.size for segment in self.image.segments if segment.executable)
        steps = np.zeros((end - self.base) // 4 + 1, np.int64)
        self._session.steps = steps.ctypes.data
        try:
            yield steps[:-1]
        finally:
            self._session.steps = None
        np.cumsum(steps, out=steps)

    def __getitem__(self, register: str) -> int:
        """A register of the core, by its name: x19, d8, q0, sp, nzcv."""
        return int(self.engine.reg_read(getattr(arm64, f"UC_ARM64_REG_{register.upper()}")))

    def __setitem__(self, register: str, value: int) -> None:
        self.engine.reg_write(getattr(arm64, f"UC_ARM64_REG_{register.upper()}"), value)

    def word_at(self, pc: int) -> int:
        return int.from_bytes(self.memory[pc - self.base :][:4].tobytes(), "little")

    def call(
        self,
        symbol: str | int,
        *arguments: Region | int,
        stack: bytes = b"",
        record: bool = False,
        instruction_limit: int = INSTRUCTION_LIMIT,
        trace_limit: int = TRACE_LIMIT,
        reserved: Sequence[int] = (),
        core_stores: bool = True,
    ) -> Run:
        """Run a function, given by name or address, until it returns, or raise CodeFault.

        Up to eight arguments go in registers. Any others are the `stack`, which needs a core with `stack_bytes`.
        A strict core can also refuse any change to two `reserved` general registers, and, unless `core_stores`,
        a store by the core between the first and the last AMX instruction other than set and clr.
        """
        if len(arguments) > 8:
            raise InputError(f"{symbol} is given {len(arguments)} arguments; at most 8 are supported")
        if not self._strict and (reserved or not core_stores):
            raise ValueError("only a strict core watches registers and stores")
        above = self.stack.data[self.stack_top - self.stack.address :]
        if len(stack) > len(above):
            raise InputError(f"the arguments on the stack are limited to {len(above):,} bytes")
        above[: len(stack)] = np.frombuffer(stack, np.uint8)
        for number, argument in enumerate(arguments):
            self[f"x{number}"] = argument.address if isinstance(argument, Region) else argument % 2**64
        self["sp"], self["x30"] = self.stack_top, _RETURN_ADDRESS
        session = self._session
        session.instruction_limit, session.trace_limit = instruction_limit, trace_limit if record else 0
        session.forbid_core_stores, session.reserved_count = not core_stores, len(reserved)
        for slot, number in enumerate(reserved):
            session.reserved[slot], session.reserved_values[slot] = number, self[f"x{number}"]
        session.instructions = session.amx_started = session.core_store_pc = session.finding = session.pc = 0
        session.opcode = hooks.CORE_INSTRUCTION
        try:
            self._run(self.image.address(symbol) if isinstance(symbol, str) else symbol)
            entries = np.empty(0, hooks.ENTRY)
            if session.trace_length:
                entries = np.ctypeslib.as_array(session.trace, (3 * session.trace_length,)).view(hooks.ENTRY)
            core_stores_seen = entries["core_store"] if entries["core_store"].any() else None
            trace = Trace(entries["opcode"], entries["operand"], core_stores_seen)
            store_pcs = entries["core_store_pc"] + np.uint64(self.base)
            return Run(self["x0"], session.instructions, trace, entries["pc"].copy(), store_pcs)
        finally:
            hooks.free_trace(session)

    def _run(self, start: int) -> None:
        try:
            self.engine.emu_start(start, _RETURN_ADDRESS)
        except unicorn.UcError as error:
            if error.errno in (unicorn.UC_ERR_FETCH_UNMAPPED, unicorn.UC_ERR_FETCH_PROT):
                cause = f"execution reaches {self._describe(self['pc'])}, which is not code"
                raise self._fault(self._session.pc or start, cause, address=self["pc"]) from None
            if not self._session.finding:
                raise ToolError(f"Unicorn failed at {self.image.place(self['pc'])}: {error}") from None
        if self._session.finding:
            raise self._explain(Finding(self._session.finding))
        if self["pc"] != _RETURN_ADDRESS:
            raise self._fault(self["pc"] - 4, "the core halts, and never returns")

    def _fault(self, pc: int, cause: str, kind: type[CodeFault] = CodeFault, address: int | None = None) -> CodeFault:
        fault = kind(f"{self.image.place(pc)}: {cause}", pc)
        fault.address = address
        return fault

    def _explain(self, finding: Finding) -> Exception:
        session, subject = self._session, "the core"
        pc, detail, size = session.finding_pc, session.detail, session.size
        if session.opcode != hooks.CORE_INSTRUCTION:
            try:
                subject = f"`{decode(Instruction(session.opcode, session.operand), self.amx.generation)}`"
            except UnsupportedInstruction as error:
                return self._fault(pc, str(error))
        match finding:
            case Finding.AMX_FAULT:
                return self._fault(pc, f"{subject}: {status_text(detail)}")
            case Finding.BAD_READ | Finding.BAD_WRITE:
                write = finding is Finding.BAD_WRITE
                cause = f"{subject} {'writes' if write else 'reads'} {size} bytes at {self._describe(detail)}"
                if region := self._nearest(detail):
                    limit = region.writable if write else len(region.data)
                    cause += f"; only its first {limit} may be" if limit else "; none of it may be"
                    cause += " written" if write else " read"
                return self._fault(pc, cause, address=detail)
            case Finding.EXCEPTION if detail == 1:
                return self._fault(pc, f"the word {size:#010x} is not an instruction")
            case Finding.EXCEPTION:
                return self._fault(pc, "the core traps, on a system call, a breakpoint or a misaligned access")
            case Finding.TOO_LONG:
                return self._fault(pc, f"no return after {session.instruction_limit:,} instructions", LimitExceeded)
            case Finding.TRACE_TOO_LONG:
                return self._fault(pc, f"no return after {session.trace_limit:,} AMX instructions", LimitExceeded)
            case Finding.CORE_STORE:
                return self._fault(pc, "the core stores between the first and the last AMX instruction")
            case Finding.RESERVED:
                return self._fault(pc, f"x{detail} is reserved, and is changed")
        return ToolError("out of memory while recording a trace")

    def _nearest(self, address: int) -> Region | None:
        def distance(region: Region) -> int:
            return max(region.address - address, address + 1 - region.address - len(region.data))

        return min((region for region in self.regions if distance(region) <= _PAGE), key=distance, default=None)

    def _describe(self, address: int) -> str:
        region = self._nearest(address)
        return f"offset {address - region.address} of {region.name}" if region else f"the unmapped address {address:#x}"
