"""The random and extreme inputs that a kernel is tested on, each with what the specification makes of it."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.storage import Buffer

_ANY_BITS = ("random", "mixed extreme", "all-ones", "sign-bit", "all-but-sign-bit", "zero")
_IN_RANGE = ("random", "mixed extreme", "lowest or highest", "lowest", "highest", "opposite extreme", "smallest")


@dataclass(frozen=True)
class Trial:
    name: str
    inputs: dict[str, Array]
    expected: dict[str, Array]


def trials(kernel: Kernel) -> Iterator[Trial]:
    """The same every time, and all legal. The first is random, and so the likeliest to show a mistake."""
    random, ranged = np.random.default_rng(0), any(buffer.limits for buffer in kernel.inputs)
    for name in _IN_RANGE if ranged else _ANY_BITS:
        inputs = {}
        for number, buffer in enumerate(kernel.inputs):
            if name == "random":
                inputs[buffer.name] = random_contents(buffer, random)
            else:
                pool = _in_range(name, buffer, number) if ranged else _any_bits(name, buffer)
                inputs[buffer.name] = random.choice(np.array(pool).astype(buffer.dtype.numpy), buffer.shape)
        yield Trial(name, inputs, kernel.expected(inputs))


def random_contents(buffer: Buffer, random: np.random.Generator) -> Array:
    if buffer.limits:
        return random.integers(buffer.limits.low, buffer.limits.high + 1, buffer.shape).astype(buffer.dtype.numpy)
    return np.frombuffer(random.bytes(buffer.size), buffer.dtype.numpy).reshape(buffer.shape)


def _any_bits(name: str, buffer: Buffer) -> list[int]:
    sign = 1 << buffer.dtype.bits - 1
    extremes = {"all-ones": -1, "sign-bit": sign, "all-but-sign-bit": sign - 1, "zero": 0}
    return [extremes[name]] if name in extremes else [*extremes.values(), 1]


def _in_range(name: str, buffer: Buffer, number: int) -> list[int]:
    low, high = ends = buffer.legal
    pools = {
        "mixed extreme": [low, low + 1, -1, 0, 1, high - 1, high],
        "lowest or highest": [low, high],
        "lowest": [low],
        "highest": [high],
        "opposite extreme": [ends[number % 2]],
        "smallest": [0],
    }
    return [min(max(value, low), high) for value in pools[name]]
