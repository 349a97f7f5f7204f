"""The examples compute what they say, and go through `amxgen generate` as a user's own files do."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from amxgen.workflows.catalogue import find_kernel

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"


@pytest.mark.parametrize(
    ("file", "name", "soc", "declared"),
    [
        ("fir.py", "fir_4096", "m1", "const int16_t * /* h */"),
        ("matmul_i8.py", "matmul_i8", "m3", "const int32_t * /* bias */"),
    ],
)
def test_generate(amxgen, tmp_path, file, name, soc, declared):
    shutil.copy(EXAMPLES / file, tmp_path)
    result = amxgen("generate", file, "--soc", soc, "--effort", "quick", "--json")
    assert result.returncode == 0, result.stderr
    assert [entry["kernel"] for entry in json.loads(result.stdout)["kernels"]] == [name]
    assert declared in (tmp_path / "generated" / soc / f"{name}.h").read_text()


@pytest.mark.catalogue
@pytest.mark.parametrize("file", ["ring_product.py", "saber_rank_5.py", "matrix_product.py"])
def test_an_example_of_the_algebra_is_under_15_lines_and_is_proved(amxgen, tmp_path, file):
    shutil.copy(EXAMPLES / file, tmp_path)
    assert len((EXAMPLES / file).read_text(encoding="utf-8").splitlines()) < 15
    assert amxgen("generate", file, "--soc", "m1", "--effort", "quick").returncode == 0
    result = amxgen("audit", file, "--strict")
    assert (result.returncode, "the claims on" in result.stdout) == (0, True)


def test_the_filter_answers_an_impulse_with_its_taps():
    x, h = np.zeros(4096 + 31, np.int16), np.arange(2, 66, 2, dtype=np.int16)
    x[31 + 1010] = 2**14  # a half, whose response crosses from one tile into the next
    y = find_kernel(str(EXAMPLES / "fir.py")).run(x=x, h=h).outputs["y"]
    assert y.tolist() == [0] * 1010 + list(range(1, 33)) + [0] * (4096 - 1042)


def test_the_product_adds_its_bias_rounds_and_saturates():
    a_t, b, bias = np.full((256, 64), -2, np.int8), np.full((256, 128), 2, np.int8), np.zeros(128, np.int32)
    bias[:4] = 511, 512, 10**6, -(10**6)
    out = find_kernel(str(EXAMPLES / "matmul_i8.py")).run(a_t=a_t, b=b, bias=bias).outputs["out"]
    assert (out == [-1, 0, 127, -128] + [-1] * 124).all()
