"""Works out which lane of X meets which lane of Y, where in Z their result goes, and how listings write that."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.isa.elements import ElementType
from amxgen.isa.state import REGISTER_BYTES, Places, Widths, align, z_lanes


class Placement(NamedTuple):
    """For each element that is written: the bytes of its accumulator, its lane of X and its lane of Y."""

    places: Places
    x_lanes: Places
    y_lanes: Places


@lru_cache(maxsize=1 << 12)
def vector_placement(widths: Widths, row: int, x_lanes: range, y_lanes: range) -> Placement:
    narrowest = min(widths.x, widths.y)
    group, k = widths.z // narrowest, np.arange(REGISTER_BYTES // narrowest)
    i, j = k * narrowest // widths.x, k * narrowest // widths.y
    enabled = _among(i, x_lanes) & _among(j, y_lanes)
    return Placement(z_lanes(align(row, group) + k % group, k // group, widths.z)[enabled], i[enabled], j[enabled])


@lru_cache(maxsize=1 << 9)
def matrix_placement(widths: Widths, row: int, x_lanes: range, y_lanes: range) -> Placement:
    """Each Y lane in use owns a few rows. Widened products spread over them; others take the one that `row` picks."""
    group = widths.z // widths.x
    used = np.array([j for j in y_lanes if j * widths.y % group == 0], np.int64)
    i, j = np.tile(np.array(x_lanes, np.int64), len(used)), used.repeat(len(x_lanes))
    return Placement(z_lanes(j * widths.y + (i % group if group > 1 else row % widths.z), i // group, widths.z), i, j)


def _among(numbers: Places, lanes: range) -> NDArray[np.bool_]:
    return (lanes.start <= numbers) & (numbers < lanes.stop) & np.equal((numbers - lanes.start) % lanes.step, 0)


def vector_text(widths: Widths, row: int, floats: ElementType | None = None) -> str:
    group = widths.z // min(widths.x, widths.y)
    rows = f"z[{align(row, group)}:{align(row, group) + group}]" if group > 1 else f"z[{row}]"
    return rows + _lane_text(widths, floats)


def matrix_text(widths: Widths, row: int, floats: ElementType | None = None) -> str:
    return ("z[:]" if widths.z > widths.x else f"z[{row % widths.z}::{widths.z}]") + _lane_text(widths, floats)


def _lane_text(widths: Widths, floats: ElementType | None) -> str:
    return f".{floats}" if floats else "" if widths.z == 2 else f".{8 * widths.z}b"
