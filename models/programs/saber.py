"""Rebuilds Saber's measured Toeplitz matrix-vector product, Algorithm III.3 of "PQC-AMX" (Gazzoni Filho et al.).

Row rank·t + i of the even tile collects slice t of out[i]. The odd tile transposes slices of A, and their negatives,
into columns; a window of such a column times a window of the secret is one term.
"""

from amxgen.isa import FORMS, REGISTER_BYTES, Generation
from amxgen.models.programs.program import LANES, Program, ProgramBuilder, first_lanes

_N = 256
_SLICES = _N // LANES


def saber_matvec(rank: int, generation: Generation) -> Program:
    """out = ((Aᵀ·s mod x²⁵⁶ + 1) + 4) >> 3, for a rank of 2 to 4."""
    p = ProgramBuilder()
    out, a, s = p.array("out", rank * _N), p.array("a", rank * rank * _N), p.array("s", rank * _N)
    negated, spill = p.array("negated", LANES), p.array("spill", 2 * LANES * LANES)
    minus_ones = p.constant([-1] * LANES)
    rows = _SLICES * rank
    spills = 2 * rows > LANES
    batch = 4 if spills else 8

    def slice_of_a(j: int, column: int, t: int) -> int:
        return a + 2 * _N * (rank * j + column) + REGISTER_BYTES * t

    def load_slices(j: int, column: int, slices: range) -> None:
        """From a[j][column] into the odd tile: where the negatives end, unless the two go through memory in turn."""
        for t in slices:
            p.ldz(2 * (rank * t + column + rows * (not spills)) + 1, slice_of_a(j, column, t))

    def negate_slices(j: int, column: int, slices: range) -> None:
        """The negatives end just where the positives begin: at lane 16 of a column, or 32 of a spilt one."""
        p.load_four("ldx", slices[0], slice_of_a(j, column, slices[0]), generation)
        for t in filter(None, slices):
            row = rank * t + column + (LANES - rows) * spills
            p.mac16(2 * row + 1, REGISTER_BYTES * t, vector=True, drop_z=1)

    def spill_columns(half: int) -> None:
        for first in range(_SLICES):
            columns = range(first, LANES, _SLICES)
            if generation >= Generation.M2:
                p.extrv(0, 2 * first + 1, count=4)
            else:
                for register, column in enumerate(columns):
                    p.extrv(REGISTER_BYTES * register, 2 * column + 1)
            for register, column in enumerate(columns):
                p.sty(register, spill + REGISTER_BYTES * (LANES * half + column))

    def prepare(j: int) -> None:
        parts = [(column, range(t, t + 4)) for column in range(rank) for t in (0, 4)]
        if spills:
            for part in parts:
                load_slices(j, *part)
            spill_columns(1)
        p.ldy(0, minus_ones)
        for part in parts:
            if not spills:
                load_slices(j, *part)
            negate_slices(j, *part)
        if spills:
            spill_columns(0)
        for t in 0, 4:
            p.load_four("ldx", t, s + 2 * _N * j + REGISTER_BYTES * t, generation)
        if spills:
            p.ldy(0, minus_ones)
        p.mac16(1, 7 * REGISTER_BYTES, vector=True, drop_z=1)
        p.stz(1, negated)

    def multiply(first: int, block: int) -> None:
        for k in range(batch):
            positive = 2 * LANES * k + LANES if spills else LANES * k + rows
            x, y = LANES * block - first - k, positive - rank * block
            p.mac16(0, 2 * x, 2 * y, vector=False, **first_lanes("y", rows))

    p.ldx(0, p.constant([4] * LANES))
    p.mac16(0, drop_y=1, drop_z=1)
    for j in range(rank):
        prepare(j)
        for first in range(0, LANES, batch):
            for register in range(8):
                if spills:
                    p.ldy(register, spill + REGISTER_BYTES * (LANES * (register % 2) + first + register // 2))
                else:
                    p.extrv(REGISTER_BYTES * register, 2 * (first + register) + 1)
            p.ldx(7, negated)
            multiply(first, 0)
            p.ldx(7, s + 2 * _N * j + 7 * REGISTER_BYTES)
            for block in range(1, _SLICES):
                multiply(first, block)
    for i in range(rank):
        for t in range(_SLICES):
            p.emit(FORMS["vecint_requantise"], z=2 * (rank * t + i), shift=3)
            p.stz(2 * (rank * t + i), out + 2 * _N * i + REGISTER_BYTES * t)
    return p.program()
