"""Implements `calibrate RESULTS.json`, which refits a model to one machine and times the kernels under it."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from amxgen.codegen.outputs import outputs_in
from amxgen.codegen.program import execute
from amxgen.codegen.record import SUFFIX
from amxgen.errors import InputError
from amxgen.isa import Generation, Trace
from amxgen.models import Model, built_in, simulate
from amxgen.models.device.microbenchmarks import groups, microbenchmarks
from amxgen.models.device.refit import refit
from amxgen.models.device.results import Results, measured, read_results
from amxgen.models.socs import named


class Row(NamedTuple):
    """Cycles for one call: measured, and modelled before and after the refit."""

    name: str
    measured: float
    before: float
    after: float


@dataclass(frozen=True)
class DeviceCalibration:
    results: Results
    prior: Model
    model: Model
    fitted: Sequence[Row]
    """The microbenchmarks that the fit saw."""
    other_forms: Sequence[Row]
    kernels: Sequence[Row]
    changed: Sequence[str]
    """Measured, but no longer the same code here, and so not compared."""


def calibrate_device(
    path: Path, directory: Path, name: str | None, progress: Callable[[str], None]
) -> DeviceCalibration:
    results = read_results(path)
    if results.why_no_cycles:
        raise InputError(f"{path}: {results.why_no_cycles}; a model can be fitted only to cycles counted on a chip")
    generation = Generation.parse(results.machine.generation)
    prior = built_in(generation.label)
    renamed = named(replace(prior, borrowed_from=None), _chip_name(results) if name is None else name)

    known = {one.name: one for one in microbenchmarks() if one.since <= generation}
    timed = [entry for entry in results.microbenchmarks if entry.verdict == "ran" and "call" in entry.timings]
    cycles = {e.name: e.timings["call"].median for e in timed if e.name in known and known[e.name].digest == e.digest}
    if not cycles:
        raise InputError(f"{path}: it has no timing of any microbenchmark of this amxgen; run the harness again")
    model = refit(renamed, cycles, results.machine.label, progress)

    def row(label: str, measured_cycles: float, trace: Trace, core_cycles: float = 0) -> Row:
        return Row(label, measured_cycles, *(max(simulate(trace, one), core_cycles) for one in (prior, model)))

    progress("timing the kernels under both models")
    isolating = {one.name for group in groups() if group.parameters for one in group.benchmarks}
    loops = [row(label, value, known[label].trace) for label, value in cycles.items()]
    kernels = [row(*one) for one in _measured_kernels(results, directory)]
    compared = {one.name for one in (*loops, *kernels)}
    everything = [entry.name for entry in timed]
    everything += [f"{one.name} {one.target}" for one in results.kernels if one.digest and "raw" in one.timings]
    return DeviceCalibration(
        results,
        prior,
        model,
        fitted=[one for one in loops if one.name in isolating],
        other_forms=[one for one in loops if one.name not in isolating],
        kernels=kernels,
        changed=[label for label in everything if label not in compared],
    )


def _chip_name(results: Results) -> str:
    chip = re.search(r"\bM\d+( [A-Z][a-z]{1,9})?", results.machine.chip[:20])
    return (chip[0] if chip else results.machine.generation).replace(" ", "_") + "_fitted"


def _measured_kernels(results: Results, directory: Path) -> Iterator[tuple[str, float, Trace, float]]:
    for output in outputs_in(directory):
        for one in measured([results], output.name, output.soc) if output.path(SUFFIX).exists() else ():
            record = output.record()
            if record.digest == one.digest and one.generation in record.valid_on:
                trace = execute(record.program.code)[0]
                yield f"{output.name} {output.soc}", one.cycles, trace, record.figures.core_cycles
