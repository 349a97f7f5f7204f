"""Tests the proof that two traces leave the same bytes in the same buffers."""

import numpy as np
import pytest

from amxgen.audit import Extent, Status, traces_equivalent
from amxgen.errors import InputError
from amxgen.isa import Builder, Generation, Operation
from amxgen.machine import Emulator

A, B, OUT, SCRATCH, ONES = range(0x1000, 0x1500, 0x100)
BUFFERS = [
    Extent("a", A, 256),
    Extent("b", B, 256),
    Extent("out", OUT, 64),
    Extent("scratch", SCRATCH, 64, compared=False),
    Extent("ones", ONES, 64, content=b"\xff" * 64),
]


def dot_product(order=range(4), row=0):
    amx = Builder()
    for number, i in enumerate(order):
        amx.ldx(0, A + 64 * i)
        amx.ldy(0, B + 64 * i)
        amx.mac16(row, vector=True, drop_z=number == 0)
    amx.stz(row, OUT)
    return amx.trace()


def split_spilled_and_negated():
    amx = Builder()
    amx.ldy(2, A, 4)
    amx.ldx(4, B, 4)
    amx.ldy(0, ONES)
    for i in range(4):
        amx.vecint(Operation.MULTIPLY if i < 2 else Operation.MULTIPLY_ADD, 8 + i % 2, 256 + 64 * i, 128 + 64 * i)
    amx.stz(9, SCRATCH)
    amx.ldx(0, SCRATCH)
    amx.vecint(Operation.MULTIPLY_SUBTRACT, 8)
    amx.stz(8, OUT)
    return amx.trace()


def test_it_sees_through_a_schedule():
    assert traces_equivalent(dot_product(), split_spilled_and_negated(), BUFFERS, Generation.M3).status is Status.PROVED


def test_the_generation_matters():
    assert traces_equivalent(dot_product(), split_spilled_and_negated(), BUFFERS, Generation.M1).status is Status.FAILED


def test_what_is_left_in_registers_does_not_count():
    moved = dot_product(row=5)
    assert traces_equivalent(dot_product(), moved, BUFFERS, Generation.M1).status is Status.PROVED


def test_a_difference_comes_with_an_input_that_shows_it():
    traces = dot_product(), dot_product([0, 1, 3])
    finding = traces_equivalent(*traces, BUFFERS, Generation.M1)
    assert (finding.status, finding.examples[0].elements) == (Status.FAILED, {"a[64]": 1, "b[64]": 1})
    results = []
    for trace in traces:
        memory = np.zeros(0x1000, np.uint16)
        memory[A // 2 + 64] = memory[B // 2 + 64] = 1
        Emulator(Generation.M1).run(trace, memory)
        results.append(memory[OUT // 2])
    assert results == [1, 0]


def test_accesses_are_held_to_the_buffers():
    stray = dot_product([0, 1, 2, 3, 99])
    assert "not inside any one buffer" in traces_equivalent(dot_product(), stray, BUFFERS, Generation.M1).detail
    with pytest.raises(InputError, match="instruction 12"):
        traces_equivalent(stray, stray, BUFFERS, Generation.M1)
    with pytest.raises(InputError, match="overlaps"):
        traces_equivalent(stray, stray, [*BUFFERS, Extent("alias", A + 64, 64)], Generation.M1)
