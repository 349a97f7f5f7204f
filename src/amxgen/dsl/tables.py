"""Makes the constant arrays of `k.table`, which are stored beside the code and read like an input."""

import numpy as np
from numpy.typing import ArrayLike

from amxgen.dsl.arrays import Array, row_major
from amxgen.dsl.recording import current, here, mistake
from amxgen.dsl.vectors import check_constant, float_constants
from amxgen.ir.affine import Affine
from amxgen.ir.promises import Limits
from amxgen.ir.storage import SLACK_BYTES, Buffer
from amxgen.isa import ElementType

TABLE_LIMIT = 256 * 1024


def table(values: ArrayLike, dtype: ElementType) -> Array:
    """Equal tables are kept once."""
    numbers, tables = np.asarray(values), current().tables
    if numbers.dtype.kind not in "biu" + "f" * dtype.is_float or not numbers.ndim or not numbers.size:
        elements = "real numbers" if dtype.is_float else "integers"
        advice = "; for floats give its type, as in k.table(values, f32)" * (
            numbers.dtype.kind == "f" and not dtype.is_float
        )
        raise mistake(f"a table is an array of {elements}, not {numbers.dtype} of shape {numbers.shape}{advice}")
    for extreme in () if dtype.is_float else (numbers.min(), numbers.max()):
        check_constant(int(extreme), dtype)
    stored = float_constants(numbers, dtype) if dtype.is_float else numbers.astype(dtype.numpy)
    content = stored.tobytes() + bytes(SLACK_BYTES)
    buffer = Buffer(f"table.{len(tables)}", "table", dtype, stored.shape, dtype.bits, here(), content=content)
    buffer = tables.setdefault((dtype, stored.shape, content), buffer)
    if (needed := sum(one.size for one in tables.values())) > TABLE_LIMIT:
        raise mistake(f"the tables come to {needed:,} bytes, and the limit is {TABLE_LIMIT:,}")
    limits = None if dtype.is_float else Limits(int(stored.min()), int(stored.max()))
    return Array(buffer, Affine(), stored.shape, row_major(stored.shape), limits)
