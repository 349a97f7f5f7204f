"""Computes ring arithmetic straight from the definitions, sharing no code with amxgen's own formulas."""

import numpy as np


def extended(a, wrap, t):
    """a[t] at any indices, where a[t + n] = wrap·a[t]."""
    turns, place = np.divmod(np.asarray(t), a.shape[-1])
    return a[..., place] * wrap ** np.abs(turns)


def times(a, b, wrap):
    """c[t] = Σⱼ a[t − j]·b[j]."""
    t = np.arange(len(a))
    return extended(a, wrap, t[:, None] - t) @ b


def inner(a, b, wrap):
    return sum(times(x, y, wrap) for x, y in zip(a, b, strict=True))
