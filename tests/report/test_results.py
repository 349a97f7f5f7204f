"""The committed catalogue against its criteria, and the docs against its records. All figures are modelled."""

from dataclasses import replace

import catalogue as benchmark
import pytest
from targets import FLOATING, FRODO_SIZES, MODULAR, SAMPLERS, TARGETS, shortfalls

from amxgen import api
from amxgen.models.device.runs import Runs


@pytest.fixture(scope="module")
def found():
    return benchmark.read_catalogue(benchmark.ROOT / "generated", Runs())


@pytest.fixture(scope="module")
def records(found):
    return {(one.kernel, one.soc): one.record for one in found}


def test_every_target_is_a_kernel_of_the_catalogue():
    assert {*TARGETS, *MODULAR, *FLOATING, *SAMPLERS} <= {one.name for one in api.kernels()}


def test_every_kernel_is_done_but_for_the_known_misses(found, records):
    missed = {(one.kernel, one.soc, criterion) for one in found for criterion, _ in shortfalls(one, records)}
    explained = {("frodo_sa4_640", "m1", "paper"), *(("frodo_sa4_640", soc, "pessimistic") for soc in ("m1", "m3"))}
    explained |= {(f"frodo_sa_{n}", "m3", "pessimistic") for n in FRODO_SIZES}
    assert missed == explained


@pytest.mark.parametrize(
    ("kernel", "figures", "criterion"),
    [
        ("ntru_mul_509", {"cost": 2702, "cycles": 1351}, "ceiling"),
        ("ntru_mul_509", {"work": 1000, "cost": 1000, "cycles": 1081}, "cost"),
        ("ntru_mul_509", {"cycles": 3000}, "paper"),
        ("ntru_mul_509", {"core_cycles": 9000}, "pessimistic"),
        ("ntru_mul_509_paper", {"code_bytes": 24 * 1024 + 4}, "size"),
        ("sntrup_mul_761", {"work": 3851}, "ceiling"),
        ("gemm_f32_64", {"work": 1851}, "ceiling"),
        ("gemm_f16_128", {"cycles": 6000}, "gap"),
        ("frodo_sample_640", {"cycles": 1400}, "paper"),
        ("frodo_sa_rows_640", {"work": 12_000}, "strips"),
    ],
)
def test_each_criterion_can_fail(found, records, kernel, figures, criterion):
    standing = next(one for one in found if (one.kernel, one.soc) == (kernel, "m1"))
    record = standing.record.model_copy(update={"figures": standing.record.figures.model_copy(update=figures)})
    assert criterion in dict(shortfalls(replace(standing, record=record), records))


def test_the_docs_match_the_records(found):
    stale = [path.name for path, text in benchmark.documents(found).items() if path.read_text() != text()]
    assert stale == [], "run `python benchmarks/catalogue.py --write`"


@pytest.mark.parametrize("text", [lambda found: benchmark.page_tables(found)["comparison"], benchmark.details])
def test_a_results_file_adds_a_measured_column(found, results_file, text):
    first, *others = found
    runs = Runs([results_file(first.record)])
    assert "12,345 on" not in text(found)
    assert "12,345 on Apple M1" in text([replace(first, measured=runs.of(first.record)), *others])


def test_the_page_lists_a_kernel_that_is_slower_than_the_published_code(found):
    first, *others = found
    figures = first.record.figures.model_copy(update={"cycles": 2 * first.paper_cycles})
    slow = replace(first, record=first.record.model_copy(update={"figures": figures}))
    assert f"`{first.kernel}`" not in benchmark.page_tables(found)["slower"]
    assert f"| `{first.kernel}` | M1 | 0.50× |" in benchmark.page_tables([slow, *others])["slower"]


def test_the_page_has_every_kernel_but_the_baselines(found):
    page = "".join(benchmark.page_tables(found).values())
    kernels = {one.kernel for one in found if not one.is_baseline}
    assert [one for one in kernels if f"`{one}`" not in page and f"`{one.rpartition('_')[0]}_N`" not in page] == []
