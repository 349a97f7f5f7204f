"""Calls a kernel in Unicorn, giving it only what the calling convention promises, and checks that it keeps to it."""

from collections.abc import Mapping

import numpy as np

from amxgen.ir.kernel import Array, Kernel
from amxgen.ir.storage import SLACK_BYTES
from amxgen.isa import Generation, Opcode, Trace
from amxgen.machine import Cpu, Fault, Image, Run

_PRESERVED = (*(f"x{n}" for n in range(18, 30)), *(f"d{n}" for n in range(8, 16)))
_ARBITRARY = (*(f"x{n}" for n in range(30)), *(f"q{n}" for n in range(32)))
_STACK_IN_USE = 1 << 14


class Caller:
    def __init__(self, kernel: Kernel, image: Image, scratch_bytes: int, *, compiled: bool) -> None:
        data_bytes = sum(buffer.size for buffer in kernel.arguments)
        self._kernel, self._cpu = kernel, Cpu(image, Generation.M1, strict=True, data_bytes=data_bytes)
        # A compiler may chain a frame record through x29, and has only to restore it.
        self._reserved = (18,) if compiled else (18, 29)
        self._buffers = {
            buffer.name: self._cpu.allocate(
                buffer.name, buffer.size + SLACK_BYTES, writable=0 if buffer.role == "input" else None
            )
            for buffer in kernel.arguments
        }
        self._scratch = self._cpu.allocate("the scratch", scratch_bytes)

    def call(
        self,
        symbol: str,
        generation: Generation,
        inputs: Mapping[str, Array],
        random: np.random.Generator,
        *,
        raw: bool,
    ) -> tuple[dict[str, Array], Trace]:
        cpu = self._cpu
        self._prepare(inputs, random)
        cpu.amx.generation, cpu.amx.on = generation, raw
        before = {name: cpu[name] for name in _PRESERVED} | {"sp": cpu.stack_top}
        arguments = *self._buffers.values(), self._scratch
        run = cpu.call(symbol, *arguments, record=True, reserved=self._reserved, core_stores=False)
        if changed := [name for name, value in before.items() if cpu[name] != value]:
            raise Fault(f"returns without restoring {', '.join(changed)}")
        self._check_set_and_clr(run, raw=raw)
        if any(segment.writable for segment in cpu.image.segments):
            raise Fault("the file has writable global data")
        outputs = {
            out.name: self._buffers[out.name].data[: out.size].view(out.dtype.numpy).reshape(out.shape).copy()
            for out in self._kernel.outputs
        }
        return outputs, run.trace

    def _prepare(self, inputs: Mapping[str, Array], random: np.random.Generator) -> None:
        """Set the inputs, and put arbitrary bytes everywhere else."""
        arbitrary = [self._scratch.data, self._cpu.amx.registers, self._cpu.stack.data[-_STACK_IN_USE:]]
        for name, region in self._buffers.items():
            given = np.frombuffer(inputs[name].tobytes() if name in inputs else b"", np.uint8)
            region.data[: given.size] = given
            arbitrary.append(region.data[given.size :])
        for memory in arbitrary:
            memory[:] = np.frombuffer(random.bytes(memory.size), np.uint8)
        for name in _ARBITRARY:
            self._cpu[name] = int.from_bytes(random.bytes(16 if name.startswith("q") else 8))
        self._cpu["nzcv"] = int(random.integers(16)) << 28

    def _check_set_and_clr(self, run: Run, *, raw: bool) -> None:
        """The emulator has already refused a nested set, and any instruction while AMX is off."""
        switches, place = run.pcs[run.trace.opcodes == Opcode.SET_CLR].tolist(), self._cpu.image.place
        if raw and switches:
            raise Fault(f"{place(switches[0])}: the raw entry point must leave set and clr to its caller")
        if not raw and self._cpu.amx.on:
            raise Fault(f"{place(switches[-1])}: this set has no clr, so AMX is still on at the return")
