"""Code that is wrong in any configuration, or that could be, is neither proved nor passed."""

import re
import shutil
from pathlib import Path

import pytest

from amxgen import api
from amxgen.codegen.outputs import SHIPPED
from kernel_files import write_kernel

CASES = Path(__file__).parents[1] / "cases"
SQ, SAMPLER, NOT_FOR_M1 = CASES / "sq.py", "frodo_sample_640", "ntru_mul_677_paper"
SCRATCH = r"^#define AMX_SQ_M1_SCRATCH_BYTES 384$"
WRONG_ADDRESS = "add x1, x1, #2"
TARGET = "__ENVIRONMENT_MAC_OS_X_VERSION_MIN_REQUIRED__"


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    api.generate(SQ, folder, soc="m1", effort="quick")
    (folder / "m3").mkdir()
    for name in SAMPLER, NOT_FOR_M1:
        for path in (SHIPPED / "m3").glob(f"{name}.*"):
            shutil.copy(path, folder / "m3")
    return folder


@pytest.fixture
def edited(originals, tmp_path):
    def edit(file, *changes):
        folder = shutil.copytree(originals, tmp_path / "generated")
        text = (folder / file).read_text(encoding="utf-8")
        for pattern, replacement in changes:
            text, count = re.subn(pattern, lambda _, new=replacement: new, text, count=1, flags=re.MULTILINE)
            assert count, pattern
        (folder / file).write_text(text, encoding="utf-8")
        return SQ if "sq" in file else (folder / file).stem, folder

    return edit


def rejected(kernel, folder, status, cause, *, by_selftest=True):
    (certificate,) = api.audit(kernel, folder)
    assert (certificate.status, certificate.accepted) == (status, False)
    assert any(cause in finding.detail for finding in certificate.findings.values()), certificate.findings
    if by_selftest:
        assert api.selftest(kernel, folder)[0].failure


def scratch(value):
    return f"#define AMX_SQ_M1_SCRATCH_BYTES {value}"


def small_scratch(condition):
    return f"{condition}\n{scratch(128)}\n#else\n{scratch(384)}\n#endif"


@pytest.mark.parametrize(
    ("definition", "cause"),
    [
        (scratch("384 / 2"), "which has 192 bytes"),
        (scratch("0300"), "which has 192 bytes"),
        (scratch("1 ? 256 : 0"), "which has 192 bytes"),
        (f"/*\n{scratch(384)}\n*/\n{scratch(64)}", "which has 64 bytes"),
        (f"{scratch(384)}\n#undef AMX_SQ_M1_SCRATCH_BYTES\n{scratch(64)}", "which has 64 bytes"),
        (small_scratch("#ifdef __APPLE__"), "sq.h gives that size in C for Mach-O"),
        (small_scratch("#ifdef __cplusplus"), "sq.h gives that size in C++ for ELF"),
        (small_scratch("#ifdef AMXGEN_EMULATE"), "emulated"),
        (
            small_scratch("#if defined(__cplusplus) && defined AMXGEN_PREFIX && __APPLE__"),
            "in C++ for Mach-O with AMXGEN_PREFIX",
        ),
        (scratch("(24 * sizeof(long double))"), "which has 192 bytes"),
    ],
)
def test_the_scratch_is_what_the_compiler_makes_of_the_header(edited, definition, cause):
    rejected(*edited("m1/sq.h", (SCRATCH, definition)), "failed", cause)


def test_a_header_may_change_its_mind_when_it_is_included_again(edited):
    again = f"#else\n#undef AMX_SQ_M1_SCRATCH_BYTES\n{scratch(64)}\n#endif\n"
    rejected(*edited("m1/sq.h", (r"#endif\n\Z", again)), "failed", "which has 64 bytes")


@pytest.mark.parametrize("mask", ["0xe | 0x1", "(0xe + 1)", "0x2 | 0xc"])
def test_so_are_the_chips_that_it_names(edited, mask):
    rejected(*edited(f"m3/{NOT_FOR_M1}.h", ("VALID_ON 0xe", f"VALID_ON {mask}")), "failed", "something else on the M1")


def test_a_prototype_must_be_the_kernels(edited):
    rejected(*edited("m1/sq.h", ("const uint16_t", "const uint8_t")), "failed", "conflicting types")


@pytest.mark.parametrize(
    ("file", "changes"),
    [
        ("m1/sq.h", [(SCRATCH, scratch("(0x180 * sizeof(uint16_t) / 2)"))]),
        ("m1/sq.h", [(SCRATCH, f"#ifdef __APPLE__\n{scratch(512)}\n#else\n{scratch('768 / 2')}\n#endif")]),
        ("m1/sq.S", [("^0:$", "0: /* don't\n#if FOO */\n#ifdef AMXGEN_PREFIX\n  nop\n#endif")]),
    ],
)
def test_an_edit_that_is_right_everywhere_is_proved(edited, file, changes):
    kernel, folder = edited(file, *changes)
    assert api.audit(kernel, folder, strict=True)[0].status == "proved"
    assert api.selftest(kernel, folder)[0].verdict == "passed"


@pytest.mark.parametrize("condition", ["defined AMXGEN_PREFIX", "__APPLE__", "defined(AMXGEN_PREFIX) && __MACH__"])
@pytest.mark.parametrize(
    ("file", "place", "wrong"),
    [
        ("m1/sq.S", "^0:$", "0:\n#if {}\nadd x1, x1, #2\n#endif"),
        ("m1/sq.c", r"^(?=  if \(switches)", "#if {}\nx0 += 2;\n#endif\n"),
    ],
)
def test_code_that_is_wrong_in_one_configuration_fails(edited, condition, file, place, wrong):
    rejected(*edited(file, (place, wrong.format(condition))), "failed", "")


def test_a_call_that_ignores_the_prefix_does_not_build_with_it(edited):
    rejected(*edited("m1/sq.S", ("^  b 0f", "  b MANGLE(amx_sq_m1_raw) + 4")), "failed", "amx_sq_m1_raw")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"#if {TARGET} == 130300\n{WRONG_ADDRESS}\n#endif", f"it depends on {TARGET}"),
        (f"#ifdef NDEBUG_NOT\n{WRONG_ADDRESS}\n#endif", "sq.S:60: it depends on NDEBUG_NOT"),
        (f"/**/ # /*\n*/ if\\\ndef __apple_build_version__\n{WRONG_ADDRESS}\n#endif", "__apple_build_version__"),
        (f"#if 0\n#elif AMXGEN_PREFIX + 0\n{WRONG_ADDRESS}\n#endif", "it depends on AMXGEN_PREFIX"),
        (f"#if __has_include(<sys/kdebug.h>) && 0\n{WRONG_ADDRESS}\n#endif", "it depends on __has_include"),
        (f"#define OLD 0\n#if OLD\n{WRONG_ADDRESS}\n#endif", "it depends on OLD"),
        (f"%:ifdef OTHER\n{WRONG_ADDRESS}\n%:endif", "how to read %:"),
        ("// ??/\nnop", "how to read '??/'"),
        (f"#ifdef __APPLE__\nadd x1, x1, #({TARGET} / 140000 * 2)\n#endif", f"it uses {TARGET}"),
        (f"#ifdef __APPLE__\nadd x1, x1, #(MANGLE(MANGLE({TARGET[2:]})) / 140000 * 2)\n#endif", "pastes tokens"),
        ("#define CAT(a, b) b##a", "CAT pastes tokens"),
        (f".ifdef my_amx_sq_m1\n{WRONG_ADDRESS}\n.endif", "with .ifdef"),
        ('#include "/dev/null"', "it includes"),
        ('#define READ incbin\n.READ "/dev/null"', "with .incbin"),
    ],
)
def test_what_other_builds_could_read_otherwise_is_refused(edited, text, cause):
    rejected(*edited("m1/sq.S", ("^0:$", f"0:\n{text}")), "not proved", cause)


@pytest.mark.parametrize(
    ("file", "place", "text", "cause"),
    [
        ("m1/sq.h", SCRATCH, small_scratch(f"#if {TARGET} >= 140000"), TARGET),
        ("m1/sq.h", SCRATCH, small_scratch("#ifdef __x86_64__"), "__x86_64__"),
        ("m1/sq.h", SCRATCH, scratch("(384 / (1 + (sizeof(int_fast16_t) == 8)))"), "it uses int_fast16_t"),
        ("m1/sq.h", r"\Z", "#ifndef AMXGEN_SYMBOL\n#endif\n", "it depends on AMXGEN_SYMBOL"),
        ("m1/sq.h", r"\Z", "#define my_amx_sq_m1 my_amx_sq_m1_raw\n", "redefines an entry point"),
        ("m1/sq.h", r"\Z", '#ifdef __cplusplus\nextern "C++" { int hidden(); }\n#endif\n', "plain prototypes"),
        ("m1/sq.c", r"^(?=  if \(switches)", "#ifdef __cplusplus\nx0 += 2;\n#endif\n", "__cplusplus"),
        ("m1/sq.c", r"^(?=  if \(switches)", "#ifndef __OPTIMIZE__\nx0 += 2;\n#endif\n", "__OPTIMIZE__"),
        ("m1/sq.c", r"^(?=  if \(switches)", "x0 += __clang_major__ < 16;\n", "it uses __clang_major__"),
    ],
)
def test_so_it_is_in_the_header_and_the_c(edited, file, place, text, cause):
    rejected(*edited(file, (place, text)), "not proved", cause)


MACH_O_CONSTANTS, ELF_CONSTANTS = r"\.section __TEXT,__const", r"\.section \.rodata"


@pytest.mark.parametrize(
    ("place", "text", "status", "cause"),
    [
        (MACH_O_CONSTANTS, ".section __TEXT,__cstring,cstring_literals", "not proved", "__cstring is no plain section"),
        (MACH_O_CONSTANTS, ".literal16", "not proved", "__literal16 is no plain section"),
        (ELF_CONSTANTS, '.section .rodata.cst16, "aM", %progbits, 16', "not proved", ".rodata.cst16 is no plain"),
        (ELF_CONSTANTS, '.section .rodata.t, "aG", %progbits, t, comdat', "not proved", ".rodata.t is no plain"),
        (r"\Z", "#ifdef __APPLE__\n.comm _table, 64\n#endif\n", "failed", "writable global data"),
        (r"\Z", "#ifndef __APPLE__\n.comm table, 64\n#endif\n", "failed", "writable global data"),
        (r"\Z", "#ifdef __APPLE__\n.zerofill __TEXT,__const2,_t,64\n#endif\n", "not proved", "no plain section"),
        (r"\Z", "#ifdef __APPLE__\n.subsections_via_symbols\n#endif\n", "not proved", "subsections_via_symbols"),
        (r"\Z", '#ifndef __APPLE__\n.section .rodata.more, "a"\n.byte 1\n#endif\n', "not proved", "a second section"),
        (r"\Z", "#ifndef __APPLE__\n.text\n.weak other\nother:\n#endif\n", "not proved", "weak"),
        (r"\.type ENTRY, %function", ".type ENTRY, %gnu_indirect_function", "not proved", "weak or indirect"),
        (r"\.p2align 7", ".p2align 3", "not proved", "aligned to fewer than 16"),
        (
            r"define PAGE_OFFSET\(label\) :lo12:label",
            "define PAGE_OFFSET(label) 0",
            "not proved",
            "where the buffers lie",
        ),
    ],
)
def test_what_a_linker_could_change_is_refused(edited, place, text, status, cause):
    rejected(*edited(f"m3/{SAMPLER}.S", (place, text)), status, cause, by_selftest=False)


def test_only_strict_fails_what_is_not_proved(amxgen, tmp_path):
    body = 'out, a = k.output("out", 32), k.input("a", 32)\nk.spec(lambda a: (a / 1).astype(int))\nout[:] = a'
    in_floats, _ = write_kernel(tmp_path, body)
    assert amxgen("generate", in_floats, SQ, "--soc", "m1", "--effort", "quick", "-j1").returncode == 0
    assert [amxgen("audit", in_floats, *flags).returncode for flags in ([], ["--strict"])] == [0, 1]
    assert amxgen("audit", SQ, "--strict").returncode == 0
    with pytest.raises(api.CheckError, match="correctness: not proved"):
        api.audit(in_floats, tmp_path / "generated", strict=True)


def test_strict_counts_a_kernel_that_was_left_out(amxgen, originals, tmp_path):
    folder = shutil.copytree(originals, tmp_path / "two", ignore=shutil.ignore_patterns(f"{NOT_FOR_M1}.*"))
    results = [amxgen("audit", "--dir", folder, *flags) for flags in ([], ["--strict"])]
    assert [result.returncode for result in results] == [0, 1]
    assert "Not audited: sq is not in the catalogue" in results[1].stdout
