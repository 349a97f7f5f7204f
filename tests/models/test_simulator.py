"""The simulator on traces whose cycles follow from the parameters, and its invariants on random ones."""

import shutil
import subprocess
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from amxgen.isa import Trace
from amxgen.models import M1, M3, Cause, Port, in_order_cycles, lower_bound, occupancy, simulate, spread, timeline
from amxgen.models.core import SOURCES
from amxgen.models.timing import latency
from random_traces import INSTRUCTIONS, op

WIDE = M1.with_values(window=128, dispatch_width=4)


def cycles(model, *instructions):
    return simulate(Trace.of(instructions), model)


def row(z, register=0, **fields):
    return op("extrh", z=z, offset=64 * register, lane_type=2, **fields)


LOOP = Trace.of([row(0), op("extrv", lane_type=2), op("mac16")])


@pytest.mark.parametrize("model", [M1, M3], ids=lambda model: model.name)
def test_the_published_single_instruction_figures(model):
    product, byte_product = (lambda z: op("mac16", z=z)), (lambda z: op("mac16", z=z, x_bytes=1, y_bytes=1))
    assert cycles(model, product(0)) == cycles(model, product(0), product(1)) / 2 == 4
    assert cycles(model, byte_product(0)) == cycles(model, byte_product(0), byte_product(1)) == 4
    assert cycles(model, op("mac16_vector")) == cycles(model, *(op("mac16_vector", z=z) for z in range(4))) == 4
    assert cycles(model, op("stx")) == 28
    assert cycles(model, op("ldx"), op("ldy"), product(0)) == 4
    assert simulate(LOOP, model) == {"m1": 27, "m3": 23}[model.name]


def test_only_the_m3_extracts_rows_beside_vector_operations():
    mixed = [one for z in range(4) for one in (row(8 + z, 1), op("mac16_vector", z=z))]
    assert (cycles(M1, *mixed), cycles(M3, *mixed)) == (8, 4)
    assert occupancy(op("mac16"), M3) == ((Port.Z, Port.ROW), 4)
    assert occupancy(op("ldx_x4", address=256), M3) == ((Port.MEMORY,), 8)


def test_reloading_a_register_is_free_only_if_it_is_renamed():
    trace = Trace.of([op("ldx"), op("mac16")])
    assert simulate(trace, M1) == 4
    assert simulate(trace, M1.with_values(renamed=0)) == M1["load_latency"]
    assert in_order_cycles(trace, M1) == M1["load_latency"] + 1


def test_a_masked_extract_waits_for_the_register_it_merges_with():
    masked = Trace.of([row(0, enable_mode=2, enable=3)])
    assert (cycles(M1, row(0)), simulate(masked, M1)) == (1, M1["extract_latency"])
    assert lower_bound(masked, M1).recurrence == 0


def test_z_is_not_renamed():
    model = WIDE.with_values(overwrite_latency=7)
    assert cycles(model, op("ldz"), row(0)) == model["z_load_latency"] + 7


@pytest.mark.parametrize(("address", "waits", "is_data"), [(66, 1, 1), (4, 1, 1), (2, 1, 0), (130, 1, 0), (0, 0, 0)])
def test_a_load_waits_for_a_store_to_its_line(address, waits, is_data):
    load, store = op("ldx", address=address), op("stx", address=66)
    chain = latency(load, store, WIDE) + latency(store, load, WIDE)
    assert chain == WIDE["load_latency"] + WIDE["forward_latency"]
    assert cycles(WIDE, load, store) == (chain if waits else WIDE["repeated_store_latency"])
    assert lower_bound(Trace.of([load, store]), WIDE).recurrence == chain * is_data


def test_stores_to_one_line_are_spaced():
    model = WIDE.with_values(overlapping_store_latency=9, repeated_store_latency=1)
    first, overlapping, apart = (op("stx", address=address) for address in (0, 16, 64))
    assert cycles(model, first, overlapping) == 2 * latency(first, overlapping, model) == 18
    assert cycles(model, first, apart) == 2


def test_a_store_waits_for_an_earlier_load_of_its_line():
    model = WIDE.with_values(forward_latency=50, repeated_store_latency=1)
    assert cycles(model, op("ldx"), op("sty")) == 50 + model["load_cycles"]


def test_a_short_window_exposes_latency():
    chains = [one for z in range(32) for one in (row(z), op("mac16_vector", z=32 + z))]
    assert cycles(WIDE, *chains) == 64
    assert cycles(WIDE.with_values(window=4), *chains) > 100


def test_the_timeline_and_critical_chain_of_the_latency_loop():
    line = timeline(LOOP, M1)
    extract = M1["extract_latency"]
    assert line.issues.tolist() == [0, 1, 1 + extract]
    assert [(event.cause, event.culprit) for event in line] == [(Cause.OPERAND, 2), (Cause.PORT, 0), (Cause.OPERAND, 1)]
    assert (line[1].finish, line[2].ports, line[2].busy) == (1 + extract, (Port.Z,), 4)
    assert [link.instruction for link in line.critical_chain] == [0, 1, 2]
    assert line.cycles_by_reason == {"operand latency": 26, "z port": 1}
    assert lower_bound(LOOP, M1) == ({"z": 6, "dispatch": 3}, 26)


def test_bottlenecks():
    def bottleneck(*instructions):
        return timeline(Trace.of(instructions), M1).bottleneck

    assert bottleneck(op("mac16"), op("ldx")) == "z port"
    assert bottleneck(op("ldx"), op("ldy")) == "memory port"
    assert bottleneck(op("ldx"), row(0, 1), row(1, 2), row(2, 3)) == "dispatch"
    assert bottleneck(op("stx")) == "repeated store"
    assert bottleneck() == "none"


def test_the_spread_shows_what_hangs_on_a_guess():
    assert spread(Trace.of([op("mac16")]), M1) == (4, 4)
    low, high = spread(Trace.of(op("stx", address=16 * step) for step in range(64)), M1)
    assert high > 10 * low


@settings(max_examples=150)
@given(st.lists(INSTRUCTIONS, min_size=1, max_size=40), st.sampled_from([M1, M3, M3.pessimistic, M3.optimistic]))
def test_random_traces_keep_the_invariants(instructions, model):
    trace = Trace.of(instructions)
    line, bound = timeline(trace, model), lower_bound(trace, model).cycles
    assert line.cycles == simulate(trace, model)
    assert min(line.cycles, in_order_cycles(trace, model)) >= 0.99 * bound
    assert simulate(trace + trace, model) == pytest.approx(2 * line.cycles, rel=0.02)
    assert sum(link.cycles for link in line.critical_chain) == pytest.approx(line.cycles)
    held = [(port, event.issue + cycle) for event in line for port in event.ports for cycle in range(event.busy)]
    assert len(set(held)) == len(held)


@pytest.mark.skipif(not shutil.which("cc"), reason="the address sanitizer needs a system C compiler")
def test_the_core_under_the_sanitizers(tmp_path):
    flags = [
        "-std=c11",
        "-O1",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fsanitize=address,undefined",
        "-fno-sanitize-recover=all",
    ]
    sources = [*SOURCES, Path(__file__).with_name("stress.c")]
    subprocess.run(["cc", *flags, "-I", SOURCES[0].parent, *sources, "-o", tmp_path / "stress"], check=True)
    assert subprocess.run([tmp_path / "stress"], check=False).returncode == 0
