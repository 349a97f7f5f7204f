"""The self-test: a clean kernel and the folder with its `.S`, `.c` and `.h` in; a verdict on the machine code out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from pathlib import Path

import numpy as np

from amxgen.errors import InputError
from amxgen.files import read_text
from amxgen.ir.interpreter import first_difference
from amxgen.ir.kernel import Kernel
from amxgen.ir.storage import SCRATCH_LIMIT
from amxgen.isa import Generation, Trace
from amxgen.machine import Fault, build_image
from amxgen.native import BuildError
from amxgen.selftest.caller import Caller
from amxgen.selftest.trials import trials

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
    """Run `folder/<name>.S` and `.c` through both entry points, and stop at the first failure.

    The first generation gets every trial, and each of the others the random one.
    """
    runs, trace = 0, None

    def result(failure: Failure | None) -> Result:
        return Result(kernel.name, soc, tuple(generations), runs, failure, None if failure else trace)

    entry = f"amx_{kernel.name}_{soc}"
    symbols = (entry, f"{entry}_raw")
    scratch_bytes = scratch_bytes_of(folder, kernel.name, soc)
    callers: dict[str, Caller] = {}
    for file in (f"{kernel.name}.S", f"{kernel.name}.c"):
        try:
            image = build_image([folder / file])
        except BuildError as error:
            return result(Failure(Verdict.UNBUILDABLE, file, str(error)))
        if missing := [symbol for symbol in symbols if symbol not in image.exported]:
            return result(Failure(Verdict.UNBUILDABLE, file, f"it does not export {' or '.join(missing)}"))
        callers[file] = Caller(kernel, image, scratch_bytes, compiled=file.endswith(".c"))

    random = np.random.default_rng(_SEED)
    for number, trial in enumerate(trials(kernel, random)):
        for generation, file, symbol in product(generations[:1] if number else generations, callers, symbols):
            run, raw = (symbol, generation, trial.name), symbol != entry
            try:
                outputs, executed = callers[file].call(symbol, generation, trial.inputs, random, raw=raw)
            except Fault as fault:
                return result(Failure(Verdict.FAULT, file, str(fault), *run))
            if difference := first_difference(kernel, outputs, trial.expected):
                return result(Failure(Verdict.WRONG, file, difference, *run))
            runs += 1
            if raw and trace is None:
                trace = executed
    return result(None)


def scratch_bytes_of(folder: Path, name: str, soc: str) -> int:
    """From the header, since that is the figure that callers allocate."""
    header, macro = folder / f"{name}.h", f"AMX_{name}_{soc}_SCRATCH_BYTES".upper()
    found = re.search(rf"^\s*#\s*define\s+{re.escape(macro)}\s+([0-9]{{1,18}})\b", read_text(header), re.MULTILINE)
    if not found or int(found[1]) > SCRATCH_LIMIT:
        raise InputError(f"{header}: {macro} must be defined as a number of at most {SCRATCH_LIMIT}")
    return int(found[1])
