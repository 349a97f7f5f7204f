"""Polynomials and matrices modulo 2¹⁶, and polynomials modulo an odd number, written in the DSL.

These names, and their methods in docs/algebra.md and docs/modular.md, are public.
"""

from amxgen.algebra import formulas
from amxgen.algebra.matrices.matrix import Matrix, matrix, multiply
from amxgen.algebra.modular.quotients import QuotientRing
from amxgen.algebra.modular.reductions import Modulus
from amxgen.algebra.modular.transforms import NTT
from amxgen.algebra.modular.variable import x
from amxgen.algebra.polynomials.coefficients import Coefficients
from amxgen.algebra.polynomials.rings import Polynomials, Ring
from amxgen.algebra.polynomials.toeplitz import Toeplitz, from_diagonals, toeplitz

__all__ = [
    "NTT",
    "Coefficients",
    "Matrix",
    "Modulus",
    "Polynomials",
    "QuotientRing",
    "Ring",
    "Toeplitz",
    "formulas",
    "from_diagonals",
    "matrix",
    "multiply",
    "toeplitz",
    "x",
]
