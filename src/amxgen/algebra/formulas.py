"""Gives products and transforms in plain NumPy, for specifications and claims. Coefficients are on the last axis."""

import numpy as np

from amxgen.algebra.modular.variable import Expression
from amxgen.ir.kernel import Array as Numbers

__all__ = ["centred", "cyclic", "dot", "inverse_ntt", "negacyclic", "ntt", "product", "product_modulo"]


def product(a: Numbers, b: Numbers, wrap: int) -> Numbers:
    """a·b mod xⁿ − wrap. The full product is low + xⁿ·high, and xⁿ = wrap."""
    full = np.pad(np.convolve(a, b), (0, 1))
    low, high = full[: len(a)], full[len(a) :]
    reduced: Numbers = low + wrap * high
    return reduced


def cyclic(a: Numbers, b: Numbers) -> Numbers:
    """a·b mod xⁿ − 1."""
    return product(a, b, wrap=+1)


def negacyclic(a: Numbers, b: Numbers) -> Numbers:
    """a·b mod xⁿ + 1."""
    return product(a, b, wrap=-1)


def dot(a: Numbers, s: Numbers, wrap: int) -> Numbers:
    """Σⱼ a[j]·s[j] mod xⁿ − wrap. If a is a matrix of polynomials, one such sum for each of its rows."""
    if s.ndim != 2 or a.shape[-2:] != s.shape:
        raise ValueError(
            f"dot takes a of shape (L, n) or (M, L, n), and s of shape (L, n), not {a.shape} and {s.shape}"
        )
    if a.ndim == 3:
        return np.stack([dot(row, s, wrap) for row in a])
    total: Numbers = np.stack([product(a[j], s[j], wrap) for j in range(len(s))]).sum(axis=0)
    return total


def centred(a: Numbers, q: int) -> Numbers:
    """The residues from −(q − 1)/2 to (q − 1)/2, for an odd q."""
    residues: Numbers = (a + q // 2) % q - q // 2
    return residues


def product_modulo(a: Numbers, b: Numbers, polynomial: Expression) -> Numbers:
    """a·b modulo a monic polynomial, such as x**761 - x - 1. Either side may hold a polynomial in each row."""
    if max(a.ndim, b.ndim) > 1:
        many, one = (a, b) if a.ndim > 1 else (b, a)
        return np.stack([product_modulo(row, one, polynomial) for row in many])
    n = polynomial.degree
    if polynomial.terms[n] != 1:
        raise ValueError(f"{polynomial} is not monic")
    full: Numbers = np.convolve(a, b)
    while len(full) > n:  # low + xⁿ·high, where xⁿ is minus the polynomial's other terms
        low, high = full[:n], full[n:]
        parts = [(0, low)] + [(power, -factor * high) for power, factor in polynomial.terms.items() if power < n]
        length = max(power + len(part) for power, part in parts)
        full = np.stack([np.pad(part, (power, length - power - len(part))) for power, part in parts]).sum(axis=0)
    return full


def ntt_points(q: int, root: int) -> list[int]:
    """ζᵢ = root^(2·BitRev(i) + 1) mod q for i below m, where rootᵐ = −1."""
    bits = next((bits for bits in range(q.bit_length()) if pow(root, 1 << bits, q) == q - 1), None)
    if bits is None:
        raise ValueError(f"{root} is no root for a transform modulo {q}: squaring it over and over never gives −1")
    return [pow(root, 2 * int(f"{i:0{bits}b}"[::-1], 2) + 1, q) for i in range(1 << bits)]


def ntt(a: Numbers, q: int, root: int) -> Numbers:
    """The residues of a modulo each xᵈ − ζᵢ in turn, with coefficients from 0 to q − 1. It is FIPS 203's (4.12)."""
    points = ntt_points(q, root)
    return _on_residues(_powers(points, q), a) % q


def inverse_ntt(a: Numbers, q: int, root: int) -> Numbers:
    """The polynomial that has these residues."""
    points = ntt_points(q, root)
    powers = _powers([pow(zeta, -1, q) for zeta in points], q).T
    return _on_residues(powers * pow(len(points), -1, q) % q, a) % q


def _powers(points: list[int], q: int) -> Numbers:
    """The square matrix whose row i is 1, ζᵢ, ζᵢ², ..."""
    columns = [np.ones(len(points), np.int64)]
    while len(columns) < len(points):
        columns.append(columns[-1] * points % q)
    return np.stack(columns, axis=1)


def _on_residues(matrix: Numbers, a: Numbers) -> Numbers:
    """A matrix times each polynomial, taken as a column of pieces of d coefficients."""
    result: Numbers = (matrix @ a.reshape(*a.shape[:-1], len(matrix), -1)).reshape(a.shape)
    return result
