"""Defines the domain of plain numbers, in which kernels and instructions compute concrete results."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amxgen.isa import floats
from amxgen.isa.domain import Bytes, Lanes
from amxgen.isa.elements import ElementType

_UNSPECIFIED_BYTE = 0xA5  # not zero, so that leaning on unwritten memory shows
_UNSIGNED = {width: np.dtype(f"<u{width}") for width in (1, 2, 4, 8)}


def _reals(content: Bytes, dtype: ElementType) -> floats.Reals:
    """The last axis is kept, with one entry."""
    return floats.decoded(np.ascontiguousarray(content).view(dtype.numpy), dtype)


def _content(reals: floats.Reals, dtype: ElementType) -> Bytes:
    return np.ascontiguousarray(floats.encoded(reals, dtype)).view(np.uint8)


class Numbers:
    entry_type = np.uint8
    add, subtract, multiply, shift = np.add, np.subtract, np.multiply, np.right_shift

    def unspecified(self, name: str, size: int) -> Bytes:
        return np.full(size, _UNSPECIFIED_BYTE, np.uint8)

    def read(self, content: Bytes, dtype: ElementType, bits: int = 64) -> Lanes:
        return np.ascontiguousarray(content).view(dtype.numpy).astype(np.int64)

    def write(self, lanes: Lanes, width: int) -> Bytes:
        return lanes.astype(_UNSIGNED[width], order="C").view(np.uint8)

    def unpack(self, content: Bytes, bits: int) -> Lanes:
        return np.unpackbits(content, bitorder="little").reshape(-1, bits) @ (1 << np.arange(bits))

    def pack(self, lanes: Lanes, bits: int) -> Bytes:
        return np.packbits(lanes[:, None] >> np.arange(bits) & 1, bitorder="little")

    def constant(self, values: ArrayLike) -> Lanes:
        return np.asarray(values, np.int64)

    def clamp(self, lanes: Lanes, lowest: int, highest: int) -> Lanes:
        return lanes.clip(lowest, highest)

    def may_be_nonzero(self, lanes: Lanes) -> NDArray[np.bool_]:
        return lanes.astype(bool)

    def agreement(self, left: Lanes, right: Lanes, bits: int) -> Lanes:
        return self.constant(np.bitwise_count(~(left ^ right) & (1 << bits) - 1))

    def search(self, table: Lanes, keys: Lanes) -> Lanes:
        return self.constant(((table > keys[:, None]).argmax(axis=1) - 1) % len(table))

    def lookup(self, table: Lanes, positions: Lanes) -> Lanes:
        return table.take(positions, mode="wrap")

    def outer_sum(self, downs: Lanes, acrosses: Lanes) -> Lanes:
        return self.constant(np.einsum("kr,kc->rc", downs, acrosses))

    def fused(self, dtype: ElementType, z: Bytes, x: Bytes, y: Bytes) -> Bytes:
        return _content(floats.fused(_reals(z, dtype), _reals(x, dtype), _reals(y, dtype), dtype), dtype)

    def fused_outer(self, dtype: ElementType, z: Bytes, downs: Bytes, acrosses: Bytes) -> Bytes:
        sums = _reals(z, dtype)[..., 0]
        for down, across in zip(_reals(downs, dtype), _reals(acrosses, dtype)[..., 0], strict=True):
            sums = floats.fused(sums, down, across, dtype)
        return _content(sums[..., None], dtype)

    def convert(self, content: Bytes, source: ElementType, target: ElementType) -> Bytes:
        return _content(_reals(content, source), target)

    def flip_sign(self, content: Bytes) -> Bytes:
        flipped = content.copy()
        flipped[..., -1] ^= 0x80
        return flipped

    def extreme(self, dtype: ElementType, x: Bytes, z: Bytes, *, greatest: bool) -> Bytes:
        return _content(floats.extreme(_reals(x, dtype), _reals(z, dtype), greatest=greatest), dtype)

    def if_positive(self, dtype: ElementType, x: Bytes, y: Bytes) -> Bytes:
        return np.where(_reals(x, dtype) <= 0, np.uint8(0), y)

    def search_floats(self, dtype: ElementType, table: Bytes, keys: Bytes) -> Lanes:
        return self.search(_reals(table, dtype).ravel(), _reals(keys, dtype).ravel())
