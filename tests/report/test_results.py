"""The committed catalogue against its criteria, and the docs against its records. All figures are modelled."""

from dataclasses import replace

import catalogue as benchmark
import pytest
from targets import SAMPLERS, TARGETS, shortfalls

from amxgen import api
from amxgen.workflows.measured import Runs


@pytest.fixture(scope="module")
def found():
    return benchmark.read_catalogue(benchmark.ROOT / "generated", Runs())


@pytest.fixture(scope="module")
def records(found):
    return {(one.kernel, one.soc): one.record for one in found}


def test_every_target_is_a_kernel_of_the_catalogue():
    assert {*TARGETS, *SAMPLERS} <= {one.name for one in api.kernels()}


def test_every_kernel_is_done_but_for_the_misses_that_the_docs_explain(found, records):
    above = "its modelled cycles are {}% above the published algorithm's"
    assert [(one.kernel, one.soc, text) for one in found for text in shortfalls(one, records)] == [
        ("frodo_sa4_640", "m1", above.format(2.3)),
        ("frodo_sa4_640", "m1", above.format(3.6) + " at the pessimistic end"),
        ("frodo_sa4_640", "m3", above.format(2.3)),
        ("frodo_sa4_640", "m3", above.format(3.3) + " at the pessimistic end"),
        ("frodo_sa4_976", "m1", above.format(2.9) + " at the pessimistic end"),
    ]


@pytest.mark.parametrize(
    ("kernel", "figures", "message"),
    [
        ("ntru_mul_509", {"cost": 1351, "cycles": 1351}, "above the ceiling of 1,350"),
        ("ntru_mul_509", {"cost": 1000, "cycles": 1081}, "8.1% above its cost"),
        ("ntru_mul_509", {"cycles": 3000}, "above the published algorithm's"),
        ("ntru_mul_509", {"core_cycles": 9000}, "at the pessimistic end"),
        ("ntru_mul_509_paper", {"code_bytes": 24 * 1024 + 4}, "bytes of code"),
        ("frodo_sample_640", {"cycles": 1400}, "above the published algorithm's"),
        ("frodo_sa_rows_640", {"cost": 14_000}, "more than the whole one"),
    ],
)
def test_each_criterion_can_fail(found, records, kernel, figures, message):
    standing = next(one for one in found if (one.kernel, one.soc) == (kernel, "m1"))
    record = standing.record.model_copy(update={"figures": standing.record.figures.model_copy(update=figures)})
    assert any(message in text for text in shortfalls(replace(standing, record=record), records))


def test_the_docs_match_the_records(found):
    stale = [path.name for path, text in benchmark.documents(found).items() if path.read_text() != text()]
    assert stale == [], "run `python benchmarks/catalogue.py --write`"


def test_a_results_file_adds_a_measured_column(found, results_file):
    first, *others = found
    runs = Runs([results_file(first.record)])
    assert "scheduled, measured" not in benchmark.tables(found)
    assert "| 12,345 on Apple M1 |" in benchmark.tables([replace(first, measured=runs.of(first.record)), *others])
