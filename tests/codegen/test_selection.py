"""Instruction selection costs what the manual says, and still works when registers run out."""

import numpy as np
import pytest

from amxgen.codegen.compile import Plan
from amxgen.codegen.plans import Effort, Planner
from amxgen.codegen.prepare.unroll import Unrolling
from amxgen.dsl import i8, i16, i32, kernel, outer, u8, u16, u32, window
from amxgen.errors import InputError
from amxgen.models import M1, M3
from building import self_tested


def counts(body):
    @kernel
    def one(k):
        out, a = k.output("out", 32), k.input("a", 32, 32)
        k.spec(lambda a: a[0])
        out[:] = body(k, a)

    return Planner(one().trace(), M1).build(Plan()).trace.counts(M1.generation)


def product(k, down, across):
    tile = k.tile()
    tile += outer(down, across)
    return tile


def test_a_sum_takes_two_terms_an_instruction():
    assert counts(lambda k, a: sum(a[n] for n in range(9))).work == 1 + 4 + 1


def test_a_first_product_overwrites_its_tile_and_a_spent_row_is_summed_in_place():
    def body(k, a):
        tile = product(k, a[0], a[1])
        return tile[0] + tile[1] + tile[2]

    found = counts(body)
    assert (found.outer, found.extrh, found.vector, found.stz) == (1, 2, 1, 1)


def test_a_sliding_window_loads_each_vector_once_round_the_ring():
    found = counts(lambda k, a: sum(window(list(a), 32 * n + 5) * a[31] for n in range(20)))
    assert found.ldxy == 21 + 1


@pytest.mark.parametrize(("sums", "factors"), [(i32, i8), (u32, u8), (i16, i8), (i32, i16), (u32, u16)], ids=str)
def test_widening_products_go_through_the_whole_pipeline(sums, factors):
    rows = 32 if factors.width == 2 else sums.lanes

    @kernel
    def widen(k):
        out = k.output("out", rows, factors.lanes, dtype=sums)
        a, b = (k.input(name, 24, factors.lanes, dtype=factors) for name in "ab")
        k.spec(lambda a, b: a[:, :rows].T @ b)
        tile = k.tile(sums, factors=factors)
        for i in k.loop(24):
            tile += outer(a[i], b[i])
        for r in k.loop(rows):
            out[r] = tile.wide_row(r)

    assert self_tested(widen().trace(), Plan(fuse=True, pipeline=True), M3).figures.work == 8 + 4 * 24 + 64


@pytest.mark.parametrize("dtype", [i32, u32], ids=str)
def test_32_bit_lanes_are_rounded_whole(dtype):
    @kernel
    def scale(k):
        out, a = k.output("out", 16, dtype=dtype), k.input("a", 16, dtype=dtype)
        k.spec(lambda a: (a + 2**18) >> 19)
        out[:] = a.rounded(19)

    assert self_tested(scale().trace(), Plan(), M1).figures.work == 3


def many_tiles(count):
    @kernel
    def crowd(k):
        out, a = k.output("out", count, 32), k.input("a", 4, 32)
        k.spec(lambda a: np.array([a[:, n % 32] @ a for n in range(count)]))
        tiles = [k.tile() for _ in range(count)]
        for i in k.loop(4):
            for tile in tiles:
                tile += outer(a[i], a[i])
        for n, tile in enumerate(tiles):
            out[n] = tile[n % 32]

    return crowd().trace()


def test_more_tiles_than_z_holds_go_through_scratch_with_a_warning():
    traced = many_tiles(3)
    record = self_tested(traced, Plan(), M1)
    assert record.scratch_bytes > 0
    assert record.search.notes == [
        f"{traced.body[0].at.short}: more tiles are alive than Z holds, so this one lives in scratch"
    ]


def test_more_tiles_than_scratch_holds_are_refused_at_their_line():
    traced = many_tiles(130)
    with pytest.raises(InputError, match=f"{traced.body[0].at}: more tiles"):
        Planner(traced, M1).build(Plan())


def test_more_vectors_than_x_and_y_hold_are_spilled():
    @kernel
    def squares(k):
        out, a = k.output("out", 24, 32), k.input("a", 24, 32)
        k.spec(lambda a: a * a * np.roll(a * a, -11, axis=0))
        values = []
        for row in a:
            tile = k.stack([row * row])
            values.append(tile[0])
            tile += outer(row, row)
        for n in range(24):
            out[n] = values[n] * values[(n + 11) % 24]

    assert self_tested(squares().trace(), Plan(), M1).scratch_bytes > 0


def test_a_chain_of_any_length_is_selected():
    def body(k, a):
        value = a.at(0)
        for _ in range(400):
            value = value * value + 1
        return value

    assert counts(body).vector == 800


def test_a_latency_bound_accumulation_is_split_over_rows():
    @kernel
    def dot(k):
        out, a = k.output("out", 32), k.input("a", 128, 32)
        k.spec(lambda a: 3 * a.sum(axis=0))
        total = k.accumulator()
        for i in k.loop(128):
            total += 3 * a[i]
        out[:] = total

    planner = Planner(dot().trace(), M1)
    best = planner.search(Effort.NORMAL)
    assert best.plan.split
    assert best.cycles < 0.7 * planner.build(Plan(Unrolling(2000))).cycles
    assert self_tested(planner.kernel, best.plan, M1).figures.cycles == pytest.approx(best.cycles, abs=0.1)
