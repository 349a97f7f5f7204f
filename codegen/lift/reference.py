"""Runs the original code on the emulator, so that it can serve as the specification of the retuned kernel."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate

import numpy as np

from amxgen.codegen.lift.float_types import has_floats
from amxgen.codegen.lift.written import Written
from amxgen.codegen.program import CONSTANTS, SCRATCH
from amxgen.errors import InputError
from amxgen.files import digest
from amxgen.ir.kernel import Array, Kernel, Recorded, Specification
from amxgen.ir.storage import SLACK_BYTES, Buffer, Source
from amxgen.isa import FORMS, STATE_BYTES, Generation, Trace
from amxgen.isa.instruction import STORE_OPCODES
from amxgen.machine import Emulator
from amxgen.machine.float_data import NAN_BYTE, ordinary_in_any_type

_TRIES = 3


class Reference:
    """The original code, with its buffers, scratch and constants laid end to end in one memory."""

    def __init__(self, written: Written, buffers: Sequence[Buffer]) -> None:
        self.written, self.buffers = written, buffers
        self.outputs = [buffer for buffer in buffers if buffer.role != "input"]
        sizes = {buffer.name: buffer.footprint for buffer in buffers}
        sizes |= {SCRATCH: written.scratch_bytes, CONSTANTS: len(written.constants)}
        *starts, self.end = accumulate(sizes.values(), initial=0)
        self.bases = dict(zip(sizes, starts, strict=True))
        self.trace = Trace.of(
            (opcode, operand + offset + self.bases.get(pointer or "", 0))
            for (opcode, operand), _, pointer, offset in written.lines
        )

    def __call__(self, *inputs: Array) -> tuple[Array, ...]:
        """The outputs from the inputs, as a kernel's specification gives them."""
        state = np.zeros(self.end + STATE_BYTES, np.uint8)
        for buffer, array in zip((one for one in self.buffers if one.role != "output"), inputs, strict=True):
            state[self.place(buffer)] = array.astype(buffer.dtype.numpy).view(np.uint8)
        return self._run(state)

    def kernel(self, name: str, doc: str, at: Source) -> Kernel:
        """Makes a kernel that has no body, and has this as its specification."""
        original = Recorded(self.trace, self.bases, self.written.constants, self.end)
        return Kernel(name, doc, tuple(self.buffers), (), (), Specification(self, at, original), {}, None, at)

    @property
    def digest(self) -> str:
        return digest((self.trace.operands.tobytes() + self.trace.opcodes.tobytes() + self.written.constants).hex())

    def place(self, buffer: Buffer) -> slice:
        return slice(self.bases[buffer.name], self.bases[buffer.name] + buffer.size)

    def _run(self, state: Array) -> tuple[Array, ...]:
        """`state` holds the memory, followed by the registers."""
        memory = state[: self.end].copy()
        memory[self.bases[CONSTANTS] :] = np.frombuffer(self.written.constants, np.uint8)
        emulator = Emulator(Generation.M3, on=self.trace[0] != FORMS["set"]())
        emulator.registers[:] = state[self.end :]
        emulator.run(self.trace, memory)
        return tuple(memory[self.place(buffer)].view(buffer.dtype.numpy) for buffer in self.outputs)

    def _states(self) -> list[Array]:
        """Floating-point code also gets ordinary numbers, since random bits soon turn every sum into a NaN."""
        random, size = np.random.default_rng(0), self.end + STATE_BYTES
        states = [np.frombuffer(random.bytes(size), np.uint8) for _ in range(_TRIES)]
        return [ordinary_in_any_type(size, random), *states[1:]] if self._has_floats else states

    @cached_property
    def _has_floats(self) -> bool:
        return has_floats(self.written.lines)

    def _disturbed(self, state: Array, place: slice) -> Iterator[Array]:
        """Yields the state with that place changed. A NaN is tried too, since it survives a product with zero."""
        for content in (state[place][::-1] ^ 0x5A, *[NAN_BYTE] * self._has_floats):
            changed = state.copy()
            changed[place] = content
            yield changed

    def agrees_with(self, other: "Reference") -> bool:
        """Compares the outputs on random memory and registers. The two must have the same layout."""
        states = self._states()
        states += self._disturbed(states[0], slice(self.end, None)) if self._has_floats else ()
        return all(all(map(np.array_equal, self._run(state), other._run(state))) for state in states)

    def check_determined(self, leftover: str | None = None) -> None:
        """Raises InputError if an output depends on anything that the calling convention leaves arbitrary.

        `leftover` is a better message for when that is the scratch.
        """
        scratch = slice(self.bases[SCRATCH], self.bases[CONSTANTS])
        arbitrary = {
            "what X, Y or Z held on entry; start with set if it counts on zeros, or give --after-set": slice(
                self.end, None
            ),
            "scratch that is read before it is written": scratch,
        }
        for buffer in self.buffers:
            place = self.place(buffer)
            slack = slice(place.stop, place.stop + SLACK_BYTES)
            arbitrary[f"bytes past the {buffer.size} of {buffer.name}; give its size with any padding"] = slack
            if buffer.role == "output":
                arbitrary[f"what {buffer.name} held on entry; describe it as inout, or check its size"] = place
        for state in self._states():
            expected = self._run(state)
            changes = ((*pair, changed) for pair in arbitrary.items() for changed in self._disturbed(state, pair[1]))
            for cause, place, changed in changes:
                for buffer, one, other in zip(self.outputs, expected, self._run(changed), strict=True):
                    if (differing := np.flatnonzero(one != other)).size:
                        message = f"{self._blame(buffer, int(differing[0]))} depends on {cause}"
                        raise InputError(leftover if leftover and place is scratch else message)

    def _blame(self, buffer: Buffer, element: int) -> str:
        byte = element * buffer.dtype.width
        for line in reversed(self.written.lines):
            stores = line.pointer == buffer.name and line.instruction.opcode in STORE_OPCODES
            if stores and 0 <= byte - line.offset < line.decoded.effects.memory_bytes:
                return f"{line.at}: `{line.decoded}` stores {buffer.name}[{element}], which"
        return f"{buffer.at.path}: {buffer.name}[{element}] is never stored, so it"
