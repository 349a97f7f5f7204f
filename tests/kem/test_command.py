"""Tests `amxgen kat` as a user runs it."""

import hashlib
import json
import re
import shutil
import subprocess
from types import SimpleNamespace

import pytest

from amxgen.cli.app import main
from amxgen.codegen.outputs import SHIPPED
from amxgen.errors import InputError
from amxgen.machine import kem_library
from amxgen.machine.kem_library import PATHS, find_scheme
from amxgen.selftest import known_answers as kat
from amxgen.selftest import response_file
from amxgen.selftest.response_file import read_records
from kem.support import NAMES

LIGHTSABER = find_scheme("lightsaber")


@pytest.fixture(scope="module")
def two_records():
    return kat.Program("portable", SHIPPED).response_text(LIGHTSABER, 2)


@pytest.fixture
def in_process(monkeypatch, capsys, tmp_path):
    """Like the `amxgen` fixture, without the cost of a new interpreter."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr("sys.argv", ["amxgen", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        stdout, stderr = capsys.readouterr()
        return SimpleNamespace(returncode=stop.value.code, stdout=stdout, stderr=stderr)

    return run


def test_the_program_says_that_an_emulated_path_is_not_amx():
    said = subprocess.run([kat.Program("m3", SHIPPED)._file, "lightsaber", "m3", "1"], capture_output=True, check=True)
    assert said.stderr == b"path: m3 (the AMX emulator)\n"


def test_the_first_record_of_every_scheme_on_every_path(amxgen):
    result = amxgen("kat", "--verify", "--count", 1, "--json")
    assert result.returncode == 0, result.stderr
    verdicts = json.loads(result.stdout)["verdicts"]
    assert len(NAMES) == 19
    assert [(one["scheme"], one["soc"]) for one in verdicts] == [(name, path) for name in NAMES for path in PATHS]
    assert all(one["matches"] and one["sha256"] == one["official"] for one in verdicts)


def test_the_response_text_is_nists(amxgen):
    result = amxgen("kat", "LightSaber")
    assert result.returncode == 0, result.stderr
    digest = hashlib.sha256(result.stdout.encode()).hexdigest()
    assert digest == "cada342810f6a9c3458946c1e9a597de2cd24d2917b1a9470134dfc69203bd3f"


def test_records_as_json(in_process, two_records):
    printed = json.loads(in_process("kat", "lightsaber", "--count", 2, "--soc", "portable", "--json").stdout)
    assert [record["count"] for record in printed["records"]] == [0, 1]
    assert [record["ct"] for record in printed["records"]] == re.findall(r"ct = (\w+)", two_records)
    assert printed["verdict"]["matches"]


@pytest.mark.parametrize(
    ("body", "word", "cause"),
    [
        (
            "static int calls; right_amx_saber_inner_2_m1(out, b, s, scratch); out[0] += 512 * calls++;",
            "FAULT",
            "decapsulation did not give the encapsulated secret",
        ),
        ("__builtin_trap();", "FAULT", "ended by signal"),
        ("right_amx_saber_inner_2_m1(out, b, s, scratch); out[0] += 40;", "WRONG", "differ from the official ones"),
    ],
)
def test_a_wrong_kernel_fails(in_process, tmp_path, body, word, cause):
    shutil.copytree(SHIPPED / "m1", tmp_path / "wrong/m1")
    kernel = tmp_path / "wrong/m1/saber_inner_2.c"
    kernel.write_text(
        f"#define AMXGEN_PREFIX right_\n{kernel.read_text()}\n#undef amx_saber_inner_2_m1\n"
        "void amx_saber_inner_2_m1(uint16_t *out, const uint16_t *b, const uint16_t *s, void *scratch)"
        f"{{ {body} }}\n"
    )
    result = in_process("kat", "lightsaber", "--verify", "--soc", "m1,portable", "--dir", "wrong")
    assert result.returncode == 1
    assert result.stdout.splitlines()[1].split() == ["lightsaber", word, "ok"]
    result = in_process("kat", "lightsaber", "--dir", "wrong")
    assert result.returncode == 1
    assert cause in result.stderr


def test_check_passes_a_right_file_and_names_a_wrong_record(in_process, tmp_path, two_records):
    file = tmp_path / "mes clés.rsp"
    file.write_text(two_records)
    result = in_process("kat", "lightsaber", "--check", file)
    assert (result.returncode, result.stdout) == (0, "lightsaber on m1: 2 of 2 records match.\n")

    file.write_text(two_records[:-3] + "00\n")
    result = in_process("kat", "lightsaber", "--check", file, "--soc", "M3")
    assert result.returncode == 1
    assert "mes clés.rsp:8: record 1, field ss" in result.stdout
    result = in_process("kat", "lightsaber", "--check", file, "--json")
    assert [record["matches"] for record in json.loads(result.stdout)["records"]] == [True, False]


@pytest.mark.parametrize(
    "resave",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "# LightSaber\n\n\n" + text.replace("\n\n", "\n").rstrip(),
        lambda text: text.swapcase().replace(" = ", "\t=").replace("\n", "  \n\n "),
        lambda text: re.sub(r"(seed|pk) = .*\n", "", text),
    ],
)
def test_a_file_as_users_save_it(tmp_path, two_records, resave):
    (tmp_path / "a.rsp").write_bytes(resave(two_records).encode())
    records = read_records(tmp_path / "a.rsp", LIGHTSABER)
    found = [field.hex().upper() for record in records for field in (record.sk, record.ct, record.ss)]
    assert found == re.findall(r"(?:sk|ct|ss) = (\w+)", two_records)


@pytest.mark.parametrize(
    ("line", "replacement", "message"),
    [
        (12, "ct = 00", "12: record 1, field ct: wrong length: 1 bytes, where lightsaber has 736"),
        (12, "ct = " + "00" * 1088, "that length fits saber"),
        (4, "sk = 0", "4: record 0, field sk: wrong length: an odd number"),
        (6, "ss = 00G0", "6: record 0, field ss: bad hex: digit 3 is 'G'"),
        (6, "ss = ０0", "6: record 0, field ss: bad hex: digit 1"),
        (13, "", "8: record 1, field ss: missing"),
        (8, "", "9: record 0, field seed: given twice"),
        (8, "count = one", "8: field count: 'one' is not a record number"),
        (3, "key = 00", "3: record 0: expected `NAME = HEX`"),
        (1, "", "2: expected `count = 0`"),
    ],
)
def test_a_bad_file_is_refused_by_record_and_field(tmp_path, two_records, line, replacement, message):
    lines = two_records.split("\n")
    lines[line - 1] = replacement
    (tmp_path / "a.rsp").write_text("\n".join(lines), encoding="utf-8")
    with pytest.raises(InputError, match=re.escape(message)):
        read_records(tmp_path / "a.rsp", LIGHTSABER)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sabre"], "did you mean 'saber'"),
        ([], "name a scheme"),
        (["saber", "--soc", "m9"], "unknown SoC 'm9'"),
        (["saber", "--soc", "m1,m3"], "only --verify"),
        (["saber", "--count", "0"], "--count"),
        (["--verify", "--count", "7"], "only of 1 record and of 100"),
        (["saber", "--check", "empty.rsp", "--verify"], "does not go with"),
        (["--profile"], "name a scheme to profile"),
        (["saber", "--profile", "--count", "1"], "does not go with"),
        (["saber", "--profile", "--dir", "."], "ntru_mul_509.S: no such file"),
        (["saber", "--check", "absent.rsp"], "absent.rsp: No such file"),
        (["saber", "--check", "empty.rsp"], "empty.rsp:1: no records"),
        (["saber", "--check", "huge.rsp"], "larger than the limit"),
        (["saber", "--dir", "."], "ntru_mul_509.c: no such file"),
    ],
)
def test_bad_input(in_process, tmp_path, arguments, message):
    (tmp_path / "empty.rsp").touch()
    with (tmp_path / "huge.rsp").open("wb") as huge:
        huge.truncate(response_file.MAX_BYTES + 1)
    result = in_process("kat", *arguments)
    assert (result.returncode, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.mark.parametrize("path", PATHS)
def test_the_secrets_that_bouncy_castle_derives(shared, path):
    files = sorted((shared / "kat/rejection").glob("*.rsp"))
    results = [one for file in files for one in kat.check_file(find_scheme(file.stem), path, file, SHIPPED)]
    assert len(results) == 2 * len(files) > 0
    assert all(result.matches for result in results)


def test_the_table_holds_the_official_digests(shared):
    rows = [line.split(",") for line in (shared / "kat/digests.csv").read_text().split()[1:]]
    table = (kem_library.ROOT / "digests.txt").read_text().splitlines()
    expected = [[name, count, digest] for name, *two in rows for count, digest in zip(("1", "100"), two, strict=True)]
    assert sorted(line.split() for line in table if line[0] != "#") == sorted(expected)
