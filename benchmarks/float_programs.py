"""Compares the M1's model with floating-point programs that others timed. Run `python benchmarks/float_programs.py`.

Each program is rebuilt from what is published about it, in the plainest order. Accelerate's code is not published, so
its rows show only that a program with the same work takes about as long. The figures are from the projects
github.com/dbhan08/inferc (an M1) and github.com/jumbojets/exo-apple-amx (an M1 Max), in cycles at 2.88 GHz.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from amxgen.isa import FORMS, Builder, Trace
from amxgen.isa.forms.extracts import BASIC_LANE_TYPE
from amxgen.models import M1, simulate

SGEMM_CYCLES = {64: 2_160, 128: 11_400, 256: 82_800, 512: 576_000}
THIN_SGEMM_CYCLES = 39_100
EXO_GIGAFLOPS, EXO_DEPTH = 2485.5, 16_384


class Row(NamedTuple):
    name: str
    measured: float
    trace: Trace


def sgemm(m: int, p: int, n: int) -> Trace:
    """c[m][n] = a[m][p] · b[p][n] in f32. Memory holds a, b, c, and then room for a band of a, transposed.

    The four tiles of Z make a block of c, of 32 × 32, or of 16 × 64 if a has only 16 rows.
    """
    code, down = Builder(), min(m, 32) // 16
    across = 4 // down
    b, c, band = 4 * m * p, 4 * (m + n) * p, 4 * ((m + n) * p + m * n)
    for top in range(0, m, 16 * down):
        for number, (left, half) in enumerate(product(range(0, p, 16), range(down))):
            tile = number % 4
            for r in range(16):
                code.ldz(4 * r + tile, 4 * ((top + 16 * half + r) * p + left))
            for column in range(16):
                code.extrv(64 * column, 4 * column + tile, lane_type=BASIC_LANE_TYPE[4])
                code.sty(column % 8, band + 64 * (down * (left + column) + half))
        for left in range(0, n, 16 * across):
            for k in range(p):
                code.ldy(0, band + 64 * down * k, down)
                for j in range(0, across, 2):
                    code.ldx(j, b + 4 * (k * n + left + 16 * j), 2)
                for i, j in product(range(down), range(across)):
                    code.emit(FORMS["fma32"], z=across * i + j, x=64 * j, y=64 * i, drop_z=k == 0)
            for i, r, j in product(range(down), range(16), range(0, across, 2)):
                code.stz(4 * r + across * i + j, c + 4 * ((top + 16 * i + r) * n + left + 16 * j), 2)
    return code.trace()


def exo_product(depth: int) -> Trace:
    """c[64][32] += aᵀ · b in f16, with three loads of one register for every two outer products."""
    code, b, c = Builder(), 128 * depth, 192 * depth
    rows = [(2 * r + half, c + 64 * (32 * half + r)) for r in range(32) for half in range(2)]
    for row, address in rows:
        code.ldz(row, address)
    for k in range(depth):
        code.ldx(k % 8, b + 64 * k)
        for half in range(2):
            register = 4 * half + k % 4
            code.ldy(register, 128 * k + 64 * half)
            code.emit(FORMS["fma16"], z=half, x=64 * (k % 8), y=64 * register)
    for row, address in rows:
        code.stz(row, address)
    return code.trace()


def rows() -> Iterator[Row]:
    for n, cycles in SGEMM_CYCLES.items():
        yield Row(f"Accelerate's sgemm, n = {n}", cycles, sgemm(n, n, n))
    yield Row("Accelerate's sgemm, 16 × 768 × 768", THIN_SGEMM_CYCLES, sgemm(16, 768, 768))
    yield Row("Exo's f16 product", 2 * 64 * 32 * EXO_DEPTH * 2.88 / EXO_GIGAFLOPS, exo_product(EXO_DEPTH))


if __name__ == "__main__":
    print(f"{'':<36}{'work':>10}{'measured':>10}{'modelled':>10}{'error':>8}")
    for name, measured, trace in rows():
        cycles, work = simulate(trace, M1), trace.work(M1.generation)
        print(f"{name:<36}{work:>10,}{measured:>10,.0f}{cycles:>10,.0f}{cycles / measured - 1:>+8.1%}")
