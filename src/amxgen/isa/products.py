"""Collects outer products, so that they can be added to their matrix all at once when it is next needed.

That is much faster than adding each in turn, and gives the audit one sum for each element instead of thousands.
"""

import numpy as np

from amxgen.isa.domain import Bytes, Domain, converted, negated
from amxgen.isa.elements import ElementType

_MOST_HELD = 1 << 14  # bounds the memory


def may_hold_back(sums: ElementType) -> bool:
    """Whether such sums can be put off. Floats can, since they are still added in order and only to enabled lanes."""
    return sums.is_float or (sums.laws.sums_reorder and sums.laws.masked_is_zero)


class HeldProducts:
    def __init__(self, down: ElementType, across: ElementType, sums: ElementType) -> None:
        self._types = down, across, sums
        self._factors: list[tuple[Bytes, Bytes, bool]] = []

    def append(self, down: Bytes, across: Bytes, negative: bool) -> bool:
        """Returns whether they should be added now."""
        self._factors.append((down, across, negative))
        return len(self._factors) >= _MOST_HELD

    def add_to(self, domain: Domain, matrix: Bytes) -> None:
        """Updates a matrix with axes of row, column and byte."""
        (down, across, sums), (downs, acrosses, negative) = self._types, map(np.array, zip(*self._factors, strict=True))
        if sums.is_float:
            downs, acrosses = downs.reshape(len(downs), -1, down.width), acrosses.reshape(len(downs), -1, across.width)
            if negative.any():
                acrosses[negative] = domain.flip_sign(acrosses[negative])
            factors = converted(domain, downs, down, sums), converted(domain, acrosses, across, sums)
            matrix[:] = domain.fused_outer(sums, matrix, *factors)
            return
        downs, acrosses = domain.read(downs, down, sums.bits), domain.read(acrosses, across, sums.bits)
        downs[negative] = negated(domain, downs[negative])
        added = domain.outer_sum(downs, acrosses)
        if (changed := domain.may_be_nonzero(added)).any():
            before = domain.read(matrix[changed], sums, sums.bits)
            matrix[changed] = domain.write(domain.add(before, added[changed][:, None]), sums.width)
