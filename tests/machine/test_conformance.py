"""Tests the check of both implementations of AMX against conformance vectors, and the reading of their file."""

import gzip
import hashlib
import json

import pytest

from amxgen.errors import InputError
from amxgen.isa.execution import Amx
from amxgen.machine.conformance import check_vectors

HEADER = "soc,opcode,operand,seed,digest,kind"


def ldx_digest(seed, offset):
    """Worked out from the file format alone: ldx copies 64 bytes of the memory to X0."""
    state = bytearray(hashlib.shake_128(seed.to_bytes(8, "little")).digest(5632))
    state[:64] = state[5120 + offset : 5184 + offset]
    return hashlib.sha256(state).hexdigest()[:16]


GOOD = f"m1,0,000000000000000a,5,{ldx_digest(5, 10)},int"
WRONG = f"m4,0,000000000000000b,5,{ldx_digest(5, 10)},int"
FLOAT = "m1,12,0000000000000000,5,0000000000000000,float"


@pytest.fixture
def vectors(tmp_path):
    def write(*lines):
        (tmp_path / "vectors.csv").write_text("\n".join(lines) + "\n")
        return tmp_path / "vectors.csv"

    return write


def test_every_integer_vector(amxgen, shared):
    result = amxgen("conformance", shared / "amx/vectors.csv.gz", "--kind", "int", "--json")
    assert (result.returncode, json.loads(result.stdout)["passed"]) == (0, 36635)


def test_every_floating_point_row_matches(amxgen, shared):
    result = amxgen("conformance", shared / "amx/vectors.csv.gz", "--kind", "float", "--json")
    assert (result.returncode, json.loads(result.stdout)["passed"]) == (0, 23550)


def test_a_mismatch_is_named_and_exits_1(amxgen, vectors):
    result = amxgen("conformance", vectors(HEADER, GOOD, WRONG, FLOAT), "--kind", "int")
    assert result.returncode == 1
    assert "vectors.csv:3: m4 `ldx x0, [0xb]` gives digest" in result.stdout
    assert "1 of 2 rows match (m1 1, m4 1); 1 of another kind skipped" in result.stdout


def test_the_python_meaning_is_judged_apart_from_the_emulator(vectors, monkeypatch):
    monkeypatch.setattr(Amx, "run", lambda *_: None)
    unmet, wrong = check_vectors(vectors(HEADER, GOOD, WRONG)).mismatches
    assert (unmet.wrong_in, wrong.wrong_in) == (("Python",), ("C", "Python"))


def test_a_wrong_floating_point_row_is_named(amxgen, vectors):
    result = amxgen("conformance", vectors(HEADER, GOOD, FLOAT))
    assert result.returncode == 1
    assert "vectors.csv:3: m1 `fma32 " in result.stdout


def test_a_file_as_windows_saves_it(tmp_path):
    path = tmp_path / "mes données.CSV.GZ"
    path.write_bytes(
        gzip.compress(f"\ufeff\r\n{HEADER.title()}\r\n,,,\r\n {GOOD.upper().replace(',', ' , ')}".encode())
    )
    outcome = check_vectors(path, "INT")
    assert (outcome.checked, outcome.mismatches) == ({"m1": 1}, ())
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="ended before"):
        check_vectors(path)


@pytest.mark.parametrize("separator", [";", "\t"])
def test_a_file_as_a_spreadsheet_saves_it(vectors, separator):
    lines = HEADER, GOOD.replace(",0,", ",0.0,").replace(",5,", ',"5.00",')
    outcome = check_vectors(vectors(*(line.replace(",", separator) for line in lines)))
    assert (outcome.checked, outcome.mismatches) == ({"m1": 1}, ())


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ([HEADER], "no rows to check"),
        ([GOOD], ":1: the first row must be a header"),
        ([HEADER, GOOD.replace("000000000000000a", "1.2E+15")], ":2: operand is .*a spreadsheet changes long numbers"),
        ([HEADER, GOOD + ",x"], ":2: 7 columns"),
        ([HEADER, GOOD.replace("m1", "m9")], ":2: soc is 'm9'"),
        ([HEADER, GOOD.replace(",5,", f",{2**64},")], ":2: seed is"),
        ([HEADER, GOOD.replace("000a", "0fff")], ":2: .*outside the memory"),
    ],
)
def test_bad_files(vectors, lines, cause):
    with pytest.raises(InputError, match=cause):
        check_vectors(vectors(*lines))
