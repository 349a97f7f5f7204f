"""Compares each form's meaning, in every domain, with the C emulator."""

import numpy as np
import pytest

from amxgen.audit.cone import Cone
from amxgen.audit.symbolic import Symbolic
from amxgen.isa import (
    FORMS,
    STATE_BYTES,
    ElementType,
    Generation,
    Opcode,
    Trace,
    UnsupportedInstruction,
    decode,
    products,
)
from amxgen.isa.dependence import Dependence
from amxgen.isa.elements import Laws
from amxgen.isa.execution import Amx
from amxgen.isa.numbers import Numbers
from amxgen.machine import Emulator

SIZE = STATE_BYTES + 1024
EXECUTABLE = [form for form in FORMS.values() if form.opcode != Opcode.SET_CLR]


def random_instruction(form, random):
    while True:
        fields = {name: int.from_bytes(random.bytes(8)) % (1 << field.width) for name, field in form.fields.items()}
        for name in fields:
            if ("enable" in name or name == "shift") and random.random() < 0.6:
                fields[name] %= 6 if name == "enable" else 1
        if "address" in fields:
            fields["address"] = int(random.integers(6)) * 128 if "_x" in form.name else int(random.integers(900))
        if "bits" in fields:
            fields["bits"] |= 1 << 55
        try:
            return decode(form(**fields), Generation.M3).instruction
        except (ValueError, UnsupportedInstruction):
            continue


def noise(random):
    return np.frombuffer(random.bytes(SIZE), np.uint8)


def emulated(trace, generation, start):
    emulator, memory = Emulator(generation), start[STATE_BYTES:].copy()
    emulator.registers[:] = start[:STATE_BYTES]
    emulator.run(trace, memory)
    return np.concatenate([emulator.registers, memory])


def run(domain, trace, generation, start):
    amx = Amx(domain, start[:STATE_BYTES], start[STATE_BYTES:].copy())
    amx.run(trace, trace.addresses.astype(np.int64), generation)
    return np.concatenate([amx.registers(), amx.memory])


def check_numbers(trace, generation, random):
    start = noise(random)
    assert np.array_equal(run(Numbers(), trace, generation, start), emulated(trace, generation, start)), list(trace)


def check_terms(trace, generation, random):
    graph, start = Symbolic(), noise(random)
    cone = Cone(graph, graph.read(run(graph, trace, generation, graph.unspecified("all", SIZE)), ElementType.u8))
    values = cone.evaluate(start.view("<u2").astype(np.int64)[cone.variables - graph.arrays[0].first, None])[:, 0]
    assert np.array_equal(values, emulated(trace, generation, start)), list(trace)


def check_dependence(trace, generation, random):
    """Changing the labelled bytes changes no byte that ends without the label."""
    labelled, start = random.random(SIZE) < 0.01, noise(random)
    clean = run(Dependence(), trace, generation, labelled.astype(np.int32)) == 0
    one, other = (emulated(trace, generation, state) for state in (start, np.where(labelled, ~start, start)))
    assert clean.any()
    assert np.array_equal(one[clean], other[clean]), list(trace)


CHECKS = check_numbers, check_terms, check_dependence


@pytest.mark.parametrize("form", EXECUTABLE, ids=lambda form: form.name)
def test_each_form(form):
    random = np.random.default_rng(list(form.name.encode()))
    for _ in range(2 if form.opcode <= Opcode.STZI else 8):
        trace = Trace.of(random_instruction(form, random) for _ in range(4))
        for check in CHECKS:
            check(trace, Generation(random.integers(form.since, 5)), random)


def rich_in_products(random, products=("mac16", "matint"), among=EXECUTABLE):
    forms = among + [FORMS[name] for name in products] * (40 // len(products))
    return Trace.of(random_instruction(forms[n], random) for n in random.integers(len(forms), size=60))


@pytest.mark.parametrize("seed", range(10))
def test_outer_products_held_back_among_other_instructions(seed):
    random = np.random.default_rng(seed)
    for check in CHECKS:
        check(rich_in_products(random), Generation.M3, random)


@pytest.mark.parametrize("seed", range(4))
def test_products_of_floats_held_back_keep_their_order_and_their_enables(seed):
    random = np.random.default_rng(seed)
    for check in CHECKS:
        check(rich_in_products(random, ("fma32", "fms32", "fma16", "fma64", "matfp"), []), Generation.M3, random)


def test_only_so_many_are_held_back(monkeypatch):
    monkeypatch.setattr(products, "_MOST_HELD", 3)
    trace = Trace.of(FORMS["mac16"](x=2 * n) for n in range(10))
    check_numbers(trace, Generation.M1, np.random.default_rng(0))


@pytest.mark.parametrize("laws", [Laws(False, True), Laws(True, False)])
def test_none_is_held_back_unless_the_type_allows_it(monkeypatch, laws):
    for dtype in ElementType:
        monkeypatch.setattr(dtype, "laws", laws)
    monkeypatch.delattr(products.HeldProducts, "append")
    for random in map(np.random.default_rng, range(5)):
        of_integers = [form for form in EXECUTABLE if not form.name.startswith(("fm", "matfp"))]
        check_numbers(rich_in_products(random, among=of_integers), Generation.M3, random)


@pytest.mark.parametrize(
    ("check", "domain", "word", "wrong"),
    [
        (check_numbers, Numbers, "multiply", np.add),
        (check_terms, Symbolic, "multiply", Symbolic.add),
        (check_dependence, Dependence, "multiply", np.minimum),
    ],
)
def test_a_wrong_word_is_caught(monkeypatch, check, domain, word, wrong):
    monkeypatch.setattr(domain, word, wrong)
    with pytest.raises(AssertionError):
        check(Trace.of(FORMS["mac16_vector"](x=64 * n, z=n) for n in range(8)), Generation.M1, np.random.default_rng(0))
