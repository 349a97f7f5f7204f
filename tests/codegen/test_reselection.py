"""Sums in place, and CP-SAT's choice of X or Y for each operand, improve on greedy selection."""

from dataclasses import replace

import numpy as np
import pytest

from amxgen.codegen.compile import Plan
from amxgen.codegen.solve.check import meets_specification
from amxgen.codegen.solve.planner import SolvingPlanner
from amxgen.dsl import kernel
from amxgen.models import M1, M3
from random_kernels import Author, ModularAuthor, random_kernel, random_plan


def works(solvers, family, **change):
    planner = SolvingPlanner(family().trace(), M1, solvers, 1)
    greedy, changed = planner.build(Plan()), planner.build(Plan(**change))
    assert meets_specification(planner.kernel, changed.program, M1.generation)
    return greedy, changed


def test_a_sum_goes_on_in_the_row_of_its_term(solvers):
    @kernel
    def reduced(k):
        out, a = k.output("out", 32), k.input("a", 2, 32)
        k.spec(lambda a: a[0] * a[1] - (a[0] * a[1]) ** 2 * a[0])
        value = a[0] * a[1]
        out[:] = value - value * a[0] * value

    greedy, in_place = works(solvers, reduced, in_place=True)
    assert in_place.work == greedy.work - 1


def test_a_loaded_start_takes_an_addition_out_of_a_chain(solvers):
    @kernel
    def horner(k):
        out, a = k.output("out", 32), k.input("a", 9, 32)
        k.spec(lambda a: sum(a[n] * a[0].astype("uint16") ** (8 - n) for n in range(1, 9)))
        value = a.at(32)
        for n in range(2, 9):
            value = value * a[0] + a[n]
        out[:] = value

    greedy, loaded = works(solvers, horner, loaded_starts=True)
    assert loaded.work == greedy.work
    assert loaded.cycles <= greedy.cycles - 5 * M1["accumulate_latency"]


def test_no_value_is_extracted_to_both_sides_where_one_would_do(solvers):
    @kernel
    def path(k):
        """Greedy selection puts the first and the third in X, and only then finds that they meet."""
        out, a = k.output("out", 3, 32), k.input("a", 4, 32)
        k.spec(lambda a: (3 * a)[[0, 2, 0]] * (3 * a)[[1, 3, 2]])
        v = [row * 3 for row in a]
        out[0], out[1], out[2] = v[0] * v[1], v[2] * v[3], v[0] * v[2]

    greedy, chosen = works(solvers, path, best_sides=True)
    assert chosen.work == greedy.work - 1


def test_terms_are_put_on_the_sides_that_let_them_pair(solvers):
    @kernel
    def summed(k):
        out, a = k.output("out", 5, 32), k.input("a", 8, 32)
        k.spec(lambda a: np.vstack([3 * a[:4] * a[4:], -(3 * a[:4]).sum(axis=0)]))
        v = [a[n] * 3 for n in range(4)]
        for n in range(4):
            out[n] = v[n] * a[4 + n]
        out[4] = k.constant(0) - v[0] - v[1] - v[2] - v[3]

    greedy, chosen = works(solvers, summed, best_sides=True)
    assert chosen.work < greedy.work


@pytest.mark.parametrize("seed", range(8))
def test_random_kernels_keep_their_meaning_and_get_no_more_work(solvers, seed):
    source, model = random_kernel(seed, (Author, ModularAuthor)[seed % 2], length=6), (M1, M3)[seed // 4]
    planner = SolvingPlanner(source, model, solvers, 0.2)
    plan = replace(random_plan(seed), in_place=True, loaded_starts=seed % 3 == 0)
    assert planner.work(replace(plan, best_sides=True)).total() <= planner.work(plan).total()
    assert meets_specification(source, planner.build(replace(plan, best_sides=True)).program, model.generation)
