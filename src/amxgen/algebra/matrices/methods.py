"""Chooses how to multiply two matrices, from their shapes and the directives."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from amxgen.algebra.matrices import bands, few_columns, few_rows
from amxgen.algebra.matrices.edges import Result
from amxgen.algebra.matrices.strassen import strassen
from amxgen.algebra.matrices.transposition import Columns, columns_of, rows_of
from amxgen.dsl import Array, Kernel
from amxgen.dsl.builder import Option

DIRECTIVES = ("product", "sides")

# Scratch holds up to three lines for each term of the sums, and a product of few columns keeps its result there.
DEEPEST, SLICE, TALLEST = 2048, 512, 4096


class Left(NamedTuple):
    """The left factor, which is best stored transposed, since a product takes its columns."""

    array: Array
    transposed: bool

    def terms(self, span: slice) -> "Left":
        return self._replace(array=self.array[span] if self.transposed else self.array[:, span])

    def columns(self, k: Kernel, rows: slice) -> Columns:
        return rows_of(k, self.array[:, rows]) if self.transposed else columns_of(k, self.array[rows])


def product(k: Kernel, result: Result, a: Left, b: Array, directives: Mapping[str, object]) -> None:
    """out = a·b + plus."""
    (m, n), depth = result.shape, len(b)
    if depth > DEEPEST and n > 32:
        in_slices(k, result, a, b, directives)
        return

    method = settle(k, "product", products_for(m, depth, n, a.transposed), directives, (m, depth, n))
    sides = settle(k, "sides", sides_for(m, depth, n, a.transposed, method), directives, (m, depth, n))
    if method == "strassen":
        strassen(k, result, a.array, b)
    elif has_few_rows(m, n):
        with_few_rows(k, result, a, b, method)
    elif sides == 2:
        few_columns.in_strips(k, result, 24, lambda rows: few_columns.two_sided_strip(k, a.array[rows], b))
    elif has_few_columns(m, n):
        few_columns.in_strips(k, result, 32, lambda rows: few_columns.one_sided_strip(k, a.columns(k, rows), b))
    else:
        (bands.from_transposed if a.transposed else bands.from_rows)(k, result, a.array, b)


def has_few_rows(m: int, n: int) -> bool:
    return m <= 8 and n >= 128


def has_few_columns(m: int, n: int) -> bool:
    return n <= 16 and m <= TALLEST


def products_for(m: int, depth: int, n: int, transposed: bool) -> list[str]:
    """The values of `product` that suit a shape."""
    suits = {
        "two_sided": has_few_rows(m, n) and (not transposed or depth <= DEEPEST // 2),
        "mixed": has_few_rows(m, n),
        "one_sided": True,
        "strassen": not transposed and m % 2 == depth % 2 == n % 2 == 0,
    }
    return [name for name, works in suits.items() if works]


def sides_for(m: int, depth: int, n: int, transposed: bool, method: str) -> list[int]:
    """The values of `sides` that suit a shape."""
    in_pairs = has_few_columns(m, n) and n <= 8 and depth % 2 == 0 and not transposed and method != "strassen"
    return [2, 1] if in_pairs else [1]


def settle(
    k: Kernel, name: str, options: list[Option], directives: Mapping[str, object], shape: tuple[int, ...]
) -> Option:
    """The directive if there is one, and else a choice. Strassen's method never won, so it must be asked for."""
    if name not in directives:
        offered = [one for one in options if one != "strassen"]
        return k.choice(name, *offered, about=(shape[::2], *offered)) if len(offered) > 1 else offered[0]
    wanted, others = directives[name], " or ".join(f"{name}={one!r}" for one in options)
    k.require(
        wanted in options, f"{name}={wanted!r} does not suit this {' × '.join(map(str, shape))} product; use {others}"
    )
    return next(one for one in options if one == wanted)


def with_few_rows(k: Kernel, result: Result, s: Left, b: Array, method: str) -> None:
    """Each method takes the columns of s in its own form."""
    if method == "two_sided":
        lines = few_rows.lines_of_rows if s.transposed else few_rows.lines_of_columns
        few_rows.two_sided(k, result, lines(k, s.array), b)
        return
    if not s.transposed and len(s.array) == 8 and len(b) % 4 == 0:
        columns = few_rows.packed_columns(k, s.array)
    else:
        columns = partial(rows_of, k, s.array if s.transposed else few_rows.lines_of_columns(k, s.array).starting)
    (few_rows.mixed if method == "mixed" else bands.one_sided)(k, result, columns, b)


def in_slices(k: Kernel, result: Result, a: Left, b: Array, directives: Mapping[str, object]) -> None:
    """The same for long sums: each slice of the terms is added to what the earlier ones made."""
    first = len(b) % SLICE or SLICE
    product(k, result, a.terms(slice(first)), b[:first], directives)
    for start in k.loop(first, len(b), SLICE):
        span = slice(start, start + SLICE)
        product(k, Result(result.out, result.out), a.terms(span), b[span], directives)
