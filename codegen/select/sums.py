"""Selects instructions for a lane-wise sum. One overwrites a row of Z, and each later one adds up to two terms."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from amxgen.codegen.program import X, Y
from amxgen.codegen.select.steps import Home, Step, Use, temporary
from amxgen.codegen.select.views import Fields, View, long_enable, view
from amxgen.ir import ops
from amxgen.isa import FORMS, EnableMode, Operation, Pattern

if TYPE_CHECKING:
    from amxgen.codegen.select.values import Values

_BYTES_INTO_HALVES = 11  # vecint's `widths` for 8-bit X and Y with 16-bit Z


class _Operand(NamedTuple):
    view: View
    signed: bool


class _Addition(NamedTuple):
    """One vecint, whose row is still to be chosen."""

    fields: Fields
    uses: tuple[Use, ...]


def compute(values: "Values", total: ops.Vector, terms: Sequence[ops.Term], target: Home | None) -> Home:
    """Operands are fetched before the row is first written, so that a temporary lives for these instructions only."""
    of_bytes = total.dtype.width == 1
    start = None if of_bytes else _start(values, total, terms, target)
    rest = [term for position, term in enumerate(terms) if position != start]
    groups = _groups(values, rest) if total.dtype.laws.sums_reorder else [(term, None) for term in rest]
    additions = [_addition(values, total, *group) for group in groups]
    widths: Fields = {"widths": _BYTES_INTO_HALVES} if of_bytes else {}
    if start is None:
        home = target or temporary(total.at, 2 if of_bytes else 1)
        values.emit(
            Step(FORMS["vecint"], total.at, widths | {"enable": Pattern.ZERO_RESULT}, z=home.use("z", written=True))
        )
    elif _is_whole(terms[start]):
        home = values.to_z(terms[start].left, target)
    else:
        home = _overwrite(values, total, terms[start], target)
    for fields, uses in additions:
        values.emit(
            Step(FORMS["vecint"], total.at, fields | widths, uses=uses, z=home.use("z", read=True, written=True))
        )
    return home


def binary(values: "Values", op: ops.Binary, target: Home | None) -> Home:
    """A carry is added to a cleared row, and a high product to the row that holds its start."""
    fields, uses = factors(values, op.left, op.right)
    if isinstance(op, ops.High):
        home = values.to_z(op.start, target)
        fields["op"] = Operation.HIGH_ADD + op.negative
    else:
        home = target or temporary(op.at)
        values.emit(Step(FORMS["vecint"], op.at, {"enable": Pattern.ZERO_RESULT}, z=home.use("z", written=True)))
        fields |= {"op": Operation.SUM_ADD, "shift": 16}
    values.emit(Step(FORMS["vecint"], op.at, fields, uses=uses, z=home.use("z", read=True, written=True)))
    return home


def factors(values: "Values", left: ops.Vector, right: ops.Vector | None) -> _Addition:
    """One or two whole vectors as the signed or unsigned operands of a vecint. A missing one is zero."""
    if right is None:
        use = values.window(left, values.best_file(left))
        absent = Pattern.ZERO_Y if use.field == "x" else Pattern.ZERO_X
        return _Addition({"enable": absent, f"{use.field}_signed": left.dtype.signed}, (use,))
    x, y = sides(values, left, right)
    signs: Fields = {"x_signed": x.dtype.signed, "y_signed": y.dtype.signed}
    return _Addition(signs, (values.window(x, X), values.window(y, Y)))


def _is_whole(term: ops.Term) -> bool:
    return not term.negative and term.right is None and not term.shift


def _start(values: "Values", total: ops.Vector, terms: Sequence[ops.Term], target: Home | None) -> int | None:
    """Which term starts the row most cheaply, if any does so for less than clearing the row and adding it."""

    def is_plain(term: ops.Term) -> bool:
        return term.right is None and not term.shift

    odd = [sum(is_plain(term) and term.negative == sign for term in terms) % 2 == 1 for sign in (False, True)]

    def saving(term: ops.Term) -> int:
        """Against clearing the row, in quarters of an instruction, so that a load saved settles a tie."""
        factors = [factor for factor in (term.left, term.right) if factor is not None]
        if term.left is total or not all(view(factor, mask=True, broadcast=True).plain for factor in factors):
            return 0
        if not is_plain(term):
            # mac16 reads its operands as signed, which shows only through a shift.
            exact = not term.shift or all(factor.dtype.signed for factor in factors)
            return 6 - values.style.loaded_starts if exact and not term.negative else 0
        unpaired = 4 * odd[term.negative]
        if term.negative:
            return unpaired
        home = values.home(term.left)
        if home and (home == target if target else values.is_spent(home)):
            return 9 + unpaired
        if values.is_pending(term.left) and not isinstance(values.resolve(term.left), ops.Window):
            return 8 + unpaired
        return 1 + unpaired + (values.in_memory(term.left) and not values.files_holding(term.left))

    savings = [saving(term) for term in (terms if total.dtype.laws.sums_reorder else terms[:1])]
    return savings.index(max(savings)) if max(savings) else None


def _overwrite(values: "Values", total: ops.Vector, term: ops.Term, target: Home | None) -> Home:
    """Starts the row with mac16, which can overwrite it with a product, and so with a shifted or negated vector."""
    right = values.constant(0xFFFF, total.at) if term.negative else term.right
    fields: Fields = {"drop_z": 1, "shift": term.shift, "drop_y": right is None}
    if right is None:
        uses: tuple[Use, ...] = (values.window(term.left, X),)
    else:
        x, y = sides(values, term.left, right)
        uses = (values.window(x, X), values.window(y, Y))
    home = target or temporary(total.at)
    values.emit(Step(FORMS["mac16_vector"], total.at, fields, uses=uses, z=home.use("z", written=True)))
    return home


def sides(values: "Values", first: ops.Vector, second: ops.Vector) -> tuple[ops.Vector, ops.Vector]:
    """Orders two operands that commute as (the one for X, the one for Y), by where they already are."""
    one, other = values.files_holding(first), values.files_holding(second)
    return (second, first) if (Y in one) + (X in other) > (X in one) + (Y in other) else (first, second)


def _groups(values: "Values", terms: Sequence[ops.Term]) -> list[tuple[ops.Term, ops.Term | None]]:
    """Pairs plain terms of one sign and mask, for z ± (x + y), preferring partners held in different files."""
    groups: list[tuple[ops.Term, ops.Term | None]] = []
    waiting: dict[object, list[tuple[int, set[int]]]] = {}
    for term in terms:
        seen = view(term.left, mask=True, broadcast=True)
        if term.right is None and not term.shift and seen.lane is None:
            singles = waiting.setdefault((term.negative, seen.mask and (seen.mask.end, seen.mask.count)), [])
            # What is in memory can be loaded into the other file too, for no work.
            files = set() if values.in_memory(seen.source) else values.files_holding(seen.source)
            partner = next((single for single in singles[:4] if len(files) != 1 or single[1] != files), None)
            if partner:
                singles.remove(partner)
                groups[partner[0]] = (groups[partner[0]][0], term)
                continue
            singles.append((len(groups), files))
        groups.append((term, None))
    return groups


def _addition(values: "Values", total: ops.Vector, term: ops.Term, partner: ops.Term | None) -> _Addition:
    other = partner.left if partner else term.right
    first = view(term.left, mask=True, broadcast=partner is None, itself=term.left is total)
    operands = [_Operand(first, term.left.dtype.signed)]
    if other is not None:
        # The one enable holds either a mask or a broadcast.
        free = first.mask is None and first.lane is None
        operands.append(_Operand(view(other, mask=free or partner is not None, broadcast=free), other.dtype.signed))
    elif first.mask or first.lane is not None:
        operands.append(_Operand(View(values.constant(0, term.left.at)), False))

    operation = Operation.MULTIPLY_ADD if term.right is not None else Operation.SUM_ADD
    fields: Fields = {"op": operation + term.negative, "shift": term.shift}
    if len(operands) == 1:
        files = [values.best_file(first.source)]
        fields["enable"] = Pattern.ZERO_Y if files == [X] else Pattern.ZERO_X
    else:
        one, two = (operand.view for operand in operands)
        swap = one.lane is not None or (two.lane is None and sides(values, one.source, two.source)[0] is not one.source)
        files = [Y, X] if swap else [X, Y]
        lane = one.lane if one.lane is not None else two.lane
        fields |= long_enable(one.mask or two.mask) if lane is None else {"enable_mode": EnableMode.ONE, "enable": lane}
    uses = tuple(values.window(operand.view.source, file) for operand, file in zip(operands, files, strict=True))
    for (seen, signed), use in zip(operands, uses, strict=True):
        fields |= {f"{use.field}_shuffle": seen.shuffle, f"{use.field}_signed": signed and term.shift > 0}
    return _Addition(fields, uses)
