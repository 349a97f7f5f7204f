"""Which bytes of AMX's state an instruction touches: its fields in, arrays of places out. X, Y and Z lie end to end."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from amxgen.isa import RING_BYTES, STATE_BYTES, Widths
from amxgen.isa.effects import Z
from amxgen.isa.form import align
from amxgen.selftest.audit.terms import Numbers

ZERO = STATE_BYTES
"""The place after the state, which always holds zero."""


class Placement(NamedTuple):
    """For each element that is written: the bytes of its accumulator, its lane of X and its lane of Y."""

    places: Numbers
    x_lanes: Numbers
    y_lanes: Numbers


def window(file: int, offset: int) -> Numbers:
    return file + (offset + np.arange(64)) % RING_BYTES


def z_places(rows: Numbers, lanes: Numbers | int, width: int) -> Numbers:
    return (Z + 64 * rows + width * lanes)[..., None] + np.arange(width)


def rows_of(places: Numbers) -> int:
    """The rows of Z among the places, one bit each."""
    touched = np.zeros(ZERO // 64 + 1, bool)
    touched[places >> 6] = True
    return int.from_bytes(np.packbits(touched[Z // 64 : ZERO // 64], bitorder="little").tobytes(), "little")


@lru_cache(maxsize=1 << 12)
def arranged(width: int, enabled: range, shuffle: int = 0, broadcast: int | None = None) -> Numbers:
    """Which byte of an input each byte that reaches the arithmetic is. It is 64 in lanes that are not enabled."""
    count, ways = 64 // width, 1 << shuffle
    k = np.arange(count) if broadcast is None else np.full(count, broadcast)
    order = (k % ways * (count // ways) + k // ways)[:, None] * width + np.arange(width)
    return np.where(np.isin(np.arange(count), enabled)[:, None], order, 64).ravel()


@lru_cache(maxsize=1 << 12)
def vector_places(widths: Widths, row: int, x_lanes: range, y_lanes: range) -> Placement:
    narrowest = min(widths.x, widths.y)
    group, k = widths.z // narrowest, np.arange(64 // narrowest)
    i, j = k * narrowest // widths.x, k * narrowest // widths.y
    enabled = np.isin(i, x_lanes) & np.isin(j, y_lanes)
    return Placement(z_places(align(row, group) + k % group, k // group, widths.z)[enabled], i[enabled], j[enabled])


@lru_cache(maxsize=1 << 10)
def matrix_places(widths: Widths, row: int, x_lanes: range, y_lanes: range) -> Placement:
    """By Y lane, then by X lane."""
    group = widths.z // widths.x
    used = [j for j in y_lanes if j * widths.y % group == 0]
    i, j = (axis.ravel() for axis in np.meshgrid(np.array(x_lanes, np.int64), np.array(used, np.int64)))
    return Placement(z_places(j * widths.y + (i % group if group > 1 else row % widths.z), i // group, widths.z), i, j)
