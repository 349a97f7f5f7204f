"""Reduces vectors of i16, and the 32-bit sums in a tile, modulo an odd q by Barrett's and Montgomery's methods."""

from collections.abc import Sequence
from fractions import Fraction
from math import ceil
from numbers import Integral

import numpy as np
from numpy.typing import ArrayLike

from amxgen.algebra.formulas import centred
from amxgen.dsl import Array, Index, Kernel, Tile, Vector, i16, i32, u16, wide_product
from amxgen.dsl.naming import type_name
from amxgen.dsl.recording import integer, mistake
from amxgen.dsl.tiles import WideProduct, WideRow
from amxgen.ir.kernel import Array as Numbers

R = 1 << 16  # Montgomery's radix
_SUMS = "k.tile(i32, factors=i16)"


class Modulus:
    """Reductions modulo an odd q below 2¹⁵, prime or not. A centred residue is from −(q − 1)/2 to (q − 1)/2."""

    def __init__(self, k: Kernel, q: int) -> None:
        if not isinstance(k, Kernel):
            raise mistake("a modulus takes k first, as in Modulus(k, 3329)")
        self._k, self.q = k, integer(q, "a modulus in 16-bit lanes", 3, i16.highest)
        if q % 2 == 0:
            raise mistake(f"these reductions take an odd modulus, not {q}; for a power of two, give the output bits=")
        self._inverse = (pow(self.q, -1, R) + R // 2) % R - R // 2

    def barrett(self, v: Vector) -> Vector:
        """The centred residue of v: v − round(v / q)·q."""
        return _signed(v) - self._quotient(v, -i16.lowest) * self.q

    def canonical(self, v: Vector) -> Vector:
        """The residue of v from 0 to q − 1."""
        r = self.barrett(v)
        return r + (r < 0) * self.q

    def montgomery(self, a: Vector, b: Vector) -> Vector:
        """Returns a vector congruent to a·b / 2¹⁶, and at most |a·b| / 2¹⁶ + q/2 + 1 in magnitude."""
        m = _signed(a) * _signed(b) * self._inverse  # a·b − m·q ends in 16 zero bits, so the low halves cancel
        return a.times(b, shift=16) - m.times(self.q, shift=16)

    def times(self, v: Vector, factors: int | Sequence[int]) -> Vector:
        """Multiplies v modulo q by a number, or by one for each lane. The result is at most 3q/4 + 1 in magnitude."""
        if isinstance(factors, Vector | Index):
            advice = "for constants that follow a loop, write montgomery(v, k.table(mod.scaled(W), i16)[j])"
            raise mistake(f"times takes numbers; {advice}")
        w = self.scaled([factors] * i16.lanes if isinstance(factors, int | Integral) else factors)
        m = _signed(v) * self._k.constant(list((w * self._inverse).astype(np.int16)), i16)
        return v.times(self._k.constant(list(w), i16), shift=16) - m.times(self.q, shift=16)

    def scaled(self, constants: ArrayLike) -> Numbers:
        """Multiplies constants by 2¹⁶ modulo q, to make up for the 2¹⁶ that `montgomery` divides by."""
        return centred(np.asarray(np.asarray(constants, object) % self.q, np.int64) * R, self.q)

    def montgomery_rows(self, out: Array, sums: Tile) -> None:
        """out[r] is congruent to row r / 2¹⁶, and at most |row r| / 2¹⁶ + 0.51·q + 1 in magnitude. It uses up the tile.

        It adds to each sum the multiple of q that clears its low 16 bits, so 2¹⁵·q more must still fit in 32 bits.
        """
        _check_sums(sums)
        if not isinstance(out, Array) or out.shape[1:] != (32,) or len(out) > 32 or out.dtype is not i16:
            raise mistake("the reduced rows go to an array of i16 with 32 columns and up to 32 rows")
        if self.q % 256 == 1:  # then a byte at a time is cheaper, since 64 fit in a vector and none needs 1/q
            sums -= sums.low_bytes() * self.q
            sums.shift(8)
            sums -= sums.low_bytes() * self.q
            for r in self._k.loop(len(out)):
                out[r] = sums.narrow(r, i16, shift=8)
            return
        for r in self._k.loop(len(out)):
            row = WideRow(sums, r)
            row -= wide_product(row.narrow(i16) * self._inverse, self.q)
            out[r] = row.narrow(i16, shift=16)

    def barrett_row(self, sums: Tile, r: Index | int, within: int = 1 << 31) -> Vector:
        """The centred residues of row r, whose sums are at most `within` in magnitude. The row is left reduced."""
        _check_sums(sums)
        row = WideRow(sums, r)
        within = self._shrink(row, integer(within, "the sums' magnitude", 0, 1 << 31), i16.highest)
        row -= wide_product(self._quotient(row.narrow(i16), within), self.q)
        return row.narrow(i16)

    def _quotient(self, v: Vector, within: int) -> Vector:
        """round(v / q), exactly. The error of the reciprocal is too small to pass 1/2q, the least distance to a tie."""
        precision = 15 if within <= 1 << 14 else 16  # a signed reciprocal saves an instruction
        return self._times_fraction(v, Fraction(1, self.q), precision)[0]

    def _shrink(self, row: WideRow, within: int, wanted: int) -> int:
        """Subtracts multiples of q, estimated from the top bits, until the row is within `wanted`. Gives its bound."""
        largest = u16.highest // self.q * self.q
        while within > wanted:
            step = self.q if within < self.q * 16_000 else largest  # so that twice the quotient fits in 16 bits
            dropped = min(within.bit_length() - 15, 16)
            top = row.narrow(i16, shift=dropped)
            if within < step * 16_000:
                quotient, ratio = self._times_fraction(top, Fraction(1 << dropped, step), 15)
                rounding = step // 2 + 1
            else:
                quotient, ratio, rounding = top, Fraction(1), 0
            row -= wide_product(quotient, self._k.constant(step, u16))
            within = ceil(within * abs(1 - step * ratio / (1 << dropped)) + step * ratio + rounding)
        return within

    def _times_fraction(self, v: Vector, fraction: Fraction, precision: int) -> tuple[Vector, Fraction]:
        """round(v · m / 2ˢ) and m / 2ˢ, which is the nearest to the fraction for an m of that many bits."""
        s = max(s for s in range(33) if round(fraction * 2**s) < 1 << precision)
        m = round(fraction * 2**s)
        factor = self._k.constant(m, i16 if m <= i16.highest else u16)
        return v.times(factor, shift=s - 1).rounded(1), Fraction(m, 2**s)


def _signed(v: Vector) -> Vector:
    if isinstance(v, WideProduct):
        raise mistake(f"a reduction takes a vector of i16, not a wide product; {_USE_A_TILE}")
    if not isinstance(v, Vector):
        raise mistake(f"a reduction takes a vector of i16, not {type_name(v)}")
    if v.dtype is not i16:
        advice = "declare the arrays with dtype=i16" if v.dtype.width < 4 or v.dtype.is_float else _USE_A_TILE
        raise mistake(f"a reduction takes a vector of i16, not one of {v.dtype}; {advice}")
    return v


def _check_sums(sums: Tile) -> None:
    if not isinstance(sums, Tile) or sums._tile.dtype is not i32 or sums.shape != (32, 32):
        advice = f", not an accumulator or one row; {_USE_A_TILE}" * isinstance(sums, WideRow)
        raise mistake(f"a reduction takes the rows of a tile made by {_SUMS}{advice}")


_USE_A_TILE = f"make t = {_SUMS}, sum with t[r] += wide_product(a, b), and reduce with mod.barrett_row(t, r)"
