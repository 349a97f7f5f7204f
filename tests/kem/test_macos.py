"""Tests what system.c asks of a Mac, against stand-ins for its calls, and how it and the harness set DIT."""

from functools import cache

import pytest

from amxgen.isa import Generation
from amxgen.machine import Cpu, build_image
from amxgen.machine.kem_library import INCLUDES, ROOT
from kem.support import HERE

M1, M3, ABSENT = 0x1B588BB3, 0xFA33415E, -1
MSR_DIT, REGISTER_BITS, DSB_NSH, ISB = 0xD51B42A0, 0x1F, 0xD503379F, 0xD5033FDF


@cache
def system(name):
    sources = [ROOT / "src/system.c", HERE / "macos/answers.c"]
    flags = ["-D__APPLE__", f"-DTARGET_OS_OSX={int(name == 'macOS')}", f"-I{HERE / 'macos'}", *INCLUDES]
    return build_image(sources, flags, keep=["answer", "amxkem_chip", "amxkem_set_independent_timing"])


def machine(name, family, is_virtual, has_dit):
    cpu = Cpu(system(name), Generation.M1)
    cpu.call("answer", family, is_virtual, has_dit)
    return cpu


def chip_of(cpu):
    chip = cpu.call("amxkem_chip").result
    return chip % 2**32, chip >> 32 & 1


@pytest.mark.parametrize(
    ("family", "is_virtual", "chip"), [(M3, 0, (M3, 0)), (M1, 1, (M1, 1)), (ABSENT, ABSENT, (0, 0))]
)
def test_a_mac_is_asked_once_for_its_chip(family, is_virtual, chip):
    cpu = machine("macOS", family, is_virtual, 0)
    assert chip_of(cpu) == chip
    cpu.call("answer", 7, 1, 1)
    assert chip_of(cpu) == chip


@pytest.mark.parametrize(
    ("name", "family", "is_virtual", "key", "is_set"),
    [
        ("macOS", M3, 0, 1, True),
        ("macOS", M1, 0, ABSENT, True),
        ("macOS", 0, 1, 1, True),
        ("macOS", 0, 1, ABSENT, True),
        ("macOS", ABSENT, ABSENT, ABSENT, True),
        ("macOS", M1, 0, 0, False),
        ("macOS", M1, 1, 0, False),
        ("iOS", M1, 0, 1, True),
        ("iOS", 0, 0, ABSENT, False),
    ],
)
def test_dit_is_set_where_the_system_says_so_or_is_a_mac_that_does_not_say(name, family, is_virtual, key, is_set):
    cpu = machine(name, family, is_virtual, key)
    were_on = [cpu.call("amxkem_set_independent_timing", on).result & 1 for on in (True, True, False, False)]
    assert were_on == [False, is_set, is_set, False]


def words_after_each_write_of_dit(image):
    code = b"".join(segment.content for segment in image.segments if segment.executable)
    words = list(memoryview(code).cast("I"))
    return {tuple(words[at + 1 : at + 3]) for at, word in enumerate(words) if word & ~REGISTER_BITS == MSR_DIT}


def test_a_barrier_follows_the_write_of_dit():
    assert words_after_each_write_of_dit(system("macOS")) == {(DSB_NSH, ISB)}


def test_the_harness_sets_dit_without_asking_and_with_the_same_barrier():
    flags = [f"-I{ROOT.with_name('machine')}"]
    image = build_image([ROOT.with_name("harness_c") / "chip.c"], flags, keep=["chip_set_dit"])
    assert words_after_each_write_of_dit(image) == {(DSB_NSH, ISB)}
    assert Cpu(image, Generation.M1).call("chip_set_dit").result & 1
