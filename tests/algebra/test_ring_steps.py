"""Each step of the Toeplitz product by itself, against the formula in its docstring."""

import numpy as np
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from amxgen.algebra.polynomials import splits
from amxgen.algebra.polynomials.blocks import Term, accumulate, block
from amxgen.algebra.polynomials.edge import edge, edge_factors
from amxgen.algebra.polynomials.fold import fold
from amxgen.algebra.polynomials.layouts import Layout, working_layouts
from amxgen.algebra.polynomials.multiplier import earliest_read, joined, surrounded
from amxgen.algebra.polynomials.pieces import Piece
from amxgen.algebra.polynomials.series import Series, laid_out, padded, periodic, stored
from amxgen.algebra.polynomials.strides import TRANSPOSITIONS, by_rows
from amxgen.algebra.polynomials.tables import Table, copies, tabulate
from running import check
from schoolbook import extended

LANES = np.arange(32)
wraps, strides = st.sampled_from([+1, -1]), st.sampled_from([4, 8, 16, 32])
some = settings(max_examples=25)


def layouts(sizes=(1, 700), split=False):
    options = st.builds(lambda n, wrap: list(working_layouts(n, n, wrap)), st.integers(*sizes), wraps)
    return options.flatmap(lambda all_: st.sampled_from([one for one in all_ if one.ways > 1 or not split]))


def zero_outside(a, t):
    return np.where((t >= 0) & (t < len(a)), a[t % len(a)], 0)


def unsorted(memory, origin):
    """The function from t to a[t], for memory[u][r] = a[origin + s·r + u]."""
    return lambda t: memory[(t - origin) % len(memory), (t - origin) // len(memory)]


@given(st.integers(-100, 200), st.integers(-70, 70), st.integers(-70, 70))
def test_series_add_subtract_and_shift(t, start, by):
    def body(k, out, a, b):
        x, y = laid_out(k, a.vectors(), start), stored(k, laid_out(k, b.vectors()), range(64)).shifted(by)
        out[:] = [(x + y.times(-1)).at(t), (x - y).at(t)]

    check(
        body, lambda a, b: np.tile(zero_outside(a, t + LANES - start) - zero_outside(b, t + LANES + by), 2), 64, 96, 64
    )


@given(st.integers(1, 100), wraps, st.integers(-250, 250))
def test_padded_and_periodic(n, wrap, t):
    def body(k, out, a):
        out[:] = [padded(k, Series(a.at), n).at(t), periodic(k, Series(a.at), n, wrap).at(t)]

    check(body, lambda a: np.append(zero_outside(a, t + LANES), extended(a, wrap, t + LANES)), 64, n)


@some
@given(st.sampled_from(list(TRANSPOSITIONS)), st.sampled_from([4, 8]), st.integers(0, 70))
def test_sorting_by_stride(method, s, start):
    def body(k, out, a):
        out.put(0, TRANSPOSITIONS[method](k, Series(a.at), range(start, start + 32 * s, s)))

    check(body, lambda a: a[start : start + 32 * s].reshape(32, s).T, (s, 32), 400)


@given(st.integers(1, 300), wraps, st.integers(-700, 0), st.sampled_from([128, 256]))
def test_copies_of_a_period_cover_a_span_in_spite_of_what_they_spill(n, wrap, start, length):
    a, memory = np.arange(1, n + 1), {}
    for run, t, sign in copies(range(n), wrap, range(start, n), length):
        memory |= {t + i: sign * a[run[i]] if i < len(run) else 0 for i in range(length)}
    assert [memory[t] for t in range(start, n)] == extended(a, wrap, range(start, n)).tolist()


def table_of(k, layout, a):
    return tabulate(k, layout, 1, earliest_read(layout), lambda _, starts: by_rows(k, Series(a.at), starts))


@some
@given(layouts(split=True, sizes=(65, 700)))
def test_tables_hold_a_sequence_and_a_splits_combination_of_it(layout):
    n, h, s = layout.rows, layout.piece, layout.stride

    def body(k, out, a):
        table = table_of(k, layout, a)
        for number, one in enumerate([table, splits.combination(k, layout, table)]):
            for u in k.loop(s):
                out[number, u] = one.shifted(-h).every(0, u)(0)

    def formula(a):
        t = np.arange(s)[:, None] + s * LANES - h
        now, earlier, earliest = (extended(a, layout.wrap, t - i * h) for i in range(3))
        return np.stack([now, now - earlier if layout.ways == 2 else now + earlier + earliest])

    assume(32 * s - h <= n)  # or the vectors reach past the table
    check(body, formula, (2, s, 32), n)


@some
@given(st.integers(1, 200), st.sampled_from([32, 64]), st.booleans())
def test_pieces(terms, h, in_tile):
    def body(k, out, b):
        b0, b1, rest = Piece([Series(b.at).shifted(32)], terms).cut(2, h)
        assert (b0.terms, b1.terms, rest.terms) == (min(terms, h), np.clip(terms - h, 0, h), max(0, terms - 2 * h))
        pieces = (b0 + b1, b0 - rest)
        kept = [one.in_one_tile(k) if in_tile else one.stored(k) for one in pieces]
        out[:] = [one.sequences[0].at(-5) for one in kept]

    t = 32 - 5 + LANES
    check(body, lambda b: np.append(b[t] + b[t + h], b[t] - b[t + 2 * h]), 64, 300)


@some
@given(strides, st.integers(1, 300), wraps)
def test_accumulate_and_block(s, terms, sign):
    lead, origin, height = 32 - s, -32 * 32, 32 * s - (32 - s)
    shapes = (1, s, 32 * (32 // s + 2)), 400

    def term(a, b):
        return Term(Table(a, origin), Piece([Series(b.at).shifted(32)], terms), sign)

    def into_a_tile(k, out, a, b):
        accumulate(k, tile := k.tile(), term(a, b), 0)
        out.put(0, [tile[r] for r in range(32)])

    def tile(a, b):
        total, r, i = np.zeros((32, 32), np.int64), LANES[:, None], LANES
        for q in range(-(-terms // 32)):
            for u in range(s):
                taken = 32 * q + i // s * s + (s - 1 - u) < terms
                total += unsorted(a[0], origin)(s * r + u - 32 * q - lead) * b[32 + 32 * q + i - u] * taken
        return sign * total

    def folded(k, out, a, b):
        out.put(0, block(k, range(height), term(a, b)).vectors(range(height)))

    def coefficients(a, b):
        t = np.arange(height)[:, None]
        j = t % s - (s - 1) + np.arange(terms)
        return sign * (unsorted(a[0], origin)(t - j) * b[32 + j]).sum(axis=1)

    check(into_a_tile, tile, (32, 32), *shapes)
    check(folded, coefficients, height, *shapes)


@some
@given(strides, st.sampled_from([-32, 0]), st.integers(1, 32))
def test_fold(s, start, rows):
    extent = range(start, s * rows)

    def body(k, out, a):
        out.put(0, fold(k, k.stack(a), s, extent).vectors(extent))

    def formula(a):
        t = s * LANES[:, None] + LANES - (32 - s)
        return np.array([a[t == one].sum() for one in extent])

    check(body, formula, len(extent), (32, 32))


@some
@given(st.integers(1, 8))
def test_edge(vectors):
    def body(k, out, a, b):
        piece = Piece([Series(b.at).shifted(32)], 32 * vectors)
        out[:] = edge(k, [edge_factors(Series(a.at), 512, piece.terms)], piece, 512).at(512 - 32)

    def formula(a, b):
        terms = [(q, u) for q in range(vectors) for u in range(16)]
        return np.append([0] * 16, sum(a[496 + u - 32 * q] * b[32 + 32 * q + LANES[:16] - u] for q, u in terms))

    check(body, formula, 32, 600, 400)


@some
@given(layouts())
def test_surrounded(layout):
    n, t = layout.columns, np.arange(-32, layout.terms)

    def body(k, out, b):
        out.put(0, surrounded(k, layout, Series(b.at)).vectors(range(-32, layout.terms)))

    check(body, lambda b: zero_outside(b, t) if layout.padded else extended(b, layout.wrap, t), len(t), n)


@some
@given(st.integers(1, 500))
def test_joined_adds_each_carry_to_the_block_before(n):
    layout = Layout(n, n, +1, ways=1, stride=4, piece=128)

    def body(k, out, blocks):
        last_first = (Series(blocks[i].at).shifted(32) for i in reversed(range(layout.blocks)))
        out.put(0, joined(k, layout, last_first).vectors(range(n)))

    def formula(blocks):
        total = np.zeros(32 + 512, np.int64)
        for i in range(layout.blocks):
            total[128 * i : 128 * i + 160] += blocks[i]
        return total[32 : 32 + n]

    check(body, formula, n, (4, 160))


@some
@given(layouts(split=True, sizes=(65, 700)))
def test_each_block_of_a_split_is_that_of_the_plain_product(layout):
    n, h, complete = layout.rows, layout.piece, min(layout.piece, layout.last, 32 * layout.stride - layout.lead)

    def body(k, out, a, b):
        table, piece = table_of(k, layout, a), Piece([surrounded(k, layout, Series(b.at))], layout.terms)
        split = splits.two_way if layout.ways == 2 else splits.three_way
        blocks = split(k, layout, table, lambda: splits.combination(k, layout, table), piece)
        for i, one in enumerate(blocks):
            out.put(i * complete, one.vectors(range(complete)))

    def formula(a, b):
        t = np.concatenate([i * h + np.arange(complete) for i in reversed(range(layout.ways))])
        return extended(a, layout.wrap, t[:, None] - np.arange(n)) @ b

    check(body, formula, layout.ways * complete, n, n)
