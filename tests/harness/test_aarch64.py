"""Tests the harness's code for a real chip in Unicorn, and on request as a whole program under QEMU."""

import os
import sys

import numpy as np
import pytest

from amxgen.isa import Generation, Opcode, Trace
from amxgen.machine import EMULATOR_SOURCE, Cpu, build_image
from amxgen.machine.harness import ROOT
from amxgen.models.device.microbenchmarks import microbenchmarks
from harness.support import HERE, KERNEL, copy_kernels, make, run


@pytest.fixture(scope="module")
def image():
    return build_image([ROOT / "microbenchmark_code.c", ROOT / "chip.c"], [f"-I{EMULATOR_SOURCE.parent}"])


def test_each_microbenchmark_executes_the_trace_that_is_fitted(image):
    cpu = Cpu(image, Generation.M3, strict=True)
    memory = cpu.allocate("memory", 32768)
    cpu.amx.on = True
    for one in microbenchmarks():
        opcodes, operands = one.trace.opcodes, one.trace.operands
        placed = Trace(opcodes, operands + (opcodes <= Opcode.STZI) * np.uint64(memory.address))
        assert list(cpu.call(f"run_{one.name}", memory, 2, record=True).trace) == list(placed + placed), one.name


def test_any_instruction_reaches_the_chip(image):
    cpu = Cpu(image, Generation.M3)
    memory = cpu.allocate("memory", 128)
    cpu.call("chip_on")
    for opcode in *range(17), *range(18, 23):
        operand = 3 << 53 | 64 if opcode > Opcode.STZI else memory.address
        assert list(cpu.call("chip_execute", opcode, operand, record=True).trace) == [(opcode, operand)]
    cpu.call("chip_off")
    assert not cpu.amx.on


@pytest.mark.skipif(not os.environ.get("AMXGEN_QEMU"), reason="takes a minute and qemu-aarch64: set AMXGEN_QEMU=1")
def test_the_whole_program_runs_with_real_instructions(tmp_path, monkeypatch):
    generated = copy_kernels(tmp_path / "generated", KERNEL)
    # One wrong instruction in one .S, which an emulated build would never see.
    assembly = generated / "m1" / f"{KERNEL}.S"
    lines = assembly.read_text().splitlines()
    del lines[max(n for n, line in enumerate(lines) if ".inst" in line and " st" in line)]
    assembly.write_text("\n".join(lines) + "\n")
    monkeypatch.setenv("ZIG_GLOBAL_CACHE_DIR", str(tmp_path / "zig"))
    monkeypatch.setenv("ZIG_LOCAL_CACHE_DIR", str(tmp_path / "zig"))
    includes = f"-I{HERE}/mac -I{EMULATOR_SOURCE.parent}"
    program = make(
        generated,
        tmp_path / "build",
        EMULATED=0,
        CC=f"{sys.executable} -m ziglang cc",
        TARGET_FLAGS="-target aarch64-linux-musl -mcpu=apple_m1",
        CFLAGS=f"-O2 -g0 -Werror -Dsignal=kept_signal -DRANDOM_INSTRUCTIONS=200 {includes}",
        LDFLAGS=f"{HERE}/mac/answers.c {HERE}/mac/traps.c",
    )
    command = ["qemu-aarch64", "-cpu", "max", program, KERNEL]

    outcome = run(command, tmp_path / "none.json", "no-amx", GENERATION="3")
    assert (outcome.status, outcome.results) == (3, None)

    outcome = run(command, tmp_path / "results.json", GENERATION="3")
    results = outcome.results
    assert (results.emulated, results.machine.generation, results.machine.dit) == (False, "m3", True)
    assert (results.emulator.instructions, results.emulator.mismatches) == (200, 0)
    assert (outcome.status, outcome.kernel("m1").detail) == (1, "a wrong result from the .S on random inputs")
    right = outcome.kernel("m3")
    assert right.detail == "checked the .S and the .c"
    assert right.timings["c_raw"].median == right.timings["raw"].median == right.timings["set_clr"].median - 100
    assert f"{right.timings['raw'].median:.1f} ± 0.0%" in outcome.stdout
    assert all(one.timings for one in results.microbenchmarks)
