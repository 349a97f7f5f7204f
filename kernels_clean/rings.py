"""The rings of NTRU and Saber in plain NumPy: what their kernels are held to."""

import numpy as np

from amxgen.ir.kernel import Array

SABER_N = 256


def halves(a: Array, b: Array) -> tuple[Array, Array]:
    """a·b = low + xⁿ·high."""
    full = np.pad(np.convolve(a, b), (0, 1))
    return full[: len(a)], full[len(a) :]


def cyclic(a: Array, b: Array) -> Array:
    """a·b mod xⁿ − 1."""
    low, high = halves(a, b)
    return low + high


def negacyclic(a: Array, b: Array) -> Array:
    """a·b mod xⁿ + 1."""
    low, high = halves(a, b)
    return low - high


def inner(b: Array, s: Array) -> Array:
    """Σⱼ b[j]·s[j] mod xⁿ + 1."""
    total: Array = np.stack([negacyclic(b[j], s[j]) for j in range(len(s))]).sum(axis=0)
    return total


def rounded_matvec(a: Array, s: Array) -> Array:
    """(Σⱼ a[i][j]·s[j] + 4) >> 3 for each i."""
    rounded: Array = (np.stack([inner(a[i], s) for i in range(len(a))]) + 4) >> 3
    return rounded
