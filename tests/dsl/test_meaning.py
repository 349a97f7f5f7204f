"""Compares the reference interpreter with NumPy, one operation of the language at a time."""

import numpy as np
import pytest

from amxgen.dsl import i8, i16, i32, kernel, lookup, outer, search, u8, window
from amxgen.errors import InputError
from amxgen.ir.printer import print_kernel
from amxgen.ir.wrong_elements import first_difference

A = np.random.default_rng(5).integers(-(2**15), 2**15, (3, 32))
LANES = np.arange(32)
BOUNDS = [-(2**15) + 2000 * n for n in range(32)]

WORDS = {
    "sum": (lambda k, a: a[0] + a[1] - a[2] + 3, lambda a: a[0] + a[1] - a[2] + 3),
    "product": (lambda k, a: -a[0] * a[1], lambda a: -a[0] * a[1]),
    "exact product": (lambda k, a: a[0].times(a[1], shift=15), lambda a: a[0] * a[1] >> 15),
    "shifts": (lambda k, a: (a[0] >> 3) + (a[1] << 2), lambda a: (a[0] >> 3) + (a[1] << 2)),
    "rounding": (lambda k, a: a[0].rounded(4), lambda a: a[0] + 8 >> 4),
    "window": (lambda k, a: window(list(a), 37), lambda a: a.ravel()[37:69]),
    "masks": (lambda k, a: a[0].first(9).last(27), lambda a: a[0] * ((LANES >= 5) & (LANES < 9))),
    "interleave": (lambda k, a: a[0].interleave(4), lambda a: a[0][LANES % 4 * 8 + LANES // 4]),
    "broadcast": (lambda k, a: a[1].broadcast(7), lambda a: np.full(32, a[1, 7])),
    "column": (lambda k, a: k.stack(a).column(4).first(3), lambda a: np.pad(a[:, 4], (0, 29))),
    "table": (
        lambda k, a: lookup(a[1], search(k.constant(BOUNDS, i16), a[0])),
        lambda a: a[1][np.searchsorted(BOUNDS, a[0], side="right") - 1],
    ),
}


@pytest.mark.parametrize("name", WORDS)
def test_a_word_means_what_numpy_says(name):
    word, meaning = WORDS[name]

    @kernel
    def one(k):
        out, a = k.output("out", 32, dtype=i16), k.input("a", 3, 32, dtype=i16)
        k.spec(meaning)
        out[:] = word(k, a)

    assert (one().run(a=A).outputs["out"] == meaning(A).astype(np.int16)).all()


def test_a_widening_tile_sums_exactly_and_narrows_with_saturation():
    @kernel
    def widen(k):
        wide, small = k.output("wide", 64, dtype=i32), k.output("small", 64, dtype=i8)
        a, b = k.input("a", 64, dtype=i8), k.input("b", 64, dtype=u8)
        k.spec(lambda a, b: (a[3] * b, np.clip(a[3] * b + 8 >> 4, -128, 127)))
        tile = k.tile(i32, factors=i8)
        tile += outer(a, b)
        k.watch("sums", tile)
        wide[:] = tile.wide_row(3)
        small[:] = tile.narrow(3, i8, shift=4, round=True, saturate=True)

    inputs = {"a": np.arange(64) - 60, "b": 4 * np.arange(64)}
    run = widen().run(**inputs)
    assert first_difference(widen().trace(), run.outputs, widen().trace().expected(inputs)) is None
    assert (run.watched["sums"][0] == np.outer(inputs["a"][:16], inputs["b"])).all()


@kernel
def choosy(k):
    out, a = k.output("out", 2, 32, bits=4), k.input("a", 2, 32)
    k.spec(lambda a: a)
    if k.choice("style", "loop", "flat", "never") == "loop":
        k.choice("step", 1, 2)
    k.require(k.choice("style", "loop", "flat", "never") != "never", "it never applies")
    for i in k.loop(2):
        out[i] = a[i] + 16


def test_choices_may_depend_on_earlier_ones_and_be_ruled_out():
    assert [dict(variant.choices) for variant in choosy().variants()] == [
        {"style": "loop", "step": 1},
        {"style": "loop", "step": 2},
        {"style": "flat"},
    ]
    assert choosy().trace({"step": "2"}).choices == {"style": "loop", "step": 2}


@pytest.mark.parametrize(
    ("choices", "cause"),
    [({"style": "never"}, "it never applies"), ({"style": "x"}, "one of loop, flat"), ({"size": 1}, "no choice named")],
)
def test_an_impossible_choice_is_explained(choices, cause):
    with pytest.raises(InputError, match=cause):
        choosy().trace(choices)


def test_only_the_bits_that_count_are_compared_and_a_difference_names_its_store():
    traced, a = choosy().trace(), A[:2]
    outputs = choosy().run(a=a).outputs
    assert first_difference(traced, outputs, traced.expected({"a": a})) is None
    outputs["out"][1, 2] += 1
    assert f":{traced.body[0].body[-1].at.line}: out[1][2] is" in first_difference(traced, outputs, {"out": a})


def test_a_loop_stays_a_loop_in_the_ir():
    text = print_kernel(choosy().trace())
    assert "for i0 < 2:" in text
    assert text.count("store out, offset=64*i0") == 1
