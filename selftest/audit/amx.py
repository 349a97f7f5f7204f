"""Symbolic execution of AMX: a trace and symbolic memory in; changed memory and registers out.

It covers every integer form. Each distinct instruction is turned into a step once, with its lanes worked out.
"""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

from amxgen.isa import (
    LOOKUP_MODE,
    NARROW_LANE_TYPE,
    REQUANTISE_WIDTHS,
    SEARCH_MODE,
    STATE_BYTES,
    Decoded,
    EnableMode,
    Generation,
    Kind,
    Opcode,
    Operation,
    Pattern,
    Trace,
    Variant,
    Widths,
    decode,
)
from amxgen.isa.effects import X, Y, Z
from amxgen.isa.form import Values, align, pass_rows
from amxgen.isa.lanes import enabled_lanes, has_pattern
from amxgen.selftest.audit.lanes import Bytes, Lanes, LaneType, OuterProducts
from amxgen.selftest.audit.placement import ZERO, arranged, matrix_places, rows_of, vector_places, window, z_places
from amxgen.selftest.audit.terms import Numbers, Op, Terms

Step = Callable[[int], None]
"""Takes the position in memory, which only loads and stores use."""

_PRODUCTS = (Operation.MULTIPLY_ADD, Operation.MULTIPLY_SUBTRACT, Operation.BYTES_MULTIPLY_ADD, Operation.MULTIPLY)
_HIGH = (Operation.HIGH_ADD, Operation.HIGH_SUBTRACT)
_SUBTRACTING = (Operation.MULTIPLY_SUBTRACT, Operation.SUM_SUBTRACT, Operation.HIGH_SUBTRACT)
_SEARCH_TYPES = {mode: LaneType(int(name[1:]) // 8, name[0] == "i") for name, mode in SEARCH_MODE.items()}
_LOOKUP_SHAPES = {mode: shape for shape, mode in LOOKUP_MODE.items()}


class _Input(NamedTuple):
    fetch: Callable[[], Bytes]
    """The bytes of its lanes, which are zero where a lane is not enabled."""
    lane: LaneType
    enabled: range


class _Pending(NamedTuple):
    products: OuterProducts
    places: Numbers


def unspecified_registers(lanes: Lanes) -> Bytes:
    sizes = {"X": Y - X, "Y": Z - Y, "Z": STATE_BYTES - Z}
    return np.concatenate([lanes.unspecified(f"initial AMX {file}", size) for file, size in sizes.items()])


class SymbolicAmx:
    def __init__(self, lanes: Lanes, registers: Bytes, memory: Bytes) -> None:
        self.lanes, self.graph, self.memory = lanes, lanes.graph, memory
        self._state = np.append(registers, 0)  # the extra byte is ZERO
        self._pending: dict[object, _Pending] = {}
        self._owed: dict[object, int] = {}  # the rows of Z that each of them has yet to change

    def run(self, trace: Trace, positions: Numbers, generation: Generation) -> None:
        """`positions` says where in memory each load and store goes. The caller has checked the bounds."""
        instructions, which = trace.distinct
        steps = [self._step(decode(instruction, generation)) for instruction in instructions]
        for number, position in zip(which.tolist(), positions.tolist(), strict=True):
            steps[number](position)

    def registers(self) -> Bytes:
        self._settle(-1)
        return self._state[:STATE_BYTES]

    def _settle(self, rows: int, but: object = None) -> None:
        """Brings these rows of Z up to date. All that reads or writes Z calls this first."""
        for key, owed in list(self._owed.items()):
            if owed & rows and key != but:
                products, places = self._pending.pop(key)
                del self._owed[key]
                matrix = self._state[places]
                products.add_to(self.lanes, matrix)
                self._state[places] = matrix

    def _step(self, decoded: Decoded) -> Step:
        v, opcode, name = Values(decoded.form.fixed, **decoded.fields), decoded.form.opcode, decoded.form.name
        if opcode <= Opcode.STZI:
            return self._transfer(opcode, v)
        if name in ("set", "clr"):
            return self._clear(np.arange(STATE_BYTES if name == "set" else 0))
        if name in ("extrx", "extry"):
            to, source = (X, Y) if name == "extrx" else (Y, X)
            return self._copy(window(to, 64 * v.target), window(source, 64 * v.source))
        if opcode is Opcode.GENLUT:
            return self._genlut(v)
        if opcode is Opcode.MAC16:
            return self._mac16(v)
        kind, widths = decoded.effects.kind, decoded.effects.widths
        if kind is Kind.NOTHING:
            return _in_turn([])
        if kind in (Kind.EXTRH, Kind.EXTRV):
            narrows = "narrow" in name
            return _in_turn([self._extract(v, kind, widths, narrows, *each) for each in enumerate(pass_rows(v))])
        return _in_turn([self._integer(v, widths, kind is Kind.OUTER, *each) for each in enumerate(pass_rows(v))])

    def _assign(self, target: Numbers, sources: Numbers, value: Callable[[], Bytes]) -> Step:
        """`sources` are the places that `value` reads, of which only those in Z matter."""
        rows = rows_of(target) | rows_of(sources)

        def step(_: int) -> None:
            if rows:
                self._settle(rows)
            self._state[target] = value()

        return step if target.size else _in_turn([])

    def _copy(self, target: Numbers, source: Numbers) -> Step:
        return self._assign(target, source, lambda: self._state[source])

    def _clear(self, target: Numbers) -> Step:
        return self._copy(target, np.full_like(target, ZERO))

    def _transfer(self, opcode: Opcode, v: Values) -> Step:
        if opcode >= Opcode.LDZI:
            words = np.arange(16)
            places = z_places(2 * v.pair + words % 2, 8 * v.half + words // 2, 4).ravel()
        else:
            file, count = (X, 8) if opcode in (Opcode.LDX, Opcode.STX) else (Y, 8) if opcode < Opcode.LDZ else (Z, 64)
            blocks = 4 if v.four else 1 + v.several
            numbers = (v.register + np.arange(blocks) * (8 // blocks if v.strided else 1)) % count
            places = (file + 64 * numbers[:, None] + np.arange(64)).ravel()
        state, memory, size, rows = self._state, self.memory, len(places), rows_of(places)

        def load(position: int) -> None:
            if rows:
                self._settle(rows)
            state[places] = memory[position : position + size]

        def store(position: int) -> None:
            if rows:
                self._settle(rows)
            memory[position : position + size] = state[places]

        return load if opcode.name.startswith("LD") else store

    def _requantised(self, v: Values, source: Numbers, saturated_width: int, width: int) -> Bytes:
        exact = self.lanes.read(self._state[source], LaneType(source.shape[-1], bool(v.signed_in)))
        result = self.graph.shift(exact, v.shift, rounding=bool(v.round))
        if v.saturate:
            result = self.graph.saturate(result, 8 * saturated_width, bool(v.signed_out))
        return self.lanes.write(result, width)

    def _extract(self, v: Values, kind: Kind, widths: Widths, narrows: bool, number: int, selector: int) -> Step:
        width, z_width = widths.x, widths.z
        k = np.array(enabled_lanes(v.enable_mode, v.enable, 64 // width, long=bool(v.extended)), np.int64)
        stride = (
            next(shape.row_stride for shape, code in NARROW_LANE_TYPE.items() if code == v.lane_type) if narrows else 1
        )
        group = z_width // width
        row = (selector + k % group * stride) % z_width
        if kind is Kind.EXTRH:
            source = z_places(align(selector, z_width) + row, k // group, z_width)
        else:
            source = z_places(k * width // z_width * z_width + row, selector // z_width, z_width)
        to_y = v.to_y if v.extended else kind is Kind.EXTRV
        target = window(Y if to_y else X, v.offset + 64 * number).reshape(-1, width)[k]
        if v.extended and has_pattern(v, Pattern.ZERO_RESULT):
            return self._clear(target)
        if narrows:
            return self._assign(target, source, lambda: self._requantised(v, source, width, width))
        kept = 1 if not v.extended and v.lane_type == 3 else width
        return self._copy(target[:, :kept], source[:, :kept])

    def _genlut(self, v: Values) -> Step:
        source, table = window(Y if v.from_y else X, v.offset), window(Y if v.table_y else X, 64 * v.table)
        target = Z + 64 * v.z + np.arange(64) if v.to_z else window(Y if v.to_y else X, 64 * v.target)

        def value() -> Bytes:
            if v.mode in _SEARCH_TYPES:
                return self.lanes.search(self._state[table], self._state[source], _SEARCH_TYPES[v.mode])
            return self.lanes.lookup(self._state[table], self._state[source], *_LOOKUP_SHAPES[v.mode])

        return self._assign(target, source, value)

    def _input(self, places: Numbers, order: Numbers, lane: LaneType, enabled: range) -> _Input:
        chosen, state = np.append(places, ZERO)[order], self._state
        return _Input(lambda: state[chosen], lane, enabled)

    def _mac16(self, v: Values) -> Step:
        inputs = []
        for file, offset, low_byte, enable in (
            (X, v.x, v.x_bytes, (v.x_enable_mode, v.x_enable)),
            (Y, v.y, v.y_bytes, (v.y_enable_mode, v.y_enable)),
        ):
            enabled, lane = enabled_lanes(*enable, 32, long=False), LaneType(2 - low_byte, True)
            order = arranged(2, enabled).reshape(32, 2)[:, : lane.width].ravel()
            inputs.append(self._input(window(file, offset), order, lane, enabled))
        (x, y), widths = inputs, Widths(2, 2, 4 if v.wide else 2)
        op = Operation.ADD_Y if v.drop_x else Operation.ADD_X if v.drop_y else Operation.MULTIPLY_ADD
        placement = (vector_places if v.vector else matrix_places)(widths, v.z, x.enabled, y.enabled)
        steps = [self._clear(placement.places)] if v.drop_z else []
        if not (v.drop_x and v.drop_y):
            steps.append(self._accumulate(op, v.shift, x, y, widths, v.z, matrix=not v.vector))
        return _in_turn(steps)

    def _integer(self, v: Values, widths: Widths, matrix: bool, number: int, row: int) -> Step:
        x, y = (self._integer_input(v, widths[is_y], matrix, is_y, number) for is_y in range(2))
        places = (matrix_places if matrix else vector_places)(widths, row, x.enabled, y.enabled).places
        if has_pattern(v, Pattern.ZERO_RESULT) or v.variant == Variant.ZERO_RESULT:
            return self._clear(places)
        if v.op == Operation.REQUANTISE:
            _, saturated = REQUANTISE_WIDTHS.get(v.widths, (2, 2)) if widths.z != 2 or v.widths == 11 else (2, 2)
            return self._assign(places, places, lambda: self._requantised(v, places, saturated, widths.z))
        step = self._accumulate(Operation(v.op), v.shift, x, y, widths, row, matrix=matrix)
        return _in_turn([self._clear(places), step]) if v.op == Operation.MULTIPLY else step

    def _integer_input(self, v: Values, width: int, matrix: bool, is_y: int, number: int) -> _Input:
        file, name, count = (X, Y)[is_y], "xy"[is_y], 64 // width
        governed = v.enable_y == is_y if matrix else v.enable_mode != EnableMode.ONE
        enabled = enabled_lanes(v.enable_mode, v.enable, count, long=True) if governed else range(count)
        if matrix:
            zeroed = governed and has_pattern(v, Pattern.ZERO_X, Pattern.ZERO_Y)
        else:
            zeroed = has_pattern(v, Pattern(Pattern.ZERO_X + is_y)) or v.variant == Variant.ZERO_X + is_y
        broadcast = 0 if v.variant == Variant.BROADCAST_X + is_y else None
        if is_y and not matrix and v.enable_mode == EnableMode.ONE:
            broadcast = v.enable % count
        order = arranged(width, range(0) if zeroed else enabled, v.get(f"{name}_shuffle", 0), broadcast)
        index_bits = 2 << v.index_4_bits if v.indexed and v.index_y == is_y else 0
        held = v.variant in (Variant.HOLD_X + is_y, Variant.BROADCAST_X + is_y)
        source = window(file, v.get(name, 0) + (0 if held else number * (count * index_bits // 8 or 64)))
        lane = LaneType(width, bool(v.get(f"{name}_signed")))
        if not index_bits:
            return self._input(source, order, lane, enabled)
        table, state = window(file, 64 * v.table), self._state
        expand = self.lanes.lookup
        return _Input(
            lambda: np.append(expand(state[table], state[source], index_bits, width), 0)[order], lane, enabled
        )

    def _accumulate(
        self, op: Operation, shift: int, x: _Input, y: _Input, widths: Widths, row: int, *, matrix: bool
    ) -> Step:
        if matrix and op in _PRODUCTS and not shift:
            return self._outer_product(x, y, widths, row, negative=op in _SUBTRACTING)
        places, i, j = (matrix_places if matrix else vector_places)(widths, row, x.enabled, y.enabled)
        graph, lanes = self.graph, self.lanes
        bits = 64 if op in _HIGH else 8 * widths.x if op is Operation.AGREEMENT else 8 * widths.z + shift

        def value() -> Bytes:
            a, b = lanes.read(x.fetch(), x.lane, bits)[i], lanes.read(y.fetch(), y.lane, bits)[j]
            term = self._term(op, a, b, shift, widths)
            z = lanes.read(self._state[places], LaneType(widths.z, True), 64 if op in _HIGH else 0)
            z = (graph.subtract if op in _SUBTRACTING else graph.add)(z, term[:, None])
            return lanes.write(graph.saturate(z, 16, True) if op in _HIGH else z, widths.z)

        return self._assign(places, places, value)

    def _term(self, op: Operation, x: Terms, y: Terms, shift: int, widths: Widths) -> Terms:
        graph = self.graph
        if op in _HIGH:
            return graph.shift(graph.multiply(x, y), 15, rounding=True)
        if op is Operation.AGREEMENT:
            bit = np.arange(8 * widths.x)
            a, b = graph.field(x[:, None], bit, 1), graph.field(y[:, None], bit, 1)
            return graph.total(graph.subtract(1, graph.add(graph.apply(Op.LESS, a, b), graph.apply(Op.LESS, b, a))))
        if op in (Operation.ADD_X, Operation.ADD_Y):
            return graph.shift(x if op is Operation.ADD_X else y, shift)
        return graph.shift(graph.multiply(x, y) if op in _PRODUCTS else graph.add(x, y), shift)

    def _outer_product(self, x: _Input, y: _Input, widths: Widths, row: int, *, negative: bool) -> Step:
        """A lane that is not enabled counts as zero, which adds nothing."""
        rows = _rows_reached(widths, row, y.enabled)
        places = matrix_places(widths, row, range(64 // widths.x), range(64 // widths.y)).places
        places = places.reshape(-1, 64 // widths.x, widths.z)
        used = np.arange(64 // widths.y * y.lane.width).reshape(len(places), -1)[:, : y.lane.width].ravel()
        down, across = (LaneType(one.lane.width, one.lane.signed and one.lane.width < widths.z) for one in (y, x))
        key, owed, pending = (widths, int(places[0, 0, 0]), down, across), self._owed, self._pending

        def step(_: int) -> None:
            if owed.get(key, 0) & rows != rows:
                self._settle(rows, but=key)
                owed[key] = owed.get(key, 0) | rows
                pending.setdefault(key, _Pending(OuterProducts(down, across, widths.z), places))
            pending[key].products.append(y.fetch()[used], x.fetch(), negative)

        return step if rows else _in_turn([])


@cache
def _rows_reached(widths: Widths, row: int, y_lanes: range) -> int:
    return rows_of(matrix_places(widths, row, range(64 // widths.x), y_lanes).places)


def _in_turn(steps: list[Step]) -> Step:
    def step(position: int) -> None:
        for one in steps:
            one(position)

    return steps[0] if len(steps) == 1 else step
