"""The random and extreme inputs that a kernel is tested on, each with what the specification makes of it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.storage import Buffer


@dataclass(frozen=True)
class Trial:
    name: str
    inputs: dict[str, Array]
    expected: dict[str, Array]


def trials(kernel: Kernel) -> Iterator[Trial]:
    """The same every time. The first is random, and so the likeliest to show a mistake."""
    random = np.random.default_rng(0)
    for name in ("random", "mixed extreme", "all-ones", "sign-bit", "all-but-sign-bit", "zero"):
        inputs = {buffer.name: _values(name, buffer, random) for buffer in kernel.inputs}
        yield Trial(name, inputs, kernel.expected(inputs))


def _values(name: str, buffer: Buffer, random: np.random.Generator) -> Array:
    sign = 1 << buffer.dtype.bits - 1
    extremes = {"all-ones": -1, "sign-bit": sign, "all-but-sign-bit": sign - 1, "zero": 0}
    if name == "random":
        return np.frombuffer(random.bytes(buffer.size), buffer.dtype.numpy).reshape(buffer.shape)
    pool = [extremes[name]] if name in extremes else [*extremes.values(), 1]
    return random.choice(np.array(pool).astype(buffer.dtype.numpy), buffer.shape)
