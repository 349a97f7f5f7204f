"""Makes random floating-point kernels, which use every operation that the DSL has for floats."""

import random

from amxgen.dsl import (
    bf16,
    f16,
    f32,
    f64,
    fma,
    kernel,
    lookup,
    maximum,
    minimum,
    narrowed,
    outer,
    relu,
    search,
    wide_product,
    widened,
    window,
)

VECTORS = 12


class Author:
    """`modern` allows what only an M2 or later has."""

    def __init__(self, k, seed, modern):
        self.k, self.random, self.modern = k, random.Random(seed), modern
        self.dtype = dtype = [f32, f16, f64, bf16 if modern else f16][seed % 4]
        self.lanes = dtype.lanes
        self.out = k.inout("out", VECTORS * self.lanes, dtype=dtype)
        self.a = k.input("a", VECTORS * self.lanes, dtype=dtype)
        self.tile, self.total = k.tile(dtype), k.accumulator(dtype)
        self.values, self.loops = [], []

    def index(self, highest):
        following = [index for index, trips in self.loops if trips - 1 <= highest]
        return self.random.choice([self.random.randint(0, highest), *following])

    def address(self):
        return self.index(VECTORS - 2) * self.lanes + self.random.choice([0, 0, 0, 3])

    def leaf(self):
        return self.random.choice(
            [
                lambda: self.a.at(self.address()),
                lambda: self.a.at(self.address()),
                lambda: self.out.at(self.address()),
                lambda: self.tile[self.index(self.lanes - 1)],
                lambda: self.tile.column(self.index(self.lanes - 1)),
                lambda: self.random.choice([self.total, *self.values]),
                lambda: self.k.constant(self.random.choice([0, -0.0, 1, 0.1, -3]), self.dtype),
            ]
        )()

    def vector(self, depth=2):
        if not depth or self.random.random() < 0.2:
            return self.leaf()
        pick, lanes = self.random.choice, self.lanes

        def v():
            return self.vector(depth - 1)

        words = [
            lambda: v() + v(),
            lambda: v() - v(),
            lambda: v() * v(),
            lambda: pick([0.0, 2.5]) - v(),
            lambda: -v(),
            lambda: fma(v(), v(), v()),
            lambda: fma(v().broadcast(self.index(lanes - 1)), v().interleave(2), v()),
            lambda: pick([maximum, minimum])(v(), pick([v, lambda: 0, lambda: -0.0])()),
            lambda: relu(v()),
            lambda: v().first(self.index(lanes)),
            lambda: v().last(self.index(lanes)),
            lambda: v().broadcast(self.index(lanes - 1)),
            lambda: v().interleave(pick([2, 4, 8])),
            lambda: window([v(), v()], self.index(lanes)),
            lambda: lookup(v(), search(v(), v())),
        ]
        if self.dtype.width == 2 and self.modern:
            words.append(lambda: narrowed([half * 1.5 for half in widened(v())], self.dtype))
        self.values.append(result := pick(words)())
        return result

    def block(self, length):
        for _ in range(length):
            self.random.choice(
                [self.store, self.store, self.product, self.row, self.accumulate, self.loop, self.wide]
            )()

    def store(self):
        self.out.put(self.address(), self.vector())

    def product(self):
        self.tile += outer(self.vector(1), self.vector(1))
        self.tile -= outer(self.leaf(), self.leaf())

    def row(self):
        r = self.index(self.lanes - 1)
        self.tile[r] = self.random.choice([self.vector, lambda: self.vector(1) + self.tile[r]])()

    def accumulate(self):
        self.total += self.vector(1)

    def loop(self):
        if len(self.loops) == 2:
            return
        outside, trips = list(self.values), self.random.choice([2, 5, 8])
        for index in self.k.loop(trips):
            self.loops.append((index, trips))
            self.block(3)
            self.loops.pop()
        self.values = outside

    def wide(self):
        if self.dtype.width != 2 or self.loops:
            return
        tile = self.k.tile(f32, factors=self.dtype)
        tile += outer(self.leaf(), self.leaf().interleave(4))
        tile[3] -= wide_product(self.leaf(), self.leaf())
        results = [tile.narrow(3, self.dtype), tile.narrow_column(self.index(31), self.dtype)] if self.modern else []
        if not results or self.random.random() < 0.5:
            results += [half.reinterpret(self.dtype) for half in tile.wide_row(3)]
        for result in results:
            self.out.put(self.address(), result)


def random_float_kernel(seed, *, modern):
    @kernel
    def drawn(k):
        author = Author(k, seed, modern)
        k.spec(lambda out, a: out)  # untrue: only the clean kernel says what it gives
        author.block(8)
        author.out.put(0, [author.total, author.tile[1], author.tile.column(2)])

    return drawn().trace()
