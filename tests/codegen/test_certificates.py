"""The certificates of kernels and their loops, and the records that hold them. All cycles are modelled."""

import json
from pathlib import Path

import pytest

from amxgen.codegen.certificates import certificate_of, innermost_loops, loop_figures
from amxgen.codegen.compile import Plan
from amxgen.codegen.endless_trace import endless_trace
from amxgen.codegen.outputs import SHIPPED
from amxgen.codegen.plans import Planner
from amxgen.codegen.program import Instr
from amxgen.codegen.record import read_record
from amxgen.codegen.tree import Loop
from amxgen.dsl import kernel, outer
from amxgen.ir.affine import Affine, Index
from amxgen.ir.storage import Source
from amxgen.models import BY_SOC, M1, M3, Argument
from building import record_of
from lines import line_of
from random_kernels import random_kernel, random_plan
from random_traces import op

TRIP = Index(0, 3)


@kernel
def products(k):
    out, a, b = k.output("out", 4, 32, 32), k.input("a", 4, 200, 32), k.input("b", 200, 32)
    k.spec(lambda a, b: a.transpose(0, 2, 1) @ b)
    for n in k.loop(4):
        sums = k.tile()
        for i in k.loop(200):
            sums += outer(a[n, i], b[i])
        for r in k.loop(32):
            out[n, r] = sums[r]


def loop_of(*accesses):
    """Three trips of loads and stores of X0, each given as its form, its offset and its step."""

    def instr(form, offset, step):
        opcode, operand = op(form, address=offset)
        return Instr(opcode, Affine(operand, ((TRIP, step),) if step else ()), "a", Source("a.py", 1))

    return Loop(TRIP, (tuple(instr(*one) for one in accesses),))


@pytest.mark.parametrize(
    ("accesses", "cycles", "argument"),
    [
        pytest.param([("stx", 0, 64)], 1, Argument.PORT, id="no wait for an earlier lap"),
        pytest.param([("ldx", 128, -64)], 1, Argument.PORT, id="downwards"),
        pytest.param([("ldx", 0, 64), ("stx", 256, 64)], 1, Argument.PORT, id="no wait for a store out of reach"),
        pytest.param([("ldx", 0, 64), ("stx", 64, 64)], 46 + 7, Argument.RECURRENCE, id="a chain through memory"),
        pytest.param([("ldx", 0, 0), ("ldy", 64, 64)], 7, Argument.REPEATED_LOADS, id="one address on every trip"),
        pytest.param([("ldx", 0, 32)], 1.5, Argument.PORT, id="every other load split"),
    ],
)
def test_a_short_loop_is_timed_as_if_it_went_on(accesses, cycles, argument):
    figures = loop_figures(loop_of(*accesses), M1)
    assert (*figures, figures.optimal) == (cycles, cycles, argument, True)
    assert len(endless_trace(loop_of(*accesses))[0]) > 512


@pytest.mark.parametrize("seed", range(12))
def test_no_loop_of_a_random_kernel_beats_its_bound(seed):
    model = (M1, M3, M3.pessimistic, M1.in_order)[seed % 4]
    for loop, _ in innermost_loops(Planner(random_kernel(seed), model).build(random_plan(seed)).program.code):
        figures = loop_figures(loop, model)
        assert 0 < figures.bound <= figures.cycles + 1e-9


@pytest.mark.parametrize(
    ("name", "soc", "argument"),
    [("mlkem_ntt32", "m1", "room in Z"), ("mlkem_ntt32", "m3", "room in Z"), ("frodo_as_rows_640", "m3", "dual issue")],
)
def test_the_room_in_z_proves_shipped_loops_optimal(name, soc, argument):
    certificate = certificate_of(read_record(SHIPPED / soc / f"{name}.schedule.json"), BY_SOC[soc])
    assert any(loop.optimal and loop.argument == argument for loop in certificate.loops)
    assert certificate.kernel.gap < 0.1


def test_a_new_record_holds_its_certificate(tmp_path):
    record = record_of(products().trace(), Plan(), M1)
    (tmp_path / "new.json").write_text(record.text())
    assert (record.version, record.search.anneal, read_record(tmp_path / "new.json")) == (7, True, record)
    assert record.certificate == certificate_of(record, M1)
    whole, (sums, stores) = record.certificate.kernel, record.certificate.loops
    assert (round(whole.cycles, 1), round(whole.bound, 1)) == (record.figures.cycles, record.figures.lower_bound)
    assert (sums.runs, sums.instructions, sums.cycles, sums.bound, sums.optimal) == (4, 3, 4, 4, True)
    assert sums.source == f"{Path(__file__).name}:{line_of(Path(__file__), 'sums += outer')}"
    assert (stores.trips, stores.fixed) == (32, ["the instructions and their addresses"])


def test_an_older_record_is_written_and_digested_without_the_new_keys():
    record = record_of(products().trace(), Plan(), M1)
    older = record.model_copy(update={"version": 5, "certificate": None})
    document = json.loads(older.text())
    assert "certificate" not in document
    assert "anneal" not in document["search"]
    unannealed = record.search.model_copy(update={"anneal": False})
    assert older.model_copy(update={"search": unannealed}).content_digest() == older.content_digest()
    assert record.model_copy(update={"search": unannealed}).content_digest() != record.content_digest()
