"""Tests `amxgen kat --profile`, and what it shows of NTRU's key generation."""

import json
import re
import shutil
from collections import Counter
from functools import cache
from itertools import groupby

import pytest
import unicorn
from kat import KEYPAIR_INSTRUCTIONS, KEYPAIR_PRODUCTS

from amxgen.codegen.outputs import SHIPPED
from amxgen.codegen.record import SUFFIX, read_record
from amxgen.errors import CheckError, InputError
from amxgen.machine import kem_library, kem_machine
from amxgen.machine.kem_library import find_scheme
from amxgen.report.kem_profile import profile_json, profile_text
from amxgen.workflows.kem_profile import profile

SMALLEST = find_scheme("ntruhps2048509")
image = cache(lambda path: kem_machine.build(SHIPPED, path))


@cache
def profile_of(name, path):
    return profile(find_scheme(name), path, SHIPPED)


def test_the_json_has_what_a_hook_on_every_instruction_counts(amxgen):
    result = amxgen("kat", "NTRU-HPS-2048-509", "--profile", "--json")
    assert result.returncode == 0, result.stderr
    operations = json.loads(result.stdout)["operations"]
    assert list(operations) == ["keypair", "enc", "dec"]

    machine, executed = kem_machine.Machine(image("m1"), SMALLEST, "m1"), Counter()
    cpu, functions = machine.cpu, dict(image("m1").functions)
    cpu.engine.hook_add(unicorn.UC_HOOK_CODE, lambda engine, pc, size, _: executed.update([pc]))
    cpu.engine.ctl_flush_tb()
    run = machine.run("enc", record=True)
    left_out = sum(executed[pc] for name in kem_machine.RANDOM_SOURCE for pc in functions[name])
    enc = operations["enc"]
    assert enc["core_instructions"] == executed.total() - len(run.trace) - left_out == sum(enc["functions"].values())
    assert enc["functions"]["amxkem_sort"] == sum(executed[pc] for pc in functions["amxkem_sort"])
    assert (enc["amx_instructions"], enc["kernel_calls"]) == (len(run.trace), {"ntru_mul_509": 1})
    cycles = read_record(SHIPPED / "m1" / f"ntru_mul_509{SUFFIX}").figures.cycles
    assert [operations[name]["amx_cycles"] for name in ("enc", "dec")] == [round(cycles), round(3 * cycles)]


@pytest.mark.parametrize("path", ["m1", "m3"])
@pytest.mark.parametrize("name", KEYPAIR_INSTRUCTIONS)
def test_a_key_pair_keeps_to_its_counts(name, path):
    keypair = profile_of(name, path).operations["keypair"]
    assert keypair.core_instructions <= KEYPAIR_INSTRUCTIONS[name]
    assert sum(keypair.kernel_calls.values()) <= KEYPAIR_PRODUCTS


def test_the_two_inversions_take_turns():
    pcs = kem_machine.Machine(image("m1"), SMALLEST, "m1").run("keypair", record=True).pcs.tolist()
    kernels = {name: code for name, code in image("m1").functions if re.fullmatch("amx_ntru.*509_m1_raw", name)}
    turns = groupby("trits" in name for pc in pcs for name, code in kernels.items() if pc in code)
    assert [is_trits for is_trits, _ in turns] == [False, True] * 12 + [False]


def test_the_text_says_what_is_modelled_and_its_lines_add_up():
    shown = profile_of(SMALLEST.name, "m1")
    keypair, section = shown.operations["keypair"], profile_text(shown).split("\n\n")[1].splitlines()
    assert section[0] == (
        f"keypair: {keypair.core_instructions:,} core instructions; {keypair.amx_cycles:,} AMX cycles, modelled"
    )
    counts = [int(re.search(r"([\d,]+) +[\d.]+%", line)[1].replace(",", "")) for line in section[2:]]
    assert sum(counts) == keypair.core_instructions


def test_the_portable_path_keeps_its_division_steps_and_has_no_amx():
    shown = profile_of(SMALLEST.name, "portable")
    keypair = json.loads(profile_json(shown))["operations"]["keypair"]
    assert (keypair["amx_cycles"], keypair["amx_instructions"], keypair["kernel_calls"]) == (0, 0, {})
    assert keypair["functions"].keys() >= {"amxkem_invert_mod2", "amxkem_invert_mod3"}
    assert "no AMX" in profile_text(shown)


def test_frodokem_has_its_batches_too():
    operations = profile_of("frodokem640aes", "m3").operations
    assert list(operations) == ["keypair", "enc", "dec", "enc4", "dec4"]
    assert operations["enc4"].kernel_calls["frodo_sa4_rows_640"] == 4


def test_a_wrong_kernel_gets_no_profile(tmp_path, monkeypatch):
    sources = kem_library.kernel_sources(SHIPPED, ["m1"], ".S")
    right = SHIPPED / "m1/ntru_mul_trits_509.S"
    lines = right.read_text("utf-8").splitlines(keepends=True)
    del lines[next(number for number, line in enumerate(lines) if " matint " in line)]
    (tmp_path / right.name).write_text("".join(lines), "utf-8")
    damaged = [tmp_path / one.name if one.name == right.name else one for one in sources]
    monkeypatch.setattr(kem_library, "kernel_sources", lambda *_: damaged)
    with pytest.raises(CheckError, match="ntruhps2048509"):
        profile(SMALLEST, "m1", SHIPPED)


@pytest.mark.parametrize("fault", ["another kernel's record", "other code"])
def test_a_record_that_is_not_of_the_code_is_refused(tmp_path, monkeypatch, fault):
    built = image("m1")
    monkeypatch.setattr(kem_machine, "build", lambda *_: built)
    (folder := tmp_path / "m1").mkdir()
    for path in (SHIPPED / "m1").glob("ntru_mul*_509.*"):
        shutil.copy(path, folder)
    suffix = ".S" if fault == "other code" else SUFFIX
    shutil.copy(SHIPPED / "m3" / f"ntru_mul_509{suffix}", folder)
    with pytest.raises(InputError, match=r"ntru_mul_509.schedule.json: not the record of ntru_mul_509.S"):
        profile(SMALLEST, "m1", tmp_path)
