"""Rebuilds the cyclic product with one level of Karatsuba that Gazzoni Filho et al. measured.

With a = a₀ + a₁·y and b likewise, a·b = a₀b₀ + ((a₀ + a₁)(b₀ + b₁) − a₀b₀ − a₁b₁)·y + a₁b₁·y². The sums round the three
products take eight slices at a time, and then the rest one by one through a single row of Z.
"""

from collections.abc import Iterator

from amxgen.isa import REGISTER_BYTES, Generation, Operation, Pattern
from amxgen.models.programs.polynomial import multiply_slices
from amxgen.models.programs.program import LANES, Program, ProgramBuilder

_BATCH = 8


def karatsuba(n: int, generation: Generation) -> Program:
    """c = a·b mod xⁿ − 1, where n is a multiple of 32."""
    slices = n // LANES
    low, high = (slices + 1) // 2, slices // 2
    p = _Sums(generation)
    c, a, b = (p.array(name, n + 6 * LANES) for name in "cab")
    outer, middle = p.array("outer", 2 * n + 6 * LANES), p.array("middle", n + LANES)
    zeros, half = p.constant([0] * LANES), REGISTER_BYTES * low

    p.add_halves(outer, outer + 2 * half, a, b, half, high)
    if low > high:
        last = half - REGISTER_BYTES
        p.ldx(0, a + last)
        p.ldy(0, b + last)
        p.stx(0, outer + last)
        p.sty(0, outer + 2 * half + last)
    multiply_slices(p, middle, outer, outer + 2 * half, low, zeros)
    multiply_slices(p, outer, a, b, low, zeros)
    multiply_slices(p, outer + 2 * half, a + half, b + half, high, zeros)

    p.combine(middle, middle, Operation.SUM_SUBTRACT, outer, outer + 2 * half, 2 * high)
    if low > high:
        last = 2 * high * REGISTER_BYTES
        p.ldz(0, middle + last)
        p.ldx(0, outer + last)
        p.vecint(Operation.SUM_SUBTRACT, 0, enable=Pattern.ZERO_Y)
        p.stz(0, middle + last)
    p.combine(c, middle + 2 * n - half, Operation.SUM_ADD, outer, outer + 2 * n, low)
    p.combine(c + half, middle, Operation.SUM_ADD, outer + half, outer + half + 2 * n, high)
    return p.program()


def _batches(slices: int) -> Iterator[list[int]]:
    """The byte offsets of the slices that are taken together."""
    offsets, whole = [REGISTER_BYTES * n for n in range(slices)], slices - slices % _BATCH
    yield from (offsets[first : first + _BATCH] for first in range(0, whole, _BATCH))
    yield from ([offset] for offset in offsets[whole:])


class _Sums(ProgramBuilder):
    def __init__(self, generation: Generation) -> None:
        super().__init__()
        self._generation = generation

    def add_halves(self, a_sum: int, b_sum: int, a: int, b: int, half: int, slices: int) -> None:
        for batch in _batches(slices):
            self._load_operands(a, b, batch)
            for first, source in (0, a), (32, b):
                for n, offset in enumerate(batch):
                    self.ldz(first + 4 * n, source + half + offset)
            for n in range(len(batch)):
                self.mac16(4 * n, x=REGISTER_BYTES * n, vector=True, drop_y=1)
            for n in range(len(batch)):
                self.mac16(32 + 4 * n, y=REGISTER_BYTES * n, vector=True, drop_x=1)
            for first, target in (0, a_sum), (32, b_sum):
                for n, offset in enumerate(batch):
                    self.stz(first + 4 * n, target + offset)

    def combine(self, target: int, z: int, operation: Operation, x: int, y: int, slices: int) -> None:
        """target = z ± (x + y). A sum in place loads Z before X and Y, and any other after them."""
        for batch in _batches(slices):
            if target != z:
                self._load_operands(x, y, batch)
            for n, offset in enumerate(batch):
                self.ldz(8 * n, z + offset)
            if target == z:
                self._load_operands(x, y, batch)
            for n in range(len(batch)):
                self.vecint(operation, 8 * n, REGISTER_BYTES * n, REGISTER_BYTES * n)
            for n, offset in enumerate(batch):
                self.stz(8 * n, target + offset)

    def _load_operands(self, x: int, y: int, batch: list[int]) -> None:
        if len(batch) == 1:
            self.ldx(0, x + batch[0])
            self.ldy(0, y + batch[0])
            return
        for register in 0, 4:
            self.load_four("ldx", register, x + batch[register], self._generation)
        for register in 0, 4:
            self.load_four("ldy", register, y + batch[register], self._generation)
