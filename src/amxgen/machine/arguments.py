"""The arguments of a user's function: how `--arg` spells them, and where arm64 passes them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from amxgen.errors import InputError
from amxgen.machine.project import CType, Function

REGISTER_ARGUMENTS, POINTER_BYTES = 8, 8
_MOST_BUFFERS, _DEEPEST_TABLE = 256, 8
_NUMBER = r"(?:0|[1-9][0-9]{0,19}|0x[0-9a-f]{1,16})"
_INTEGER = re.compile(rf"(-?{_NUMBER})(?:\s*:\s*[iu](8|16|32|64))?", re.IGNORECASE)
_BUFFER = re.compile(rf"([^=]+?)\s*:\s*({_NUMBER})(?:\s*:\s*[a-z]\w*){{0,2}}\s*(?:=(.+))?", re.IGNORECASE)


@dataclass(frozen=True)
class Integer:
    value: int
    width: int | None = None
    """In bytes, if it was stated."""


@dataclass(frozen=True)
class Buffer:
    """A pointer to this many bytes and 64 more of slack. They start with the content, and the rest are zeros."""

    name: str
    size: int
    content: bytes = b""


@dataclass(frozen=True)
class Table:
    """A pointer to 8-byte entries."""

    entries: tuple["Argument", ...]


Argument = Integer | Buffer | Table


def parse_buffer(text: str) -> Buffer:
    """A role and a type, as `retune` takes them, are passed over."""
    if not (found := _BUFFER.fullmatch(text)):
        raise InputError("expected a 64-bit integer, or NAME:BYTES for a buffer, such as out:1024")
    size = int(found[2], 0)
    return Buffer(found[1], size, file_content(found[3], size) if found[3] else b"")


def file_content(name: str, size: int) -> bytes:
    path = Path(name.strip()).expanduser()
    try:
        if (length := path.stat().st_size) > size:
            raise InputError(f"{path} has {length:,} bytes, which is more than the buffer's {size:,}")
        with path.open("rb") as file:
            return file.read(size)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def parse_arguments(options: Iterable[str], buffer: Callable[[str], Buffer] = parse_buffer) -> tuple[Argument, ...]:
    arguments = []
    for option in options:
        try:
            arguments.append(_parse(option.strip(), buffer, 0))
        except InputError as error:
            raise InputError(f"--arg {option!r}: {error}") from None
    if sum(not isinstance(one, Integer) for one in walk(arguments)) > _MOST_BUFFERS:
        raise InputError(f"--arg: a function is given at most {_MOST_BUFFERS} buffers and tables")
    return tuple(arguments)


def _parse(text: str, buffer: Callable[[str], Buffer], depth: int) -> Argument:
    if text.startswith("["):
        if depth == _DEEPEST_TABLE:
            raise InputError(f"tables are nested at most {_DEEPEST_TABLE} deep")
        return Table(tuple(_parse(entry.strip(), buffer, depth + 1) for entry in _entries(text)))
    if not (found := _INTEGER.fullmatch(text)):
        if text.count(":") > 1 and re.search(r":\s*\w+\s*,\s*\w+\s*:", text.partition("=")[0]):
            raise InputError("a table of pointers goes in brackets, as in '[a:64,b:64]'")
        return buffer(text)
    value, bits = int(found[1], 0), int(found[2] or 64)
    if not -(1 << bits - 1) <= value < 1 << bits:
        raise InputError(f"it does not fit a {bits}-bit integer")
    if depth and bits != 64:
        raise InputError("each entry of a table has 64 bits")
    return Integer(value, bits // 8 if found[2] else None)


def _entries(table: str) -> Iterator[str]:
    depth, start = 0, 1
    for position, character in enumerate(table):
        depth += (character == "[") - (character == "]")
        if depth == 0 and position + 1 < len(table):
            break
        if depth == 0 or (depth, character) == (1, ","):
            yield table[start:position]
            start = position + 1
    if start != len(table):
        raise InputError("a table is its entries in brackets, with commas between them, as in '[a:64,b:64]'")


def walk(arguments: Iterable[Argument]) -> Iterator[Argument]:
    """Each argument, with a table before its entries."""
    for argument in arguments:
        yield argument
        if isinstance(argument, Table):
            yield from walk(argument.entries)


def _takes_several(kind: CType) -> bool:
    return kind.kind == "other" or (kind.kind == "integer" and kind.size > POINTER_BYTES)


def declared_parameters(function: Function) -> list[tuple[str, CType]] | None:
    """Those that take one `--arg` each. None if that is not known, as when a structure is passed by value."""
    if not function.signature or any(_takes_several(one) for _, one in function.signature.parameters):
        return None
    return [(name, one) for name, one in function.signature.parameters if one.kind != "float"]


def check_arguments(function: Function, arguments: Sequence[Argument], path: Path) -> None:
    declared = zip(declared_parameters(function) or (), arguments, strict=False)
    for number, ((name, kind), argument) in enumerate(declared, 1):
        which, bits = f"{path}: argument {number} of {function.name}{f', {name},' * bool(name)}", 8 * kind.size
        if not isinstance(argument, Integer) and kind.size < POINTER_BYTES:
            raise InputError(f"{which} is an integer, and is given a pointer")
        if isinstance(argument, Integer) and not -(1 << bits - 1) <= argument.value < 1 << bits:
            raise InputError(f"{which} has {bits} bits, which cannot hold {argument.value}")


class Passing(NamedTuple):
    registers: list[int]
    stack: bytes


def passing(function: Function, arguments: Sequence[Argument], values: Sequence[int]) -> Passing:
    """Past the eighth, Apple's convention packs arguments by their own sizes, and ELF's gives each 8 bytes."""
    declared, stack = declared_parameters(function) or [], b""
    in_registers = REGISTER_ARGUMENTS
    if function.mach_o and function.signature and function.signature.variadic:
        in_registers = min(in_registers, len(declared))
    for number, (argument, value) in list(enumerate(zip(arguments, values, strict=True)))[in_registers:]:
        stated = argument.width if isinstance(argument, Integer) else None
        width = declared[number][1].size if number < len(declared) else stated or POINTER_BYTES
        width = width if function.mach_o else POINTER_BYTES
        stack += bytes(-len(stack) % width) + (value % (1 << 8 * width)).to_bytes(width, "little")
    return Passing(list(values[:in_registers]), stack)


def guesses(function: Function, arguments: Sequence[Argument]) -> Iterator[str]:
    """A warning for each thing about the arguments that nothing states."""
    integers = [one for one in arguments[REGISTER_ARGUMENTS:] if isinstance(one, Integer)]
    if function.mach_o and not function.signature and len(integers) > 1 and any(not one.width for one in integers):
        yield f"{function.name} has no prototype, so its integers on the stack get 64 bits; write N:i32 for an int"
    kinds = {one.kind for _, one in function.signature.parameters} if function.signature else set()
    if "float" in kinds:
        yield f"the floating-point arguments of {function.name} are taken as 0"
    if "other" in kinds:
        yield f"{function.name} takes a structure or a vector by value, so each --arg stands for one general register"
