"""Works out what a kernel's floats would be if nothing were rounded."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from amxgen.audit.bounds import Bounds
from amxgen.audit.floats.operations import Word
from amxgen.audit.floats.reading import Reading, makes
from amxgen.audit.places import bits_at, places_in, terms_at
from amxgen.audit.reals.forms import UNKNOWN, Forms, Kind, Reals, each
from amxgen.audit.symbolic import Symbolic
from amxgen.audit.terms import Op, Terms
from amxgen.isa import ElementType
from amxgen.isa.domain import Bytes
from amxgen.isa.floats import decoded

_INDEX_BITS = range(1, 6)


class KernelValues(Reading):
    """A float that is no input, constant, result of arithmetic or entry of a table of those is UNKNOWN."""

    def __init__(self, graph: Symbolic, reals: Reals) -> None:
        super().__init__(graph)
        self.reals = reals
        self.constants: dict[float, ElementType] = {}
        """The magnitudes of those that the kernel has been seen to use, each with the finest type that it has."""
        self._widened = graph.widened_constants

    def sums(self, dtype: ElementType, starts: Forms, downs: Forms, acrosses: Forms) -> Forms:
        if downs.shape[1] == 1:
            return each(self.reals.plus, starts, each(self.reals.times, downs[:, 0], acrosses[:, 0]))
        return each(self.reals.plus, starts, self.reals.dot(downs, acrosses))

    def applied(self, word: Word, source: ElementType, result: ElementType, *operands: Forms) -> Forms:
        reals = self.reals
        meanings: dict[Word, Callable[..., int]] = {
            Word.FLIP: reals.minus,
            Word.LEAST: reals.least,
            Word.GREATEST: reals.greatest,
            Word.IF_POSITIVE: reals.when,
        }
        return operands[0] if word is Word.CONVERT else each(meanings[word], *operands)

    def leaves(self, terms: Terms, dtype: ElementType) -> Forms:
        return self._of_bytes(places_in(terms, dtype.width), dtype)

    def _of_bytes(self, content: Bytes, dtype: ElementType) -> Forms:
        graph, places = self.graph, self.graph.origins(content)
        terms, forms = terms_at(places), np.full(len(places), UNKNOWN)
        first = terms[:, 0]

        constant = graph.is_constant(terms).all(axis=1)
        values = decoded(np.ascontiguousarray(terms[constant], np.uint8).view(dtype.numpy)[:, 0], dtype)
        for value in set(np.abs(values[np.isfinite(values)]).tolist()):
            own = self._widened.get(value, dtype) if dtype is ElementType.f32 else dtype
            self.constants[value] = max(own, self.constants.get(value, own), key=lambda one: one.fraction_bits)
        forms[constant] = each(self.reals.number, values)

        for array in (one for one in graph.arrays if one.floats is dtype):
            parts = places_in(first[:, None] + np.arange(array.parts), dtype.width // array.parts)
            given = (array.first <= first) & (first < array.stop) & ((first - array.first) % array.parts == 0)
            given &= (places == parts.reshape(places.shape)).all(axis=1)
            forms[given] = each(lambda variable: self.reals.atom(Kind.INPUT, variable), first[given])

        whole = np.flatnonzero((places == places_in(first, dtype.width)).all(axis=1))
        for operation, chosen in self.by_operation(first[whole]):
            if operation and makes(operation, dtype):
                forms[whole[chosen]] = self.values(first[whole[chosen]], dtype)

        positions, tables = graph.left[terms], graph.right[terms]
        looked_up = ((graph.ops[terms] == Op.LOOKUP.value) & (positions == positions[:, :1])).all(axis=1)
        read: dict[bytes, Forms | None] = {}
        for n in np.flatnonzero(looked_up).tolist():
            if (key := tables[n].tobytes() + bits_at(places[n]).tobytes()) not in read:
                columns = [graph.sequences[table] for table in tables[n].tolist()]
                alike = len({len(column) for column in columns}) == 1
                entries = places_in(np.stack(columns, axis=1), 1)[..., 0] + bits_at(places[n]) if alike else None
                read[key] = None if entries is None else self._of_bytes(entries, dtype)
            if (table := read[key]) is not None:
                forms[n] = self.entries(positions[n, :1], table)[0]
        return forms

    @cached_property
    def _bounds(self) -> Bounds:
        return Bounds(self.graph)

    def entries(self, positions: Terms, table: Forms) -> Forms:
        """The part of the table that a position cannot reach is left out, since it may hold anything."""
        lengths = np.full(len(positions), len(table))
        for bits in reversed(_INDEX_BITS):
            lengths[self._bounds.within(positions, 0, (1 << bits) - 1)] = min(len(table), 1 << bits)
        forms = each(lambda position, length: self.reals.entry(position, table[:length].tolist()), positions, lengths)
        return np.where(self.graph.is_constant(positions), table[self.graph.left[positions] % len(table)], forms)
