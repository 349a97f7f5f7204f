"""Represents a byte as a place in a term, `PLACES * term + its first bit`, so that moving data makes no new terms."""

import numpy as np

from amxgen.audit.terms import Graph, Numbers, Op, Terms
from amxgen.isa.domain import Bytes

PLACES = 64
_SHIFT = PLACES.bit_length() - 1


def terms_at(places: Bytes) -> Terms:
    return np.asarray(places >> _SHIFT)


def bits_at(places: Bytes) -> Numbers:
    return np.asarray(places & PLACES - 1)


def places_in(terms: Terms, width: int) -> Bytes:
    """The low bytes of each term, along a new last axis."""
    return terms[..., None] * PLACES + np.arange(0, 8 * width, 8)


def rows_as_keys(rows: Numbers) -> list[bytes]:
    keys: list[bytes] = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[-1]}").ravel().tolist()
    return keys


class PlacedGraph(Graph):
    def __init__(self) -> None:
        super().__init__()
        # What joined terms were made of, so that taking one apart again gives back the very pieces.
        self._bytes_of: dict[int, Bytes] = {}
        self._elements: dict[bytes, int] = {}

    def write(self, terms: Terms, width: int) -> Bytes:
        places = places_in(terms, width)
        if self._bytes_of and not self._bytes_of.keys().isdisjoint(numbers := terms.ravel().tolist()):
            for row, term in zip(places.reshape(-1, width), numbers, strict=True):
                if len(pieces := self._bytes_of.get(term, ())) >= width:
                    row[:] = pieces[:width]
        return places.reshape(*terms.shape[:-1], terms.shape[-1] * width)

    def elements(self, content: Bytes) -> Terms:
        """Terms whose low bytes are those along the last axis, seen through any integer operations that moved them."""
        rows = content.reshape(-1, content.shape[-1])
        terms = terms_at(rows[:, 0])
        ops = self.ops[terms]
        plain = (ops == Op.FLOAT.value) | (ops <= Op.VARIABLE.value)
        if not (whole := plain & (rows == places_in(terms, rows.shape[1])).all(axis=1)).all():
            keys, known = rows_as_keys(rows[~whole]), self._elements
            if new := [key for key in dict.fromkeys(keys) if key not in known]:
                pieces = self.origins(np.frombuffer(b"".join(new), np.int64).reshape(len(new), -1))
                known.update(zip(new, self._join(pieces, 8, self._bytes_of).tolist(), strict=True))
            terms[~whole] = [known[key] for key in keys]
        return terms.reshape(content.shape[:-1])

    def origins(self, content: Bytes) -> Bytes:
        """The earliest place known to hold each byte. That of a constant byte is the term of its value."""
        places = content.flatten()
        waiting = np.arange(len(places))
        while len(waiting):
            earlier = self._earlier(places[waiting])
            moved = earlier != places[waiting]
            places[waiting], waiting = earlier, waiting[moved]
        return places.reshape(content.shape)

    def _earlier(self, places: Bytes) -> Bytes:
        terms, bits, places = terms_at(places), bits_at(places), places.copy()
        ops, left, right = self.ops[terms], self.left[terms], self.right[terms]
        constant = ops == Op.CONSTANT.value
        places[constant] = (left[constant] >> bits[constant] & 0xFF) * PLACES

        is_field = ops == Op.FIELD.value
        low, count = np.where(is_field, right >> 6, right), np.where(is_field, right & 63, 64)
        sliced = (is_field | (ops == Op.SHIFT.value)) & (low % 8 == 0) & (bits + 8 <= np.minimum(count, 64 - low))
        places[sliced] = (left * PLACES + low + bits)[sliced]
        places[(is_field & (bits >= count)) | ((ops == Op.VARIABLE.value) & (bits >= left))] = 0

        # Taking away a multiple of a higher power of two, as reading a lane as signed does, leaves the byte alone.
        at = np.flatnonzero((ops == Op.SUBTRACT.value) & (bits < 56))
        at = at[self.ops[right[at]] == Op.MULTIPLY.value]
        factors = self.right[right[at]]
        at = at[self.is_constant(factors) & (self.left[factors] & (256 << bits[at]) - 1 == 0)]
        places[at] = left[at] * PLACES + bits[at]

        for n in np.flatnonzero((ops == Op.ADD.value) | (ops == Op.MULTIPLY.value)).tolist():
            if len(pieces := self._bytes_of.get(int(terms[n]), ())) > bits[n] // 8:
                places[n] = pieces[bits[n] // 8]
        for n in np.flatnonzero(ops == Op.DOT.value).tolist():  # a lone product with 1 is a move
            a, b = self.sequences[left[n]], self.sequences[right[n]]
            if len(products := np.flatnonzero(a * b)) == 1 and 1 in (factors := (a[products[0]], b[products[0]])):
                places[n] = max(factors) * PLACES + bits[n]
        return places

    def _join(self, places: Numbers, step: int, origins: dict[int, Numbers] | None) -> Terms:
        """Terms whose low bits are the pieces along the last axis, of `step` bits each. Higher bits are arbitrary."""
        offsets = np.arange(places.shape[-1]) * step
        terms = terms_at(places[..., 0])
        whole = (places == terms[..., None] * PLACES + offsets).all(axis=-1)
        if whole.all() or (whole := whole | (places < PLACES).all(axis=-1)).all():
            return terms
        pieces = places[~whole]
        fields = self.field(terms_at(pieces), bits_at(pieces), step)
        terms[~whole] = joined = self.total(self.multiply(fields, self.constant(1 << offsets)))
        if origins is not None:
            varying = ~self.is_constant(joined)
            origins.update(zip(joined[varying].tolist(), pieces[varying], strict=True))
        return terms
