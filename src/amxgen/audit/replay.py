"""Runs the code in Unicorn, to check the audit's own model of the machine and to test what could not be proved."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import lru_cache

import numpy as np

from amxgen.audit.core import Convention, Execution
from amxgen.audit.verdict import Check, Example, Finding, Status
from amxgen.audit.witnesses import example_of_inputs
from amxgen.errors import ToolError
from amxgen.ir.interpreter import interpret
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.trials import Trial, random_contents, trials, whole_numbers
from amxgen.ir.wrong_elements import departure_from_specification, first_difference, first_wrong_element
from amxgen.isa import Opcode
from amxgen.machine import Fault
from amxgen.machine.convention.caller import Caller

_RANDOM_INPUTS = 16


def fills(met: Iterable[int]) -> list[int]:
    """The 16-bit values likeliest to show a dependence on data that met these constants."""
    return list(dict.fromkeys([0, 0xFFFF, 1, *sorted(met)[:8]]))


def _random_inputs(kernel: Kernel, random: np.random.Generator) -> dict[str, Array]:
    return {buffer.name: random_contents(buffer, random) for buffer in kernel.inputs}


@lru_cache(maxsize=1)
def _expected(kernel: Kernel) -> dict[str, Array]:
    """Of the first random input, which every build is given. Exact floating point is slow in NumPy."""
    return kernel.expected(_random_inputs(kernel, np.random.default_rng(0)))


@lru_cache(maxsize=1)
def _trials(kernel: Kernel) -> list[Trial]:
    return list(trials(kernel))


class Replay:
    def __init__(self, kernel: Kernel, convention: Convention, execution: Execution, symbol: str) -> None:
        program = execution.program
        self._kernel, self._generation, self._execution = kernel, convention.generations[0], execution
        self._symbol, self._random = symbol, np.random.default_rng(1)
        self._caller = Caller(kernel, program.image, convention.scratch_bytes, compiled=program.path.suffix == ".c")

    def _run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        raw = self._execution.raw
        outputs, trace = self._caller.call(self._symbol, self._generation, inputs, self._random, raw=raw)
        ran, followed = trace.select(trace.opcodes != Opcode.SET_CLR), self._execution.trace
        same = np.array_equal(ran.operands ^ ran.addresses, followed.operands ^ followed.addresses)
        if not same or not np.array_equal(ran.opcodes, followed.opcodes):
            raise ToolError(
                f"{self._execution.program}: Unicorn and the audit disagree on what {self._symbol} executes"
            )
        return outputs

    def confirm(self, findings: Mapping[Check, Finding]) -> Finding | None:
        """Makes one random run.

        If it contradicts a result that was proved, the audit is at fault and ToolError is raised.
        """
        inputs = _random_inputs(self._kernel, np.random.default_rng(0))
        proved = (
            findings[Check.EQUIVALENCE if self._kernel.is_over_reals else Check.CORRECTNESS].status is Status.PROVED
        )
        try:
            outputs = self._run(inputs)
        except Fault as fault:
            return Finding(Status.FAILED, str(fault))
        if proved and (difference := first_difference(self._kernel, outputs, _expected(self._kernel))):
            raise ToolError(f"{self._execution.program}: the audit's proof and Unicorn disagree: {difference}")
        return None

    def _candidates(self) -> Iterator[tuple[dict[str, Array], int | None]]:
        if self._kernel.has_floats or any(buffer.limits for buffer in self._kernel.inputs):
            yield from ((trial.inputs, None) for trial in _trials(self._kernel))
        else:
            for fill in fills(self._execution.met):
                yield {b.name: np.full(b.shape, fill).astype(b.dtype.numpy) for b in self._kernel.inputs}, fill
        for _ in range(_RANDOM_INPUTS):
            yield _random_inputs(self._kernel, self._random), None

    def _cases(self, *, clean: bool) -> Iterator[tuple[dict[str, Array], int | None, dict[str, Array]]]:
        """Inputs, their fill if they have one, and what the clean kernel or else the specification gives."""
        kernel = self._kernel
        if kernel.is_over_reals:  # a run rounds and the specification does not, so a run cannot refute it
            yield from ((trial.inputs, None, trial.expected) for trial in (_trials(kernel) if clean else ()))
            return
        for inputs, fill in self._candidates():
            yield inputs, fill, interpret(kernel, inputs).outputs if clean else kernel.expected(inputs)

    def refute(self, check: Check) -> Finding | None:
        """Tries some inputs against the clean kernel, or against the specification."""
        kernel = self._kernel
        clean = check is Check.EQUIVALENCE and not kernel.specification.original
        for inputs, fill, wanted in self._cases(clean=clean):
            try:
                outputs = self._run(inputs)
            except Fault:
                return None  # `confirm` reports it
            if wrong := first_wrong_element(kernel, outputs, wanted, exactly=clean):
                at, detail = wrong
                detail = detail.replace("the specification", "the clean kernel") if clean else detail
                example = example_of_inputs(kernel, inputs) if fill is None else Example(fill=fill)
                return Finding(Status.FAILED, detail, examples=(example,)).placed(at)
        return None

    def with_doubt(self, finding: Finding) -> Finding:
        """Adds to an unproved correctness over the reals what a run suggests, though no run can settle it."""
        inputs = whole_numbers(self._kernel)
        try:
            departure = departure_from_specification(self._kernel, inputs, self._run(inputs))
        except Fault:
            return finding
        if not departure:
            return finding
        detail = f"{finding.detail}; it is likely wrong, since in a run on small whole numbers, at {departure}"
        return replace(finding, detail=detail, examples=(example_of_inputs(self._kernel, inputs),))
