"""Turns a tile of partial sums into coefficients.

Lane i of row r holds part of the coefficient t = s·r + i − lead, where s is the stride and lead = 32 − s. So the rows
overlap. At s = 8, for example:

    row 0:  t = −24 ... 7
    row 1:  t = −16 ... 15
    row 2:  t =  −8 ... 23
    row 3:  t =   0 ... 31
    row 4:  t =   8 ... 39        which starts where row 0 ends
"""

import numpy as np

from amxgen.algebra.polynomials.series import Series, laid_out
from amxgen.dsl import Kernel, Tile
from amxgen.ir.kernel import Array as Numbers


def fold(k: Kernel, tile: Tile, s: int, extent: range) -> Series:
    """c[t] = Σ tile[r][i] over all r and i with s·r + i − lead = t, for t in `extent`.

    Part g is the rows g, g + 32/s, ... end to end, and c is the sum of the 32/s parts.
    """
    count, lead = 32 // s, 32 - s
    rows = [tile[r] for r in range(32)]  # these keep their values when the tile changes
    parts = [laid_out(k, rows[g::count], start=s * g - lead) for g in range(count)]
    c = parts[0] if count == 1 else sum_in_place(k, tile, parts, extent)
    k.claim(c.vectors(extent), lambda rows: overlap_add(rows, s)[32 + extent.start : 32 + extent.stop], rows)
    return c


def sum_in_place(k: Kernel, tile: Tile, parts: list[Series], extent: range) -> Series:
    """Σ parts. The last part starts at t = 0, so its vectors are whole rows, and the others are added to those."""
    *paired, unpaired, _ = parts
    last_parts_rows = range(len(parts) - 1, 32, len(parts))
    row_at = dict(zip(range(0, extent.stop, 32), last_parts_rows, strict=False))
    if extent.start < 0:  # the last part is zero there, so any spare row will do, once it is cleared
        tile[0] = k.constant(0)
        row_at = {-32: 0} | row_at
    for one, other in zip(paired[::2], paired[1::2], strict=True):  # two parts are all that the registers hold
        for t, r in row_at.items():
            tile[r] += one.at(t) + other.at(t)
    return laid_out(k, [tile[r] + unpaired.at(t) for t, r in row_at.items()], extent.start)


def overlap_add(rows: Numbers, s: int) -> Numbers:
    """The fold in NumPy. Its result starts at t = −32, so row r has 32 + s·r − lead = s·(r + 1) zeros before it."""
    placed = [np.pad(row, (s * (r + 1), s * (31 - r))) for r, row in enumerate(rows.reshape(32, 32))]
    total: Numbers = np.stack(placed).sum(axis=0)
    return total
