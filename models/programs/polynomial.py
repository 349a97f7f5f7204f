"""Rebuilds the polynomial products that Gazzoni Filho et al. measured in "Fast polynomial multiplication using matrix
multiplication accelerators".

Block j of a product is a sum of outer products in the Z tile j mod 2. Flattening adds the tile's rows, row i shifted
by i lanes, into its row 0. Inputs are padded with zeros to whole slices of 32 coefficients.
"""

from collections.abc import Callable, Iterator
from functools import cache

from amxgen.isa import FORMS, REGISTER_BYTES, Builder, Instruction, Operation, Pattern
from amxgen.models.programs.program import LANES, Program, ProgramBuilder, first_lanes

_RESIDENT = 6
"""Slices of each input that stay in X0-5 and Y0-5. Registers 6 and 7 carry everything else."""
_STREAM = 6
_ROW_GROUPS = ((1,), *((i, i + 1) for i in range(2, LANES, 2)))


def full_mul(n: int) -> Program:
    """c = a·b, by Algorithm 4.6, or 4.1 for a single slice."""
    slices = -(-n // LANES)
    p = ProgramBuilder()
    c = p.array("c", 2 * LANES * slices)
    a, b = (p.array(name, LANES * max(slices, _RESIDENT)) for name in "ab")
    multiply_slices(p, c, a, b, slices, p.constant([0] * LANES))
    return p.program()


def multiply_slices(p: ProgramBuilder, c: int, a: int, b: int, slices: int, zeros: int) -> None:
    """Appends c = a·b, given the addresses of the three and of a vector of zeros."""

    def load_slice(register: int, index: int) -> None:
        p.ldx(register, a + REGISTER_BYTES * index)
        p.ldy(register, b + REGISTER_BYTES * index)

    def store(block: int) -> None:
        p.stz(block % 2, c + REGISTER_BYTES * block)

    for register in range(1 if slices == 1 else 4):
        load_slice(register, register)
    _load_both(p, 5, zeros)
    last, lowest = 2 * slices - 2, 0
    for j in range(last + 1):
        if j == slices > _RESIDENT:
            lowest = slices - _RESIDENT
            for register in range(_RESIDENT):
                load_slice(register, lowest + register)
        for term, m in enumerate(range(max(0, j - slices + 1), min(j + 1, slices))):
            x = _operand(p, "ldx", a, LANES * (j - m), LANES * lowest)
            y = _operand(p, "ldy", b, LANES * m, LANES * lowest)
            p.extend(_outer(j % 2, x, y, first=term == 0))
        if j == last:
            _load_both(p, 0 if j else 7, zeros)
            p.extend(_flatten_last_two() if j else _flatten_only())
            store(j)
            store(j + 1)
        elif j:
            _flatten(p, j, store)
        if j == 1:
            load_slice(4, 4)
            load_slice(5, 5)


def cyclic_mul(n: int) -> Program:
    """c = a·b mod xⁿ − 1, by Algorithm 4.9."""
    slices = -(-n // LANES)
    p = ProgramBuilder()
    c, a, b = (p.array(name, LANES * max(slices, _RESIDENT)) for name in "cab")
    zeros = p.constant([0] * LANES)
    for register in range(_RESIDENT):
        p.ldx(register, a + REGISTER_BYTES * register)
        p.ldy(register, b + REGISTER_BYTES * register)

    def store(block: int) -> None:
        p.stz(block % 2, c + REGISTER_BYTES * block)

    for j in range(slices):
        columns = min(LANES, n - LANES * j)
        for m, start in enumerate(_cyclic_starts(n, j)):
            # The measured program loads a slice afresh if it wraps round, or is the last and so may need padding.
            ends_a, ends_b = (j == slices - 1 and m == end for end in (0, j))
            x = _stream(p, "ldx", a, start) if m > j or ends_a else _operand(p, "ldx", a, start, 0)
            if ends_a:
                p.ldx(7, zeros)
            y = _stream(p, "ldy", b, LANES * m) if ends_b else _operand(p, "ldy", b, LANES * m, 0)
            if ends_b:
                p.ldy(7, zeros)
            # The first term is not masked: a's padding clears the columns past n.
            p.extend(_outer(j % 2, x, y, first=m == 0, columns=columns if m else LANES))
        if j == min(1, slices - 1):
            _load_both(p, 5, zeros)
            p.extend(_flatten_first_two() if j else _add_rows({6: 0}, {0: 6 * LANES}))
            for block in range(j + 1):
                store(block)
            p.ldx(5, a + 5 * REGISTER_BYTES)
            p.ldy(5, b + 5 * REGISTER_BYTES)
        elif j:
            _flatten(p, j, store)
    _load_both(p, 0, zeros)
    row = slices % 2
    p.ldz(row, c)
    p.extend(_merge(n, Operation.SUM_ADD))
    p.stz(row, c)
    return p.program()


def saber_matvec_lazy(rank: int) -> Program:
    """out = ((Aᵀ·s mod x²⁵⁶ + 1) + 4) >> 3, by section III-A of "PQC-AMX": one flattening for each inner product."""
    n = 256
    p = ProgramBuilder()
    out, a, s = p.array("out", rank * n), p.array("a", rank * rank * n), p.array("s", rank * n)
    zeros = p.constant([0] * LANES)
    _load_both(p, 0, zeros)
    _load_both(p, 5, zeros)
    p.ldx(1, p.constant([4] * LANES))

    def inner_product(i: int) -> None:
        c = out + 2 * n * i

        def store_rounded(row: int, address: int) -> None:
            p.mac16(row, REGISTER_BYTES, vector=True, drop_y=1)
            p.emit(FORMS["vecint_requantise"], z=row, shift=3)
            p.stz(row, address)

        def store(block: int) -> None:
            (store_rounded if block else p.stz)(block % 2, c + REGISTER_BYTES * block)

        for j in range(n // LANES):
            for k in range(rank):
                for m, start in enumerate(_cyclic_starts(n, j)):
                    x = _stream(p, "ldx", a + 2 * n * (rank * k + i), start)
                    y = _stream(p, "ldy", s + 2 * n * k, LANES * m)
                    if m > j:
                        p.matint(Operation.MULTIPLY_SUBTRACT, j % 2, x, y)
                    else:
                        p.mac16(j % 2, x, y, drop_z=k == m == 0)
            if j:
                _flatten(p, j, store)
        p.ldz(0, c)
        p.extend(_merge(n, Operation.SUM_SUBTRACT))
        store_rounded(0, c)

    for i in range(rank):
        inner_product(i)
    return p.program()


def _cyclic_starts(n: int, block: int) -> Iterator[int]:
    """For each slice of b, the coefficient of a at which its partner in the block begins."""
    return (LANES * (block - index) % n for index in range(-(-n // LANES)))


def _load_both(p: Builder, register: int, address: int) -> None:
    p.ldx(register, address)
    p.ldy(register, address)


def _operand(p: ProgramBuilder, form: str, array: int, start: int, lowest: int) -> int:
    """The ring offset of 32 coefficients, which are loaded unless they lie among those resident from `lowest` up."""
    if 0 <= start - lowest <= LANES * (_RESIDENT - 1):
        return 2 * (start - lowest)
    return _stream(p, form, array, start)


def _stream(p: ProgramBuilder, form: str, array: int, start: int) -> int:
    p.extend(_stream_load(form, array + 2 * start))
    return REGISTER_BYTES * _STREAM


@cache
def _stream_load(form: str, address: int) -> tuple[Instruction]:
    return (FORMS[form](register=_STREAM, address=address),)


@cache
def _outer(tile: int, x: int, y: int, *, first: bool, columns: int = LANES) -> tuple[Instruction]:
    return (FORMS["mac16"](z=tile, x=x, y=y, drop_z=first, **first_lanes("x", columns)),)


def _flatten(p: ProgramBuilder, block: int, store: Callable[[int], None]) -> None:
    """Algorithm 4.3 after block 1, which needs zeros in register 5, and 4.4 after any later one."""
    if block == 1:
        p.extend(_flatten_first_two())
        store(0)
    else:
        p.extend(_flatten_middle(block % 2))
    store(block)


@cache
def _flatten_first_two() -> tuple[Instruction, ...]:
    return _add_rows({6: 0, 7: 1}, {0: 6 * LANES, 1: 7 * LANES})


@cache
def _flatten_middle(tile: int) -> tuple[Instruction, ...]:
    return _add_rows({6: 1 - tile, 7: tile}, {tile: 7 * LANES})


@cache
def _flatten_last_two() -> tuple[Instruction, ...]:
    """Algorithm 4.5, with zeros in register 0."""
    return _add_rows({6: 1, 7: 0}, {0: 7 * LANES, 1: 8 * LANES}, fresh=1)


def _flatten_only() -> tuple[Instruction, ...]:
    """Algorithm 4.1, with zeros in registers 5 and 7."""
    return _add_rows({6: 0}, {0: 6 * LANES, 1: 7 * LANES}, fresh=1)


def _merge(n: int, operation: Operation) -> tuple[Instruction, ...]:
    """Algorithm 4.8, with zeros in register 0: what is shifted past coefficient n − 1 joins the first block.

    That block must be in row 0 of the tile before the last.
    """
    block, columns = (n - 1) // LANES, (n - 1) % LANES + 1
    tile, p = block % 2, Builder()
    for rows in _ROW_GROUPS:
        reaches_back = rows[-1] > columns
        _extract(p, rows, ({6: max(block - 1, 0) % 2} if reaches_back else {}) | {7: tile})
        _add(p, rows, 1 - tile, 7 * LANES + columns, operation)
    return tuple(p.trace())


def _add_rows(tiles: dict[int, int], sums: dict[int, int], fresh: int | None = None) -> tuple[Instruction, ...]:
    """Extracts each row of the `tiles` (by register), and adds to each of `sums` the window at its lane, less i.

    The sum `fresh` starts from nothing.
    """
    p = Builder()
    for rows in _ROW_GROUPS:
        _extract(p, rows, tiles)
        for z, lane in sums.items():
            _add(p, rows, z, lane, Operation.SUM_ADD, fresh=z == fresh)
    return tuple(p.trace())


def _extract(p: Builder, rows: tuple[int, ...], tiles: dict[int, int]) -> None:
    for to_y, i in enumerate(rows):
        for register, tile in tiles.items():
            p.extrh(REGISTER_BYTES * register, 2 * i + tile, to_y=bool(to_y))


def _add(p: Builder, rows: tuple[int, ...], z: int, lane: int, operation: Operation, *, fresh: bool = False) -> None:
    x, y = 2 * (lane - rows[0]), 2 * (lane - rows[-1])
    if len(rows) == 2:
        p.vecint(operation, z, x, y)
    elif operation is Operation.SUM_ADD:
        p.mac16(z, x, vector=True, drop_y=1, drop_z=fresh)
    else:
        p.vecint(operation, z, x, enable=Pattern.ZERO_Y)
