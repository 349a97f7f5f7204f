"""What the core does to the data: its copies become AMX's, its arithmetic is kept, and the rest is refused."""

from pathlib import Path

import pytest

from amxgen.codegen.lift.core import survey
from amxgen.codegen.plans import Effort
from amxgen.errors import InputError
from amxgen.machine.project import Project
from amxgen.models import M1
from amxgen.workflows.retune import Request, retune
from projects import write
from retune.originals import assert_is_the_original, routine_of
from retune.random_functions import ARGUMENTS, random_function

CASES = Path(__file__).parents[1] / "cases" / "existing_code"
HEAD = '#include <stdlib.h>\n#include <string.h>\n#include "op.h"\n'
COPY = ["out:64:output", "a:64:input"]


def project(folder, source):
    return Project(write(folder, {"f.c": HEAD + source + "\n"}), (CASES,))


def read(files, arguments, symbol="f"):
    return routine_of(files, arguments, symbol)


@pytest.mark.parametrize("seed", range(8))
def test_random_copies_become_amx(tmp_path, seed):
    level = "__attribute__((optnone)) " * (seed % 3 == 1)
    source = random_function(seed, computes=False).replace("void f(", f"{level}void f(")
    routine = read(Project(write(tmp_path, {"f.c": source})), ARGUMENTS)
    assert routine.copies
    assert_is_the_original(routine)


@pytest.mark.parametrize("seed", [3, 5, 9])
def test_random_arithmetic_is_kept_between_retuned_parts(tmp_path, seed):
    """`retune` itself runs the wrapper beside the original, and another test shows that this can fail."""
    files = Project(write(tmp_path, {"f.c": random_function(seed, computes=True)}))
    result = retune(Request(files, ARGUMENTS, effort=Effort.QUICK), M1, tmp_path)
    assert (result.routine.computations != [], result.proof.status, result.wrapper.is_file()) == (True, "proved", True)


def test_frames_are_no_copies():
    routine = read(Project((CASES / "frame.c",)), ["to:256:output", "from:256:input"], None)
    assert (routine.copies, routine.original.scratch_bytes, len(routine.original.steps)) == ([], 0, 10)
    assert_is_the_original(routine)


def test_what_the_core_stages_becomes_constants(tmp_path):
    staged = (
        (CASES / "staging.c")
        .read_text()
        .replace("for (int i", "OP(MAC16, 1 << 27 | 3 << 28); OP(LDY, out); for (int i")
    )
    routine = read(project(tmp_path, staged.replace('#include "op.h"', "")), ["line:64:inout", "out:64:inout"], None)
    assert len(routine.original.constants) == 64 * 64
    assert_is_the_original(routine)


@pytest.mark.parametrize(
    ("source", "built_in", "not_kept"),
    [
        ("short t[32] = {1, 2, 3}; void f(char *out, char *a) { OP(LDX, t); OP(STX, out); }", ["t"], []),
        ("short t[32]; void f(char *out, char *a) { OP(LDX, a); OP(STX, t); OP(LDY, t); OP(3, out); }", [], ["t"]),
        (
            "static volatile int ready; short t[32];\n"
            "void f(char *out, char *a) { if (!ready) t[5] = 9, ready = 1; OP(LDX, t); OP(STX, out); }",
            ["ready", "t"],
            [],
        ),
        (
            "void f(char *out, char *a) { char *t = calloc(64, 1); memcpy(t + 3, a, 9);"
            " OP(LDX, t); OP(STX, out); free(t); }",
            ["allocated memory"],
            ["allocated memory"],
        ),
    ],
    ids=["table", "scratch", "first call", "heap"],
)
def test_globals_are_constants_or_scratch(tmp_path, source, built_in, not_kept):
    routine = read(project(tmp_path, source), COPY)
    assert (routine.globals_read, routine.globals_written) == (built_in, not_kept)
    assert_is_the_original(routine)


def test_a_constant_argument_is_built_in(tmp_path):
    (tmp_path / "t.bin").write_bytes(b"\x01\x02\x03")
    files = project(tmp_path, "void f(char *out, char *t) { OP(LDX, t + t[0]); OP(STX, out); }")
    routine = read(files, ["out:64:output", f"t:128:constant={tmp_path / 't.bin'}"])
    assert [one.name for one in routine.original.buffers] == ["out"]
    assert_is_the_original(routine)
    with pytest.raises(InputError, match="a constant needs its contents"):
        read(files, ["out:64:output", "t:128:constant"])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            "int n;\nvoid f(char *out, char *a) { OP(LDX, a); OP(STX, out); n++; }",
            r"f\.c:5: .*the call before left in n",
        ),
        (
            "char t[64];\nvoid f(char *out, char *a) { OP(LDX, t); OP(STX, out); OP(LDX, a); OP(STX, t); }",
            r"f\.c:5: .*this loads what the call before left in t",
        ),
        (
            "char t[256] = {1};\nvoid f(char *out, uint8_t *a) { OP(LDX, a); OP(STX, out);\nout[0] = t[a[0]]; }",
            r"f\.c:6: .*this address depends on data, which the core reads from a at f\.c:6",
        ),
        ("void f(char *out, char **a) { OP(LDX, a[0]); OP(STX, out); }", "a table of pointers is described as"),
        (
            "void f(char *out, char *a) { for (int i = 0; i < 13; i++) { OP(LDX, a); OP(STX, out);\n"
            "out[0] += i + 1; } }",
            r"f\.c:5: the core computes .* 13 parts",
        ),
        ("char t[64]; char *f(char *out, char *a) { OP(LDX, a); OP(STX, out); return t; }", "memory of its own"),
        ("void f(char *out, char *a, float x) { OP(LDX, a); OP(STX, out); }", "takes a floating-point number, x, and"),
        (
            "struct s { long n[4]; } f(char *out, char *a) { OP(LDX, a); OP(STX, out); return (struct s){0}; }",
            "structure",
        ),
        (
            "void f(char *out, char *a) { OP(STX, out); out[1] *= a[0]; }",
            "byte 0 of out depends on what X, Y or Z held",
        ),
        (
            'volatile int on; void f(char *out, char *a) { if (!on) __asm__(".inst 0x00201220"); on = 1;'
            " OP(LDX, a); OP(STX, out); }",
            "its calls differ",
        ),
        (
            "char t[64]; int f(char *out, char *a) {\n"
            "OP(LDX, t); OP(STX, out); OP(LDX, a); OP(STX, t); int same = *(long *)out == *(long *)a;\n"
            "OP(STX, out); return same; }",
            r"f\.c:5: .*the call before left in t",
        ),
        (
            "volatile int ready; char t[64];\n"
            "void f(char *out, char *a) { if (!ready) memcpy(t, a, 64), ready = 1;\nOP(LDX, t); OP(STX, out); }",
            r"f\.c:6: .*the call before left in t",
        ),
        ("void f(char *out, char *a) { OP(LDX, calloc(64, 1)); OP(STX, out); }", "memory that is never freed"),
    ],
    ids=lambda text: text[-20:],
)
def test_what_is_not_sound_is_refused(tmp_path, source, message):
    with pytest.raises(InputError, match=message):
        retune(Request(project(tmp_path, source), COPY, effort=Effort.QUICK), M1, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_instructions_that_are_kept_are_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "KEPT_LIMIT", 2)
    with pytest.raises(InputError, match=r"f\.c:4: .*for over 2 instructions"):
        read(project(tmp_path, "void f(char *out, char *a) { OP(LDX, a); OP(STX, out); out[0] *= a[1]; }"), COPY)
