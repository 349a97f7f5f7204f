"""Holds the matrix of a Toeplitz product as the product reads it: a sequence in scratch, sorted by stride."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

from amxgen.algebra.polynomials.layouts import Layout
from amxgen.algebra.polynomials.series import signed
from amxgen.dsl import Array, Index, Kernel, Vector, window
from amxgen.ir.kernel import Array as Numbers

Strided = Callable[[Index, range], list[Vector]]
"""From the number of a sequence and some starts, to the s vectors that `strides.py` describes."""


@dataclass(frozen=True)
class Table:
    """One or more sequences aₚ, with memory[p][u][r] = aₚ[origin + s·r + u]."""

    memory: Array
    origin: int

    @property
    def stride(self) -> int:
        return self.memory.shape[1]

    def shifted(self, by: int) -> "Table":
        """The table whose element t is a[t + by]. The stride divides `by`."""
        return replace(self, origin=self.origin - by)

    def every(self, p: Index | int, u: Index | int) -> Callable[[int], Vector]:
        """From a multiple t of s, to the vector of aₚ[t + u], aₚ[t + u + s], aₚ[t + u + 2s], ..."""
        load = cache(self.memory[p, u].at)  # whole lines, which the windows on them share

        def at(t: int) -> Vector:
            r = (t - self.origin) // self.stride
            line = r - r % 32
            return load(r) if r == line else window([load(line), load(line + 32)], r - line)

        return at

    def get(self, p: Index, t: int) -> Vector:
        """aₚ[t], aₚ[t + s], aₚ[t + 2s], ..., in one load."""
        r, u = divmod(t - self.origin, self.stride)
        return self.memory[p, u].at(r)

    def put(self, p: Index, t: int, vector: Vector) -> None:
        """Sets aₚ[t], aₚ[t + s], aₚ[t + 2s], ..."""
        r, u = divmod(t - self.origin, self.stride)
        self.memory[p, u].put(r, vector)

    def part(self, span: range) -> Array:
        """The memory that holds a span, whose start s divides. `unsorted` puts it in order."""
        first = (span.start - self.origin) // self.stride
        return self.memory[:, :, first : first + len(span[:: self.stride])]


def unsorted(part: Numbers) -> Numbers:
    """The sequences in a part of a table, in NumPy."""
    return part.swapaxes(1, 2).reshape(len(part), -1)


class Copy(NamedTuple):
    """A run of one period, where it recurs: a[t + i] = sign·a[run.start + i]."""

    run: range
    t: int
    sign: int


def copies(period: range, wrap: int, span: range, length: int) -> Iterator[Copy]:
    """Cuts the period into runs of that length, and finds every recurrence of each that meets the span.

    The last run may be short, and its stores spill into the start of the next period. So that run comes first, and
    each run's recurrences ascend. For n = 300 and runs of 256, the run from 256 spills over 300 to 511, and then the
    run from 0 recurs at 300 and mends that.
    """
    n = len(period)
    for start in reversed(period[::length]):
        run = range(start, min(start + length, period.stop))
        for turn in range(span.start // n - 1, span.stop // n + 2):
            if span.start < run.stop + turn * n and run.start + turn * n < span.stop:
                yield Copy(run, run.start + turn * n, wrap ** abs(turn))


def tabulate(k: Kernel, layout: Layout, count: int, start: int, strided: Strided) -> Table:
    """`count` sequences, from `start` to the matrix's last row. In a ring, only one period is worked out."""
    s, length = layout.stride, 32 * layout.stride
    span = range(start, round_up(layout.rows, s))
    wanted = list(copies(range(layout.rows) if layout.wrap else span, layout.wrap, span, length))

    table = table_for(k, count, s, [copy.t for copy in wanted])
    for p in k.loop(count):
        runs: dict[range, list[Vector]] = {}
        for run, t, sign in wanted:
            if run not in runs:
                runs[run] = strided(p, run[::s])
            for u, vector in enumerate(runs[run]):
                table.put(p, t + u, signed(sign, vector))
    return table


def table_for(k: Kernel, count: int, s: int, starts: list[int]) -> Table:
    """An empty table with room for a run of 32·s elements from each start, in rows of whole vectors."""
    length = 32 * s
    origin = min(starts) // length * length
    stop = round_up(max(starts), s) + length  # a run that starts between two multiples of s ends a lane further on
    return Table(k.scratch(count, s, round_up(stop - origin, length) // s), origin)


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple
