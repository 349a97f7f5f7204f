"""Multiplies polynomials modulo xⁿ ± 1 or a trinomial, with exact coefficients or coefficients modulo an odd q."""

from collections.abc import Sequence
from typing import NoReturn

from amxgen.algebra.modular.exact import ROWS, Diagonals, add_products, in_groups
from amxgen.algebra.modular.folded import Folding, folded_product
from amxgen.algebra.modular.operands import ONLY_PRODUCTS, Operand, PendingProduct, as_rows, batches
from amxgen.algebra.modular.reductions import Modulus
from amxgen.algebra.modular.trinomials import Trinomial, ended
from amxgen.algebra.modular.variable import Expression
from amxgen.algebra.polynomials.series import signed
from amxgen.algebra.polynomials.tables import round_up
from amxgen.dsl import Array, Index, Kernel, Tile, Vector, i8, i16, i32, u16
from amxgen.dsl.arrays import Compound
from amxgen.dsl.copying import fill
from amxgen.dsl.promises import Within
from amxgen.dsl.recording import mistake
from amxgen.dsl.tiles import WideRow

_ROOM = 1 << 30  # how much to add to a 32-bit sum between two partial reductions, where there is a choice
_LEAST_ROOM = 1 << 17  # a partial reduction can always get a sum below this


class QuotientRing:
    """The ring of polynomials modulo `polynomial`. Products are exact, or with `q`, centred residues modulo q."""

    def __init__(self, k: Kernel, polynomial: Expression, q: int | None = None) -> None:
        if not isinstance(k, Kernel):
            raise mistake("a ring takes k first, as in QuotientRing(k, x**761 - x - 1, q=4591)")
        self._k, self._trinomial = k, Trinomial.of(polynomial)
        self._modulus = None if q is None else Modulus(k, q)

    def __call__(self, array: Array, within: Within = None) -> "Factor":
        """Wraps an array as one polynomial, or one for each row. `within` bounds coefficients of undeclared range."""
        return Factor(self, Operand.of(array, self._trinomial.n, within))


class Factor(Compound):
    def __init__(self, ring: QuotientRing, operand: Operand) -> None:
        self._ring, self._operand, self.shape = ring, operand, operand.array.shape

    def __mul__(self, other: "Factor") -> PendingProduct:
        """The product in the ring. One side may be many polynomials, each of which the other multiplies."""
        if not isinstance(other, Factor) or other._ring is not self._ring:
            raise mistake("* takes two polynomials of one QuotientRing, as in ring(f) * ring(g)")
        # The side that becomes the matrix grows in a trinomial's ring, so the smaller suits.
        a, b = sorted((self._operand, other._operand), key=lambda one: (-len(one.array.shape), one.magnitude))
        if len(b.array.shape) > 1:
            raise mistake("one side of a product is a single polynomial; loop over the rows of the other")
        return PendingProduct(self._ring._k, [a.array, b.array], lambda out: _Product(self._ring, a, b, out).store())

    def _no_operator(self, other: object = None) -> NoReturn:
        raise mistake(f"{ONLY_PRODUCTS}; add the arrays a vector at a time, and reduce the sums with Modulus")

    __add__ = __radd__ = __sub__ = __rsub__ = __neg__ = __matmul__ = __rmul__ = _contents = _no_operator
    _noun, _offers, _meets_arrays = "a polynomial", ONLY_PRODUCTS, True

    def _store(self, target: Array) -> None:
        self._no_operator()


class _Product:
    """out[p] = a[p]·b."""

    def __init__(self, ring: QuotientRing, a: Operand, b: Operand, out: Array) -> None:
        self.k, self.trinomial, self.modulus, self.out = ring._k, ring._trinomial, ring._modulus, out
        (n, _, m, wrap), self.growth = self.trinomial, self.trinomial.growth
        self._check_target()
        a, b = self._fitting(a, b)
        self.term = self.growth * a.magnitude * b.magnitude  # bounds each a[t − j]·b[j]
        in_bytes = a.array.dtype is b.array.dtype is i8 and max(self.growth * a.magnitude, b.magnitude) <= i8.highest
        self.factors = i8 if in_bytes and not self._is_wide and n - m >= i8.lanes else i16
        self.lanes = self.factors.lanes
        self.blocks = round_up(n, self.lanes) // self.lanes
        may_wrap_b = wrap > 0 or b.magnitude <= i16.highest or not self._is_wide  # −(−32768) does not fit
        self.folding = Folding.fitting(n) if self.factors is i8 and len(out) == 1 else None
        self.is_periodic = not m and n % self.lanes == 0 and may_wrap_b and not self.folding
        self.a, self.b = a.widened(self.k, self.factors), self._surrounded(b.widened(self.k, self.factors))

    @property
    def _is_wide(self) -> bool:
        """Whether more than the low 16 bits of a sum count."""
        return bool(self.modulus) or self.out.dtype.width == 4

    def _check_target(self) -> None:
        if (dtype := self.out.dtype).width == 1 or (self.modulus and dtype is not i16):
            raise mistake(f"these coefficients go to an array of {'i16' if self.modulus else 'i16 or i32'}")
        if dtype.width == 4 and self.trinomial.m and self.trinomial.wrap < 0:
            raise mistake("modulo xⁿ ± xᵐ + 1 some coefficients are negated last, which AMX cannot do in 32 bits")

    def _fitting(self, a: Operand, b: Operand) -> tuple[Operand, Operand]:
        """The operands, reduced first if that is what keeps the factors in 16 bits and the sums in 32."""
        while self._is_wide and (problem := self._overflow(a, b)):
            if not self.modulus or max(a.magnitude, b.magnitude) <= self.modulus.q // 2:
                advice = "take a smaller modulus, or " * bool(self.modulus) + _DECLARE_RANGES
                raise mistake(f"this product may overflow: {problem}; {advice}")
            if a.magnitude > b.magnitude:
                a = a.reduced(self.k, self.modulus)
            else:
                b = b.reduced(self.k, self.modulus)
        return a, b

    def _overflow(self, a: Operand, b: Operand) -> str | None:
        """With a modulus, only the 32 terms between two reductions need fit."""
        diagonal, terms = self.growth * a.magnitude, i16.lanes if self.modulus else self.trinomial.n
        if (total := terms * diagonal * b.magnitude) > i32.highest - _LEAST_ROOM * bool(self.modulus):
            return f"a sum of {terms} terms may reach {total:,}, which does not fit in 32 bits"
        if diagonal > i16.highest or (b.magnitude > i16.highest and b.array.dtype is u16):
            return _too_large(a, i16.highest // self.growth) if diagonal > i16.highest else _too_large(b, i16.highest)
        return None

    def _surrounded(self, b: Array) -> list[Vector]:
        """From b[−L] on. Before a whole period comes its own end; otherwise zeros lie on both sides."""
        if self.is_periodic:
            return [signed(self.trinomial.wrap, b.at(len(b) - self.lanes)), *b.vectors()]
        padded = ended(self.k, b.at, len(b))
        return [padded(len(b)), *map(padded, range(0, len(b) + self.lanes - 1, self.lanes))]

    def store(self) -> None:
        if self.folding:
            self._store_folded(self.folding)
        else:
            self._store_side_by_side()

    def _store_folded(self, folding: Folding) -> None:
        c = folded_product(self.k, folding, self.trinomial.diagonals(self.k, as_rows(self.a)[0]), self.b)
        if self.trinomial.m:
            listed = self.k.scratch(len(c) * i16.lanes, dtype=self.out.dtype)
            listed.put(0, c)
            self.trinomial.store(self.out[0], listed)
        else:
            fill(self.out[0], c)

    def _store_side_by_side(self) -> None:
        """As many polynomials as fit share each tile."""
        together = min(max(ROWS // self.blocks, 1), len(self.a))
        blocks = range(2 - len(self.b), self.blocks)  # every r − s
        memory = self.k.scratch(self.lanes, round_up(together * len(blocks), self.lanes), dtype=self.factors)
        listed = None if self.is_periodic else self.k.scratch(together, self.blocks * self.lanes, dtype=self.out.dtype)
        for out, a in batches(self.k, together, self.out, self.a):
            diagonals = Diagonals.of(self.k, [self.trinomial.diagonals(self.k, g) for g in a], blocks, memory)
            for first in range(0, self.blocks, ROWS):
                own = range(first, min(first + ROWS, self.blocks))
                self._store_blocks(out if listed is None else listed, diagonals, own)
            if listed is not None:
                for p in self.k.loop(len(out)):
                    self.trinomial.store(out[p], listed[p])

    def _store_blocks(self, target: Array, a: Diagonals, blocks: range) -> None:
        k, lanes = self.k, self.lanes
        sums, bound = k.tile(i16 if self.factors is i8 else i32, factors=self.factors), 0
        for group in in_groups(len(self.b) - 1, max(_ROOM // (lanes * self.term + 1), 1) if self.modulus else ROWS):
            added = len(group) * lanes * self.term
            if self.modulus and bound + added > i32.highest:
                for row in k.loop(len(blocks) * a.count):
                    bound = self.modulus._shrink(WideRow(sums, row), bound, i32.highest - added)
            add_products(k, sums, a, self.b, blocks.start, group)
            bound += added
        for r in k.loop(len(blocks)):
            for p in k.loop(a.count):
                target[p].put(lanes * (blocks.start + r), self._coefficients(sums, a.count * r + p, bound))

    def _coefficients(self, sums: Tile, row: Index, bound: int) -> Sequence[Vector]:
        if self.modulus:
            return [self.modulus.barrett_row(sums, row, bound)]
        return [sums.narrow(row, i16)] if self.factors.width == self.out.dtype.width else sums.wide_row(row)


_DECLARE_RANGES = "declare smaller ranges with within= (an array without one may hold any value of its type)"


def _too_large(operand: Operand, limit: int) -> str:
    return f"a coefficient may reach {operand.magnitude:,} in magnitude, but this ring allows at most {limit:,}"
