"""The annealer's timing.c implements the simulator's machine a second time. Both must give the same cycles."""

import ctypes
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amxgen import native
from amxgen.codegen.aliasing import Span
from amxgen.codegen.schedule.costs import costs_of
from amxgen.codegen.solve.anneal import stretch
from amxgen.ir.affine import Affine
from amxgen.isa import Trace
from amxgen.models import M1, M3, MEANINGS, core
from building import WARNINGS
from random_traces import INSTRUCTIONS, op

NODES = stretch.MOST_NODES
TIMELINE = np.dtype([("node", "i2", NODES), ("entry", "i4", NODES), ("issue", "i4", NODES)])
LENGTH = 400  # within the simulator's horizon, which the annealer lacks


@st.composite
def models(draw):
    """Every parameter may take any value that a model file could give it."""
    names = sorted(draw(st.sets(st.sampled_from(list(MEANINGS)))))
    values = {name: draw(st.integers(MEANINGS[name].least, MEANINGS[name].most)) for name in names}
    return draw(st.sampled_from([M1, M3, M3.pessimistic, M3.optimistic])).with_values(**values)


@pytest.fixture(scope="module")
def simulator():
    # The build's cache follows quoted includes, so a change to simulator.c is seen.
    library = native.load_library("cold_start", [Path(__file__).with_name("cold_start.c"), core.SOURCES[1]], WARNINGS)
    library.cold_start.restype = ctypes.c_double
    return library


def simulated(simulator, trace, model):
    events, edges = np.zeros(len(trace), core.EVENT), np.zeros((len(trace) ** 2, 3), np.int32)
    with patch.object(core, "_library", lambda: simulator):
        count = core._call("cold_start", trace, model, events.ctypes, edges.ctypes)
    return events, edges[: int(count)]


def annealers(trace, model, edges):
    costs, blank = costs_of(model), np.zeros(1, TIMELINE)
    blank["node"] = np.arange(NODES)
    timed = [
        costs.of(one._replace(operand=one.operand - address), Span("memory", Affine(address)))
        for one, address in zip(trace, trace.addresses.tolist(), strict=True)
    ]
    timing, timeline = stretch.timing_of(timed, edges, costs, 1), blank.copy()
    stretch._library().retime(ctypes.byref(timing), blank.ctypes, timeline.ctypes, 0, NODES)
    return timeline[0]


def assert_same_cycles(simulator, instructions, model, other_model):
    trace = Trace.of((instructions * LENGTH)[:LENGTH])
    events, edges = simulated(simulator, trace, model)
    timeline = annealers(trace, other_model, edges)
    # Once the last has entered, the simulator goes on to the next call and the annealer has nothing more.
    end = events["entry"][-1]
    assert timeline["entry"][:LENGTH].tolist() == events["entry"].tolist()
    assert np.minimum(timeline["issue"][:LENGTH], end).tolist() == np.minimum(events["issue"], end).tolist()


@settings(max_examples=300)
@given(st.lists(INSTRUCTIONS, min_size=1, max_size=60), models())
def test_both_give_the_same_cycles(simulator, instructions, model):
    assert_same_cycles(simulator, instructions, model, model)


def test_machines_that_differ_are_told_apart(simulator):
    with pytest.raises(AssertionError):
        assert_same_cycles(simulator, [op("mac16"), op("ldx")], M1, M1.with_values(window=M1["window"] - 1))
