"""Makes seeded random kernels and plans. The reference interpreter is their specification."""

import random

from amxgen.codegen.compile import Plan
from amxgen.codegen.prepare.unroll import Unrolling
from amxgen.codegen.schedule.order import Order
from amxgen.dsl import (
    agreements,
    i8,
    i16,
    i32,
    kernel,
    lookup,
    outer,
    popcount,
    search,
    select,
    u8,
    u16,
    u32,
    wide_product,
    widened,
    window,
)
from amxgen.ir.interpreter import interpret

VECTORS = 12


class Author:
    def __init__(self, k, seed):
        self.k, self.random = k, random.Random(seed)
        self.out, self.a = k.inout("out", 32 * VECTORS), k.input("a", 32 * VECTORS, dtype=i16)
        self.scratch = k.scratch(32 * VECTORS)
        self.scratch[:] = self.a.vectors()
        self.loops, self.values, self.tiles, self.accumulators = [], [], [], []

    def index(self, high, unit=1):
        """From 0 to `high`, following some of the running loops."""
        value, low, top = 0, 0, 0
        for index, trips in self.loops:
            step = self.random.choice([0, 1, 1, 2, -1, 3, 32]) * unit
            if top - low + abs(step) * (trips - 1) <= high:
                value += step * index
                low, top = low + min(0, step * (trips - 1)), top + max(0, step * (trips - 1))
        return value - low + self.random.randint(0, (high - top + low) // unit) * unit

    def address(self):
        return self.index(32 * (VECTORS - 1), self.random.choice([1, 32, 32, 32]))

    def vector(self, depth=0):
        pick, kind = self.random.choice, self.random.randrange(16 if depth < 3 else 6)

        def inner():
            return self.vector(depth + 1)

        if kind < 2 and self.values:
            return pick(self.values)
        if kind < 4 and self.tiles:
            return (pick(self.tiles).row if kind == 2 else pick(self.tiles).column)(self.index(31))
        if kind < 6:
            return pick([self.a, self.scratch, self.out]).at(self.address())
        if kind < 8:
            parts = [inner() for _ in range(self.random.randint(2, 4))]
            return window(parts, self.index(32 * (len(parts) - 1)))
        value = pick(
            [
                lambda: pick([inner().first, inner().last])(self.index(32)),
                lambda: inner().interleave(pick([2, 4, 8])),
                lambda: inner().broadcast(self.index(31)),
                lambda: inner() * inner(),
                lambda: inner().times(inner(), shift=self.random.randint(1, 20)),
                lambda: inner() - inner(),
                lambda: -inner(),
                lambda: sum(inner() for _ in range(pick([2, 3, 10 - 3 * depth]))),
                lambda: (inner() >> self.random.randint(1, 15)) + pick([0, 7]),
                lambda: inner().rounded(self.random.randint(0, 15)),
                lambda: inner().reinterpret(pick([u16, i16])),
                lambda: lookup(inner(), search(inner().reinterpret(i16), inner().reinterpret(i16))),
                lambda: (inner().reinterpret(i8).last(self.index(64)) * inner().reinterpret(u8) >> 2).reinterpret(u16),
                lambda: self.k.constant(pick([0, 1, 65535])),
                lambda: pick(self.accumulators) + 0 if self.accumulators else inner(),
            ]
        )()
        self.values.append(value)
        return value

    def block(self, length):
        for _ in range(length):
            self.random.choice([self.store] * 3 + [self.on_tile] * 4 + [self.accumulate, self.loop, self.widen])()

    def store(self):
        self.random.choice([self.out, self.scratch]).put(self.address(), self.vector())

    def on_tile(self):
        kind = self.random.randrange(8)
        if not self.tiles or (kind == 0 and len(self.tiles) < 4):
            self.tiles.append(self.k.tile(self.random.choice([u16, i16])))
        tile = self.random.choice(self.tiles)
        if kind < 3:
            tile += outer(self.vector(1), self.vector(1))
        elif kind == 3:
            tile -= outer(self.vector(1), self.vector(1))
        elif kind == 4:
            tile[self.index(31)] = self.vector()
        elif kind < 7:
            tile[self.index(31)] += self.vector()
        else:
            tile.shift(self.random.randint(1, 3), round=self.random.random() < 0.5)

    def accumulate(self):
        if not self.accumulators or self.random.random() < 0.3:
            self.accumulators.append(self.k.accumulator())
        accumulator = self.random.choice(self.accumulators)
        accumulator += self.vector()

    def widen(self):
        if self.random.random() < 0.6:
            return
        dtype, factors = self.random.choice([(i32, i8), (u32, u8), (i16, i8), (i32, i16), (u32, u16)])
        tile = self.k.tile(dtype, factors=factors)
        tile += outer(self.vector(1).reinterpret(factors), self.vector(1).reinterpret(factors))
        if self.random.random() < 0.3:
            tile.shift(2, round=True)
        if self.random.random() < 0.5:
            self.out.put(self.address(), self.random.choice(tile.wide_row(self.index(15))).reinterpret(u16))
        narrow = tile.narrow(self.index(15), factors, shift=5, round=True, saturate=self.random.random() < 0.5)
        self.out.put(self.address(), narrow.reinterpret(u16))

    def loop(self):
        if len(self.loops) == 2:
            return
        outside = list(self.values), list(self.tiles), list(self.accumulators)
        trips = self.random.choice([1, 2, 3, 4, 5, 8, 11])
        for index in self.k.loop(trips):
            self.loops.append((index, trips))
            self.block(self.random.randint(1, 3))
            self.loops.pop()
        self.values, self.tiles, self.accumulators = outside

    def finish(self):
        """Lets every live tile and the scratch reach the output."""
        for n in range(VECTORS):
            ends = [tile.column(n) + tile.row(31 - n) for tile in self.tiles] + self.accumulators
            self.out.put(32 * n, sum(ends, self.out.at(32 * n) + self.scratch.at(32 * n)))


class ModularAuthor(Author):
    """Adds the words that arithmetic modulo a prime needs."""

    def __init__(self, k, seed):
        super().__init__(k, seed)
        self.table = k.table([self.random.randrange(1 << 16) for _ in range(32 * VECTORS)])

    def typed(self, width):
        return self.vector(2).reinterpret(self.random.choice({1: [i8, u8], 2: [i16, u16], 4: [i32, u32]}[width]))

    def vector(self, depth=0):
        if depth > 1 or self.random.random() < 0.6:
            return super().vector(depth)
        pick, one = self.random.choice, self.typed(2)
        return pick(
            [
                lambda: self.table.at(self.address()),
                lambda: one.high(self.typed(2), plus=pick([None, one.reinterpret(i16)]), subtract=pick([False, True])),
                lambda: select(one < self.vector(2).reinterpret(one.dtype), self.vector(2), 7),
                lambda: one >= self.random.randrange(-40000, 70000),
                lambda: pick(widened(self.typed(pick([1, 2])))).reinterpret(u16),
                lambda: popcount(self.typed(pick([2, 4]))).reinterpret(u16),
            ]
        )()

    def on_tile(self):
        super().on_tile()
        tile, kind = self.random.choice(self.tiles), self.random.randrange(4)
        if kind == 0:
            tile -= outer(self.typed(2), self.typed(2), shift=self.random.randint(1, 20))
        elif kind == 1:
            tile += agreements(self.typed(2), self.typed(2))

    def widen(self):
        pick = self.random.choice
        dtype, factors = pick([(i32, i8), (u32, u8), (i16, i8), (i32, i16), (i32, i16), (u32, u16)])
        width, tile, total = (
            factors.width,
            self.k.tile(dtype, factors=factors),
            self.k.accumulator(dtype, factors=factors),
        )
        tile += outer(self.typed(pick([width, dtype.width // 2])), self.typed(width), shift=pick([0, 0, 3]))
        for index in self.k.loop(pick([1, 3])):
            self.loops.append((index, 3))
            outside = list(self.values)
            tile[self.index(15)] -= wide_product(self.typed(width), self.typed(width), shift=pick([0, 5]))
            tile[self.index(15)] += self.typed(width)
            total += wide_product(self.typed(width), self.typed(width))
            self.loops.pop()
            self.values = outside
        if dtype.width == 4 and self.random.random() < 0.5:
            tile += tile.low_bytes() * pick([-3329, 1, 65535])
        results = [tile.narrow(self.index(15), factors, shift=3), pick([*total.vectors(), total.narrow(factors)])]
        if self.random.random() < 0.4:
            results.append(pick(tile.wide_row(self.index(15))))
        if width == 2:
            results.append(
                tile.narrow_column(self.index(31), factors, shift=9, round=True, saturate=pick([False, True]))
            )
        for result in results:
            self.out.put(address := self.address(), self.out.at(address) + result.reinterpret(u16))


class LoopAuthor(Author):
    """Writes a little straight code and then one loop, and lets its tiles reach the output in a few instructions."""

    def block(self, length):
        super().block(2)
        outside, trips = (list(self.tiles), list(self.accumulators)), self.random.choice([5, 8, 11, 24])
        for index in self.k.loop(trips):
            self.loops.append((index, trips))
            super().block(length)
        self.tiles, self.accumulators = outside

    def loop(self):
        self.store()

    def vector(self, depth=0):
        return super().vector(max(depth, 2))

    def finish(self):
        ends = [tile.column(1) + tile.row(2) for tile in self.tiles] + self.accumulators
        self.out.put(0, sum(ends, self.out.at(0) + self.scratch.at(32)))


def random_kernel(seed, author_type=Author, length=10):
    @kernel
    def drawn(k):
        author = author_type(k, seed)
        k.spec(lambda out, a: interpret(traced, {"out": out, "a": a}).outputs["out"])
        author.block(length)
        author.finish()

    traced = drawn().trace()
    return traced


def random_plan(seed):
    pick = random.Random(seed).choice
    unrolling = Unrolling(pick([0, 0, 40, 300]), pick([0, 16, 64]), pick([False, True]))
    switches = {
        name: pick([False, True])
        for name in ("split", "early_rows", "lookups_via_z", "hoist", "fuse", "reorder", "pipeline")
    }
    return Plan(unrolling, order=pick(list(Order)), **switches)
