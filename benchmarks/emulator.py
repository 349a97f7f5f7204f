"""Measures how fast AMX code is emulated and built. Run it with `python benchmarks/emulator.py`.

Targets, under Unicorn: 300,000 16-bit outer products a second, and 500,000 f32 ones whatever the values.
"""

import ctypes
import os
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

from amxgen.isa import FORMS, STATE_BYTES, Builder, ElementType, Generation, Instruction, Opcode, Operation, Trace
from amxgen.isa.floats import encoded
from amxgen.machine import EMULATOR_SOURCE, Cpu, Emulator, build_image
from amxgen.native import load_library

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
FLOATING = {
    "f32": (Instruction(Opcode.FMA32, 0), ElementType.f32),
    "f64": (Instruction(Opcode.FMA64, 0), ElementType.f64),
    "f16": (Instruction(Opcode.FMA16, 0), ElementType.f16),
    "f16 into f32": (Instruction(Opcode.FMA16, 1 << 62), ElementType.f16),
    "bf16": (Instruction(Opcode.MATFP, 0), ElementType.bf16),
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

    .globl float_products
float_products:
    .inst {Opcode.FMA32.word(1)}
    subs x0, x0, #1
    b.ne float_products
    ret
"""


def cpu_time() -> float:
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


def measure(name: str, count: int, job: Callable[[], object]) -> None:
    wall, cpu = time.perf_counter(), cpu_time()
    job()
    wall, cpu = time.perf_counter() - wall, cpu_time() - cpu
    print(f"{name:64} {wall:7.3f} {cpu:7.3f} {count / cpu:16,.0f}")


def repeated(instruction: Instruction, count: int) -> Trace:
    return Trace(np.full(count, instruction.opcode), np.full(count, instruction.operand, np.uint64))


def build_trace(count: int) -> Trace:
    builder = Builder()
    for i in range(count // 2):
        builder.ldx(i % 8, 64 * i)
        builder.mac16(i % 2, x=2 * i, y=64 * i)
    return builder.trace()


def float_states(dtype: ElementType) -> dict[str, NDArray[np.uint8]]:
    random, lanes = np.random.default_rng(0), STATE_BYTES // dtype.width
    ordinary = encoded(random.normal(size=lanes) / 16, dtype)
    subnormals = random.integers(1 << dtype.fraction_bits, size=lanes, dtype=dtype.numpy)
    special = np.choose(random.integers(4, size=lanes), [ordinary, subnormals, subnormals, encoded(np.nan, dtype)])
    return {"": ordinary.view(np.uint8), ", NaNs and subnormals": special.view(np.uint8)}


def measure_floats() -> None:
    amx = Emulator(Generation.M3)
    for name, (instruction, dtype) in FLOATING.items():
        trace = repeated(instruction, COUNT // (50 if dtype is ElementType.bf16 else 2))
        for values, state in float_states(dtype).items():
            amx.registers[:] = state
            measure(f"native: {name} outer product{values}", len(trace), partial(amx.run, trace))
    execute = load_library("soft_emulator", [EMULATOR_SOURCE], ["-DAMXGEN_SOFT_FLOATS"]).amxgen_execute
    execute.argtypes = ctypes.c_void_p, ctypes.c_uint, ctypes.c_uint64
    amx.registers[:], count = float_states(ElementType.f32)[""], COUNT // 20
    name = "native: f32 outer product, in integer arithmetic"
    measure(name, count, lambda: [execute(amx.address, Opcode.FMA32, 0) for _ in range(count)])


def main() -> None:
    print(f"{'':64} {'wall s':>7} {'CPU s':>7} {'per CPU second':>16}")
    amx, memory = Emulator(Generation.M1), np.zeros(64, np.uint8)
    amx.run(Trace.of([]))  # builds the library on a cold cache
    amx.registers[:] = np.random.default_rng(0).integers(256, size=amx.registers.size)
    for name, instruction in NATIVE.items():
        measure(f"native: {name}", COUNT, partial(amx.run, repeated(instruction, COUNT), memory))
    widening = repeated(FORMS["matint"](op=Operation.BYTES_MULTIPLY_ADD, widths=10), COUNT // 20)
    measure("native: 8-bit outer product, 32-bit sums", len(widening), partial(amx.run, widening))
    measure_floats()

    with TemporaryDirectory() as folder:
        source = Path(folder, "products.S")
        source.write_text(LOOP)
        image = build_image([source])
        measure("assemble and link a .S", 1, partial(build_image, [source]))
    for name, strict in ("", False), (", every check on", True):
        watched = {"record": True, "reserved": (18, 29), "core_stores": False} if strict else {}
        call = partial(Cpu(image, Generation.M1, strict=strict).call, "products", COUNT, 0, **watched)
        measure(f"Unicorn: 16-bit outer product{name}", COUNT, call)
        for values, state in float_states(ElementType.f32).items():
            cpu = Cpu(image, Generation.M1, strict=strict)
            cpu.amx.on, cpu.amx.registers[:] = True, state
            measure(
                f"Unicorn: f32 outer product{values}{name}",
                COUNT,
                partial(cpu.call, "float_products", COUNT, 0, **watched),
            )

    measure("Builder: instructions", 200_000, partial(build_trace, 200_000))
    short = build_trace(200_000)
    long = Trace(np.tile(short.opcodes, 25), np.tile(short.operands, 25))
    measure("Trace.counts: instructions", len(long), partial(long.counts, Generation.M1))


if __name__ == "__main__":
    main()
