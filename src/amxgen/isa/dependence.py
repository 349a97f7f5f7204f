"""Defines the domain that tracks where data came from.

Each byte holds a label in place of a value, and a result gets the highest label of all that it is made from.
"""

from functools import reduce

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amxgen.isa.domain import Bytes, Lanes
from amxgen.isa.elements import ElementType

UNSPECIFIED = np.iinfo(np.int32).max
"""The label of bytes that may hold anything. Constants have the label 0."""


def _highest(labels: Bytes, count: int) -> Lanes:
    return np.asarray(labels.reshape(*labels.shape[:-1], -1, count).max(axis=-1))


class Dependence:
    entry_type = np.int32
    add = subtract = multiply = np.maximum

    def unspecified(self, name: str, size: int) -> Bytes:
        return np.full(size, UNSPECIFIED, np.int32)

    def read(self, content: Bytes, dtype: ElementType, bits: int = 64) -> Lanes:
        return _highest(content, dtype.width)

    def write(self, lanes: Lanes, width: int) -> Bytes:
        return lanes.repeat(width, axis=-1)

    def unpack(self, content: Bytes, bits: int) -> Lanes:
        return _highest(content.repeat(8), bits)

    def pack(self, lanes: Lanes, bits: int) -> Bytes:
        return _highest(lanes.repeat(bits), 8)

    def constant(self, values: ArrayLike) -> Lanes:
        return np.zeros(np.shape(values), np.int32)

    def shift(self, lanes: Lanes, *_: int) -> Lanes:
        return lanes

    clamp = shift

    def may_be_nonzero(self, lanes: Lanes) -> NDArray[np.bool_]:
        return np.ones(lanes.shape, bool)  # every constant is a 0 here

    def agreement(self, left: Lanes, right: Lanes, bits: int) -> Lanes:
        return np.asarray(np.maximum(left, right))

    def search(self, table: Lanes, keys: Lanes) -> Lanes:
        return np.asarray(np.maximum(keys, table.max()))

    lookup = search

    def outer_sum(self, downs: Lanes, acrosses: Lanes) -> Lanes:
        return np.asarray(np.maximum.outer(downs.max(axis=0), acrosses.max(axis=0)))

    def fused(self, dtype: ElementType, *operands: Bytes, greatest: bool = False) -> Bytes:
        return self.write(reduce(np.maximum, (self.read(one, dtype) for one in operands)), dtype.width)

    extreme = if_positive = fused

    def fused_outer(self, dtype: ElementType, z: Bytes, downs: Bytes, acrosses: Bytes) -> Bytes:
        return self.fused(dtype, z, downs.max(axis=0)[:, None], acrosses.max(axis=0))

    def convert(self, content: Bytes, source: ElementType, target: ElementType) -> Bytes:
        return self.write(self.read(content, source), target.width)

    def flip_sign(self, content: Bytes) -> Bytes:
        return content

    def search_floats(self, dtype: ElementType, table: Bytes, keys: Bytes) -> Lanes:
        return self.search(table, self.read(keys, dtype).ravel())
