"""Where a tile's rows sit in Z, and the instructions that work on a whole tile."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from amxgen.codegen.program import X, Y
from amxgen.codegen.select.steps import Home, Rows, Step, ZUse
from amxgen.codegen.select.values import REQUANTISE_CODE, Extract, Values
from amxgen.codegen.select.views import Fields, View, fits_short_enable, long_enable, short_enable, view
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.storage import Source, Tile
from amxgen.isa import COPY_LANE_TYPE, FORMS, NARROW_LANE_TYPE, Z_ROWS, Operation, Pattern
from amxgen.isa.forms.extracts import Shape

_MATINT_WIDTHS = {(2, 4): 3, (1, 4): 10, (1, 2): 0}  # by the widths of the factors and of the sums
_UNDO_INTERLEAVE = {(32, 2): (4, 4), (64, 2): (4, 8), (64, 4): (4, 4)}  # by lanes and ways: shuffles come full circle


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
        return Rows(range(self.stride // self.tile.parts), self.tile.at)

    @cached_property
    def rows(self) -> int:
        return sum((1 << self.tile.parts) - 1 << row for row in range(0, Z_ROWS, self.stride))

    def home(self, row: Affine, part: int) -> Home:
        return Home(self.owner, row * self.stride + part)

    def _banks(self, width: int, *, read: bool) -> Iterator[ZUse]:
        """The tile as one or more of the matrices that an instruction on lanes of this width covers."""
        rows = sum(1 << row for row in range(0, Z_ROWS, width))
        for bank in range(self.rows.bit_count() * width // Z_ROWS):
            yield ZUse.whole(self.owner, Affine(bank), rows << bank, read=read, written=True)

    def clear(self, at: Source) -> Iterator[Step]:
        if self.tile.rows == 1:
            yield Step(
                FORMS["vecint"], at, {"enable": Pattern.ZERO_RESULT}, z=self.home(Affine(), 0).use("z", written=True)
            )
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
        return Extract(FORMS["extrv_copy"], {"lane_type": COPY_LANE_TYPE[self.tile.width]}, z)

    def narrow(self, op: ops.Narrow, values: Values) -> None:
        tile = self.tile
        fields: Fields = {"lane_type": NARROW_LANE_TYPE[Shape(tile.dtype.width, tile.width)], "shift": op.amount}
        fields |= {"round": op.round, "saturate": op.saturate, "signed_in": tile.dtype.signed}
        fields["signed_out"] = op.saturate and op.dtype.signed
        z = Home(self.owner, op.row * self.stride, tile.parts).use("z", read=True)
        gathered: ops.Vector = op if self.dealt else ops.Vector(op.at, op.dtype)
        values.note_extract(gathered, Extract(FORMS["extrh_narrow"], fields, z))
        if not self.dealt:
            for ways in _UNDO_INTERLEAVE[tile.columns, tile.parts]:
                gathered = ops.Interleave(op.at, op.dtype, gathered, ways)
            values.aliases[op] = gathered

    def outer(self, op: ops.Outer, values: Values, *, cleared: bool) -> Iterator[Step]:
        """`cleared` says that the tile is all zeros in name only, and is still to be made so."""
        tile, form = self.tile, FORMS["matint"]
        fields: Fields = {"op": Operation.MULTIPLY_ADD + op.negative}
        x, y = view(op.across, mask=True), view(op.down, mask=True)
        if tile.parts > 1:
            x, y, fields = self._widening(op)
        elif not (op.negative or x.shuffle or y.shuffle) and fits_short_enable(x.mask) and fits_short_enable(y.mask):
            form, fields = FORMS["mac16"], short_enable("x", x.mask) | short_enable("y", y.mask)
        else:
            y = view(op.down, mask=x.mask is None)
            fields |= long_enable(x.mask or y.mask) | {"enable_y": y.mask is not None}
        if form.name == "matint":
            fields |= {"x_shuffle": x.shuffle, "y_shuffle": y.shuffle}
        uses = (values.window(x.source, X), values.window(y.source, Y))
        overwrite = cleared and form.name == "mac16" and not fields
        if overwrite:
            fields = {"drop_z": 1}
        elif cleared:
            yield from self.clear(op.at)
        z = ZUse.whole(self.owner, Affine(), self.rows, read=not overwrite, written=True)
        yield Step(form, op.at, fields, uses=uses, z=z)

    def _widening(self, op: ops.Outer) -> tuple[View, View, Fields]:
        tile, down = self.tile, op.down
        fields: Fields = {"widths": _MATINT_WIDTHS[tile.width, tile.dtype.width], "x_signed": op.across.dtype.signed}
        fields |= {"y_signed": down.dtype.signed, "op": Operation.MULTIPLY_ADD + op.negative}
        shuffle = tile.parts.bit_length() - 1
        if tile.width == 1:
            fields["op"] = Operation.BYTES_MULTIPLY_ADD
        # Of byte factors the hardware takes only every second or fourth for the rows; the shuffle puts the first there.
        return View(op.across, 0 if self.dealt else shuffle), View(down, shuffle if tile.width == 1 else 0), fields
