"""The domain of terms, in which the audit runs both the machine code's trace and the clean kernel.

A byte is a place in a term, `32 * term + its first bit`, so that moving data about makes no terms.
"""

import numpy as np
from numpy.typing import NDArray

from amxgen.audit.bounds import Bounds
from amxgen.audit.terms import Graph, Numbers, Terms
from amxgen.ir.storage import Buffer
from amxgen.isa import ElementType
from amxgen.isa.domain import Bytes
from amxgen.isa.state import STATE_BYTES, X, Y, Z


class Symbolic(Graph):
    entry_type = np.int64

    def __init__(self) -> None:
        super().__init__()
        self._bounds = Bounds(self)
        # What joined terms were made of, so that taking one apart again gives back the very pieces.
        self._bytes_of: dict[int, Bytes] = {}
        self._bits_of: dict[int, Numbers] = {}

    def input(self, buffer: Buffer) -> Terms:
        """New variables, each the bits of one element."""
        return self.variables(buffer.name, buffer.shape, buffer.dtype.bits, is_input=True, limits=buffer.legal)

    def unspecified(self, name: str, size: int) -> Bytes:
        """New variables, named by 16-bit word."""
        return self.write(self.variables(name, (-(-size // 2),), 16, is_input=False), 2)[:size]

    def unspecified_registers(self) -> Bytes:
        sizes = {"X": Y - X, "Y": Z - Y, "Z": STATE_BYTES - Z}
        return np.concatenate([self.unspecified(f"initial AMX {file}", size) for file, size in sizes.items()])

    def read(self, places: Bytes, dtype: ElementType, bits: int = 64) -> Terms:
        terms = self._join(places.reshape(*places.shape[:-1], -1, dtype.width), 8, self._bytes_of)
        if bits <= dtype.bits:
            return terms
        wrapped = self.wrap(terms, dtype.bits, dtype.signed)
        if dtype.width < 4:
            return wrapped
        return np.where(self._bounds.within(terms, dtype.lowest, dtype.highest), terms, wrapped)

    def write(self, terms: Terms, width: int) -> Bytes:
        places = terms[..., None] * 32 + np.arange(0, 8 * width, 8)
        if self._bytes_of and not self._bytes_of.keys().isdisjoint(numbers := terms.ravel().tolist()):
            for row, term in zip(places.reshape(-1, width), numbers, strict=True):
                if len(pieces := self._bytes_of.get(term, ())) >= width:
                    row[:] = pieces[:width]
        return places.reshape(*terms.shape[:-1], terms.shape[-1] * width)

    def unpack(self, packed: Bytes, bits: int) -> Terms:
        places = packed[:, None] + np.arange(8)
        for row, place in zip(places, packed.tolist(), strict=True):
            if place % 32 == 0 and place // 32 in self._bits_of:
                row[:] = self._bits_of[place // 32]
        return self.field(self._join(places.reshape(-1, bits), 1, None), 0, bits)

    def pack(self, terms: Terms, bits: int) -> Bytes:
        return 32 * self._join((terms[:, None] * 32 + np.arange(bits)).reshape(-1, 8), 1, self._bits_of)

    def may_be_nonzero(self, terms: Terms) -> NDArray[np.bool_]:
        return terms.astype(bool)

    def agreement(self, left: Terms, right: Terms, bits: int) -> Terms:
        a, b = (self.field(side[..., None], np.arange(bits), 1) for side in (left, right))
        differing = self.subtract(self.add(a, b), self.multiply(self.multiply(a, b), 2))
        return self.total(self.subtract(1, differing))

    def outer_sum(self, downs: Terms, acrosses: Terms) -> Terms:
        return self.dot(downs.T[:, None], acrosses.T[None])

    def _join(self, places: Numbers, step: int, origins: dict[int, Numbers] | None) -> Terms:
        """Terms whose low bits are the pieces along the last axis, of `step` bits each. Higher bits are arbitrary."""
        offsets = np.arange(places.shape[-1]) * step
        terms = places[..., 0] >> 5
        whole = (places == terms[..., None] * 32 + offsets).all(axis=-1)
        if whole.all() or (whole := whole | (places < 32).all(axis=-1)).all():
            return terms
        pieces = places[~whole]
        fields = self.field(pieces >> 5, pieces & 31, step)
        terms[~whole] = joined = self.total(self.multiply(fields, self.constant(1 << offsets)))
        if origins is not None:
            varying = ~self.is_constant(joined)
            origins.update(zip(joined[varying].tolist(), pieces[varying], strict=True))
        return terms
