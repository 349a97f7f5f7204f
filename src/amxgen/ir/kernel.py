"""One traced variant of a kernel: its signature, its operations and its specification."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from amxgen.errors import InputError
from amxgen.ir.ops import Block, Claim, walk
from amxgen.ir.storage import Buffer, Source
from amxgen.isa import Trace

Array = NDArray[Any]
Choice = int | str | bool


@dataclass(frozen=True)
class Recorded:
    """AMX instructions over one flat memory, which holds the buffers, zeros for scratch, and last the constants."""

    trace: Trace
    starts: Mapping[str, int]
    """Of each buffer."""
    constants: bytes
    size: int


@dataclass(frozen=True)
class Specification:
    """A NumPy function from the inputs, widened to int64, to the output or a tuple of the outputs."""

    function: Callable[..., Any]
    at: Source
    original: Recorded | None = None
    """Of a retuned kernel, which has no body: the code that the function runs."""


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

    def expected(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """What the specification makes of the inputs, in each output's element type."""
        where = self.specification.at
        try:
            results = self.specification.function(*(inputs[buffer.name].astype(np.int64) for buffer in self.inputs))
            arrays = [np.asarray(result) for result in (results if isinstance(results, tuple) else (results,))]
        except (Exception, SystemExit) as error:
            raise InputError(f"{where}: the specification raised {type(error).__name__}: {error}") from None
        if len(arrays) != len(self.outputs):
            raise InputError(f"{where}: the specification gives {len(arrays)} results for {len(self.outputs)} outputs")
        for buffer, array in zip(self.outputs, arrays, strict=True):
            if array.shape != buffer.shape or array.dtype.kind not in "biu":
                raise InputError(
                    f"{where}: the specification gives {array.dtype} of shape {array.shape} for {buffer.name!r}, "
                    f"which holds integers of shape {buffer.shape}"
                )
        return {out.name: out.promise.wanted(array, out.dtype) for out, array in zip(self.outputs, arrays, strict=True)}
