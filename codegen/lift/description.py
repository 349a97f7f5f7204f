"""Reads the `--arg` and `--constant` options, which describe the buffers of hand-written code."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from amxgen.dsl.builder import IDENTIFIER, MAX_BUFFER_BYTES, RESERVED_IN_C
from amxgen.errors import InputError, unknown_name
from amxgen.ir.storage import SCRATCH_LIMIT, Buffer, Role, Source
from amxgen.isa import ADDRESS, ElementType
from amxgen.machine import arguments
from amxgen.machine.arguments import Argument, file_content, walk

_ROLES: dict[str, Role] = {"input": "input", "output": "output", "inout": "inout", "scratch": "scratch"}
_ROLES |= {"constant": "table", "const": "table", "in": "input", "out": "output"}


@dataclass(frozen=True, kw_only=True)
class Described(arguments.Buffer):
    buffer: Buffer
    """A constant has the role of a table."""
    address: int | None = None
    """Its address, if the code is a text trace."""
    is_typed: bool = False
    """Whether the user has named its type."""

    def __str__(self) -> str:
        return self.name


def described_in(given: Iterable[Argument]) -> list[Described]:
    return [one for one in walk(given) if isinstance(one, Described)]


def passed_on(described: Iterable[Described]) -> tuple[Buffer, ...]:
    """The buffers that the retuned code takes."""
    return tuple(one.buffer for one in described if one.buffer.role not in ("scratch", "table"))


def parse_arguments(options: Sequence[str], at: Source) -> tuple[Argument, ...]:
    given = arguments.parse_arguments(options, partial(_parse, at=at))
    names = [one.name for one in described_in(given)]
    if repeated := [name for number, name in enumerate(names) if name in names[:number]]:
        raise InputError(f"--arg: two buffers are named {repeated[0]!r}")
    return given


def check_has_result(described: Iterable[Described]) -> None:
    if not any(one.buffer.role in ("output", "inout") for one in described):
        raise InputError("describe each buffer with --arg NAME:BYTES:ROLE; at least one must be output or inout")


def _parse(option: str, at: Source) -> Described:
    text, filled, file = option.partition("=")
    text, placed, address = text.partition("@")
    name, *rest = (part.strip() for part in text.split(":"))
    if len(rest) not in (2, 3):
        raise InputError("expected an integer, or NAME:BYTES:ROLE[:TYPE][@ADDRESS][=FILE], such as out:1024:output")
    size, role = _number(rest[0], "the size"), _ROLES.get(rest[1].lower())
    if role is None:
        raise unknown_name("role", rest[1].lower(), _ROLES)
    type_name = rest[2].lower() if rest[2:] else "u8" if size % 2 else "u16"
    if type_name not in ElementType.__members__:
        raise unknown_name("element type", type_name, ElementType.__members__)
    dtype, limit = ElementType[type_name], SCRATCH_LIMIT if role in ("scratch", "table") else MAX_BUFFER_BYTES
    if not (role != "scratch") <= size <= limit or size % dtype.width:
        raise InputError(f"the size must be a whole number of {dtype} elements, up to {limit:,} bytes")
    if not IDENTIFIER.fullmatch(name) or (role != "scratch" and RESERVED_IN_C.fullmatch(name)):
        raise InputError(f"{name!r} cannot name an argument in C")
    if role == "table" and not filled:
        raise InputError(f"a constant needs its contents, as in {name}:{size}:constant=FILE")
    return Described(
        name,
        size,
        file_content(file, size) if filled else b"",
        buffer=Buffer(name, role, dtype, (size // dtype.width,), dtype.bits, at),
        address=_number(address, "the address") if placed else None,
        is_typed=bool(rest[2:]),
    )


def _number(text: str, what: str) -> int:
    if not re.fullmatch(r"0|[1-9][0-9]{0,19}|0[xX][0-9a-fA-F]{1,16}", text.strip()) or int(text, 0) > ADDRESS.mask:
        raise InputError(f"{what} must be a decimal number, or hexadecimal after 0x, of at most {ADDRESS.width} bits")
    return int(text, 0)


def parse_constant(option: str, at: Source) -> Described:
    """Parses FILE@ADDRESS."""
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
    buffer = Buffer(path.name, "table", ElementType.u8, (len(content),), 8, at)
    return Described(path.name, len(content), content, buffer=buffer, address=start)


def check_placed(described: Sequence[Described]) -> None:
    """A text trace's buffers each need an address, and must lie apart."""
    for one in described:
        if one.address is None:
            raise InputError(f"--arg {one}: a text trace needs the buffer's address, as in {one}:1024:input@0x4000")
    for one, other in pairwise(sorted(described, key=lambda one: one.address or 0)):
        if (one.address or 0) + one.buffer.size > (other.address or 0):
            raise InputError(f"the buffers {one} and {other} overlap; describe them as one")
