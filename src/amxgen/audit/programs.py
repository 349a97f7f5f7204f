"""Builds a kernel's `.S` or `.c` in one configuration, and finds the source line of each of its instructions."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from amxgen.machine import Image, compile_object, elf_object, link
from amxgen.machine.convention.configurations import Configuration
from amxgen.machine.objects import KernelObject, read_elf, read_mach_o


@dataclass(frozen=True)
class Program:
    """A `pc` is an offset into the code."""

    path: Path
    configuration: Configuration
    content: KernelObject
    image: Image
    """The same code, linked for Unicorn. For ELF it has a line table."""

    def __str__(self) -> str:
        return f"{self.path.name} as {self.configuration}"

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.content.code + self.content.constants).hexdigest()

    def word(self, pc: int) -> int | None:
        code = self.content.code
        return int.from_bytes(code[pc : pc + 4], "little") if pc % 4 == 0 and 0 <= pc <= len(code) - 4 else None

    def address(self, pc: int) -> int:
        """In the image."""
        name, offset = next(iter(self.content.exported.items()))
        return self.image.address(name) - offset + pc

    def place(self, pc: int) -> str:
        place = self.image.place(self.address(pc))
        return f"{self}, {place}" if self.configuration.mach_o else place


def build_program(path: Path, configuration: Configuration) -> Program:
    """Raises BuildError, or one of the errors of `amxgen.machine.objects`."""
    built, compiled = compile_object(path, configuration.flags), path.suffix == ".c"
    if configuration.mach_o:
        content = read_mach_o(built, compiled=compiled)
        return Program(path, configuration, content, content.image())
    content = read_elf(built)
    with_lines = built if compiled else elf_object(path, configuration.defines)
    return Program(path, configuration, content, link({path.stem: with_lines}))
