"""What docs/kernels-frodo.md claims of the FrodoKEM kernels' tight costs, counted on scheduled code."""

from functools import cache

import pytest

from amxgen.codegen.plans import Planner
from amxgen.kernels_clean.frodo import strips
from amxgen.models import M1
from amxgen.workflows.catalogue import find_kernel


@cache
def cost(name, **choices):
    return Planner(find_kernel(name).trace(choices), M1).first_look().trace.counts(M1.generation).tight_cost


@pytest.mark.parametrize("n", [640, 976, 1344])
@pytest.mark.parametrize(("product", "transpose"), [("as", "transpose"), ("sa", "transpose"), ("sa4", "transpose4")])
def test_strips_cost_at_most_15_percent_more_than_the_whole(product, transpose, n):
    height = strips.AS_ROWS if product == "as" else strips.SA_ROWS[n]
    best = {"product": "two_sided"} if product == "sa" else {}
    in_strips = cost(f"frodo_{transpose}_{n}") + -(-n // height) * cost(f"frodo_{product}_rows_{n}", **best)
    assert in_strips <= 1.15 * cost(f"frodo_{product}_{n}", **best)


@pytest.mark.parametrize("product", ["as", "sa"])
def test_two_sided_products_save_a_tenth_of_the_published_cost(product):
    assert cost(f"frodo_{product}_640") < 0.9 * cost(f"frodo_{product}_640_paper")


def test_strassen_would_overtake_between_batches_of_64_and_72_at_the_largest_size():
    at_8, at_16 = (cost(name, product="strassen") - cost(name) for name in ("frodo_sa8_1344", "frodo_sa16_1344"))
    assert 64 < 8 + 8 * at_8 / (at_8 - at_16) <= 72
