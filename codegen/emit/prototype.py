"""Works out the C prototype of a retuned function, and how its wrapper gets each buffer and number from it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from amxgen.codegen.lift.description import Described
from amxgen.dsl.builder import IDENTIFIER, RESERVED_IN_C
from amxgen.errors import InputError
from amxgen.isa import ElementType
from amxgen.machine.arguments import POINTER_BYTES, Argument, Integer, Table, declared_parameters, floats_left_out
from amxgen.machine.call import Call
from amxgen.machine.float_argument import Float
from amxgen.machine.project import CType

_VOID = CType("void", 0, False, "void", "", ())
_C_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)


class Fixed(NamedTuple):
    """An argument that must have the value for which the code was retuned."""

    what: str
    value: int | str
    condition: str
    """The C expression that checks it."""


@dataclass(frozen=True)
class Prototype:
    name: str
    label: str | None
    """The symbol, if that is not the name, as in C++."""
    is_guessed: bool
    """Whether the types come from `--arg`, for want of debug information."""
    result: CType
    parameters: list[tuple[str, CType]]
    buffers: list[tuple[Described, str, str]]
    """Each with what the header calls it, and its address in C."""
    fixed: list[Fixed]

    @property
    def has_fixed_floats(self) -> bool:
        return any(isinstance(one.value, str) for one in self.fixed)

    @property
    def tags(self) -> list[str]:
        return sorted({tag for one in (self.result, *(kind for _, kind in self.parameters)) for tag in one.tags})


def check_has_prototype(call: Call, path: Path) -> None:
    """Raises InputError if no wrapper can be declared. The call's arguments must already have been checked."""
    signature, name = call.function.signature, call.function.name
    if left_out := floats_left_out(call.function, call.arguments):
        raise InputError(
            f"{path}: {name} takes a floating-point number, {left_out[0]}, and the result is made for one value of it; "
            "give that in its place among the arguments, as in --arg 1.5"
        )
    if signature and (signature.result.kind == "other" or signature.result.size > POINTER_BYTES):
        raise InputError(f"{path}: {name} returns a structure, a vector or over 64 bits, which retuned code cannot")
    if not re.fullmatch(r"[\w.$]+", call.function.symbol, re.ASCII):
        raise InputError(f"{path}: a wrapper cannot have the name {call.function.symbol!r}")


def prototype_of(call: Call) -> Prototype:
    function, arguments = call.function, call.arguments
    is_declared = function.signature and declared_parameters(function) is not None
    declared = function.signature.parameters if function.signature and is_declared else None
    parameters: list[tuple[str, CType]] = []
    for number, (name, kind) in enumerate(list(map(_guessed, arguments)) if declared is None else declared, 1):
        usable = IDENTIFIER.fullmatch(name) and not RESERVED_IN_C.fullmatch(name) and name not in dict(parameters)
        parameters.append((name if usable else f"amx_argument_{number}", kind))
    buffers, fixed = [], []
    for (name, kind), argument in zip(parameters, arguments, strict=False):
        if isinstance(argument, Float):
            fixed.append(_fixed_float(name, argument, kind.size))
            continue
        if isinstance(argument, Integer):
            # A caller that passes an int leaves the upper half of its register as it finds it.
            unsure = declared is None and not argument.width and -(2**31) <= argument.value < 2**31
            fixed.append(
                _fixed(
                    name, f"(uintptr_t){name}" if kind.kind == "pointer" else name, argument, 4 if unsure else kind.size
                )
            )
            continue
        for what, address, entry in _entries(name, f"(uintptr_t){name}", argument):
            if isinstance(entry, Described):
                buffers.append((entry, what, address))
            elif isinstance(entry, Integer):
                fixed.append(_fixed(what, address, entry, POINTER_BYTES))
    plain = _C_NAME.fullmatch(function.symbol) and not function.symbol.startswith("_Z")
    name = function.symbol if plain else re.sub(r"\W", "_", function.name, flags=re.ASCII)
    result = function.signature.result if function.signature else _VOID
    return Prototype(name, None if plain else function.symbol, declared is None, result, parameters, buffers, fixed)


def _guessed(argument: Argument) -> tuple[str, CType]:
    if isinstance(argument, Integer):
        width = argument.width or POINTER_BYTES
        return "", CType("integer", width, True, f"int{8 * width}_t", "", ())
    if isinstance(argument, Float) and (dtype := argument.dtype):
        return "", CType("float", dtype.width, True, "__bf16" if dtype is ElementType.bf16 else dtype.c_name, "", ())
    name, spelling = "", "const void *"
    if isinstance(argument, Described):
        const = "const " * (argument.buffer.role in ("input", "table"))
        name, spelling = argument.name, f"{const}{argument.buffer.dtype.c_name} *"
    return name, CType("pointer", POINTER_BYTES, False, spelling, "", ())


def _entries(what: str, value: str, argument: Argument) -> Iterator[tuple[str, str, Argument]]:
    yield what, value, argument
    for number, entry in enumerate(argument.entries if isinstance(argument, Table) else ()):
        yield from _entries(f"{what}[{number}]", f"amxgen_entry({value}, {number})", entry)


def _fixed_float(name: str, number: Float, size: int) -> Fixed:
    """Compares the bits, since == treats -0 as +0 and finds no NaN equal to itself."""
    bits = f"{number.bits:#0{2 + 2 * size}x}"
    condition = f"__builtin_memcmp(&{name}, &(const uint{8 * size}_t){{{bits}u}}, {size}) == 0"
    return Fixed(name, f"{number.text}, whose bits are {bits}", condition)


def _fixed(what: str, expression: str, integer: Integer, size: int) -> Fixed:
    bits = 8 * min(size, POINTER_BYTES)
    return Fixed(what, integer.value, f"(uint{bits}_t){expression} == {integer.value % (1 << bits)}u")
