"""The rates of single instructions that Peter Cawley measured on an M1 Max (github.com/corsix/amx), beside a model's.

Each figure is for a loop of one mac16 form that adds to some number of independent accumulators.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from amxgen.isa import Builder
from amxgen.models.model import Model
from amxgen.models.simulator import simulate

MEASURED_ON = "m1"
_GIGAHERTZ = 2.88
_BYTES = {"x_bytes": 1, "y_bytes": 1}


class _Loop(NamedTuple):
    is_vector: bool
    fields: Mapping[str, int]
    giga_operations: tuple[float, ...]
    """In a second, with 1, 2, 3, ... accumulators. A multiply-add counts as two."""


_LOOPS = {
    "outer product of bytes": _Loop(False, _BYTES, (1450.7, 2964.4)),
    "outer product": _Loop(False, {}, (1459.3, 1467.4)),
    "wide outer product of bytes": _Loop(False, {**_BYTES, "wide": 1}, (1476.7,)),
    "wide outer product": _Loop(False, {"wide": 1}, (1454.4,)),
    "vector product of bytes": _Loop(True, _BYTES, (45.6, 91.4, 138.3, 180.4, 231.0, 278.0, 318.5, 369.8)),
    "vector product": _Loop(True, {}, (46.0, 92.5, 137.7, 185.5, 173.9, 185.2, 185.6, 185.1)),
}


class Rate(NamedTuple):
    """Cycles for one instruction into each accumulator."""

    instruction: str
    accumulators: int
    measured: float
    modelled: float

    @property
    def error(self) -> float:
        return self.modelled / self.measured - 1


def rates(model: Model) -> Iterator[Rate]:
    for name, (is_vector, fields, figures) in _LOOPS.items():
        for accumulators, giga_operations in enumerate(figures, 1):
            loop = Builder()
            for z in range(accumulators):
                loop.mac16(z, vector=is_vector, **fields)
            operations = 2 * accumulators * (32 if is_vector else 32 * 32)
            yield Rate(name, accumulators, operations * _GIGAHERTZ / giga_operations, simulate(loop.trace(), model))
