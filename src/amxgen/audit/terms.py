"""Defines the audit's graph of expressions over 64-bit two's complement integers.

A term is the number of a node, and every method works on whole arrays of terms. The terms that one call makes are a
batch. A term refers only to earlier batches, so one pass over the batches visits operands before their users.
"""

from bisect import bisect_right
from collections.abc import Callable
from enum import IntEnum
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from amxgen.audit.floats.operations import Operation
from amxgen.ir.promises import Limits
from amxgen.isa import ElementType

Numbers = NDArray[np.int64]
Terms = NDArray[np.int64]

SMALL_CONSTANTS = 1 << 16
"""Below this, a term is the constant of its own number."""
MAX_TERMS = 1 << 25


class NotProved(Exception):
    """A method of proof gave up, for the reason in the message. What it tried to prove may still be true."""


class Op(IntEnum):
    """What a term's `left` and `right` are: terms, unless said otherwise."""

    CONSTANT = 0  # left is the value
    VARIABLE = 1  # any unsigned value of `left` bits
    ADD = 2
    SUBTRACT = 3
    MULTIPLY = 4  # a constant factor is on the right
    LESS = 5
    AND = 6
    DIVIDE = 7  # rounds down; the divisor is a positive constant
    FIELD = 8  # the unsigned value of `right % 64` bits of left, from bit `right // 64`
    SHIFT = 9  # left >> the number `right`, arithmetically
    SEARCH = 10  # the position before the first entry of the sequence `right` that is above left, cyclically
    LOOKUP = 11  # entry `left` of the sequence `right`, cyclically
    DOT = 12  # the sum of the products of two sequences
    FLOAT = 13  # the bits of result number `right` of the floating-point operation number `left`


ARITHMETIC: dict[Op, Callable[[Numbers, Numbers], NDArray[Any]]] = {
    Op.ADD: np.add,
    Op.SUBTRACT: np.subtract,
    Op.MULTIPLY: np.multiply,
    Op.LESS: np.less,
    Op.AND: np.bitwise_and,
    Op.DIVIDE: np.floor_divide,
}
SLICES: dict[Op, Callable[[Numbers, Numbers], Numbers]] = {
    Op.FIELD: lambda value, field: value >> (field >> 6) & (1 << (field & 63)) - 1,
    Op.SHIFT: np.right_shift,
}


def low_bits(bits: int) -> int:
    """The mask for int64 values modulo 2^bits."""
    return (1 << bits) - 1 if bits < 64 else -1


def grown(array: NDArray[Any], length: int) -> NDArray[Any]:
    """The array, or a copy with room for at least that many rows."""
    if length <= len(array):
        return array
    larger = np.zeros((length + length // 2, *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


class Batch(NamedTuple):
    op: Op
    start: int
    stop: int


class Variables(NamedTuple):
    """An array of variables. Those that are not inputs stand for contents that nobody has specified."""

    name: str
    shape: tuple[int, ...]
    first: int
    is_input: bool
    limits: Limits  # of the legal values. A negative one is a variable's bits, read as signed
    floats: ElementType | None = None  # if they are the bits of floats

    @property
    def parts(self) -> int:
        """How many variables make one element. An f64 is its low half and then its high half."""
        return 2 if self.floats is ElementType.f64 else 1

    @property
    def stop(self) -> int:
        return self.first + prod(self.shape) * self.parts


class Graph:
    def __init__(self) -> None:
        self.size = 0
        self.ops: NDArray[np.uint8] = np.zeros(0, np.uint8)
        self.left: Numbers = np.zeros(0, np.int64)
        self.right: Numbers = np.zeros(0, np.int64)
        self.batches: list[Batch] = []
        self.arrays: list[Variables] = []
        self.sequences: list[Terms] = []
        self.operations: list[Operation] = []
        self._sequence_numbers: dict[bytes, int] = {}
        self._append(Op.CONSTANT, np.arange(SMALL_CONSTANTS), 0)

    def _append(self, op: Op, left: Numbers, right: Numbers | int) -> Terms:
        start, stop = self.size, self.size + len(left)
        if stop > MAX_TERMS:
            raise NotProved(f"symbolic execution takes more than {MAX_TERMS:,} terms")
        if stop > len(self.ops):
            self.ops, self.left, self.right = (grown(one, stop) for one in (self.ops, self.left, self.right))
        if stop > start:
            self.ops[start:stop], self.left[start:stop], self.right[start:stop], self.size = op, left, right, stop
            self.batches.append(Batch(op, start, stop))
        return np.arange(start, stop)

    def variables(
        self, name: str, shape: tuple[int, ...], bits: int, *, is_input: bool, limits: Limits | None = None
    ) -> Terms:
        self.arrays.append(Variables(name, shape, self.size, is_input, limits or Limits(0, (1 << bits) - 1)))
        return self._append(Op.VARIABLE, np.full(prod(shape), bits), int(is_input)).reshape(shape)

    def float_variables(self, name: str, shape: tuple[int, ...], dtype: ElementType) -> Terms:
        """Inputs, with the parts of an element along a new last axis."""
        bits = min(dtype.bits, 32)
        self.arrays.append(array := Variables(name, shape, self.size, True, Limits(0, (1 << bits) - 1), dtype))
        return self._append(Op.VARIABLE, np.full(array.stop - array.first, bits), 1).reshape(*shape, array.parts)

    @property
    def has_floats(self) -> bool:
        return bool(self.operations) or any(array.floats for array in self.arrays)

    def results(self, operation: Operation) -> Terms:
        count = len(operation.operands[0].which)
        terms = self._append(Op.FLOAT, np.full(count, len(self.operations)), np.arange(count))
        self.operations += [operation] * bool(count)
        return terms

    def float_names(self, terms: Terms) -> Numbers:
        """Numbers that are equal only for floating-point terms that always have the same bits."""
        return terms

    def array_of(self, variable: int) -> Variables:
        return self.arrays[bisect_right(self.arrays, variable, key=lambda array: array.first) - 1]

    def limits(self, variables: Terms) -> tuple[Numbers, Numbers]:
        """The lowest and the highest legal values, as two columns."""
        which = np.searchsorted([array.first for array in self.arrays], variables, side="right") - 1
        ends = np.array([array.limits for array in self.arrays], np.int64).reshape(-1, 2)[which]
        return ends[:, :1], ends[:, 1:]

    def is_input(self, variables: Terms) -> NDArray[np.bool_]:
        return self.right[variables].astype(bool)

    def is_constant(self, terms: Terms) -> NDArray[np.bool_]:
        return np.asarray(self.ops[terms] == Op.CONSTANT.value)

    def constant(self, values: ArrayLike) -> Terms:
        terms = np.array(values, np.int64)
        large = (terms < 0) | (terms >= SMALL_CONSTANTS)
        if large.any():
            terms[large] = self._append(Op.CONSTANT, terms[large], 0)
        return terms

    def _build(self, op: Op, left: Terms, right: Numbers, known: Terms, done: NDArray[np.bool_]) -> Terms:
        """`known` where `done`; elsewhere a constant if the operands are, or else a new term."""
        if done.all():
            return known
        fixed = self.is_constant(left) & ~done
        if op in ARITHMETIC:
            fixed &= self.is_constant(right)
        if fixed.any():
            second = self.left[right[fixed]] if op in ARITHMETIC else right[fixed]
            known[fixed] = self.constant((ARITHMETIC | SLICES)[op](self.left[left[fixed]], second))
        new = ~(done | fixed)
        known[new] = self._append(op, left[new], right[new])
        return known

    def add(self, left: ArrayLike, right: ArrayLike) -> Terms:
        a, b = _paired(left, right)
        return self._build(Op.ADD, a, b, np.array(a | b), (a == 0) | (b == 0))

    def subtract(self, left: ArrayLike, right: ArrayLike) -> Terms:
        a, b = _paired(left, right)
        return self._build(Op.SUBTRACT, a, b, a.copy(), b == 0)

    def multiply(self, left: ArrayLike, right: ArrayLike) -> Terms:
        a, b = _paired(left, right)
        swap = self.is_constant(a)
        a, b = np.where(swap, b, a), np.where(swap, a, b)
        return self._build(Op.MULTIPLY, a, b, np.array(a * b), b <= 1)

    def apply(self, op: Op, left: ArrayLike, right: ArrayLike) -> Terms:
        """LESS, AND, DIVIDE, FIELD or SHIFT."""
        a, b = _paired(left, right)
        return self._build(op, a, b, a.copy(), (b == 0) & (op is Op.SHIFT))

    def field(self, terms: ArrayLike, low: Numbers | int, count: Numbers | int) -> Terms:
        return self.apply(Op.FIELD, terms, 64 * low + count)

    def wrap(self, terms: Terms, bits: int, signed: bool) -> Terms:
        """The low bits, read as a signed or unsigned number."""
        unsigned = self.field(terms, 0, bits)
        if not signed:
            return unsigned
        return self.subtract(unsigned, self.multiply(self.field(terms, bits - 1, 1), self.constant(1 << bits)))

    def shift(self, terms: Terms, amount: int) -> Terms:
        return self.apply(Op.SHIFT, terms, amount) if amount else terms

    def choose(self, condition: Terms, if_one: ArrayLike, if_zero: ArrayLike) -> Terms:
        return self.add(if_zero, self.multiply(condition, self.subtract(if_one, if_zero)))

    def clamp(self, terms: Terms, lowest: int, highest: int) -> Terms:
        low, high = self.constant(lowest), self.constant(highest)
        below, above = self.apply(Op.LESS, terms, low), self.apply(Op.LESS, high, terms)
        return self.choose(below, low, self.choose(above, high, terms))

    def total(self, terms: Terms) -> Terms:
        """The sum along the last axis."""
        while terms.shape[-1] > 1:
            half = terms.shape[-1] // 2
            pairs = self.add(terms[..., :half], terms[..., half : 2 * half])
            terms = np.concatenate([pairs, terms[..., 2 * half :]], axis=-1)
        return np.asarray(terms.sum(axis=-1))  # of one term, or of none

    def _sequence(self, terms: Terms) -> int:
        key = terms.tobytes()
        number = self._sequence_numbers.setdefault(key, len(self.sequences))
        if number == len(self.sequences):
            self.sequences.append(np.frombuffer(key, np.int64))
        return number

    def dot(self, left: Terms, right: Terms) -> Terms:
        """The sum of products along the last axis, with the others broadcast. Each distinct row is stored only once."""

        def numbered(side: Terms) -> Numbers:
            rows = np.ascontiguousarray(side).reshape(prod(side.shape[:-1]), side.shape[-1])
            numbers = [self._sequence(row) if row.any() else -1 for row in rows]
            return np.array(numbers, np.int64).reshape(side.shape[:-1])

        a, b = _paired(numbered(left), numbered(right))
        terms, needed = np.zeros(a.shape, np.int64), (a >= 0) & (b >= 0)
        terms[needed] = self._append(Op.DOT, a[needed], b[needed])
        return terms

    def search(self, table: Terms, keys: Terms) -> Terms:
        return self._append(Op.SEARCH, keys, self._sequence(table))

    def lookup(self, table: Terms, positions: Terms) -> Terms:
        terms, varying = table[self.left[positions] % len(table)], ~self.is_constant(positions)
        terms[varying] = self._append(Op.LOOKUP, positions[varying], self._sequence(table))
        return terms


def _paired(left: ArrayLike, right: ArrayLike) -> tuple[Terms, Terms]:
    a, b = np.asarray(left, np.int64), np.asarray(right, np.int64)
    if a.shape == b.shape:
        return a, b
    nothing = np.zeros(np.broadcast(a, b).shape, np.int64)
    return a + nothing, b + nothing
