"""No schedule beats a bound, and each argument gives the bound of some code that comes to it."""

from collections import defaultdict
from dataclasses import replace
from random import Random

import numpy as np
import pytest

from amxgen.codegen.plans import Planner
from amxgen.codegen.solve.anneal.stretch import anneal
from amxgen.codegen.solve.places import places, with_run
from amxgen.isa import Trace
from amxgen.models import M1, M3, Argument, core, lower_bound, port_bound, simulate
from amxgen.workflows.catalogue import find_kernel
from random_kernels import random_kernel, random_plan
from random_schedules import random_model, random_program, random_trace, renamings, reorderings
from random_traces import op

ANY_HALF = set(Argument) - {Argument.SHARED_HALF, Argument.SHARED_HALF_DUAL_ISSUE}


def beaten(schedules, model, arguments=frozenset(Argument)):
    """The arguments by which one of the schedules has a bound that the fastest of them is under."""
    fastest = min(simulate(one, model) for one in schedules)
    bounds = [lower_bound(one, model).by_argument for one in schedules]
    return {argument for bound in bounds for argument in arguments if bound[argument] > fastest + 1e-9}


def beaten_by_reordering(seed):
    random = Random(seed)
    trace, model = random_trace(random), random_model(random)
    schedules = [trace, *reorderings(random, trace, model.generation, 3)]
    # Starting a call elsewhere moves instructions from one call into another.
    turned = trace.select(np.roll(np.arange(len(trace)), random.randrange(len(trace))))
    return beaten(schedules, model) | beaten([trace, turned], model, set(Argument) - {Argument.START_UP})


def beaten_by_renaming(seed):
    random = Random(seed)
    schedules, model = renamings(random, random_program(random), 6), random_model(random)
    return beaten(schedules, model, ANY_HALF) if schedules else set()


def beaten_by_annealing(timed):
    schedules = [timed]
    for whole in places(timed.program.code):
        place = whole if len(whole.run) <= 300 else whole.part(0, 300)
        program = schedules[-1].program
        order = anneal(program.code, place, timed.model, 30)
        schedules.append(replace(timed, program=with_run(program, place.start, order)))
    return beaten([one.trace for one in schedules], timed.model)


def test_no_reordering_of_a_random_trace_beats_a_bound():
    assert [seed for seed in range(250) if beaten_by_reordering(seed)] == []


def test_no_renaming_of_x_y_and_z_beats_a_bound():
    assert [seed for seed in range(80) if beaten_by_renaming(seed)] == []


@pytest.mark.parametrize("seed", range(6))
def test_no_annealed_schedule_beats_a_bound(seed):
    assert not beaten_by_annealing(Planner(random_kernel(seed), (M1, M3)[seed % 2]).build(random_plan(seed)))


@pytest.mark.parametrize(
    ("name", "model"), [("frodo_transpose4_640", M3), ("frodo_sb4_640", M1), ("frodo_as_rows_640", M3)]
)
def test_no_plan_beats_the_bound_of_another_with_the_same_instructions(name, model):
    planner, alike = Planner(find_kernel(name).trace(), model), defaultdict(set)
    for seed in range(8):
        timed = planner.build(replace(random_plan(seed), fuse=False))
        alike[timed.trace.counts(model.generation), *np.sort(timed.trace.addresses).tolist()].add(timed)
    assert max(len({one.trace.operands.tobytes() for one in plans}) for plans in alike.values()) > 1
    assert not any(beaten([one.trace for one in plans], model) for plans in alike.values())


@pytest.mark.parametrize(
    ("field", "argument"),
    [
        ("start_up", Argument.START_UP),
        ("room", Argument.ROOM),
        ("room_stopped", Argument.DUAL_ISSUE),
        ("shared_half", Argument.SHARED_HALF),
        ("shared_half_stopped", Argument.SHARED_HALF_DUAL_ISSUE),
    ],
)
def test_the_random_schedules_catch_a_bound_that_is_one_cycle_too_high(monkeypatch, field, argument):
    def inflated(trace, model, sound=core.bounds):
        found = sound(trace, model)
        return found._replace(**{field: getattr(found, field) + 1})

    monkeypatch.setattr(core, "bounds", inflated)
    assert any(argument in beaten_by_reordering(seed) for seed in range(250))


def transposition(half, rows=32, at=0):
    loads = [op("ldz", register=2 * row + half, address=at + 64 * row) for row in range(rows)]
    return loads + [op("extrv", z=2 * column + half, offset=64 * (column % 8), lane_type=2) for column in range(32)]


def products(count, **fields):
    """They read none of the registers that a transposition writes."""
    return [op("mac16", drop_y=1, **fields)] * count


def emptied(rows):
    return [op("stz", register=row, address=8192 + 64 * row) for row in rows]


def beside_a_sum(trips):
    tile = transposition(1, 24)
    return (tile[:24] + products(16) + tile[24:]) * trips


def squaring(z):
    return [op("mac16_vector", z=z, drop_z=1), op("extrh", z=z, lane_type=2)]


WIDE_TILE = products(1, wide=1, drop_z=1) + products(7, wide=1) + emptied(range(64))
ROOMY = M3.with_values(window=128)


@pytest.mark.parametrize(
    ("instructions", "model", "argument", "bound", "cycles"),
    [
        (products(8), M1, Argument.PORT, 32, 32),
        (squaring(0), M1, Argument.RECURRENCE, 26, 26),
        ([op("stx"), op("sty"), op("stx", address=64)], M1, Argument.REPEATED_STORES, 56, 56),
        ([op("ldx"), op("ldy"), op("ldx", address=64)], M1, Argument.REPEATED_LOADS, 14, 14),
        # All but the last 12 must issue before the next call begins: a load, 13 round trips and an extract.
        (
            [op("ldx"), *(one for z in range(20) for one in squaring(z))],
            M1,
            Argument.START_UP,
            7 + 13 * 26 + 10 + 1,
            356,
        ),
        # Eight products, the latency of the last, 64 stores, and the wait to overwrite the last row.
        (WIDE_TILE, M1, Argument.ROOM, 28 + 10 + 63 + 5, 106),
        # Each half takes 32 loads, the latency of the last and 32 extracts, while the other half does the same.
        (transposition(0) + transposition(1, at=2048), ROOMY, Argument.ROOM, 31 + 6 + 31, 68),
        # The loads cannot pair with the extracts, which need them, nor with the products.
        (beside_a_sum(1), M3, Argument.DUAL_ISSUE, 24 + 31 + 64, 119),
        (
            [*products(1, drop_z=1), *(transposition(1) + products(1)) * 20],
            M3.with_values(row_beside_outer=1),
            Argument.SHARED_HALF,
            20 * 68,
            20 * 68,
        ),
        (
            products(1, drop_z=1) + beside_a_sum(20) + products(1),
            M3,
            Argument.SHARED_HALF_DUAL_ISSUE,
            8 + 20 * 119,
            2388,
        ),
    ],
    ids=lambda value: value.name if isinstance(value, Argument) else "",
)
def test_each_argument_gives_a_bound_that_some_code_attains(instructions, model, argument, bound, cycles):
    trace = Trace.of(instructions)
    found = lower_bound(trace, model)
    assert (found.argument, found.cycles, simulate(trace, model)) == (argument, bound, cycles)
    assert port_bound(trace, model) == max(found.by_argument[Argument.PORT], found.recurrence)


def test_a_tile_that_leaves_half_of_z_free_is_not_called_optimal():
    one_half, both = Trace.of(transposition(0) * 2), Trace.of(transposition(0) + transposition(1))
    assert lower_bound(one_half, M1).cycles == simulate(both, M1) < simulate(one_half, M1)


def test_an_empty_trace_has_a_bound_of_nothing():
    assert lower_bound(Trace([], []), M3).cycles == port_bound(Trace([], []), M3) == 0
