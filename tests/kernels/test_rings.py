"""The NTRU and Saber kernels, in the interpreter: every variant against its specification."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

from amxgen.errors import InputError
from amxgen.ir import ops
from amxgen.workflows.catalogue import catalogue, find_kernel
from running import check_variant

LISTED = [one.name for one in catalogue() if re.match("ntru|saber|poly", one.name)]

# Either side of each size at which a tile fills up, a vector ends, or a split starts to apply.
EDGES = [2, 3, 16, 31, 32, 33, 100, 101, 232, 233, 255, 256, 384, 488, 489, 496, 497, 512, 513, 672, 680, 681, 744, 745]
EDGES += [768, 1008, 1009, 1024, 1025, 1520, 1521, 1536, 2047, 2048]
SAMPLE = random.Random(1).sample(range(2, 2049), 12)


def check_every_variant(name):
    for variant in find_kernel(name).variants():
        check_variant(variant)


def outer_products(name, **choices):
    return sum(isinstance(op, ops.Outer) for op in ops.execution(find_kernel(name).trace(choices).body, {}))


@pytest.mark.parametrize("name", LISTED)
def test_listed_kernels_meet_their_specifications(name):
    check_every_variant(name)


@pytest.mark.parametrize("n", EDGES + SAMPLE)
def test_ntru_at_other_sizes(n):
    check_every_variant(f"ntru_mul_{n}")


@pytest.mark.parametrize("name", ["ntru_mul_33", "ntru_mul_64", "ntru_mul_65", "ntru_mul_999", "poly_mul_96"])
def test_published_algorithms_at_other_sizes(name):
    check_every_variant(f"{name}_paper")


@pytest.mark.parametrize("name", ["ntru_mul_1", "ntru_mul_2049"])
def test_a_size_out_of_range_is_refused_with_the_range(name):
    with pytest.raises(InputError, match="from 2 to 2048"):
        find_kernel(name)


def test_the_specifications_wrap_as_their_rings_do():
    a, x = np.array([1, 2, 3]), np.array([0, 1, 0])
    assert find_kernel("ntru_mul_3").trace().expected({"a": a, "b": x})["c"].tolist() == [3, 1, 2]

    matrix, secret = np.zeros((2, 2, 256), int), np.zeros((2, 256), int)
    matrix[0, 1, [0, 1, 2, 255]], secret[1, 1] = (3, 4, 12, -16), 1
    plain, transposed = (find_kernel(name).trace() for name in ("saber_matvec_2", "saber_matvec_t_2"))
    assert plain.expected({"a": matrix, "s": secret})["out"][:, :4].tolist() == [[2, 0, 1, 2], [0, 0, 0, 0]]
    assert not transposed.expected({"a": matrix, "s": secret})["out"].any()


@pytest.mark.parametrize("file", ["ntru.py", "saber.py"])
def test_a_flagship_is_short_and_needs_only_the_dsl_and_the_algebra(file):
    text = Path(find_kernel("ntru_mul_509").at.path).with_name(file).read_text(encoding="utf-8")
    assert len(text.splitlines()) <= 70
    assert set(re.findall(r"^(?:from|import) (\S+)", text, re.MULTILINE)) == {"amxgen.algebra", "amxgen.dsl"}


@pytest.mark.parametrize("n", [1521, 1528, 1535, 1536])
def test_the_three_way_split_reaches_to_the_end_of_its_tiles(n):
    assert outer_products(f"ntru_mul_{n}", ways=3, piece=512) < 1.07 * outer_products(
        "ntru_mul_1520", ways=3, piece=512
    )


@pytest.mark.parametrize(
    ("name", "choices"),
    [
        ("ntru_mul_677", {"ways": 1, "stride": 8}),
        ("ntru_mul_677", {"ways": 2, "piece": 352}),
        ("ntru_mul_50", {"ways": 1, "stride": 4}),
        ("saber_matvec_4", {"ways": 2, "transposition": "stores"}),
        ("saber_inner_2", {"ways": 1, "transposition": "pairs"}),
    ],
)
def test_the_released_choices_are_still_taken(name, choices):
    assert choices.items() <= find_kernel(name).trace({key: str(one) for key, one in choices.items()}).choices.items()


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("ntru_mul_509_paper", 256),
        ("ntru_mul_677_paper", 484),
        ("ntru_mul_701_paper", 484),
        ("ntru_mul_821_paper", 676),
        ("poly_mul_256_paper", 64),
        ("saber_matvec_2_paper", 512),
        ("saber_matvec_3_paper", 768),
        ("saber_matvec_4_paper", 1024),
    ],
)
def test_baselines_take_the_outer_products_of_the_published_algorithms(name, published):
    assert outer_products(name) == published


@pytest.mark.parametrize(
    ("name", "choices", "documented"),
    [
        ("ntru_mul_509", {"stride": 16}, 272),
        ("ntru_mul_677", {"ways": 3, "piece": 224}, 351),
        ("ntru_mul_701", {"ways": 3, "piece": 256}, 372),
        ("ntru_mul_821", {"ways": 2, "piece": 416}, 632),
        ("saber_matvec_2", {"ways": 1}, 256),
        ("saber_matvec_3", {"ways": 1}, 576),
        ("saber_matvec_3", {"ways": 2}, 432),
        ("saber_matvec_4", {"ways": 2}, 768),
    ],
)
def test_the_winners_take_the_documented_outer_products(name, choices, documented):
    assert outer_products(name, **choices) == documented


def test_the_splits_save_what_their_formulas_promise():
    assert 4 * outer_products("saber_matvec_4", ways=2) == 3 * outer_products("saber_matvec_4", ways=1)
    assert 9 * outer_products("ntru_mul_672", ways=3, piece=224) == 6 * outer_products("ntru_mul_672", stride=8)


def test_only_the_overlapping_stores_are_flagged_as_unmeasured():
    for variant in find_kernel("saber_matvec_3").variants():
        assert bool(variant.unmeasured) == (variant.choices.get("transposition") == "stores")
