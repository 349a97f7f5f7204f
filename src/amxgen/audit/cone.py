"""Defines `Cone`, the part of the graph that some terms depend on, to evaluate them or find their shape and degree."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from amxgen.audit.floats.operations import Lines, Operation
from amxgen.audit.terms import ARITHMETIC, SLICES, Graph, Numbers, Op, Terms

_Through = Callable[[Operation, Sequence[Numbers]], Numbers]


class Degree(NamedTuple):
    """The terms are polynomials in the variables of at most this degree, shifted right by at most `shift`."""

    degree: int
    shift: int


class _Level(NamedTuple):
    """The terms of one batch. An operand that is a term is given by its position in the cone."""

    op: Op
    own: slice
    left: Numbers
    right: Numbers


class Cone:
    """All that some terms are made from, with operands before their users."""

    def __init__(self, graph: Graph, roots: Terms) -> None:
        reached = np.zeros(graph.size, bool)
        reached[roots] = True
        found: list[tuple[Op, Terms]] = []
        sequences: set[int] = set()
        operations: dict[int, Operation] = {}
        for op, start, stop in reversed(graph.batches):
            if not (terms := reached[start:stop].nonzero()[0] + start).size:
                continue
            found.append((op, terms))
            if op is Op.FLOAT:
                number = int(graph.left[start])
                operations[number] = graph.operations[number].only(graph.right[terms])
                for lines in operations[number].operands:
                    reached[lines.table] = True
            for operands, is_term, is_sequence in self._sides(op, graph.left[terms], graph.right[terms]):
                if is_term:
                    reached[operands] = True
                elif is_sequence:
                    for number in set(operands.tolist()) - sequences:
                        sequences.add(number)
                        reached[graph.sequences[number]] = True
        position = np.cumsum(reached) - 1
        self.size = int(position[-1]) + 1
        self._roots: Numbers = position[roots]
        self._sequences = {number: position[graph.sequences[number]] for number in sequences}
        self._operations = {
            number: one._replace(operands=tuple(Lines(position[table], which) for table, which in one.operands))
            for number, one in operations.items()
        }
        self.operations = list(self._operations.values())
        """The floating-point ones, with positions in the cone for operands."""
        self.work = self.size + sum(map(len, self._sequences.values()))
        self._variables = position[reached & (graph.ops[: graph.size] == Op.VARIABLE.value)]
        self.terms: Terms = reached.nonzero()[0]
        self.variables: Terms = self.terms[self._variables]
        self._masks = (1 << graph.left[self.variables][:, None]) - 1
        self._levels = []
        for op, terms in reversed(found):
            sides = self._sides(op, graph.left[terms], graph.right[terms])
            left, right = (position[operands] if is_term else operands for operands, is_term, _ in sides)
            self._levels.append(_Level(op, slice(position[terms[0]], position[terms[-1]] + 1), left, right))

    @staticmethod
    def _sides(op: Op, left: Numbers, right: Numbers) -> Iterator[tuple[Numbers, bool, bool]]:
        yield left, Op.VARIABLE < op < Op.DOT, op is Op.DOT
        yield right, op in ARITHMETIC, Op.SEARCH <= op <= Op.DOT

    def evaluate(self, variables: Numbers) -> Numbers:
        """From a row of trials for each of `self.variables`, a row for each root. Only a value's own bits count."""
        values = np.empty((self.size, variables.shape[1]), np.int64)
        values[self._variables] = variables & self._masks
        for op, own, left, right in self._levels:
            if op is Op.CONSTANT:
                values[own] = left[:, None]
            elif op in ARITHMETIC:
                values[own] = ARITHMETIC[op](values[left], values[right])
            elif op in SLICES:
                values[own] = SLICES[op](values[left], right[:, None])
            elif op is Op.DOT:
                for row, a, b in zip(values[own], left.tolist(), right.tolist(), strict=True):
                    row[:] = np.einsum("kt,kt->t", values[self._sequences[a]], values[self._sequences[b]])
            elif op is Op.FLOAT:
                operation = self._operations[left[0]]
                values[own] = operation.evaluate([values[lines.table] for lines in operation.operands])
            elif op is not Op.VARIABLE:
                table, keys = values[self._sequences[right[0]]], values[left]
                if op is Op.LOOKUP:
                    values[own] = np.take_along_axis(table, keys % len(table), axis=0)
                else:
                    passed = sum(highest <= keys for highest in np.maximum.accumulate(table))
                    values[own] = (passed - 1) % len(table)
        return values[self._roots]

    def _over_sequences(self, facts: Numbers, numbers: Numbers, combine: np.ufunc) -> Numbers:
        distinct, which = np.unique(numbers, return_inverse=True)
        return np.array([combine.reduce(facts[self._sequences[number]]) for number in distinct.tolist()])[which]

    def highest(self, labels: Numbers, through: _Through | None = None) -> Numbers:
        """For each root, the highest of the labels of the variables that it mentions, or zero.

        `through` may raise the labels of a floating-point operation's results, given those of its operands' tables.
        """
        facts = np.zeros(self.size, np.int64)
        facts[self._variables] = labels
        for op, own, left, right in self._levels:
            if op is Op.FLOAT:
                operation = self._operations[left[0]]
                tables = [facts[lines.table] for lines in operation.operands]
                sides = [
                    table.max(axis=1)[lines.which] for table, lines in zip(tables, operation.operands, strict=True)
                ]
                facts[own] = np.max(sides + ([through(operation, tables)] if through else []), axis=0)
            for operands, is_term, is_sequence in self._sides(op, left, right):
                if is_term or is_sequence:
                    theirs = facts[operands] if is_term else self._over_sequences(facts, operands, np.maximum)
                    facts[own] = np.maximum(facts[own], theirs)
        return facts[self._roots]

    def shapes(self) -> Numbers:
        """Equal numbers for roots that are the same expression once all variables of one width are made one."""
        facts, numbers = np.zeros(self.size, np.int64), dict[object, int]()
        for op, own, left, right in self._levels:
            sides = []
            for operands, is_term, is_sequence in self._sides(op, left, right):
                side = (facts[operands] if is_term else operands).tolist()
                if is_sequence:
                    contents = {number: facts[self._sequences[number]].tobytes() for number in set(side)}
                    side = [contents[number] for number in side]
                sides.append(side)
            facts[own] = [numbers.setdefault((op, a, b), len(numbers)) for a, b in zip(*sides, strict=True)]
        return facts[self._roots]

    def degree(self, bits: int) -> Degree | None:
        """A bound that holds modulo 2^bits, or None if the roots are not evidently shifted polynomials."""
        # Each term is congruent modulo 2^exact to a polynomial of that degree, shifted right.
        degree, shift, spare = (np.zeros(self.size, np.int64) for _ in range(3))
        exact = np.full(self.size, 64)
        for op, own, left, right in self._levels:
            if op is Op.CONSTANT:
                spare[own] = np.bitwise_count((left & -left) - 1)  # a factor of 2^n makes n more bits exact
            elif op is Op.VARIABLE:
                degree[own] = 1
            elif op in SLICES:
                low, count = (right >> 6, right & 63) if op is Op.FIELD else (right, 64)
                exact[own] = np.clip(exact[left] - low, 0, count)
                degree[own], shift[own] = degree[left], shift[left] + low
            elif op in (Op.ADD, Op.SUBTRACT, Op.MULTIPLY):
                a, b = (np.where(shift[side], 0, exact[side]) for side in (left, right))
                exact[own] = np.minimum(a + spare[right] * (op is Op.MULTIPLY), b)
                degree[own] = np.minimum((np.add if op is Op.MULTIPLY else np.maximum)(degree[left], degree[right]), 99)
            elif op is Op.DOT:
                both = left, right
                unshifted = np.where(shift, 0, exact)
                exact[own] = np.minimum(*(self._over_sequences(unshifted, side, np.minimum) for side in both))
                degree[own] = np.add(*(self._over_sequences(degree, side, np.maximum) for side in both))
            else:
                exact[own] = 0
        if exact[self._roots].min() < bits or degree[self._roots].max() >= 99:
            return None
        return Degree(int(degree[self._roots].max()), int(shift[self._roots].max()))
