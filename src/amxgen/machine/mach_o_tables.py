"""Unpacks the raw tables of a Mach-O object file: its load commands, its sections and its symbols."""

import struct
from collections.abc import Iterator, Mapping

HOLDS_INSTRUCTIONS = 0x80000400
"""The flags that mark a section as code."""
ADDEND = 10
"""The type of a relocation entry that only holds the addend of the next one."""
_SYMBOL_TABLE, _SEGMENT = 0x2, 0x19


def mach_o_commands(content: bytes) -> Iterator[tuple[int, int]]:
    """The kind and the offset of each load command."""
    at = 32
    for _ in range(struct.unpack_from("<I", content, 16)[0]):
        kind, size = struct.unpack_from("<2I", content, at)
        if not size:
            raise ValueError("a load command is empty")
        yield kind, at
        at += size


def mach_o_sections(
    content: bytes, commands: Mapping[int, int]
) -> Iterator[tuple[str, str, int, int, int, int, int, int, int]]:
    """The name, segment, address, size, offset, log of alignment, relocations' offset and count, and flags of each."""
    for index in range(struct.unpack_from("<I", content, commands[_SEGMENT] + 64)[0]):
        header = struct.unpack_from("<16s16s2Q5I", content, commands[_SEGMENT] + 72 + 80 * index)
        own, segment = (text.rstrip(b"\0").decode(errors="replace") for text in header[:2])
        yield own, segment, *header[2:]


def mach_o_symbols(content: bytes, commands: Mapping[int, int]) -> Iterator[tuple[str, int, int, int, int]]:
    """The name, type, section, description and value of each."""
    if _SYMBOL_TABLE in commands:
        table, count, names = struct.unpack_from("<3I", content, commands[_SYMBOL_TABLE] + 8)
        for name_at, kind, section, description, value in struct.iter_unpack(
            "<IBBHQ", content[table : table + 16 * count]
        ):
            name = content[names + name_at : content.index(0, names + name_at)].decode(errors="replace")
            yield name, kind, section, description, value
