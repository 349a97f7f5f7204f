"""Defines the one form in which the linker sees an object file, whether it was Mach-O or ELF."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum, auto
from pathlib import Path
from typing import NamedTuple

DEFAULT_PRIORITY = 65536


class UnsupportedError(Exception):
    """The object is sound, but uses what the message names."""


class Kind(Enum):
    """What a section holds. Those that are loaded come in the order of their segments."""

    CODE = auto()
    WRITABLE_CODE = auto()
    CONSTANTS = auto()
    DATA = auto()
    HEAP = auto()
    DEBUG = auto()
    IGNORED = auto()


class Field(Enum):
    """Where a relocation writes."""

    DATA = auto()
    BRANCH = auto()  # b and bl
    CONDITIONAL = auto()  # b.cond and cbz
    TEST = auto()  # tbz
    LITERAL = auto()  # ldr from a label
    ADR = auto()
    PAGE = auto()  # adrp
    PAGE_OFFSET = auto()  # the add, load or store that completes it
    TABLE_OFFSET = auto()  # a load from the page where the global offset table starts
    MOVE = auto()  # movz and movk
    SIGNED_MOVE = auto()
    NEW_PAGE = auto()  # the instruction becomes an adrp
    NOP = auto()  # the instruction becomes a nop


class Form(NamedTuple):
    field: Field
    relative: bool = False
    """Whether the address is relative to the place that is written."""
    indirect: bool = False
    """Whether it refers to the slot of the global offset table that holds the address."""
    size: int = 4


class Relocation(NamedTuple):
    offset: int
    form: Form
    symbol: int
    addend: int
    minus: int | None = None
    """A symbol whose address is subtracted."""


@dataclass(eq=False)
class Section:
    name: str
    kind: Kind
    size: int
    alignment: int
    content: bytes = b""
    """Empty for zero-fill."""
    relocations: list[Relocation] = field(default_factory=list)
    priority: int | None = None
    """Only for a table of constructors. The lowest runs first."""


class Binding(IntEnum):
    """Of two definitions, the greater wins."""

    LOCAL = auto()
    WEAK = auto()
    COMMON = auto()
    STRONG = auto()


class Symbol(NamedTuple):
    name: str
    binding: Binding
    section: Section | None = None
    """None if it is absolute or undefined."""
    offset: int = 0
    defined: bool = True
    function: bool = False
    """It starts a function, and is no mere label inside one."""

    @property
    def exported(self) -> bool:
        return self.defined and self.binding is not Binding.LOCAL


def common_symbol(name: str, size: int, alignment: int, sections: list[Section]) -> Symbol:
    """Adds a section for it, which is loaded only if this definition wins."""
    sections.append(Section("common", Kind.DATA, size, alignment))
    return Symbol(name, Binding.COMMON, sections[-1])


@dataclass(frozen=True, eq=False)
class ObjectFile:
    path: Path
    """The user's file that it came from."""
    mach_o: bool
    sections: list[Section]
    symbols: list[Symbol]
    member: str | None = None
    """Its name in an archive. A member is linked only if something refers to it."""

    def __str__(self) -> str:
        return f"{self.path}({self.member})" if self.member else str(self.path)

    def functions(self) -> Iterator[Symbol]:
        """Those that it exports."""
        return (symbol for symbol in self.symbols if symbol.exported and symbol.function)

    def without_underscores(self) -> "ObjectFile":
        """With names as C spells them. One that lacks Apple's underscore stays, but yields to a twin that has it."""
        public = {symbol.name for symbol in self.symbols if symbol.binding is not Binding.LOCAL}

        def renamed(symbol: Symbol) -> Symbol:
            if symbol.name.startswith("_"):
                return symbol._replace(name=symbol.name[1:])
            return symbol._replace(binding=Binding.LOCAL) if symbol.defined and f"_{symbol.name}" in public else symbol

        return replace(self, symbols=list(map(renamed, self.symbols)))


def part(content: bytes, offset: int, size: int) -> bytes:
    if size < 0 or offset + size > len(content):
        raise ValueError("it ends early")
    return content[offset : offset + size]
