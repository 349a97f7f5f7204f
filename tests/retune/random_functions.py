"""Makes random C functions in which AMX and the core pass data to and fro, as hand-written code does."""

from pathlib import Path
from random import Random

OP_H = (Path(__file__).parents[1] / "cases" / "existing_code" / "op.h").read_text()
ARGUMENTS = ["out:250:inout", "a:256:input", "b:100:input"]
_ELEMENTS = {"out": 125, "a": 128, "b": 50, "local": 96, "shared": 80, "table": 48}
_WRITABLE = ("out", "out", "local", "shared")


def _place(random, count, names=tuple(_ELEMENTS)):
    name = random.choice([one for one in names if _ELEMENTS[one] >= count])
    return f"({name} + {random.choice((0, _ELEMENTS[name] - count, random.randint(0, _ELEMENTS[name] - count)))})"


def _amx(random):
    x, y, row = random.randrange(2), random.randrange(2), random.choice((0, 1, 63))
    return random.choice(
        (
            f"OP(LDX, (uint64_t){_place(random, 32)} | {x}ull << 56);",
            f"OP(LDY, (uint64_t){_place(random, 32)} | {y}ull << 56);",
            f"OP(4, (uint64_t){_place(random, 32)} | {row}ull << 56);",
            f"OP(MAC16, 1ull << 63 | {row << 20 | x << 16 | y << 6});",
            f"OP(STX, (uint64_t){_place(random, 32, _WRITABLE)} | {x}ull << 56);",
            f"OP(STZ, (uint64_t){_place(random, 32, _WRITABLE)} | {row}ull << 56);",
        )
    )


def _copy(random):
    count = random.choice((1, 3, 8, 16, 20, 32, 40))
    to, source = _place(random, count, _WRITABLE), _place(random, count)
    return random.choice(
        (
            f"memmove({to}, {source}, {2 * count});",
            f"memmove((char *){to} + 1, {source}, {2 * count - 1});",
            f"memset({to}, {random.randrange(256)}, {2 * count});",
            f"for (int i = 0; i < {count}; i++) {to}[i] = {source}[{count - 1} - i];",
            f"for (int i = 0; i < {count // 2}; i++) {to}[i] = {source}[2 * i];",
            f"for (int i = 0; i < {count}; i++) {to}[i] = 3 * i;",
            f"held = *{source};",
            f"*{to} = held;",
        )
    )


def _computation(random):
    count = random.choice((1, 8, 20, 32))
    to, source = _place(random, count, _WRITABLE), _place(random, count)
    return random.choice(
        (
            f"for (int i = 0; i < {count}; i++) {to}[i] = (3 * {source}[i] + i) & 0x7ff;",
            f"for (int i = 0; i < {count}; i++) {to}[i] ^= (int16_t){source}[i] >> 3;",
            f"for (int i = 0; i < {count}; i++) held += {source}[i];",
            f"for (int i = 0; i < {count}; i++) {to}[i] = {source}[i] - 3329 * ({source}[i] >= 3329);",
        )
    )


def random_function(seed, *, computes):
    """It starts by filling its own memory and AMX's, so that its results depend on its inputs alone."""
    random = Random(seed)
    kinds = [_amx] * 14 + [_copy] * 8 + [_computation] * 3 * computes
    random.shuffle(kinds)
    lines = [
        OP_H,
        "#include <string.h>",
        f"uint16_t shared[80], table[48] = {{{', '.join(str(random.randrange(1 << 16)) for _ in range(48))}}};",
        f"{'uint16_t' if computes else 'void'} f(uint16_t *out, const uint16_t *a, const uint16_t *b) {{",
        "uint16_t local[96], held = 7;",
        "memcpy(local, a + 9, sizeof local); memset(shared, 1, sizeof shared);",
        '__asm__ volatile(".inst 0x00201220" ::: "memory");',
        *(kind(random) for kind in kinds),
        "OP(STZ, out);",
        '__asm__ volatile(".inst 0x00201221" ::: "memory");',
        _copy(random),
        f"return {'held' * computes}; }}",
    ]
    return "\n".join(lines) + "\n"
