"""Defines what products and transforms share: bounded arrays of polynomials, and results that wait to be stored."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, NoReturn

from amxgen.algebra.modular.reductions import Modulus
from amxgen.dsl import Array, Kernel, i16, u16, widened
from amxgen.dsl.arrays import Compound, is_contiguous, limits_of, may_overlap, retyped
from amxgen.dsl.copying import copy
from amxgen.dsl.naming import type_name
from amxgen.dsl.promises import Within, limits
from amxgen.dsl.recording import mistake
from amxgen.isa import ElementType


class Operand(NamedTuple):
    array: Array
    magnitude: int

    @staticmethod
    def of(array: Array, n: int, within: Within) -> "Operand":
        if not isinstance(array, Array):
            raise mistake(f"polynomials are made from an array or a view of one, not from {type_name(array)}")
        if array.shape[-1] != n or len(array.shape) > 2 or array.dtype.width == 4 or array.dtype.is_float:
            wanted = f"8- or 16-bit coefficients in an array of shape ({n},) or (P, {n})"
            found = f"{array.dtype} of shape {array.shape}"
            raise mistake(f"this takes {wanted}, not {found}")
        return Operand(array, (limits(within, array.dtype) or limits_of(array)).magnitude)

    def widened(self, k: Kernel, dtype: ElementType) -> Array:
        """The same numbers in lanes of that type, where they fit."""
        if self.array.dtype.width == dtype.width:
            return retyped(self.array, dtype)
        rows, lanes = as_rows(self.array), self.array.dtype.lanes
        count, n = rows.shape
        wide = k.scratch(count, n + -n % lanes, dtype=dtype)
        for p in k.loop(count):
            for t in k.loop(0, n, lanes):
                wide[p, t : t + lanes] = widened(rows[p].at(t))
        return wide[:, :n] if len(self.array.shape) == 2 else wide[0, :n]

    def reduced(self, k: Kernel, modulus: Modulus) -> "Operand":
        """The centred residues, in rows of whole vectors."""
        if self.array.dtype is u16 and self.magnitude > i16.highest:
            raise mistake("these coefficients must fit in i16; declare their range with within=")
        rows = as_rows(self.widened(k, i16))
        count, n = rows.shape
        residues = k.scratch(count, n + -n % i16.lanes, dtype=i16)
        for p in k.loop(count):
            for t in k.loop(0, n, i16.lanes):
                residues[p].put(t, modulus.barrett(rows[p].at(t)))
        return Operand(residues[:, :n] if len(self.array.shape) == 2 else residues[0, :n], modulus.q // 2)


class Pending(Compound):
    """Polynomials that are worked out when they are assigned, into rows of an array that no operand shares."""

    _noun, _offers = "an unassigned result", "assign it to an array first"
    _meets_arrays = True

    def __init__(self, k: Kernel, operands: Sequence[Array], store: Callable[[Array], None]) -> None:
        self.shape, self._k, self._operands, self._work_out = operands[0].shape, k, operands, store

    def _store(self, target: Array) -> None:
        if is_contiguous(target) and not any(may_overlap(target, operand) for operand in self._operands):
            self._work_out(as_rows(target))
            return
        result = self._k.scratch(*target.shape, dtype=target.dtype)
        self._work_out(as_rows(result))
        copy(self._k, target, result)

    def _no_value(self, other: object = None) -> NoReturn:
        advice = "store it in an array from k.scratch first, and then use that a vector at a time"
        raise mistake(f"this is not worked out until it is assigned; {advice}")

    _contents = __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __mod__ = __neg__ = _no_value


def batches(k: Kernel, size: int, out: Array, a: Array) -> Iterator[tuple[Array, Array]]:
    """The same rows of both, `size` at a time, and then those that are left."""
    rows = as_rows(a)
    whole = len(rows) - len(rows) % size
    for p in k.loop(0, whole, size):
        yield out[p : p + size], rows[p : p + size]
    if whole < len(rows):
        yield out[whole:], rows[whole:]


def as_rows(array: Array) -> Array:
    return array if len(array.shape) == 2 else array.reshape(1, len(array))


ONLY_PRODUCTS = "a QuotientRing has only products"


class PendingProduct(Pending):
    """A product in a `QuotientRing`. Once it is stored it can be multiplied again, but the ring still has no sums."""

    def _no_operator(self, other: object = None) -> NoReturn:
        advice = "assign this one to an array t, then compute a vector at a time, as in mod.barrett(t.at(i) + e.at(i))"
        raise mistake(f"{ONLY_PRODUCTS}; {advice}")

    def __mul__(self, other: object = None) -> NoReturn:
        if isinstance(other, Compound):
            raise mistake("this is not worked out until it is assigned; store it in an array t, and multiply ring(t)")
        self._no_operator()

    __add__ = __radd__ = __sub__ = __rsub__ = __rmul__ = __mod__ = __neg__ = _no_operator
