"""Runs the self-test, which builds a kernel's `.S` and `.c` and runs them against its specification."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from pathlib import Path

import numpy as np

from amxgen.ir.kernel import Kernel
from amxgen.ir.trials import fault_over_reals, trials
from amxgen.ir.wrong_elements import first_difference
from amxgen.isa import Generation, Trace
from amxgen.machine import Fault, Image, build_image, compile_object
from amxgen.machine.convention.caller import Caller
from amxgen.machine.convention.conditions import FORMAT_SWITCHES, Source, assembler_refusal
from amxgen.machine.convention.configurations import Configuration, distinct_builds
from amxgen.machine.convention.header import read_header
from amxgen.machine.objects import LinkerDependentError, WritableDataError, read_mach_o
from amxgen.native import BuildError

_SEED = 0x414D58


class Verdict(StrEnum):
    """What the code did. A failure of amxgen or its tools is no verdict: it raises ToolError."""

    PASSED = "passed"
    WRONG = "wrong result"
    FAULT = "fault"
    UNBUILDABLE = "does not build"


@dataclass(frozen=True)
class Failure:
    """The last three fields say which run failed, if it came to running."""

    verdict: Verdict
    file: str
    message: str
    symbol: str | None = None
    generation: Generation | None = None
    inputs: str | None = None

    def __str__(self) -> str:
        run = f" ({self.symbol} on {self.generation.name}, {self.inputs} inputs)" if self.generation else ""
        return f"{self.file}: {self.verdict}{run}: {self.message}"


@dataclass(frozen=True)
class Result:
    kernel: str
    soc: str
    generations: tuple[Generation, ...]
    runs: int
    """How many calls passed."""
    failure: Failure | None
    trace: Trace | None
    """What the raw entry point of the `.S` executes, if everything passed."""

    @property
    def verdict(self) -> Verdict:
        return self.failure.verdict if self.failure else Verdict.PASSED


def check_kernel(kernel: Kernel, folder: Path, soc: str, generations: Sequence[Generation]) -> Result:
    """Run each build of `folder/<name>.S` and `.c` through both entry points, and stop at the first failure.

    The first generation gets every trial. The others, and any more that the header names, get the random one.
    """
    runs, trace, chips = 0, None, tuple(generations)

    def result(failure: Failure | None) -> Result:
        return Result(kernel.name, soc, chips, runs, failure, None if failure else trace)

    entry, header = f"amx_{kernel.name}_{soc}", folder / f"{kernel.name}.h"
    callers: dict[tuple[Path, Configuration], Caller] = {}
    file = header
    try:
        _refuse(Source(header, entry).refusal())
        promises = read_header(kernel, folder, soc)
        chips = tuple(dict.fromkeys([*chips, *promises.generations]))
        for file in header.with_suffix(".S"), header.with_suffix(".c"):
            for configuration, image in _images(file, entry):
                callers[file, configuration] = Caller(
                    kernel, image, promises.scratch_bytes, compiled=file.suffix == ".c"
                )
    except BuildError as error:
        return result(Failure(Verdict.UNBUILDABLE, file.name, str(error)))
    except Fault as fault:
        return result(Failure(Verdict.FAULT, file.name, str(fault)))

    if kernel.is_over_reals and (wrong := fault_over_reals(kernel)):
        return result(Failure(Verdict.WRONG, kernel.at.file_name, wrong))
    random = np.random.default_rng(_SEED)
    for number, trial in enumerate(trials(kernel)):
        for generation, (file, configuration), raw in product(chips[:1] if number else chips, callers, (False, True)):
            symbol = configuration.prefix + entry + "_raw" * raw
            run, build = (symbol, generation, trial.name), f", as {configuration}" * (configuration != Configuration())
            try:
                outputs, executed = callers[file, configuration].call(symbol, generation, trial.inputs, random, raw=raw)
            except Fault as fault:
                remark = f"; {promises.remark}" if promises.remark and "the scratch" in str(fault) else ""
                return result(Failure(Verdict.FAULT, file.name, f"{fault}{build}{remark}", *run))
            if difference := first_difference(kernel, outputs, trial.expected):
                return result(Failure(Verdict.WRONG, file.name, difference + build, *run))
            runs += 1
            if raw and trace is None:
                trace = executed
    return result(None)


def _refuse(reason: str | None) -> None:
    if reason:
        raise Fault(reason)


def _images(file: Path, entry: str) -> Iterator[tuple[Configuration, Image]]:
    """Each distinct build of the file. Mach-O is built too if the file or its header tests which format it is."""
    source = Source(file, entry)
    _refuse(source.refusal())
    sources = [source, Source(file.with_suffix(".h"), entry)] if file.suffix == ".c" else [source]
    for mach_o in (False, True) if any(one.tests(*FORMAT_SWITCHES) for one in sources) else (False,):
        for configuration, text in distinct_builds(file, entry, mach_o=mach_o):
            _refuse(assembler_refusal(file, text))
            image = _mach_o_image(file, configuration) if mach_o else build_image([file], configuration.defines)
            symbols = (configuration.prefix + entry + ending for ending in ("", "_raw"))
            if missing := [symbol for symbol in symbols if symbol not in image.exported]:
                raise BuildError(f"it does not export {' or '.join(missing)} as {configuration}")
            yield configuration, image


def _mach_o_image(file: Path, configuration: Configuration) -> Image:
    try:
        return read_mach_o(compile_object(file, configuration.flags), compiled=file.suffix == ".c").image()
    except (LinkerDependentError, WritableDataError) as error:
        raise Fault(f"as {configuration}: {error}") from None
