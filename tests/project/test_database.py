"""A compile_commands.json gives each file its flags, and says which files are linked together."""

import json

import pytest

from amxgen.errors import InputError
from amxgen.machine.project import Project, build_function
from projects import fault_of, result, write

WORK = "long helper(void);\nlong work(void) { return N + helper(); }\n"
HELPER = """static volatile long value; __attribute__((constructor)) static void start(void) { value += 100; }
long helper(void) { return value; }"""


def entry(file, target=None, flags=""):
    output = f"CMakeFiles/{target}.dir/{file}.o" if target else f"{file}.o"
    return {"directory": ".", "file": file, "command": f"/absent/cc {flags} -o {output} -c {file}"}


@pytest.fixture
def build(tmp_path):
    def run(files, entries, symbol="work", beside=(), **options):
        write(tmp_path, files)
        database = write(tmp_path, {"compile_commands.json": "\ufeff" + json.dumps(entries)})
        return build_function(Project((*database, *(tmp_path / name for name in beside)), **options), symbol)

    return run


def test_only_the_options_that_bear_on_meaning_are_taken(build, tmp_path):
    files = {
        "src/k.txt": '#include <a.h>\n#include "b.h"\n'
        "#if defined GONE || defined __OPTIMIZE__ || !defined NDEBUG\n#error\n#endif\n"
        "long work(void) { return A + B + C + D + OWN + sizeof(TEXT) + ((char)-1 > 0) + __STDC_VERSION__; }",
        "in c/a.h": "#define A 10",
        "q/b.h": "#define B 20",
        "in c/c.h": "#define C 30",
        "out/flags.rsp": "-isystem '../in c' -Wp,-DD=40 -D 'TEXT=\"a b\"'",
    }
    arguments = "gcc @flags.rsp @k.modmap -iquote../q -include c.h -DGONE -U GONE -DNDEBUG -DOWN=1 -O0 -std=c99 -x c"
    arguments += " -funsigned-char -I/usr/include -march=x86-64 -arch arm64 -fplugin=absent.so -fsanitize=address"
    arguments += " -Xclang -include-pch -Xclang absent.pch -MF written -Werror -o written -c ../src/k.txt"
    entries = [{"directory": str(tmp_path / "out"), "file": "../src/k.txt", "arguments": arguments.split()}]
    function = build(files, entries, None, macros=("OWN=50",))
    assert (result(function), function.notes) == (155 + 199901, ())
    assert not list(tmp_path.rglob("written"))


def test_a_large_database_asks_for_the_target_and_links_all_of_it(build):
    files = {
        "k.c": WORK,
        "helper.c": HELPER,
        "unity.c": '#include "k.c"',
        "user.c": "// work() {\nvoid g() { work(); }",
    }
    entries = [entry("user.c", "user"), entry("helper.c", "lib_1"), entry("helper.c", "lib_299")]
    entries += [entry("unity.c" if n % 2 else "k.c", f"lib_{n}", f"-DN={n}") for n in range(300)]
    with pytest.raises(InputError, match=r"could define work; choose one with --target NAME: lib_0, .*, lib_99$"):
        build(files, entries)
    assert [result(build(files, entries, target=name)) for name in ("lib_1", "299")] == [101, 399]
    for symbol, target, message in [
        ("work", "b_29", "matches several targets: lib_29, lib_290, "),
        ("work", "none", "no target is named 'none'; it has lib_0, .* and 261 more"),
        (None, None, "name the function with --symbol, or its target with --target"),
        ("absent", None, "no function named 'absent' is exported by any target"),
    ]:
        with pytest.raises(InputError, match=message):
            build(files, entries, symbol, target=target)


@pytest.mark.parametrize(
    ("source", "flags", "others"),
    [
        ("long work(void) { return 5; }", "", 50),
        ("namespace space { long work(int (*)[2]) noexcept { return 5; } }", "-x c++", 50),
        (".globl _work\n_work: mov x0, #5\nret", "-x assembler", 50),
        ("long job(void) { return 5; }", "-Djob=work", 50),
        ("long NAME(rk)(void) { return 5; }", "'-DNAME(s)=wo##s'", 2),
    ],
)
def test_the_target_that_defines_the_symbol_is_found(build, source, flags, others):
    entries = [entry("other.c", f"other_{n}", f"-DN={n}") for n in range(others)]
    meson = entry("k.c", flags=flags) | {"output": "src/libk.a.p/k.c.o"}
    function = build({"k.c": source, "other.c": "long work(void); long g(void) { return work(); }"}, [*entries, meson])
    assert result(function) == 5


def test_a_pasted_prefix_and_a_definition_that_is_switched_off(build):
    entries = [entry("other.c", f"other_{n}", f"-DN={n}") for n in range(50)]
    entries += [entry("k.c", name, f"'-DNAME(s)={name}_##s' -DN={n}") for n, name in enumerate(("ref", "amx"))]
    files = {"other.c": "", "k.c": "long NAME(poly_mul)(void) { return N; }"}
    assert result(build(files, entries, "amx_poly_mul")) == 1


def test_a_file_that_does_not_build_is_left_out_unless_it_holds_the_function(build):
    files = {"k.c": WORK, "helper.c": HELPER, "test.c": "#include <absent.h>\nlong check(void) { return 1; }"}
    entries = [entry(name, "lib", "-DN=1") for name in files]
    function = build(files, entries)
    (note,) = function.notes
    assert result(function) == 101
    assert note.startswith("test.c: left out, since it does not build: ")
    for more in [], [entry("k.c", "second", "-DN=2")]:
        with pytest.raises(InputError, match=r"test\.c:1:10: fatal error: 'absent\.h' file not found"):
            build(files, entries + more, "check")
    with pytest.raises(InputError, match=r"moved\.c, which it lists, does not exist"):
        build({}, [entry("moved.c", "a"), entry("moved.c", "b")])


def test_duplicates_in_a_makefiles_database_matter_only_when_they_are_needed(build):
    program = "long which(void) { return 1; } int main(void) { return 0; }"
    files = {"k.c": "long which(void); long work(int n) { return n ? which() : 4; }", "a.c": program, "b.c": program}
    entries = [entry(name) for name in (*files, "k.c")]
    function = build(files, entries)
    assert (result(function, 0), function.image.missing_at(fault_of(function, 1).pc)) == (4, "which")
    with pytest.raises(InputError, match=r"b\.c: it defines which, and so does .*a\.c; name the source files"):
        function.supplying("which")
    with pytest.raises(InputError, match="it defines main, and so does"):
        build(files, entries, "main")
    with pytest.raises(InputError, match=r"it builds k\.c in several ways within one target"):
        build(files, [*entries, entry("k.c", flags="-DN")], beside=["k.c"])


def test_a_missing_symbol_is_supplied_by_the_nearest_target(build):
    files = {
        "k.c": WORK,
        "fast.c": HELPER,
        "slow.c": HELPER.replace("100", "200"),
        "data.c": "const int table[2] = {1};",
    }
    entries = [entry("slow.c", "slow", "-DSLOW"), entry("fast.c", "fast", "-DFAST"), entry("data.c", "data")]
    function = build(files, [*entries, entry("k.c", "lib", "-DN=1 -DFAST")])
    supplied = function.supplying(function.image.missing_at(fault_of(function).pc))
    assert (result(supplied), supplied.notes) == (101, ("linked the target fast too, for helper",))
    assert [path.name for path in supplied.supplying("table").sources] == ["k.c", "fast.c", "data.c"]
    assert supplied.supplying("printf") is None
    with pytest.raises(InputError, match="several targets could define helper, which the code needs: fast, slow"):
        build(files, [*entries, entry("k.c", "lib", "-DN=1")]).supplying("helper")


def test_files_beside_the_database_take_its_flags_and_are_linked_alone(build):
    files = {"k.c": WORK, "helper.c": HELPER, "own.c": "long helper(void) { return 7; }"}
    entries = [entry(name, f"lib_{n}", f"-DN={n}") for n in (1, 2) for name in ("k.c", "helper.c")]
    with pytest.raises(InputError, match=r"several targets build k\.c; choose one with --target NAME: lib_1, lib_2"):
        build(files, entries, beside=["k.c"])
    function = build(files, entries, None, beside=["k.c"], target="2")
    assert [path.name for path in function.sources] == ["k.c"]
    assert result(function.supplying("helper")) == 102
    function = build(files, entries, beside=["k.c", "own.c"], target="1")
    assert result(function) == 8
    assert function.notes == ("own.c: built without flags from compile_commands.json, which does not list it",)


def test_a_part_of_a_unity_file_is_built_within_it(build):
    files = {"k.c": WORK, "helper.c": HELPER, "unity.c": '#define N 3\n#include "helper.c"\n#include "k.c"'}
    assert result(build(files, [entry("unity.c", "lib")], beside=["k.c", "helper.c"])) == 103


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[\n{", ":2: not valid JSON"),
        ("{}", ":1: not a compilation database"),
        pytest.param("[" * 100_000, ":1: not a compilation database", id="deep"),
        ("[]", ":1: the compilation database has no entries"),
        ([entry("k.c"), 3], ": entry 2: expected an object"),
        ([{"directory": ".", "file": "k.c"}], ': entry 1: it lacks "command"'),
        ([entry("k.c") | {"file": "a\0"}], ': entry 1: its "file" is not text'),
        ([entry("k.c") | {"arguments": ["cc", 1]}], ': entry 1: its "arguments" are not a list of strings'),
        ([entry("k.c", flags="'")], ": entry 1: its command cannot be split into words: no closing quotation"),
        ([entry("k.c") | {"command": "cc -I"}], ": entry 1: -I lacks its value"),
        ([entry("k.c", flags="-D @x")], ": entry 1: its response file .*x: No such file"),
        ([entry("k.c", flags="-D-o")], ": entry 1: -D '-o' names no macro"),
        ([entry("k.c", flags="@loop")], ": entry 1: the response file loop includes itself"),
        ([entry("k.c", flags="@null")], ": entry 1: its command holds a null character"),
    ],
)
def test_a_malformed_database(tmp_path, content, message):
    text = content if isinstance(content, str) else json.dumps(content)
    database, *_ = write(tmp_path, {"db.json": text, "loop": "@loop", "null": "-I\0"})
    with pytest.raises(InputError, match=rf"db\.json{message}"):
        build_function(Project((database,)), "work")


def test_two_databases(tmp_path):
    with pytest.raises(InputError, match="only one compilation database"):
        build_function(Project(write(tmp_path, {"a.json": "[]", "b.json": "[]"})), None)
