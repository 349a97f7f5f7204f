"""Tests `amxgen harness build` and `amxgen harness run`, and the generated files that harness_c/ keeps."""

import json
import os
import struct
import sys

import pytest

from amxgen.codegen.outputs import SHIPPED
from amxgen.machine.kem_library import kernel_names
from amxgen.models.device.results import read_results
from amxgen.workflows.catalogue import find_kernel
from amxgen.workflows.harness import choose_contents, vectors_of
from harness.refresh import COMMAND, committed_files
from harness.support import KERNEL, PORTABLE, copy_kernels
from kernel_files import write_kernel

WIDEN = '''
from amxgen.dsl import Kernel, i8, i32, kernel, outer

@kernel
def widen(k: Kernel) -> None:
    """out = aᵀ·b"""
    out, a, b = k.output("out", 16, 64, dtype=i32), k.input("a", 4, 64, dtype=i8), k.input("b", 4, 64, dtype=i8)
    k.spec(lambda a, b: a[:, :16].T @ b)
    sums = k.tile(i32, factors=i8)
    for i in k.loop(4):
        sums += outer(a[i].at(0), b[i].at(0))
    for r in k.loop(16):
        out[r] = sums.wide_row(r)
'''


def test_the_committed_files_are_fresh():
    for path, text in committed_files().items():
        is_fresh = path.read_text(encoding="utf-8") == text
        assert is_fresh, f"{path.name} is stale; run `{COMMAND}`"


@pytest.mark.parametrize(
    ("dtype", "formula", "specification", "shape"),
    [
        ("f32", "a @ b", "a @ b", "16, 3, 32"),
        ("f32", "relu(a @ b)", "np.maximum(a @ b, 0)", "0"),
        ("bf16", "a @ b", "a @ b", "0"),
    ],
)
def test_only_a_product_that_accelerate_has_too_is_set_beside_it(tmp_path, dtype, formula, specification, shape):
    body = f"""
        c = k.output("c", 16, 32, dtype={dtype})
        a, b = matrix(k, k.input("a", 16, 3, dtype={dtype})), matrix(k, k.input("b", 3, 32, dtype={dtype}))
        k.spec(lambda a, b: {specification})
        c[:] = {formula}
    """
    path, _ = write_kernel(tmp_path, body)
    assert vectors_of([find_kernel(f"{path}:mine")]).endswith(f"{{{shape}}}}},\n")


def test_the_harness_cross_links_for_a_mac(amxgen, tmp_path):
    generated = copy_kernels(tmp_path / "générés 1", KERNEL, f"{KERNEL}_paper", "frodo_sample_640")
    result = amxgen("harness", "build", KERNEL, "--target", "macos", "--out", "a b", "--dir", generated, "--json")
    assert result.returncode == 0, result.stderr
    assert {one["kernel"] for one in json.loads(result.stdout)["kernels"]} == {KERNEL, f"{KERNEL}_paper"}
    program = (tmp_path / "a b/amx-harness").read_bytes()
    mach_o_64, arm64, executable = 0xFEEDFACF, 0x0100000C, 2
    assert struct.unpack_from("<II4xI", program) == (mach_o_64, arm64, executable)
    assert os.access(tmp_path / "a b/amx-harness", os.X_OK)
    for symbol in (
        f"_amx_{KERNEL}_m1_raw",
        f"_c_amx_{KERNEL}_paper_m3",
        "_proc_pidinfo",
        "_thread_selfcounts",
        "_dlopen",
    ):
        assert f"{symbol}\0".encode() in program
    # Apple silicon runs nothing that lacks a signature.
    assert struct.pack(">I", 0xFADE0CC0) in program


def test_a_users_kernel_runs_emulated_and_is_caught_once_it_is_wrong(amxgen, tmp_path):
    (tmp_path / "widen.py").write_text(WIDEN, encoding="utf-8")
    result = amxgen("generate", "widen.py", "--soc", "m1", "--effort", "quick", "-j", "1")
    assert result.returncode == 0, result.stderr
    result = amxgen("harness", "run", "--emulated")
    assert (result.returncode, "as FILE.py:widen" in result.stderr) == (2, True)

    result = amxgen("harness", "run", "widen.py", "--emulated", "--chip", "M2", "--json")
    assert result.returncode == 0, result.stderr
    results = read_results(tmp_path / "amx-results-emulated.json")
    assert json.loads(result.stdout)["emulated"] is results.emulated is True
    assert results.machine.generation == "m2"
    assert [(one.name, one.target, one.verdict) for one in results.kernels] == [("widen", "m1", "right")]

    (tmp_path / "widen.py").write_text(WIDEN.replace(".T @ b", ".T @ b + 1"), encoding="utf-8")
    result = amxgen("harness", "run", "widen.py", "--emulated", "--out", "wrong.json")
    assert (result.returncode, "a wrong result from the .c" in result.stdout) == (1, True)
    assert read_results(tmp_path / "wrong.json").kernels[0].timings == {}

    (tmp_path / "widen.py").write_text(WIDEN.replace("4, 64", "5, 64"), encoding="utf-8")
    result = amxgen("harness", "run", "widen.py", "--emulated")
    assert (result.returncode, "generate it again" in result.stderr) == (2, True)


def test_the_kem_is_checked_and_timed_on_each_path(amxgen, tmp_path):
    def run(scheme, directory):
        result = amxgen("harness", "run", KERNEL, "--emulated", "--kem", scheme, "--soc", "m1", "--dir", directory)
        kems = read_results(tmp_path / "amx-results-emulated.json").kems
        return result.returncode, {one.target: (one.verdict, set(one.timings)) for one in kems}

    right = "right", {"keypair", "enc", "dec", "enc4", "dec4"}
    assert run("eFrodoKEM-640-AES", SHIPPED) == (0, {PORTABLE: right, "m1": right, "m3": ("not_valid", set())})

    generated = copy_kernels(tmp_path / "generated", *kernel_names(), socs=["m1"])
    source = generated / "m1/saber_matvec_t_2.c"
    source.write_text(source.read_text(encoding="utf-8").replace("AMX(14,", "AMX(20,"), encoding="utf-8")
    status, paths = run("lightsaber", generated)
    assert (status, paths["m1"], paths[PORTABLE]) == (1, ("wrong", set()), ("right", {"keypair", "enc", "dec"}))


def test_the_kems_use_amx_without_the_optional_kernels_but_not_without_a_required_one(amxgen, tmp_path):
    required = [name for name in kernel_names() if "trits" not in name]
    folder = copy_kernels(tmp_path / "generated", *required, socs=["m1"])
    result = amxgen("harness", "run", KERNEL, "--emulated", "--kem", "ntruhps2048509", "--soc", "m1")
    verdicts = {one.target: one.verdict for one in read_results(tmp_path / "amx-results-emulated.json").kems}
    assert (result.returncode, verdicts["m1"]) == (0, "right")

    for path in folder.glob("m1/ntru_mul_509.*"):
        path.unlink()
    assert choose_contents([], folder, None, with_kem=True).kem_socs == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        pytest.param((), "not a Mac", marks=pytest.mark.skipif(sys.platform == "darwin", reason="this is a Mac")),
        (("--emulated", "--chip", "m9"), "m9"),
        (("--emulated", "--kem", "sabre"), "did you mean 'saber'"),
        (("--emulated", "--seconds", "3"), "needs --constant-time"),
    ],
)
def test_bad_options_are_refused_before_anything_is_built(amxgen, tmp_path, arguments, cause):
    result = amxgen("harness", "run", *arguments)
    assert (result.returncode, list(tmp_path.iterdir())) == (2, [])
    assert cause in result.stderr
    assert "compiling" not in result.stderr
