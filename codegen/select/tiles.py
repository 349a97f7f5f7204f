"""Lays a tile out in the rows of Z, and selects the instructions that work on a whole tile."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from amxgen.codegen.program import X, Y
from amxgen.codegen.select.floats import general_form, zeroing
from amxgen.codegen.select.steps import Home, Rows, Step, ZUse
from amxgen.codegen.select.sums import factors, sides
from amxgen.codegen.select.values import REQUANTISE_CODE, Extract, Values
from amxgen.codegen.select.views import (
    Fields,
    UnrollingNeededError,
    View,
    fits_short_enable,
    long_enable,
    short_enable,
    view,
)
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.storage import Source, Tile
from amxgen.isa import (
    COPY_LANE_TYPE,
    FORMS,
    NARROW_LANE_TYPE,
    Z_ROWS,
    ElementType,
    EnableMode,
    FloatOperation,
    Form,
    Operation,
    Pattern,
)
from amxgen.isa.forms.extracts import Shape
from amxgen.isa.forms.integer import VECTOR_WIDTHS
from amxgen.isa.state import Widths

_MATINT_WIDTHS = {(2, 4): 3, (1, 4): 10, (4, 4): 4}  # by the widths of the factors and of the sums; otherwise 0
_VECINT_WIDTHS = {widths: code for code, widths in VECTOR_WIDTHS.items()}
_BYTES_BY_HALVES = _VECINT_WIDTHS[Widths(1, 2, 4)]
_DOUBLES: Fields = {"lane_type": 1, "wide": 1}
_UNDO_INTERLEAVE = {(32, 2): (4, 4), (64, 2): (4, 8), (64, 4): (4, 4)}  # by lanes and ways: shuffles come full circle


def is_mixed_product(op: ops.Op) -> bool:
    return isinstance(op, ops.Outer) and op.down.dtype.width != op.across.dtype.width


@dataclass(frozen=True)
class Placed:
    """A tile in Z. The hardware deals the columns of a widening product out over a row's parts in turn.

    That suits narrowing extracts, which gather them again. For a tile whose rows are also read or written whole, the
    factor is shuffled first, so that each part gets consecutive columns.
    """

    tile: Tile
    dealt: bool

    @property
    def stride(self) -> int:
        return Z_ROWS // self.tile.rows

    @cached_property
    def owner(self) -> Rows:
        return Rows(range(0, self.stride, self.tile.parts), self.tile.at)

    @cached_property
    def rows(self) -> int:
        return sum((1 << self.tile.parts) - 1 << row for row in range(0, Z_ROWS, self.stride))

    def home(self, row: Affine, part: int) -> Home:
        return Home(self.owner, row * self.stride + part)

    def _whole_row(self, row: Affine, *, read: bool = True, written: bool = False) -> ZUse:
        return Home(self.owner, row * self.stride, self.tile.parts).use("z", read=read, written=written)

    def _all_rows(self, *, read: bool) -> ZUse:
        return ZUse.whole(self.owner, Affine(), self.rows, read=read, written=True)

    @property
    def _shuffle(self) -> int:
        """The shuffle that a vector with one lane for each column needs."""
        return 0 if self.dealt else self.tile.parts.bit_length() - 1

    @property
    def _vector_widths(self) -> int:
        return _VECINT_WIDTHS.get(Widths(self.tile.width, self.tile.width, self.tile.dtype.width), 0)

    def _banks(self, width: int, *, read: bool) -> Iterator[ZUse]:
        """The tile as one or more of the matrices that an instruction on lanes of this width covers."""
        rows = sum(1 << row for row in range(0, Z_ROWS, width))
        for bank in range(self.rows.bit_count() * width // Z_ROWS):
            yield ZUse.whole(self.owner, Affine(bank), rows << bank, read=read, written=True)

    def clear(self, at: Source) -> Iterator[Step]:
        if self.tile.dtype.is_float:
            one_row = self.tile.rows == 1
            form, fields = zeroing("vecfp" if one_row else "matfp", self.tile.width, self.tile.dtype.width)
            z = self._whole_row(Affine(), read=False, written=True) if one_row else self._all_rows(read=False)
            yield Step(form, at, fields, z=z)
            return
        if self.tile.rows == 1:
            z = self._whole_row(Affine(), read=False, written=True)
            yield Step(FORMS["vecint"], at, {"enable": Pattern.ZERO_RESULT, "widths": self._vector_widths}, z=z)
            return
        if self.rows.bit_count() >= Z_ROWS // 2:
            for z in self._banks(2, read=False):
                yield Step(FORMS["mac16"], at, {"drop_x": 1, "drop_y": 1, "drop_z": 1}, z=z)
        else:
            fields = {"widths": REQUANTISE_CODE[4], "enable": Pattern.ZERO_RESULT}
            yield Step(FORMS["matint_requantise"], at, fields, z=next(self._banks(4, read=False)))

    def shift(self, op: ops.ShiftTile) -> Iterator[Step]:
        dtype = self.tile.dtype
        fields = {"shift": op.amount, "round": op.round, "signed_in": dtype.signed}
        for z in self._banks(dtype.width, read=True):
            yield Step(FORMS["matint_requantise"], op.at, fields | {"widths": REQUANTISE_CODE[dtype.width]}, z=z)

    def column(self, op: ops.Column) -> Extract:
        z = ZUse.whole(self.owner, op.column * self.stride, self.rows, read=True)
        width = self.tile.width
        return Extract(FORMS["extrv_copy"], _DOUBLES if width == 8 else {"lane_type": COPY_LANE_TYPE[width]}, z)

    def _narrowing(self, op: ops.Narrow | ops.NarrowColumn, z: ZUse) -> Extract:
        name, row_stride = ("extrh", 1) if isinstance(op, ops.Narrow) else ("extrv", 2)
        shape = Shape(self.tile.dtype.width, self.tile.width, row_stride)
        if op.dtype.is_float:
            rounding: Fields = {"lane_type": NARROW_LANE_TYPE[shape], "bf16": op.dtype is ElementType.bf16}
            return Extract(FORMS[f"{name}_round"], rounding, z)
        fields: Fields = {"lane_type": NARROW_LANE_TYPE[shape], "shift": op.amount, "round": op.round}
        signs = {"signed_in": self.tile.dtype.signed, "signed_out": op.saturate and op.dtype.signed}
        return Extract(FORMS[f"{name}_narrow"], fields | signs | {"saturate": op.saturate}, z)

    def narrow_column(self, op: ops.NarrowColumn) -> Extract:
        """The field is 4 × the column's lane + its part, which follows a loop only while the part stays the same."""
        column = op.column
        if self.dealt:
            part, steady = column.constant % 2, (column - column.constant).multiple_of(2)
            selector = (column - part) * 2 + part
        else:
            part, steady = column.low // 16, column.low // 16 == column.high // 16
            selector = (column - 16 * part) * 4 + part
        if not steady:
            raise UnrollingNeededError(op)
        z = ZUse.whole(self.owner, selector, self.rows, read=True)
        return self._narrowing(op, z)

    def narrow(self, op: ops.Narrow, values: Values) -> None:
        tile = self.tile
        gathered: ops.Vector = op if self.dealt else ops.Vector(op.at, op.dtype)
        values.note_extract(gathered, self._narrowing(op, self._whole_row(op.row)))
        if not self.dealt:
            for ways in _UNDO_INTERLEAVE[tile.columns, tile.parts]:
                gathered = ops.Interleave(op.at, op.dtype, gathered, ways)
            values.aliases[op] = gathered

    def add_to_row(self, op: ops.AddToRow, values: Values) -> Iterator[Step]:
        fields, uses = factors(values, op.left, op.right)
        operation = Operation.SUM_ADD if op.right is None else Operation.MULTIPLY_ADD
        fields |= {"op": operation + op.negative, "shift": op.amount, "widths": self._vector_widths}
        fields |= {f"{use.field}_shuffle": self._shuffle for use in uses}
        yield Step(FORMS["vecint"], op.at, fields, uses=uses, z=self._whole_row(op.row, written=True))

    def add_floats_to_row(self, op: ops.AddToRow, values: Values) -> Iterator[Step]:
        x, y = sides(values, op.left, op.right or values.number(1, op.left.dtype, op.at))
        form, fields = general_form("vecfp", op.left.dtype, self.tile.dtype)
        fields |= {
            "op": FloatOperation.MULTIPLY_ADD + op.negative,
            "x_shuffle": self._shuffle,
            "y_shuffle": self._shuffle,
        }
        uses = (values.window(x, X), values.window(y, Y))
        yield Step(form, op.at, fields, uses=uses, z=self._whole_row(op.row, written=True))

    def add_low_bytes(self, op: ops.AddLowBytes, values: Values) -> Iterator[Step]:
        """Four rows of Z narrow to one vector of bytes, which a widening vecint deals back to where each came from."""
        factor = values.constant(op.factor, op.at)
        fields = {"op": Operation.MULTIPLY_ADD + op.negative, "widths": _BYTES_BY_HALVES, "x_signed": 1}
        for row in range(0, self.rows.bit_count(), 4):
            home, low = Home(self.owner, Affine(row), 4), ops.Vector(op.at, ElementType.i8)
            narrowing: Fields = {"lane_type": NARROW_LANE_TYPE[Shape(4, 1)]}
            values.note_extract(low, Extract(FORMS["extrh_narrow"], narrowing, home.use("z", read=True)))
            uses = (values.window(low, X), values.window(factor, Y))
            yield Step(FORMS["vecint"], op.at, fields, uses=uses, z=home.use("z", read=True, written=True))

    def outer_by_rows(self, op: ops.Outer, values: Values, *, cleared: bool) -> Iterator[Step]:
        """A product of bytes by halves before the M3: each row takes a vecint, with one lane of Y broadcast."""
        uses = (values.window(op.across, X), values.window(op.down, Y))
        fields = _exactly(op) | {"widths": _BYTES_BY_HALVES, "x_shuffle": self._shuffle, "enable_mode": EnableMode.ONE}
        if cleared:
            yield from self.clear(op.at)
        for row in range(self.tile.rows):
            z = self._whole_row(Affine(row), written=True)
            yield Step(FORMS["vecint"], op.at, fields | {"enable": row}, uses=uses, z=z)

    def outer(self, op: ops.Outer, values: Values, *, cleared: bool) -> Iterator[Step]:
        """`cleared` means that the tile should hold zeros, but no instruction has cleared it yet."""
        tile, form = self.tile, FORMS["matint"]
        fields: Fields = {"op": Operation.MULTIPLY_ADD + op.negative}
        x, y = view(op.across, mask=True), view(op.down, mask=True)
        if cleared and self._is_wide_mac16(op):
            form, x, y, fields = FORMS["mac16"], View(op.across), View(op.down), {"wide": 1}
        elif tile.parts > 1 or type(op) is not ops.Outer:
            form, x, y, fields = self._of_whole_factors(op)
        elif not (op.negative or x.shuffle or y.shuffle) and fits_short_enable(x.mask) and fits_short_enable(y.mask):
            form, fields = FORMS["mac16"], short_enable("x", x.mask) | short_enable("y", y.mask)
        else:
            y = view(op.down, mask=x.mask is None)
            fields |= long_enable(x.mask or y.mask) | {"enable_y": y.mask is not None}
        if form.name != "mac16":
            fields |= {"x_shuffle": x.shuffle, "y_shuffle": y.shuffle}
        uses = (values.window(x.source, X), values.window(y.source, Y))
        overwrite = cleared and form.name == "mac16" and fields.keys() <= {"wide"}
        if overwrite:
            fields |= {"drop_z": 1}
        elif cleared:
            yield from self.clear(op.at)
        yield Step(form, op.at, fields, uses=uses, z=self._all_rows(read=not overwrite))

    def outer_of_floats(self, op: ops.Outer, values: Values, *, cleared: bool) -> Iterator[Step]:
        """The first product cannot just overwrite the tile, since +0 + −0 is +0."""
        x, y = view(op.across) if self.tile.parts == 1 else View(op.across, self._shuffle), view(op.down)
        form, fields = general_form("matfp", op.across.dtype, self.tile.dtype)
        fields |= {"op": FloatOperation.MULTIPLY_ADD + op.negative, "x_shuffle": x.shuffle, "y_shuffle": y.shuffle}
        uses = (values.window(x.source, X), values.window(y.source, Y))
        if cleared:
            yield from self.clear(op.at)
        yield Step(form, op.at, fields, uses=uses, z=self._all_rows(read=True))

    def _is_wide_mac16(self, op: ops.Outer) -> bool:
        """mac16 can overwrite a tile, but it has no shuffle and takes its factors as signed."""
        signed_halves = op.down.dtype is op.across.dtype is ElementType.i16
        return type(op) is ops.Outer and self.tile.parts == 2 and self.dealt and signed_halves and not op.negative

    def _of_whole_factors(self, op: ops.Outer) -> tuple[Form, View, View, Fields]:
        tile, form, fields = self.tile, FORMS["matint"], _exactly(op)
        if is_mixed_product(op):
            form, fields = FORMS["matint_mixed"], {name: value for name, value in fields.items() if name != "op"}
        else:
            fields["widths"] = _MATINT_WIDTHS.get((tile.width, tile.dtype.width), 0)
            if tile.width == 1 or isinstance(op, ops.Agreements):
                fields["op"] = Operation.BYTES_MULTIPLY_ADD if tile.width == 1 else Operation.AGREEMENT
        # Where a tile has fewer rows than Y has lanes, the hardware takes every second or fourth lane for them.
        # The shuffle puts the first lanes there.
        spread = (op.down.dtype.lanes // tile.rows).bit_length() - 1
        return form, View(op.across, self._shuffle), View(op.down, spread), fields


def _exactly(op: ops.Outer) -> Fields:
    """The fields of a product whose high bits count."""
    fields: Fields = {"op": Operation.MULTIPLY_ADD + op.negative}
    fields |= {"x_signed": op.across.dtype.signed, "y_signed": op.down.dtype.signed}
    return fields | {"shift": op.amount if isinstance(op, ops.ShiftedOuter) else 0}
