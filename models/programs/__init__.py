"""Rebuilds the programs that others have measured on real chips, instruction by instruction."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from amxgen.errors import InputError, unknown_name
from amxgen.isa import Generation
from amxgen.models.programs import frodo, karatsuba, polynomial, saber
from amxgen.models.programs.program import Program, ProgramBuilder

__all__ = ["FAMILIES", "Program", "build_program", "check_program"]


class Family(NamedTuple):
    build: Callable[..., Program]
    sizes: Sequence[int]
    by_generation: bool = False
    """Whether later chips ran other instructions, so that `build` takes the generation too."""


def _latency_loop(_size: int) -> Program:
    """One iteration, in which each instruction feeds the next."""
    p = ProgramBuilder()
    p.extrh(0, 0)
    p.extrv(0, 0)
    p.mac16(0)
    return p.program()


_FRODO_SIZES = tuple(frodo.ERROR_TABLES)
FAMILIES: Mapping[str, Family] = {
    "cyclic_mul": Family(polynomial.cyclic_mul, range(1, 16385)),
    "full_mul": Family(polynomial.full_mul, range(1, 16385)),
    "karatsuba": Family(karatsuba.karatsuba, range(128, 16385, 32), by_generation=True),
    "saber_matvec": Family(saber.saber_matvec, range(2, 5), by_generation=True),
    "saber_matvec_lazy": Family(polynomial.saber_matvec_lazy, range(2, 5)),
    "frodo_as": Family(frodo.frodo_as, _FRODO_SIZES, by_generation=True),
    "frodo_sa": Family(frodo.frodo_sa, _FRODO_SIZES),
    "frodo_sample": Family(frodo.frodo_sample, _FRODO_SIZES, by_generation=True),
    "latency_loop": Family(_latency_loop, (1,)),
}


def check_program(name: str, size: int) -> None:
    if name not in FAMILIES:
        raise unknown_name("program", name, FAMILIES)
    sizes = FAMILIES[name].sizes
    if size not in sizes:
        if isinstance(sizes, range):
            allowed = f"{sizes[0]} to {sizes[-1]}" + f" in steps of {sizes.step}" * (sizes.step > 1)
        else:
            allowed = ", ".join(map(str, sizes))
        raise InputError(f"{name} has no size {size}; its sizes are {allowed}")


def build_program(name: str, size: int, generation: Generation) -> Program:
    check_program(name, size)
    family = FAMILIES[name]
    return family.build(size, generation) if family.by_generation else family.build(size)
