import pytest
from browser import ENGINES, browser, installed

from amxgen import api
from amxgen.codegen.outputs import SHIPPED
from amxgen.report.page import as_html
from amxgen.workflows.compare import compare_all, options_for
from amxgen.workflows.standings import standings
from amxgen.workflows.subjects import find_subjects
from reading import Reader

EVERY_ENGINE = [pytest.param(one, marks=[pytest.mark.browsers] * (one != "chromium")) for one in ENGINES]


@pytest.fixture(scope="session", params=EVERY_ENGINE)
def tab(request):
    """On a high-density screen, like a Mac's."""
    if not installed(request.param):
        pytest.skip(f"{request.param} or its driver is not on PATH")
    with browser(request.param, density=2) as opened:
        yield opened


@pytest.fixture
def reader(tab):
    yield Reader(tab)
    assert tab.errors == []


@pytest.fixture(scope="session")
def own_page(original, tmp_path_factory):
    path = tmp_path_factory.mktemp("page") / "la page é.html"
    api.compare(original / "gram.py", original / "generated", html=path, audit=True)
    return path


@pytest.fixture(scope="session")
def catalogue(tmp_path_factory):
    options, path = options_for(SHIPPED, None, (), ()), tmp_path_factory.mktemp("page") / "all.html"
    subjects = find_subjects(["frodo_sample_640", "frodo_as_rows_640", "ntru_mul_509", "gemm_f16_128"], SHIPPED)
    table = standings(subjects, options.models, SHIPPED, options.runs)
    path.write_text(as_html(compare_all(subjects, options, jobs=1), table), encoding="utf-8")
    return path
