"""Listings, reports and errors name the kernel's own line first, and the library's second."""

import json
import re
from pathlib import Path

import pytest

from amxgen import api
from amxgen.codegen.outputs import SHIPPED
from amxgen.codegen.record import read_record
from kernel_files import write_kernel
from lines import line_of

HELPER = "def double(out, a):\n    out[:] = {}\n"
BODY = 'out, a = k.output("out", 32), k.input("a", 32)\nk.spec(lambda a: 2 * a)\ndouble(out, a)  # here'


def with_helper(folder, expression):
    (folder / "helper.py").write_text(HELPER.format(expression))
    return write_kernel(folder, BODY, "from helper import double")


def test_every_instruction_of_a_flagship_names_its_formula_and_then_the_algebra(amxgen):
    own = f"ntru.py:{line_of(Path(api.find('ntru_mul_677').at.path), 'ring(a) * ring(b)')}"
    listed = [line for line in (SHIPPED / "m1" / "ntru_mul_677.S").read_text().splitlines() if ".py:" in line]
    assert len(listed) > 1000
    assert all(re.search(rf" {own} > \w+\.py:\d+$", line) for line in listed)

    [section] = json.loads(amxgen("show", "ntru_mul_677", "--listing", "--soc", "m1", "--json").stdout)["sections"]
    assert {line["source"] for line in section["lines"]} <= {own, ""}
    assert any((line["library"] or "").startswith("blocks.py:") for line in section["lines"])
    assert f"# {own} > blocks.py:" in amxgen("show", "ntru_mul_677", "--ir").stdout


@pytest.mark.parametrize(("expression", "cause"), [("a.at(40)", "out of bounds"), ("missing", "NameError")])
def test_an_error_in_a_users_own_library(tmp_path, expression, cause):
    path, line = with_helper(tmp_path, expression)
    with pytest.raises(api.InputError, match=f"^{re.escape(str(path))}:{line}: in helper.py:2: .*{cause}"):
        api.find(path).trace()


def test_the_audit_names_both_lines(amxgen, tmp_path):
    path, line = with_helper(tmp_path, "a + a")
    api.generate(path, tmp_path / "generated", soc="m1", effort="quick")
    with_helper(tmp_path, "a + a + a")
    assert f"clean source: {path}:{line}\n    library: {tmp_path / 'helper.py'}:2" in amxgen("audit", path).stdout


def test_a_record_from_before_version_4_stays_fresh_though_it_knows_only_the_helpers_line(tmp_path):
    path, line = with_helper(tmp_path, "a + a")
    api.generate(path, tmp_path, soc="m1", effort="quick")
    record, variants = read_record(tmp_path / "m1" / "mine.schedule.json"), list(api.find(path).variants())
    assert record.sources == [("mine.py", line, "helper.py", 2)]
    assert record.is_made_from(variants)

    released = "dc716f0d3ccd5bbe18e3c5ed7e1a79d7"  # of these two files, in a record of version 3
    assert record.model_copy(update={"version": 3, "source_digest": released}).is_made_from(variants)
    assert not record.model_copy(update={"source_digest": released}).is_made_from(variants)
