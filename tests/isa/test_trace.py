"""Tests traces, their counts and the builder that writes them."""

import numpy as np
import pytest

from amxgen.isa import FORMS, LOOKUP_MODE, SEARCH_MODE, Builder, Generation, Operation, Trace
from amxgen.machine import Emulator


def one_of_each():
    b = Builder()
    b.set()
    b.ldx(0, 0, count=4)
    b.ldy(0, 64)
    b.ldz(0, 128, count=2)
    b.mac16(0)
    b.matint(Operation.MULTIPLY_SUBTRACT, 1)
    b.mac16(0, vector=True)
    b.vecint(Operation.SUM_ADD, 0, count=4)
    b.extrh(0, 0, count=2)
    b.extrv(0, 0)
    b.extrx(1, 0)
    b.emit(FORMS["extry"], target=1, source=0)
    b.genlut(SEARCH_MODE["u16"], 0, 1, target=2)
    b.genlut(LOOKUP_MODE[5, 2], 0, 1, z=2)
    b.stx(0, 0, count=2)
    b.sty(0, 0)
    b.stz(0, 0)
    b.clr()
    return b.trace()


def test_counts_are_in_passes_and_blocks():
    counts = one_of_each().counts(Generation.M3)
    assert counts._asdict() == {
        "outer": 2,
        "vector": 5,
        "extrh": 2,
        "extrv": 1,
        "genlut": 2,
        "ldxy": 5,
        "ldz": 2,
        "stxy": 3,
        "stz": 1,
        "move": 2,
    }
    assert (counts.work, counts.cost) == (23, 23)
    assert one_of_each().counts(Generation.M1).vector == 2
    assert one_of_each().valid_on(Generation.M3) == (Generation.M2, Generation.M3, Generation.M4)


def test_cost_is_bound_by_transfers_too():
    loads = Trace(np.zeros(1000), 64 * np.arange(1000))
    assert (loads.work(Generation.M1), loads.cost(Generation.M1)) == (0, 2000)
    assert loads.distinct[0] == ((0, 0),)
    assert Trace.of([]).cost(Generation.M1) == 0


def test_a_trace_is_an_immutable_sequence():
    trace = one_of_each()
    assert Trace.of(trace) == trace == trace.select(slice(3)) + trace.select(slice(3, None))
    assert trace != trace.select(slice(3))
    with pytest.raises(ValueError, match="read-only"):
        trace.operands[0] = 1
    with pytest.raises(ValueError, match="one operand for each opcode"):
        Trace([1], [])


def test_a_built_program_multiplies_and_transposes():
    memory = np.random.default_rng(1).integers(1 << 16, size=(64, 32), dtype=np.uint16)
    expected = memory[:32].T @ memory[32:]
    b = Builder()
    for i in range(32):
        b.ldy(0, 64 * i)
        b.ldx(0, 64 * (32 + i))
        b.mac16(0)
    for i in range(32):
        b.extrh(64, 2 * i, to_y=True)
        b.sty(1, 64 * i)
        b.extrv(64, 2 * i, to_y=False)
        b.stx(1, 64 * (32 + i))
    Emulator(Generation.M1).run(b.trace(), memory)
    assert (memory == np.concatenate([expected, expected.T])).all()


def test_the_builder_refuses_a_form_that_does_not_exist():
    with pytest.raises(ValueError, match="no form stx_x4"):
        Builder().stx(0, 0, count=4)
