"""The whole kernel files in the manual's pages on the algebra meet their specifications."""

import re
from pathlib import Path

import pytest

from amxgen.audit.requirement import Agreement
from amxgen.ir.definedness import check_definedness
from amxgen.ir.trials import fault_over_reals
from amxgen.workflows.catalogue import find_kernel
from kernel_files import write_kernel
from proving import decide_clean, first_failed_trial
from running import check_variant

DOCS = Path(__file__).resolve().parents[2] / "docs"
KERNELS = {
    "algebra.md": ["multiply_add.py:multiply_add_512"],
    "modular.md": ["pointwise.py", "matmul_mod.py"],
    "floating-point.md": ["layer.py", "axpy.py"],
}


def files_on(page):
    """A block of Python that starts with a file's name is that file."""
    blocks = re.findall(r"^```python\n(# (\w+\.py)\n.*?)^```", (DOCS / page).read_text("utf-8"), re.S | re.M)
    return {name: source for source, name in blocks}


def traced(page, kernel, folder):
    for name, source in files_on(page).items():
        (folder / name).write_text(source, "utf-8")
    return find_kernel(f"{folder}/{kernel}").trace()


@pytest.mark.parametrize("page", KERNELS)
def test_every_file_is_tested_and_the_commands_name_the_first(page):
    assert list(files_on(page)) == [kernel.split(":")[0] for kernel in KERNELS[page]]
    text, first = (DOCS / page).read_text("utf-8"), KERNELS[page][0]
    assert f"$ amxgen generate {first}\n" in text
    assert f"$ amxgen audit --strict {first}\n" in text


@pytest.mark.parametrize("kernel", KERNELS["algebra.md"])
def test_a_ring_product_is_right_on_random_and_extreme_inputs(kernel, tmp_path):
    assert first_failed_trial(traced("algebra.md", kernel, tmp_path)) is None


def test_its_other_size_is_right_and_keeps_its_claims(tmp_path):
    check_variant(traced("algebra.md", "multiply_add.py:multiply_add_1000", tmp_path))


@pytest.mark.parametrize("kernel", KERNELS["modular.md"])
def test_a_modular_kernel_is_proved_for_all_legal_inputs(kernel, tmp_path):
    assert isinstance(decide_clean(traced("modular.md", kernel, tmp_path)), Agreement)


@pytest.mark.parametrize("way", [0, 1])
def test_both_pointwise_sums_are_proved(way, tmp_path):
    section = (DOCS / "modular.md").read_text("utf-8").split("### Pointwise sums")[1]
    declarations = """L, mod, out = 3, Modulus(k, 3329), k.output("out", 8, 32, dtype=i16, modulo=3329)
a, b = (k.input(name, L, 8, 32, dtype=i16, within=3328) for name in "ab")
k.spec(lambda a, b: (a * b).sum(axis=0))
"""
    path, _ = write_kernel(tmp_path, declarations + re.findall(r"```python\n(.*?)```", section, re.S)[way])
    assert isinstance(decide_clean(find_kernel(str(path)).trace()), Agreement)


@pytest.mark.parametrize("kernel", KERNELS["floating-point.md"])
def test_a_floating_point_kernel_is_close_to_its_specification(kernel, tmp_path):
    clean = traced("floating-point.md", kernel, tmp_path)
    check_definedness(clean)
    assert fault_over_reals(clean) is None
