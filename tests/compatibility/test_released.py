"""What commit d3a3174 accepted, wrote and reported still works. The files under released/ must never be edited."""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from amxgen import api
from amxgen.codegen.emit.files import render
from amxgen.codegen.model_digests import model_digest
from amxgen.codegen.program import execute
from amxgen.codegen.record import read_record
from amxgen.files import write_whole
from amxgen.models import model_document, simulate
from amxgen.models.device.results import read_results
from amxgen.models.file import load_model

RELEASED = Path(__file__).with_name("released")
RECORDS = sorted(RELEASED.glob("generated/*/*.schedule.json"))
SURFACE = json.loads((RELEASED / "surface.json").read_text())


@pytest.fixture
def project(tmp_path):
    """A user's folder, with the code that its records make."""
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    for path in tmp_path.glob("generated/*/*.schedule.json"):
        write_whole({path.with_name(name): text for name, text in render(read_record(path)).items()})
    return tmp_path


def paths_in(value, path=""):
    """Where a JSON document holds something, and of which type."""
    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else (("*", one) for one in value)
        return {found for key, one in items for found in paths_in(one, f"{path}/{key}")}
    return {f"{path} {'number' if type(value) in (int, float) else type(value).__name__}"}


def test_the_api_script_runs(project):
    run = subprocess.run([sys.executable, "script.py"], cwd=project, capture_output=True, text=True, check=False)
    assert run.stdout == "done\n", run.stderr


def test_the_kernel_file_generates(project):
    records = api.generate(project / "words.py", project / "new", soc="m3", effort="quick")
    assert [record.kernel for record in records] == ["product_8", "lanes", "widening_2", "widening_4"]


def test_the_kernel_file_means_what_its_stored_schedules_compute(project):
    certificates = [
        certificate
        for name in ("product_8", "lanes", "widening_2")
        for certificate in api.audit(f"{project / 'words.py'}:{name}", project / "generated")
    ]
    assert [certificate.status for certificate in certificates] == ["proved"] * len(RECORDS)


@pytest.mark.parametrize("path", RECORDS, ids=lambda path: path.name)
def test_a_record_opens_whole_and_makes_the_files_that_it_made(path):
    record = read_record(path)
    assert record.digest == record.content_digest()
    digests = {name: hashlib.sha256(text.encode()).hexdigest()[:16] for name, text in render(record).items()}
    assert digests == SURFACE["files"][record.kernel]


@pytest.mark.parametrize("name", ["m3", "tuned"])
def test_a_model_file_opens_whole(name):
    path = RELEASED / f"{name}.model.json"
    stored, opened = json.loads(path.read_text()), model_document(load_model(path))
    assert (opened["name"], opened["generation"]) == (name, "m3")
    assert stored["parameters"].items() <= opened["parameters"].items()


def test_a_model_file_times_code_as_it_did_and_leaves_its_records_fresh():
    model = load_model(RELEASED / "m3.model.json")
    for record in (read_record(path) for path in RECORDS if path.parent.name == "m3"):
        assert round(simulate(execute(record.program.code)[0], model), 1) == record.figures.cycles
        assert record.model_digest == model_digest(model) != model_digest(model.with_values(store_queue=8))


def test_a_results_file_opens_whole():
    stored = json.loads((RELEASED / "results.json").read_text())
    del stored["format"], stored["version"]
    assert read_results(RELEASED / "results.json").model_dump(exclude_unset=True) == stored


@pytest.mark.parametrize("command", SURFACE["flags"])
def test_a_command_keeps_its_flags(amxgen, command):
    listed = amxgen(*command.split(), "--help").stdout.replace(",", " ").split()
    assert set(SURFACE["flags"][command].split()) <= set(listed)


@pytest.mark.parametrize("command", SURFACE["reports"])
def test_a_report_keeps_its_exit_status_and_its_fields(amxgen, project, command):
    result, (status, *paths) = amxgen(*command.split(), "--json"), SURFACE["reports"][command]
    assert result.returncode == status, result.stderr
    assert set(paths) <= paths_in(json.loads(result.stdout or "{}"))
