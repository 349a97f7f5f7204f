"""Input that would take hours is refused, by the limit that it crosses. benchmarks/limits.py shows how soon."""

import textwrap
from pathlib import Path

import pytest

from amxgen.dsl import runaway
from amxgen.errors import InputError
from amxgen.workflows.catalogue import find_kernel, find_kernels
from lines import line_of

HEAD = """\
from amxgen.dsl import Sizes, kernel

@kernel{sizes}
def mine(k, **sizes):
    out, a = k.output("out", 32), k.input("a", 32)
    k.spec(lambda a: a)
    out[:] = a[:]
"""


@pytest.fixture
def written(tmp_path, monkeypatch):
    monkeypatch.setattr(runaway, "_LOOK_EVERY", 0.01)

    def write(body="", sizes=""):
        (tmp_path / "mine.py").write_text(HEAD.format(sizes=sizes) + textwrap.indent(body, "    ") + "\n")
        return str(tmp_path / "mine.py")

    return write


def test_a_choice_of_a_million_options():
    with pytest.raises(InputError, match=r"choice6.py:\d+: .*more than 256 combinations"):
        list(find_kernel(str(Path(__file__).parents[1] / "cases/choice6.py")).variants())


@pytest.mark.parametrize(
    "body",
    ["k.choice('c', *range(257))", "for n in range(9):\n    k.choice(f'c{n}', 0, 1)"],
    ids=["one choice", "many"],
)
def test_too_many_combinations_of_choices(written, body):
    with pytest.raises(InputError, match=r"mine.py:\d+: .*more than 256 combinations"):
        list(find_kernel(written(body)).variants())


def test_just_enough_combinations(written):
    assert len(list(find_kernel(written("for n in range(8):\n    k.choice(f'c{n}', 0, 1)")).variants())) == 256


@pytest.mark.parametrize(
    "sizes",
    [
        "(n=range(10**9))",
        "(n=range(10**30))",
        "(n=__import__('itertools').count())",
        "(n=range(1000), m=range(1000), l=range(1000))",
        "(n=Sizes(range(10**9), range(10**9)))",
    ],
)
def test_too_many_listed_sizes(written, sizes):
    with pytest.raises(InputError, match=f"mine.py:{line_of(HEAD, '@kernel')}: .*65,536"):
        find_kernels([written(sizes=sizes)])


def test_any_number_of_sizes_may_be_allowed(written):
    path = written(sizes="(n=Sizes((1,), range(10**9)))")
    assert find_kernel(f"{path}:mine_999999999").sizes == {"n": 999999999}


@pytest.mark.parametrize(
    "body",
    [
        "for i in range(10**9):\n    out[:] = a[:]",
        "for i in range(10**9):\n    pass",
        "for i in range(10**5):\n    for j in range(10**4):\n        out[:] = a[:]",
        "[a[:] + 1 for i in range(10**9)]",
        "for i in range(10**5):\n    (lambda: [i for j in range(10**4)])()",
    ],
    ids=["storing", "empty", "nested", "comprehension", "in a function"],
)
def test_a_plain_loop_that_is_far_too_long(written, body):
    with pytest.raises(InputError, match=f"mine.py:{len(HEAD.splitlines()) + 1}: .*1,000,000,000 .* 10,000,000"):
        find_kernel(written(body)).trace()


def test_a_long_range_that_is_left_early_is_no_such_loop(written):
    assert find_kernel(written("for i in range(10**9):\n    if i == 10**6:\n        break")).trace().name == "mine"


def test_a_refusal_that_was_swallowed_comes_again(written):
    """Python itself swallows one that lands in a finaliser or a callback of the garbage collector."""
    swallowing = "try:\n    for i in range(10**9):\n        pass\nexcept Exception:\n    pass\n"
    path = written(swallowing + "for i in range(10**8):\n    pass")
    with pytest.raises(InputError, match=f"mine.py:{line_of(Path(path), '10**8')}: .* 100,000,000 "):
        find_kernel(path).trace()
