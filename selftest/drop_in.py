"""Runs a user's function and its replacement whole, in Unicorn, and compares what they leave."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.ir.storage import Role
from amxgen.ir.trials import FLOAT_INPUTS, float_contents
from amxgen.isa import ElementType, Generation
from amxgen.machine import CodeFault
from amxgen.machine.arguments import Buffer
from amxgen.machine.call import Call, Ready
from amxgen.machine.float_data import NAN_BYTE, ordinary_in_any_type

_STACK_IN_USE, _SKEW = 1 << 20, 8
_INPUTS = ("random", "other random", "all-ones", "zero")
_RESULT, _SWITCH = "the result", "whether AMX is on"
_NOT_GIVEN = "a register that no --arg fills"
_ON_ENTRY = "what X, Y or Z held on entry; start with set if it counts on zeros, or give --after-set"
_REGISTERS = (*(f"x{n}" for n in range(9)), *(f"q{n}" for n in range(8)))
Outcome = dict[str, bytes]


class Subject(NamedTuple):
    """A user's function or its replacement, with what is known of the buffers that it is called on."""

    call: Call
    generation: Generation
    roles: Mapping[str, Role]
    """Of each buffer, by name."""
    floats: Mapping[str, ElementType] = {}
    """The type of each buffer that holds floats."""
    starts_zeroed: bool = False
    """Whether X, Y and Z hold zeros on entry, and so are not arbitrary."""

    @property
    def inputs(self) -> tuple[str, ...]:
        """The kinds of input that it is tried on. The first is the likeliest to show a difference."""
        return (*FLOAT_INPUTS, *_INPUTS[1:]) if self.floats else _INPUTS

    def _contents(self, one: Buffer, inputs: str, random: np.random.Generator) -> NDArray[Any] | int:
        if not self.floats or inputs not in FLOAT_INPUTS:
            return {"all-ones": 255, "zero": 0}.get(inputs, random.integers(0, 256, one.size))
        if one.name not in self.floats:
            return ordinary_in_any_type(one.size, random)
        dtype, leader = self.floats[one.name], next((name for name in self.floats if self.roles[name] == "input"), None)
        contents = float_contents(inputs, dtype, (one.size // dtype.width,), random, leading=leader in (one.name, None))
        return contents.view(np.uint8)

    def _buffers(self, ready: Ready) -> Iterator[tuple[Buffer, NDArray[np.uint8]]]:
        return ((one, region.data) for one, region in ready.placed if isinstance(one, Buffer))

    def _arbitrary(self, ready: Ready) -> dict[str, NDArray[np.uint8]]:
        """The memory whose contents a caller does not choose, each part under the words that blame it."""
        cpu = ready.cpu
        arbitrary = {
            _ON_ENTRY: cpu.amx.registers,
            "a local variable that is read before it is written": cpu.stack.data[: cpu.stack_top - cpu.stack.address][
                -_STACK_IN_USE:
            ],
        }
        for one, data in self._buffers(ready):
            if self.roles[one.name] != "table":
                arbitrary[f"bytes past the {one.size} of {one.name}; give its size with any padding"] = data[one.size :]
            if self.roles[one.name] in ("output", "scratch"):
                arbitrary[f"what {one.name} held on entry; describe it as inout, or check its size"] = data[: one.size]
        return arbitrary

    def causes(self) -> list[str]:
        return [*self._arbitrary(self.call.prepare(self.generation)), _NOT_GIVEN]

    def outcome(
        self, inputs: str, *, disturbed: Collection[str] | None = (), skew: int | None = None, nans: bool = False
    ) -> Outcome:
        """Makes one call on that kind of input, and returns what it leaves.

        Memory that a caller does not choose holds zeros, except for the parts named in `disturbed`. None names them
        all. Those parts hold random bytes, or NaNs if `nans` is set.
        """
        ready = self.call.prepare(self.generation, skew=skew)
        random = np.random.default_rng(self.inputs.index(inputs))
        for one, data in self._buffers(ready):
            if self.roles[one.name] in ("input", "inout"):
                data[: one.size] = self._contents(one, inputs, random)
        for cause, memory in self._arbitrary(ready).items():
            is_disturbed = (disturbed is None or cause in disturbed) and not (self.starts_zeroed and cause == _ON_ENTRY)
            memory[:] = 0 if not is_disturbed else NAN_BYTE if nans else random.integers(0, 256, memory.size)
        if disturbed is None or _NOT_GIVEN in disturbed:
            for name in _REGISTERS:
                ready.cpu[name] = int.from_bytes(random.bytes(16 if name.startswith("q") else 8))
        value, signature = ready.run().result, self.call.function.signature
        if signature and signature.result.kind == "float":
            value = ready.cpu["d0"]
        outcome = {_SWITCH: bytes([ready.cpu.amx.on])}
        for _, region in ready.placed:
            if signature and signature.result.kind == "pointer" and 0 <= value - region.address < len(region.data):
                value -= region.address
        for one, data in self._buffers(ready):
            if self.roles[one.name] in ("output", "inout"):
                outcome[one.name] = data[: one.size].tobytes()
        return outcome | {_RESULT: value.to_bytes(8, "little")[: signature.result.size if signature else 0]}


def _difference(wanted: Outcome, got: Outcome) -> str | None:
    for name in (name for name in wanted if wanted[name] != got[name]):
        byte = next(n for n, pair in enumerate(zip(wanted[name], got[name], strict=True)) if pair[0] != pair[1])
        return name if name in (_RESULT, _SWITCH) else f"byte {byte} of {name}"
    return None


def undetermined(original: Subject) -> str | None:
    """Names a result that depends on anything but the inputs, and what it depends on."""
    inputs, fillings = original.inputs[0], (False, True) if original.floats else (False,)
    wanted = original.outcome(inputs)
    moved = original._replace(call=replace(original.call, function=original.call.function.moved()))
    if not any(_difference(wanted, moved.outcome(inputs, disturbed=None, skew=0, nans=nans)) for nans in fillings):
        return None
    for cause, nans in product(original.causes(), fillings):
        if what := _difference(wanted, original.outcome(inputs, disturbed=[cause], nans=nans)):
            return f"{what} depends on {cause}"
    what = _difference(wanted, moved.outcome(inputs, skew=0))
    return (
        f"{what} depends on where the buffers or the program lie"
        if what
        else "it depends on memory that it is not given"
    )


def first_mismatch(original: Subject, replacement: Subject, *, any_alignment: bool) -> str | None:
    for inputs in original.inputs:
        skew = _SKEW * (any_alignment and inputs == original.inputs[1])
        try:
            got = replacement.outcome(inputs, disturbed=None, skew=skew)
        except CodeFault as fault:
            return f"on {inputs} inputs, {fault}"
        if what := _difference(original.outcome(inputs), got):
            return f"on {inputs} inputs, {what} differs"
    return None
