"""The wrapper drops into a C program, and the checks take a retuned kernel by name."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from amxgen import api, native
from amxgen.codegen.plans import Effort
from amxgen.errors import CheckError, InputError
from amxgen.machine import EMULATOR_SOURCE, MACOS, compile_object
from amxgen.machine.call import Call
from amxgen.machine.project import Project, build_function
from amxgen.models import M1
from amxgen.workflows import retune as job
from amxgen.workflows import retune_checks
from amxgen.workflows.harness import choose_contents, vectors_of
from amxgen.workflows.subjects import find_specified
from projects import write
from retune.originals import retune_quickly

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases" / "existing_code"
STRICT = ("-Wall", "-Wextra", "-Werror")
CALLER = """
#include <stdlib.h>
#include "generated/m1/wrappers/levels_retuned_wrapper.h"
void adjust(uint16_t *out, const uint16_t *in, int count);
void amxgen_emulate(unsigned opcode, uint64_t operand);
int main(int count, char **words) {
  (void)count;
  int skew = atoi(words[1]);
  void *blocks[2];
  for (int i = 0; i < 2; i++)
    if (posix_memalign(blocks + i, 128, 2000 + 2 * skew)) return 2;
  uint16_t *in = (uint16_t *)blocks[0] + skew, *out = (uint16_t *)blocks[1] + skew;
  for (int i = 0; i < 1000; i++) in[i] = (uint16_t)(i * 4099);
  amxgen_emulate(17, 0);
  adjust(atoi(words[3]) ? in : out, in, atoi(words[2]));
  for (int i = 0; i < 1000; i++)
    if (out[i] != (uint16_t)(19 * in[i] + 8) >> 4) return 1;
  free(blocks[0]), free(blocks[1]);
}
"""


def manual_commands():
    text = (ROOT / "docs" / "existing-code.md").read_text(encoding="utf-8").replace("\\\n", "")
    return [shlex.split(line)[1:] for line in re.findall(r"^amxgen (?:analyze|retune) levels\.c.*", text, re.MULTILINE)]


@pytest.fixture(scope="module")
def retuned_example(tmp_path_factory):
    folder = shutil.copytree(ROOT / "examples" / "levels", tmp_path_factory.mktemp("retuned") / "levels")
    for words in manual_commands():
        run = subprocess.run(
            [sys.executable, "-m", "amxgen", *words], cwd=folder, capture_output=True, text=True, check=True
        )
    return folder, run.stdout


@pytest.fixture
def levels(retuned_example, tmp_path):
    shutil.copytree(retuned_example[0], tmp_path, dirs_exist_ok=True)
    return tmp_path


def quick(folder, files, arguments, **options):
    project = Project(write(folder, files) if isinstance(files, dict) else files, (CASES,))
    result = retune_quickly(project, arguments, folder, **options)
    for source in result.wrapper, folder / "m1" / f"{result.record.kernel}.c":
        compile_object(source, (*MACOS, *STRICT))
    return result, result.wrapper.with_suffix(".h").read_text()


def test_the_manual_shows_what_its_example_gives(retuned_example):
    folder, report = retuned_example
    header = (folder / "generated/m1/wrappers/levels_retuned_wrapper.h").read_text()
    manual = (ROOT / "docs" / "existing-code.md").read_text(encoding="utf-8")
    shown = [line for block in re.findall(r"```(?:text|c)\n(.*?)```", manual, re.DOTALL) for line in block.splitlines()]
    assert len(shown) > 8
    assert [line for line in shown if line not in report + header] == []


@pytest.mark.skipif(not shutil.which("cc"), reason="needs a C compiler with sanitizers")
def test_it_drops_in_with_no_slack_and_any_alignment_and_traps_on_misuse(levels):
    write(levels, {"main.c": CALLER})
    sources = "main.c", "generated/m1/wrappers/levels_retuned_wrapper.c", "generated/m1/levels_retuned.c"
    flags = *STRICT, "-DAMXGEN_EMULATE", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"
    subprocess.run(["cc", *flags, *sources, EMULATOR_SOURCE, "-o", "main"], cwd=levels, check=True)
    calls = "0 1000 0", "3 1000 0", "0 999 0", "0 1000 1"
    statuses = [
        subprocess.run([levels / "main", *one.split()], capture_output=True, check=False).returncode for one in calls
    ]
    assert statuses[:2] == [0, 0]
    assert max(statuses[2:]) < 0


def test_the_checks_take_it_by_name_with_no_need_of_the_users_files(amxgen, levels):
    (levels / "tables.c").unlink()
    (levels / "levels.c").write_text("edited")
    tested = amxgen("selftest", "Levels_Retuned")
    assert (tested.returncode, "levels.c has changed since levels_retuned was retuned" in tested.stderr) == (0, True)
    assert json.loads(amxgen("audit", "--strict", "--json").stdout)["accepted"]
    run = amxgen("harness", "run", "levels_retuned", "--emulated")
    assert (run.returncode, bool(re.search(r"levels_retuned +m1 +right", run.stdout))) == (0, True)


def test_the_checks_find_an_edited_kernel(levels):
    path = levels / "generated/m1/levels_retuned.S"
    path.write_text(re.sub(r".*// .* vecint .*\n", "", path.read_text(), count=1))
    assert api.selftest("levels_retuned", levels / "generated")[0].verdict == "wrong result"
    (certificate,) = api.audit("levels_retuned", levels / "generated")
    assert "the original" in certificate.findings["equivalence"].detail
    assert certificate.status == "failed"


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("wrappers/levels_retuned_wrapper.c", "1000u", "999u", "edited since it was written"),
        (
            "levels_retuned.original.json",
            "13001300",
            "13001400",
            "not the original that levels_retuned was retuned from",
        ),
    ],
)
def test_an_edit_beside_the_kernel_is_found(amxgen, levels, file, old, new, message):
    path = levels / "generated/m1" / file
    path.write_text(path.read_text().replace(old, new))
    run = amxgen("generate", "--check")
    assert (run.returncode, message in run.stdout) == (1, True)
    assert "amxgen retune levels.c tables.c --name levels_retuned -I include -D GAIN=19" in run.stdout


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"version": 1', '"version": 3', "upgrade it"),
        ('"ldy"', '"lyd"', "instruction 0 has an unknown opcode"),
        ('"out",0,', '"out",9999999,', "not the code that `retune` stored"),
    ],
)
def test_a_damaged_original_is_refused(levels, old, new, message):
    path = levels / "generated/m1/levels_retuned.original.json"
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"levels_retuned\.original\.json.*{message}"):
        api.selftest("levels_retuned", levels / "generated")


def test_the_harness_needs_one_original_for_a_name(levels):
    folder = levels / "generated"
    shutil.copytree(folder / "m1", folder / "m3")
    named = find_specified(["levels_retuned"], folder)
    assert vectors_of(choose_contents(named, folder, None, with_kem=False).definitions).count("levels_retuned") == 1
    path = folder / "m3/levels_retuned.original.json"
    path.write_text(path.read_text().replace("13001300", "13001400"))
    with pytest.raises(InputError, match="different originals for m1 and m3"):
        choose_contents(named, folder, None, with_kem=False)


def test_a_table_and_many_arguments_in_cxx(tmp_path):
    parameters = "char *rows[2], " + ", ".join(f"long r{n}" for n in range(8)) + ", short n, const char (*more)[64]"
    body = "OP(LDX, rows[0]); OP(STX, rows[1]); OP(LDY, more[n]); OP(3, rows[1] + 64); return rows[1] + 3;"
    source = f'#include "op.h"\nnamespace batch {{ char *work({parameters}) {{ {body} }} }}\n'
    arguments = ["[a:64:input,b:128:output]", *"01234567", "1", "more:128:input"]
    _, header = quick(tmp_path, {"f.cpp": source}, arguments)
    for words in "rows[1]: output of 128 bytes", "n: fixed at 1", "const char (* /* more */)[64]", '"__ZN5batch4work':
        assert words in header


def test_assembly_that_switches_amx_gets_the_types_described(tmp_path):
    result, header = quick(tmp_path, (CASES / "semicolon_comment.S",), ["out:64:output", "in:128:input:u8"])
    assert "(copy)(uint16_t * /* out */, const uint8_t * /* in */)" in header
    assert "AMX must be off when it is called, and is off when it returns" in header
    assert [line.offset for line in result.parts[0].reference.written.lines if line.pointer] == [0, 0]


def test_parts_around_a_sum_and_past_seven_buffers_answer_to_one_name(amxgen, tmp_path):
    body = "OP(LDY, rows[0]); OP(MAC16, 7ull << 27); for (int i = 0; i < 8; i++) { OP(LDX, rows[i]); OP(MAC16, 0); }\n"
    body += "uint16_t z[32], sum = 0; OP(STZ, z); for (int i = 0; i < 32; i++) sum += z[i]; return sum;"
    write(tmp_path, {"f.c": f'#include "op.h"\nuint16_t f(uint16_t **rows) {{ {body} }}\n'})
    table = "[" + ",".join(f"r{n}:64:input" for n in range(8)) + "]"
    run = amxgen("retune", "f.c", "-I", CASES, "--arg", table, "--soc", "m1", "--effort", "quick", "--name", "dot")
    for words in "The core computes on the data at f.c:3", "cut into 2 kernels", "part by part: proved":
        assert words in run.stdout
    certificates = api.audit("dot", tmp_path / "generated", strict=True)
    assert [one.kernel for one in certificates] == ["dot_part1", "dot_part2"]
    for flags in MACOS, ("-target", "aarch64-linux-gnu", "-O0"):
        compile_object(tmp_path / "generated/m1/wrappers/dot_wrapper.c", (*flags, *STRICT))
    with pytest.raises(native.BuildError, match="needs an AArch64 target"):
        compile_object(
            tmp_path / "generated/m1/wrappers/dot_wrapper.c", ("-target", "x86_64-linux-gnu", "-DAMXGEN_EMULATE")
        )
    quick(tmp_path / "generated", (CASES / "frame.c",), ["to:256:output", "from:256:input"], name="dot")
    assert list(tmp_path.rglob("dot_part*")) == []


def test_a_small_buffer_gets_no_slack_that_the_original_did_not_need(tmp_path):
    source = '#include "op.h"\nvoid f(char *out, int *length, char *a) { OP(LDX, a); OP(STX, out); *length = 64; }'
    result, header = quick(tmp_path, {"f.c": source}, ["out:64:output", "length:4:output", "a:64:input"])
    assert "length: output of 4 bytes. Alignment: any. Slack: none." in header
    main = "struct { int length; char out[64]; } r; char a[64] = {[9] = 7}; void f(char *, int *, char *);\n"
    main += "int main(void) { f(r.out, &r.length, a); return r.length + r.out[9]; }"
    files = *write(tmp_path, {"main.c": main}), result.wrapper, tmp_path / "m1/f_retuned.S"
    call = Call(build_function(Project(files), "main"), (), needs_amx_on=True)
    assert call.prepare(M1.generation).run().result == 71


def test_a_variadic_function_gets_no_wrapper(tmp_path):
    source = "void f(char *out, ...) { va_list v; va_start(v, out); OP(LDX, va_arg(v, char *)); OP(STX, out); }"
    project = Project(write(tmp_path, {"f.c": f'#include <stdarg.h>\n#include "op.h"\n{source}'}), (CASES,))
    result = job.retune(job.Request(project, ["out:64:output", "a:64:input"], effort=Effort.QUICK), M1, tmp_path)
    assert (result.wrapper, result.notes) == (None, ["there is no wrapper, since f is variadic"])


def test_a_wrong_wrapper_is_found_and_nothing_is_written(tmp_path, monkeypatch):
    def faulty(*arguments, right=retune_checks.render_wrapper):
        wrapper = right(*arguments)
        return wrapper._replace(
            files={name: text.replace("to,\n", "to + 64,\n") for name, text in wrapper.files.items()}
        )

    monkeypatch.setattr(retune_checks, "render_wrapper", faulty)
    with pytest.raises(CheckError, match="the wrapper differs from copy, so nothing was written"):
        quick(tmp_path, (CASES / "frame.c",), ["to:256:output", "from:256:input"])
    assert list(tmp_path.iterdir()) == []
