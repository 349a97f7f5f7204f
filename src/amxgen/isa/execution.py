"""Runs a trace in any domain, by the meanings of its instructions. It checks no bounds, alignment or set and clr."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from amxgen.isa.arithmetic import PRODUCTS, SUBTRACTING, Accumulation, Input
from amxgen.isa.decoding import decode
from amxgen.isa.domain import Bytes, Domain, float_literal
from amxgen.isa.elements import ElementType, integer_type
from amxgen.isa.float_arithmetic import FLOAT_PRODUCTS, FloatAccumulation
from amxgen.isa.instruction import Generation
from amxgen.isa.meaning import LOADS, STORES, Meaning, Pass
from amxgen.isa.placement import matrix_placement
from amxgen.isa.products import HeldProducts, may_hold_back
from amxgen.isa.state import REGISTER_BYTES, STATE_BYTES, Places, Z
from amxgen.isa.trace import Trace

_Step = Callable[[int], None]
"""Takes the position in memory, which only loads and stores use."""


class _Holding(NamedTuple):
    """Describes an outer product whose addition to Z is put off, as products.py explains."""

    matrix: Places
    """By row, column and byte."""
    down: ElementType
    across: ElementType
    rows: range
    """The lanes of Y that go with the matrix's rows."""
    columns: range
    negative: bool


class Amx:
    """An AMX unit that computes in some domain, and changes `memory` in place."""

    def __init__(self, domain: Domain, registers: Bytes, memory: Bytes) -> None:
        self.domain, self.memory, self._state = domain, memory, registers.copy()
        self._held: dict[object, tuple[HeldProducts, Places]] = {}
        self._owed: dict[object, int] = {}  # the rows of Z that each of them has yet to change

    def run(self, trace: Trace, positions: Places, generation: Generation) -> None:
        """`positions` says where in memory each load and store goes."""
        instructions, which = trace.distinct
        steps = [self._steps(decode(instruction, generation).meaning) for instruction in instructions]
        for number, position in zip(which.tolist(), positions.tolist(), strict=True):
            for step in steps[number]:
                step(position)

    def registers(self) -> Bytes:
        self._settle(-1)
        return self._state

    def _settle(self, rows: int, but: object = None) -> None:
        """Brings these rows of Z up to date. All that reads or writes Z calls this first."""
        for key, owed in list(self._owed.items()):
            if owed & rows and key != but:
                products, places = self._held.pop(key)
                del self._owed[key]
                matrix = self._state[places]
                products.add_to(self.domain, matrix)
                self._state[places] = matrix

    def _steps(self, meaning: Meaning) -> Sequence[_Step]:
        if meaning.kind in LOADS:
            return [self._transfer(np.concatenate([one.target for one in meaning.passes]), loads=True)]
        if meaning.kind in STORES:
            return [self._transfer(np.concatenate([one.sources[0] for one in meaning.passes]), loads=False)]
        steps = []
        for one in (one for one in meaning.passes if one.target.size):
            if isinstance(work := one.formula, Accumulation) and _is_plain_outer_product(work):
                steps += [self._update(Pass(one.target))] * work.replaces
                steps.append(self._hold_back(one, work, _integer_holding(work)))
            elif isinstance(work, FloatAccumulation) and work.matrix and work.op in FLOAT_PRODUCTS:
                start = Pass(one.target, (), partial(float_literal, dtype=work.sums, value=-0.0))
                steps += [self._update(start)] * work.replaces + [self._hold_back(one, work, _float_holding(work))]
            else:
                steps.append(self._update(one))
        return steps

    def _transfer(self, places: Places, *, loads: bool) -> _Step:
        state, memory, size, rows = self._state, self.memory, len(places), _rows_of(places)

        def step(position: int) -> None:
            if rows:
                self._settle(rows)
            if loads:
                state[places] = memory[position : position + size]
            else:
                memory[position : position + size] = state[places]

        return step

    def _update(self, one: Pass) -> _Step:
        state, (target, sources, formula), rows = self._state, one, _rows_of(one.target, *one.sources)

        def step(_: int) -> None:
            if rows:
                self._settle(rows)
            state[target] = formula(self.domain, *[state[places] for places in sources])

        return step

    def _hold_back(self, one: Pass, work: Accumulation | FloatAccumulation, holding: _Holding) -> _Step:
        x, y, (x_places, y_places, _), (matrix, down, across, *lanes, negative) = work.x, work.y, one.sources, holding
        y_bytes, x_bytes = _bytes_of(y, holding.rows), _bytes_of(x, holding.columns)
        key = (work.widths, work.sums, int(matrix[0, 0, 0]), down, across, *lanes)
        domain, state, owed, held, rows = self.domain, self._state, self._owed, self._held, _rows_of(one.target)

        def step(_: int) -> None:
            if owed.get(key, 0) & rows != rows:
                self._settle(rows, but=key)
                owed[key] = owed.get(key, 0) | rows
                held.setdefault(key, (HeldProducts(down, across, work.sums), matrix))
            factors = y.content(domain, state[y_places])[y_bytes], x.content(domain, state[x_places])[x_bytes]
            if held[key][0].append(*factors, negative):
                self._settle(rows)

        return step


def _is_plain_outer_product(work: Accumulation) -> bool:
    return work.matrix and work.op in PRODUCTS and not work.shift and may_hold_back(work.sums)


def _integer_holding(work: Accumulation) -> _Holding:
    """A lane that is not enabled counts as zero, which adds nothing."""
    widths = work.widths
    columns, lanes = range(REGISTER_BYTES // widths.x), range(REGISTER_BYTES // widths.y)
    matrix = matrix_placement(widths, work.row, columns, lanes).places.reshape(-1, len(columns), widths.z)
    # The sign of a factor as wide as the sum makes no difference, so such products are held together.
    down, across = (integer_type(t.width, t.signed and t.width < widths.z) for t in (work.y.dtype, work.x.dtype))
    return _Holding(matrix, down, across, lanes[:: len(lanes) // len(matrix)], columns, work.op in SUBTRACTING)


def _float_holding(work: FloatAccumulation) -> _Holding:
    """Adding a zero would change a −0 or a NaN, so only products with the same enables are held together."""
    x, y = work.x, work.y
    matrix = work.placement.places.reshape(len(y.enabled), len(x.enabled), -1)
    return _Holding(matrix, y.dtype, x.dtype, y.enabled, x.enabled, work.negative)


def _bytes_of(one: Input, lanes: range) -> Places | slice:
    if len(lanes) == REGISTER_BYTES // one.width:
        return slice(None)
    return np.ravel(np.array(lanes)[:, None] * one.dtype.width + np.arange(one.dtype.width))


def _rows_of(*parts: Places) -> int:
    """The rows of Z among the places, one bit each."""
    touched = np.zeros(STATE_BYTES // REGISTER_BYTES, bool)
    for places in parts:
        touched[places // REGISTER_BYTES] = True
    return int.from_bytes(np.packbits(touched[Z // REGISTER_BYTES :], bitorder="little").tobytes(), "little")
