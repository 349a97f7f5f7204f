"""Selects instructions for lane-wise floating point, where no two operations may be merged or reordered."""

from typing import TYPE_CHECKING

from amxgen.codegen.program import X, Y
from amxgen.codegen.select.steps import Home, Step, Use, temporary
from amxgen.codegen.select.sums import sides
from amxgen.codegen.select.views import Fields, View, long_enable, view
from amxgen.ir import ops
from amxgen.ir.storage import VECTOR_BYTES
from amxgen.isa import FLOAT_WIDTHS, FORMS, ElementType, EnableMode, FloatOperation, Form, Pattern

if TYPE_CHECKING:
    from amxgen.codegen.select.values import Values

_BY_WIDTH = {2: ElementType.f16, 4: ElementType.f32, 8: ElementType.f64}  # for moves, to which bf16 is f16


def general_form(name: str, factors: ElementType, sums: ElementType) -> tuple[Form, Fields]:
    """vecfp or matfp for these types."""
    return FORMS[name + "_bf16" * (factors is ElementType.bf16)], {"widths": FLOAT_WIDTHS[factors, sums]}


def zeroing(name: str, factor_width: int, sum_width: int) -> tuple[Form, Fields]:
    form, fields = general_form(name, _BY_WIDTH[factor_width], _BY_WIDTH[sum_width])
    return form, fields | {"enable": Pattern.ZERO_RESULT}


def compute(values: "Values", op: ops.Vector, target: Home | None) -> Home:
    """Operands are fetched before the row is first written, since it may hold one of them."""
    if isinstance(op, ops.Fused):
        return _fused(values, op, target)
    if isinstance(op, ops.Extreme):
        return _extreme(values, op, target)
    if isinstance(op, ops.Negation):
        return _plain(values, op, None, True, op.source, None, target)
    return _rearranged(values, op, target)


def _fused(values: "Values", op: ops.Fused, target: Home | None) -> Home:
    start, left, right = op.start, op.left, op.right
    if start is not None and right is None and not op.negative:
        start, left = _row_and_operand(values, start, left, target)
    first = view(left, broadcast=True)
    second = None if right is None else view(right, broadcast=first.lane is None)
    is_plain = first.plain and (second is None or second.plain)
    if is_plain and op.dtype is not ElementType.bf16 and (start is None or right is None):
        return _plain(values, op, start, op.negative, left, right, target)

    second = second or View(values.number(1, op.dtype, op.at))
    swap = second.lane is None and sides(values, first.source, second.source)[0] is not first.source
    x, y = (second, first) if swap or first.lane is not None else (first, second)
    form, fields = general_form("vecfp", op.dtype, op.dtype)
    fields |= {"op": FloatOperation.MULTIPLY_ADD + op.negative, "x_shuffle": x.shuffle} | _applied_to_y(y)
    uses = (values.window(x.source, X), values.window(y.source, Y))
    return _update(values, op, form, fields, uses, start or values.number(-0.0, op.dtype, op.at), target)


def _plain(
    values: "Values",
    op: ops.Vector,
    start: ops.Vector | None,
    negative: bool,
    left: ops.Vector,
    right: ops.Vector | None,
    target: Home | None,
) -> Home:
    """fma and fms can leave out the start or a factor, but take their operands only as they are."""
    fields: Fields = {"drop_z": start is None}
    if right is None:
        uses: tuple[Use, ...] = (values.window(left, values.best_file(left)),)
        fields["drop_y" if uses[0].field == "x" else "drop_x"] = 1
    else:
        x, y = sides(values, left, right)
        uses = (values.window(x, X), values.window(y, Y))
    return _update(
        values, op, FORMS[f"fm{'s' if negative else 'a'}{op.dtype.bits}_vector"], fields, uses, start, target
    )


def _extreme(values: "Values", op: ops.Extreme, target: Home | None) -> Home:
    form, fields = general_form("vecfp", op.dtype, op.dtype)
    fields["op"] = FloatOperation.MAXIMUM if op.greatest else FloatOperation.MINIMUM
    for start, other in (op.left, op.right), (op.right, op.left):
        if isinstance(other, ops.Constant) and other.data == bytes(VECTOR_BYTES):
            return _update(values, op, form, fields | {"enable": Pattern.ZERO_X}, (), start, target)
    start, other = _row_and_operand(values, op.left, op.right, target)
    return _update(values, op, form, fields, (values.window(other, X),), start, target)


def _rearranged(values: "Values", op: ops.Vector, target: Home | None) -> Home:
    """A mask, a broadcast or an interleave. Only "y if x > 0" can do those to wide lanes and keep every bit."""
    dtype, seen = _BY_WIDTH[op.dtype.width], view(op, mask=True, broadcast=True, itself=True)
    form, fields = general_form("vecfp", dtype, dtype)
    fields |= {"op": FloatOperation.IF_POSITIVE} | _applied_to_y(seen) | long_enable(seen.mask)
    uses = (values.window(values.number(1, dtype, op.at), X), values.window(seen.source, Y))
    home = target or temporary(op.at)
    if seen.mask:
        values.emit(Step(form, op.at, zeroing("vecfp", dtype.width, dtype.width)[1], z=home.use("z", written=True)))
    values.emit(Step(form, op.at, fields, uses=uses, z=home.use("z", read=bool(seen.mask), written=True)))
    return home


def _applied_to_y(y: View) -> Fields:
    fields: Fields = {"y_shuffle": y.shuffle}
    return fields if y.lane is None else fields | {"enable_mode": EnableMode.ONE, "enable": y.lane}


def _update(
    values: "Values",
    op: ops.Vector,
    form: Form,
    fields: Fields,
    uses: tuple[Use, ...],
    start: ops.Vector | None,
    target: Home | None,
) -> Home:
    home = (target or temporary(op.at)) if start is None else values.to_z(start, target)
    values.emit(Step(form, op.at, fields, uses=uses, z=home.use("z", read=start is not None, written=True)))
    return home


def _row_and_operand(
    values: "Values", one: ops.Vector, other: ops.Vector, target: Home | None
) -> tuple[ops.Vector, ops.Vector]:
    """Of two operands that commute, the one that gets to the row more cheaply, and then the other."""

    def merit(value: ops.Vector) -> int:
        home = values.home(value)
        if home and (home == target if target else values.is_spent(home)):
            return 3
        return 2 if values.is_pending(value) else values.in_memory(value) and not values.files_holding(value)

    return (other, one) if merit(other) > merit(one) else (one, other)
