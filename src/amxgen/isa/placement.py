"""Where products land in Z: lane widths and enabled lanes in, the accumulators' bytes and their names out."""

from collections.abc import Iterable

from amxgen.isa.effects import REGISTER_BYTES, Widths, union, z_lane
from amxgen.isa.form import align


def vector_bytes(widths: Widths, row: int, x_lanes: range, y_lanes: range) -> int:
    narrowest = min(widths.x, widths.y)
    group = widths.z // narrowest
    return union(
        z_lane(align(row, group) + k % group, k // group, widths.z)
        for k in range(REGISTER_BYTES // narrowest)
        if k * narrowest // widths.x in x_lanes and k * narrowest // widths.y in y_lanes
    )


def matrix_bytes(widths: Widths, row: int, x_lanes: Iterable[int], y_lanes: Iterable[int]) -> int:
    """Each Y lane in use owns a few rows. Widened products spread over them; others take the one `row` picks."""
    group = widths.z // widths.x
    first = union(z_lane(i % group if group > 1 else row % widths.z, i // group, widths.z) for i in x_lanes)
    return union(first << REGISTER_BYTES * j * widths.y for j in y_lanes if j * widths.y % group == 0)


def vector_text(widths: Widths, row: int) -> str:
    group = widths.z // min(widths.x, widths.y)
    return (f"z[{align(row, group)}:{align(row, group) + group}]" if group > 1 else f"z[{row}]") + _width_text(widths)


def matrix_text(widths: Widths, row: int) -> str:
    return ("z[:]" if widths.z > widths.x else f"z[{row % widths.z}::{widths.z}]") + _width_text(widths)


def _width_text(widths: Widths) -> str:
    return "" if widths.z == 2 else f".{8 * widths.z}b"
