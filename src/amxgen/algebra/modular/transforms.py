"""Computes the number-theoretic transform modulo xⁿ + 1 of many polynomials at once, as two matrix products.

A polynomial is n/32 blocks of 32 coefficients, f = Σᵤ fᵤ·x³²ᵘ. The transform splits xⁿ + 1 in two steps.

1. Into the factors x³² − r[b]. The residue modulo each is Σᵤ r[b]ᵘ·fᵤ, which mixes whole blocks.
2. Each of those into its factors xᵈ − ζ. That mixes the 32 coefficients within a block.

The inverse undoes the second step and then the first. Each step sums in 32 bits, and reduces once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from amxgen.algebra.formulas import centred, ntt_points
from amxgen.algebra.modular.operands import Operand, Pending, as_rows, batches
from amxgen.algebra.modular.reductions import Modulus, R
from amxgen.dsl import Array, Kernel, Tile, i16, i32, outer, u16
from amxgen.dsl.arrays import is_contiguous
from amxgen.dsl.copying import copy
from amxgen.dsl.promises import Within
from amxgen.dsl.recording import integer, mistake
from amxgen.ir.kernel import Array as Numbers

Reduction = Callable[[Array, Tile], None]
"""Stores the reduced rows of a tile."""


def across_blocks(k: Kernel, out: Array, a: Array, weights: Array, reduce: Reduction) -> None:
    """Block b of out[p] = Σᵤ weights[u][b] · block u of a[p]. The weights repeat down a diagonal, for several p."""
    blocks = len(a) * a.shape[1] // 32
    for results, terms in batches(k, 32, out.reshape(blocks, 32), a.reshape(blocks, 32)):
        sums = k.tile(i32, factors=i16)
        for u in k.loop(len(terms)):
            sums += outer(weights[u], terms[u])
        reduce(results, sums)


def within_blocks(k: Kernel, out: Array, a: Array, weights: Array, reduce: Reduction) -> None:
    """out[p][32b + c] = Σⱼ a[p][32b + j] · weights[b][j][c], for up to 32 polynomials p."""
    columns = k.scratch(len(weights), 32, 32, dtype=i16)
    for b in k.loop(len(weights)):
        rows = k.tile(i16, cleared=False)
        for p in k.loop(len(a)):
            rows[p] = a[p, 32 * b : 32 * b + 32]
        for j in k.loop(32):
            columns[b, j] = rows.column(j)
    for b in k.loop(len(weights)):
        sums = k.tile(i32, factors=i16)
        for j in k.loop(32):
            sums += outer(columns[b, j], weights[b, j])
        reduce(out[:, 32 * b : 32 * b + 32], sums)


class Step(NamedTuple):
    multiply: Callable[[Kernel, Array, Array, Array, Reduction], None]
    weights: Numbers  # the last axis but one is summed over


class NTT:
    """Transforms polynomials modulo (q, xⁿ + 1) to their residues, in the bit-reversed order of FIPS 203.

    If `root` has order 2m modulo q, there are m residues of n/m coefficients each. Results are congruent, not reduced.
    """

    def __init__(self, k: Kernel, n: int, q: int, root: int) -> None:
        self._k, self._modulus, self._n = k, Modulus(k, q), integer(n, "a transform's n", 32, 1024)
        try:
            self._points = ntt_points(q, integer(root, "the root", -q, q))
        except ValueError as error:
            raise mistake(str(error)) from None
        if n & n - 1 or not n // 32 <= len(self._points) <= n:
            raise mistake(
                f"a transform takes a power of two as n, and a root whose order is from n/16 to 2n; "
                f"here n is {n}, and {root} has order {2 * len(self._points)} modulo {q}"
            )

    def __call__(self, array: Array, within: Within = None) -> Pending:
        """The transform of a polynomial, or of each row."""
        across, inside = self._weights(+1)
        return self._pending(array, within, Step(across_blocks, across), Step(within_blocks, inside))

    def inverse(self, array: Array, within: Within = None) -> Pending:
        """The inverse transform. It uses each matrix's transpose with inverse roots, divided by the number of terms."""
        q, blocks, (across, inside) = self._modulus.q, self._n // 32, self._weights(-1)
        across, inside = across.T * pow(blocks, -1, q), inside.swapaxes(1, 2) * pow(len(self._points) // blocks, -1, q)
        return self._pending(array, within, Step(within_blocks, inside), Step(across_blocks, across))

    def _weights(self, sign: int) -> tuple[Numbers, Numbers]:
        """Of the two steps, with each root to the power `sign`."""
        q, blocks, d = self._modulus.q, self._n // 32, self._n // len(self._points)
        zetas = np.repeat([pow(zeta, sign, q) for zeta in self._points], d).reshape(blocks, 32).tolist()
        r = [pow(own[0], 32 // d, q) for own in zetas]  # xᵈ = ζ, so x³² = ζ^(32/d)
        across = [[pow(r[b], u, q) for b in range(blocks)] for u in range(blocks)]
        inside = [[[pow(own[c], j // d, q) * (j % d == c % d) for c in range(32)] for j in range(32)] for own in zetas]
        return np.kron(np.identity(32 // blocks, int), across), np.array(inside)

    def _pending(self, array: Array, within: Within, first: Step, second: Step) -> Pending:
        operand, k = Operand.of(array, self._n, within), self._k

        def store(out: Array) -> None:
            if out.dtype is not i16:
                raise mistake(f"a transform goes to an array of i16, not of {out.dtype}")
            a, magnitude = self._prepared(operand, first)
            reductions = self._plan(magnitude, first, second)
            halfway = k.scratch(min(len(out), 32), self._n, dtype=i16)
            for results, polynomials in batches(k, 32, out, a):
                first.multiply(k, halfway[: len(results)], polynomials, *reductions[0])
                second.multiply(k, results, halfway[: len(results)], *reductions[1])

        return Pending(k, [array], store)

    def _prepared(self, operand: Operand, first: Step) -> tuple[Array, int]:
        """Contiguous rows, and their magnitude. They are reduced first if the first step's sums could overflow."""
        largest = _largest_sum(operand.magnitude, centred(first.weights, self._modulus.q))
        if largest > i32.highest or (operand.array.dtype is u16 and operand.magnitude > i16.highest):
            operand = operand.reduced(self._k, self._modulus)
        if not is_contiguous(rows := as_rows(operand.widened(self._k, i16))):
            scattered, rows = rows, self._k.scratch(*rows.shape, dtype=i16)
            copy(self._k, rows, scattered)
        return rows, operand.magnitude

    def _plan(self, magnitude: int, first: Step, second: Step) -> list[tuple[Array, Reduction]]:
        """Each step's weights and reduction. Montgomery's is the cheaper, but Barrett's leaves more room."""
        q = self._modulus.q
        halfway = self._montgomery_bound(magnitude, first)
        if halfway is None or self._montgomery_bound(halfway, second) is None:
            planned, halfway = self._by_barrett(magnitude, first), q // 2
        else:
            planned = self._by_montgomery(first)
        fits = self._montgomery_bound(halfway, second) is not None
        return [planned, self._by_montgomery(second) if fits else self._by_barrett(halfway, second)]

    def _montgomery_bound(self, magnitude: int, step: Step) -> int | None:
        """Of the step's results, or None if its sums may overflow."""
        largest = _largest_sum(magnitude, self._modulus.scaled(step.weights)) + (R // 2 + 256) * self._modulus.q
        return largest // R + 1 if largest <= i32.highest else None

    def _by_montgomery(self, step: Step) -> tuple[Array, Reduction]:
        return self._k.table(self._modulus.scaled(step.weights), i16), self._modulus.montgomery_rows

    def _by_barrett(self, magnitude: int, step: Step) -> tuple[Array, Reduction]:
        weights = centred(step.weights, self._modulus.q)
        if (largest := _largest_sum(magnitude, weights)) > i32.highest:
            raise mistake(
                f"the modulus is too large for this transform: even with coefficients of only {magnitude:,}, "
                f"a 32-bit sum reaches {largest:,}"
            )

        def reduce(out: Array, sums: Tile) -> None:
            for r in self._k.loop(len(out)):
                out[r] = self._modulus.barrett_row(sums, r, largest)

        return self._k.table(weights, i16), reduce


def _largest_sum(magnitude: int, weights: Numbers) -> int:
    return magnitude * int(abs(weights).sum(axis=-2).max())
