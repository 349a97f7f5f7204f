"""Runs the self-test on a small kernel written out here, and on copies of it that are each broken in one way."""

import pytest

from amxgen import native
from amxgen.dsl import kernel
from amxgen.errors import InputError, ToolError
from amxgen.isa import FORMS, Generation, Operation
from amxgen.selftest import check_kernel
from amxgen.selftest.check import Verdict


@kernel
def twice(k):
    out, a = k.output("out", 32, bits=15), k.input("a", 32)
    k.spec(lambda a: 2 * a)
    out[0:32] = a[0:32] + a[0:32]


STORE_LINE = twice().at.line + 4
SUM = FORMS["vecint"].encode(op=Operation.SUM_ADD)
CLEAR = FORMS["mac16_vector"].encode(drop_x=1, drop_y=1, drop_z=1)
HEADER = "#include <stdint.h>\n#define AMX_TWICE_M1_SCRATCH_BYTES 64\n"
ASSEMBLY = f"""\
#define AMX(opcode, n) .inst 0x00201000 + 32 * opcode + n
    .text
    .globl amx_twice_m1, amx_twice_m1_raw
amx_twice_m1:
    mov x15, x30
    AMX(17, 0) // set
    bl amx_twice_m1_raw
    AMX(17, 1) // clr
    ret x15
amx_twice_m1_raw:
    nop // before
    AMX(0, 1) // ldx
    AMX(1, 1)
    nop // between
    ldr x3, ={CLEAR:#x}
    AMX(14, 3) // clear
    ldr x3, ={SUM:#x}
    AMX(18, 3) // sum
    AMX(5, 0) // stz
    nop // after
    ret
"""
C = f"""\
#include "twice.h"
#define AMX(opcode, value) do {{ register uint64_t r __asm__("x9") = (uint64_t)(value); \\
    __asm__ volatile(".inst 0x00201009 + 32 * " #opcode :: "r"(r) : "memory"); }} while (0)
void amx_twice_m1_raw(uint16_t *out, const uint16_t *a, void *scratch) {{
    AMX(0, a); AMX(1, a); AMX(14, {CLEAR:#x}); AMX(18, {SUM:#x});
    AMX(5, out);
}}
void amx_twice_m1(uint16_t *out, const uint16_t *a, void *scratch) {{
    __asm__ volatile(".inst 0x00201220" ::: "memory");
    amx_twice_m1_raw(out, a, scratch);
    __asm__ volatile(".inst 0x00201221" ::: "memory");
}}
"""


def line_of(mark):
    return next(number for number, line in enumerate(ASSEMBLY.splitlines(), 1) if line.endswith(f"// {mark}"))


def edited(**replacements):
    lines = ASSEMBLY.splitlines()
    for mark, text in replacements.items():
        lines[line_of(mark) - 1] = text
    return "\n".join(lines) + "\n"


@pytest.fixture
def check(tmp_path):
    def run(assembly=ASSEMBLY, c=C, header=HEADER, generations=(Generation.M1,), folder=tmp_path):
        folder.mkdir(exist_ok=True)
        for suffix, text in ("S", assembly), ("c", c), ("h", header):
            (folder / f"twice.{suffix}").write_text(text, encoding="utf-8")
        return check_kernel(twice().trace(), folder, "m1", generations)

    return run


def test_right_code_passes_on_every_generation(check):
    result = check(generations=tuple(Generation))
    assert (result.failure, result.verdict, result.runs) == (None, Verdict.PASSED, 4 * (6 + 3))
    assert result.trace.work(Generation.M1) == 3


def test_what_the_convention_allows_passes(check):
    before = "stp x19, x20, [sp, #-16]!; mov x19, #0; add x4, x1, #64; AMX(0, 4); AMX(2, 2)"
    after = "add x4, x0, #64; AMX(5, 4); ldp x19, x20, [sp], #16; ldrh w4, [x0]; eor w4, w4, #0x8000; strh w4, [x0]"
    assert check(edited(before=before, after=after)).failure is None


def test_files_saved_on_windows_in_an_awkward_folder(check, tmp_path):
    def saved(text):
        return "\ufeff" + text.replace("\n", "\r\n")

    folder = tmp_path / 'my "café" -o'
    assert check(saved(ASSEMBLY), saved(C), saved(HEADER), folder=folder).failure is None
    failure = check(saved(edited(stz="AMX(5, 1)")), folder=folder).failure
    assert failure.message.startswith(f"twice.S:{line_of('stz')}: ")


@pytest.mark.parametrize(
    ("mark", "text", "cause"),
    [
        ("ldx", "add x4, x1, #65; AMX(0, 4)", "reads 64 bytes at offset 65 of a; only its first 128 may be read"),
        ("ldx", "sub x4, x1, #1; AMX(0, 4)", "reads 64 bytes at offset -1 of a"),
        ("stz", "add x4, x0, #65; AMX(5, 4)", "writes 64 bytes at offset 65 of out"),
        ("stz", "add x4, x1, #64; AMX(5, 4)", "offset 64 of a; none of it may be written"),
        ("stz", "add x4, x2, #1; AMX(5, 4)", "offset 1 of the scratch; only its first 64 may be written"),
        ("after", "strb wzr, [x0, #128]", "the core writes 1 bytes at offset 128 of out"),
        ("after", "strb wzr, [x1]", "offset 0 of a; none of it may be written"),
        ("after", "str xzr, [sp]", "of the stack"),
        ("before", "ldrb w4, [x1, #128]", "the core reads 1 bytes at offset 128 of a"),
        ("between", "str xzr, [x2]", "the core stores between the first and the last AMX instruction"),
        ("between", "mov x4, x18; mov x18, #0; mov x18, x4", "x18 is reserved"),
        ("between", "mov x4, x29; mov x29, #0; mov x29, x4", "x29 is reserved"),
        ("between", "AMX(17, 0)", "set does not nest"),
        ("between", "AMX(23, 3)", "not a known AMX instruction"),
        ("between", "udf #0", "is not an instruction"),
        ("between", "svc #0", "the core traps"),
        ("between", "b .", "no return after 50,000,000 instructions"),
        ("between", "mov x4, #8; br x4", "the unmapped address 0x8, which is not code"),
        ("set", "nop; AMX(0, 1)", "AMX is off"),
    ],
)
def test_a_fault_names_its_line(check, mark, text, cause):
    failure = check(edited(**{mark: text})).failure
    assert failure.verdict is Verdict.FAULT
    assert failure.message.startswith(f"twice.S:{line_of(mark)}: ")
    assert cause in failure.message


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({"after": "mov x28, #0; movi d8, #0"}, "returns without restoring x28, d8"),
        ({"after": "sub sp, sp, #16"}, "returns without restoring sp"),
        ({"clr": "nop"}, "this set has no clr"),
        ({"before": "AMX(17, 1); AMX(17, 0)"}, "must leave set and clr to its caller"),
        ({"after": ".data; .quad 1; .text"}, "writable global data"),
    ],
)
def test_a_breach_of_the_convention_is_a_fault(check, edits, cause):
    failure = check(edited(**edits)).failure
    assert failure.verdict is Verdict.FAULT
    assert cause in failure.message


def test_a_wrong_result_names_the_element_and_the_clean_line(check):
    failure = check(edited(after="strh wzr, [x0, #10]")).failure
    assert failure.verdict is Verdict.WRONG
    assert f"test_check.py:{STORE_LINE}: out[5] is 0, but the specification gives" in failure.message
    assert str(failure).startswith("twice.S: wrong result (amx_twice_m1 on M1, random inputs): ")


@pytest.mark.parametrize(
    ("edits", "symbol"),
    [
        ({"clear": "nop"}, "amx_twice_m1_raw"),
        ({"clear": "AMX(4, 2)"}, "amx_twice_m1"),
        ({"clear": "add x4, x1, #64; AMX(4, 4)"}, "amx_twice_m1"),
        ({"clear": "AMX(4, 0)"}, "amx_twice_m1"),
        ({"after": "ldrh w4, [x0]; add w4, w4, w9; strh w4, [x0]"}, "amx_twice_m1"),
    ],
    ids=["z", "scratch", "slack", "output", "register"],
)
def test_nothing_may_be_assumed_to_be_zero(check, edits, symbol):
    failure = check(edited(**edits)).failure
    assert (failure.verdict, failure.symbol) == (Verdict.WRONG, symbol)


def test_a_mistake_that_only_an_extreme_input_shows(check):
    after = "ldr x4, [x1]; cmn x4, #1; b.ne 1f; strh wzr, [x0]; 1:"
    assert check(edited(after=after)).failure.inputs == "all-ones"


def test_a_bit_that_a_later_chip_reads_fails_there(check):
    # This enables no lane on the M1. The M2 reads bit 31, and takes the enable for "write zeros".
    operand = FORMS["vecint"].encode(enable_mode=6, enable=1) | 1 << 31
    assembly = edited(stz=f"ldr x3, ={operand:#x}; AMX(18, 3); AMX(5, 0)")
    failure = check(assembly, generations=(Generation.M1, Generation.M2)).failure
    assert (failure.verdict, failure.generation) == (Verdict.WRONG, Generation.M2)


def test_the_c_file_is_checked_too(check):
    failure = check(c=C.replace("AMX(5, out)", "AMX(5, out + 33)")).failure
    assert (failure.file, failure.verdict) == ("twice.c", Verdict.FAULT)
    assert failure.message.startswith("twice.c:6: `stz z0")


def test_code_that_does_not_build(check):
    failure = check(edited(between="frobnicate x0")).failure
    assert failure.verdict is Verdict.UNBUILDABLE
    assert f"twice.S:{line_of('between')}:" in failure.message
    assert "does not export amx_twice_m1_raw" in check(ASSEMBLY.replace(", amx_twice_m1_raw", "")).failure.message


def test_a_header_without_the_scratch_size_is_bad_input(check):
    with pytest.raises(InputError, match=r"twice\.h: AMX_TWICE_M1_SCRATCH_BYTES must be defined"):
        check(header="")


def test_a_crashed_compiler_is_no_verdict(check, monkeypatch, tmp_path):
    crashing = tmp_path / "zig"
    crashing.write_text("#!/bin/sh\nexit 139\n")
    crashing.chmod(0o755)
    monkeypatch.setattr(native, "_ZIG", crashing)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with pytest.raises(ToolError, match="the compiler crashed"):
        check()
