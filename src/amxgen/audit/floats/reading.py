"""Walks the floating-point terms of a graph, and gives each a number whose meaning a subclass decides.

In names.py the number is a name for the term's structure. In reals/kernel_values.py it is the term's real value.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from amxgen.audit.floats.operations import Operation, Word
from amxgen.audit.places import PlacedGraph
from amxgen.audit.terms import NotProved, Numbers, Op, Terms, grown
from amxgen.isa import ElementType

_MAX_PRODUCTS = 1 << 30
_MAX_LINE_BYTES = 1 << 30
_COST_OF_A_RUN = 1 << 10  # in products


class Memo:
    """A number for some of the terms. It is stored plus one, so that fresh zeros mean that there is none."""

    def __init__(self) -> None:
        self._numbers = np.zeros(0, np.int64)

    def missing(self, terms: Terms, size: int) -> Terms:
        self._numbers = grown(self._numbers, size)
        return np.unique(terms[self._numbers[terms] == 0])

    def __getitem__(self, terms: Terms) -> Numbers:
        return self._numbers[terms] - 1

    def __setitem__(self, terms: Terms, numbers: Numbers | list[int]) -> None:
        self._numbers[terms] = np.asarray(numbers, np.int64) + 1


class SharedLines(dict[bytes, bytes]):
    """Keeps one copy of each row of factors. A product of matrices has only as many as its rows and columns."""

    _size = 0

    def __missing__(self, line: bytes) -> bytes:
        self._size += len(line)
        if self._size > _MAX_LINE_BYTES:
            raise NotProved(f"its floating-point sums take more than {_MAX_LINE_BYTES >> 20} MB to write out")
        self[line] = line
        return line


class Reading:
    """Numbers the terms. A sum is always read whole from its start, however the code cut it into runs."""

    def __init__(self, graph: PlacedGraph) -> None:
        self.graph = graph
        self._memos: dict[ElementType, Memo] = {}
        self._prepared, self._preparing, self._products = 0, False, 0

    def leaves(self, terms: Terms, dtype: ElementType) -> Numbers | list[int]:
        """The numbers of terms that no operation made as floats of this type, such as inputs and constants."""
        raise NotImplementedError

    def sums(self, dtype: ElementType, starts: Numbers, downs: Numbers, acrosses: Numbers) -> Numbers | list[int]:
        """The numbers of sums. Sum n is `starts[n]` plus the products of row n of `downs` and of `acrosses`."""
        raise NotImplementedError

    def applied(self, word: Word, source: ElementType, result: ElementType, *operands: Numbers) -> Numbers | list[int]:
        raise NotImplementedError

    def values(self, terms: Terms, dtype: ElementType) -> Numbers:
        """Of the terms' low bits, as floats of this type."""
        self.catch_up()
        memo = self._memos.setdefault(dtype, Memo())
        if len(missing := memo.missing(terms, self.graph.size)):
            for operation, chosen in self.by_operation(missing):
                some = missing[chosen]
                if operation is None or not makes(operation, dtype):
                    memo[some] = self.leaves(some, dtype)
                elif operation.word is Word.FUSED:
                    for whole, *parts in self._chains(operation, some):
                        memo[whole] = self.sums(dtype, *(self.values(part, dtype) for part in parts))
                else:
                    source = dtype if operation.word is Word.FLIP else operation.source
                    operands = (self.values(one, source) for one in self.operands(operation, some))
                    memo[some] = self.applied(operation.word, source, dtype, *operands)
        return memo[terms]

    def operands(self, operation: Operation, terms: Terms) -> list[Terms]:
        """Of an operation that takes single floats."""
        return [lines.of(self.graph.right[terms])[:, 0] for lines in operation.operands]

    def by_operation(self, terms: Terms) -> Iterator[tuple[Operation | None, Numbers]]:
        """The positions of the terms that each operation made, with None for the integer ones."""
        graph = self.graph
        numbers = np.where(graph.ops[terms] == Op.FLOAT.value, graph.left[terms], -1)
        order = np.argsort(numbers, kind="stable")
        for chosen in np.split(order, np.flatnonzero(np.diff(numbers[order])) + 1) if len(terms) else ():
            number = numbers[chosen[0]]
            yield graph.operations[number] if number >= 0 else None, chosen

    def catch_up(self) -> None:
        """Reads all operands in the order in which they were made, so that nothing later recurses deeply."""
        if self._preparing:
            return
        self._preparing = True
        try:
            for operation in self.graph.operations[self._prepared :]:
                self.prepare(operation)
                self._prepared += 1
        finally:
            self._preparing = False

    def prepare(self, operation: Operation) -> None:
        tables = [lines.table.ravel() for lines in operation.operands]
        if operation.word is Word.FUSED:
            tables[0] = tables[0][~self._are_sums(tables[0], operation.source)]
        if operation.word is not Word.FLIP:
            self.values(np.concatenate(tables), operation.source)

    def _are_sums(self, terms: Terms, dtype: ElementType) -> NDArray[np.bool_]:
        found = np.zeros(len(terms), bool)
        for operation, chosen in self.by_operation(terms):
            found[chosen] = _is_sum(operation, dtype)
        return found

    def _chains(self, last: Operation, terms: Terms) -> Iterator[tuple[Terms, Terms, Terms, Terms]]:
        """Some of the terms at a time, with where their sums start and all their factors in order."""
        waiting: list[tuple[Terms, Operation | None, Terms, list[tuple[Terms, Terms]]]] = [(terms, last, terms, [])]
        while waiting:
            ends, operation, reached, runs = waiting.pop()
            if operation is None or not _is_sum(operation, last.source):
                downs, acrosses = (
                    np.hstack(side) if len(side) > 1 else side[0] for side in zip(*runs[::-1], strict=True)
                )
                yield ends, reached, downs, acrosses
                continue
            starts, downs, acrosses = (lines.of(self.graph.right[reached]) for lines in operation.operands)
            self._products += downs.size + _COST_OF_A_RUN
            if self._products > _MAX_PRODUCTS:
                raise NotProved(f"its floating-point sums take more than {_MAX_PRODUCTS:,} steps to write out")
            runs.append((downs, acrosses))
            for earlier, chosen in self.by_operation(starts[:, 0]):
                own = runs if len(chosen) == len(ends) else [(a[chosen], b[chosen]) for a, b in runs]
                waiting.append((ends[chosen], earlier, starts[chosen, 0], own))


def makes(operation: Operation, dtype: ElementType) -> bool:
    return operation.result.width == dtype.width if operation.word is Word.FLIP else operation.result is dtype


def _is_sum(operation: Operation | None, dtype: ElementType) -> bool:
    return operation is not None and operation.word is Word.FUSED and operation.result is dtype
