"""Passes reorder a sum or treat a mask as zeros only if the element type allows it. Here the integers forbid both."""

import numpy as np
import pytest

from amxgen.codegen.compile import Plan
from amxgen.codegen.plans import Planner
from amxgen.codegen.prepare.simplify import simplify
from amxgen.codegen.prepare.split import has_long_sum, split_sums
from amxgen.dsl import kernel, outer
from amxgen.ir import ops
from amxgen.ir.interpreter import interpret
from amxgen.ir.trials import trials
from amxgen.isa import ElementType, Generation, Operation, decode
from amxgen.isa.elements import Laws
from amxgen.isa.products import HeldProducts
from amxgen.models import M1
from building import self_tested
from random_kernels import random_kernel, random_plan


@pytest.fixture
def deny(monkeypatch):
    def deny(*laws):
        for dtype in ElementType:
            monkeypatch.setattr(dtype, "laws", Laws(*(law not in laws for law in Laws._fields)))

    return deny


def traced(body):
    @kernel
    def one(k):
        out, a = k.output("out", 32), k.input("a", 12, 32)
        k.spec(lambda a: a[0])
        out[:] = body(k, a)

    return one().trace()


def term_counts(block):
    return [len(op.terms) for op in ops.walk(block) if isinstance(op, ops.Sum)]


def executed(body):
    return [decode(one, Generation.M1) for one in Planner(traced(body), M1).build(Plan()).trace]


def test_sums_are_flattened_and_split_only_if_they_reorder(deny):
    chain = traced(lambda k, a: sum(a[n] for n in range(12))).body
    flat = simplify(chain, merge_accumulations=False)
    assert (term_counts(flat), has_long_sum(chain), term_counts(split_sums(flat))) == ([12], True, [4, 4, 3, 4])
    deny("sums_reorder")
    assert term_counts(simplify(chain, merge_accumulations=False)) == [2] * 11
    assert (has_long_sum(chain), term_counts(split_sums(flat))) == (False, [12])


def test_a_term_of_zero_is_dropped_only_if_zero_is_nothing(deny):
    block = traced(lambda k, a: a[0] + k.constant(0)).body
    assert term_counts(simplify(block, merge_accumulations=False)) == []
    deny("masked_is_zero")
    assert term_counts(simplify(block, merge_accumulations=False)) == [2]


def test_two_terms_share_an_instruction_only_if_sums_reorder(deny):
    def pairs():
        sums = (one for one in executed(lambda k, a: a[0] + a[1] + a[2]) if one.get("op") == Operation.SUM_ADD)
        return [one for one in sums if one.effects.reads.x and one.effects.reads.y]

    assert len(pairs()) == 1
    deny("sums_reorder")
    assert pairs() == []


def test_a_mask_becomes_an_enable_only_if_a_masked_lane_is_a_zero(deny):
    def body(k, a):
        tile = k.tile()
        tile += outer(a[0], a[1].first(5))
        return tile[0]

    assert [one for one in executed(body) if one.get("x_enable")]
    deny("masked_is_zero")
    assert not [one for one in executed(body) if one.get("x_enable")]


@pytest.mark.parametrize("seed", range(20, 24))
def test_with_no_laws_kernels_still_mean_and_compile_to_the_same(deny, monkeypatch, seed):
    clean = random_kernel(seed)
    trial = next(trials(clean))
    deny(*Laws._fields)
    monkeypatch.delattr(HeldProducts, "append")
    assert np.array_equal(interpret(clean, trial.inputs).outputs["out"], trial.expected["out"])
    assert self_tested(clean, random_plan(seed), M1).figures.work
