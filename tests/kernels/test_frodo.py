"""Every variant of the FrodoKEM kernels against its specification, in the reference interpreter."""

import numpy as np
import pytest

from amxgen.errors import InputError
from amxgen.ir.interpreter import interpret
from amxgen.kernels_clean.frodo.sample import CDF, errors
from amxgen.workflows.catalogue import catalogue, find_kernel
from running import check_variant

SIZES = (640, 976, 1344)
WHOLE = ("as_{}", "sa_{}", "sa4_{}", "as_{}_paper", "sa_{}_paper", "sa4_{}_paper")
SMALL = ("sample_{}", "sample_{}_paper", "transpose_{}", "transpose4_{}", "as_rows_{}", "sb4_{}")
STRIPS = ("sa_rows_{}", "sa4_rows_{}")


def check_variants(name):
    for variant in find_kernel(name).variants():
        check_variant(variant)


def test_the_catalogue_lists_every_form_at_every_size():
    listed = {definition.name for definition in catalogue() if definition.name.startswith("frodo_")}
    assert listed == {f"frodo_{form.format(n)}" for form in WHOLE + SMALL + STRIPS for n in SIZES}


# Between them these end S·A's short band in each of its four parts, and leave no short block at all.
@pytest.mark.parametrize("n", [128, 136, 160, 176, 192, 200, 224])
@pytest.mark.parametrize("form", WHOLE)
def test_whole_products(form, n):
    check_variants(f"frodo_{form.format(n)}")


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("form", SMALL + STRIPS)
def test_strips_transpositions_and_samplers(form, n):
    check_variants(f"frodo_{form.format(n)}")


@pytest.mark.parametrize("batch", [8, 12])
def test_larger_batches(batch):
    check_variants(f"frodo_sa{batch}_136")


def test_strassen_fits_in_scratch_at_the_largest_batch_and_size():
    assert find_kernel("frodo_sa32_1344").trace({"product": "strassen"}).choices == {"product": "strassen"}


@pytest.mark.parametrize("n", SIZES)
@pytest.mark.parametrize("sign", ["rotate", "multiply"])
def test_the_sampler_on_every_value(n, sign):
    variant = find_kernel(f"frodo_sample_{n}").trace({"sign": sign})
    for r in np.resize(np.arange(2**16), (-(-(2**16) // (8 * n)), 8 * n)):
        assert np.array_equal(interpret(variant, {"r": r}).outputs["r"].view(np.int16), errors(r, n))


def test_the_samplers_specification_at_its_steps():
    r = np.array([0, 1, 2 * 4643, 2 * 4643 + 1, 2 * 4644, 2 * 4644 + 1, 65533, 65534, 65535])
    assert errors(r, 640).tolist() == [0, 0, 0, 0, 1, -1, -11, 12, -12]


@pytest.mark.parametrize(("n", "deviation"), [(640, 2.8), (976, 2.3), (1344, 1.4)])
def test_the_tables_have_the_standard_deviations_of_the_specification(n, deviation):
    assert CDF[n][-1] == 2**15 - 1
    assert errors(np.arange(2**16), n).std() == pytest.approx(deviation, abs=0.04)


def test_no_variant_is_flagged_as_unmeasured():
    flags = {
        (form, *variant.choices.values()): variant.unmeasured
        for form in WHOLE + SMALL + STRIPS
        for variant in find_kernel(f"frodo_{form.format(640)}").variants()
    }
    assert ("sa_{}", "two_sided") in flags
    assert not any(flags.values())


@pytest.mark.parametrize("name", ["frodo_sa_100", "frodo_as_644", "frodo_sa4_4096"])
def test_other_sizes_are_refused_with_the_range(name):
    with pytest.raises(InputError, match="from 128 to 2048 in steps of 8"):
        find_kernel(name)
