"""Stalls, folds and live registers, on programs small enough to work out on paper."""

import numpy as np
import pytest

from amxgen.codegen.outputs import SHIPPED, outputs_of
from amxgen.codegen.program import Instr, X, Z
from amxgen.codegen.tree import Loop
from amxgen.ir.affine import Affine, Index
from amxgen.ir.storage import Source
from amxgen.isa import FORMS, Builder
from amxgen.models import M1, M3, Port, lower_bound
from amxgen.report.page import folds
from amxgen.report.page.call import call_of
from amxgen.report.page.folds import folds_of, in_reach
from amxgen.report.page.registers import lives_of
from amxgen.report.page.stalls import by_cause, stalls_of


def run_of(build):
    """Each instruction has a source line of its own."""
    builder = Builder()
    build(builder)
    lines = enumerate(builder.trace(), 1)
    return tuple(Instr(opcode, Affine(operand), None, Source("k.py", line)) for line, (opcode, operand) in lines)


def looped(run, trips):
    return (Loop(Index(0, trips), (run,)),)


def shipped(kernel):
    outputs = outputs_of(kernel, SHIPPED)
    return [call_of(one.record().program.code, {"m1": M1, "m3": M3}[one.soc]) for one in outputs]


PRODUCTS = run_of(lambda b: (b.mac16(0), b.mac16(1)))
ROUND_TRIP = run_of(lambda b: (b.extrh(0, 0), b.mac16(0)))


@pytest.mark.parametrize("model", [M1, M3])
def test_stalls_and_work_add_up_to_the_call(model):
    call = call_of(looped(ROUND_TRIP, 50), model)
    load = lower_bound(call.trace, model).port_loads[call.busiest.value]
    assert by_cause(stalls_of(call)) == {"operand latency": call.cycles - load}
    assert call.repeats_exactly and (call.starts >= call.stalls).all()


def test_stalls_are_grouped_by_who_waits_for_whom_worst_first():
    product, extract = stalls_of(call_of(looped(ROUND_TRIP, 50), M1))
    assert (product.waiter, product.culprit) == (("mac16", "k.py:2"), ("extrh", "k.py:1"))
    assert (product.times, product.cycles) == (50, 50 * (M1["extract_latency"] - 1))
    assert (extract.waiter, extract.culprit) == (product.culprit, product.waiter)


def test_a_wait_for_a_port_names_the_instruction_that_holds_it():
    run = run_of(lambda b: (*(b.emit(FORMS["ldz"], register=2 * n + 1, address=64 * n) for n in range(3)), b.mac16(0)))
    slow = M3.with_values(window=1)
    call = call_of(
        looped((*run, *run_of(lambda b: [b.emit(FORMS["mac16_vector"], z=z) for z in range(9, 17, 2)])), 9), slow
    )
    assert call.busiest is Port.Z
    [worst] = [one for one in stalls_of(call) if one.waiter.place == "k.py:4" and one.cause == "row port"]
    holder = call.culprits[worst.example]
    assert worst.culprit == ("ldz", "k.py:3")
    assert call.starts[holder] + call.busy[holder] == call.starts[worst.example]


def test_a_full_queue_is_traced_to_what_fills_it():
    [stall] = stalls_of(call_of((run_of(lambda b: (b.ldx(0, 64), b.stx(0, 0))),), M1))
    assert (stall.cause, stall.root) == ("full store queue", ("repeated store", ("stx", "k.py:2")))


def test_only_a_stall_that_recurs_in_an_optimal_loop_counts_as_settled():
    [loop] = code = looped(ROUND_TRIP, 50)
    assert [one.settled for one in stalls_of(call_of(code, M1), [loop])] == [True, True]
    assert not any(one.settled for one in stalls_of(call_of(code, M1)))
    [loop] = looped(PRODUCTS, 50)
    on_the_way_in = stalls_of(call_of((ROUND_TRIP[:1], loop), M1), [loop])
    assert on_the_way_in and not any(one.settled for one in on_the_way_in)


def test_a_slow_core_is_a_stall_of_its_own():
    call = call_of(looped(PRODUCTS, 10), M1, core_cycles=100)
    assert (call.period, call.cycles, by_cause(stalls_of(call))) == (80, 100, {"the core": 20})


def test_a_load_is_longer_on_the_trips_that_split_a_line():
    [load] = run_of(lambda b: b.ldx(0, 0))
    stepping = Instr(load.opcode, Affine(0, ((Index(0, 4), 32),)), "a", load.at)
    assert call_of(looped((stepping,), 4), M1).busy.tolist() == [1, 2, 1, 2]


def test_floating_point_products_are_short_and_vector_operations_share_cycles():
    call = call_of(looped(run_of(lambda b: [b.emit(FORMS["fma32"], z=z) for z in range(4)]), 10), M1)
    assert ({*call.busy}, {*call.stalls}, {*call.halves}) == ({1}, {0}, {0})
    call = call_of((run_of(lambda b: [b.emit(FORMS["fma32_vector"], z=z) for z in range(32)]),), M1)
    assert (call.period, stalls_of(call), call.halves.tolist()) == (16, [], [1, 2] * 16)


def test_a_long_loop_folds_and_a_short_one_does_not():
    long, short = (call_of(looped(PRODUCTS, trips), M1) for trips in (100, 4))
    [fold] = folds_of([long])
    [part] = fold.parts
    assert (part.trips, fold.opens) == (100, True)
    assert 0 < part.start < 32 and 800 - 32 < part.stop < 800
    assert folds_of([short]) == folds_of([long, short]) == []


@pytest.mark.parametrize("kernel", ["frodo_sample_640", "frodo_sa4_rows_976", "gemm_f16_128", "mldsa_ct0_65"])
def test_folds_leave_room_for_their_share_on_every_soc_and_cut_no_stall(kernel):
    calls = shipped(kernel)
    found = folds_of(calls)
    assert found
    for side, call in enumerate(calls):
        parts = [fold.parts[side] for fold in found]
        assert all(
            part.stop - part.start > fold.saved * call.cycles > 0 for part, fold in zip(parts, found, strict=True)
        )
        edges = np.array([part[:2] for part in parts]).ravel()
        assert (np.diff(edges) >= 0).all()
        assert not ((call.starts - call.stalls < edges[:, None]) & (edges[:, None] < call.starts)).any()
        assert call.repeats_exactly


def test_the_longest_folds_of_a_very_long_call_stay_shut(monkeypatch):
    monkeypatch.setattr(folds, "MOST_EVENTS", 5_000)
    call = call_of((Loop(Index(0, 40), (Loop(Index(1, 300), (PRODUCTS,)),)),), M1)
    found = folds_of([call])
    assert [(fold.parts[0].trips, fold.opens) for fold in found] == [(300, True), (40, False), (300, True)]
    assert 1_000 < in_reach(found, 0, call)[call.starts].sum() < 5_000


def test_a_register_lives_from_its_write_to_its_last_use():
    code = (run_of(lambda b: (b.ldx(0, 0), b.ldx(1, 64), b.mac16(0, drop_z=1), b.mac16(0), b.ldx(0, 128))),)
    lives = lives_of(call := call_of(code, M1))
    assert lives.writers[lives.registers == X].tolist() == [0, 4]
    assert lives.lengths[0] == call.issues[3] + 4 - call.issues[0]
    assert set(lives.registers[lives.writers == 2]) == set(range(Z, Z + 64, 2))
    assert lives.peak == {"x": 2, "y": 0, "z": 32}
