"""Random clean programs, under random plans, agree with their final machine code."""

import pytest

from amxgen.codegen.plans import Effort
from amxgen.models import M1, M3
from building import self_tested
from random_kernels import random_kernel, random_plan


@pytest.mark.parametrize("model", [M1, M3], ids=["m1", "m3"])
@pytest.mark.parametrize("seed", range(20, 30))
def test_machine_code_agrees_with_the_interpreter(seed, model):
    record = self_tested(random_kernel(seed), random_plan(seed), model)
    assert model.name in record.valid_on


@pytest.mark.parametrize(("seed", "model"), [(3, M1), (8, M3)], ids=["m1", "m3"])
def test_so_does_what_the_solvers_make_of_it(seed, model):
    record = self_tested(random_kernel(seed), random_plan(seed), model, Effort.NORMAL)
    assert record.search.solver
    assert not [note for note in record.search.notes if "finished without" in note]
    assert record.figures.lower_bound <= record.figures.cycles <= record.figures.list_cycles
