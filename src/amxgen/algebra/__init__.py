"""Lets a kernel write products of polynomials and matrices as formulas.

`Ring` and `Matrix` compute modulo 2¹⁶. `QuotientRing`, `Modulus` and `NTT` compute modulo an odd number, and
`FloatMatrix` in floating point. `formulas` has the same operations in NumPy, for specifications.

These names, and their methods in docs/algebra.md, docs/modular.md and docs/floating-point.md, are public.
"""

from amxgen.algebra import formulas
from amxgen.algebra.floats.matrix import FloatMatrix
from amxgen.algebra.matrices.matrix import Matrix, multiply
from amxgen.algebra.modular.quotients import QuotientRing
from amxgen.algebra.modular.reductions import Modulus
from amxgen.algebra.modular.transforms import NTT
from amxgen.algebra.modular.variable import x
from amxgen.algebra.polynomials.coefficients import Coefficients
from amxgen.algebra.polynomials.rings import Polynomials, Ring
from amxgen.algebra.polynomials.toeplitz import Toeplitz, from_diagonals, toeplitz
from amxgen.algebra.wrapping import matrix

__all__ = [
    "NTT",
    "Coefficients",
    "FloatMatrix",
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
