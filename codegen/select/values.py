"""Brings each vector of a straight run to where an instruction needs it: X, Y or a row of Z.

Nothing is computed until it is asked for. Each read of memory or Z keeps a place in the output at its own point in
the program, so that a load or an extract can still be put there after its source has been overwritten.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from amxgen.codegen.aliasing import Span, SpanMap
from amxgen.codegen.program import X, Y
from amxgen.codegen.select import floats, sums
from amxgen.codegen.select.layout import Layout
from amxgen.codegen.select.steps import Home, Step, Use, Value, ZUse, temporary
from amxgen.codegen.select.views import Fields, bare
from amxgen.ir import ops
from amxgen.ir.affine import Affine
from amxgen.ir.storage import VECTOR_BYTES, Source
from amxgen.isa import COPY_LANE_TYPE, FORMS, LOOKUP_MODE, NARROW_LANE_TYPE, SEARCH_MODE, ElementType, Form
from amxgen.isa.floats import encoded
from amxgen.isa.forms.extracts import Shape
from amxgen.isa.forms.genlut import search_form

FILE_NAMES = {X: "x", Y: "y"}
REQUANTISE_CODE = {2: 0, 4: 4}  # the `widths` field, by the width of the lanes


class Style(NamedTuple):
    # A row that has been read is normally used where it lies, which keeps its tile alive. If Z is crowded, rows read
    # before a new tile is made are extracted by then.
    crowded: bool
    lookups_via_z: bool
    mixed_products: bool
    in_place: bool  # a sum goes on in a temporary's row. That saves a copy, but may keep a row that a tile needs
    loaded_starts: bool  # v·w + c starts by loading c into Z, so that nothing but the product waits for v and w


class Extract(NamedTuple):
    form: Form
    fields: Fields
    z: ZUse

    @staticmethod
    def of(home: Home) -> "Extract":
        z = home.use("z", read=True)
        if home.height == 2:
            return Extract(FORMS["extrh_narrow"], {"lane_type": NARROW_LANE_TYPE[Shape(2, 1)]}, z)
        return Extract(FORMS["extrh_copy"], {"lane_type": COPY_LANE_TYPE[2]}, z)


class Values:
    def __init__(self, layout: Layout, is_spent: Callable[[Home], bool], style: Style) -> None:
        """`is_spent` tells whether nothing later reads a row of Z."""
        self.style = style
        self.layout = layout
        self.is_spent = is_spent
        self.aliases: dict[ops.Vector, ops.Vector] = {}
        self._output: list[list[Step]] = [[]]
        self._places: dict[ops.Vector, list[Step]] = {}
        self._extracts: dict[ops.Vector, Extract] = {}
        self._homes: dict[ops.Vector, Home] = {}
        self._sources: SpanMap[list[ops.Vector]] = SpanMap()
        self._intact: set[ops.Vector] = set()
        self._registers: dict[tuple[ops.Vector, int], Value] = {}
        self._constants: dict[bytes, ops.Constant] = {}
        self._trailing: dict[ops.Constant, ops.Constant] = {}
        self._foreseen: set[tuple[ops.Vector, int]] = set()  # in a register now, or sure to be later
        self._made = {X: 0, Y: 0}

    def steps(self) -> Iterator[Step]:
        return (step for place in self._output for step in place)

    def emit(self, step: Step) -> None:
        self._output[-1].append(step)
        if step.z and step.z.written:
            self._overwritten(step.z.span)
        elif step.access.stores and step.access.memory:
            self._overwritten(step.access.memory)

    def _overwritten(self, span: Span) -> None:
        for values in self._sources.pop_overlapping(span):
            self._intact.difference_update(values)

    def leave_tiles(self) -> None:
        """From here on, no value read so far is used in its row of Z."""
        self._intact = {value for value in self._intact if isinstance(value, ops.Load)}

    def _keep_place(self, value: ops.Vector, source: Span) -> None:
        self._places[value] = []
        self._output += (self._places[value], [])
        self._sources.setdefault(source, []).append(value)
        self._intact.add(value)

    def note_load(self, load: ops.Load) -> None:
        self._keep_place(load, Span(*self.address(load)))

    def note_extract(self, value: ops.Vector, extract: Extract) -> None:
        self._extracts[value] = extract
        self._keep_place(value, extract.z.span)

    def note_home(self, value: ops.Vector, home: Home) -> None:
        self._homes[value] = home
        self.note_extract(value, Extract.of(home))

    def address(self, access: ops.Load | ops.Store | ops.Constant) -> tuple[str, Affine]:
        if isinstance(access, ops.Constant):
            pointer, start = self.layout.constant(access.data)
            return pointer, Affine(start)
        pointer, start = self.layout.place(access.buffer)
        return pointer, access.offset + start

    def constant(self, half: int, at: Source) -> ops.Vector:
        """A vector with this value in every 16 bits."""
        data = half.to_bytes(2, "little") * (VECTOR_BYTES // 2)
        return self._constants.setdefault(data, ops.Constant(at, ElementType.u16, data))

    def number(self, value: float, dtype: ElementType, at: Source) -> ops.Vector:
        """A vector with this float in every lane."""
        data = encoded(value, dtype).tobytes() * dtype.lanes
        return self._constants.setdefault(data, ops.Constant(at, dtype, data))

    def resolve(self, value: ops.Vector) -> ops.Vector:
        value = bare(value)
        return self.aliases.get(value, value)

    def in_memory(self, value: ops.Vector) -> bool:
        value = self.resolve(value)
        return isinstance(value, ops.Constant) or (isinstance(value, ops.Load) and value in self._intact)

    def home(self, value: ops.Vector) -> Home | None:
        """The row that holds the value now. A temporary counts only in the style that works in place."""
        value = self.resolve(value)
        home = self._homes.get(value) if value in self._intact else None
        return home if home and (self.style.in_place or not home.owner.temporary) else None

    def is_pending(self, value: ops.Vector) -> bool:
        """Whether the value is one that is computed in a single row of Z, and has not been yet."""
        value = self.resolve(value)
        if isinstance(value, ops.Lookup):
            return (value, X) not in self._registers and (value, Y) not in self._registers
        if isinstance(value, ops.Window):
            return value not in self._homes
        computed = isinstance(value, ops.Sum | ops.Fused | ops.Unary | ops.Binary)
        return computed and value not in self._homes and value.dtype.width > 1

    def files_holding(self, value: ops.Vector) -> set[int]:
        """Where some of the value is or will be anyway, so that using it there saves a load or an extract."""
        parts = [part for part in self._parts(value) if not isinstance(part, ops.Constant)]
        return {file for file in (X, Y) if any((part, file) in self._foreseen for part in parts)}

    def will_need(self, value: ops.Vector, file: int) -> None:
        """Says that an instruction with no choice of file will use the value, so that others can share it there."""
        self._foreseen.update((part, file) for part in self._parts(value))

    def best_file(self, value: ops.Vector) -> int:
        held = self.files_holding(value) or {file for file in (X, Y) if (self.resolve(value), file) in self._registers}
        return min(held or (X, Y), key=lambda file: (self._made[file] // 4, file))  # in fours, which can fuse

    def _parts(self, value: ops.Vector) -> list[ops.Vector]:
        value = self.resolve(value)
        return [self.resolve(part) for part in value.parts] if isinstance(value, ops.Window) else [value]

    def window(self, value: ops.Vector, file: int, field: str | None = None) -> Use:
        """The value as an operand at any byte offset."""
        source = self.resolve(value)
        offset = source.offset * source.dtype.width if isinstance(source, ops.Window) else Affine()
        *parts, last = self._parts(value)
        if parts and isinstance(last, ops.Constant):
            # Zeros often stand at both ends of a chain of windows. As one value they would need one place in the ring.
            last = self._trailing.setdefault(last, replace(last))
        return Use(field or FILE_NAMES[file], tuple(self.register(part, file) for part in (*parts, last)), offset)

    def register(self, value: ops.Vector, file: int) -> Value:
        """The value in a register of its own."""
        value = self.resolve(value)
        if (value, file) not in self._registers:
            result = Value(file)
            if isinstance(value, ops.Load | ops.Constant):
                pointer, address = self.address(value)
                form, target = FORMS[f"ld{FILE_NAMES[file]}"], Use("register", (result,))
                step = Step(form, value.at, {"address": address}, pointer, result=target)
            elif isinstance(value, ops.TableOp):
                step = self._genlut(value, result)
            else:
                if value not in self._extracts:
                    self._compute(value, None)
                form, fields, z = self._extracts[value]
                step = Step(
                    form, value.at, fields | {"to_y": file == Y}, result=Use("offset", (result,), Affine()), z=z
                )
            self._places.get(value, self._output[-1]).append(step)
            self._registers[value, file] = result
            self._foreseen.add((value, file))
            self._made[file] += 1
        return self._registers[value, file]

    def to_z(self, value: ops.Vector, target: Home | None) -> Home:
        """Puts the value in `target`, or else in a row that the caller may go on to change."""
        value = self.resolve(value)
        home = self.home(value)
        if home and (home == target or (target is None and self.is_spent(home))):
            return home
        if self.is_pending(value):
            return self._compute(value, target)
        if isinstance(value, ops.Load | ops.Constant) and self.in_memory(value):
            target = target or temporary(value.at)
            pointer, address = self.address(value)
            self.emit(
                Step(FORMS["ldz"], value.at, {"address": address}, pointer, z=target.use("register", written=True))
            )
            return target
        return self._move(value, target, Use("", (self.register(value, self.best_file(value)),), Affine()))

    def _move(self, value: ops.Vector, target: Home | None, source: Use) -> Home:
        target = target or temporary(value.at)
        side = FILE_NAMES[source.values[0].file]
        fields = {"drop_z": 1, "drop_y" if side == "x" else "drop_x": 1}
        uses = (source._replace(field=side),)
        form = FORMS[f"fma{value.dtype.bits}_vector" if value.dtype.is_float else "mac16_vector"]
        self.emit(Step(form, value.at, fields, uses=uses, z=target.use("z", written=True)))
        return target

    def _compute(self, value: ops.Vector, target: Home | None) -> Home:
        if isinstance(value, ops.Lookup):
            target = target or temporary(value.at)
            self.emit(self._genlut(value, target))
            return target
        if isinstance(value, ops.Window):
            home = self._move(value, target, self.window(value, self.best_file(value)))
        elif value.dtype.is_float:
            home = floats.compute(self, value, target)
        elif isinstance(value, ops.Shift):
            home = self.to_z(value.source, target)
            fields = {"shift": value.amount, "round": value.round, "signed_in": value.source.dtype.signed}
            fields["widths"] = REQUANTISE_CODE[value.dtype.width]
            self.emit(Step(FORMS["vecint_requantise"], value.at, fields, z=home.use("z", read=True, written=True)))
        elif isinstance(value, ops.Binary):
            home = sums.binary(self, value, target)
        else:
            terms = value.terms if isinstance(value, ops.Sum) else (ops.Term(False, value),)
            home = sums.compute(self, value, terms, target)
        self.note_home(value, home)
        return home

    def _genlut(self, op: ops.TableOp, result: Value | Home) -> Step:
        table_file = self.best_file(op.table)
        table = Use("table", (self.register(op.table, table_file),))
        source = self.window(op.source, self.best_file(op.source), "offset")
        fields: Fields = {"from_y": source.values[0].file == Y, "table_y": table_file == Y}
        if isinstance(op, ops.Lookup):
            fields["mode"] = LOOKUP_MODE[op.index_bits, op.dtype.width]
        elif op.table.dtype is not ElementType.bf16:
            fields["mode"] = SEARCH_MODE[op.table.dtype.name]
        if isinstance(result, Home):
            return Step(FORMS["genlut_lookup_z"], op.at, fields, uses=(source, table), z=result.use("z", written=True))
        form = FORMS["genlut_lookup"] if isinstance(op, ops.Lookup) else search_form(op.table.dtype)
        return Step(form, op.at, fields | {"to_y": result.file == Y}, None, (source, table), Use("target", (result,)))
