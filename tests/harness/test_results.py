"""Tests the reader of results files: what counts as a measurement, and what is refused."""

import json
from types import SimpleNamespace

import pytest

from amxgen.errors import InputError
from amxgen.models.device.results import LIMIT_BYTES, Measured, measured, read_results
from amxgen.models.device.runs import Runs
from harness.support import results_document, write_json


def _document(**changes):
    return results_document([("k", "m1", "d1", 100), ("k", "m3", "d3", 90.5)]) | changes


def test_each_machine_gives_its_own_figure(tmp_path):
    other = results_document([("k", "m1", "d0", 120)], generation="m1", chip="Apple M1")
    results = [read_results(write_json(tmp_path / f"{n}.json", one)) for n, one in enumerate((_document(), other))]
    assert measured(results, "k", "m1") == [
        Measured(100, 100, 100, "Apple M3 Max (Mac15,9, macOS 14.5)", "m3", "d1"),
        Measured(120, 120, 120, "Apple M1 (Mac15,9, macOS 14.5)", "m1", "d0"),
    ]
    assert [one.cycles for one in measured(results, "k", "m3")] == [90.5]
    assert measured(results, "other", "m1") == []


@pytest.mark.parametrize(
    "changes",
    [
        {"emulated": True},
        {"clock": {"unit": "ns", "source": "wall time", "tells_core_types": False}},
        {"kernels": [_document()["kernels"][0] | {"verdict": "wrong"}]},
    ],
)
def test_only_cycles_of_a_right_kernel_on_a_chip_are_measurements(tmp_path, changes):
    assert measured([read_results(write_json(tmp_path / "r.json", _document(**changes)))], "k", "m1") == []


def test_accelerate_is_set_beside_the_schedule_that_ran_and_only_if_it_was_measured(tmp_path):
    def notes(digest="d1", verdict="right", **changes):
        document = results_document([("k", "m1", "d1", 1900), ("k", "accelerate-blas", "", 2160)]) | changes
        for entry in document["kernels"]:
            entry["timings"] = {"set_clr": entry["timings"]["raw"]}
        document["kernels"][1]["verdict"] = verdict
        schedule = SimpleNamespace(kernel="k", soc="m1", digest=digest)
        return " ".join(Runs([write_json(tmp_path / "r.json", document)]).notes(schedule))

    assert "takes 1,900 cycles with set and clr, and Accelerate's BLAS takes 2,160 with its call's overhead" in notes()
    assert "Accelerate" not in notes(digest="d2") + notes(verdict="wrong") + notes(emulated=True)


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    clean = write_json(tmp_path / "clean.json", _document())
    (tmp_path / "saved.json").write_bytes(b"\xef\xbb\xbf" + clean.read_bytes().replace(b"\n", b"\r\n"))
    assert read_results(tmp_path / "saved.json") == read_results(clean)


def test_a_file_cut_anywhere_is_called_truncated(tmp_path):
    text = json.dumps(_document(), indent=1)
    for length in range(len(text)):
        (tmp_path / "r.json").write_text(text[:length])
        with pytest.raises(InputError, match=r"r\.json:\d+: not valid JSON: it is truncated"):
            read_results(tmp_path / "r.json")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("soc,cycles\nm1,3\n", "not a results file"),
        ("[" * 100_000, "not a results file"),
        ('{"format": "amxgen-model", "version": 1}', "amxgen-results"),
        ('{\n"format" 1,\n"version": 1}', r":2: not valid JSON"),
        (json.dumps(_document()) + "{}", "not valid JSON"),
        (json.dumps(_document())[:-1] + ",}", "not valid JSON"),
        (json.dumps(_document(version=2)), "version 2.*version 1"),
        (json.dumps(_document(version="1")), "version is '1'"),
        (json.dumps(_document(emulated="no")), "emulated: .*boolean"),
        (json.dumps(_document()).replace("90.5", "NaN"), r"kernels\.1\.timings\.raw\.median"),
        (json.dumps(_document()).replace("90.5", "0"), r"raw\.median"),
        (json.dumps(_document()).replace("Apple", r"\u001b[2J"), r"machine\.chip"),
        (" " * (LIMIT_BYTES + 1), "larger than 16 MiB"),
    ],
    ids=range(13),
)
def test_anything_else_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_results(tmp_path / "r.json")
