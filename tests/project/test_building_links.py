"""Mach-O and ELF objects link together, and what cannot be linked is refused in plain words."""

import random
import struct
from contextlib import suppress

import pytest

from amxgen import native
from amxgen.errors import InputError
from amxgen.machine import ELF, MACOS, compile_object
from projects import build, fault_of, result, write

LINUX = ("-target", "aarch64-linux-musl", "-O2", "-g")
PROGRAM = """
extern int other[]; extern __thread int theirs; extern int absent __attribute__((weak)); int call(int);
static __thread long mine[2] = {1, 2}; static __thread int zero;
static char c[2] = {1, 2}; static short s[2] = {3, 4}; static __int128 q[2] = {5, 6};
int *pointer = other + 2; int (*const table[])(int) = {0, call};
__attribute__((weak)) int replaced(void) { return 1000; }
long f(int n) {
    c[n]++, s[n]++, q[n]++, mine[n]++, zero += n;
    return c[1] + s[1] + q[1] + mine[1] + zero + *pointer + other[1] + theirs + table[n](n) + !&absent + replaced();
}"""
OTHER = (
    "int other[] = {0, 10, 20}; __thread int theirs = 30; int call(int n) { return 40; } int replaced() { return 50; }"
)


def compiled(folder, text, flags, name="source.c"):
    return compile_object(*write(folder, {name: text}), flags)


@pytest.fixture(scope="module")
def mac(tmp_path_factory):
    return compiled(tmp_path_factory.mktemp("mac"), PROGRAM, (*MACOS, "-g"))


@pytest.mark.parametrize(
    "flags",
    [
        MACOS,
        (*MACOS, "-Xclang", "-O0"),
        (*LINUX, "-fPIC"),
        (*LINUX, "-fno-pic", "-ffunction-sections", "-fdata-sections", "-gz=zlib"),
        (*LINUX, "-fno-pic", "-mcmodel=tiny"),
        (*LINUX, "-fno-pic", "-Xclang", "-mcmodel=large", "-ftls-model=local-exec"),
    ],
)
def test_every_way_that_a_compiler_refers_to_a_symbol(tmp_path, flags):
    function = build(
        tmp_path, {"a.o": compiled(tmp_path, PROGRAM, flags), "b.o": compiled(tmp_path, OTHER, flags)}, "f"
    )
    assert result(function, 1) == 170
    assert function.image.line(function.image.address("call")).path.name == "source.c"


def test_apples_rarer_relocations(tmp_path):
    text = """.globl _f
_f: adrp x1, _words@PAGE+16
    add x1, x1, _words@PAGEOFF+16
    ldrsw x2, [x1]
    ldr x0, [x1, x2]
    ldrsw x2, [x1, #4]!
    ldr x2, [x1, x2]
    ldr x2, [x2]
    add x0, x0, x2
    ret
.section __DATA,__const
.p2align 3
_words: .quad 0, 0
Lhere: .long _value + 8 - Lhere
Lnext: .long _value@GOT - .
.data
.globl _value
_value: .quad 30, 12"""
    function = build(tmp_path, {"k.S": text})
    assert (result(function), function.notes) == (42, ())
    assert [(one.address % 16384, one.writable, one.executable) for one in function.image.segments] == [
        *((0, False, True), (0, False, False), (0, True, False))
    ]


def test_elfs_rarer_relocations_beside_mach_o(tmp_path):
    text = """.globl f
.type f, %function
f:  ldr x0, value
    adr x1, value
    ldr x1, [x1]
    ldr x2, =value
    ldr x2, [x2]
    adrp x3, _GLOBAL_OFFSET_TABLE_
    ldr x3, [x3, #:gotpage_lo15:value]
    ldr x3, [x3]
4:  movz x4, #:prel_g1:f
    movk x4, #:prel_g0_nc:f+4
    adr x5, 4b
    adr x6, f
    add x4, x4, x5
    sub x4, x4, x6
    cbz x0, absent
    tbnz x0, #0, far
.section .text.far,"ax"
far: cbnz x0, sum"""
    source = "long value = 5; long sum(long a, long b, long c, long d, long e) { return a + b + c + d + e; }"
    function = build(tmp_path, {"k.S": text, "sum.c": source}, "f")
    assert (result(function), function.mach_o) == (20, False)
    function = build(tmp_path, {"k.S": text, "sum.c": source.replace("5", "0")}, "f")
    assert function.image.missing_at(fault_of(function).pc) == "absent"


def test_constructors_run_in_link_order_and_elfs_by_priority(tmp_path):
    def step(digit, priority=""):
        return f"__attribute__((constructor{priority})) static void c{digit}(void) {{ order = order * 10 + {digit}; }}"

    shared = "extern volatile long order;"
    files = {
        "a.c": f"volatile long order; long f(void) {{ return order; }} {step(4, '(300)')} {step(3, '(200)')}",
        "b.o": compiled(tmp_path, shared + step(5) + step(2, "(1000)") + step(1, "(101)"), LINUX),
        "c.c": shared + step(6, "(101)"),
    }
    assert result(build(tmp_path, files)) == 123456


def test_the_largest_common_symbol_wins_and_a_definition_beats_it(tmp_path):
    files = {"a.c": "char x[4], y[4], z[4]; long f(void) { return y[0]; }", "b.c": "char x[256]; char y[4] = {9};"}
    function = build(tmp_path, files)
    assert result(function) == 9
    assert function.image.variable_at(function.image.address("x") + 255) == "x"


def test_a_duplicate_names_both_files(tmp_path):
    with pytest.raises(InputError, match=r"b\.c: it defines f, and so does .*a\.c$"):
        build(tmp_path, {"a.c": "void f(void) {}", "b.c": "void f(void) {}"}, "f")


def test_an_undefined_symbol_faults_only_where_it_is_used(tmp_path):
    source = """int puts(const char *); extern int lost[];
    __attribute__((noinline)) static int helper(void) {
        return puts("a"); }
    int *address(void) { return lost + 100; }
    int f(int n) { return n ? helper() : 7; }"""
    function = build(tmp_path, {"k.c": source}, "f")
    image, pc = function.image, fault_of(function, 1).pc
    assert (result(function, 0), function.supplying("puts")) == (7, None)
    assert (image.missing_at(pc), image.place(pc), image.function_at(pc)) == ("puts", "k.c:3", "helper")
    assert image.missing_at(result(build(tmp_path, {"k.c": source}, "address"))) == "lost"
    assert [image.missing_at(address) for address in (0, image.address("helper"))] == [None, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (".type f, %function\nadr x0, far\n.bss\n.zero 1 << 21\nfar:", "refers to .* out of reach"),
        ("ldr x0, [x0, _odd@PAGEOFF]\n.data\n.byte 0\n_odd:", "refers to odd, which is not aligned to 8 bytes"),
        ("ret\n.zerofill __DATA,__bss,_big,1 << 31", "__bss does not fit"),
        (".type f, %gnu_indirect_function\nret", "cannot link indirect functions"),
        (".type f, %function\nadd x0, x0, :dtprel_lo12:v", "cannot link ELF relocations of type 529"),
    ],
)
def test_references_that_cannot_be_met(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"k\.S: .*{message}"):
        build(tmp_path, {"k.S": f".globl f\nf:\n{text}\n"})


def fat(machine, content):
    return struct.pack(">7I", 0xCAFEBABE, 1, machine, 0, 28, len(content), 0) + content


@pytest.mark.parametrize("style", ["darwin", "gnu"])
def test_archives_give_only_the_members_that_are_needed(tmp_path, mac, style):
    members = {
        "a_long_name_for_a_member.o": mac,
        "b.o": compiled(tmp_path, OTHER, MACOS),
        "unused.o": compiled(tmp_path, "void unused(void) {}", MACOS),
    }
    native.zig("ar", f"--format={style}", "rcs", tmp_path / "lib.a", *write(tmp_path, members))
    function = build(tmp_path, {"fat.a": fat(0x0100000C, (tmp_path / "lib.a").read_bytes())}, "f")
    assert result(function, 1) == 170
    assert "unused" not in function.image.symbols


def test_files_that_are_no_arm64_objects(tmp_path, mac):
    elf = compiled(tmp_path, OTHER, ELF)
    for content, message in [
        (compiled(tmp_path, OTHER, ("-target", "x86_64-macos")), "built for another processor"),
        (compiled(tmp_path, OTHER, ("-target", "x86_64-linux-musl")), "built for another processor"),
        (fat(0x01000007, mac), "built for other processors"),
        (mac[:12] + b"\2" + mac[13:], "a linked program"),
        (elf[:16] + b"\2" + elf[17:], "a linked program"),
        (b"BC\xc0\xde", "without -flto"),
        (b"", "not a C, C\\+\\+ or assembly file"),
        *((whole[:length], "damaged or truncated") for whole in (mac, elf) for length in (8, 100, len(whole) - 40)),
    ]:
        with pytest.raises(InputError, match=rf"k\.o: .*{message}"):
            build(tmp_path, {"k.o": content})


def test_damage_anywhere_gives_no_traceback(tmp_path, mac):
    choose = random.Random(1)
    for whole in mac, compiled(tmp_path, PROGRAM, LINUX):
        for _ in range(100):
            content = bytearray(whole)
            for _ in range(4):
                content[choose.randrange(len(content))] = choose.choice((0, 0xFF, choose.randrange(256)))
            with suppress(InputError):
                function = build(tmp_path, {"k.o": bytes(content)}, "f")
                assert function.image.place(function.image.address("f"))
                assert function.signature is None or function.signature.result
