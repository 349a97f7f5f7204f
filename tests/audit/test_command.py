"""Tests `amxgen audit` as an auditor runs it."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from amxgen.audit import Check, Status
from amxgen.codegen.outputs import SHIPPED, Output
from amxgen.errors import InputError
from amxgen.isa import Generation
from amxgen.machine import build_image
from amxgen.machine.convention.caller import Caller
from amxgen.workflows.audit import audit_output
from amxgen.workflows.catalogue import find_kernel

NAME = "saber_inner_2"
USERS_KERNELS = Path(__file__).with_name("users_kernels.py")


@pytest.fixture
def output(tmp_path):
    folder = tmp_path / "généré ici" / "m1"
    folder.mkdir(parents=True)
    for path in (SHIPPED / "m1").glob(f"{NAME}.*"):
        shutil.copy(path, folder)
    return Output(folder, NAME)


def edit(path, pattern, replacement):
    """Changes the first match, and returns the number of its line."""
    text = path.read_text(encoding="utf-8")
    found = re.search(pattern, text, re.MULTILINE)
    path.write_text(text[: found.start()] + found.expand(replacement) + text[found.end() :], encoding="utf-8")
    return text.count("\n", 0, found.start()) + 1


def test_the_certificate_holds_the_hashes_of_what_was_proved(amxgen, output):
    result = amxgen("audit", "--dir", output.folder.parent, "--json")
    document = json.loads(result.stdout)
    (certificate,) = document["certificates"]
    assert (result.returncode, document["format"], document["version"]) == (0, "amxgen-audit", 1)
    assert [finding["status"] for finding in certificate["findings"].values()] == ["proved"] * 4
    for name, path in (f"m1/{NAME}.S", output.path(".S")), ("kernels_clean/saber.py", find_kernel(NAME).at.path):
        assert certificate["sources"][name] == hashlib.sha256(Path(path).read_bytes()).hexdigest()
    assert list(certificate["machine_code"]) == [f"{NAME}.{s} as {kind}" for s in "Sc" for kind in ("ELF", "Mach-O")]
    assert "algebra/formulas.py" in certificate["sources"]  # where the specification is
    assert certificate["residue"]["scratch"]


def test_a_failure_names_the_instruction_the_source_and_an_input_that_shows_it(amxgen, output):
    line = edit(output.path(".S"), r"^(.*\.inst .* mac16 z\S+ \+= .*\(\*\).*)$", r"\1\n\1")
    result = amxgen("audit", NAME, "--dir", output.folder.parent)
    assert result.returncode == 1
    assert re.search(rf"instruction: {NAME}\.S:{line + 1}: `\.inst .* parts from {NAME}\.c", result.stdout)
    assert re.search(r"clean source: \S+\.py:\d+", result.stdout)

    kernel = find_kernel(NAME).trace()
    inputs = {buffer.name: np.zeros(buffer.shape, np.uint16) for buffer in kernel.inputs}
    for name, row, column, value in re.findall(
        r"(\w+)\[(\d+)\]\[(\d+)\] = (\d+)", re.search("input: .*", result.stdout)[0]
    ):
        inputs[name][int(row), int(column)] = int(value)
    position, got, wanted = map(int, re.search(r"out\[(\d+)\] is (\d+), but .* gives (\d+)", result.stdout).groups())
    caller = Caller(kernel, build_image([output.path(".S")]), output.record().scratch_bytes, compiled=False)
    outputs, _ = caller.call(f"amx_{NAME}_m1", Generation.M1, inputs, np.random.default_rng(0), raw=False)
    assert (outputs["out"][position], kernel.expected(inputs)["out"][position]) == (got, wanted)
    assert got != wanted


def test_the_c_is_audited_apart_from_the_assembly(output):
    line = edit(output.path(".c"), r"AMX\(14, (.*\+= .*\(\*\).*)$", r"AMX(14, \1\n  AMX(14, \1")
    finding = audit_output(find_kernel(NAME), output).findings[Check.EQUIVALENCE]
    assert finding.status is Status.FAILED
    assert finding.instruction.startswith(f"{NAME}.c:{line + 1}:")


def test_the_header_is_held_to_its_word(output):
    edit(output.path(".h"), r"SCRATCH_BYTES \d+", "SCRATCH_BYTES 64")
    assert (
        "of the scratch, which has 64" in audit_output(find_kernel(NAME), output).findings[Check.MEMORY_AND_ABI].detail
    )


def test_files_saved_on_windows_and_a_record_with_nothing_but_its_hints(output):
    record = json.loads(output.path(".schedule.json").read_bytes())
    output.path(".schedule.json").write_text(json.dumps({key: record[key] for key in ("format", "version", "choices")}))
    for path in output.folder.iterdir():
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert audit_output(find_kernel(NAME), output).status is Status.PROVED


def test_no_record_is_needed(output):
    edit(output.path(".schedule.json"), '"choices": {', '"choices": {"unheard_of": 1,')
    assert audit_output(find_kernel(NAME), output).status is Status.PROVED
    output.path(".schedule.json").unlink()
    assert audit_output(find_kernel(NAME), output).status is Status.PROVED


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".schedule.json", "{\n,", r"json:2: not valid JSON"),
        (".schedule.json", "[]", "not a schedule record"),
        (".schedule.json", '{"format": "amxgen-schedule", "version": 99}', "version 99 schedule record"),
        (".h", "", "SCRATCH_BYTES must be defined"),
        (".h", "#define AMX_SABER_INNER_2_M1_SCRATCH_BYTES 64", "VALID_ON must be defined"),
        (".h", "#define AMX_SABER_INNER_2_M1_SCRATCH_BYTES lots", "must be defined as numbers"),
        (".c", None, r"\.c: No such file"),
    ],
)
def test_bad_input_is_named(output, suffix, content, message):
    output.path(suffix).unlink()
    if content is not None:
        output.path(suffix).write_text(content)
    with pytest.raises(InputError, match=message):
        audit_output(find_kernel(NAME), output)


@pytest.mark.parametrize("names", [("quantised", "cubic"), ("widening", "substituted"), ("byte_sums", "fixed_point")])
def test_users_kernels_are_proved(amxgen, names):
    references = [f"{USERS_KERNELS}:{name}" for name in names]
    assert amxgen("generate", *references, "--soc", "m3", "--effort", "quick", "-j1").returncode == 0
    result = amxgen("audit", *references, "-j1")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (0, "2 of 2 proved, in generated"), result.stdout


def test_a_check_that_does_not_apply_says_why(amxgen):
    reference = f"{USERS_KERNELS}:halved_in_floating_point"
    assert amxgen("generate", reference, "--soc", "m1", "--effort", "quick").returncode == 0
    result = amxgen("audit", reference)
    assert result.returncode == 0
    assert "equivalence: proved" in result.stdout
    assert "correctness: not proved: the specification cannot be run symbolically: it uses np.divide" in result.stdout
    assert "0 of 1 proved, 1 not proved" in result.stdout
