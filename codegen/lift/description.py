"""Reads the `--arg` and `--constant` options, which describe the buffers of hand-written code."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, cast, get_args

from amxgen.dsl.builder import IDENTIFIER, MAX_ARGUMENTS, MAX_BUFFER_BYTES, RESERVED_IN_C
from amxgen.errors import InputError, unknown_name
from amxgen.ir.storage import SCRATCH_LIMIT, Buffer, Role, Source
from amxgen.isa import ADDRESS, ElementType
from amxgen.machine.amx_code import parse_argument

_ROLES = get_args(Role)
_SHORT_ROLES = {"in": "input", "out": "output"}


class Described(NamedTuple):
    buffer: Buffer
    address: int | None = None
    """Where it lies, in a text trace."""
    content: bytes | None = None
    """Of a constant."""

    def __str__(self) -> str:
        return self.buffer.name


def parse_arguments(options: Sequence[str], at: Source) -> list[Described | int]:
    arguments = [_parse(option, at) for option in options]
    buffers = [one.buffer for one in arguments if isinstance(one, Described)]
    for number, buffer in enumerate(buffers):
        if any(other.name == buffer.name for other in buffers[:number]):
            raise InputError(f"--arg: two buffers are named {buffer.name!r}")
    if not any(buffer.role in ("output", "inout") for buffer in buffers):
        raise InputError("describe each buffer with --arg NAME:BYTES:ROLE; at least one must be output or inout")
    if sum(buffer.role != "scratch" for buffer in buffers) > MAX_ARGUMENTS:
        raise InputError(f"--arg: a kernel takes at most {MAX_ARGUMENTS} buffers besides its scratch")
    return arguments


def _parse(option: str, at: Source) -> Described | int:
    text, placed, address = option.partition("@")
    name, *rest = (part.strip() for part in text.split(":"))
    if not rest and not placed and isinstance(number := parse_argument(option), int):
        return number
    try:
        if len(rest) not in (2, 3):
            raise InputError("expected an integer, or NAME:BYTES:ROLE[:TYPE][@ADDRESS], such as out:1024:output")
        size, role = _number(rest[0], "the size"), _SHORT_ROLES.get(rest[1].lower(), rest[1].lower())
        if role not in _ROLES:
            raise unknown_name("role", role, _ROLES)
        type_name = rest[2].lower() if rest[2:] else "u8" if size % 2 else "u16"
        if type_name not in ElementType.__members__:
            raise unknown_name("element type", type_name, ElementType.__members__)
        dtype, limit = ElementType[type_name], SCRATCH_LIMIT if role == "scratch" else MAX_BUFFER_BYTES
        if not (role != "scratch") <= size <= limit or size % dtype.width:
            raise InputError(f"the size must be a whole number of {dtype} elements, up to {limit:,} bytes")
        if not IDENTIFIER.fullmatch(name) or (role != "scratch" and RESERVED_IN_C.fullmatch(name)):
            raise InputError(f"{name!r} cannot name an argument in C")
        buffer = Buffer(name, cast(Role, role), dtype, (size // dtype.width,), dtype.bits, at)
        return Described(buffer, _number(address, "the address") if placed else None)
    except InputError as error:
        raise InputError(f"--arg {option!r}: {error}") from None


def _number(text: str, what: str) -> int:
    if not re.fullmatch(r"0|[1-9][0-9]{0,19}|0[xX][0-9a-fA-F]{1,16}", text.strip()) or int(text, 0) > ADDRESS.mask:
        raise InputError(f"{what} must be a decimal number, or hexadecimal after 0x, of at most {ADDRESS.width} bits")
    return int(text, 0)


def parse_constant(option: str, at: Source) -> Described:
    """FILE@ADDRESS"""
    name, placed, address = option.rpartition("@")
    try:
        if not placed:
            raise InputError("expected FILE@ADDRESS, such as table.bin@0x4000")
        path, start = Path(name), _number(address, "the address")
        if not (path.is_file() and 0 < path.stat().st_size <= SCRATCH_LIMIT):
            raise InputError(f"{name} must be a file of 1 to {SCRATCH_LIMIT:,} bytes")
        content = path.read_bytes()
    except (InputError, OSError) as error:
        raise InputError(f"--constant {option!r}: {error}") from None
    return Described(Buffer(path.name, "input", ElementType.u8, (len(content),), 8, at), start, content)


def check_placed(described: Sequence[Described]) -> None:
    """A text trace's buffers each need an address, and must lie apart."""
    for one in described:
        if one.address is None:
            raise InputError(f"--arg {one}: a text trace needs the buffer's address, as in {one}:1024:input@0x4000")
    for one, other in pairwise(sorted(described, key=lambda one: one.address or 0)):
        if (one.address or 0) + one.buffer.size > (other.address or 0):
            raise InputError(f"the buffers {one} and {other} overlap; describe them as one")
