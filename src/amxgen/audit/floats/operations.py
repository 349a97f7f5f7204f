"""Defines the floating-point operations that a term may be the result of, and evaluates them on numbers."""

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from amxgen.isa import ElementType, floats

_Integers = NDArray[np.int64]


class Word(Enum):
    """The kinds of operation. Each comment lists the operands."""

    FUSED = auto()  # z and two lines of factors, whose products are added to it one by one
    CONVERT = auto()  # x
    FLIP = auto()  # x, of which only the width is known
    LEAST = auto()  # x and z
    GREATEST = auto()  # x and z
    IF_POSITIVE = auto()  # x and y
    SEARCH = auto()  # a key and a line of entries


class Lines(NamedTuple):
    """One operand of a batch of results. Result n takes row `which[n]` of the table.

    Results share rows, so a product of matrices takes only as much memory as its two factors.
    """

    table: _Integers
    which: _Integers

    @staticmethod
    def each(terms: _Integers) -> "Lines":
        return Lines(terms.reshape(-1, 1), np.arange(terms.size))

    def of(self, results: _Integers) -> _Integers:
        return self.table[self.which[results]]

    def only(self, results: _Integers) -> "Lines":
        used, which = np.unique(self.which[results], return_inverse=True)
        return Lines(self.table if len(used) == len(self.table) else self.table[used], which)


class Operation(NamedTuple):
    """A batch of results. An operand is the low bits of a term, and a result's term is its bits and no others."""

    word: Word
    source: ElementType
    result: ElementType
    operands: tuple[Lines, ...]

    def only(self, results: _Integers) -> "Operation":
        return self._replace(operands=tuple(lines.only(results) for lines in self.operands))

    def evaluate(self, tables: Sequence[_Integers]) -> _Integers:
        """From the values of each operand's table, with trials along a last axis, a row of trials for each result."""
        whiches = [lines.which for lines in self.operands]
        bits = tables[0][whiches[0], 0].astype(self.source.numpy)
        if self.word is Word.FLIP:
            return np.asarray(bits ^ 1 << self.source.bits - 1).astype(np.int64)
        result, (_, *others) = floats.decoded(bits, self.source), [floats.decoded(one, self.source) for one in tables]
        match self.word:
            case Word.FUSED:
                for x, y in zip(*(table.swapaxes(0, 1) for table in others), strict=True):
                    result = floats.fused(result, x[whiches[1]], y[whiches[2]], self.source)
            case Word.LEAST | Word.GREATEST:
                result = floats.extreme(result, others[0][whiches[1], 0], greatest=self.word is Word.GREATEST)
            case Word.IF_POSITIVE:
                return np.where(result <= 0, 0, tables[1][whiches[1], 0].astype(self.source.numpy)).astype(np.int64)
            case Word.SEARCH:
                above = others[0][whiches[1]] > result[:, None]
                return np.asarray((above.argmax(axis=1) - 1) % above.shape[1], np.int64)
        return floats.encoded(result, self.result).astype(np.int64)
