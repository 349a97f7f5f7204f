"""Runs a few lines of the DSL in the interpreter, on seeded random arrays."""

import numpy as np

from amxgen.dsl import kernel
from amxgen.ir.definedness import check_definedness
from amxgen.ir.interpreter import interpret
from amxgen.ir.trials import random_contents
from amxgen.ir.wrong_elements import first_difference


def definition(body, formula, out, *inputs, inout=False):
    """A kernel that runs `body(k, out, *inputs)` on arrays of these shapes. With `inout`, the formula takes out."""

    def sample(k):
        target = (k.inout if inout else k.output)("out", *np.atleast_1d(out))
        arrays = [k.input(f"in{n}", *np.atleast_1d(shape)) for n, shape in enumerate(inputs)]
        k.spec(formula)
        body(k, target, *arrays)

    return kernel(sample)()


def check_variant(variant):
    """No output rests on unwritten memory, every claim holds, and the result is the specification's."""
    check_definedness(variant)
    random = np.random.default_rng(0)
    inputs = {one.name: random_contents(one, random) for one in variant.inputs}
    run = interpret(variant, inputs)
    assert run.false_claim is None, variant.choices
    assert first_difference(variant, run.outputs, variant.expected(inputs)) is None, variant.choices


def check(*arguments, **options):
    """Holds every variant of `definition(...)` to its formula, and returns their choices."""
    variants = list(definition(*arguments, **options).variants())
    for variant in variants:
        check_variant(variant)
    return [dict(variant.choices) for variant in variants]
