"""Ring products in plain NumPy, for specifications and claims. The last axis holds a polynomial's coefficients."""

import numpy as np

from amxgen.ir.kernel import Array as Numbers

__all__ = ["cyclic", "dot", "negacyclic", "product"]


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
