"""Makes test data for memory and registers that may be read as floats of any type.

Random bits would be a poor test: half of their products overflow or vanish, and every long sum ends as a NaN.
"""

import numpy as np
from numpy.typing import NDArray

NAN_BYTE = 0xFF
"""Repeated, it is a NaN of every type."""


def ordinary_in_any_type(size: int, random: np.random.Generator) -> NDArray[np.uint8]:
    """Bytes that are numbers of modest size, whichever floating-point type reads them."""
    halves = random.integers(0x3F00, 0x4000, size // 2 + 1) | random.integers(0, 2, size // 2 + 1) << 15
    return halves.astype("<u2").view(np.uint8)[:size]
