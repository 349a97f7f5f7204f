"""Tests the C program, built by make under the sanitizers, with stand-ins for macOS and for the chip."""

import os
import re
import shutil
import subprocess
import sys

import pytest

from amxgen.codegen.outputs import SHIPPED, Output
from amxgen.codegen.program import execute
from amxgen.machine import EMULATOR_SOURCE
from amxgen.machine.harness import ROOT
from amxgen.models.device.microbenchmarks import microbenchmarks
from amxgen.models.device.results import measured
from harness.support import HERE, KERNEL, PORTABLE, copy_kernels, make, run

pytestmark = pytest.mark.skipif(
    sys.platform != "linux" or not (shutil.which("gcc") and shutil.which("make")), reason="needs Linux, gcc and make"
)
PRODUCTS = {"gemm_f32_64": "accelerate-blas", "gemm_f64_64": "accelerate-blas", "gemm_f16_128": "accelerate-bnns"}


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    import fcntl

    # Parallel workers share one build.
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "harness"
    folder.mkdir(exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "generated").exists():
            names = KERNEL, f"{KERNEL}_paper", "frodo_sample_640", *PRODUCTS
            _plant(copy_kernels(folder / "generated", *names, socs=["m1"]))
        flags = "-O1 -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"
        stand_ins = f"{HERE}/mac/answers.c {HERE}/mac/chip.c {HERE}/mac/accelerate.c"
        return make(
            folder / "generated",
            folder / "build",
            CC="gcc",
            CFLAGS=f"{flags} -I{HERE}/mac -I{EMULATOR_SOURCE.parent}",
            LDFLAGS=f"{stand_ins} -Wl,--wrap=dlopen,--wrap=dlsym,--wrap=amxgen_emulate,--wrap=amxkem_portable_{KERNEL}",
        )


def _plant(generated):
    """Adds the planted kernel, as if valid from the M2 on, and a kernel that has no vectors."""
    (generated / "planted").mkdir()
    for suffix in ".S", ".h", ".c", ".schedule.json":
        text = (generated / "m1" / f"{KERNEL}{suffix}").read_text()
        planted = re.sub(r"_VALID_ON \w+", "_VALID_ON 0xe", text.replace("_M1_", "_PLANTED_"))
        (generated / "planted" / f"{KERNEL}{suffix}").write_text(planted)
        (generated / "m1" / f"stranger{suffix}").write_text(
            text.replace(KERNEL, "stranger").replace(KERNEL.upper(), "STRANGER")
        )
    shutil.copy(HERE / "planted.c", generated / "planted" / f"{KERNEL}.c")


@pytest.fixture
def harness(program, tmp_path):
    return lambda *arguments, mac="": run([program, *arguments], tmp_path / "résultats 1.json", mac)


def _cycles_of(name):
    """What the stand-in counts for one call."""
    return 4 * len(execute(Output(SHIPPED / "m1", name).record().program.code)[0])


def _medians(entry):
    return {column: timing.median for column, timing in entry.timings.items()}


def test_a_run_identifies_the_machine_and_times_each_kernel_beside_its_baselines(harness):
    outcome = harness(KERNEL)
    results = outcome.results
    assert outcome.status == 0
    assert results.machine.label == "Apple M3 Max (Mac15,9, macOS 14.5)"
    assert (results.machine.family, results.machine.asked_for_performance_cores) == ("0xfa33415e", True)
    assert (results.clock.unit, results.clock.source, results.clock.tells_core_types) == (
        "cycles",
        "proc_pidinfo",
        True,
    )
    assert (results.emulator.instructions, results.emulator.mismatches) == (2000, 0)
    for name in KERNEL, f"{KERNEL}_paper":
        raw, entry = _cycles_of(name), outcome.kernel("m1", name)
        assert _medians(entry) == {"raw": raw, "set_clr": raw + 100, "raw_on_stack": raw, "set_clr_on_stack": raw + 100}
        assert entry.digest == Output(SHIPPED / "m1", name).record().digest
    assert _medians(outcome.kernel(PORTABLE)) == {"raw": 7000, "raw_on_stack": 7000}
    assert len(results.kernels) == 4
    assert results.kems == []
    loops = {one.name: 4 * len(one.trace) for one in microbenchmarks()} | {"clr_set": 400}
    assert {one.name: one.timings["call"].median for one in results.microbenchmarks} == loops


def test_an_emulated_build_says_so_and_shows_no_figure(harness):
    outcome = harness(KERNEL)
    assert outcome.results.emulated
    assert measured([outcome.results], KERNEL, "m1") == []
    assert "EMULATED" in outcome.stdout
    assert str(_cycles_of(KERNEL)) not in outcome.stdout.replace("2000 random", "")


@pytest.mark.parametrize("chip", ["m1", "m2", "m3", "m4"])
def test_the_generation_is_told_by_behaviour_and_decides_what_runs(harness, chip):
    outcome = harness(KERNEL, "--chip", chip, mac="last-bit" * (chip == "m1"))
    assert (outcome.status, outcome.results.machine.generation) == (0, chip)
    planted = outcome.kernel("planted")
    assert (planted.verdict, bool(planted.timings)) == (("not_valid", False) if chip == "m1" else ("right", True))
    skipped = {one.name for one in outcome.results.microbenchmarks if not one.timings}
    newer = {one.name for one in outcome.results.microbenchmarks if re.search("_x4|bf16|rounding", one.name)}
    assert skipped == (newer if chip == "m1" else set()) and len(newer) == 12


def test_a_kernel_without_vectors_is_not_run(harness):
    entry = harness("stranger").kernel("m1", "stranger")
    assert (entry.verdict, entry.timings) == ("unchecked", {})


@pytest.mark.parametrize(
    ("fault", "verdict", "detail"),
    [
        ("last-bit", "wrong", "a wrong result from the .c on random inputs"),
        ("all-ones", "wrong", "a wrong result from the .c on all-ones inputs"),
        ("needs-zeros", "wrong", "a wrong result from the raw entry point of the .c on random inputs"),
        ("past-slack", "wrong", "a store outside its outputs and scratch"),
        ("changes-input", "wrong", "a store outside its outputs and scratch"),
        ("bad-address", "crashed", "a bad address"),
        ("left-on", "crashed", "an abort"),
        ("hangs", "crashed", "no end in sight"),
    ],
)
def test_a_wrong_kernel_is_caught_and_not_timed(harness, fault, verdict, detail):
    outcome = harness(KERNEL, mac=fault)
    planted = outcome.kernel("planted")
    assert (outcome.status, planted.verdict, planted.timings) == (1, verdict, {})
    assert detail in planted.detail
    assert planted.detail in outcome.stdout
    assert outcome.kernel("m1").timings


def test_a_kernel_may_store_in_its_slack(harness):
    assert harness(KERNEL, mac="in-slack").kernel("planted").verdict == "right"


@pytest.mark.parametrize(
    ("fault", "detail"),
    [("odd-ldzi", "opcode 6,"), ("signed-nans", "opcode (10|21),"), ("no-stzi", "opcode 7,.*illegal instruction")],
)
def test_a_chip_that_differs_from_the_emulator_fails_the_run(harness, fault, detail):
    outcome = harness(KERNEL, mac=fault)
    assert outcome.status == 1
    assert outcome.results.emulator.mismatches
    assert re.match(detail, outcome.results.emulator.detail)


def test_each_product_is_timed_beside_accelerate_with_amx_off(harness):
    outcome = harness(*PRODUCTS)
    assert outcome.status == 0, outcome.stdout
    for name, library in PRODUCTS.items():
        assert _medians(outcome.kernel("m1", name))["raw"] == _cycles_of(name)
        assert _medians(outcome.kernel(library, name)) == {"set_clr": 9100, "set_clr_on_stack": 9100}
    assert "BNNSMatMul on one thread, with its call's overhead" in outcome.stdout


@pytest.mark.parametrize(
    ("name", "fault", "verdict", "detail"),
    [
        ("gemm_f64_64", "blas-wrong", "wrong", "a wrong result from cblas_dgemm"),
        ("gemm_f16_128", "blas-wrong", "wrong", "a wrong result from BNNSMatMul"),
        ("gemm_f32_64", "blas-crashes", "crashed", "a bad address from cblas_sgemm"),
        ("gemm_f32_64", "blas-stays-on", "crashed", "an abort from cblas_sgemm"),
    ],
)
def test_accelerate_is_not_timed_unless_it_is_right(harness, name, fault, verdict, detail):
    outcome = harness(name, mac=fault)
    entry = outcome.kernel(PRODUCTS[name], name)
    assert (outcome.status, entry.verdict, entry.detail, entry.timings) == (1, verdict, detail, {})
    assert outcome.kernel("m1", name).timings


@pytest.mark.parametrize(("mac", "left"), [("no-accelerate", 0), ("macos-12", 1), ("bnns-refuses", 1)])
def test_a_product_that_accelerate_lacks_fails_nothing(harness, mac, left):
    outcome = harness("gemm_f32_64", "gemm_f16_128", mac=mac)
    timed = [one.target for one in outcome.results.kernels if one.timings]
    assert (outcome.status, sorted(timed)) == (0, ["accelerate-blas"] * left + ["m1", "m1"])


@pytest.mark.parametrize(
    ("name", "fault", "inputs"), [("gemm_f64_64", "signed-nans", "extreme"), ("gemm_f32_64", "flushes", "tiny")]
)
def test_a_floating_point_result_must_have_the_very_bits(harness, name, fault, inputs):
    assert harness(name, mac=fault).kernel("m1", name).detail == f"a wrong result from the .c on {inputs} inputs"


def test_without_amx_it_says_why_and_writes_nothing(harness, tmp_path):
    outcome = harness(mac="no-amx virtual")
    assert outcome.status == 3
    assert "Apple M3 Max has no AMX that a program can use inside a virtual machine" in outcome.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("mac", "unit", "source"),
    [
        ("no-pidinfo", "cycles", "thread_selfcounts"),
        ("no-pidinfo no-selfcounts", "ns", "wall time"),
        ("frozen", "ns", "wall time"),
    ],
)
def test_it_falls_back_to_the_next_clock_and_labels_it(harness, mac, unit, source):
    outcome = harness(KERNEL, mac=mac)
    clock = outcome.results.clock
    assert (outcome.status, clock.unit, clock.source, clock.tells_core_types) == (0, unit, source, False)
    assert (outcome.kernel("m1").timings["raw"].median == _cycles_of(KERNEL)) == (unit == "cycles")


@pytest.mark.parametrize("mac", ["ticks migrates", "ticks flaky"])
def test_spoilt_samples_are_dropped(harness, mac):
    timings = [timing for one in harness(KERNEL, mac=mac).results.microbenchmarks for timing in one.timings.values()]
    assert sum(timing.dropped for timing in timings) > 20
    assert all(timing.low == timing.high for timing in timings)


def test_a_run_on_efficiency_cores_times_nothing(harness):
    outcome = harness(KERNEL, mac="always-slow")
    assert (outcome.kernel("m1").verdict, outcome.kernel("m1").timings) == ("right", {})
    assert "Low Power Mode" in outcome.stdout


def test_a_system_that_answers_nothing_or_nonsense_still_gives_results(harness):
    machine = harness(KERNEL, mac="no-sysctl no-qos").results.machine
    assert (machine.label, machine.family, machine.asked_for_performance_cores) == ("M3", "", False)
    machine = harness(KERNEL, mac="odd-name").results.machine
    assert (machine.chip, machine.system) == ('A "b" \\ ???', "")


def test_the_constant_time_test_catches_a_leak_of_two_cycles(harness):
    outcome = harness(KERNEL, "--constant-time", "--seconds", "0.2", mac="ticks leak jitter")
    leaky, sound = outcome.kernel("planted").constant_time, outcome.kernel("m1").constant_time
    assert (outcome.status, leaky.verdict, sound.verdict) == (1, "leak", "equivalent")
    assert leaky.low < 2 < leaky.high
    assert sound.low < 0 < sound.high
    assert outcome.kernel("m1", f"{KERNEL}_paper").constant_time is None


def test_the_constant_time_test_seldom_takes_the_reading_that_leaks(harness):
    outcome = harness("frodo_sample_640", "--constant-time", "--seconds", "0.9", mac="ticks panics jitter")
    assert outcome.status == 0, outcome.stderr
    # A pair takes four readings, and the stand-in panics at 2,000 of the kind that leaks.
    assert outcome.kernel("m1", "frodo_sample_640").constant_time.pairs > 500


def test_no_run_takes_more_of_those_readings_than_its_ration(tmp_path):
    (tmp_path / "main.c").write_text(
        '#include "system.h"\n'
        "int main(void) {\n"
        "    struct cycles cycles;\n"
        "    int answered = 0;\n"
        "    for (int n = 0; n < 1 << 23; n++) answered += system_cycles(COUNTERS_BY_CORE_TYPE, &cycles);\n"
        "    return answered != 1 << 22;\n"
        "}\n"
    )
    sources = tmp_path / "main.c", ROOT / "apple.c", HERE / "mac/answers.c"
    subprocess.run(["gcc", "-O2", f"-I{ROOT}", f"-I{HERE}/mac", *sources, "-o", tmp_path / "main"], check=True)
    assert subprocess.run([tmp_path / "main"], check=False).returncode == 0


@pytest.mark.parametrize(("mac", "seconds"), [("ticks noise", "0.1"), ("", "1e-9")])
def test_too_much_noise_or_too_little_time_is_inconclusive(harness, mac, seconds):
    outcome = harness("frodo_sample_640", "--constant-time", "--seconds", seconds, mac=mac)
    assert (outcome.status, outcome.kernel("m1", "frodo_sample_640").constant_time.verdict) == (0, "inconclusive")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ntru"], "no kernel named 'ntru'"),
        (["--kem", "rsa"], "--kem takes"),
        (["--seconds", "nan"], "positive number"),
        (["--chip", "m"], "--chip takes"),
        (["--fast", "yes"], "--fast is not an option"),
    ],
)
def test_bad_arguments_are_refused(harness, arguments, message):
    outcome = harness(*arguments)
    assert (outcome.status, outcome.results) == (2, None)
    assert message in outcome.stderr


@pytest.mark.parametrize("out", ["missing/results.json", "."])
def test_an_unwritable_results_file_is_refused_before_the_run(program, tmp_path, out):
    outcome = run([program], tmp_path / out)
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "cannot write" in outcome.stderr
