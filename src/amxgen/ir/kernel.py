"""Defines `Kernel`, one traced variant of a kernel with its buffers, its operations and its specification."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amxgen.errors import InputError
from amxgen.ir.meaning import Evaluation
from amxgen.ir.ops import Block, Claim, Vector, walk
from amxgen.ir.reals import for_formula
from amxgen.ir.storage import Buffer, Source
from amxgen.isa import ElementType, Trace
from amxgen.isa.numbers import Numbers

Array = NDArray[Any]
Choice = int | str | bool


@dataclass(frozen=True)
class Recorded:
    """The AMX instructions that a user's function ran, with their addresses moved into one flat memory.

    That memory holds the buffers, then zeros for scratch, and last the constants.
    """

    trace: Trace
    starts: Mapping[str, int]
    """The address of each buffer."""
    constants: bytes
    size: int


@dataclass(frozen=True)
class Specification:
    """A NumPy function from the inputs, widened to int64 or float64, to the output or a tuple of the outputs."""

    function: Callable[..., Any]
    at: Source
    original: Recorded | None = None
    """For a retuned kernel, which has no body: the user's code, which `function` runs."""


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    doc: str
    arguments: tuple[Buffer, ...]  # in the order of the C signature
    scratch: tuple[Buffer, ...]
    body: Block
    specification: Specification
    choices: Mapping[str, Choice]
    unmeasured: str | None  # why this variant's speed is outside what the measurements cover
    at: Source
    tables: tuple[Buffer, ...] = ()
    warnings: tuple[str, ...] = ()  # what its author may not have meant

    @property
    def inputs(self) -> tuple[Buffer, ...]:
        return tuple(buffer for buffer in self.arguments if buffer.role != "output")

    @property
    def outputs(self) -> tuple[Buffer, ...]:
        return tuple(buffer for buffer in self.arguments if buffer.role != "input")

    @property
    def has_claims(self) -> bool:
        return any(isinstance(op, Claim) for op in walk(self.body))

    @property
    def has_floats(self) -> bool:
        return any(buffer.dtype.is_float for buffer in self.arguments)

    @property
    def is_over_reals(self) -> bool:
        """Whether its specification is in real numbers. The expected bits must then come from the clean kernel."""
        return self.has_floats and not self.specification.original

    @property
    def coarsest_float(self) -> ElementType:
        types = {op.dtype for op in walk(self.body) if isinstance(op, Vector) and op.dtype.is_float}
        return min(types, key=lambda dtype: dtype.fraction_bits, default=ElementType.f64)

    def expected(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """What generated code must make of the inputs, in each output's element type."""
        if not self.is_over_reals:
            return self.specified(inputs)
        given = {one.name: inputs[one.name].astype(one.dtype.numpy).ravel().view(np.uint8) for one in self.inputs}
        outputs = Evaluation(Numbers(), self, given).run()
        return {out.name: content.view(out.dtype.numpy).reshape(out.shape) for out, content in outputs.items()}

    def specified(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """What the specification makes of the inputs: integers in the output's type, and reals as float64."""
        results = self.unwrapped(inputs)
        return {
            out.name: results[out.name].astype(np.float64)
            if self.is_over_reals and out.dtype.is_float
            else out.promise.wanted(results[out.name], out.dtype)
            for out in self.outputs
        }

    def unwrapped(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """The specification's results as it returns them, before they are wrapped to each output's type."""
        where, over_reals = self.specification.at, self.is_over_reals
        given = [
            for_formula(inputs[b.name], b.dtype) if over_reals else inputs[b.name].astype(np.int64) for b in self.inputs
        ]
        try:
            with np.errstate(all="ignore" if over_reals else None):
                results = self.specification.function(*given)
            arrays = [np.asarray(result) for result in (results if isinstance(results, tuple) else (results,))]
        except (Exception, SystemExit) as error:
            raise InputError(f"{where}: the specification raised {type(error).__name__}: {error}") from None
        if len(arrays) != len(self.outputs):
            raise InputError(f"{where}: the specification gives {len(arrays)} results for {len(self.outputs)} outputs")
        for buffer, array in zip(self.outputs, arrays, strict=True):
            is_real = over_reals and buffer.dtype.is_float
            if array.shape != buffer.shape or array.dtype.kind not in "biu" + "f" * is_real:
                raise InputError(
                    f"{where}: the specification gives {array.dtype} of shape {array.shape} for {buffer.name!r}, "
                    f"which holds {'real numbers' if is_real else 'integers'} of shape {buffer.shape}"
                )
        return {buffer.name: array for buffer, array in zip(self.outputs, arrays, strict=True)}
