"""Opens a user's binary file, which may be an object, a fat file or an archive, and refuses what cannot be linked."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from elftools.common.exceptions import ELFError

from amxgen.errors import InputError
from amxgen.machine.project.elf import read_elf
from amxgen.machine.project.mach_o import read_mach_o
from amxgen.machine.project.object_file import Kind, ObjectFile, UnsupportedError, part

_ELF, _MACH_O, _MACH_O_32, _FAT = b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xce\xfa\xed\xfe", b"\xca\xfe\xba\xbe"
_ARCHIVE = b"!<arch>\n"
_BITCODE = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
MAGIC = (_ELF, _MACH_O, _MACH_O_32, _FAT, _ARCHIVE, *_BITCODE)
_ARM64, _AARCH64, _RELOCATABLE = 0x0100000C, 183, 1
_DAMAGE = (ELFError, struct.error, zlib.error, ValueError, LookupError, OverflowError, AssertionError, TypeError)


def read_binary(path: Path, content: bytes) -> list[ObjectFile]:
    """Its objects, with names as C spells them."""
    try:
        if content.startswith(_FAT):
            content = _arm64_slice(path, content)
        if content.startswith(_ARCHIVE):
            objects = [replace(read_object(path, member), member=name) for name, member in _members(content)]
        else:
            objects = [read_object(path, content)]
    except _DAMAGE:
        raise InputError(f"{path}: the file is damaged or truncated; build it again") from None
    return [one.without_underscores() if one.mach_o else one for one in objects]


def read_object(path: Path, content: bytes) -> ObjectFile:
    """One object, with names as it spells them."""
    if content.startswith(_BITCODE):
        raise InputError(f"{path}: it holds LLVM bitcode, and no machine code; build it without -flto")
    if content.startswith(_ELF):
        kind, machine = struct.unpack_from("<2H", content, 16)
        arm64, read = machine == _AARCH64 and content[4] == 2, read_elf
    elif content.startswith((_MACH_O, _MACH_O_32)):
        machine, _, kind = struct.unpack_from("<3I", content, 4)
        arm64, read = machine == _ARM64, read_mach_o
    else:
        raise InputError(f"{path}: not a C, C++ or assembly file, nor a Mach-O or ELF object")
    if not arm64:
        raise InputError(f"{path}: it is built for another processor, and not for arm64")
    if kind != _RELOCATABLE:
        raise InputError(f"{path}: it is a linked program or library; give its sources or its .o files")
    try:
        return _checked(read(path, content))
    except UnsupportedError as error:
        raise InputError(f"{path}: amxgen cannot link {error}") from None


def _checked(file: ObjectFile) -> ObjectFile:
    for section in file.sections:
        if section.kind is not Kind.IGNORED and section.alignment.bit_count() != 1:
            raise ValueError("an alignment is no power of two")
        if section.priority is not None and (section.size % 8 or section.size != len(section.content)):
            raise ValueError("a table of constructors is cut short")
        for offset, form, symbol, _, minus in section.relocations:
            if offset + form.size > len(section.content) or max(symbol, minus or 0) >= len(file.symbols):
                raise ValueError("a relocation is out of bounds")
    return file


def _arm64_slice(path: Path, content: bytes) -> bytes:
    count = int.from_bytes(content[4:8])
    for machine, _, offset, size, _ in struct.iter_unpack(">5I", part(content, 8, 20 * count)):
        if machine == _ARM64:
            return part(content, offset, size)
    raise InputError(f"{path}: it is built for other processors, and not for arm64")


def _members(content: bytes) -> Iterator[tuple[str, bytes]]:
    """Long names come before the data in Apple's archives, and from a member called // in GNU's."""
    at, long_names = len(_ARCHIVE), b""
    while at < len(content):
        header = part(content, at, 60)
        name, data = header[:16].rstrip(), part(content, at + 60, int(header[48:58]))
        at += 60 + len(data) + len(data) % 2
        if name.startswith(b"#1/"):
            name, data = data[: int(name[3:])].rstrip(b"\0"), data[int(name[3:]) :]
        elif name.startswith(b"/") and name[1:].isdigit():
            name = long_names[int(name[1:]) :].partition(b"/\n")[0]
        if name == b"//":
            long_names = data
        elif name not in (b"/", b"/SYM64/") and not name.startswith(b"__.SYMDEF"):
            yield name.rstrip(b"/").decode(errors="replace") or "unnamed", data
