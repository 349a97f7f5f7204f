"""Sources mean what they mean on a Mac, and the function is found by the name that its author uses."""

from pathlib import Path

import pytest

from amxgen import native
from amxgen.errors import InputError
from amxgen.machine import MACOS
from amxgen.machine.project import Project, build_function, is_machine_code
from amxgen.machine.project.names import readable_name
from projects import build, fault_of, result, started, write

CASES = Path(__file__).parents[1] / "cases" / "existing_code"


def lines(function, count):
    return [function.image.line(function.image.address(function.symbol) + 4 * i).number for i in range(count)]


@pytest.mark.parametrize(
    ("name", "copied"), [("apple_guard.c", range(64)), ("semicolon_comment.S", range(64)), ("apple_syntax.S", [7] * 64)]
)
def test_code_for_a_mac_runs_its_amx_instructions(name, copied):
    function = build_function(Project((CASES / name,)), None)
    cpu = started(function)
    out = cpu.allocate("out", 64)
    run = cpu.call(function.symbol, out, cpu.allocate("in", bytes(range(128))), record=True)
    assert (list(out.data), len(run.trace), function.notes, function.mach_o) == (list(copied), 4, (), True)


def test_c_has_apples_types_its_asserts_and_its_common_symbols(tmp_path):
    files = {
        "a.c": "#include <assert.h>\nint shared; void set(void);\n"
        "long f(int n) { assert(n); set(); return shared + ((char)-n < 0) + sizeof(long double) + !*__DATE__; }",
        "b.c": "int shared; void set(void) { shared = 100; }",
    }
    function = build(tmp_path, files, "f")
    assert result(function, 1) == 109
    assert function.image.missing_at(fault_of(function, 0).pc) == "__assert_rtn"
    assert function.sources == (tmp_path / "a.c", tmp_path / "b.c")


def test_cpp_with_its_library_templates_and_static_objects(tmp_path):
    source = """#include <array>
#include <vector>
struct Start { int value; Start() { volatile int five = 5; value = five; } } start;
template <int N> __attribute__((noinline)) int times(int x) { std::array<int, N> a; a.fill(x); return a[x % N] * N; }
namespace space { int sum(int n) {
    static std::vector<int> kept(n, 2);
    static thread_local int calls = 10;
    kept.push_back(times<3>(n));
    int total = start.value + calls++;
    for (int one : kept) total += one;
    return total;
} }"""
    function = build(tmp_path, {"k.cpp": source})
    cpu = started(function)
    assert [cpu.call(function.symbol, 4).result for _ in range(2)] == [35, 48]
    assert (function.symbol, function.name) == ("_ZN5space3sumEi", "sum")
    assert function.image.variable_at(function.image.address("_ZZN5space3sumEiE4kept") + 8) == "space::sum::kept"


@pytest.mark.parametrize("suffix", [".S", ".s"])
def test_each_word_of_assembly_has_its_line_whatever_the_path(tmp_path, suffix):
    text = '\ufeff.include "m.inc"\n.globl _f\n_f: mov x0, #N ; it\'s five\n.inst 0xd503201f\n.long 0xd503201f\n'
    text += '.word 0xd503201f\ntwice\nret\n.cstring\n.asciz "a"\n.zerofill __DATA,__bss,_z,8,3\n'
    files = {f"é d/k é{suffix}": text.replace("\n", "\r\n"), "é d/m.inc": ".macro twice\nnop\nnop\n.endm\n"}
    function = build(tmp_path, files, macros=("N=5",))
    assert (result(function), lines(function, 7), function.signature) == (5, [3, 4, 5, 6, 7, 7, 8], None)
    assert function.image.line(function.image.address("f")).path == tmp_path / f"é d/k é{suffix}"


@pytest.mark.parametrize("debug", ["-g0", "-g"])
def test_what_clang_writes_for_a_mac_is_assembled(tmp_path, debug):
    source = """volatile int n; static __thread int t = 3; static const char *const words[] = {"ab", "cd"};
    __attribute__((constructor)) static void start(void) { n = 1; }
    long f(void) { return words[n][1] + t++ + (long)(n * 2.718281828); }"""
    (path,) = write(tmp_path, {"k.c": source})
    native.zig("cc", *MACOS, debug, "-S", path, "-o", tmp_path / "k.s")
    function = build_function(Project((tmp_path / "k.s",)), None)
    assert (result(function), function.notes) == (ord("d") + 5, ())
    assert function.image.line(function.image.address("f")).path.name == ("k.c" if debug == "-g" else "k.s")


@pytest.mark.parametrize("name", ["K.CPP", "K.C", "k é.c"])
def test_folders_and_macros_reach_the_compiler_as_they_are(tmp_path, name):
    folder = tmp_path / "-o x; $(y)"
    write(folder, {"n.h": "#define N 40"})
    source = "\ufeff#include <n.h>\r\nlong f(void) { return N + ON + sizeof(TEXT) + TWICE(1); }\r\n"
    macros = ("ON", 'TEXT="a -o $b"', "TWICE(x)=2*x")
    assert result(build(tmp_path, {name: source}, "f", include_folders=(folder,), macros=macros)) == 51


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"macros": (text,)}, "expected NAME or NAME=VALUE") for text in ("", "-o x", "@file", "A=1\n#error")),
        ({"include_folders": (Path("absent"),)}, "-I absent: no such folder"),
        ({"target": "t"}, "--target picks among"),
    ],
)
def test_bad_options(tmp_path, options, message):
    with pytest.raises(InputError, match=message):
        build(tmp_path, {"k.c": "void f(void) {}"}, **options)


@pytest.mark.parametrize(
    ("name", "text", "reason"),
    [
        ("k.S", ".globl f\n.type f, %function\nf: mov x0, #7\nret", "k.S:2:1: error: unknown directive"),
        ("k.s", ".globl _f\n.type _f, %function\n_f: mov x0, #7\nret", "it does not build for macOS"),
        ("k.S", '.section .text.f,"ax"\n.globl f\nf: mov x0, #7\nret', "names its sections as ELF does"),
        ("k.c", "#include <sys/auxv.h>\nlong f(void) { return 7; }", "'sys/auxv.h' file not found"),
        ("k.S", ".globl f\nf: mov x0, #3; add x0, x0, #4\nret", "`;` between statements"),
        ("k.S", "#define START(x) .globl x; x:\nSTART(f)\nmov x0, #7\nret", "`;` between statements"),
    ],
)
def test_what_was_written_for_linux_is_built_for_elf(tmp_path, name, text, reason):
    function = build(tmp_path, {name: text})
    (note,) = function.notes
    assert note.startswith(f"{name}: built for ELF, since ")
    assert reason in note
    assert "\n" not in note
    assert (result(function), function.symbol, function.mach_o) == (7, "f", False)
    assert function.image.line(function.image.address("f")).path.name == name


@pytest.mark.parametrize(
    "text",
    [
        ".globl _f\n_f: mov x0, #3; add x0, x0, #4\nret",
        ".globl f\n; nop\nf: mov x0, #3; add x0, x0, #4\nret",
        ".globl f\nf: mov x0, #3 ; the result\nret",
        ".globl f\nf: mov x0, #3 // one; two\nret",
        ".globl f\n.globl _f\nf:\n_f: mov x0, #3\nret",
        ".globl f\n.globl _f\nf: mov x0, #4\nret\n_f: mov x0, #3\nret",
    ],
)
def test_other_assembly_is_apples_and_is_found_with_or_without_the_underscore(tmp_path, text):
    for symbol in None, "f", "_f":
        function = build(tmp_path, {"k.S": text}, symbol)
        assert (result(function), function.symbol, function.notes) == (3, "f", ())


def test_a_file_that_builds_for_neither_gives_the_macs_error(tmp_path):
    with pytest.raises(InputError, match=rf"^{tmp_path}/k.S:3:\d+: error: unrecognized instruction"):
        build(tmp_path, {"k.S": ".globl _f\n_f: adrp x0, _f@PAGE\nnonsense\n"})
    with pytest.raises(InputError, match=r"absent\.c: No such file"):
        build_function(Project((tmp_path / "absent.c",)), None)


def test_the_only_function_is_chosen_and_no_other_is_guessed(tmp_path):
    source = (
        "volatile int data; __attribute__((constructor)) void start(void) { data = 1; } int work(void) { return 0; }"
    )
    assert build(tmp_path, {"k.c": source}).symbol == "work"
    for text, symbol, message in [
        (source + "void more(void) {}", None, "name the function with --symbol: more, work$"),
        ("int data;", None, "name the function with --symbol: none is exported"),
        (source, "wrok", "no function named 'wrok' is exported; did you mean 'work'"),
        (source, "data", "no function named 'data' is exported"),
    ]:
        with pytest.raises(InputError, match=rf"k\.c: {message}"):
            build(tmp_path, {"k.c": text}, symbol)


def test_cpp_functions_by_each_of_their_names(tmp_path):
    files = {"k.cc": "namespace a::b { int f() { return 1; } } int g(int) { return 2; } int g(char *) { return 3; }"}
    for symbol, value in ("f", 1), ("b::f", 1), ("a::b::f", 1), ("_Z1gPc", 3), ("__Z1gi", 2):
        assert result(build(tmp_path, files, symbol)) == value
    with pytest.raises(InputError, match=r"'g' names several functions; give --symbol one of: _Z1gPc, _Z1gi$"):
        build(tmp_path, files, "g")
    with pytest.raises(InputError, match=r"--symbol: _Z1gPc, _Z1gi, a::b::f$"):
        build(tmp_path, files)


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("plain", "plain"),
        ("_ZL6helperPc", "helper"),
        ("_Z5timesILi3EEii", "times"),
        ("_ZN12_GLOBAL__N_14stepEv", "step"),
        ("_ZNK4PolyILi256ENS_3TagEE3mulERKS1_", "Poly::mul"),
        ("_ZNSt3__16vectorIiNS_9allocatorIiEEED1B8ne210100Ev", "std::vector::~vector"),
        ("_ZZ1fPA3_iE5table", "f::table"),
        ("_Znwm", "_Znwm"),
        ("_ZN3Foo", "_ZN3Foo"),
    ],
)
def test_readable_names(symbol, name):
    assert readable_name(symbol) == name


def test_machine_code_is_told_from_a_trace(tmp_path):
    files = {"k.CXX": "", "c.json": "", "mac": b"\xcf\xfa\xed\xfe", "elf": b"\x7fELF", "trace.txt": "set\n"}
    assert [is_machine_code(path) for path in write(tmp_path, files)] == [True, True, True, True, False]
    with pytest.raises(InputError, match="No such file"):
        is_machine_code(tmp_path / "absent")
