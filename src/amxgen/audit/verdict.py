"""Defines what an audit concludes: a finding for each check, with the place and the input that show a failure."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum

from amxgen.ir.storage import Source


class Check(StrEnum):
    EQUIVALENCE = "equivalence"
    CORRECTNESS = "correctness"
    CONSTANT_TIME = "constant_time"
    MEMORY_AND_ABI = "memory_and_abi"

    @property
    def label(self) -> str:
        return self.value.replace("_", " ").replace("abi", "ABI")


class Status(StrEnum):
    PROVED = "proved"
    NOT_PROVED = "not proved"
    FAILED = "failed"

    @property
    def severity(self) -> int:
        return list(Status).index(self)


@dataclass(frozen=True)
class Example:
    """A concrete input. Every input element holds `fill`, but for those named, such as `a[3][7]`."""

    elements: Mapping[str, int] = field(default_factory=dict)
    fill: int = 0
    floats: Mapping[str, str] = field(default_factory=dict)
    """The values of the named elements that are floats. `elements` has their bits."""

    def __str__(self) -> str:
        named = [f"{name} = {self.floats.get(name, value)}" for name, value in self.elements.items()]
        if len(named) > 8:
            named[8:] = [f"{len(named) - 8} more (see --json)"]
        return ", ".join([*named, f"{'all else' if named else 'every element'} {self.fill}"])


@dataclass(frozen=True)
class Finding:
    status: Status
    detail: str
    """How it was proved, why it was not, or what is wrong."""
    instruction: str | None = None
    """The file, the line and the instruction to blame."""
    source: str | None = None
    """The line of clean source."""
    examples: tuple[Example, ...] = ()
    """One input that gives a wrong result, or two that the code treats differently."""
    library: str | None = None
    """The line in another file that `source` calls."""

    def placed(self, at: Source) -> "Finding":
        return replace(self, source=str(at.lines[0]), library=at.library and str(at.library))

    def __str__(self) -> str:
        lines = [f"{self.status}: {self.detail}"]
        lines += [f"instruction: {self.instruction}"] if self.instruction else []
        lines += [f"clean source: {self.source}"] if self.source else []
        lines += [f"library: {self.library}"] if self.library else []
        return "\n".join([*lines, *(f"input: {example}" for example in self.examples)])


Ranges = tuple[tuple[int, int], ...]
"""Byte offsets, each pair from its first up to, not including, its second."""


@dataclass(frozen=True)
class Residue:
    """Where input-dependent data may be left on return. No byte outside these ranges holds any."""

    scratch: Ranges
    slack: Mapping[str, Ranges]
    """For each output that has any, counted from the end of the output."""

    @property
    def scratch_bytes(self) -> int:
        """The total of the ranges. They may have gaps between them, so this is not a length to wipe."""
        return sum(stop - start for start, stop in self.scratch)

    @property
    def scratch_extent(self) -> int:
        """Wiping this many bytes from the start of scratch clears every range."""
        return max((stop for _, stop in self.scratch), default=0)


@dataclass(frozen=True)
class Certificate:
    kernel: str
    soc: str
    generations: tuple[str, ...]
    """Those that the header calls the code valid on, and that the findings are about."""
    choices: Mapping[str, int | str]
    findings: Mapping[Check, Finding]
    residue: Residue | None
    """None if the code could not be followed to its end."""
    sources: Mapping[str, str]
    """SHA-256 of the clean source files and the generated ones, by name."""
    machine_code: Mapping[str, str]
    """SHA-256 of the code and constants of each build."""
    traces: tuple[str, ...]
    """SHA-256 of each distinct trace that the builds execute."""
    roundings: Mapping[str, int] = field(default_factory=dict)
    """For each output that floating-point arithmetic makes, the most roundings on any path to an element."""

    @property
    def status(self) -> Status:
        """The worst of the findings."""
        return max((finding.status for finding in self.findings.values()), key=lambda status: status.severity)

    @property
    def accepted(self) -> bool:
        """Correctness alone may go unproved, since not every specification is within reach of the method."""
        unproved = {check for check, finding in self.findings.items() if finding.status is not Status.PROVED}
        return self.status is not Status.FAILED and unproved <= {Check.CORRECTNESS}
