"""Compares a model with the instruction rates that Peter Cawley measured on an M1 Max (github.com/corsix/amx).

Each figure is for a loop of one form that adds to some number of independent accumulators.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from amxgen.isa import FLOAT_WIDTHS, FORMS, Builder
from amxgen.isa.elements import ElementType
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

# By form, and the types of factors and of sums: giga-operations a second, again with 1, 2, 3, ... accumulators.
_FLOAT_LOOPS = {
    ("fma16", "f16", "f16"): "1453.0 2958.9",
    ("fma16", "f16", "f32"): "1459.7",
    ("fma32", "f32", "f32"): "367.6 736.4 1108.4 1475.0",
    ("fma64", "f64", "f64"): "92.1 183.6 275.6 369.1 368.4 368.6 368.4 369.2",
    ("fma16_vector", "f16", "f16"): (
        "45.8 90.6 138.8 184.7 230.9 271.3 322.7 366.7 342.6 362.7 358.3 361.7 368.3 367.6 360.2 370.6"
    ),
    ("fma32_vector", "f32", "f32"): (
        "23.0 46.3 68.7 92.5 114.9 134.3 161.3 183.1 170.6 180.7 185.0 183.2 184.1 184.3 181.8 183.0"
    ),
    ("fma64_vector", "f64", "f64"): "11.5 23.2 34.7 45.8 57.5 69.2 80.9 91.7 85.3 91.2 92.1 92.5 92.3 92.7 92.6 92.2",
    ("matfp", "f16", "f16"): "1444.6 2944.7",
    ("matfp", "f16", "f32"): "1466.1",
    ("matfp", "f32", "f32"): "367.0 735.4 1095.0 1478.4",
    ("matfp", "f64", "f64"): "91.6 184.7 276.2 364.6 368.3 369.5 369.1 369.6",
    ("vecfp", "f16", "f16"): (
        "45.4 90.0 135.2 183.7 230.2 272.3 321.9 369.5 339.9 362.0 361.1 359.3 370.4 365.9 364.8 369.1"
    ),
    ("vecfp", "f16", "f32"): (
        "44.6 91.4 137.9 184.1 171.7 184.6 182.0 178.9 185.1 178.1 182.2 179.0 184.2 184.6 182.7 182.0"
    ),
    ("vecfp", "f32", "f32"): (
        "22.8 45.9 68.8 91.6 113.9 138.4 156.8 184.6 172.3 180.5 176.7 181.7 180.7 183.2 185.1 184.5"
    ),
    ("vecfp", "f64", "f64"): "11.5 23.1 34.6 46.2 57.7 68.8 80.7 92.4 85.2 91.1 91.7 91.7 92.4 92.7 92.0 92.3",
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
    """The rates of the integer instructions."""
    for name, (is_vector, fields, figures) in _LOOPS.items():
        for accumulators, giga_operations in enumerate(figures, 1):
            loop = Builder()
            for z in range(accumulators):
                loop.mac16(z, vector=is_vector, **fields)
            operations = 2 * accumulators * (32 if is_vector else 32 * 32)
            yield Rate(name, accumulators, operations * _GIGAHERTZ / giga_operations, simulate(loop.trace(), model))


def float_rates(model: Model) -> Iterator[Rate]:
    for (name, *types), figures in _FLOAT_LOOPS.items():
        form, (factors, sums) = FORMS[name], (ElementType[one] for one in types)
        fields = {"widths": FLOAT_WIDTHS[factors, sums], "wide": int(factors is not sums)}
        products = factors.lanes if name == "vecfp" or name.endswith("_vector") else factors.lanes**2
        rows_apart = sums.width // factors.width
        for accumulators, giga_operations in enumerate(map(float, figures.split()), 1):
            loop = Builder()
            for n in range(accumulators):
                loop.emit(form, z=n * rows_apart, **{key: fields[key] for key in fields if key in form.layout})
            measured = 2 * accumulators * products * _GIGAHERTZ / giga_operations
            yield Rate(f"{name} of {factors} into {sums}", accumulators, measured, simulate(loop.trace(), model))
