"""Reads a text trace, with the line number of each instruction.

A line is a mnemonic or a decimal opcode, then a hexadecimal operand. `#` starts a comment. A file whose name ends in
`.gz` is gzipped.
"""

import gzip
import re
import zlib
from array import array
from functools import lru_cache
from itertools import islice
from pathlib import Path

from amxgen.errors import InputError, unknown_name
from amxgen.files import decode_text
from amxgen.isa import Opcode, Trace
from amxgen.isa.trace import TRACE_LIMIT

BYTE_LIMIT = 512 << 20
_OPCODES = {opcode.name.lower(): opcode.value for opcode in Opcode if opcode is not Opcode.SET_CLR}
_OPCODES |= {"extrx": Opcode.EXTRH, "extry": Opcode.EXTRV, "set": Opcode.SET_CLR, "clr": Opcode.SET_CLR}
_OPERAND = re.compile(r"(?:0x)?0*[0-9a-f]{1,16}")
_INSTRUCTION_LINE = re.compile(r"^[^\S\n]*[^#\s]", re.MULTILINE)


def read_trace(path: Path) -> tuple[Trace, "array[int]"]:
    text = decode_text(_read_bytes(path), path)
    if text.count("\n") >= TRACE_LIMIT and next(islice(_INSTRUCTION_LINE.finditer(text), TRACE_LIMIT, None), None):
        raise InputError(f"{path}: a trace is limited to {TRACE_LIMIT:,} instructions")
    opcodes, operands, numbers = array("B"), array("Q"), array("L")
    for number, line in enumerate(text.split("\n"), 1):
        try:
            instruction = _parse(line)
        except InputError as error:
            raise InputError(f"{path}:{number}: {error}") from None
        if instruction:
            opcodes.append(instruction[0])
            operands.append(instruction[1])
            numbers.append(number)
    return Trace(opcodes, operands), numbers


def _read_bytes(path: Path) -> bytes:
    too_long = InputError(f"{path}: a text trace is limited to {BYTE_LIMIT >> 20} MiB")
    if path.is_file() and path.stat().st_size > BYTE_LIMIT:
        raise too_long
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(BYTE_LIMIT + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
    if len(content) > BYTE_LIMIT:
        raise too_long
    return content


@lru_cache(maxsize=1 << 14)
def _parse(line: str) -> tuple[int, int] | None:
    code = line.partition("#")[0].strip().lower()
    if not code:
        return None
    name, *rest = re.split(r"\s*,\s*|\s+", code, maxsplit=2)
    if len(name) <= 3 and name.isascii() and name.isdigit():
        if int(name) > max(Opcode):
            raise InputError(f"there is no opcode {name}; opcodes are decimal, from 0 to {max(Opcode):d}")
    elif name not in _OPCODES:
        raise unknown_name("mnemonic", name[:40], _OPCODES)
    if len(rest) > 1 or not (rest or name in ("set", "clr")):
        raise InputError(f"expected {name} and one hexadecimal operand; a comment starts with #")
    if rest and not _OPERAND.fullmatch(rest[0]):
        raise InputError(f"the operand {rest[0][:40]!r} is not a hexadecimal number of at most 64 bits")
    if name in ("set", "clr"):
        return Opcode.SET_CLR, int(name == "clr")
    return _OPCODES[name] if name in _OPCODES else int(name), int(rest[0], 16)
