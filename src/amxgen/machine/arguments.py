"""Parses the `--arg` options for a user's function, checks them against its prototype, and lays them out for arm64."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from amxgen.errors import InputError
from amxgen.isa import ElementType
from amxgen.machine.float_argument import Float, float_type, parse_float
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


Argument = Integer | Float | Buffer | Table


def parse_buffer(text: str) -> Buffer:
    """Parses NAME:BYTES, with an optional =FILE. A role and a type, which only `retune` uses, are ignored."""
    if not (found := _BUFFER.fullmatch(text)):
        raise InputError(
            "expected a 64-bit integer, a number such as 1.5, or NAME:BYTES for a buffer, such as out:1024"
        )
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
    if sum(isinstance(one, Buffer | Table) for one in walk(arguments)) > _MOST_BUFFERS:
        raise InputError(f"--arg: a function is given at most {_MOST_BUFFERS} buffers and tables")
    return tuple(arguments)


def _parse(text: str, buffer: Callable[[str], Buffer], depth: int) -> Argument:
    if text.startswith("["):
        if depth == _DEEPEST_TABLE:
            raise InputError(f"tables are nested at most {_DEEPEST_TABLE} deep")
        return Table(tuple(_parse(entry.strip(), buffer, depth + 1) for entry in _entries(text)))
    if not (found := _INTEGER.fullmatch(text)):
        if number := parse_float(text):
            return _as_entry(number) if depth else number
        if text.count(":") > 1 and re.search(r":\s*\w+\s*,\s*\w+\s*:", text.partition("=")[0]):
            raise InputError("a table of pointers goes in brackets, as in '[a:64,b:64]'")
        return buffer(text)
    value, bits = int(found[1], 0), int(found[2] or 64)
    if not -(1 << bits - 1) <= value < 1 << bits:
        raise InputError(f"it does not fit a {bits}-bit integer")
    if depth and bits != 64:
        raise InputError("each entry of a table has 64 bits")
    return Integer(value, bits // 8 if found[2] else None)


def _as_entry(number: Float) -> Integer:
    if number.dtype not in (None, ElementType.f64):
        raise InputError("each entry of a table has 64 bits")
    if (number := replace(number, dtype=ElementType.f64)).overflows:
        raise InputError("it does not fit an f64")
    return Integer(number.bits)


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
    """The integers and pointers, if each is known to take one `--arg`. A structure passed by value may take more."""
    if not function.signature or any(_takes_several(one) for _, one in function.signature.parameters):
        return None
    return [(name, one) for name, one in function.signature.parameters if one.kind != "float"]


def without_floats(arguments: Iterable[Argument]) -> list[Integer | Buffer | Table]:
    return [one for one in arguments if not isinstance(one, Float)]


def floats_left_out(function: Function, arguments: Sequence[Argument]) -> list[str]:
    """The names of the floating-point parameters that no argument is for."""
    parameters = function.signature.parameters if function.signature else ()
    names = [name or f"argument {number}" for number, (name, one) in enumerate(parameters, 1) if one.kind == "float"]
    return names[len(arguments) - len(without_floats(arguments)) :]


def checked_arguments(function: Function, arguments: Sequence[Argument], path: Path) -> tuple[Argument, ...]:
    """Checks the arguments against the prototype, and gives each float its type. The floats may all be left out."""
    declared = declared_parameters(function)
    if declared is not None and function.signature:
        has_surplus = len(arguments) > len(declared) and not function.signature.variadic
        if has_surplus or any(isinstance(one, Float) for one in arguments):
            declared = list(function.signature.parameters)
    checked = []
    for number, argument in enumerate(arguments, 1):
        name, kind = declared[number - 1] if declared and number <= len(declared) else ("", None)
        try:
            checked.append(_checked(argument, kind))
        except InputError as error:
            which = f"argument {number} of {function.name}{f', {name},' * bool(name)}"
            raise InputError(f"{path}: {which} {error}") from None
    return tuple(checked)


def _checked(argument: Argument, kind: CType | None) -> Argument:
    if kind and kind.kind == "float":
        return _checked_float(argument, float_type(kind))
    if isinstance(argument, Float):
        if kind:
            raise InputError(
                f"is {'a pointer' if kind.kind == 'pointer' else 'an integer'}, and is given {argument.text}"
            )
        if not argument.dtype:
            raise InputError(f"has no type in a prototype; give one, as in {argument.text}:f32")
        return _checked_float(argument, argument.dtype)
    if kind and not isinstance(argument, Integer) and kind.size < POINTER_BYTES:
        raise InputError("is an integer, and is given a pointer")
    if kind and isinstance(argument, Integer) and not -(1 << 8 * kind.size - 1) <= argument.value < 1 << 8 * kind.size:
        raise InputError(f"has {8 * kind.size} bits, which cannot hold {argument.value}")
    return argument


def _checked_float(argument: Argument, dtype: ElementType | None) -> Float:
    if not dtype:
        raise InputError("is a floating-point number of over 64 bits, which cannot be given")
    if isinstance(argument, Buffer | Table):
        raise InputError("is a floating-point number, and is given a pointer")
    if isinstance(argument, Float) and argument.dtype not in (None, dtype):
        raise InputError(f"has the type {dtype}, and is given {argument.dtype}")
    number = Float(argument.text if isinstance(argument, Float) else str(argument.value), dtype)
    if number.overflows:
        raise InputError(f"has the type {dtype}, which cannot hold {number.text}")
    return number


class Passing(NamedTuple):
    registers: list[int]
    stack: bytes
    vectors: list[int]
    """The bits of the floating-point numbers that go in v0 and on."""


def passing(function: Function, arguments: Sequence[Argument], values: Sequence[int]) -> Passing:
    """Assigns the arguments to registers and to the stack.

    On the stack, Apple's convention packs arguments by their own sizes, and ELF's gives each 8 bytes.
    """
    signature, stack = function.signature, b""
    sizes = (kind.size for _, kind in declared_parameters(function) or ())
    float_sizes = (kind.size for _, kind in (signature.parameters if signature else ()) if kind.kind == "float")
    rest_on_stack = function.mach_o and signature and signature.variadic
    general, vectors = list[int](), list[int]()
    for argument, value in zip(arguments, values, strict=True):
        if isinstance(argument, Float):
            registers, declared, stated = vectors, next(float_sizes, None), argument.dtype and argument.dtype.width
        else:
            registers, declared = general, next(sizes, None)
            stated = argument.width if isinstance(argument, Integer) else None
        if len(registers) < REGISTER_ARGUMENTS and (declared or not rest_on_stack):
            registers.append(value)
            continue
        width = declared or stated or POINTER_BYTES if function.mach_o else POINTER_BYTES
        stack += bytes(-len(stack) % width) + (value % (1 << 8 * width)).to_bytes(width, "little")
    return Passing(general, stack, vectors)


def guesses(function: Function, arguments: Sequence[Argument]) -> Iterator[str]:
    """A warning for each thing about the arguments that had to be guessed."""
    integers = [one for one in without_floats(arguments)[REGISTER_ARGUMENTS:] if isinstance(one, Integer)]
    if function.mach_o and not function.signature and len(integers) > 1 and any(not one.width for one in integers):
        yield f"{function.name} has no prototype, so its integers on the stack get 64 bits; write N:i32 for an int"
    if left_out := floats_left_out(function, arguments):
        which = f"the floating-point arguments of {function.name}"
        yield f"{which}{f' from {left_out[0]} on' * any(isinstance(one, Float) for one in arguments)} are taken as 0"
    if function.signature and any(one.kind == "other" for _, one in function.signature.parameters):
        yield f"{function.name} takes a structure or a vector by value, so each --arg stands for one general register"
