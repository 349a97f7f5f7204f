"""Works out from an instruction's meaning which bytes and registers it reads and writes.

A set of state bytes is an integer with one bit a byte: X from bit 0, Y from bit 512, Z from bit 1024.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from amxgen.isa.meaning import LOADS, STORES, Kind, Meaning
from amxgen.isa.state import REGISTER_BYTES, Z_ROWS, Widths, X, Y, Z, as_bits

_WHOLE = (1 << REGISTER_BYTES) - 1


class Registers(NamedTuple):
    """Numbers of X registers, Y registers and Z rows, ascending."""

    x: tuple[int, ...]
    y: tuple[int, ...]
    z: tuple[int, ...]


@dataclass(frozen=True)
class Effects:
    """The state bytes that the result may depend on, and those that it replaces.

    An input window counts whole, whatever lanes are enabled. Bytes that a write leaves alone are not read.
    """

    read_bytes: int
    written_bytes: int
    kind: Kind
    passes: int
    """How many times it repeats. For a load or a store, that is how many 64-byte blocks it moves."""
    widths: Widths
    floating: bool

    @classmethod
    def of(cls, meaning: Meaning) -> "Effects":
        kind, passes, widths, floating = meaning
        read = as_bits(*(source for one in passes for source in one.sources))
        return cls(read, as_bits(*(one.target for one in passes)), kind, len(passes), widths, floating)

    @property
    def memory_bytes(self) -> int:
        """How many it loads or stores, from the address upwards."""
        return REGISTER_BYTES * self.passes if self.kind in (*LOADS, *STORES) else 0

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


def _registers(state_bytes: int) -> Registers:
    def touched(file: int, count: int) -> tuple[int, ...]:
        return tuple(n for n in range(count) if state_bytes >> file + REGISTER_BYTES * n & _WHOLE)

    return Registers(touched(X, 8), touched(Y, 8), touched(Z, Z_ROWS))
