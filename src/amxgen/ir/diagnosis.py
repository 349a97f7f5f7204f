"""Says that a clean integer kernel disagrees with its specification, and looks for evidence of the cause."""

from collections.abc import Mapping

import numpy as np

from amxgen.ir import ops
from amxgen.ir.interpreter import interpret
from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.meaning import Evaluation
from amxgen.ir.promises import Limits
from amxgen.ir.storage import Buffer
from amxgen.ir.trials import Trial, trials
from amxgen.ir.wrong_elements import first_difference
from amxgen.isa.domain import Bytes, Lanes
from amxgen.isa.numbers import Numbers


def disagreement(kernel: Kernel, trial: Trial, outputs: Mapping[str, Array]) -> str | None:
    """Describes what is wrong with the outputs that the clean kernel gave in a trial, with a line for each hint."""
    if not (difference := first_difference(kernel, outputs, trial.expected)):
        return None
    when = "" if trial.name == "random" else f" on the {trial.name} inputs"
    message = f"{difference}; the clean source of {kernel.name} disagrees with its specification{when}"
    return "\namxgen: hint: ".join([message, *_hints(kernel, trial, outputs)])


def _hints(kernel: Kernel, trial: Trial, outputs: Mapping[str, Array]) -> list[str]:
    """The hints are about the first wrong output, which is the one that the message names."""
    for out in kernel.outputs:
        got, wanted = outputs[out.name].astype(np.int64), trial.expected[out.name].astype(np.int64)
        if out.promise.broken(got, wanted, out.bits).any():
            break
    if not out.promise._replace(limits=None).broken(got, wanted, out.bits).any():
        bound = f"the values of {out.name!r} are right, but some are out of range; reduce them, or widen its within="
        return [bound, *_missing_ranges(kernel)]
    if modulus := _undeclared_modulus(kernel, out, got - kernel.unwrapped(trial.inputs)[out.name].astype(np.int64)):
        return [
            f"every element of {out.name!r} is congruent to the specification's modulo {modulus}; "
            f"if that is enough, declare it with modulo={modulus}"
        ]
    if not _is_right_on_small_inputs(kernel):
        return []  # many kernels wrap on purpose, so an overflow alone is no evidence
    overflow = _first_overflow(kernel, trial) or "the kernel is right on small inputs, so a value probably overflows"
    return [overflow, *_missing_ranges(kernel)]


def _missing_ranges(kernel: Kernel) -> list[str]:
    if not (names := " and ".join(repr(one.name) for one in kernel.inputs if not one.limits)):
        return []
    return [f"no range is declared for {names}, so any value is allowed; if the caller keeps to a range, use within="]


def _undeclared_modulus(kernel: Kernel, out: Buffer, errors: Array) -> int | None:
    """The greatest common divisor of the errors, if the kernel has it as a constant. `bits=` is for powers of two."""
    divisor = int(np.gcd.reduce(errors.ravel()))
    if out.promise.modulus or divisor.bit_count() < 2:
        return None
    constants = (np.frombuffer(op.data, op.dtype.numpy) for op in ops.walk(kernel.body) if isinstance(op, ops.Constant))
    return divisor if any((np.abs(one.astype(np.int64)) == divisor).all() for one in constants) else None


def _is_right_on_small_inputs(kernel: Kernel) -> bool:
    """Tries random inputs of half as many bits. A result that is the same everywhere is too easy to get right."""
    random = next(trials(kernel)).inputs
    small = {one.name: (random[one.name] >> one.dtype.bits // 2).clip(*one.legal) for one in kernel.inputs}
    expected = kernel.expected(small)
    varies = any(one.min() < one.max() for one in expected.values())
    return varies and not first_difference(kernel, interpret(kernel, small).outputs, expected)


def _first_overflow(kernel: Kernel, trial: Trial) -> str | None:
    run = _CheckedSums(Numbers(), kernel, {name: one.ravel().view(np.uint8) for name, one in trial.inputs.items()})
    run.run()
    return run.overflow


class _CheckedSums(Evaluation):
    """Notes the first sum in a tile that leaves the range of its type."""

    overflow: str | None = None

    def _hold_back(self, op: ops.Outer) -> None:
        """Adds each product at once, so that an overflow is seen at its own line."""
        self._add(self.tile(op.tile), op, self._on_all_pairs(op))

    def _add(self, sums: Bytes, op: ops.Outer | ops.AddToRow | ops.AddLowBytes, terms: Lanes) -> None:
        dtype = op.tile.dtype
        exact = self.domain.read(sums, dtype)[..., 0] + (-terms if op.negative else terms)
        if not self.overflow and (outside := exact[Limits.of(dtype).exclude(exact)]).size:
            self.overflow = (
                f"{op.at}: a sum reaches {outside[0]:,} here, which overflows {dtype} and is the likely cause"
            )
        super()._add(sums, op, terms)
