"""Tests the corners of floating point that random states miss, in Python and in each build of the C emulator."""

import ctypes
import os
from fractions import Fraction
from functools import cache, partial
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
import pytest

from amxgen import native
from amxgen.isa import STATE_BYTES, Generation, Instruction, Trace
from amxgen.isa.execution import Amx
from amxgen.isa.numbers import Numbers
from amxgen.machine import EMULATOR_SOURCE, Cpu, Emulator, build_image
from building import WARNINGS
from machine.float_oracle import BF16, F16, F32, F64

TRAPS = int(os.environ.get("AMXGEN_FLOAT_TRAPS", "400"))
SOURCES = EMULATOR_SOURCE, Path(__file__).with_name("odd_settings.c")
FLAGS = (*WARNINGS, "-ffast-math", "-ffp-contract=fast", f"-I{EMULATOR_SOURCE.parent}")
EXTRH, FMA32, FMS32, FMA16, FMS16, VECFP, MATFP, GENLUT = 8, 12, 13, 15, 16, 19, 21, 22
WIDTH_CODES = {BF16: 0, F16: 2, F32: 4, F64: 7}
X, Y, Z = 0, 512, 1024

each_format = pytest.mark.parametrize("form", WIDTH_CODES, ids=lambda form: form.name)


def _in_python(state, opcode, operand):
    amx = Amx(Numbers(), state.copy(), np.zeros(0, np.uint8))
    amx.run(Trace.of([Instruction(opcode, operand)]), np.zeros(1, np.int64), Generation.M3)
    return amx.registers()


def _on_the_host(state, opcode, operand, flags=FLAGS):
    execute, amx = native.load_library("odd_emulator", SOURCES, flags).execute_oddly, Emulator(Generation.M3)
    amx.registers[:] = state
    assert execute(ctypes.c_void_p(amx.address), opcode, ctypes.c_uint64(operand)) == 0
    return amx.registers


@cache
def _aarch64():
    cpu = Cpu(build_image(SOURCES, FLAGS, keep=["execute_oddly"]), Generation.M3)
    return cpu, cpu.allocate("amx", STATE_BYTES + 8)


def _on_aarch64(state, opcode, operand):
    cpu, amx = _aarch64()
    amx.data[:] = np.concatenate([state, np.array([Generation.M3, True], np.int32).view(np.uint8)])
    assert cpu.call("execute_oddly", amx, opcode, operand).result == 0
    return amx.data[:STATE_BYTES].copy()


TEXTS = {
    "Python": _in_python,
    "C": _on_the_host,
    "C in integers": partial(_on_the_host, flags=(*FLAGS, "-DAMXGEN_SOFT_FLOATS")),
    "C on AArch64": _on_aarch64,
}


def _state(*placed):
    state = np.zeros(STATE_BYTES, np.uint8)
    for start, width, lanes in placed:
        state[start : start + width * len(lanes)] = np.array(lanes, f"<u{width}").view(np.uint8)
    return state


def _check_lanes(opcode, operand, width, cases, expected):
    """Each case is a lane of z, x and y. The instruction leaves its result in that lane of Z's row 0."""
    lanes, expected = 64 // width, list(expected)
    for start in range(0, len(cases), lanes):
        batch = cases[start : start + lanes]
        state = _state(*zip((Z, X, Y), [width] * 3, zip(*batch, strict=True), strict=True))
        for name, execute in TEXTS.items():
            results = execute(state, opcode, operand)[Z : Z + 64].view(f"<u{width}").tolist()
            for case, result, wanted in zip(batch, results, expected[start : start + lanes], strict=False):
                assert result == wanted, f"{name} gives {result:#x}, not {wanted:#x}, for {list(map(hex, case))}"


def _check_vecfp(form, operation, cases, oracle):
    _check_lanes(VECFP, operation << 47 | WIDTH_CODES[form] << 42, form.width, cases, (oracle(*one) for one in cases))


@each_format
def test_a_fused_step_rounds_once(form):
    _check_vecfp(form, 0, list(form.hard_triples(Random(1), TRAPS)), form.fused)


@pytest.mark.parametrize(("form", "wider"), [(F16, F32), (BF16, F32), (F32, F64)], ids=["f16", "bf16", "f32"])
def test_the_traps_catch_an_emulator_that_rounds_twice(form, wider):
    def twice(*triple):
        return wider.convert(wider.fused(*(form.convert(bits, wider) for bits in triple)), form)

    traps = list(form.hard_triples(Random(1), TRAPS))[len(form.specials()) ** 3 :]
    assert sum(twice(*one) != form.fused(*one) for one in traps) >= TRAPS // 20


@each_format
def test_the_other_operations_on_special_values(form):
    one, cases = form.nearest(Fraction(1)), [(z, x, z ^ form.sign) for z, x in product(form.specials(), repeat=2)]
    oracles = {
        1: lambda z, x, y: form.fused(z, x ^ form.sign, y),
        4: lambda z, x, y: 0 if form.value(x) <= 0 else y,
        5: lambda z, x, y: form.extreme(min, x, z),
        7: lambda z, x, y: form.extreme(max, x, z),
        10: lambda z, x, y: form.fused(form.sign, x, y),
        11: lambda z, x, y: form.fused(z, x, one),
        12: lambda z, x, y: form.fused(z, one, y),
    }
    for operation, oracle in oracles.items():
        _check_vecfp(form, operation, cases, oracle)


@pytest.mark.parametrize(("form", "fma"), [(F16, FMA16), (F32, FMA32), (F64, 10)], ids=["f16", "f32", "f64"])
def test_dropped_terms_keep_signs_and_moves_keep_payloads(form, fma):
    one, cases = form.nearest(Fraction(1)), [(z, x, z) for z, x in product(form.specials()[::3], form.specials())]
    for opcode, sign in (fma, 0), (fma + 1, form.sign):
        results = [
            (
                *(form.fused(z, x ^ sign, y), form.fused(form.sign, x ^ sign, y)),
                *(form.fused(z, x ^ sign, one), x ^ sign, form.fused(z, one, y ^ sign), y ^ sign, z, sign),
            )
            for z, x, y in cases
        ]
        for dropped, expected in enumerate(zip(*results, strict=True)):
            _check_lanes(opcode, 1 << 63 | dropped << 27, form.width, cases, expected)


@pytest.mark.parametrize(("form", "code"), [(F16, 3), (BF16, 1)], ids=["f16", "bf16"])
def test_narrow_inputs_are_widened_first(form, code):
    # Row 0 takes the even lanes of X and Y, which are the low halves of 4-byte ones.
    random, wide = Random(2), partial(form.convert, target=F32)
    cases = [(random.choice(F32.specials()), x, y) for x, y in product(form.specials(), repeat=2)]
    sums = [F32.fused(z, wide(x), wide(y)) for z, x, y in cases]
    _check_lanes(VECFP, code << 42, 4, cases, sums)
    _check_lanes(VECFP, 4 << 47 | code << 42, 4, cases, (0 if form.value(x) <= 0 else wide(y) for _, x, y in cases))
    if form is F16:
        _check_lanes(FMA32, 0b1011 << 60, 4, cases, sums)
        _check_lanes(FMS32, 0b1011 << 60 | 3 << 27, 4, cases, (wide(x ^ form.sign) for _, x, _ in cases))


@pytest.mark.parametrize("form", [F16, BF16], ids=["f16", "bf16"])
def test_narrowing_rounds_to_even_up_to_infinity_and_down_to_zero(form):
    random = Random(3)
    below = [0, 1, 2, (1 << form.fraction_bits) - 1, *(random.randrange(form.infinity - 1) for _ in range(TRAPS // 8))]
    middles = [(form.value(bits) + form.value(bits + 1)) / 2 for bits in below]
    middles.append((3 * form.value(form.infinity - 1) - form.value(form.infinity - 2)) / 2)
    values = F32.specials() + [F32.nearest(m) + step ^ s for m in middles for step in (-1, 0, 1) for s in (0, F32.sign)]
    for start, (name, execute) in product(range(0, len(values), 16), TEXTS.items()):
        batch = values[start : start + 16]
        after = execute(_state((Z, 4, batch)), EXTRH, 1 << 63 | (form is BF16) << 62 | 1 << 26 | 9 << 11)
        assert after[:64].view("<u2")[::2].tolist()[: len(batch)] == [F32.convert(one, form) for one in batch], name


@each_format
def test_a_search_passes_over_nans_and_equates_the_zeros(form):
    random, lanes, index_bits = Random(4), 64 // form.width, 5 if form.width == 2 else 4
    operand = 1 << 59 | {F32: 0, F16: 1, BF16: 1, F64: 2}[form] << 53 | (form is BF16) << 30
    for _ in range(20):
        keys, table = (random.choices(form.specials(), k=lanes) for _ in range(2))
        table.sort(key=lambda bits: form.value(random.choice([0, form.sign]) if form.is_nan(bits) else bits))
        greater = [[form.value(entry) > form.value(key) for entry in table] + [True] for key in keys]
        expected = sum((row.index(True) - 1) % lanes << k * index_bits for k, row in enumerate(greater))
        for name, execute in TEXTS.items():
            after = execute(_state((X, form.width, keys), (Y, form.width, table)), GENLUT, operand)
            assert int.from_bytes(after[:64], "little") == expected, name


@each_format
def test_every_text_agrees_on_any_operand_over_hard_values(form):
    random = Random(5)
    pool = form.specials() + [form.draw(random, form.bias + random.randint(-3, 3)) for _ in range(48)]
    changed = 0
    for _ in range(count := TRAPS // 4):
        state = _state((X, form.width, random.choices(pool, k=STATE_BYTES // form.width)))
        opcode = random.choice([VECFP, MATFP, *{F16: (FMA16, FMS16), F32: (FMA32, FMS32), F64: (10, 11)}.get(form, ())])
        operand = random.getrandbits(64) & random.getrandbits(64)
        if opcode in (VECFP, MATFP):
            code = WIDTH_CODES[form] + (form.width == 2 and random.getrandbits(1))
            operand = operand & ~(0x7 << 54 | 0x3 << 51 | 0xF << 42) | code << 42
        results = {name: execute(state, opcode, operand).tobytes() for name, execute in TEXTS.items()}
        assert [name for name in results if results[name] != results["C"]] == [], (opcode, hex(operand))
        changed += results["C"] != state.tobytes()
    assert changed > count // 3
