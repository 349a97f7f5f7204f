"""Rolling up plain loops, collapsing nests, and forwarding values between loops all keep a kernel's meaning."""

import random

import numpy as np
import pytest

from amxgen.codegen.prepare.forward import forwarded
from amxgen.codegen.prepare.roll_up import rolled_up
from amxgen.dsl import i16, kernel, outer
from amxgen.ir import ops
from amxgen.ir.interpreter import interpret
from amxgen.ir.trials import random_contents
from random_kernels import random_kernel


def traced(body):
    @kernel
    def example(k):
        k.spec(lambda *inputs: 0)
        body(k, k.inout("out", 48, 32, dtype=i16), k.input("a", 48, 32, dtype=i16))

    return example().trace()


def assert_same(one, other):
    inputs = {buffer.name: random_contents(buffer, np.random.default_rng(1)) for buffer in one.inputs}
    assert np.array_equal(*(interpret(each, inputs).outputs["out"] for each in (one, other)))


def trips(form):
    return [op.index.trips for op in ops.walk(form.body) if isinstance(op, ops.Loop)]


def scratch_accesses(form):
    return sum(isinstance(op, ops.Load | ops.Store) and op.buffer.role == "scratch" for op in ops.walk(form.body))


def plain(k, out, a):
    for i in range(48):
        out[i] = a[47 - i] * a[i] + 3


def with_constants_that_differ(k, out, a):
    for i in range(6):
        for j in range(8):
            out[6 * j + i] = a[8 * i + j] * (j * j + 1) + (i * j + 7)


def round_a_loop_and_a_tile(k, out, a):
    for block in range(4):
        tile = k.tile(i16)
        tile += outer(a[block], k.constant(block * block + 1, i16))
        for row in k.loop(3):
            out[12 * block + 2 * row] = tile[row + block] + tile.column(row)


def nested(k, out, a):
    for i in k.loop(6):
        for j in k.loop(8):
            out[8 * i + j] = a[8 * i + j] * 3


def with_a_value_from_outside(k, out, a):
    factor, rows = a[0] * a[1], [a.at(32 * i) for i in range(48)]
    for i in range(48):
        out[i] = rows[i] * factor


@pytest.mark.parametrize(
    ("body", "loops"),
    [
        (plain, [48]),
        (with_constants_that_differ, [6, 8]),
        (round_a_loop_and_a_tile, [4, 3]),
        (nested, [48]),
        (with_a_value_from_outside, [48]),
    ],
)
def test_repetition_becomes_loops(body, loops):
    written = traced(body)
    assert trips(rolled_up(written)) == loops
    assert_same(written, rolled_up(written))


def carrying_a_variable(k, out, a):
    value = a.at(0)
    for i in range(48):
        value = value * a[i]
    out[0] = value


def transposing_nest(k, out, a):
    for i in k.loop(6):
        for j in k.loop(8):
            out[8 * i + j] = a[6 * j + i]


@pytest.mark.parametrize("body", [carrying_a_variable, transposing_nest])
def test_what_no_simpler_loop_can_say_is_left_alone(body):
    assert rolled_up(traced(body)) is None


@pytest.mark.parametrize("seed", range(12))
def test_random_kernels_keep_their_meaning(seed):
    written = random_kernel(seed)
    rolled = rolled_up(written)
    assert_same(written, forwarded(rolled) or rolled)


def from_a_tile(k, out, a):
    kept = k.scratch(48, 32, dtype=i16)
    for block in k.loop(3):
        tile = k.tile(i16)
        tile += outer(a[block], a[block + 1])
        for row in k.loop(16):
            kept[3 * row + block] = tile[row]
    for i in k.loop(48):
        out[i] = kept[i] * a[i]


def into_a_tile(k, out, a):
    kept = k.scratch(48, 32, dtype=i16)
    for i in k.loop(48):
        kept[i] = a[i] * a[i]
    tile = k.tile(i16)
    for i in k.loop(48):
        tile += outer(kept[47 - i], a[i])
    out[0] = tile[5]


@pytest.mark.parametrize("body", [from_a_tile, into_a_tile])
def test_a_value_goes_from_loop_to_loop_without_scratch(body):
    written = traced(body)
    assert (scratch_accesses(written), scratch_accesses(forwarded(written))) == (2, 0)
    assert_same(written, forwarded(written))


def test_no_trip_moves_past_an_access_that_it_depends_on():
    def reversal(k, out, a):
        kept = k.scratch(48, 32, dtype=i16)
        for i in k.loop(48):
            kept[i] = out[i] * a[i]
        for i in k.loop(48):
            out[47 - i] = kept[i]

    assert forwarded(traced(reversal)) is None


def test_random_loops_through_scratch_keep_their_meaning():
    moved = 0
    for seed in range(150):

        def loops(k, out, a, seed=seed):
            pick, kept = random.Random(seed).choice, k.scratch(48, 32, dtype=i16)
            for i in k.loop(48):
                kept[i] = a[i]

            def place(i):
                return pick([32 * i] * 4 + [32 * (7 - i), 32 * i + 32, 64 * i, 32 * i + 5, 0])

            for _ in range(3):
                for i in k.loop(8):
                    for _ in range(pick([1, 1, 2])):
                        pick([kept, kept, out]).put(place(i), kept.at(place(i)) * pick([a, a, out, kept]).at(place(i)))

        written = traced(loops)
        if form := forwarded(written):
            moved += 1
            assert_same(written, form)
    assert 20 < moved < 150
