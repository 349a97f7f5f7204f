"""Runs a user's function and its replacement whole, in Unicorn, and compares what they leave."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.ir.storage import Role
from amxgen.isa import Generation
from amxgen.machine import CodeFault
from amxgen.machine.arguments import Buffer
from amxgen.machine.call import Call, Ready

_STACK_IN_USE, _SKEW = 1 << 20, 8
_INPUTS = ("random", "other random", "all-ones", "zero")
_RESULT, _SWITCH = "the result", "whether AMX is on"
_NOT_GIVEN = "a register that no --arg fills; only integers and pointers can be given"
_REGISTERS = (*(f"x{n}" for n in range(9)), *(f"q{n}" for n in range(8)))
Outcome = dict[str, bytes]


class Subject(NamedTuple):
    call: Call
    generation: Generation
    roles: Mapping[str, Role]
    """Of each buffer, by name."""

    def _buffers(self, ready: Ready) -> Iterator[tuple[Buffer, NDArray[np.uint8]]]:
        return ((one, region.data) for one, region in ready.placed if isinstance(one, Buffer))

    def _arbitrary(self, ready: Ready) -> dict[str, NDArray[np.uint8]]:
        """All that a caller does not choose."""
        cpu = ready.cpu
        arbitrary = {
            "what X, Y or Z held on entry; start with set if it counts on zeros": cpu.amx.registers,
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

    def outcome(self, inputs: str, *, disturbed: Collection[str] | None = (), skew: int | None = None) -> Outcome:
        """What is arbitrary is zeros unless it is `disturbed`, which None is all of it."""
        ready = self.call.prepare(self.generation, skew=skew)
        random = np.random.default_rng(_INPUTS.index(inputs))
        for one, data in self._buffers(ready):
            if self.roles[one.name] in ("input", "inout"):
                data[: one.size] = {"all-ones": 255, "zero": 0}.get(inputs, random.integers(0, 256, one.size))
        for cause, memory in self._arbitrary(ready).items():
            memory[:] = random.integers(0, 256, memory.size) if disturbed is None or cause in disturbed else 0
        if disturbed is None or _NOT_GIVEN in disturbed:
            for name in _REGISTERS:
                ready.cpu[name] = int.from_bytes(random.bytes(16 if name.startswith("q") else 8))
        value, signature = ready.run().result, self.call.function.signature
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
    inputs = _INPUTS[0]
    wanted = original.outcome(inputs)
    moved = original._replace(call=replace(original.call, function=original.call.function.moved()))
    if not _difference(wanted, moved.outcome(inputs, disturbed=None, skew=0)):
        return None
    for cause in original.causes():
        if what := _difference(wanted, original.outcome(inputs, disturbed=[cause])):
            return f"{what} depends on {cause}"
    what = _difference(wanted, moved.outcome(inputs, skew=0))
    return (
        f"{what} depends on where the buffers or the program lie"
        if what
        else "it depends on memory that it is not given"
    )


def first_mismatch(original: Subject, replacement: Subject, *, any_alignment: bool) -> str | None:
    for inputs in _INPUTS:
        skew = _SKEW * (any_alignment and inputs == _INPUTS[1])
        try:
            got = replacement.outcome(inputs, disturbed=None, skew=skew)
        except CodeFault as fault:
            return f"on {inputs} inputs, {fault}"
        if what := _difference(original.outcome(inputs), got):
            return f"on {inputs} inputs, {what} differs"
    return None
