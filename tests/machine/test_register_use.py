"""What an instruction is said to read, write and move is what Unicorn does with it."""

from random import Random

import pytest
import unicorn

from amxgen.machine import byte_routes
from amxgen.machine.byte_routes import execute, routes_of
from amxgen.machine.register_use import FLAGS, MEMORY, SP, V, register_bytes, use_of

EVERY = tuple(range(FLAGS + 1))
DATA = 0x2000
# Bits that must be set, and bits that must be clear, for a random word to be of the kind.
KINDS = {
    "immediate": (0x10000000, 0x0C000000),
    "registers": (0x0A000000, 0x04000000),
    "floating point": (0x1E000000, 0x60000000),
    "conversions": (0x1E200000, 0x6100FC00),
    "vectors": (0x0E000000, 0x90000000),
    "vectors of one source": (0x0E200800, 0x810E0400),
    "lane copies": (0x0E000400, 0x81E08000),
    "scalar vectors": (0x5E000000, 0x80000000),
    "hashes": (0xCE000000, 0x31000000),
    "transfers": (0x08000000, 0x02000000),
    "structures": (0x0C9F0000, 0xB2000000),
}
HALF_FLOATS = ((0x8F7E0C00, 0x0E780800), (0x8F60C400, 0x0E400400))  # Unicorn aborts on the gaps among these


def complaint(word, random):
    """Raises UcError for what is no instruction, or leaves the memory."""
    use, routes, engine = use_of(word), routes_of(word), byte_routes._engine()

    def arbitrary(register):
        if register in use.steers:
            return (DATA if register == use.steers[0] else 16).to_bytes(8, "little")
        return (
            (random.getrandbits(4) << 28).to_bytes(8, "little")
            if register == FLAGS
            else random.randbytes(size(register))
        )

    size, memory, touched = register_bytes, random.randbytes(0x3000), []
    before = {one: arbitrary(one) for one in EVERY}
    others = {one: before[one] if one in use.reads else arbitrary(one) for one in EVERY}
    results = []
    for registers in before, others:
        engine.mem_write(0x1000, memory)
        kinds = unicorn.UC_HOOK_MEM_READ | unicorn.UC_HOOK_MEM_WRITE
        hook = engine.hook_add(kinds, lambda _, __, at, count, *___: touched.extend(range(at, at + count)))
        try:
            results.append(execute(word, registers, EVERY) | {MEMORY: bytes(engine.mem_read(0x1000, 0x3000))})
        finally:
            engine.hook_del(hook)
    after, again = results
    if len(set(touched)) != use.size:
        return "its size"
    if any(after[one] != before[one] for one in EVERY if one not in (*use.writes, *use.steers[:1])):
        return "it writes another register"
    if any(after[one] != again[one] for one in (*use.writes, MEMORY)):
        return "it reads another register, or leaves one that it should write"
    if use.size and use.advance is not None and int.from_bytes(after[use.steers[0]], "little") != DATA + use.advance:
        return "its base moves otherwise"
    start = min(touched, default=0x1000) - 0x1000
    before[MEMORY], after[MEMORY] = memory[start:], after[MEMORY][start:]
    for target, route in (routes or {}).items():
        if any(source and after[target][n] != before[source[0]][source[1]] for n, source in enumerate(route)):
            return "a byte goes elsewhere"
        if use.size and any(after[target][n] for n, source in enumerate(route) if not source):
            return "a byte is not cleared"
    return None


def complaints(kind, count):
    (ones, zeros), random, found, tried = KINDS[kind], Random(kind), {}, 0
    while tried < count:
        word = random.getrandbits(32) & ~zeros | ones
        use = use_of(word)
        overlaps = set(use.steers) & {*use.reads, *use.writes} or len(set(use.steers)) < len(use.steers)
        if any(word & mask == bits for mask, bits in HALF_FLOATS):
            continue
        if not use.known or overlaps or (use.size and word >> 27 & 7 == 5 and word & 31 == word >> 10 & 31):
            continue
        try:
            found[f"{word:#010x}"] = complaint(word, random)
            tried += 1
        except unicorn.UcError:
            pass
    return {word: text for word, text in found.items() if text}


@pytest.mark.parametrize("kind", KINDS)
def test_random_instructions_do_as_declared(kind):
    assert complaints(kind, 150) == {}


def test_a_wrong_declaration_is_noticed(monkeypatch):
    mla = 0x4E629420
    monkeypatch.setitem(globals(), "use_of", lambda word, right=use_of: right(word)._replace(reads=(V + 1, V + 2)))
    assert complaint(mla, Random(0)).startswith("it reads another register")


@pytest.mark.parametrize(
    ("word", "route"),
    [
        (0x2A0103E0, [(1, 0), (1, 1), (1, 2), (1, 3), None, None, None, None]),  # mov w0, w1
        (0x53107C20, [(1, 2), (1, 3), *[None] * 6]),  # lsr w0, w1, #16
        (0x53037C20, None),  # lsr w0, w1, #3
        (0x0E422C20, None),  # sqsub
        (0x4EA21C20, None),  # orr of two vectors
        (0x6EA28C20, None),  # cmeq, which is zero on nearly all inputs
    ],
)
def test_what_counts_as_a_copy(word, route):
    assert routes_of(word) == (route and {0: tuple(route)})


def test_branches_name_what_decides_them():
    words = {0x54000001: FLAGS, 0xB4000003: 3, 0x37000004: 4, 0xD61F00A0: 5, 0xF94003E0: SP, 0x00201007: 7}
    assert {word: use_of(word).steers for word in words} == {word: (one,) for word, one in words.items()}
