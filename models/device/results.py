"""Reads the harness's results files, and picks out the cycles that real chips measured."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from amxgen.errors import InputError
from amxgen.isa.instruction import Chip
from amxgen.json_file import JsonFormat

_FORMAT = JsonFormat("amxgen-results", (1,), "results file")
ACCELERATE = {"accelerate-blas": "Accelerate's BLAS", "accelerate-bnns": "Accelerate's BNNS"}
"""The targets under which Apple's own product is timed beside a kernel, and what to call each."""
LIMIT_BYTES = 16 << 20

_Text = Annotated[str, StringConstraints(pattern=r"^[^\x00-\x1f\x7f-\x9f]*$", max_length=200)]
_Count = Annotated[int, Field(ge=0)]
_Time = Annotated[float, Field(gt=0, lt=1e15)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)


class Machine(_Part):
    chip: _Text
    model: _Text
    system: _Text
    family: _Text
    generation: Chip
    asked_for_performance_cores: bool
    dit: bool

    @property
    def label(self) -> str:
        details = ", ".join(filter(None, (self.model, self.system)))
        return (self.chip or self.generation.upper()) + (f" ({details})" if details else "")


class Clock(_Part):
    unit: Literal["cycles", "ns"]
    source: _Text
    tells_core_types: bool


class EmulatorCheck(_Part):
    instructions: _Count
    mismatches: _Count
    detail: _Text


class Timing(_Part):
    """For one call, in the clock's unit. `low` and `high` are the quartiles."""

    median: _Time
    low: _Time
    high: _Time
    samples: _Count
    dropped: _Count


class ConstantTime(_Part):
    """`low` and `high` bound the time on random inputs less that on zeros."""

    verdict: Literal["equivalent", "leak", "inconclusive"]
    pairs: _Count
    low: float
    high: float


class Entry(_Part):
    """A kernel for one SoC, a KEM on one path, or a microbenchmark."""

    name: _Text
    target: _Text
    digest: _Text
    verdict: Literal["right", "ran", "wrong", "crashed", "not_valid", "unchecked"]
    detail: _Text
    timings: dict[str, Timing]
    constant_time: ConstantTime | None = None


class Results(_Part):
    emulated: bool
    machine: Machine
    clock: Clock
    emulator: EmulatorCheck
    kernels: list[Entry]
    kems: list[Entry]
    microbenchmarks: list[Entry]

    @property
    def why_no_cycles(self) -> str | None:
        """None if the timings are cycles counted on a chip."""
        if self.emulated:
            return "these results are emulated, so they measure nothing"
        if self.clock.unit != "cycles":
            return "that machine had no cycle counters, so these results are wall time"
        return None


class Measured(NamedTuple):
    """Cycles for each of many back-to-back calls of the `.S`, with AMX on and one page per array."""

    cycles: float
    low: float
    high: float
    machine: str
    generation: Chip
    digest: str
    """That of the schedule record which ran. If the record has another now, an earlier schedule was measured."""


def measured(results: Iterable[Results], kernel: str, soc: str) -> list[Measured]:
    """One for each file in which a chip found that kernel right and counted its cycles."""
    return [
        Measured(timing.median, timing.low, timing.high, one.machine.label, one.machine.generation, entry.digest)
        for one in results
        if not one.why_no_cycles
        for entry in one.kernels
        if (entry.name, entry.target, entry.verdict) == (kernel, soc, "right") and (timing := entry.timings.get("raw"))
    ]


def read_results(path: Path) -> Results:
    if path.is_file() and path.stat().st_size > LIMIT_BYTES:
        raise InputError(f"{path}: not a results file of the harness: it is larger than {LIMIT_BYTES >> 20} MiB")
    return _FORMAT.read(path, Results)
