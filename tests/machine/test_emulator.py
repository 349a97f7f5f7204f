"""Tests the C emulator's faults and a few of its instructions directly, and runs it under the sanitizers."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from amxgen import native
from amxgen.isa import FORMS, Generation, Instruction, Operation, Trace, UnsupportedInstruction
from amxgen.isa.state import X, Y, Z
from amxgen.machine import EMULATOR_SOURCE, Emulator, Fault
from building import WARNINGS

SET, CLR = FORMS["set"](), FORMS["clr"]()
STRESS = Path(__file__).with_name("stress.c")


@pytest.fixture
def amx():
    amx = Emulator(Generation.M3)
    amx.registers[:] = np.random.default_rng(7).integers(256, size=amx.registers.size)
    return amx


def row(amx, file, number=0):
    return amx.registers[file + 64 * number :][:64]


def test_set_zeroes_and_does_not_nest(amx):
    with pytest.raises(Fault, match="does not nest"):
        amx.run(Trace.of([SET]))
    amx.run(Trace.of([CLR, SET]))
    assert amx.on
    assert not amx.registers.any()


@pytest.mark.parametrize("instruction", [CLR, FORMS["mac16"]()])
def test_nothing_runs_while_off(instruction):
    with pytest.raises(Fault, match="AMX is off"):
        Emulator(Generation.M1, on=False).run(Trace.of([instruction]))


def test_only_transfers_of_several_registers_need_alignment(amx):
    memory = np.arange(512, dtype=np.uint8)
    amx.run(Trace.of([FORMS["ldx"](address=3), FORMS["ldy_x4"](address=128)]), memory)
    assert (amx.registers[X], amx.registers[Y]) == (3, 128)
    with pytest.raises(Fault, match="multiple of 128"):
        amx.run(Trace.of([FORMS["stz_x2"](address=64)]), memory)


@pytest.mark.parametrize("address", [999, 1065])
def test_memory_is_bounded_to_the_byte(amx, address):
    memory = np.zeros(128, np.uint8)
    with pytest.raises(Fault, match=r"instruction 1, stx .*outside the memory"):
        amx.run(Trace.of([FORMS["stx"](address=1064), FORMS["stx"](address=address)]), memory, base=1000)


def test_an_opcode_that_is_not_established_is_refused(amx):
    with pytest.raises(UnsupportedInstruction, match="opcode 23"):
        amx.run(Trace.of([Instruction(23, 0)]))


def test_bytes_widen_to_32_bit_sums(amx):
    x, y = row(amx, X).view(np.int8).astype(np.int32), row(amx, Y)[::4].astype(np.int32)
    z = amx.registers[Z:].view(np.int32)

    def tile():
        return z.reshape(16, 4, 16).transpose(0, 2, 1).reshape(16, 64)

    expected = tile() + np.outer(y, x)
    amx.run(Trace.of([FORMS["matint"](op=Operation.BYTES_MULTIPLY_ADD, widths=10, x_signed=1)]))
    assert (tile() == expected).all()


def test_high_products_round_and_saturate(amx):
    x, y, z = (one.view(np.int16).astype(np.int64) for one in (row(amx, X), row(amx, Y), row(amx, Z, 3)))
    amx.run(Trace.of([FORMS["vecint"](op=Operation.HIGH_SUBTRACT, z=3, x_signed=1, y_signed=1)]))
    assert (row(amx, Z, 3).view(np.int16) == (z - (x * y + 16384 >> 15)).clip(-32768, 32767)).all()


def test_a_search_in_a_sorted_table_reaches_every_position(amx):
    table, keys = row(amx, X, 1).view(np.uint16), row(amx, X).view(np.uint16)
    table.sort()
    keys[:] = table[::-1]
    amx.run(
        Trace.of(
            [FORMS["genlut_search"](mode=6, table=1, target=2), FORMS["genlut_lookup_z"](mode=14, offset=128, table=1)]
        )
    )
    assert (row(amx, Z).view(np.uint16) == keys).all()


def test_it_links_by_itself_and_aborts_on_a_fault():
    flags = (
        *WARNINGS,
        "-pedantic",
        f"-I{EMULATOR_SOURCE.parent}",
        "-fsanitize=undefined",
        "-fsanitize-trap=undefined",
    )
    program = native.build_program("stress", [STRESS, EMULATOR_SOURCE], flags)
    assert subprocess.run([program], check=False).returncode == 0
    fault = subprocess.run([program, "fault"], capture_output=True, text=True, check=False)
    assert fault.returncode < 0
    assert "AMX is off" in fault.stderr


def test_random_instructions_under_the_address_sanitizer(tmp_path):
    if not (compiler := shutil.which("cc")):
        pytest.skip("zig has no address sanitizer, and there is no system compiler")
    flags = "-std=c11", "-O1", "-pthread", "-fsanitize=address,undefined", "-fno-sanitize-recover=all", *WARNINGS
    subprocess.run(
        [compiler, *flags, f"-I{EMULATOR_SOURCE.parent}", STRESS, EMULATOR_SOURCE, "-o", tmp_path / "stress"],
        check=True,
    )
    assert subprocess.run([tmp_path / "stress"], env={"ASAN_OPTIONS": "detect_leaks=0"}, check=False).returncode == 0
