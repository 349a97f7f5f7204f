"""Allocates X and Y registers to the values of an ordered run, and turns its steps into instructions.

The registers are a cache. A value is brought in when it is needed, by its own load or extract while the source is
intact, and otherwise through scratch; so any order can be allocated. To keep that rare, a value is placed together
with the neighbours that later windows will want beside it, where the ring is free for all of them.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from heapq import heappop, heappush

from amxgen.codegen.program import RING, SCRATCH, Instr, Slot, X, Z, following, members
from amxgen.codegen.schedule.dependencies import step_dependencies
from amxgen.codegen.select.layout import Layout
from amxgen.codegen.select.steps import Step, Use, Value
from amxgen.ir.affine import Affine
from amxgen.ir.storage import VECTOR_BYTES, Source
from amxgen.isa import FORMS

_LOAD, _EXTRACT, _SPILL = 2, 12, 20  # what it costs to get a value back, in rough proportion
_REUSE_GAP = 40  # steps for which it is worth reserving a register for a value that can be loaded again
_PLANNED = 256
_SPARE_SLOTS = 16  # a spill slot rests before it is used again, since stores to one place are slow


def instruction(step: Step, first_registers: Mapping[str, int]) -> Instr:
    """Encodes a step. `first_registers` gives the first register for each field that names some."""
    operand, slots = step.operand, []
    for use in step.uses_and_result:
        unit = (1 if use.offset is None else VECTOR_BYTES) << step.form.fields[use.field].low
        first = first_registers[use.field]
        operand += first % RING * unit
        if use.offset is None or not use.offset.terms:
            registers = tuple(following(first, n) for n in range(len(use.values)))
            slots.append(Slot(unit, registers, use is not step.result, use is step.result))
    if step.z and step.z.owner.temporary and step.z.rows.bit_count() == 1:
        unit = 1 << step.form.fields[step.z.field].low
        slots.append(Slot(unit, members(step.z.rows << Z), step.z.read, step.z.written))
    return Instr(step.form.opcode, operand, step.pointer, step.at, tuple(slots))


class SpillSlots:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._free: list[int] = []

    def take(self, at: Source) -> int:
        if len(self._free) < _SPARE_SLOTS:
            start = self._layout.reserve(2 * VECTOR_BYTES, at)
            self._free[:0] = (start, start + VECTOR_BYTES)
        return self._free.pop(0)

    def give_back(self, address: int) -> None:
        self._free.append(address)


def allocate_xy(steps: Sequence[Step], pinned: Mapping[Value, int], slots: SpillSlots) -> tuple[Instr, ...]:
    """`pinned` values are in their registers already, and stay there."""
    allocator = _Allocator(steps, pinned, slots)
    for now, step in enumerate(steps):
        allocator.visit(now, step)
    return tuple(allocator.output)


class _Allocator:
    def __init__(self, steps: Sequence[Step], pinned: Mapping[Value, int], slots: SpillSlots) -> None:
        self.steps = steps
        self.slots = slots
        self.output: list[Instr] = []
        self.now = 0
        self.held: dict[int, Value] = {register: value for value, register in pinned.items()}
        self.reserved = set(pinned.values())
        self.wanted: dict[Value, int] = {}
        self.spilled: dict[Value, int] = {}
        self.planned = [0] * Z  # per register, a bit for each step at which a plan counts on it
        self.last_written = [-Z + register for register in range(Z)]
        self.uses: dict[Value, list[int]] = {}
        self.makers: dict[Value, Step] = {}
        self.intact_until: dict[Value, int] = {}  # the last step before which its maker can run again
        for position, (step, edges) in enumerate(zip(steps, step_dependencies(steps), strict=True)):
            for value in dict.fromkeys(value for use in step.uses for value in use.values):
                self.uses.setdefault(value, []).append(position)
            if step.result:
                self.makers[step.result.values[0]] = step
                self.intact_until[step.result.values[0]] = -1 if step.uses else len(steps)
            for edge in edges:
                if not edge.feeds and (source := steps[edge.source].result):
                    self.intact_until[source.values[0]] = min(self.intact_until[source.values[0]], position)

    def visit(self, now: int, step: Step) -> None:
        self.now = now
        if step.result and self.intact_until[step.result.values[0]] >= self.uses[step.result.values[0]][0]:
            return  # it is made when it is first needed, where that use wants it
        locked: dict[int, Value] = {}
        registers = {use.field: self.bring(use, locked) for use in step.uses}
        if step.result:
            self.now += 1  # an operand's last use frees its register for the result
            registers[step.result.field] = self.choose(step.result, {})
            self.write(registers[step.result.field], step.result.values[0])
        self.output.append(instruction(step, registers))
        for value in locked.values():
            if value in self.spilled and self.uses[value][-1] == now:
                self.slots.give_back(self.spilled.pop(value))

    def next_use(self, value: Value) -> int | None:
        uses = self.uses.get(value, ())
        position = bisect_left(uses, self.now)
        return uses[position] if position < len(uses) else None

    def price(self, value: Value, when: int) -> int:
        """The cost of getting the value back into a register for a use at step `when`."""
        if value not in self.makers:
            return _SPILL
        if self.intact_until[value] >= when:
            return _LOAD if self.makers[value].pointer else _EXTRACT
        return _LOAD if value in self.spilled else _SPILL

    def bring(self, use: Use, locked: dict[int, Value]) -> int:
        first = self.choose(use, locked)
        targets = {following(first, n): value for n, value in enumerate(use.values)}
        missing = {register: value for register, value in targets.items() if self.held.get(register) is not value}
        for value in missing.values():
            if self.intact_until[value] < self.now:
                self.spill(value)
        for register, value in missing.items():
            self.write(register, value)
            maker = self.makers[value] if self.intact_until[value] >= self.now else self.transfer("ld", value)
            assert maker.result
            self.output.append(instruction(maker, {maker.result.field: register}))
        locked |= targets
        return first

    def write(self, register: int, value: Value) -> None:
        old = self.held.get(register)
        if old and self.next_use(old) is not None and self.intact_until[old] < self.uses[old][-1]:
            self.spill(old)
        self.held[register] = value
        self.wanted.pop(value, None)
        self.last_written[register] = len(self.output)

    def spill(self, value: Value) -> None:
        if value not in self.spilled:
            register = next(register for register, held in self.held.items() if held is value)
            self.spilled[value] = self.slots.take(self.makers[value].at)
            self.output.append(instruction(self.transfer("st", value), {"register": register}))

    def transfer(self, direction: str, value: Value) -> Step:
        form, use = FORMS[direction + ("x" if value.file == X else "y")], Use("register", (value,))
        at, fields = self.makers[value].at, {"address": Affine(self.spilled[value])}
        return (
            Step(form, at, fields, SCRATCH, (use,)) if direction == "st" else Step(form, at, fields, SCRATCH, (), use)
        )

    def choose(self, use: Use, locked: Mapping[int, Value]) -> int:
        """The first register for the use's values."""
        file = use.values[0].file
        # An offset that follows a loop must not wrap round the ring, or it would carry into the next field.
        last = RING - len(use.values) if use.offset is not None and use.offset.terms else RING - 1
        prices = {}
        for first in range(file, file + last + 1):
            price = self.price_of_placing(use.values, first, locked)
            if price == 0 and self.held.get(first) is use.values[0]:
                return first
            if price is not None:
                prices[first] = price
        if any(value in self.wanted for value in use.values):
            return min(prices, key=lambda first: (prices[first], self.last_written[first]))
        offsets, footprint = self.footprint(use)
        for first in prices:
            clashes = (times & self.planned[following(first, offset)] for offset, times in enumerate(footprint))
            barred = sum(following(first, offset) in self.reserved for offset, times in enumerate(footprint) if times)
            prices[first] += _LOAD * barred + sum(_LOAD + clash.bit_count() / 64 for clash in clashes if clash)
        first = min(prices, key=lambda first: (prices[first], self.last_written[first]))
        for offset, times in enumerate(footprint):
            self.planned[following(first, offset)] |= times
        self.wanted |= {value: following(first, offset) for value, offset in offsets.items() if value not in use.values}
        return first

    def price_of_placing(self, values: Sequence[Value], first: int, locked: Mapping[int, Value]) -> float | None:
        total = 0.0
        for offset, value in enumerate(values):
            register = following(first, offset)
            old = self.held.get(register)
            if old is value:
                continue
            if register in self.reserved or register in locked or value not in self.makers:
                return None
            total += self.price(value, self.now) + (self.wanted.get(value, register) != register)
            if old and (when := self.next_use(old)) is not None:
                total += self.price(old, when) * (0.25 + 0.75 * _REUSE_GAP / (_REUSE_GAP + when - self.now))
        return total

    def footprint(self, use: Use) -> tuple[dict[Value, int], list[int]]:
        """The values that windows will chain to these, each with its place in the ring, and when each place is busy."""
        offsets = {value: offset for offset, value in enumerate(use.values)}
        busy = [0] * RING
        pending = [(self.now, offset, value) for value, offset in offsets.items()]
        while pending:
            start, _, value = heappop(pending)
            end, uses = start, self.uses[value]
            for when in uses[bisect_left(uses, start) :]:
                if when - end > _REUSE_GAP and self.price(value, when) == _LOAD:
                    break
                end = when
                for window in self.steps[when].uses:
                    if len(window.values) > 1 and value in window.values and len(offsets) < _PLANNED:
                        origin = offsets[value] - window.values.index(value)
                        for n, other in enumerate(window.values):
                            if other not in offsets and other in self.makers:
                                offsets[other] = (origin + n) % RING
                                heappush(pending, (when, len(offsets) + RING, other))
            busy[offsets[value]] |= (2 << end - start) - 1 << start
        return offsets, busy
