"""Picks the measurements that belong to a given schedule, and explains why any others are not shown."""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from amxgen.models.device.results import ACCELERATE, Entry, Measured, Results, measured, read_results


class Schedule(Protocol):
    """What ties a measurement to a schedule record."""

    kernel: str
    soc: str
    digest: str


class Runs:
    def __init__(self, paths: Sequence[Path] = ()) -> None:
        self._results = {path: read_results(path) for path in paths}

    def of(self, record: Schedule) -> list[Measured]:
        """The measurements of exactly this schedule."""
        return [
            one for one in measured(self._results.values(), record.kernel, record.soc) if one.digest == record.digest
        ]

    def absences(self, kernel: str) -> list[str]:
        return [
            f"{path.name} holds no timing of {kernel}."
            for path, results in self._results.items()
            if not any(one.name == kernel and one.timings for one in results.kernels)
        ]

    def notes(self, record: Schedule) -> list[str]:
        """What the files hold that the tables do not show."""
        notes = []
        for path, results in self._results.items():
            own = [one for one in results.kernels if (one.name, one.target) == (record.kernel, record.soc)]
            what = f"{record.kernel} for {record.soc}"
            if results.why_no_cycles:
                notes.append(f"{path.name} is not shown: {results.why_no_cycles}.")
            elif any(one.digest != record.digest for one in own):
                notes.append(f"{path.name} holds another schedule of {what}, which is not shown.")
            else:
                failed = [one.verdict for one in own if one.verdict in ("wrong", "crashed")]
                notes += [f"{path.name}: {what} failed on {results.machine.label} ({verdict})." for verdict in failed]
                notes += [note for entry in own for note in _beside_accelerate(results, entry)]
        return notes


def _beside_accelerate(results: Results, kernel: Entry) -> list[str]:
    """Accelerate turns AMX on and off by itself, so it is set against the entry point that does so too."""
    return [
        f"Measured on {results.machine.label}: {kernel.name} for {kernel.target} takes {ours.median:,.0f} cycles with "
        f"set and clr, and {ACCELERATE[one.target]} takes {theirs.median:,.0f} with its call's overhead."
        for one in results.kernels
        if one.name == kernel.name and one.target in ACCELERATE and one.verdict == kernel.verdict == "right"
        if (ours := kernel.timings.get("set_clr")) and (theirs := one.timings.get("set_clr"))
    ]
