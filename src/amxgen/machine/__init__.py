"""Runs AMX code without an Apple chip: the emulator, the AArch64 toolchain, and a core in Unicorn."""

from amxgen.machine.cpu import INSTRUCTION_LIMIT, CodeFault, Cpu, LimitExceeded, Region, Run
from amxgen.machine.emulator import EMULATOR_SOURCE, Emulator, Fault
from amxgen.machine.image import Image
from amxgen.machine.toolchain import ELF, MACOS, build_image, compile_object, elf_object, link, preprocess

__all__ = [
    "ELF",
    "EMULATOR_SOURCE",
    "INSTRUCTION_LIMIT",
    "MACOS",
    "CodeFault",
    "Cpu",
    "Emulator",
    "Fault",
    "Image",
    "LimitExceeded",
    "Region",
    "Run",
    "build_image",
    "compile_object",
    "elf_object",
    "link",
    "preprocess",
]
