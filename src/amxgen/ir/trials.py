"""Makes the random and extreme inputs that a kernel is tested on, each with the result that it must give."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from amxgen.ir.interpreter import interpret
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.storage import Buffer
from amxgen.ir.wrong_elements import departure_from_specification
from amxgen.isa import ElementType, floats

_ANY_BITS = ("random", "mixed extreme", "all-ones", "sign-bit", "all-but-sign-bit", "zero")
_IN_RANGE = ("random", "mixed extreme", "lowest or highest", "lowest", "highest", "opposite extreme", "smallest")
FLOAT_INPUTS = ("random", "random with a few NaN and infinite", "mixed extreme", "subnormal", "signed zero")


@dataclass(frozen=True)
class Trial:
    name: str
    inputs: dict[str, Array]
    expected: dict[str, Array]


def trials(kernel: Kernel) -> Iterator[Trial]:
    """The same legal inputs on every call. The first is random, and so the likeliest to show a mistake."""
    random, ranged = np.random.default_rng(0), any(buffer.limits for buffer in kernel.inputs)
    for name in FLOAT_INPUTS if kernel.has_floats else _IN_RANGE if ranged else _ANY_BITS:
        inputs = {}
        for number, buffer in enumerate(kernel.inputs):
            if buffer.dtype.is_float:
                inputs[buffer.name] = float_contents(name, buffer.dtype, buffer.shape, random, leading=not number)
            elif name == "random" or (kernel.has_floats and name != "mixed extreme"):
                inputs[buffer.name] = random_contents(buffer, random)
            else:
                pool = _in_range(name, buffer, number) if ranged else _any_bits(name, buffer)
                inputs[buffer.name] = random.choice(np.array(pool).astype(buffer.dtype.numpy), buffer.shape)
        yield Trial(name, inputs, kernel.expected(inputs))


def whole_numbers(kernel: Kernel) -> dict[str, Array]:
    """Inputs on which floating point rounds little or not at all. Long sums get more zeros, to keep them small."""
    for share in 1, 1 / 4, 1 / 16, 1 / 64, 1 / 256:
        inputs = _sparse(kernel, share)
        results = kernel.specified(inputs)
        largest = max((np.abs(results[out.name]).max() for out in kernel.outputs if out.dtype.is_float), default=0)
        if not largest > 2**kernel.coarsest_float.fraction_bits:
            break
    return inputs


def _sparse(kernel: Kernel, share: float) -> dict[str, Array]:
    random = np.random.default_rng(0)
    return {
        one.name: floats.encoded(random.integers(-3, 4, one.shape) * (random.random(one.shape) < share), one.dtype)
        if one.dtype.is_float
        else random_contents(one, random)
        for one in kernel.inputs
    }


def fault_over_reals(kernel: Kernel) -> str | None:
    """Checks a floating-point clean kernel against its claims and its specification, and says what is wrong.

    The trials cannot show this, since they compare generated code only with the clean kernel.
    """
    inputs = whole_numbers(kernel)
    run = interpret(kernel, inputs, float_claims=True)
    if run.false_claim:
        return str(run.false_claim)
    departure = departure_from_specification(kernel, inputs, run.outputs)
    advice = "; if rounding to 16 bits is to blame, sum in f32" * (kernel.coarsest_float.width == 2)
    return departure and f"{departure}; the clean source of {kernel.name} disagrees with its specification{advice}"


def float_contents(
    name: str, dtype: ElementType, shape: tuple[int, ...], random: np.random.Generator, *, leading: bool = True
) -> Array:
    """The bits of an array of floats, for one of the FLOAT_INPUTS.

    One NaN hides every other error in its sum, and the product of two subnormals is zero. So special values are rare,
    and only the `leading` input is subnormal throughout.
    """
    sign, normal = 1 << dtype.bits - 1, 1 << dtype.fraction_bits
    infinity, quiet, one = sign - normal, floats.default_nan(dtype), int(floats.encoded(1, dtype))
    signs = random.integers(2, size=shape, dtype=dtype.numpy) * dtype.numpy.type(sign)
    contents = floats.encoded(random.normal(size=shape) * 2.0 ** random.integers(-2, 2, shape), dtype)

    def drawn(*pool: int) -> Array:
        return random.choice(np.array(pool, dtype.numpy), shape)

    if name == "random with a few NaN and infinite":
        rare = [quiet, infinity, sign | infinity, sign | infinity + 1, quiet + 5][: contents.size]
        contents.flat[random.choice(contents.size, len(rare), replace=False)] = rare
    elif name == "mixed extreme":
        contents = signs | drawn(
            0, 1, normal - 1, normal, one, one + 1, infinity - 1, infinity, infinity + 1, quiet + 5
        )
    elif name == "subnormal":
        tiny = signs | random.integers(1, normal, shape, dtype.numpy)
        contents = np.where(random.random(shape) < (1 if leading else 0.25), tiny, contents)
    elif name == "signed zero":
        contents = signs | (drawn(0) if leading else drawn(0, one))
    return contents


def random_contents(buffer: Buffer, random: np.random.Generator) -> Array:
    if buffer.dtype.is_float:
        return float_contents("random", buffer.dtype, buffer.shape, random)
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
