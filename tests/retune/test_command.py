"""`amxgen retune` as users run it, and what it refuses."""

import json
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from amxgen.codegen.lift.candidates import PINNED
from amxgen.errors import InputError
from amxgen.isa import FORMS, Generation, Operation, Trace
from amxgen.machine import compile_object
from amxgen.machine.project import Project
from amxgen.machine.toolchain import ELF
from amxgen.models import M1, M3, save_model
from retune.originals import assert_same_outputs, retune_quickly, save

DOT = Path(__file__).parents[2] / "examples" / "dot_m3.c"
DOT_ARGUMENTS = ["out:256:output", "rows:16384:input", "w:256:input", "64"]
BUFFERS = ["out:64:output", "a:128:input"]
PLACED = ["out:64:output@0x1000", "a:128:input@0x2000"]
LDX, STX = ".inst 0x00201001", ".inst 0x00201040"  # from x1, and to x0
COPY = "ldx 2000\nstx 1000\n"


def quick(path, arguments, out, model=M1, **options):
    return retune_quickly(Project((path,)), arguments, out, model, **options)


def function(folder, *lines):
    path = folder / "f.S"
    path.write_text("\n".join([".globl f", "f:", *lines, "ret", ""]))
    return path


def test_m3_code_goes_down_to_the_m1_and_the_folder_checks(amxgen, tmp_path):
    shutil.copy(DOT, tmp_path)
    described = [word for one in DOT_ARGUMENTS for word in ("--arg", one)]
    run = amxgen("retune", DOT.name, "--soc", "m1", "--out", "new é", "--effort", "quick", *described)
    assert run.returncode == 0, run.stderr
    for words in ("modelled cycles", "before", "after", "ldx_x4, ldy_x4, vecint_x4", "valid on M1, M2", "proved"):
        assert words in run.stdout
    folder = tmp_path / "new é" / "m1"
    files = {path.name: path.read_bytes() for path in folder.rglob("*.*")}
    endings = ".S", ".c", ".h", ".original.json", ".schedule.json", "_wrapper.c", "_wrapper.h"
    assert sorted(files) == [f"dot_m3_retuned{ending}" for ending in endings]
    assert b"dot_m3.c:18" in files["dot_m3_retuned.S"]

    check = ("generate", "--check", "--out", "new é")
    assert amxgen(*check).stdout == "1 of 1 generated kernels are up to date\n"
    (folder / "dot_m3_retuned.h").write_text("edited")
    stale = amxgen(*check)
    assert stale.returncode == 1
    mend = shlex.split(stale.stdout.partition("mend it with: amxgen ")[2].splitlines()[0])
    report = json.loads(amxgen(*mend, "--json").stdout)
    assert report["cycles_after"] <= report["cycles_before"]
    assert {path.name: path.read_bytes() for path in folder.rglob("*.*")} == files


def test_an_elf_object_for_a_users_model_with_the_solvers(amxgen, tmp_path):
    (tmp_path / "dot.o").write_bytes(compile_object(DOT, (*ELF, "-g0")))
    save_model(replace(M3, name="mine"), tmp_path / "mine.json")
    described = [word for one in DOT_ARGUMENTS for word in ("--arg", one)]
    run = amxgen("retune", "dot.o", "--symbol", "dot", "--model", "mine.json", "--name", "dot", "--json", *described)
    report = json.loads(run.stdout)
    assert (report["soc"], report["split_forms"], report["equivalence"]["status"]) == ("mine", [], "proved")
    assert report["cycles_after"] <= report["cycles_before"]
    header = (tmp_path / "generated/mine/dot.h").read_text()
    assert "(amx_dot_mine_raw)(uint16_t * /* out */, const uint16_t * /* rows */" in header


def test_the_mixed_product_and_strided_loads_keep_their_registers_on_the_m1(tmp_path):
    lines = [FORMS["set"](), FORMS["ldx_x4_strided"](address=0x2000), FORMS["ldy_x2_strided"](address=0x2100)]
    lines += [FORMS["matint_mixed"](x=128, y=256, x_signed=1), FORMS["vecint"](op=Operation.HIGH_ADD, z=1)]
    lines += [*(FORMS["stz"](register=row, address=64 * row) for row in range(64)), FORMS["clr"]()]
    trace = Trace.of(lines)
    result = quick(save(tmp_path / "t.txt", trace), ["z:4096:output:i32@0", "a:384:input:i8@0x2000"], tmp_path)
    assert result.split_forms == ["ldx_x4_strided", "ldy_x2_strided", "matint_mixed"]
    assert result.record.choices == {"registers": PINNED}
    assert "t.txt:4" in result.record.search.notes[0]
    assert_same_outputs(result.record, trace, Generation.M3, {"z": 0, "a": 0x2000}, 0x3000)


def test_a_pair_that_is_aligned_only_where_the_buffer_lay_is_split(tmp_path):
    trace = Trace.of([FORMS["ldx_x2"](address=0x100), FORMS["stx_x2"](address=0)])
    result = quick(save(tmp_path / "t.txt", trace), ["out:128:output@0", "a:192:input@0xc0"], tmp_path)
    assert (result.instructions, result.proof.status) == (3, "proved")


def test_the_stack_may_be_scratch_and_hold_saved_registers(tmp_path):
    lines = ["stp x19, x20, [sp, #-16]!", "sub sp, sp, #64", "mov x19, sp", LDX, ".inst 0x00201053"]
    lines += [".inst 0x00201033", ".inst 0x00201060", "add sp, sp, #64", "ldp x19, x20, [sp], #16"]
    assert quick(function(tmp_path, *lines), BUFFERS, tmp_path).record.scratch_bytes > 0


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (
            [LDX, "ldrh w9, [x1]", "cbz w9, 1f", STX, "1:"],
            r"f\.S:5: `cbz w9, 1f`: this branch depends on data.* a at f\.S:4",
        ),
        (["ldrb w9, [x1]", "add x1, x1, x9", LDX, STX], r"f\.S:5: .*the address of this ldx depends on data"),
        (["ldr x1, [x1]", LDX, STX], r"f\.S:4: .*the address of this ldx depends on data"),
        ([LDX, "ldr x9, [x1]", ".inst 0x002011c9", STX], r"f\.S:5: .*the operand of this mac16 depends on data"),
        ([LDX, "ldr x9, [x1]", "1: subs x9, x9, #1", "b.ne 1b", STX], r"f\.S:6: `b.ne 1b`: this branch depends"),
        (["strh wzr, [x1]", LDX, STX], r"f\.S:3: `strh wzr, \[x1\]`: the core stores to a, .* describe it as inout"),
        (["sub x1, sp, #64", "str xzr, [x1]", LDX, STX], r"f\.S:6: .*out\[4\], which depends on scratch"),
        (["ldadd w9, w9, [x1]", LDX, STX], r"f\.S:3: .*data cannot be followed through an atomic"),
        (["ldr x18, [x1]", "add x18, x18, #1", LDX, STX], r"f\.S:3: .*with sp or x18"),
        (["ldr x9, [x1]", "cmp x9, #3", LDX, STX, "cset x9, eq", "str x9, [x0]"], r"f\.S:7: .*compared data before"),
        ([LDX, STX, "str x1, [x0]"], "byte . of out depends on where the buffers or the program lie"),
        ([LDX, STX, "str x2, [x0]"], "byte . of out depends on a register that no --arg fills"),
        ([LDX, STX, "adr x9, 1f", "1: str x9, [x0]"], "depends on where the buffers or the program lie"),
        (["mrs x9, fpsr", LDX, STX], r"f\.S:3: `mrs x9, fpsr`: the core uses a system register"),
    ],
)
def test_machine_code_is_refused_with_the_instruction_named(tmp_path, lines, message):
    with pytest.raises(InputError, match=message):
        quick(function(tmp_path, *lines), BUFFERS, tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("text", "arguments", "message"),
    [
        ("ldx 2000\nvecfp 0\nstx 1000", PLACED, r"t\.txt:2: `vecfp .*` works on bf16, .* give --from m1"),
        ("ldx 3000\nstx 1000", PLACED, r"t\.txt:1: `ldx x0` uses the address 0x3000, which is in none"),
        ("ldx 4000000000002080\nstx 1000", PLACED, r"t\.txt:1: .* runs past the 128 bytes of a"),
        ("ldx 4000000000002040\nstx 1000", PLACED, r"t\.txt:1: .* a multiple of 128"),
        (COPY + "stx 2000", PLACED, r"t\.txt:3: `stx x0` stores to a, which is described as read-only"),
        (COPY + "stx 1020", ["out:64:output@0x1000", "b:64:inout@0x1040", PLACED[1]], "runs from out into b"),
        (
            "ldx 2042\nstx 1000",
            PLACED,
            r"t\.txt:2: `stx x0` stores out\[31\], which depends on bytes past the 128 of a",
        ),
        ("sty 1000", PLACED, "depends on what X, Y or Z held on entry"),
        ("ldx 0\nstx 1000", [*PLACED, "t:64:scratch@0"], "depends on scratch that is read before"),
        (COPY, ["out:128:output@0x1000", PLACED[1]], r"out\[32\] is never stored.*describe it as inout"),
        ("set\nset\n" + COPY, PLACED, r"t\.txt:2: set, while AMX is already on"),
        ("set\nclr\n" + COPY, PLACED, r"t\.txt:3: AMX is off here"),
        ("set\nclr", ["r:64:inout@0"], "nothing to retune"),
        pytest.param(COPY * 250_001, PLACED, "limited to 500,000 AMX instructions", id="too long"),
        (COPY, [], "at least one must be output or inout"),
        (COPY, BUFFERS, "a text trace needs the buffer's address"),
        (COPY, [*PLACED, "7"], "no integer arguments"),
        (COPY, [*PLACED, "b:64:input@0x2040"], "a and b overlap"),
        (COPY, [*PLACED, "a:64:input@0"], "two buffers are named 'a'"),
        (COPY, [f"b{n}:64:inout@{128 * n}" for n in range(8)], "at most 7 buffers"),
        (COPY, ["out:64"], r"--arg 'out:64': expected an integer, or NAME:BYTES:ROLE"),
        (COPY, ["out:64:ouput@0"], "did you mean 'output'"),
        (COPY, ["out:66:output:u32@0"], "whole number of u32 elements"),
        (COPY, ["out:64:output@1f00"], "the address must be a decimal number, or hexadecimal after 0x"),
        (COPY, ["int:64:output@0"], "'int' cannot name an argument in C"),
    ],
)
def test_a_trace_or_its_description_is_refused(tmp_path, text, arguments, message):
    (tmp_path / "t.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        quick(tmp_path / "t.txt", arguments, tmp_path / "out")


def test_no_name_replaces_the_original_or_a_kernel_of_the_catalogue(tmp_path):
    (tmp_path / "m1").mkdir()
    path = function(tmp_path / "m1", LDX, STX)
    for name, message in ("f", "would replace this file"), ("ntru_mul_509", "catalogue"), ("a b", "letters, digits"):
        with pytest.raises(InputError, match=message):
            quick(path, BUFFERS, tmp_path, name=name)
    assert list(path.parent.iterdir()) == [path]


def test_a_trace_and_options_as_people_type_them(tmp_path):
    clean, messy = tmp_path / "t.txt", tmp_path / "dé jà" / "t.txt"
    messy.parent.mkdir()
    clean.write_text(COPY)
    messy.write_bytes("\ufeff  LDX 0x2000 # in\r\nStx,\t1000\r\n\r\n".encode())
    one = quick(clean, PLACED, tmp_path).record
    other = quick(messy, ["out : 0x40 : OUT : U16 @ 4096", "a:128:In@0X2000"], tmp_path).record
    assert (one.code, one.buffers) == (other.code, other.buffers)


def test_no_command_asks_for_the_clean_source_of_a_retuned_kernel(amxgen, tmp_path):
    quick(function(tmp_path, LDX, STX), BUFFERS, tmp_path / "generated", name="copy")
    (tmp_path / "generated/m1/copy.original.json").unlink()  # as an earlier release left it
    for command in "selftest", "audit copy", "harness build copy", "show copy", "generate copy --check":
        run = amxgen(*command.split())
        assert (run.returncode, "copy has no clean source: `retune` checked it" in run.stderr) == (2, True)
    assert "Effort quick.\n" in amxgen("show", "copy", "--variants").stdout


def test_a_count_that_is_left_out_is_not_taken_for_zero(tmp_path):
    path = function(tmp_path, LDX, "cbz x2, 1f", "add x1, x1, #64", LDX, "1:", STX)
    with pytest.raises(InputError, match="more arguments than the 2 given"):
        quick(path, BUFFERS, tmp_path / "out")
