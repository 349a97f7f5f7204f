"""Tests the AArch64 core in Unicorn: its calls, its traces, its faults and its limits."""

import numpy as np
import pytest

from amxgen.errors import InputError
from amxgen.isa import FORMS, Generation
from amxgen.machine import ELF, CodeFault, Cpu, Emulator, LimitExceeded, build_image, compile_object
from amxgen.native import BuildError

ASSEMBLY = """\
.macro amx opcode, n
    .inst 0x00201000 + 32 * \\opcode + \\n
.endm
    .globl copy, forever, crypto, timing
copy:
    amx 17, 0
1:  amx 0, 1
    amx 2, 0
    add x0, x0, #64
    add x1, x1, #64
    subs x2, x2, #1
    b.ne 1b
    amx 17, 1
    ret
forever:
    amx 17, 0
1:  amx 8, 31
    b 1b
crypto:
    aese v0.16b, v1.16b
    eor3 v0.16b, v0.16b, v2.16b, v3.16b
    ret
timing:
    msr dit, #1
    mrs x0, dit
    msr dit, xzr
    mrs x1, dit
    sub x0, x0, x1
    ret
"""
C = """\
#include <stdio.h>
#include <string.h>
static const long table[] = {10, 20, 30};
long calls;
long work(char *buffer, long count, long index) { memset(buffer, 7, count); return table[index] + ++calls; }
int main(void) { return puts("not linked"); }
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cpu")
    (folder / "code.S").write_text(ASSEMBLY)
    (folder / "code.c").write_text(C)
    return folder


@pytest.fixture(scope="module")
def image(folder):
    return build_image([folder / "code.S"])


@pytest.fixture
def cpu(image):
    return Cpu(image, Generation.M1)


def test_a_recorded_trace_has_its_lines_and_replays(cpu):
    source, target = cpu.allocate("source", np.arange(64, dtype=np.uint16)), cpu.allocate("target", 128)
    run = cpu.call("copy", target, source, 2, record=True)
    assert (target.data == source.data).all()
    assert run.trace.opcodes.tolist() == [17, 0, 2, 0, 2, 17]
    assert run.trace[3] == FORMS["ldx"](address=source.address + 64)
    assert [cpu.image.line(pc).number for pc in run.pcs.tolist()] == [6, 7, 8, 7, 8, 13]
    assert source.address % 256 == 128

    target.data[:] = 0
    Emulator(Generation.M1, on=False).run(run.trace, cpu.memory, cpu.base)
    assert (target.data == source.data).all()


def test_amx_is_held_to_the_byte_and_the_core_is_usable_after_a_fault(cpu):
    source, target = cpu.allocate("source", bytes(range(128))), cpu.allocate("target", 127)
    with pytest.raises(CodeFault, match=r"code\.S:8: `stx x0.*offset 64 of target; only its first 127"):
        cpu.call("copy", target, source, 2)
    assert not target.data[64:].any()
    cpu.amx.on = False
    assert len(cpu.call("copy", target, source, 1).trace) == 0


def test_limits(cpu):
    with pytest.raises(LimitExceeded, match="no return after 1,000 instructions"):
        cpu.call("forever", instruction_limit=1000)
    cpu.amx.on = False
    with pytest.raises(LimitExceeded, match="no return after 10 AMX instructions"):
        cpu.call("forever", record=True, trace_limit=10)
    with pytest.raises(InputError, match="limited to 1024 MiB"):
        cpu.allocate("huge", 1 << 40)
    with pytest.raises(InputError, match="at most 8"):
        cpu.call("copy", *range(9))


def test_aes_sha3_and_dit(cpu):
    cpu["q2"], cpu["q3"] = 0x0100, 0x0003
    cpu.call("crypto")
    assert cpu["q0"] == int("63" * 16, 16) ^ 0x0103  # AES's S-box maps 0 to 0x63
    assert cpu.call("timing").result == 1 << 24


def test_an_unknown_symbol_suggests_the_nearest(cpu):
    with pytest.raises(InputError, match="did you mean 'copy'"):
        cpu.call("cpy")


@pytest.mark.parametrize("name", ["code.c", "code.o"])
def test_c_and_objects_run_with_constants_globals_and_memset(folder, name):
    (folder / "code.o").write_bytes(compile_object(folder / "code.c", ELF))
    cpu = Cpu(build_image([folder / name], keep=["work"]), Generation.M1)
    buffer = cpu.allocate("buffer", 10)
    assert [cpu.call("work", buffer, 9, 2).result for _ in range(2)] == [31, 32]
    assert buffer.data.tolist() == [7] * 9 + [0]
    with pytest.raises(CodeFault, match=r"the core writes .* unmapped address"):
        cpu.call("work", 1, 1, 0)


def test_what_cannot_be_linked(folder):
    with pytest.raises(BuildError, match="undefined symbol: puts"):
        build_image([folder / "code.c"])
    (folder / "notes.txt").write_text("hello")
    with pytest.raises(InputError, match=r"notes\.txt: not a \.S file"):
        build_image([folder / "notes.txt"])
    with pytest.raises(InputError, match=r"absent\.S: No such file"):
        build_image([folder / "absent.S"])
