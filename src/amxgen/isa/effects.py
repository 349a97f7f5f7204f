"""What one instruction reads and writes, to the byte and by register.

A set of state bytes is an integer with one bit a byte: X from bit 0, Y from bit 512, Z from bit 1024.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum
from functools import cached_property, reduce
from operator import or_
from typing import NamedTuple

REGISTER_BYTES = 64
RING_BYTES = 512
Z_ROWS = 64
X, Y, Z = 0, RING_BYTES, 2 * RING_BYTES
STATE_BYTES = Z + Z_ROWS * REGISTER_BYTES
WHOLE = (1 << REGISTER_BYTES) - 1


class Kind(Enum):
    """The classes of instruction that are counted and timed apart."""

    OUTER = "outer"
    VECTOR = "vector"
    EXTRH = "extrh"
    EXTRV = "extrv"
    MOVE = "move"
    GENLUT = "genlut"
    LOAD_XY = "ldxy"
    LOAD_Z = "ldz"
    STORE_XY = "stxy"
    STORE_Z = "stz"
    SET = "set"
    CLR = "clr"
    NOTHING = "nothing"


class Registers(NamedTuple):
    """Numbers of X registers, Y registers and Z rows, ascending."""

    x: tuple[int, ...]
    y: tuple[int, ...]
    z: tuple[int, ...]


class Widths(NamedTuple):
    """Lane widths in bytes. An extract or a genlut gives its X or Y lane width as both."""

    x: int
    y: int
    z: int


@dataclass(frozen=True)
class Access:
    """The state bytes that the result may depend on, and those that it replaces.

    An input window counts whole, whatever lanes are enabled. Bytes that a write leaves alone are not read.
    """

    read_bytes: int
    written_bytes: int

    @cached_property
    def reads(self) -> Registers:
        return _registers(self.read_bytes)

    @cached_property
    def writes(self) -> Registers:
        return _registers(self.written_bytes)

    @cached_property
    def partial(self) -> Registers:
        """Those of `writes` that keep some of their old bytes."""
        kept = _registers(~self.written_bytes)
        return Registers(*(tuple(n for n in file if n in old) for file, old in zip(self.writes, kept, strict=True)))


@dataclass(frozen=True)
class Effects(Access):
    """The access of a whole instruction, and that of each of its passes or 64-byte blocks."""

    kind: Kind
    passes: tuple[Access, ...]
    widths: Widths

    @classmethod
    def of(cls, kind: Kind, passes: Iterable[Access], widths: tuple[int, int, int] = (1, 1, 1)) -> "Effects":
        each = tuple(passes)
        read, written = union(one.read_bytes for one in each), union(one.written_bytes for one in each)
        return cls(read, written, kind, each, Widths(*widths))

    @property
    def memory_read(self) -> int:
        """The number of bytes read from the address upwards."""
        return REGISTER_BYTES * len(self.passes) if self.kind in (Kind.LOAD_XY, Kind.LOAD_Z) else 0

    @property
    def memory_written(self) -> int:
        return REGISTER_BYTES * len(self.passes) if self.kind in (Kind.STORE_XY, Kind.STORE_Z) else 0


def union(sets: Iterable[int]) -> int:
    return reduce(or_, sets, 0)


def span(start: int, count: int) -> int:
    return ((1 << count) - 1) << start


def window(file: int, offset: int, chosen: int = WHOLE) -> int:
    """The chosen bytes of a window of X or Y, which wraps round its ring."""
    unwrapped = chosen << offset % RING_BYTES
    return ((unwrapped | unwrapped >> RING_BYTES) & span(0, RING_BYTES)) << file


def register(file: int, number: int, chosen: int = WHOLE) -> int:
    return chosen << file + REGISTER_BYTES * number


def z_lane(row: int, lane: int, width: int) -> int:
    return register(Z, row, span(lane * width, width))


def _registers(state_bytes: int) -> Registers:
    def touched(file: int, count: int) -> tuple[int, ...]:
        return tuple(n for n in range(count) if state_bytes >> file + REGISTER_BYTES * n & WHOLE)

    return Registers(touched(X, 8), touched(Y, 8), touched(Z, Z_ROWS))
