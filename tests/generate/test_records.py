"""Schedule records of every version can be read and rendered, and a damaged one is refused with the cause."""

import hashlib
import json
from pathlib import Path

import pytest

from amxgen.codegen.compile import Plan
from amxgen.codegen.emit.files import render
from amxgen.codegen.model_digests import is_timed_under
from amxgen.codegen.outputs import SHIPPED, outputs_in
from amxgen.codegen.record import read_record
from amxgen.dsl import kernel
from amxgen.errors import CheckError, InputError
from amxgen.files import write_whole
from amxgen.machine import build_image
from amxgen.models import BY_SOC, M1, save_model
from amxgen.workflows.catalogue import catalogue
from amxgen.workflows.generate import self_test
from building import record_of, self_tested

VERSION_1 = Path(__file__).with_name("version_1.schedule.json")
RELEASED_DIGESTS = ["613ba5252b4ccbce", "f670d11a0a4c6a89", "5f4959344ff61150"]


@kernel
def tripled(k):
    out, a = k.output("out", 4, 32), k.input("x1", 4, 32)
    k.spec(lambda a: 3 * a)
    for i in k.loop(4):
        out[i] = 3 * a[i]


def test_a_version_1_record_opens_whole_and_still_makes_working_code():
    record = read_record(VERSION_1)
    assert record.digest == record.content_digest()
    assert json.loads(record.text()) == json.loads(VERSION_1.read_text())
    self_test(tripled().trace(), record)


def test_it_makes_the_very_files_that_it_was_released_with():
    files = render(read_record(VERSION_1))
    assert [hashlib.sha256(files[f"tripled.{kind}"].encode()).hexdigest()[:16] for kind in "Sch"] == RELEASED_DIGESTS


def test_check_accepts_those_files_and_says_what_they_lack(amxgen, tmp_path):
    write_whole({tmp_path / "generated/m1" / name: text for name, text in render(read_record(VERSION_1)).items()})
    result = amxgen("generate", "--check")
    assert (result.returncode, "version 1 have no unwind data" in result.stdout) == (0, True)
    assert "under an earlier release's model: 1 of 1" in result.stdout
    save_model(M1, tmp_path / "asked.json")
    assert "the model has changed" in amxgen("generate", "--check", "--model", "asked.json").stdout


def test_the_self_test_stops_a_wrong_record():
    with pytest.raises(CheckError, match="failed its self-test"):
        self_test(tripled().trace(), read_record(VERSION_1).model_copy(update={"constants": "00" * 64}))


def test_a_record_reads_the_same_with_crlf_and_a_byte_order_mark(tmp_path):
    (tmp_path / "é.json").write_bytes(b"\xef\xbb\xbf" + VERSION_1.read_bytes().replace(b"\n", b"\r\n"))
    assert read_record(tmp_path / "é.json") == read_record(VERSION_1)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"version": 1', '"version": 8', "version 8.*version 7"),
        ('"version": 1', '"version": 6', "has a certificate from version 6 on"),
        pytest.param('"m1"', "[" * 100_000, "nested too deeply", id="nested past the stack"),
        pytest.param('"m1"', "9" * 100_000, "number too long", id="an endless number"),
        ("amxgen-schedule", "other", "not a schedule record"),
        ('"soc": "m1",', '"soc": "m1"', r"json:\d+: not valid JSON"),
        ('"soc": "m1"', '"soc": "m1(); evil"', "soc: String should match"),
        ('["stz",', '["stw",', "unknown opcode"),
        ('"stz","out"', '"stz","elsewhere"', "unknown pointer"),
    ],
)
def test_a_bad_record_is_refused_with_the_cause(tmp_path, old, new, cause):
    (tmp_path / "bad.json").write_text(VERSION_1.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause):
        read_record(tmp_path / "bad.json")


def test_a_docstring_stays_text_in_c_and_assembly(monkeypatch):
    hostile = "ends */ in a backslash \\\n#error no\n\"quote' ??/\n.byte 1\r#error no\x0c{{ 1 / 0 }} \\"
    monkeypatch.setattr(tripled.function, "__doc__", hostile)
    for text in list(render(self_tested(tripled().trace(), Plan(), M1)).values())[:3]:
        assert "// #error no\n" in text
        assert "{{ 1 / 0 }}" in text


def test_a_prefix_lets_both_forms_link_together(tmp_path):
    write_whole({tmp_path / name: text for name, text in render(record_of(tripled().trace(), Plan(), M1)).items()})
    for file in ("tripled.S", "tripled.c"):
        image = build_image([tmp_path / file], flags=("-DAMXGEN_PREFIX=my_",))
        assert {"my_amx_tripled_m1", "my_amx_tripled_m1_raw"} <= set(image.exported)


def test_the_shipped_catalogue_is_complete_and_its_schedules_are_sane():
    records = {(output.name, output.soc): output.record() for output in outputs_in(SHIPPED)}
    assert set(records) == {(definition.name, soc) for definition in catalogue() for soc in ("m1", "m3")}
    for (_, soc), record in records.items():
        figures = record.figures
        assert is_timed_under(record, BY_SOC[soc]), record.kernel
        assert figures.lower_bound <= figures.cycles <= min(figures.list_cycles, figures.clean_cycles), record.kernel
        assert figures.core_cycles < figures.cycles, record.kernel
        assert soc == "m3" or record.valid_on == ["m1", "m2", "m3", "m4"]
    assert any("m1" not in record.valid_on for record in records.values())
    assert sum(path.stat().st_size for path in SHIPPED.rglob("*")) < 40e6
