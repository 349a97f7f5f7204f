"""A function's prototype is read from its debug information, in a form that C accepts."""

import pytest

from amxgen.machine import ELF, MACOS, compile_object
from projects import build, write

TYPES = """#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
struct poly { int a; }; typedef struct poly poly; typedef int16_t row[256]; typedef enum { LOW = -1 } level;
"""
PROTOTYPE = """const poly *f(const uint16_t (*m)[3][256], char **rows, const row *restrict r, size_t n,
    const level l, bool b, signed char c, double d, volatile int *const *p, int (*v)[n], int *(*t)[2],
    struct poly s, ...)"""


def declarations(signature):
    return [f"{one.before} {name}{one.after}" for name, one in signature.parameters]


@pytest.mark.parametrize("flags", [None, (*MACOS, "-gdwarf-5"), ("-target", "aarch64-linux-musl", "-O2", "-gdwarf-5")])
def test_the_prototype_is_compatible_with_the_original(tmp_path, flags):
    files = {"k.c": f"{TYPES}{PROTOTYPE} {{ return 0; }}"}
    files = {"k.o": compile_object(*write(tmp_path, files), flags)} if flags else files
    signature = build(tmp_path, files).signature
    assert declarations(signature)[:4] == [
        "const uint16_t (* m)[3][256]",
        "char ** rows",
        "const int16_t (* r)[256]",
        "size_t n",
    ]
    assert [one[:3] for _, one in signature.parameters[2:8]] == [
        *(("pointer", 8, False), ("integer", 8, False), ("integer", 4, True)),
        *(("integer", 1, False), ("integer", 1, True), ("float", 8, True)),
    ]
    assert (signature.result.tags, signature.parameters[-1][1].kind, signature.variadic) == (
        ("struct poly",),
        "other",
        True,
    )
    again = f"{TYPES}{PROTOTYPE};\n{signature.result.before} f({', '.join(declarations(signature))}, ...);"
    compile_object(*write(tmp_path, {"again.c": again}), (*MACOS, "-Werror"))


def test_what_c_cannot_name_is_behind_a_void_pointer(tmp_path):
    source = """typedef struct { int a; } anonymous; class Own {}; struct poly { int a; };
    typedef int lanes __attribute__((vector_size(16))); template <int> struct Sized {};
    namespace space { void f(const anonymous *a, Own &b, const lanes *c, void (*d)(int), poly (*e)[2], Sized<1> *g,
        const int &h, char16_t, int é) {} }"""
    signature = build(tmp_path, {"k.cpp": source}).signature
    assert declarations(signature) == [
        *("const void * a", "void * b", "const void * c", "void * d", "void * e", "void * g"),
        *("const int * h", "uint16_t ", "int "),
    ]
    assert (signature.result.kind, signature.variadic) == ("void", False)


def test_a_function_that_is_also_inlined(tmp_path):
    source = "int f(int used, char *unused) { return used * 3; } int g(int x) { return f(x, 0) + 1; }"
    assert declarations(build(tmp_path, {"k.c": source}, "f").signature) == ["int used", "char * unused"]


@pytest.mark.parametrize("flags", [(*MACOS, "-g0"), ELF])
def test_an_object_without_types_has_no_signature(tmp_path, flags):
    source = "static int g(volatile int *p) { return *p; } int f(int *p) { return g(p); }"
    assert build(tmp_path, {"k.o": compile_object(*write(tmp_path, {"k.c": source}), flags)}).signature is None
