"""Defines the rings of polynomials modulo xⁿ − 1 and xⁿ + 1, and vectors and matrices over them."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Self

from amxgen.algebra.operands import checked_array
from amxgen.algebra.polynomials.coefficients import Coefficients, Elementwise, kind_of
from amxgen.algebra.polynomials.layouts import choose_layout
from amxgen.algebra.polynomials.multiplier import Multiplier
from amxgen.algebra.polynomials.series import Series, periodic
from amxgen.dsl import Array, Index, Kernel, Vector
from amxgen.dsl.arrays import may_overlap
from amxgen.dsl.copying import copy
from amxgen.dsl.indices import bounded
from amxgen.dsl.recording import Birthplace, integer, mistake

MAX_LENGTH = 8192

Key = Index | int | slice | tuple[Index | int, ...]


class Ring:
    """Polynomials modulo 2¹⁶ and xⁿ − wrap, where wrap is +1 (cyclic) or −1 (negacyclic)."""

    def __init__(self, k: Kernel, n: int, wrap: int) -> None:
        if not isinstance(k, Kernel):
            raise mistake("a ring takes k first, as in Ring(k, 256, wrap=-1)")
        if wrap not in (+1, -1):
            raise mistake(f"wrap is what xⁿ equals in the ring: +1 for xⁿ − 1, or -1 for xⁿ + 1, not {wrap!r}")
        self._k, self.n, self.wrap = k, integer(n, "a ring's n", 1, MAX_LENGTH), int(wrap)

    def __call__(self, array: Array) -> "Polynomials":
        """Wraps an array of one axis as a polynomial, of two as a vector of them, and of three as a matrix."""
        shape = checked_array(array, "a polynomial").shape
        if shape[-1] != self.n or len(shape) > 3:
            raise mistake(
                f"{self} takes an array of shape ({self.n},), (L, {self.n}) or (M, L, {self.n}), not {shape}; "
                "slice or reshape the array, or change the ring's n"
            )
        return _One(self, array) if len(shape) == 1 else _Rows(self, shape, lambda i: self(array[i]), (array,), array)

    def __str__(self) -> str:
        return f"the ring mod x^{self.n} {'−' if self.wrap > 0 else '+'} 1"


class Polynomials(Elementwise):
    """One polynomial, or a vector or a matrix of them. Each is also a sequence, with a[t + n] = wrap·a[t] for any t."""

    ring: Ring

    _noun = "a polynomial expression"
    _offers = "polynomials have +, -, *, @, .T, .rounded(), .shifted(), .at(), .vectors() and .stored()"

    @abstractmethod
    def shifted(self, by: int) -> "Polynomials":
        """The polynomials whose coefficient t is a[t + by], which are a·x^(−by)."""

    def __mul__(self, other: "Polynomials | int") -> "Polynomials":
        """Multiplies in the ring, where one side is a single polynomial, or multiplies by an integer."""
        if not isinstance(other, Polynomials):
            return self.__rmul__(other)
        one, others = (self, other) if len(self.shape) == 1 else (other, self)
        if len(one.shape) > 1:
            raise mistake("* takes one polynomial or an integer; for an inner product write a @ b")
        return RingMultiplier(one, {}).times(others)

    def __matmul__(self, other: "Polynomials") -> "Polynomials":
        """Σⱼ a[j]·s[j] for two vectors, and that for each row of a matrix a or each column of a matrix s."""
        if not isinstance(other, Polynomials) and hasattr(other, "__rmatmul__"):
            return NotImplemented  # a Toeplitz matrix takes over
        axes = (len(self.shape), len(other.shape) if isinstance(other, Polynomials) else 0)
        if axes not in ((2, 2), (3, 2), (2, 3)):
            advice = "; to multiply by one polynomial, write a * b" * (1 in axes)
            kinds = f"{self._kind} and {kind_of(other)}"
            raise mistake(f"@ takes a vector of polynomials and a vector or a matrix, not {kinds}{advice}")
        return (
            RingMultiplier(self, {}).times_columns(other) if axes == (2, 3) else RingMultiplier(other, {}).times(self)
        )

    @property
    def T(self) -> "Polynomials":
        """The matrix whose entry [i][j] is this one's [j][i]."""
        if len(self.shape) != 3:
            raise mistake(f"only a matrix has a transpose, not {self._kind}; an inner product is simply a @ b")
        array, (rows, columns, n) = self._array(), self.shape
        return _Rows(self.ring, (columns, rows, n), lambda i: self.ring(array[:, i]), (array,))

    def stored(self) -> "Polynomials":
        """Computes the polynomials now, and keeps them in scratch."""
        return self.ring(self._in_scratch())

    def at(self, t: int) -> Vector:
        """a[t], a[t + 1], ..., a[t + 31], of one polynomial."""
        index = integer(t, "the index of a polynomial", -(2**63), 2**63)
        return periodic(self.ring._k, self._series, self.ring.n, self.ring.wrap).at(index)

    def vectors(self) -> list[Vector]:
        """The coefficients of one polynomial. The last vector runs past a ragged end."""
        return self._series.vectors(range(self.ring.n))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Key) -> "Polynomials":
        raise mistake("AMX reads coefficients 32 at a time, so one polynomial takes no subscript; use a.at(t)")

    def __iter__(self) -> Iterator["Polynomials"]:
        return (self[i] for i in range(len(self)))

    @property
    def _series(self) -> Series:
        raise mistake(f"this takes one polynomial, not {self._kind}; pick one, as in a[0]")

    def _array(self) -> Array:
        return self._in_scratch()

    def _in_scratch(self) -> Array:
        memory = self.ring._k.scratch(*self.shape)
        memory[:] = self
        return memory


class _One(Coefficients, Polynomials):
    _noun, _offers = "a polynomial", Polynomials._offers

    def __init__(self, ring: Ring, contents: Array | Sequence[Vector]) -> None:
        super().__init__(ring._k, ring.n, contents)
        self.ring = ring

    def shifted(self, by: int) -> Polynomials:
        return _One(self.ring, [self.at(t + by) for t in range(0, self.ring.n, 32)])

    @property
    def _kind(self) -> str:
        return f"a polynomial in {self.ring}"


class _Rows(Polynomials):
    """A vector or a matrix, given by a function that makes one row. The rows are made in a loop, when it is stored."""

    def __init__(
        self,
        ring: Ring,
        shape: tuple[int, ...],
        row: Callable[[Index | int], Polynomials],
        reads: tuple[Array, ...],
        held: Array | None = None,
    ) -> None:
        self.ring, self.shape, self._row, self._reads, self._held = ring, shape, row, reads, held
        self._birthplace = Birthplace()

    def shifted(self, by: int) -> Polynomials:
        return _Rows(self.ring, self.shape, lambda i: self[i].shifted(by), self._reads)

    def __getitem__(self, key: Key) -> Polynomials:
        """A row or an element, as in a[i] and a[i, j], or some of the rows."""
        self._birthplace.check()
        if isinstance(key, slice):
            rows = range(len(self))[key]
            if not rows or rows.step != 1:
                raise mistake("a slice has a fixed, positive length and no step")
            return _Rows(self.ring, (len(rows), *self.shape[1:]), lambda i: self[i + rows.start], self._reads)
        first, *others = key if isinstance(key, tuple) else (key,)
        if any(isinstance(one, slice) for one in (first, *others)):
            raise mistake(f"{self._kind} takes one slice, or an index for each axis; slice the array instead")
        bounded(first, f"the index into {self._kind}", 0, len(self) - 1)
        return self._row(first)[tuple(others)] if others else self._row(first)

    def _map(self, function: Callable[..., Vector], *others: Self) -> Self:
        reads = tuple(array for one in (self, *others) for array in one._reads)
        return type(self)(self.ring, self.shape, lambda i: self[i]._map(function, *(one[i] for one in others)), reads)

    def _array(self) -> Array:
        self._birthplace.check()
        return self._in_scratch() if self._held is None else self._held

    def _store(self, target: Array) -> None:
        if any(may_overlap(target, array) for array in self._reads):
            copy(self.ring._k, target, self._in_scratch())
            return
        for i in self.ring._k.loop(len(self)):
            target[i] = self[i]

    def _contents(self) -> Array:
        if self._held is None:
            raise mistake("these polynomials are not worked out until they are stored; claim `.stored()` of them")
        return self._held

    @property
    def _kind(self) -> str:
        sizes = " × ".join(map(str, self.shape[:-1]))
        return f"a {'vector' if len(self.shape) == 2 else 'matrix'} of {sizes} polynomials in {self.ring}"


class RingMultiplier:
    """Multiplies by a polynomial, or takes inner products with a vector, which is sorted into tables once."""

    def __init__(self, factor: Polynomials, directives: Mapping[str, object]) -> None:
        self._ring = ring = factor.ring
        self._shape, self._kind = factor.shape, factor._kind
        layout = choose_layout(ring._k, ring.n, ring.n, ring.wrap, directives)
        if len(factor.shape) == 1:
            self._multiplier = Multiplier(ring._k, layout, 1, lambda _: factor._series)
        else:
            vector = ring(factor._array())
            self._multiplier = Multiplier(ring._k, layout, len(vector), lambda p: vector[p]._series)

    def for_reuse(self) -> Self:
        self._multiplier.for_reuse()
        return self

    def times(self, other: Polynomials) -> Polynomials:
        """One polynomial for an operand of the factor's shape, and one for each row of an operand with more axes."""
        ring, axes = self._ring, len(self._shape)
        if not isinstance(other, Polynomials) or other.ring.wrap != ring.wrap or other.shape[-axes:] != self._shape:
            raise mistake(f"{self._kind} multiplies another such, or rows of them, not {kind_of(other)}")
        if isinstance(other, _Rows) and len(other.shape) > axes:
            self.for_reuse()
            return _Rows(ring, (*other.shape[:-axes], ring.n), lambda i: self.times(other[i]), other._reads)
        each = [other] if axes == 1 else ring(other._array())
        return _One(ring, self._multiplier.times([one._series for one in each]))

    def times_columns(self, other: Polynomials) -> Polynomials:
        """The same, except that a vector times a matrix takes the matrix's columns."""
        by_columns = isinstance(other, Polynomials) and (len(self._shape), len(other.shape)) == (2, 3)
        return self.times(other.T if by_columns else other)
