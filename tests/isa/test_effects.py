"""Holds the effects that follow from each form's meaning to what the C emulator does."""

from dataclasses import replace

import numpy as np
import pytest

from amxgen.isa import FORMS, STATE_BYTES, Generation, Instruction, Trace, UnsupportedInstruction, decode, same_on
from amxgen.isa.meaning import LOADS, STORES
from amxgen.machine import Emulator

MEMORY = 512
SAMPLES = 60


def samples(form, random):
    """Instructions of a form with noise in the unused bits, each with a generation on which it has that form."""
    found = 0
    while found < SAMPLES:
        operand = int.from_bytes(random.bytes(8)) & ~form.fixed_mask | form.fixed_bits
        for name, field in form.fields.items():
            if name == "address":
                operand = operand & ~field.mask | 128 * int(random.integers(3))
            elif name != "bits" and random.random() < 0.5:  # small values are the special ones
                operand = (
                    operand & ~field.mask
                    | int(random.integers(6 if name != "enable_mode" else 1)) << field.low & field.mask
                )
        instruction, generation = Instruction(form.opcode, operand), Generation(random.integers(form.since, 5))
        try:
            if decode(instruction, generation).form is not form:
                continue
        except UnsupportedInstruction:
            continue
        found += 1
        yield instruction, generation


def execute(instruction, generation, state):
    amx, memory = Emulator(generation, on=instruction != FORMS["set"]()), state[STATE_BYTES:].copy()
    amx.registers[:] = state[:STATE_BYTES]
    amx.run(Trace.of([instruction]), memory)
    return np.concatenate([amx.registers, memory])


def noise(random):
    return np.frombuffer(random.bytes(STATE_BYTES + MEMORY), np.uint8)


def chosen(state_bytes, address, memory_bytes):
    registers = np.unpackbits(
        np.frombuffer(state_bytes.to_bytes(STATE_BYTES // 8, "little"), np.uint8), bitorder="little"
    )
    memory = np.arange(MEMORY) - address
    return np.concatenate([registers.astype(bool), (memory >= 0) & (memory < memory_bytes)])


def check_effects(instruction, generation, effects, random):
    address = decode(instruction, generation).fields.get("address", 0)
    read = chosen(effects.read_bytes, address, effects.memory_bytes * (effects.kind in LOADS))
    written = chosen(effects.written_bytes, address, effects.memory_bytes * (effects.kind in STORES))
    before = noise(random)
    after = execute(instruction, generation, before)
    assert (after == before)[~written].all(), "writes more than it declares"
    # A byte that is declared but not written keeps its noise, and so fails here unless it is also declared read.
    other = execute(instruction, generation, np.where(read, before, noise(random)))
    assert (other == after)[written].all(), "reads more, or writes less, than it declares"


@pytest.fixture
def random():
    return np.random.default_rng(2024)


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_the_emulator_agrees_with_the_declaration(form, random):
    for instruction, generation in samples(form, random):
        decoded = decode(instruction, generation)
        check_effects(instruction, generation, decoded.effects, random)

        state = noise(random)
        result = execute(instruction, generation, state)
        cleared = Instruction(instruction.opcode, instruction.operand ^ decoded.ignored)
        assert cleared == form(**decoded.fields)
        assert (execute(cleared, generation, state) == result).all(), f"{decoded}: an ignored bit has an effect"
        for other in same_on(instruction, generation):
            assert (execute(instruction, other, state) == result).all(), f"{decoded} differs on {other.name}"
        assert str(decoded).isascii()


@pytest.mark.parametrize(
    "form", [form for form in FORMS.values() if "bits" not in form.fields], ids=lambda form: form.name
)
def test_every_field_has_an_effect(form, random):
    idle = set(form.fields) - {"address"}
    for _ in range(10):
        for instruction, generation in samples(form, random):
            state = noise(random)
            result = execute(instruction, generation, state)
            for name in sorted(idle):
                low, width = form.fields[name]
                flipped = Instruction(form.opcode, instruction.operand ^ 1 << low + int(random.integers(width)))
                try:
                    if (execute(flipped, generation, state) != result).any():
                        idle.remove(name)
                except UnsupportedInstruction:
                    continue
            if not idle:
                return
    pytest.fail(f"no effect from {idle}")


@pytest.mark.parametrize(
    ("wrong", "complaint"),
    [
        (lambda effects: replace(effects, read_bytes=effects.read_bytes & ~3), "reads more"),
        (lambda effects: replace(effects, written_bytes=effects.written_bytes & ~(3 << 1024)), "writes more"),
        (lambda effects: replace(effects, written_bytes=effects.written_bytes | 15 << 128), "writes less"),
    ],
)
def test_a_wrong_declaration_is_caught(wrong, complaint, random):
    instruction = FORMS["mac16"]()
    with pytest.raises(AssertionError, match=complaint):
        check_effects(instruction, Generation.M1, wrong(decode(instruction, Generation.M1).effects), random)
