"""Traces one kernel inside another. Its buffers become the caller's arrays, and its specification becomes a claim."""

from collections.abc import Callable, Hashable, Sequence
from math import prod
from typing import Any

from amxgen.dsl.arrays import Array, is_contiguous, is_whole, limited, may_overlap
from amxgen.dsl.builder import Kernel, Option
from amxgen.dsl.claims import record_claim, snapshot
from amxgen.dsl.copying import copy
from amxgen.dsl.promises import Contract
from amxgen.dsl.recording import here, mistake
from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.ir.storage import Role
from amxgen.isa import ElementType

MAX_CALL_DEPTH = 16


def call(k: Kernel, name: str, body: Callable[[Kernel], None], arrays: Sequence[Array]) -> None:
    if not isinstance(k, Kernel) or not all(isinstance(array, Array) for array in arrays):
        raise mistake(
            f"a call of {name} takes k, then an array or a view for each of its buffers, then any sizes by name"
        )
    called = _Called(k, name, arrays)
    body(called)
    called.finish()


class _Called(Kernel):
    """The `k` of a kernel that is called. Only the outermost kernel has arguments, scratch and choices of its own."""

    def __init__(self, caller: Kernel, name: str, arrays: Sequence[Array]) -> None:
        self._at = here()
        self._root: Kernel = caller._root if isinstance(caller, _Called) else caller
        self._stack: tuple[str, ...] = (*(caller._stack if isinstance(caller, _Called) else ()), name)
        if name in self._stack[:-1] or len(self._stack) > MAX_CALL_DEPTH:
            raise self._mistake(f"{name} calls itself at the same size, or calls nest more than {MAX_CALL_DEPTH} deep")
        self._name, self._arrays = name, arrays
        self._names: list[str] = []
        self._inputs: list[ops.Snapshot] = []
        self._outputs: list[tuple[Array, Contract]] = []
        self._afterwards: list[Callable[[], None]] = []
        self._formula: Callable[..., Any] | None = None
        self._scratch_taken = 0

    def _mistake(self, cause: str) -> InputError:
        """Blames the line of the call, although the mistake shows only when the called kernel declares a buffer."""
        return InputError(f"{self._at}: {cause}")

    def _argument(self, name: str, role: Role, shape: tuple[int, ...], dtype: ElementType, contract: Contract) -> Array:
        """The caller's next array, or a copy of it in scratch if the array breaks the C calling convention.

        A kernel counts on buffers that are contiguous, do not overlap, and are followed by slack that it may overwrite.
        """
        array = own = self._next_array(name, role, shape, dtype)
        shared = sum(may_overlap(array, other) for other in self._arrays) > 1
        if not is_contiguous(array) or (role != "input" and shared):
            own = self.scratch(*shape, dtype=dtype)
            if role != "output":
                copy(self, own, array)
            if role != "input":
                self._afterwards.append(lambda: copy(self, array, own))
        elif role != "input" and not is_whole(array):
            following = array.at(prod(shape))
            self._afterwards.append(lambda: array.put(prod(shape), following))
        if role != "output":
            self._inputs.append(snapshot(own))
        if role != "input":
            self._outputs.append((own, contract))
        return limited(own, contract.limits)

    def _next_array(self, name: str, role: Role, shape: tuple[int, ...], dtype: ElementType) -> Array:
        self._names.append(name)
        if len(self._names) > len(self._arrays):
            raise self._mistake(
                f"{self._name} is given no array for its {role} {name!r}; "
                "after k, a call takes an array or a view for each buffer, in the order declared"
            )
        array = self._arrays[len(self._names) - 1]
        if (array.shape, array.dtype) != (shape, dtype):
            raise self._mistake(
                f"the {role} {name!r} of {self._name} is {dtype} of shape {shape}, unlike {_label(array)}"
            )
        if role != "input" and array._buffer.role in ("input", "table"):
            raise self._mistake(
                f"{self._name} writes to {name!r}, and is given the {array._buffer.role} {array._buffer.name!r} for it"
            )
        return array

    def finish(self) -> None:
        if len(self._names) < len(self._arrays):
            raise self._mistake(
                f"{self._name} takes the arrays {', '.join(self._names)}, and is given {len(self._arrays)}"
            )
        if not (formula := self._formula):
            raise self._mistake(f"{self._name} has no specification; state its result with k.spec")
        for number, (output, (bits, _, (modulo, within))) in enumerate(self._outputs):
            title = f"the specification of {self._name}"
            part, given = _part(formula, number), tuple(self._inputs)
            record_claim(output, part, given, title=title, bits=bits, modulo=modulo, within=within)
        for step in self._afterwards:
            step()

    def spec(self, function: Callable[..., Any]) -> None:
        self._formula = function

    def scratch(self, *shape: int, dtype: ElementType = ElementType.u16) -> Array:
        """Repeated calls of one kernel share their scratch arrays."""
        self._scratch_taken += 1
        key, arrays = (self._name, self._scratch_taken, shape, dtype), self._root._scratch_of_calls
        if key not in arrays:
            arrays[key] = self._root.scratch(*shape, dtype=dtype)
        return arrays[key]

    def choice(self, name: str, *options: Option, about: Hashable = None) -> Option:
        return self._root.choice(name, *options, about=about or self._name)

    def unmeasured(self, reason: str) -> None:
        self._root.unmeasured(reason)

    def _input_snapshots(self) -> tuple[ops.Snapshot, ...]:
        return tuple(self._inputs)


def _part(formula: Callable[..., Any], number: int) -> Callable[..., Any]:
    """The formula for one output of a specification. Booleans become 0 and 1."""

    def part(*inputs: Any) -> Any:
        results = formula(*inputs)
        return 1 * (results[number] if isinstance(results, tuple) else results)

    return part


def _label(array: Array) -> str:
    return f"{array._label} of {array.dtype}"
