"""Symbolic bytes in, symbolic lanes out, and back: what the executors of AMX and of clean source have in common.

A byte is a place in a term, `32 * term + its first bit`, so that moving data about makes no terms. Zero is a zero byte.
"""

from typing import NamedTuple

import numpy as np

from amxgen.isa import REGISTER_BYTES
from amxgen.selftest.audit.bounds import Bounds
from amxgen.selftest.audit.terms import Graph, Numbers, Terms

Bytes = Numbers


class LaneType(NamedTuple):
    width: int
    signed: bool = False


class Lanes:
    def __init__(self, graph: Graph) -> None:
        self.graph, self._bounds = graph, Bounds(graph)
        # What joined terms were made of, so that taking one apart again gives back the very pieces.
        self._bytes_of: dict[int, Bytes] = {}
        self._bits_of: dict[int, Numbers] = {}

    def split(self, terms: Terms, width: int) -> Bytes:
        """The low `width` bytes of each term, along a new last axis."""
        places = terms[..., None] * 32 + np.arange(0, 8 * width, 8)
        if self._bytes_of and not self._bytes_of.keys().isdisjoint(numbers := terms.ravel().tolist()):
            for row, term in zip(places.reshape(-1, width), numbers, strict=True):
                if len(pieces := self._bytes_of.get(term, ())) >= width:
                    row[:] = pieces[:width]
        return places

    def constant(self, data: bytes) -> Bytes:
        words = np.frombuffer(data + bytes(len(data) % 2), "<u2").astype(np.int64)
        return self.split(words, 2).ravel()[: len(data)]

    def unspecified(self, name: str, size: int) -> Bytes:
        """Bytes that may hold anything. They are named by 16-bit word."""
        return self.split(self.graph.variables(name, (-(-size // 2),), 16, is_input=False), 2).ravel()[:size]

    def _join(self, places: Numbers, step: int, origins: dict[int, Numbers] | None) -> Terms:
        """Terms whose low bits are the pieces along the last axis, of `step` bits each. Higher bits are arbitrary."""
        offsets = np.arange(places.shape[-1]) * step
        terms = places[..., 0] >> 5
        whole = (places == terms[..., None] * 32 + offsets).all(axis=-1)
        if whole.all() or (whole := whole | (places < 32).all(axis=-1)).all():
            return terms
        pieces = places[~whole]
        fields = self.graph.field(pieces >> 5, pieces & 31, step)
        terms[~whole] = joined = self.graph.total(self.graph.multiply(fields, self.graph.constant(1 << offsets)))
        if origins is not None:
            varying = ~self.graph.is_constant(joined)
            origins.update(zip(joined[varying].tolist(), pieces[varying], strict=True))
        return terms

    def read(self, places: Bytes, lane: LaneType, bits: int = 64) -> Terms:
        """The lanes whose bytes lie along the last axis, right in their low `bits` bits."""
        terms = self._join(places.reshape(*places.shape[:-1], -1, lane.width), 8, self._bytes_of)
        if bits <= 8 * lane.width:
            return terms
        wrapped = self.graph.wrap(terms, 8 * lane.width, lane.signed)
        if lane.width < 4:
            return wrapped
        lowest = -(1 << 31) * lane.signed
        return np.where(self._bounds.within(terms, lowest, lowest + (1 << 32) - 1), terms, wrapped)

    def write(self, terms: Terms, width: int) -> Bytes:
        """The bytes of the lanes along the last axis."""
        return self.split(terms, width).reshape(*terms.shape[:-1], -1)

    def search(self, table: Bytes, keys: Bytes, lane: LaneType) -> Bytes:
        """For each key the position before the first entry above it, packed into a vector from its lowest bit."""
        positions = self.graph.search(self.read(table, lane), self.read(keys, lane))
        bits = positions[:, None] * 32 + np.arange(len(positions).bit_length() - 1)
        packed = self._join(bits.reshape(-1, 8), 1, self._bits_of)
        return np.concatenate([packed * 32, np.zeros(REGISTER_BYTES - len(packed), np.int64)])

    def lookup(self, table: Bytes, packed: Bytes, index_bits: int, width: int) -> Bytes:
        """The table's lanes at the packed positions."""
        used = packed[: REGISTER_BYTES // width * index_bits // 8]
        bits = used[:, None] + np.arange(8)
        for row, place in zip(bits, used.tolist(), strict=True):
            if place % 32 == 0 and place // 32 in self._bits_of:
                row[:] = self._bits_of[place // 32]
        positions = self.graph.field(self._join(bits.reshape(-1, index_bits), 1, None), 0, index_bits)
        part = min(width, 4)  # a term has places for four bytes
        entries = self.read(table.reshape(-1, width), LaneType(part))
        return self.write(np.stack([self.graph.lookup(column, positions) for column in entries.T], 1), part).ravel()


class OuterProducts:
    """Outer products that have yet to be added to a matrix. Held back like this, thousands cost one term an element."""

    def __init__(self, down: LaneType, across: LaneType, sum_width: int) -> None:
        self._types, self._width = (down, across), sum_width
        self._factors: list[tuple[Bytes, Bytes, bool]] = []

    def append(self, down: Bytes, across: Bytes, negative: bool) -> None:
        self._factors.append((down, across, negative))

    def add_to(self, lanes: Lanes, matrix: Bytes) -> None:
        """Updates a matrix with axes of row, column and byte."""
        graph, (downs, acrosses, negative) = lanes.graph, map(np.array, zip(*self._factors, strict=True))
        down = lanes.read(downs, self._types[0], 8 * self._width)
        across = lanes.read(acrosses, self._types[1], 8 * self._width)
        down[negative] = graph.subtract(0, down[negative])
        sums = graph.dot(down.T[:, None], across.T[None])
        if (changed := sums != 0).any():
            before = lanes.read(matrix[changed], LaneType(self._width), 8 * self._width)
            matrix[changed] = lanes.write(graph.add(before, sums[changed][:, None]), self._width)
