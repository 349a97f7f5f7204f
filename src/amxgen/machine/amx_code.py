"""Reads AMX code written anywhere: the trace that it executes, and where each instruction came from.

A `.S`, `.s`, `.c` or ELF file is run in Unicorn. Any other file is a text trace.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from amxgen.errors import InputError
from amxgen.isa import REGISTER_BYTES, Generation, Opcode, Trace
from amxgen.isa.checked_code import check_runs_on
from amxgen.isa.trace_file import read_trace
from amxgen.machine import CodeFault, Cpu, Image, LimitExceeded, Region, Run, build_image

_SOURCE_SUFFIXES = (".s", ".c", ".o")
_ARGUMENT_REGISTERS, _STRAY_ARGUMENT = 8, 0x12345
_LINKED_IN = {"memcmp", "memcpy", "memmove", "memset"}


class Buffer(NamedTuple):
    """A pointer argument, to this many bytes and 64 more of slack."""

    name: str
    size: int


@dataclass(frozen=True)
class Call:
    """A function with its arguments, and whether it expects AMX to be on already."""

    image: Image
    symbol: str
    arguments: tuple[Buffer | int, ...]
    needs_amx_on: bool

    def prepare(self, generation: Generation, *, strict: bool = False) -> tuple[Cpu, list[Region | int]]:
        """A core that is ready for `cpu.call(symbol, *arguments)`, with zeros in the buffers."""
        data_bytes = sum(one.size for one in self.arguments if isinstance(one, Buffer))
        cpu = Cpu(self.image, generation, strict=strict, data_bytes=data_bytes)
        cpu.amx.on = self.needs_amx_on
        return cpu, [
            cpu.allocate(one.name, one.size + REGISTER_BYTES) if isinstance(one, Buffer) else one
            for one in self.arguments
        ]


@dataclass(frozen=True)
class AmxCode:
    trace: Trace
    place: Callable[[int], str]
    """`file:line`, or the like, of the instruction at an index."""
    call: Call | None
    """None for a text trace."""
    core_store_place: Callable[[int], str] | None = None
    """Where the core made the store that the load at an index waits for."""


class Watched(NamedTuple):
    """A run, with the core that made it and where its buffers lay."""

    run: Run
    cpu: Cpu
    buffers: list[Region]


def load_code(path: Path, generation: Generation, symbol: str | None = None, arguments: Sequence[str] = ()) -> AmxCode:
    """Each argument is an integer, or NAME:BYTES for a buffer. Refuses instructions that the generation lacks."""
    if is_machine_code(path):
        code = _run(path, generation, symbol, tuple(map(parse_argument, arguments)))
    elif symbol or arguments:
        raise InputError(f"{path}: --symbol and --arg are for a .S, .c or ELF file, and this is read as a text trace")
    else:
        trace, numbers = read_trace(path)
        code = AmxCode(trace, lambda index: f"{path}:{numbers[index]}", None)
    check_runs_on(code.trace, generation, path, code.place)
    return code


def parse_argument(text: str) -> Buffer | int:
    name, colon, number = (part.strip() for part in text.rpartition(":"))
    if re.fullmatch(r"-?(0|[1-9][0-9]{0,19}|0[xX][0-9a-fA-F]{1,16})", number):
        value = int(number, 0)
        if not colon and -(2**63) <= value < 2**64:
            return value
        if name and value >= 0:
            return Buffer(name, value)
    raise InputError(f"--arg {text!r}: expected a 64-bit integer, or NAME:BYTES for a buffer, such as out:1024")


def is_machine_code(path: Path) -> bool:
    if path.suffix.lower() in _SOURCE_SUFFIXES:
        return True
    try:
        with path.open("rb") as file:
            return path.is_file() and file.read(4) == b"\x7fELF"
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _run(path: Path, generation: Generation, symbol: str | None, arguments: tuple[Buffer | int, ...]) -> AmxCode:
    image, symbol = build_function(path, symbol)
    faults = []
    # Whether the function turns AMX on itself shows only by running it.
    for needs_amx_on in False, True:
        call = Call(image, symbol, arguments, needs_amx_on)
        cpu, values = call.prepare(generation)
        try:
            cpu.watch_core_stores()
            run = cpu.call(symbol, *values, record=True)
        except CodeFault as fault:
            if not (needs_amx_on and _word_at(cpu, fault.pc) == Opcode.SET_CLR.word(0)):
                faults.append(fault)
            if cpu.amx.on or isinstance(fault, LimitExceeded):
                break
        else:
            if _needs_more_arguments(call, run, generation):
                raise InputError(
                    f"{path}: what {symbol} does depends on more arguments than the {len(arguments)} given; "
                    "give each with --arg"
                )
            return _code_of(run, call)
    hint = "" if arguments or isinstance(faults[-1], LimitExceeded) else "; give the function's arguments with --arg"
    raise InputError(f"{faults[-1]}{hint}")


def _needs_more_arguments(call: Call, run: Run, generation: Generation) -> bool:
    """A count that is left out reads as 0, and the run would pass for that of the real call."""
    cpu, values = call.prepare(generation)
    values += [_STRAY_ARGUMENT] * (_ARGUMENT_REGISTERS - len(values))
    try:
        return cpu.call(call.symbol, *values, record=True, instruction_limit=2 * run.instructions).trace != run.trace
    except CodeFault:
        return True


def _code_of(run: Run, call: Call) -> AmxCode:
    place = call.image.place
    return AmxCode(run.trace, lambda i: place(int(run.pcs[i])), call, lambda i: place(int(run.core_store_pcs[i])))


def _word_at(cpu: Cpu, pc: int) -> int:
    return int.from_bytes(cpu.memory[pc - cpu.base :][:4].tobytes(), "little")


def build_function(path: Path, symbol: str | None) -> tuple[Image, str]:
    """The file's code, and the function's name in it."""
    if symbol is None:
        image = build_image([path])
        own: list[str] = sorted(image.exported - _LINKED_IN)
        if len(own) != 1:
            raise InputError(f"{path}: name the function with --symbol: {', '.join(own) or 'none is exported'}")
        return image, own[0]
    spellings = symbol, f"_{symbol}"  # assembly written for macOS puts an underscore before each name
    image = build_image([path], keep=spellings)
    for spelling in spellings:
        if spelling in image.symbols:
            return image, spelling
    raise InputError(f"{path}: no function named {symbol!r} is exported")
