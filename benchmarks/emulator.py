"""How fast AMX code is emulated and built. Run it with `python benchmarks/emulator.py`.

Target: at least 300,000 16-bit outer products a second under Unicorn.
"""

import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from amxgen.isa import FORMS, Builder, Generation, Instruction, Opcode, Operation, Trace
from amxgen.machine import Cpu, Emulator, build_image

COUNT = 1_000_000
NATIVE = {
    "16-bit outer product": FORMS["mac16"](x=62, y=128),
    "16-bit outer product, masked": FORMS["mac16"](x_enable_mode=2, x_enable=24, y_enable_mode=2, y_enable=8),
    "16-bit outer product, subtracted": FORMS["matint"](op=Operation.MULTIPLY_SUBTRACT),
    "vector sum": FORMS["vecint"](op=Operation.SUM_ADD),
    "row extract": FORMS["extrh"](lane_type=2),
    "column extract": FORMS["extrv"](lane_type=2),
    "table lookup": FORMS["genlut_lookup"](mode=14),
    "load": FORMS["ldx"](),
}
LOOP = f"""
    .globl products
products:
    .inst {Opcode.SET_CLR.word(0)}
1:  .inst {Opcode.MAC16.word(1)}
    subs x0, x0, #1
    b.ne 1b
    .inst {Opcode.SET_CLR.word(1)}
    ret
"""


def cpu_time() -> float:
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


def measure(name: str, count: int, job: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), cpu_time()
    job()
    wall, cpu = time.perf_counter() - wall, cpu_time() - cpu
    print(f"{name:52} {wall:7.3f} {cpu:7.3f} {count / cpu:16,.0f}")


def repeated(instruction: Instruction, count: int) -> Trace:
    return Trace(np.full(count, instruction.opcode), np.full(count, instruction.operand, np.uint64))


def build_trace(count: int) -> Trace:
    builder = Builder()
    for i in range(count // 2):
        builder.ldx(i % 8, 64 * i)
        builder.mac16(i % 2, x=2 * i, y=64 * i)
    return builder.trace()


def main() -> None:
    print(f"{'':52} {'wall s':>7} {'CPU s':>7} {'per CPU second':>16}")
    amx, memory = Emulator(Generation.M1), np.zeros(64, np.uint8)
    amx.run(Trace.of([]))  # builds the library on a cold cache
    amx.registers[:] = np.random.default_rng(0).integers(256, size=amx.registers.size)
    for name, instruction in NATIVE.items():
        measure(f"native: {name}", COUNT, partial(amx.run, repeated(instruction, COUNT), memory))
    widening = repeated(FORMS["matint"](op=Operation.BYTES_MULTIPLY_ADD, widths=10), COUNT // 20)
    measure("native: 8-bit outer product, 32-bit sums", len(widening), partial(amx.run, widening))

    with TemporaryDirectory() as folder:
        source = Path(folder, "products.S")
        source.write_text(LOOP)
        image = build_image([source])
        measure("assemble and link a .S", 1, partial(build_image, [source]))
    for name, strict in ("", False), (", every check on", True):
        watched = {"record": True, "reserved": (18, 29), "core_stores": False} if strict else {}
        call = partial(Cpu(image, Generation.M1, strict=strict).call, "products", COUNT, 0, **watched)
        measure(f"Unicorn: 16-bit outer product{name}", COUNT, call)

    measure("Builder: instructions", 200_000, partial(build_trace, 200_000))
    short = build_trace(200_000)
    long = Trace(np.tile(short.opcodes, 25), np.tile(short.operands, 25))
    measure("Trace.counts: instructions", len(long), partial(long.counts, Generation.M1))


if __name__ == "__main__":
    main()
