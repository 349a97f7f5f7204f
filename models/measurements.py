"""Reads cycle counts that others measured on real chips, from `published.csv` or from a user's CSV like it."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from amxgen.csv_file import Row, read_rows
from amxgen.errors import InputError
from amxgen.isa import Generation, Trace
from amxgen.models.programs import FAMILIES, build_program, check_program
from amxgen.models.socs import built_in

MEASURED_BY = "Gazzoni Filho et al."
MACHINES = {"m1": "M1 MacBook Air", "m3": "M3 Max MacBook Pro"}
_TABLE = Path(__file__).with_name("published.csv")
_UNBUILT = "frodo_sa4"
"""Measured, but not described closely enough to rebuild."""
_PROGRAM_OF_KERNEL = {"ntru_mul": "cyclic_mul", "saber_matvec_t": "saber_matvec"}


class Measurement(NamedTuple):
    soc: str
    program: str
    size: int
    cycles: float


class Published(NamedTuple):
    cycles: int
    measured_by: str
    machine: str


def read_measurements(path: Path | None = None) -> list[Measurement]:
    """The rows of a CSV with the columns soc, program, size and cycles. By default, the table kept here."""
    if path is None:
        return [row for row in _table() if row.program != _UNBUILT]
    return _read(path, unbuilt=None)


def published(kernel: str, soc: str) -> Published | None:
    """The measured cycles of the published implementation of a catalogue kernel, or of its `_paper` form."""
    cycles = next((row.cycles for row in _table() if row[:3] == (soc, *_program_of(kernel))), None)
    return None if cycles is None else Published(round(cycles), MEASURED_BY, MACHINES[soc])


def published_trace(kernel: str, generation: Generation) -> Trace | None:
    """What that implementation executes, without set and clr."""
    name, size = _program_of(kernel)
    known = name in FAMILIES and size in FAMILIES[name].sizes
    return build_program(name, size, generation).trace if known else None


def _program_of(kernel: str) -> tuple[str, int]:
    match = re.fullmatch(r"(\w+)_([0-9]+)(_paper)?", kernel)
    return (_PROGRAM_OF_KERNEL.get(match[1], match[1]), int(match[2])) if match else ("", 0)


@cache
def _table() -> list[Measurement]:
    return _read(_TABLE, _UNBUILT)


def _read(path: Path, unbuilt: str | None) -> list[Measurement]:
    measurements = []
    for row in read_rows(path, Measurement._fields):
        try:
            measurements.append(_measurement(row, unbuilt))
        except InputError as error:
            raise InputError(f"{path}:{row.line}: {error}") from None
    if not measurements:
        raise InputError(f"{path}: there are no measurements below the header")
    return measurements


def _measurement(row: Row, unbuilt: str | None) -> Measurement:
    soc, program, size = row.cells["soc"], row.cells["program"], row.number("size")
    if not re.fullmatch(r"[0-9]{1,9}", size):
        raise InputError(f"the size {size!r} is not a whole number")
    cycles = parse_cycles(row)
    if program != unbuilt:
        check_program(program, int(size))
    return Measurement(built_in(soc).name, program, int(size), cycles)


def parse_cycles(row: Row) -> float:
    cycles = row.number("cycles")
    if not re.fullmatch(r"[0-9]{1,15}(\.[0-9]+)?", cycles) or float(cycles) < 1:
        raise InputError(f"the cycles {cycles!r} are not a plain number of at least 1, such as 2365 or 2365.5")
    return float(cycles)
