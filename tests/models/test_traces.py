"""`calibrate --traces`: a folder of traces with their measured cycles."""

import gzip
import json

import pytest

from amxgen.errors import InputError
from amxgen.isa import trace_file
from amxgen.models import M1, calibration, simulate
from amxgen.models.file import load_model
from amxgen.models.programs import build_program
from amxgen.models.traces import read_traces
from amxgen.workflows.calibrate_built_in import calibrate_built_in

HEADER = "file,soc,cycles\n"


def text_of(trace):
    return "".join(f"{opcode} {operand:#x}\n" for opcode, operand in trace)


def test_each_trace_is_reported_with_whether_the_fit_saw_it(amxgen, tmp_path):
    seen = text_of(build_program("saber_matvec", 2, M1.generation).trace)
    (tmp_path / "Mesuré 1.txt.GZ").write_bytes(gzip.compress(b"\xef\xbb\xbf" + seen.replace("\n", "\r\n").encode()))
    (tmp_path / "product.txt").write_text("mac16 0\n")
    rows = "Cycles;SoC;File\r\n2370;M1; Mesuré 1.txt.GZ\r\n\r\n5;m1;product.txt\r\n4;m4;product.txt\r\n"
    (tmp_path / "cycles.csv").write_bytes(b"\xef\xbb\xbf" + rows.encode())
    report = json.loads(amxgen("calibrate", "--traces", ".", "--json").stdout)
    saber, product = report["m1"]["traces"]
    assert (saber["file"], saber["fitted"], product["fitted"]) == ("Mesuré 1.txt.GZ", True, False)
    assert abs(saber["error"]) < 0.01
    assert product["error"] == pytest.approx(-0.2) == -report["m1"]["predicted"]["mean_error"]
    assert (report["m4"]["mean_error"], report["m4"]["borrowed_from"], "m3" in report) == (0, "m3", False)
    text = amxgen("calibrate", "--traces", ".").stdout
    assert "-20.0%  held out" in text
    assert "timing borrowed from the M3" in text


def test_a_refit_follows_the_traces_holds_some_out_and_is_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(calibration, "_SEARCH", {"genlut_latency": range(4, 41), "z_load_latency": range(1, 3)})
    lookup = "genlut 0x01c0000000000000\n"
    for count in 1, 2, 3:
        (tmp_path / f"{count}.txt").write_text(lookup * count)
    (tmp_path / "cycles.csv").write_text(HEADER + "".join(f"{n}.txt,m2,{11 * n}\n" for n in (3, 1, 2)))
    (found,), written = calibrate_built_in(None, tmp_path, tmp_path / "m.json", "Mine", fit_afresh=True, progress=len)
    assert [(one.fitted, one.error) for one in found.traces.predictions] == [(False, 0), (True, 0), (True, 0)]
    model = load_model(written["m2"])
    assert (model.name, model.parameters["genlut_latency"][:4]) == ("mine", (11, 11, 11, "fitted"))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "cycles.csv: there are no traces"),
        ("gone.txt,m1,4", "cycles.csv:2: there is no file 'gone.txt'"),
        ("good.txt,m7,4", "cycles.csv:2: unknown SoC 'm7'"),
        ("good.txt,m1,fast", "cycles.csv:2: the cycles 'fast'"),
        ("good.txt,m1,4\ngood.txt,M1,5", "cycles.csv:3: line 2 already gives"),
        ("newer.txt,m1,4", "newer.txt:2: ldx_x4 needs an M2"),
        ("empty.txt,m1,4", "empty.txt: there are no AMX instructions"),
        ("cut.txt.gz,m1,4", "cut.txt.gz: Compressed file ended"),
        ("plain.gz,m1,4", "plain.gz: Not a gzipped file"),
        ("huge.gz,m1,4", "huge.gz: a text trace is limited to"),
    ],
)
def test_a_bad_folder_is_refused_with_the_place(tmp_path, monkeypatch, rows, message):
    monkeypatch.setattr(trace_file, "BYTE_LIMIT", 1000)
    good = b"mac16 0\n"
    files = {
        "good.txt": good,
        "newer.txt": good + b"ldx 0x5000000000000000\n",
        "empty.txt": b"# nothing\n",
        "cut.txt.gz": gzip.compress(good)[:-5],
        "plain.gz": good,
        "huge.gz": gzip.compress(good * 200),
        "cycles.csv": (HEADER + rows).encode(),
    }
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_traces(tmp_path)


def test_one_model_file_cannot_take_two_chips(tmp_path):
    (tmp_path / "t.txt").write_text("mac16 0\n")
    (tmp_path / "cycles.csv").write_text(HEADER + "t.txt,m1,4\nt.txt,m3,4\n")
    with pytest.raises(InputError, match="these traces are of m1 and m3"):
        calibrate_built_in(None, tmp_path, tmp_path / "m.json", None, fit_afresh=True, progress=len)


def test_the_models_fit_the_real_traces(shared):
    calibrations, _ = calibrate_built_in(None, shared / "amx" / "traces", None, None, fit_afresh=False, progress=len)
    assert [one.model.name for one in calibrations] == ["m1", "m3"]
    for one in calibrations:
        assert one.traces.overall.mean <= 0.015 and one.traces.overall.worst <= 0.04
        assert one.traces.part(fitted=False).overall.rows == 2
    for name in "wide.txt", "byte_vector.txt":
        assert simulate(trace_file.read_trace(shared / "amx" / "traces" / name)[0], M1) == 4
