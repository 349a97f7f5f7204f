"""Opens an object's DWARF with pyelftools, when it is first asked for a line or a signature."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from io import BytesIO
from typing import Any

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from amxgen.machine.image import Line, LineTable
from amxgen.machine.project.object_file import Kind, ObjectFile, Section
from amxgen.machine.project.signature import Signature, read_signature

_NAME_LENGTH = 14  # what Mach-O keeps of a section's name, after two underscores


class DebugInfo:
    """The code runs without it, so what pyelftools cannot read, with whatever exception, counts as absent."""

    def __init__(self, file: ObjectFile, relocated: Callable[[Section], bytes]) -> None:
        self._relocated = relocated
        self._sections = {one.name.lstrip("._")[:_NAME_LENGTH]: one for one in file.sections if one.kind is Kind.DEBUG}

    def line(self, pc: int) -> Line | None:
        return self._lines.at(pc) if self._lines else None

    def signature(self, symbol: str, address: int) -> Signature | None:
        with suppress(Exception):
            return read_signature(self._dwarf, symbol, address)
        return None

    @cached_property
    def _lines(self) -> LineTable | None:
        with suppress(Exception):
            return LineTable(self._dwarf)
        return None

    @cached_property
    def _dwarf(self) -> Any:
        # Each version of pyelftools wants to be given every section that it knows of.
        wanted = [name for name in inspect.signature(DWARFInfo).parameters if name.endswith("_sec")]
        sections = {name: self._descriptor(name.removesuffix("_sec")) for name in wanted}
        return DWARFInfo(DwarfConfig(little_endian=True, machine_arch="AArch64", default_address_size=8), **sections)

    def _descriptor(self, name: str) -> DebugSectionDescriptor | None:
        if not (section := self._sections.get(name[:_NAME_LENGTH])):
            return None
        return DebugSectionDescriptor(BytesIO(self._relocated(section)), name, 0, section.size, 0)
