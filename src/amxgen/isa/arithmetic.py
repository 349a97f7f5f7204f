"""Defines the integer arithmetic of mac16, vecint and matint: how X and Y are read, and what is computed from them."""

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from amxgen.isa.domain import Bytes, Domain, Lanes, looked_up, packed_bytes, requantised
from amxgen.isa.elements import ElementType
from amxgen.isa.meaning import Pass
from amxgen.isa.placement import Placement, matrix_placement, vector_placement
from amxgen.isa.state import NOWHERE, REGISTER_BYTES, Places, Widths, register, window


class Operation(IntEnum):
    """The `op` field."""

    MULTIPLY_ADD = 0
    MULTIPLY_SUBTRACT = 1
    SUM_ADD = 2
    SUM_SUBTRACT = 3
    REQUANTISE = 4
    HIGH_ADD = 5
    HIGH_SUBTRACT = 6
    BYTES_MULTIPLY_ADD = 8
    AGREEMENT = 9
    MULTIPLY = 10
    ADD_X = 11
    ADD_Y = 12


PRODUCTS = (Operation.MULTIPLY_ADD, Operation.MULTIPLY_SUBTRACT, Operation.BYTES_MULTIPLY_ADD, Operation.MULTIPLY)
HIGH = (Operation.HIGH_ADD, Operation.HIGH_SUBTRACT)
SUBTRACTING = (Operation.MULTIPLY_SUBTRACT, Operation.SUM_SUBTRACT, Operation.HIGH_SUBTRACT)


class Input(NamedTuple):
    """X or Y is read as a window, looked up in a table of its file if it is indexed, shuffled, and then broadcast."""

    file: int
    offset: int
    width: int
    dtype: ElementType
    """Where this is narrower than the lane, it is the lane's low bytes."""
    enabled: range
    zeroed: bool = False
    shuffle: int = 0
    broadcast: int | None = None
    index_bits: int = 0
    table: int = 0

    @property
    def span(self) -> int:
        return packed_bytes(self.index_bits, self.width) if self.index_bits else REGISTER_BYTES

    @property
    def places(self) -> Places:
        if self.zeroed:
            return NOWHERE
        own = window(self.file, self.offset)
        return np.concatenate([register(self.file, self.table), own[: self.span]]) if self.index_bits else own

    def content(self, domain: Domain, fetched: Bytes) -> Bytes:
        """Turns the bytes fetched from `places` into those of the elements, with zeros in disabled lanes."""
        if not fetched.size:
            fetched = np.zeros(REGISTER_BYTES, fetched.dtype)
        elif self.index_bits:
            table, packed = fetched[:REGISTER_BYTES], fetched[REGISTER_BYTES:]
            fetched = looked_up(domain, table, packed, self.index_bits, self.width)
        order, disabled = _arrangement(self.width, self.dtype.width, self.enabled, self.shuffle, self.broadcast)
        content: Bytes = fetched[order]
        if disabled.size:
            content[disabled] = 0
        return content


@lru_cache(maxsize=1 << 12)
def _arrangement(width: int, used: int, enabled: range, shuffle: int, broadcast: int | None) -> tuple[Places, Places]:
    count, ways = REGISTER_BYTES // width, 1 << shuffle
    k = np.arange(count) if broadcast is None else np.full(count, broadcast)
    order = (k % ways * (count // ways) + k // ways)[:, None] * width + np.arange(used)
    return order.ravel(), np.flatnonzero(np.repeat([lane not in enabled for lane in range(count)], used))


class Operands:
    """The inputs of one pass and the place of its sums in Z, which integer and floating-point arithmetic share."""

    __slots__ = ()
    x: Input
    y: Input
    sums: ElementType
    row: int
    matrix: bool

    @property
    def widths(self) -> Widths:
        return Widths(self.x.width, self.y.width, self.sums.width)

    @property
    def placement(self) -> Placement:
        place = matrix_placement if self.matrix else vector_placement
        return place(self.widths, self.row, self.x.enabled, self.y.enabled)


@dataclass(slots=True)
class Accumulation(Operands):
    """The formula of one pass: z ± a term of x and y, lane by lane or on all pairs."""

    op: Operation
    shift: int
    x: Input
    y: Input
    sums: ElementType
    row: int
    matrix: bool
    replaces: bool
    """Whether z counts as zero."""

    @property
    def as_pass(self) -> Pass:
        x = NOWHERE if self.op is Operation.ADD_Y else self.x.places
        y = NOWHERE if self.op is Operation.ADD_X else self.y.places
        z = self.placement.places
        return Pass(z, (x, y, NOWHERE if self.replaces else z), self)

    def __call__(self, domain: Domain, x: Bytes, y: Bytes, z: Bytes) -> Bytes:
        _, i, j = self.placement
        saturates = self.op in HIGH
        bits = 64 if saturates else self.x.dtype.bits if self.op is Operation.AGREEMENT else self.sums.bits + self.shift
        left = domain.read(self.x.content(domain, x), self.x.dtype, bits)[i]
        right = domain.read(self.y.content(domain, y), self.y.dtype, bits)[j]
        total = self._term(domain, left, right)[:, None]
        if not self.replaces:
            before = domain.read(z, self.sums, 64 if saturates else self.sums.bits)
            total = (domain.subtract if self.op in SUBTRACTING else domain.add)(before, total)
        return domain.write(requantised(domain, total, 0, False, self.sums if saturates else None), self.sums.width)

    def _term(self, domain: Domain, x: Lanes, y: Lanes) -> Lanes:
        match self.op:
            case Operation.SUM_ADD | Operation.SUM_SUBTRACT:
                return domain.shift(domain.add(x, y), self.shift)
            case Operation.ADD_X | Operation.ADD_Y:
                return domain.shift(x if self.op is Operation.ADD_X else y, self.shift)
            case Operation.HIGH_ADD | Operation.HIGH_SUBTRACT:
                return requantised(domain, domain.multiply(x, y), 15, True)
            case Operation.AGREEMENT:
                return domain.agreement(x, y, self.x.dtype.bits)
        return domain.shift(domain.multiply(x, y), self.shift)
