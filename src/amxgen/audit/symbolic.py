"""Defines the domain of symbolic terms, in which the audit runs both the machine code's trace and the clean kernel."""

import numpy as np
from numpy.typing import NDArray

from amxgen.audit.bounds import Bounds
from amxgen.audit.floats.names import FloatNames
from amxgen.audit.floats.operations import Lines, Operation, Word
from amxgen.audit.floats.reading import Memo
from amxgen.audit.places import PLACES, PlacedGraph, places_in, terms_at
from amxgen.audit.terms import Numbers, Op, Terms
from amxgen.ir.storage import Buffer
from amxgen.isa import ElementType
from amxgen.isa.domain import Bytes
from amxgen.isa.floats import decoded
from amxgen.isa.state import STATE_BYTES, X, Y, Z


class Symbolic(PlacedGraph):
    entry_type = np.int64

    def __init__(self) -> None:
        super().__init__()
        self.widened_constants: dict[float, ElementType] = {}
        """By magnitude, the type that each was written in."""
        self._bounds, self._names = Bounds(self), FloatNames(self)
        self._bits_of: dict[int, Numbers] = {}  # what packed bytes were made of
        self._results: dict[tuple[Word, ElementType, ElementType], Memo] = {}

    def input(self, buffer: Buffer) -> Terms:
        """New variables, each the bits of one element."""
        if buffer.dtype.is_float:
            parts = self.float_variables(buffer.name, buffer.shape, buffer.dtype)
            return self.elements(self.write(parts, buffer.dtype.width // parts.shape[-1]))
        return self.variables(buffer.name, buffer.shape, buffer.dtype.bits, is_input=True, limits=buffer.legal)

    def unspecified(self, name: str, size: int) -> Bytes:
        """New variables, named by 16-bit word."""
        return self.write(self.variables(name, (-(-size // 2),), 16, is_input=False), 2)[:size]

    def unspecified_registers(self) -> Bytes:
        sizes = {"X": Y - X, "Y": Z - Y, "Z": STATE_BYTES - Z}
        return np.concatenate([self.unspecified(f"initial AMX {file}", size) for file, size in sizes.items()])

    def read(self, places: Bytes, dtype: ElementType, bits: int = 64) -> Terms:
        """A float is read as a term whose low bits are its own."""
        lanes = places.reshape(*places.shape[:-1], -1, dtype.width)
        if dtype.is_float:
            return self.elements(lanes)
        terms = self._join(lanes, 8, self._bytes_of)
        if bits <= dtype.bits:
            return terms
        wrapped = self.wrap(terms, dtype.bits, dtype.signed)
        if dtype.width < 4:
            return wrapped
        return np.where(self._bounds.within(terms, dtype.lowest, dtype.highest), terms, wrapped)

    def unpack(self, packed: Bytes, bits: int) -> Terms:
        places = packed[:, None] + np.arange(8)
        for row, place in zip(places, packed.tolist(), strict=True):
            if place % PLACES == 0 and place // PLACES in self._bits_of:
                row[:] = self._bits_of[place // PLACES]
        return self.field(self._join(places.reshape(-1, bits), 1, None), 0, bits)

    def pack(self, terms: Terms, bits: int) -> Bytes:
        return PLACES * self._join((terms[:, None] * PLACES + np.arange(bits)).reshape(-1, 8), 1, self._bits_of)

    def may_be_nonzero(self, terms: Terms) -> NDArray[np.bool_]:
        return terms.astype(bool)

    def agreement(self, left: Terms, right: Terms, bits: int) -> Terms:
        a, b = (self.field(side[..., None], np.arange(bits), 1) for side in (left, right))
        differing = self.subtract(self.add(a, b), self.multiply(self.multiply(a, b), 2))
        return self.total(self.subtract(1, differing))

    def outer_sum(self, downs: Terms, acrosses: Terms) -> Terms:
        return self.dot(downs.T[:, None], acrosses.T[None])

    def fused(self, dtype: ElementType, z: Bytes, x: Bytes, y: Bytes) -> Bytes:
        return self._each(Word.FUSED, dtype, dtype, z, x, y)

    def fused_outer(self, dtype: ElementType, z: Bytes, downs: Bytes, acrosses: Bytes) -> Bytes:
        rows, columns = np.indices(z.shape[:2]).reshape(2, -1)
        factors = Lines(self.elements(downs).T.copy(), rows), Lines(self.elements(acrosses).T.copy(), columns)
        terms = self.results(Operation(Word.FUSED, dtype, dtype, (Lines.each(self.elements(z)), *factors)))
        return places_in(terms.reshape(z.shape[:2]), dtype.width)

    def convert(self, content: Bytes, source: ElementType, target: ElementType) -> Bytes:
        return places_in(self._once(Word.CONVERT, source, target, self.elements(content)), target.width)

    def flip_sign(self, content: Bytes) -> Bytes:
        dtype, terms = ElementType[f"f{8 * content.shape[-1]}"], self.elements(content)
        flipped = self._once(Word.FLIP, dtype, dtype, terms)
        self._results[Word.FLIP, dtype, dtype][flipped] = terms  # flipping it back gives the very same term
        return self.write(flipped[..., None], dtype.width)

    def extreme(self, dtype: ElementType, x: Bytes, z: Bytes, *, greatest: bool) -> Bytes:
        return self._each(Word.GREATEST if greatest else Word.LEAST, dtype, dtype, x, z)

    def if_positive(self, dtype: ElementType, x: Bytes, y: Bytes) -> Bytes:
        """With a constant for x it is a move, which is how floats are masked."""
        x, y = np.broadcast_arrays(x, y)
        tests = self.elements(x)
        moved, varying = np.where(decoded(self.left[tests], dtype)[..., None] <= 0, 0, y), ~self.is_constant(tests)
        if varying.any():
            moved[varying] = self._each(Word.IF_POSITIVE, dtype, dtype, x[varying], y[varying])
        return moved

    def search_floats(self, dtype: ElementType, table: Bytes, keys: Bytes) -> Terms:
        operands = Lines.each(self.elements(keys)), Lines(self.elements(table)[None], np.zeros(len(keys), np.int64))
        return self.results(Operation(Word.SEARCH, dtype, ElementType.u8, operands))

    def _each(self, word: Word, source: ElementType, result: ElementType, *contents: Bytes) -> Bytes:
        operands = np.broadcast_arrays(*map(self.elements, contents))
        terms = self.results(Operation(word, source, result, tuple(map(Lines.each, operands))))
        return places_in(terms.reshape(operands[0].shape), result.width)

    def _once(self, word: Word, source: ElementType, result: ElementType, terms: Terms) -> Terms:
        """A factor of a matrix product is used many times, but converted or negated once."""
        memo = self._results.setdefault((word, source, result), Memo())
        new = memo.missing(terms, self.size + terms.size)
        # A constant stays one, unless it would be rounded: over the reals a conversion changes nothing.
        fixed = self.is_constant(new) & (word is Word.FLIP or result.width > source.width)
        if len(constants := new[fixed]):
            folding = Operation(word, source, result, (Lines.each(constants),))
            if word is Word.CONVERT:
                self.widened_constants |= dict.fromkeys(np.abs(decoded(self.left[constants], source)).tolist(), source)
            memo[constants] = self.constant(folding.evaluate([self.left[constants, None, None]])[:, 0])
        memo[new[~fixed]] = self.results(Operation(word, source, result, (Lines.each(new[~fixed]),)))
        return memo[terms]

    def float_names(self, terms: Terms) -> Numbers:
        return self._names.of_results(terms)

    def plainly_equal(self, got: Bytes, wanted: Bytes) -> NDArray[np.bool_]:
        """Which rows of bytes are the same variables, constants or results of floating-point operations."""
        equal = got == wanted
        if self.has_floats:
            sides = self.origins(np.stack([got[~equal], wanted[~equal]]))
            named = (self.ops[terms_at(sides)] == Op.FLOAT.value).all(axis=0)
            sides[:, named] = self._names.of_bytes(sides[:, named])
            equal[~equal] = sides[0] == sides[1]
        return np.asarray(equal.all(axis=-1))
