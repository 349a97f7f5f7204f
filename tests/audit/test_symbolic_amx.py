"""The symbolic executor against the C emulator, which is itself held to the conformance vectors."""

import numpy as np
import pytest

from amxgen.isa import FORMS, STATE_BYTES, Generation, Opcode, Trace, UnsupportedInstruction, decode
from amxgen.machine import Emulator
from amxgen.selftest.audit.amx import SymbolicAmx
from amxgen.selftest.audit.cone import Cone
from amxgen.selftest.audit.lanes import Lanes, LaneType
from amxgen.selftest.audit.terms import Graph

MEMORY_BYTES = 1024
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


def assert_agrees(trace, generation, random):
    graph = Graph()
    lanes = Lanes(graph)
    start = lanes.unspecified("all", STATE_BYTES + MEMORY_BYTES)
    amx = SymbolicAmx(lanes, start[:STATE_BYTES], start[STATE_BYTES:].copy())
    amx.run(trace, trace.addresses.astype(np.int64), generation)
    cone = Cone(graph, lanes.read(np.concatenate([amx.registers(), amx.memory]), LaneType(1)))
    content = np.frombuffer(random.bytes(len(start)), np.uint8)
    words = content.view("<u2").astype(np.int64)
    symbolic = cone.evaluate(words[cone.variables - graph.arrays[0].first, None])[:, 0]

    emulator, memory = Emulator(generation), content[STATE_BYTES:].copy()
    emulator.registers[:] = content[:STATE_BYTES]
    emulator.run(trace, memory)
    assert np.array_equal(symbolic, np.concatenate([emulator.registers, memory])), list(trace)


@pytest.mark.parametrize("form", EXECUTABLE, ids=lambda form: form.name)
def test_each_form(form):
    random = np.random.default_rng(list(form.name.encode()))
    for _ in range(2 if form.opcode <= Opcode.STZI else 8):
        trace = Trace.of(random_instruction(form, random) for _ in range(4))
        assert_agrees(trace, Generation(random.integers(form.since, 5)), random)


@pytest.mark.parametrize("seed", range(10))
def test_outer_products_held_back_among_other_instructions(seed):
    random = np.random.default_rng(seed)
    forms = EXECUTABLE + [FORMS["mac16"], FORMS["matint"]] * 20
    instructions = [random_instruction(forms[n], random) for n in random.integers(len(forms), size=60)]
    assert_agrees(Trace.of(instructions), Generation.M3, random)
