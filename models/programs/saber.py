"""Saber's Toeplitz matrix-vector product, Algorithm III.3 of "PQC-AMX" (Gazzoni Filho et al.), as it was measured.

Row rank·t + i of the even tile collects slice t of out[i]. The odd tile transposes slices of A, and their negatives,
into columns; a window of such a column times a window of the secret is one term.
"""

from amxgen.isa import FORMS, REGISTER_BYTES
from amxgen.models.programs.program import LANES, Program, ProgramBuilder, first_lanes

_N = 256
_SLICES = _N // LANES


def saber_matvec(rank: int) -> Program:
    """out = (Aᵀ·s + 4) >> 3 mod x²⁵⁶ + 1, for a rank of 2 to 4."""
    p = ProgramBuilder()
    out, a, s = p.array("out", rank * _N), p.array("a", rank * rank * _N), p.array("s", rank * _N)
    negated, spill = p.array("negated", LANES), p.array("spill", 2 * LANES * LANES)
    minus_ones = p.constant([-1] * LANES)
    rows = _SLICES * rank
    spills = 2 * rows > LANES
    batch = 4 if spills else 8

    def prepare(j: int) -> None:
        """The negative slices end just where the positive ones begin: at lane 16 of a column, or 32 of a spilt one."""
        slices = [a + 2 * _N * (rank * j + row % rank) + REGISTER_BYTES * (row // rank) for row in range(rows)]
        for register in range(1, _SLICES):
            p.ldx(register, s + 2 * _N * j + REGISTER_BYTES * register)
        p.ldy(0, minus_ones)
        p.mac16(1, 7 * REGISTER_BYTES, vector=True, drop_z=1)
        p.stz(1, negated)
        if spills:
            p.ldy(0, minus_ones)
        for row, address in enumerate(slices):
            if not spills:
                p.ldz(2 * (rows + row) + 1, address)
            p.ldx(0, address)
            if row >= rank:
                p.mac16(2 * (LANES - rows + row if spills else row) + 1, vector=True, drop_z=1)
        p.ldx(0, s + 2 * _N * j)
        if spills:
            spill_columns(0)
            for row, address in enumerate(slices):
                p.ldz(2 * row + 1, address)
            spill_columns(1)

    def spill_columns(half: int) -> None:
        for first in range(0, LANES, 8):
            for register in range(8):
                p.extrv(REGISTER_BYTES * register, 2 * (first + register) + 1)
            for register in range(8):
                p.sty(register, spill + REGISTER_BYTES * (2 * (first + register) + half))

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
                    p.ldy(register, spill + REGISTER_BYTES * (2 * first + register))
                else:
                    p.extrv(REGISTER_BYTES * register, 2 * (first + register) + 1)
            p.ldx(7, negated)
            multiply(first, 0)
            p.ldx(7, s + 2 * _N * j + 7 * REGISTER_BYTES)
            for block in range(1, _SLICES):
                multiply(first, block)
    for row in range(rows):
        p.emit(FORMS["vecint_requantise"], z=2 * row, shift=3)
        p.stz(2 * row, out + 2 * _N * (row % rank) + REGISTER_BYTES * (row // rank))
    return p.program()
