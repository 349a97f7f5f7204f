"""Defines `Domain`, the basic operations in which the meaning of every instruction and IR operation is written.

A domain decides what a lane is: a number, a label that tracks dependence, or a symbolic term. Every domain stands for
bytes and lanes by the entries of NumPy arrays, and for zero by a 0. So moving data is plain indexing in all of them.
"""

from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amxgen.isa.elements import ElementType, integer_type
from amxgen.isa.floats import encoded
from amxgen.isa.state import REGISTER_BYTES

Bytes = NDArray[Any]
Lanes = NDArray[Any]


class Domain(Protocol):
    """Integer arithmetic is exact: only `write` wraps. Operands broadcast.

    The methods from `fused` on are for floats. They take and give bytes, with those of one element along the last axis.
    """

    @property
    def entry_type(self) -> type[np.integer[Any]]:
        """Of the arrays that stand for bytes."""

    def unspecified(self, name: str, size: int, /) -> Bytes:
        """Bytes that may hold anything."""

    def read(self, content: Bytes, dtype: ElementType, bits: int = 64, /) -> Lanes:
        """The lanes whose bytes lie along the last axis. They need be right only in their low `bits` bits."""

    def write(self, lanes: Lanes, width: int, /) -> Bytes:
        """The low bytes of the lanes, along the last axis."""

    def unpack(self, content: Bytes, bits: int, /) -> Lanes:
        """The unsigned numbers of this many bits each, from the lowest bit up."""

    def may_be_nonzero(self, lanes: Lanes, /) -> NDArray[np.bool_]: ...
    def pack(self, lanes: Lanes, bits: int, /) -> Bytes: ...
    def constant(self, values: ArrayLike, /) -> Lanes: ...
    def add(self, left: Lanes, right: Lanes, /) -> Lanes: ...
    def subtract(self, left: Lanes, right: Lanes, /) -> Lanes: ...
    def multiply(self, left: Lanes, right: Lanes, /) -> Lanes: ...
    def clamp(self, lanes: Lanes, lowest: int, highest: int, /) -> Lanes: ...
    def shift(self, lanes: Lanes, amount: int, /) -> Lanes:
        """To the right, rounding down."""

    def agreement(self, left: Lanes, right: Lanes, bits: int, /) -> Lanes:
        """In how many of their low bits the two agree."""

    def search(self, table: Lanes, keys: Lanes, /) -> Lanes:
        """For each key, the position before the first entry above it, cyclically."""

    def lookup(self, table: Lanes, positions: Lanes, /) -> Lanes:
        """The entry at each position, cyclically."""

    def outer_sum(self, downs: Lanes, acrosses: Lanes, /) -> Lanes:
        """The sum of the outer products of their rows."""

    def fused(self, dtype: ElementType, z: Bytes, x: Bytes, y: Bytes, /) -> Bytes:
        """z + x·y, rounded once. A lone product is this with z = −0, and a sum is this with y = 1."""

    def fused_outer(self, dtype: ElementType, z: Bytes, downs: Bytes, acrosses: Bytes, /) -> Bytes:
        """The matrix z after `fused` with the outer product of each pair of rows, in order."""

    def convert(self, content: Bytes, source: ElementType, target: ElementType, /) -> Bytes: ...
    def flip_sign(self, content: Bytes, /) -> Bytes: ...
    def extreme(self, dtype: ElementType, x: Bytes, z: Bytes, /, *, greatest: bool) -> Bytes: ...
    def if_positive(self, dtype: ElementType, x: Bytes, y: Bytes, /) -> Bytes:
        """y where x is positive or a NaN, and +0 elsewhere."""

    def search_floats(self, dtype: ElementType, table: Bytes, keys: Bytes, /) -> Lanes:
        """As `search`. Nothing is above a NaN, and a NaN is above nothing."""


def literal(domain: Domain, data: bytes) -> Bytes:
    words = np.frombuffer(data + bytes(len(data) % 2), "<u2")
    return domain.write(domain.constant(words), 2)[: len(data)]


def float_literal(domain: Domain, dtype: ElementType, value: float) -> Bytes:
    return literal(domain, encoded(value, dtype).tobytes())


def converted(domain: Domain, content: Bytes, source: ElementType, target: ElementType) -> Bytes:
    return content if source is target else domain.convert(content, source, target)


def negated(domain: Domain, lanes: Lanes) -> Lanes:
    return domain.subtract(domain.constant(0), lanes)


def requantised(domain: Domain, lanes: Lanes, shift: int, rounding: int, limits: ElementType | None = None) -> Lanes:
    """Shifted right, to the nearest with halves upwards if `rounding`, and saturated to a type if one is given."""
    if rounding and shift:
        lanes = domain.add(lanes, domain.constant(1 << shift - 1))
    lanes = domain.shift(lanes, shift)
    return lanes if limits is None else domain.clamp(lanes, limits.lowest, limits.highest)


def searched(domain: Domain, table: Bytes, keys: Bytes, dtype: ElementType) -> Bytes:
    """The keys' positions in the table, packed into a vector."""
    if dtype.is_float:
        positions = domain.search_floats(dtype, table.reshape(-1, dtype.width), keys.reshape(-1, dtype.width))
    else:
        positions = domain.search(domain.read(table, dtype), domain.read(keys, dtype))
    packed = domain.pack(positions, max(4, dtype.lanes.bit_length() - 1))
    return np.concatenate([packed, np.zeros(REGISTER_BYTES - len(packed), packed.dtype)])


def packed_bytes(index_bits: int, width: int) -> int:
    """How many bytes hold the positions for one vector."""
    return REGISTER_BYTES // width * index_bits // 8


def looked_up(domain: Domain, table: Bytes, packed: Bytes, index_bits: int, width: int) -> Bytes:
    """The table's lanes at the packed positions."""
    positions = domain.unpack(packed[: packed_bytes(index_bits, width)], index_bits)
    part = integer_type(min(width, 4))  # an 8-byte lane moves as two halves
    columns = domain.read(table.reshape(-1, width), part).T
    return domain.write(np.stack([domain.lookup(column, positions) for column in columns], 1), part.width).ravel()
