"""Scheduled floating-point code gives the clean kernel's very bits."""

import numpy as np
import pytest

from amxgen.algebra import matrix
from amxgen.audit import Check, Status
from amxgen.codegen.compile import Plan
from amxgen.codegen.plans import FIRST_PLAN, Effort, Planner
from amxgen.codegen.program import CONSTANTS
from amxgen.codegen.select.availability import check_available
from amxgen.codegen.solve.check import _final_memory, _sizes
from amxgen.dsl import bf16, f16, f32, f64, fma, kernel, relu
from amxgen.errors import CheckError, InputError
from amxgen.ir.trials import trials
from amxgen.ir.wrong_elements import first_difference
from amxgen.isa import Generation, floats
from amxgen.models import M1, M3
from amxgen.workflows.generate import self_test
from building import record_of, self_tested
from proving import findings_of_trace
from random_floats import random_float_kernel
from random_kernels import random_plan


def check_on_emulator(traced, program, model):
    sizes = _sizes(program, {CONSTANTS: len(program.constants)} | {one.name: one.footprint for one in traced.arguments})
    for trial in trials(traced):
        contents = {CONSTANTS: program.constants} | {name: array.tobytes() for name, array in trial.inputs.items()}
        memory = _final_memory(program, sizes, contents, model.generation)
        outputs = {out.name: memory[out.name][: out.size].view(out.dtype.numpy) for out in traced.outputs}
        assert first_difference(traced, outputs, trial.expected) is None, trial.name


@pytest.mark.parametrize("model", [M1, M3], ids=["m1", "m3"])
@pytest.mark.parametrize("seed", range(8))
def test_random_programs(seed, model):
    traced = random_float_kernel(seed, modern=model is M3)
    check_on_emulator(traced, Planner(traced, model).build(random_plan(seed)).program, model)


@pytest.mark.parametrize("seed", range(8, 12))
def test_and_the_audit_proves_them_equal(seed):
    findings = findings_of_trace(random_float_kernel(seed, modern=True), random_plan(seed), M3)
    assert findings[Check.EQUIVALENCE].status is Status.PROVED


def layer(dtype, sums, result):
    @kernel
    def ragged_layer(k):
        c, bias = k.output("c", 19, 37, dtype=result), k.input("bias", 37, dtype=sums)
        a, b = matrix(k, k.input("a", 19, 5, dtype=dtype)), matrix(k, k.input("b", 37, 5, dtype=dtype))
        k.spec(lambda bias, a, b: np.maximum(a @ b.T + bias, 0))
        c[:] = relu(a.astype(sums) @ b.T.astype(sums) + bias).astype(result)

    return ragged_layer().trace()


@pytest.mark.parametrize(("types", "model"), [((f64, f64, f64), M1), ((f16, f32, f32), M1), ((bf16, f32, bf16), M3)])
def test_a_ragged_layer(types, model):
    traced = layer(*types)
    check_on_emulator(traced, Planner(traced, model).build(FIRST_PLAN).program, model)


@kernel
def dot(k):
    out, a, b = k.output("out", 16, dtype=f32), k.input("a", 24, 16, dtype=f32), k.input("b", 24, 16, dtype=f32)
    k.spec(lambda a, b: (a * b).sum(axis=0))
    total = k.accumulator(f32)
    for i in k.loop(24):
        total.set(fma(a[i], b[i], total))
    out[:] = total


def test_the_solvers_leave_a_sum_in_its_order_although_it_is_slow():
    record = self_tested(dot().trace(), Plan(split=True), M1, Effort.NORMAL)
    assert record.figures.cycles >= 24 * M1["accumulate_latency"]
    assert [buffer.dtype for buffer in record.buffers] == ["f32"] * 3
    with pytest.raises(ValueError, match="only from version 7 on"):
        type(record).model_validate(record.model_dump() | {"version": 6})


def lanewise(body, formula):
    @kernel
    def sample(k):
        out, a = k.output("out", 64, 16, dtype=f32), k.input("a", 64, 16, dtype=f32)
        k.spec(formula)
        for i in k.loop(64):
            out[i] = body(a[i])

    return sample().trace()


@pytest.mark.parametrize(
    ("meant", "made", "cause"),
    [
        (lambda v: v * 1, lambda v: v + 0.0, r"is 0\.0, but the clean kernel gives -0\.0"),
        (lambda v: v, lambda v: v * 1, r"is NaN \(0x7fc00000\), but the clean kernel gives NaN \(0x"),
    ],
)
def test_the_self_test_sees_what_equals_over_the_reals_and_differs_in_its_bits(meant, made, cause):
    with pytest.raises(CheckError, match=cause):
        self_test(lanewise(meant, lambda a: a), record_of(lanewise(made, lambda a: a), Plan(), M1))


def test_the_self_test_holds_the_clean_kernel_to_its_specification():
    with pytest.raises(CheckError, match=r"test_floats\.py:\d+: out\[0\]\[0\] is 4\.0, but the specification gives 6"):
        self_tested(lanewise(lambda v: v + v, lambda a: 3 * a), Plan(), M1)


@pytest.mark.parametrize("dtype", [f16, bf16, f32, f64])
def test_the_trials_hold_every_kind_of_float(dtype):
    values = np.concatenate(
        [floats.decoded(one.inputs["a"], dtype).ravel() for one in trials(layer(dtype, dtype, dtype))]
    )
    smallest_normal = 2.0 ** (2 - 2 ** (dtype.exponent_bits - 1))
    kinds = np.isnan(values), np.isinf(values), values == 0, (values != 0) & (np.abs(values) < smallest_normal)
    assert all({*np.signbit(values[kind])} == {False, True} for kind in kinds)


@pytest.mark.parametrize(
    ("types", "cause"), [((bf16, bf16, bf16), "has no bf16 arithmetic"), ((f16, f32, f16), "cannot narrow f32 to f16")]
)
def test_an_m1_refuses_what_it_lacks_at_the_authors_line(types, cause):
    with pytest.raises(InputError, match=rf"test_floats\.py:\d+: in \S+ an M1 {cause}; .* --soc m3"):
        check_available(layer(*types), Generation.M1)
    check_available(layer(*types), Generation.M2)
