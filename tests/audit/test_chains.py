"""Long running sums are proved link by link, and a wrong link is still found."""

import numpy as np
import pytest

from amxgen.audit import polynomials
from amxgen.audit.chains import equal_links
from amxgen.audit.comparison import compare
from amxgen.audit.requirement import Agreement, Difference, Requirement
from amxgen.audit.terms import Graph, Op
from amxgen.dsl import u16

LENGTH, LANES = 400, 4


def running_sums(graph, a, step):
    sums = [a[0]]
    for number, row in enumerate(a[1:], 1):
        sums.append(step(sums[-1], row, number))
    return np.concatenate(sums)


@pytest.fixture
def graph():
    return Graph()


@pytest.fixture
def a(graph):
    return graph.variables("a", (LENGTH, LANES), 16, is_input=True)


@pytest.mark.parametrize("use", ["as it is", "added to", "shifted", "multiplied"])
def test_the_work_is_linear_whatever_is_made_of_the_sums(graph, a, monkeypatch, use):
    def result(sums):
        return {
            "as it is": lambda: sums,
            "added to": lambda: graph.add(sums, a.ravel()[::-1]),
            "shifted": lambda: graph.field(sums, 3, 13),
            "multiplied": lambda: graph.multiply(sums, a.ravel()),
        }[use]()

    got = result(running_sums(graph, a, lambda total, row, _: graph.add(row, total)))
    wanted = result(running_sums(graph, a, lambda total, row, _: graph.add(total, row)))
    sorted_items, merged = [], polynomials._merged

    def counted(parts, bits):
        sorted_items.extend(len(part.rows) for part in parts)
        return merged(parts, bits)

    monkeypatch.setattr(polynomials, "_merged", counted)
    assert compare(graph, got, wanted, Requirement(u16, 16)) == Agreement(LENGTH * LANES, 0)
    assert sum(sorted_items) < 60 * LENGTH * LANES


def test_a_link_that_random_values_only_suggest_is_not_believed(graph, a):
    def rarely_wrong(total, row, number):
        is_rare = graph.subtract(graph.apply(Op.LESS, row, 12346), graph.apply(Op.LESS, row, 12345))
        return graph.add(graph.add(total, is_rare) if number == LENGTH - 2 else total, row)

    got = running_sums(graph, a, rarely_wrong)
    wanted = running_sums(graph, a, lambda total, row, _: graph.add(total, row))
    links = equal_links(graph, got, wanted, 16)
    assert links is None or not (links[got[-2 * LANES :]] == wanted[-2 * LANES :]).any()
    assert isinstance(compare(graph, got, wanted, Requirement(u16, 16)), Difference)
