"""Polynomials and matrices modulo 2¹⁶, written in the DSL.

These names, and their methods in docs/algebra.md, are public.
"""

from amxgen.algebra import formulas
from amxgen.algebra.matrices.matrix import Matrix, matrix, multiply
from amxgen.algebra.polynomials.coefficients import Coefficients
from amxgen.algebra.polynomials.rings import Polynomials, Ring
from amxgen.algebra.polynomials.toeplitz import Toeplitz, from_diagonals, toeplitz

__all__ = [
    "Coefficients",
    "Matrix",
    "Polynomials",
    "Ring",
    "Toeplitz",
    "formulas",
    "from_diagonals",
    "matrix",
    "multiply",
    "toeplitz",
]
