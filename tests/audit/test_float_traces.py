"""Floating-point traces that are equal bit for bit are proved so, and those that are not are refuted."""

import numpy as np
import pytest

from amxgen.audit import Extent, Status, traces_equivalent
from amxgen.audit.cone import Cone
from amxgen.audit.floats.guesses import float_trials
from amxgen.audit.symbolic import Symbolic
from amxgen.audit.terms import low_bits
from amxgen.isa import FLOAT_WIDTHS, FORMS, Builder, ElementType, FloatOperation, Generation, Operation
from amxgen.isa.domain import float_literal
from amxgen.isa.floats import encoded
from amxgen.isa.forms.genlut import LOOKUP_MODE
from amxgen.machine import Emulator

f16, bf16, f32, f64 = ElementType.f16, ElementType.bf16, ElementType.f32, ElementType.f64
A, B, OUT, CONSTANTS = range(0x1000, 0x1400, 0x100)
ONES, POSITIONS = CONSTANTS, CONSTANTS + 64
IN_ORDER = bytes(range(0x10, 0x100, 0x22))  # 0 to 15, four bits each


def constants(dtype):
    return encoded(np.ones(dtype.lanes), dtype).tobytes() + IN_ORDER


def compared(dtype, *writers):
    """The finding. If it is a failure, its input has been seen to show one on the emulator."""
    buffers = [Extent("a", A, 256), Extent("b", B, 256), Extent("out", OUT, 64)]
    traces = []
    for write in writers:
        amx = Builder()
        amx.ldx(0, A, 4)
        amx.ldy(0, B, 4)
        amx.ldx(7, ONES)
        amx.ldy(7, ONES)
        write(Floats(amx, dtype))
        amx.stz(0, OUT)
        traces.append(amx.trace())
    finding = traces_equivalent(
        *traces, [*buffers, Extent("k", CONSTANTS, 128, content=constants(dtype))], Generation.M3
    )
    if finding.status is Status.FAILED:
        memories = np.zeros((2, 0x1000), np.uint16)
        memories[:, CONSTANTS // 2 :][:, :36] = np.frombuffer(constants(dtype), np.uint16)
        for name, value in finding.examples[0].elements.items():
            memories[:, {"a": A, "b": B}[name[0]] // 2 + int(name[2:-1])] = value
        for trace, memory in zip(traces, memories, strict=True):
            Emulator(Generation.M3).run(trace, memory)
        assert not np.array_equal(*memories)
    return finding


class Floats:
    """Short words for instructions of one type. Register 7 of X and of Y holds ones."""

    def __init__(self, amx, dtype):
        self.amx, self.dtype = amx, dtype

    def fma(self, x=0, y=0, z=0, *, name="fma", outer=False, **fields):
        form = FORMS[f"{name}{self.dtype.bits}{'' if outer else '_vector'}"]
        self.amx.emit(form, x=64 * x, y=64 * y, z=z, **fields)
        return self

    def clear(self, z=0, **options):
        return self.fma(z=z, drop_x=1, drop_y=1, drop_z=1, **options)

    def move(self, x=0, z=0, **options):
        return self.fma(x, z=z, drop_y=1, drop_z=1, **options)

    def add(self, x, z=0):
        return self.fma(x, z=z, drop_y=1)

    def sum(self, order, z=0, **options):
        for n in order:
            self.fma(n, n, z, **options)
        return self

    def vecfp(self, op, x=0, y=0):
        self.amx.emit(FORMS["vecfp"], op=op, x=64 * x, y=64 * y, widths=FLOAT_WIDTHS[self.dtype, self.dtype])
        return self

    def to_x(self, x, z):
        self.amx.extrh(64 * x, z)
        return self

    def swapped(self):
        self.amx.ldx(0, B, 4)
        self.amx.ldy(0, A, 4)
        return self

    def moved_as_integers(self):
        """X register 0 goes through a signed addition to zero and a lookup."""
        amx = self.amx
        amx.mac16(9, vector=True, drop_x=1, drop_y=1, drop_z=1)
        amx.vecint(Operation.ADD_X, 9, x_signed=1)
        amx.extrh(0, 9)
        amx.ldy(6, POSITIONS)
        amx.genlut(LOOKUP_MODE[4, 4], 6 * 64, 0, from_y=1, target=0)
        return self


MAX, MIN = FloatOperation.MAXIMUM, FloatOperation.MINIMUM
EQUAL = {
    "factors commute": (lambda f: f.clear().sum(range(4)), lambda f: f.swapped().clear().sum(range(4))),
    "either factor is negated": (
        lambda f: f.clear().fma(name="fms"),
        lambda f: f.swapped().move(z=1, name="fms").to_x(0, 1).clear().fma(),
    ),
    "addition commutes": (lambda f: f.move(0).add(1), lambda f: f.move(1).add(0)),
    "adding is a product with one": (lambda f: f.move(0).add(1), lambda f: f.move(0).fma(1, 7)),
    "a product starts from minus zero": (lambda f: f.fma(drop_z=1), lambda f: f.clear(name="fms").fma()),
    "max commutes": (lambda f: f.move(0).vecfp(MAX, 1), lambda f: f.move(1).vecfp(MAX, 0)),
    "a factor times one": (lambda f: f.clear().fma(), lambda f: f.fma(0, 7, 1, drop_z=1).to_x(0, 1).clear().fma()),
    "a sum is cut anywhere": (
        lambda f: f.clear(outer=True).sum(range(4), outer=True),
        lambda f: f.clear(outer=True).sum([0], outer=True).to_x(5, 0).sum([1, 2, 3], outer=True),
    ),
    "outer products are single steps": (
        lambda f: f.clear(outer=True).fma(0, 7, outer=True).fma(1, 7, outer=True),
        lambda f: f.clear().add(0).add(1),
    ),
    "integer instructions move floats": (lambda f: f.clear().fma(), lambda f: f.moved_as_integers().clear().fma()),
    "a constant condition moves": (lambda f: f.vecfp(FloatOperation.IF_POSITIVE, 7), lambda f: f.swapped().move()),
}
DIFFERENT = {
    "a reordered sum": (lambda f: f.clear().sum(range(4)), lambda f: f.clear().sum([0, 1, 3, 2])),
    "reordered outer products": (
        lambda f: f.clear(outer=True).sum([0, 1], outer=True),
        lambda f: f.clear(outer=True).sum([1, 0], outer=True),
    ),
    "a regrouped sum": (lambda f: f.move(0).add(1).add(2), lambda f: f.move(1).add(2).add(0)),
    "an unfused product": (lambda f: f.move(1).fma(), lambda f: f.fma(drop_z=1).add(1)),
    "the other zero": (lambda f: f.clear().sum(range(4)), lambda f: f.clear(name="fms").sum(range(4))),
    "a lost payload": (lambda f: f.move(), lambda f: f.fma(0, 7, drop_z=1)),
    "the sign of a NaN": (
        lambda f: f.fma(drop_z=1, name="fms"),
        lambda f: f.fma(z=1, drop_z=1).to_x(0, 1).move(name="fms"),
    ),
    "a product with zero": (lambda f: f.move(1), lambda f: f.clear(1).to_x(0, 1).move(1).fma()),
    "min for max": (lambda f: f.move(0).vecfp(MAX, 1), lambda f: f.move(0).vecfp(MIN, 1)),
}


@pytest.mark.parametrize("dtype", [f16, f32, f64], ids=str)
@pytest.mark.parametrize("law", EQUAL)
def test_an_exact_law_is_proved(law, dtype):
    assert compared(dtype, *EQUAL[law]).status is Status.PROVED


@pytest.mark.parametrize("dtype", [f16, f32, f64], ids=str)
@pytest.mark.parametrize("fault", DIFFERENT)
def test_an_inexact_one_is_refuted_with_an_input(fault, dtype):
    assert compared(dtype, *DIFFERENT[fault]).status is Status.FAILED


@pytest.mark.parametrize(("weights", "moves"), [([0, 1], True), ([0, 3], False), ([1, 1], False)])
def test_an_integer_outer_product_moves_floats_only_if_it_picks_one(weights, moves):
    graph = Symbolic()
    rows = graph.flip_sign(graph.unspecified("in", 16).reshape(2, 8))
    sums = graph.outer_sum(np.array(weights)[:, None], graph.read(rows, ElementType.i16))
    assert graph.plainly_equal(graph.write(sums, 2), rows[1:]).all() == moves


def random_floats(graph, random):
    """Many short computations on a few floats, so that lots of them are equal, and more are nearly so."""
    leaves = [graph.unspecified("in", 6).reshape(3, 2), *(float_literal(graph, f16, v) for v in (0, -0.0, 1, -1))]
    pool = np.vstack(leaves)
    for count in 60, 300:

        def some(*shape, pool=pool):
            return pool[(len(pool) * random.random(shape) ** 4).astype(int)]

        made = [pool, graph.flip_sign(some(count))]
        for dtype in f16, bf16:
            made += [
                graph.fused(dtype, some(4 * count), some(4 * count), some(4 * count)),
                graph.fused_outer(dtype, some(8, 8), some(2, 8), some(2, 8)).reshape(-1, 2),
                graph.extreme(dtype, some(count), some(count), greatest=dtype is f16),
                graph.if_positive(dtype, some(count), some(count)),
                graph.convert(graph.convert(some(count), dtype, f32), f32, f16),
            ]
        pool = np.vstack([pool, random.permutation(np.vstack(made))])
    return pool


@pytest.mark.parametrize("seed", range(3))
def test_floats_of_one_name_have_the_same_bits(seed):
    graph, random = Symbolic(), np.random.default_rng(seed)
    terms = np.unique(graph.elements(random_floats(graph, random)))
    terms = terms[terms > graph.arrays[0].stop]
    terms = terms[~graph.is_constant(terms)]
    _, firsts, which = np.unique(graph.float_names(terms), return_index=True, return_inverse=True)
    assert len(terms) // 10 < len(terms) - len(firsts)
    cone = Cone(graph, terms)
    trials = np.hstack(list(float_trials(graph, cone, random.integers(1 << 16, size=(3, 64)))))
    values = cone.evaluate(trials) & low_bits(16)
    assert np.array_equal(values, values[firsts[which]])
