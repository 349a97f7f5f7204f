"""Tests `amxgen selftest` on a user's own kernel, generated here."""

import json
import shutil

import pytest

from amxgen.codegen.plans import Effort
from amxgen.errors import InputError
from amxgen.models import M1, M3
from amxgen.workflows.catalogue import find_kernels
from amxgen.workflows.generate import Request, generate
from amxgen.workflows.selftest import check_outputs
from lines import line_of

SOURCE = """\
from amxgen.dsl import kernel


@kernel
def add(k):
    out, a, b = k.output("out", 32), k.input("a", 32), k.input("b", 32)
    k.spec(lambda a, b: a + b)
    out[0:32] = a[0:32] + b[0:32]
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    (folder / "add.py").write_text(SOURCE)
    generate(find_kernels([str(folder / "add.py")]), [M1, M3], folder / "generated", Request(Effort.QUICK), jobs=1)
    return folder


@pytest.fixture(autouse=True)
def project(original, tmp_path):
    return shutil.copytree(original, tmp_path, dirs_exist_ok=True)


def test_each_soc_runs_on_every_generation_that_it_claims(amxgen, project):
    result = amxgen("selftest", "add.py", "--json", "--jobs", 1)
    report = json.loads(result.stdout)
    assert (result.returncode, report["passed"]) == (0, True)
    assert [one["soc"] for one in report["kernels"]] == ["m1", "m3"]
    for one in report["kernels"]:
        record = json.loads((project / "generated" / one["soc"] / "add.schedule.json").read_text())
        assert sorted(one["generations"]) == record["valid_on"]


def test_a_wrong_result_and_a_fault_are_told_apart(amxgen, project):
    (project / "add.py").write_text(SOURCE.replace("a + b)", "a - b)"))
    assembly = project / "generated/m3/add.S"
    assembly.write_text("".join(line for line in assembly.read_text().splitlines(True) if "// clr" not in line))
    result = amxgen("selftest", "add.py", "--jobs", 1)
    assert result.returncode == 1
    assert "generated/m1/add.S: wrong result (amx_add_m1 on M1, random inputs): " in result.stdout
    assert f"add.py:{line_of(SOURCE, 'out[0:32] =')}: out[0] is" in result.stdout
    assert "generated/m3/add.S: fault" in result.stdout
    assert "0 of 2 passed" in result.stdout


@pytest.mark.parametrize("named", [[], ["add"]])
def test_a_kernel_without_its_source_is_bad_input(amxgen, named):
    result = amxgen("selftest", *named)
    assert result.returncode == 2
    assert "name it with its file, as FILE.py:add" in result.stderr


@pytest.mark.parametrize(
    ("kernel", "soc", "cause"),
    [
        ("add.py", "m33", "did you mean 'm3'"),
        ("frodo_sample_640", None, "has not been generated here"),
        ("add.py", "m1", "add.c: No such file"),
    ],
)
def test_what_is_missing_is_named(project, monkeypatch, kernel, soc, cause):
    monkeypatch.chdir(project)
    (project / "generated/m1/add.c").unlink()
    with pytest.raises(InputError, match=cause):
        check_outputs(find_kernels([kernel]), project / "generated", soc)
