"""Lays out AMX's registers X, Y and Z end to end as one array of bytes. A place is an index into that array."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

REGISTER_BYTES = 64
RING_BYTES = 512
Z_ROWS = 64
X, Y, Z = 0, RING_BYTES, 2 * RING_BYTES
STATE_BYTES = Z + Z_ROWS * REGISTER_BYTES

Places = NDArray[np.int64]
NOWHERE: Places = np.zeros(0, np.int64)
_TWICE_ROUND = {file: file + np.arange(2 * RING_BYTES) % RING_BYTES for file in (X, Y)}


class Widths(NamedTuple):
    """Lane widths in bytes. An extract or a genlut gives its X or Y lane width as both."""

    x: int
    y: int
    z: int


def window(file: int, offset: int) -> Places:
    """The 64 bytes from an offset in X or Y, which wrap round their ring."""
    return _TWICE_ROUND[file][offset % RING_BYTES :][:REGISTER_BYTES]


def register(file: int, number: int) -> Places:
    return file + REGISTER_BYTES * number + np.arange(REGISTER_BYTES)


def z_lanes(rows: Places, lanes: Places | int, width: int) -> Places:
    """The bytes of each lane lie along a new last axis."""
    return (Z + REGISTER_BYTES * rows + width * lanes)[..., None] + np.arange(width)


def as_bits(*parts: Places) -> int:
    """The places as an integer with one bit for each."""
    chosen = np.zeros(STATE_BYTES, bool)
    for places in parts:
        chosen[places] = True
    return int.from_bytes(np.packbits(chosen, bitorder="little").tobytes(), "little")


def align(value: int, multiple: int) -> int:
    return value - value % multiple
