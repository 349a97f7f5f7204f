"""The audit proves the code that the pipeline generates for random kernels."""

import pytest

from amxgen.audit import Check, Status
from amxgen.models import M1, M3
from proving import findings_of_trace
from random_kernels import ModularAuthor, random_kernel, random_plan


def assert_equivalent(kernel, seed):
    finding = findings_of_trace(kernel, random_plan(seed), (M1, M3)[seed % 2])[Check.EQUIVALENCE]
    assert finding.status is Status.PROVED, str(finding)


@pytest.mark.parametrize("seed", range(12))
def test_equivalence_is_proved(seed):
    assert_equivalent(random_kernel(seed), seed)


@pytest.mark.parametrize("seed", range(4))
def test_it_is_with_the_words_for_modular_arithmetic_too(seed):
    assert_equivalent(random_kernel(seed, ModularAuthor, length=3), seed)
