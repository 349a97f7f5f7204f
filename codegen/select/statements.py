"""Walks a prepared kernel's stores and tile writes, and selects the steps for each straight run."""

from collections import Counter
from collections.abc import Iterator

from amxgen.codegen.aliasing import Span, SpanMap
from amxgen.codegen.prepare.unroll import EXACT
from amxgen.codegen.program import X, Y
from amxgen.codegen.select.layout import Layout
from amxgen.codegen.select.steps import Home, Rows, Step, Use
from amxgen.codegen.select.tiles import Placed, is_mixed_product
from amxgen.codegen.select.values import FILE_NAMES, Style, Values
from amxgen.codegen.select.views import view
from amxgen.codegen.tree import Tree, items, loops, map_runs, runs
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.storage import Tile
from amxgen.isa import FORMS, Z_ROWS

_DEEPEST = 48  # values are computed on demand, by recursion, so a longer chain of them is computed in pieces


def select(tree: Tree[ops.Op], layout: Layout, style: Style) -> tuple[Tree[Step], dict[Rows, int]]:
    """Returns the steps, and how often each tile is created. A loop that runs more often than that carries the tile."""
    by_rows = {op.tile for op in items(tree) if isinstance(op, ops.Row | ops.SetRow)}
    placed: dict[Tile, Placed] = {}
    made: dict[Rows, int] = {}
    last_run: dict[Rows, int] = {}
    repeats = []
    for number, (run, times) in enumerate(runs(tree)):
        repeats.append(times)
        for op in run:
            if isinstance(op, ops.NewTile):
                placed[op.tile] = Placed(op.tile, op.tile not in by_rows)
                made[placed[op.tile].owner] = times
            if isinstance(op, ops.TileRead | ops.TileWrite):
                last_run[placed[op.tile].owner] = number
    numbers = iter(enumerate(repeats))
    exact = {loop.only_run for loop in loops(tree) if loop.index.number >= EXACT}

    def select_run(run: tuple[ops.Op, ...]) -> Iterator[Step]:
        number, times = next(numbers)
        owners = {placed[op.tile].owner for op in run if isinstance(op, ops.TileRead | ops.TileWrite)}
        outliving = {owner for owner in owners if last_run[owner] > number or made[owner] < times}
        return _Run(run, placed, outliving, layout, style._replace(in_place=style.in_place or run in exact)).select()

    return map_runs(tree, select_run), made


class _Run:
    def __init__(
        self, run: tuple[ops.Op, ...], placed: dict[Tile, Placed], outliving: set[Rows], layout: Layout, style: Style
    ) -> None:
        self.style = style
        self.run = run
        self.placed = placed
        self.outliving = outliving
        self.values = Values(layout, self.is_spent, style)
        self.position = 0
        self.stores = Counter(op.value for op in run if isinstance(op, ops.Store))
        self.to_clear: dict[Tile, ops.NewTile] = {}
        self.last_reads: SpanMap[int] = SpanMap()
        for position, op in reversed(list(enumerate(run))):
            if isinstance(op, ops.Outer):
                self.values.will_need(view(op.across, mask=True).source, X)
                self.values.will_need(view(op.down, mask=True).source, Y)
            if isinstance(op, ops.Row):
                self.last_reads.setdefault(placed[op.tile].home(op.row, op.part).use("z").span, position)
            elif isinstance(op, ops.TileRead | ops.TileWrite) and not isinstance(op, ops.NewTile | ops.SetRow):
                self.last_reads.setdefault(Span(placed[op.tile].owner, Affine(), Z_ROWS), position)

    def is_spent(self, home: Home) -> bool:
        reads = self.last_reads.overlapping(home.use("z").span)
        return home.owner not in self.outliving and all(position < self.position for _, position in reads)

    def select(self) -> Iterator[Step]:
        depths: dict[ops.Vector, int] = {}
        for position, op in enumerate(self.run):
            self.position = position
            if isinstance(op, ops.Load):
                self.values.note_load(op)
            elif isinstance(op, ops.Store):
                self.store(op)
            elif isinstance(op, ops.TileRead | ops.TileWrite):
                if self.style.crowded and isinstance(op, ops.NewTile):
                    self.values.leave_tiles()
                self.on_tile(op, self.placed[op.tile])
            elif isinstance(op, ops.Vector):
                depths[op] = 1 + max((depths.get(operand, 0) for operand in op.operands), default=0)
                if depths[op] >= _DEEPEST:
                    self.values.register(op, self.values.best_file(op))
                    depths[op] = 0
        for tile in list(self.to_clear):
            if self.placed[tile].owner in self.outliving:
                self.clear(tile)
        return self.values.steps()

    def clear(self, tile: Tile) -> None:
        """Clearing waits until it is needed, since a first product can overwrite the tile instead."""
        if tile in self.to_clear:
            for step in self.placed[tile].clear(self.to_clear.pop(tile).at):
                self.values.emit(step)

    def on_tile(self, op: ops.TileRead | ops.TileWrite, placed: Placed) -> None:
        values = self.values
        steps: Iterator[Step] = iter(())
        if isinstance(op, ops.Outer) or (isinstance(op, ops.SetRow) and op.tile.is_one_vector):
            cleared = self.to_clear.pop(op.tile, None) is not None
        else:
            self.clear(op.tile)
        match op:
            case ops.NewTile(cleared=True):
                self.to_clear[op.tile] = op
            case ops.Row():
                values.note_home(op, placed.home(op.row, op.part))
            case ops.Column():
                values.note_extract(op, placed.column(op))
            case ops.Narrow():
                placed.narrow(op, values)
            case ops.NarrowColumn():
                values.note_extract(op, placed.narrow_column(op))
            case ops.AddToRow() if op.tile.dtype.is_float:
                steps = placed.add_floats_to_row(op, values)
            case ops.Outer() if op.tile.dtype.is_float:
                steps = placed.outer_of_floats(op, values, cleared=cleared)
            case ops.AddToRow():
                steps = placed.add_to_row(op, values)
            case ops.AddLowBytes():
                steps = placed.add_low_bytes(op, values)
            case ops.Outer() if is_mixed_product(op) and not self.style.mixed_products:
                steps = placed.outer_by_rows(op, values, cleared=cleared)
            case ops.SetRow():
                values.to_z(op.value, placed.home(op.row, op.part))
            case ops.Outer():
                steps = placed.outer(op, values, cleared=cleared)
            case ops.ShiftTile():
                steps = placed.shift(op)
        for step in steps:
            values.emit(step)

    def store(self, op: ops.Store) -> None:
        values = self.values
        pointer, address = values.address(op)
        value = values.resolve(op.value)
        # What is to be in X or Y anyway is stored from there, for no work. One extract also serves many stores.
        via_z = (isinstance(value, ops.Window) or not values.files_holding(value)) and self.stores[op.value] == 1
        home = values.home(value) if via_z else None
        if via_z and values.is_pending(value) and (self.style.lookups_via_z or not isinstance(value, ops.Lookup)):
            home = values.to_z(value, None)
        if home:
            values.emit(Step(FORMS["stz"], op.at, {"address": address}, pointer, z=home.use("register", read=True)))
        else:
            file = values.best_file(op.value)
            source = Use("register", (values.register(op.value, file),))
            values.emit(Step(FORMS[f"st{FILE_NAMES[file]}"], op.at, {"address": address}, pointer, (source,)))
