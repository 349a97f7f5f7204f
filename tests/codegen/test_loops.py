"""Pipelined and unrolled loops are right for every trip count, and are used where they save cycles."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amxgen.codegen.aliasing import Span, SpanMap
from amxgen.codegen.compile import Plan
from amxgen.codegen.plans import Effort, Planner
from amxgen.codegen.prepare.unroll import Unrolling
from amxgen.codegen.schedule.costs import costs_of
from amxgen.codegen.schedule.pipelining import modulo_schedule
from amxgen.codegen.solve.check import same_effect
from amxgen.codegen.solve.places import places
from amxgen.codegen.tree import Loop
from amxgen.dsl import Sizes, kernel, outer
from amxgen.ir.affine import Affine, Index
from amxgen.models import M1, M3
from building import self_tested


@kernel(n=Sizes((), range(1, 300)))
def squares(k, n):
    out, a = k.output("out", n, 32), k.input("a", n, 32)
    k.spec(lambda a: (a * a + 1) ** 2)
    for i in k.loop(n):
        value = a[i] * a[i] + 1
        out[i] = value * value


@kernel(n=Sizes((), range(1, 300)))
def running_sum(k, n):
    """Each trip reads what the one before stored."""
    sums = k.inout("sums", n + 1, 32)
    k.spec(lambda sums: sums.cumsum(axis=0))
    for i in k.loop(n):
        sums[i + 1] = sums[i + 1] + sums[i]


@pytest.mark.parametrize("family", [squares, running_sum], ids=["independent", "carried"])
@pytest.mark.parametrize("body", [0, 16])
def test_pipelining_is_right_for_every_trip_count(family, body):
    for trips in range(1, 20):
        planner = Planner(family(n=trips).trace(), M1)
        plain, piped = (planner.build(Plan(Unrolling(0, body), pipeline=on)).program for on in (False, True))
        assert same_effect(plain, piped, M1.generation), trips


@pytest.mark.parametrize("trips", [1, 2, 3, 41])
def test_pipelined_machine_code_steps_its_addresses(trips):
    record = self_tested(squares(n=trips).trace(), Plan(Unrolling(0, 16), pipeline=True, reorder=True), M3)
    assert record.figures.work == 6 * trips


def test_pipelining_overlaps_trips_and_gains_cycles():
    planner = Planner(squares(n=256).trace(), M1)
    plain, piped = (planner.build(Plan(Unrolling(0, 32), pipeline=on)) for on in (False, True))
    loop = next(place for place in places(plain.program.code) if place.index)
    assert max(staged.stage for staged in modulo_schedule(loop.index, loop.run, costs_of(M1))) > 0
    assert piped.cycles < plain.cycles


def test_the_search_unrolls_where_that_pays_and_keeps_a_loop_where_it_does_not():
    planner = Planner(squares(n=256).trace(), M1)
    assert planner.search(Effort.NORMAL).cycles < 0.6 * planner.build(Plan()).cycles

    @kernel
    def product(k):
        out, a = k.output("out", 32), k.input("a", 512, 32)
        k.spec(lambda a: a[:, 0] @ a)
        tile = k.tile()
        for i in k.loop(512):
            tile += outer(a[i], a[i])
        out[:] = tile[0]

    program = Planner(product().trace(), M1).search(Effort.NORMAL).program
    assert any(isinstance(node, Loop) for node in program.code)
    assert len(program) < 200


def test_a_mask_that_no_instruction_can_follow_unrolls_its_loop():
    @kernel
    def triangle(k):
        out, a = k.output("out", 33, 32), k.input("a", 32)
        k.spec(lambda a: np.tri(33, 32, -1, dtype=int) * a)
        for i in k.loop(33):
            out[i] = a.first(i)

    assert not any(isinstance(node, Loop) for node in self_tested(triangle().trace(), Plan(), M1).program.code)


INDICES = (Index(0, 3), Index(1, 4))
spans = st.builds(
    lambda start, steps, size: Span(
        "a", sum((Affine.of(i) * s for i, s in zip(INDICES, steps, strict=True)), Affine(start)), size
    ),
    st.integers(0, 700),
    st.tuples(*[st.sampled_from([0, 0, 64, -64, 128, 200])] * 2),
    st.sampled_from([64, 128, 256]),
)


@settings(max_examples=300)
@given(spans, spans)
def test_no_overlap_of_two_accesses_is_missed(one, other):
    trips = [dict(zip(INDICES, values, strict=True)) for values in np.ndindex(3, 4)]
    touch = any(-one.size < one.start.at(trip) - other.start.at(trip) < other.size for trip in trips)
    known = SpanMap()
    known.setdefault(one, "found")
    assert bool(known.overlapping(other)) == one.overlaps(other) >= touch
