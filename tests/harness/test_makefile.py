"""Tests the Makefile when one build folder serves several runs, on folders named as users name them."""

import shutil

import pytest

from harness.support import KERNEL, copy_kernels, make, run


@pytest.mark.skipif(not (shutil.which("cc") and shutil.which("make")), reason="needs cc and make")
@pytest.mark.parametrize("removed", [False, True])
def test_another_folder_of_kernels_is_compiled_however_old_it_is(tmp_path, removed):
    def verdict(folder):
        program = make(folder, tmp_path / "build", EMULATED=1, OTHER_SYSTEM="apple.c", CFLAGS="-O0")
        return run([program, KERNEL], tmp_path / "results.json").kernel("m1").verdict

    right, wrong = (copy_kernels(tmp_path / name, KERNEL, socs=["m1"]) for name in ("my kernels", "it's; #2"))
    source = wrong / f"m1/{KERNEL}.c"
    source.write_text(source.read_text(encoding="utf-8").replace("AMX(14,", "AMX(20,"), encoding="utf-8")
    assert verdict(right) == "right"
    if removed:
        shutil.rmtree(right)
    assert verdict(wrong) == "wrong"
