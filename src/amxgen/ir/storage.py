"""Defines the buffers, views and tiles that hold a kernel's values, and the source lines that they come from."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import PurePath
from typing import Literal, NamedTuple

import numpy as np

from amxgen.files import writable
from amxgen.ir.affine import Affine
from amxgen.ir.promises import EXACT, Limits, Promise
from amxgen.isa import ElementType

VECTOR_BYTES = 64
BUFFER_ALIGNMENT = 128
SLACK_BYTES = 64
SCRATCH_LIMIT = 256 * 1024


class Source(NamedTuple):
    """A line in the kernel's own file and, where that line calls into another file, the innermost line there."""

    path: str
    line: int
    library: "Source | None" = None

    @property
    def file_name(self) -> str:
        return writable(PurePath(self.path).name)

    @property
    def lines(self) -> tuple["Source", ...]:
        """The kernel's line and then the library's, if there is one, as separate places."""
        return (Source(self.path, self.line), self.library) if self.library else (self,)

    @property
    def short(self) -> str:
        return " > ".join(f"{one.file_name}:{one.line}" for one in self.lines)

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" + (f": in {self.library.short}" if self.library else "")


def element_name(name: str, shape: tuple[int, ...], position: int) -> str:
    return name + "".join(f"[{n}]" for n in np.unravel_index(position, shape))


Role = Literal["input", "output", "inout", "scratch", "table"]


@dataclass(frozen=True, eq=False)
class Buffer:
    """A row-major array in memory, followed by slack. Only the low `bits` of an output's elements count."""

    name: str
    role: Role
    dtype: ElementType
    shape: tuple[int, ...]
    bits: int
    at: Source
    limits: Limits | None = None  # of its elements on entry
    promise: Promise = EXACT  # of its elements on return
    content: bytes | None = None  # of a table, with zeros for its slack

    @property
    def legal(self) -> Limits:
        return self.limits or Limits.of(self.dtype)

    @cached_property
    def size(self) -> int:
        """In bytes, without the slack."""
        return prod(self.shape) * self.dtype.width

    @property
    def footprint(self) -> int:
        """In bytes, up to the next place where a buffer may start."""
        return -(-(self.size + SLACK_BYTES) // BUFFER_ALIGNMENT) * BUFFER_ALIGNMENT


class View(NamedTuple):
    """Some of a buffer. The origin and the strides count elements."""

    buffer: Buffer
    origin: Affine
    shape: tuple[int, ...]
    strides: tuple[int, ...]


@dataclass(frozen=True, eq=False)
class Tile:
    """A mutable matrix of `dtype` that sums outer products of `width`-byte lanes. An accumulator has one row."""

    dtype: ElementType
    width: int
    rows: int
    at: Source

    @property
    def columns(self) -> int:
        return VECTOR_BYTES // self.width

    @property
    def parts(self) -> int:
        """How many vectors one row fills: more than one where the sums are wider than the factors."""
        return self.dtype.width // self.width

    @property
    def is_one_vector(self) -> bool:
        return self.rows == self.parts == 1
