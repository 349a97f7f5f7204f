"""Rebuilds FrodoKEM's measured products and sampler, from section IV of "PQC-AMX" (Gazzoni Filho et al.).

The products take S with its 8 columns last, as the core leaves it after transposing.
"""

from amxgen.isa import LOOKUP_MODE, REGISTER_BYTES, SEARCH_MODE, Generation, Operation, Pattern, Variant
from amxgen.models.programs.program import LANES, Program, ProgramBuilder, first_lanes

_THIN = 8
_THIN_BYTES = 2 * _THIN
ERROR_TABLES = {
    640: (4643, 13363, 20579, 25843, 29227, 31145, 32103, 32525, 32689, 32745, 32762, 32766, 32767),
    976: (5638, 15915, 23689, 28571, 31116, 32217, 32613, 32731, 32760, 32766, 32767),
    1344: (9142, 23462, 30338, 32361, 32725, 32765, 32767),
}


def frodo_as(n: int, generation: Generation) -> Program:
    """out = A·S + E, by Algorithm IV.1 on each strip of 32 rows."""
    p = ProgramBuilder()
    out, a, s, e = p.array("out", n * _THIN), p.array("a", n * n), p.array("s", n * _THIN), p.array("e", n * _THIN)
    for top in range(0, n, LANES):
        rows = range(min(LANES, n - top))
        for row in rows:
            _load_row(p, 2 * row, e + _THIN_BYTES * (top + row), e + _THIN_BYTES * n)
        for left in range(0, n, LANES):
            depth = min(LANES, n - left)
            for register in range(depth // 4):
                p.ldx(register, s + _THIN_BYTES * left + REGISTER_BYTES * register)
            for row in rows:
                p.ldz(2 * row + 1, a + 2 * (n * (top + row) + left))
            for group in range(LANES // 4):
                columns = range(group, LANES, LANES // 4)
                if generation >= Generation.M2:
                    p.extrv(0, 2 * group + 1, count=4)
                else:
                    for register, column in enumerate(columns):
                        p.extrv(REGISTER_BYTES * register, 2 * column + 1)
                for register, column in enumerate(columns):
                    # A column past the edge of A still takes its turn, and adds nothing.
                    fields = {"drop_x": 1, "drop_y": 1} if column >= depth else {}
                    p.mac16(
                        0,
                        _THIN_BYTES * column,
                        REGISTER_BYTES * register,
                        vector=False,
                        **first_lanes("x", _THIN),
                        **fields,
                    )
        for row in rows:
            p.stz(2 * row, out + _THIN_BYTES * (top + row))
    return p.program()


def frodo_sa(n: int) -> Program:
    """out = S·A + E, by strips of 32 columns."""
    p = ProgramBuilder()
    out, s, a, e = p.array("out", _THIN * n), p.array("s", n * _THIN), p.array("a", n * n), p.array("e", _THIN * n)
    # A ragged last strip goes first, since its stores run on into the next row.
    for left in reversed(range(0, n, LANES)):
        for row in range(_THIN):
            _load_row(p, 2 * row, e + 2 * (n * row + left), e + _THIN_BYTES * n)
        for top in range(0, n, LANES):
            depth = min(LANES, n - top)
            for register in range(depth // 4):
                p.ldy(register, s + _THIN_BYTES * top + REGISTER_BYTES * register)
            for group in range(0, depth, 4):
                for register in range(4):
                    p.ldx(register, a + 2 * (n * (top + group + register) + left))
                for register in range(4):
                    p.mac16(
                        0,
                        REGISTER_BYTES * register,
                        _THIN_BYTES * (group + register),
                        vector=False,
                        **first_lanes("y", _THIN),
                    )
        for row in range(_THIN):
            p.stz(2 * row, out + 2 * (n * row + left))
    return p.program()


def frodo_sample(n: int, generation: Generation) -> Program:
    """Algorithm IV.2 on r[8n], in place: rotate the sign bit to the top, search a doubled table, look the value up."""
    table = ERROR_TABLES[n]
    bounds = [0, *(t + 1 for t in table), *(t + 1 + 2**15 for t in table[:-1])]
    values = [*range(len(table)), *range(0, -len(table), -1)]
    p = ProgramBuilder()
    r = p.array("r", _THIN * n)
    p.ldy(0, p.constant(bounds + [0] * (LANES - len(bounds))))
    p.ldy(1, p.constant(values + values[-1:] * (LANES - len(values))))
    p.ldy(2, p.constant([2**15] * LANES))
    offsets = range(0, 4 * REGISTER_BYTES, REGISTER_BYTES)
    for address in range(r, r + _THIN_BYTES * n, 4 * REGISTER_BYTES):
        if generation >= Generation.M2:
            p.ldx(0, address, count=4)
            p.vecint(Operation.MULTIPLY, 0, y=2 * REGISTER_BYTES, count=4, variant=Variant.HOLD_Y)
            p.vecint(Operation.ADD_X, 0, count=4, shift=1)
            p.extrh(0, 0, count=4)
        else:
            for row, offset in enumerate(offsets):
                p.ldx(row, address + offset)
            for row, offset in enumerate(offsets):
                p.mac16(row, offset, 2 * REGISTER_BYTES, vector=True, drop_z=1)
            for row, offset in enumerate(offsets):
                p.vecint(Operation.SUM_ADD, row, offset, shift=1, enable=Pattern.ZERO_Y)
            for row, offset in enumerate(offsets):
                p.extrh(offset, row)
        for register, mode in enumerate((SEARCH_MODE["u16"], LOOKUP_MODE[5, 2])):
            for target, offset in enumerate(offsets):
                p.genlut(mode, offset, register, table_y=1, target=target)
        for register in 0, 2:
            p.stx(register, address + offsets[register], count=2)
    return p.program()


def _load_row(p: ProgramBuilder, z: int, address: int, end: int) -> None:
    """A row that would run past the end of its array comes through a window of X."""
    excess = address + REGISTER_BYTES - end
    if excess > 0:
        p.ldx(0, address - excess)
        p.mac16(z, excess, vector=True, drop_y=1, drop_z=1)
    else:
        p.ldz(z, address)
