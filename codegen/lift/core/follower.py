"""Tracks each byte of data through the journal of one call, and refuses code whose control flow depends on data.

If data reaches no branch, address or AMX operand, every call runs the same instructions, and the one journal stands
for them all.
"""

from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cache
from itertools import chain
from typing import Any, NamedTuple

from numpy.typing import NDArray

from amxgen.codegen.lift.core.origins import BLOCK, LINE, MADE, ON_ENTRY, has_data
from amxgen.codegen.lift.core.scene import Holds, Scene
from amxgen.codegen.lift.places import place_of
from amxgen.errors import InputError
from amxgen.isa import ADDRESS, Generation, Instruction, Opcode, UnsupportedInstruction, decode
from amxgen.isa.instruction import STORE_OPCODES
from amxgen.machine.byte_routes import routes_of
from amxgen.machine.register_use import MEMORY, Routes, Use, is_amx, register_bytes, use_of

KNOWN = -1
"""In a register, a byte that is the same on every call."""
_TIMING_MODE = (0xD5034040, 0xD5034140, 0xD51B42A0, 0xD53B42A0)  # setting and reading DIT
_CHUNK = 1 << 16
Event = tuple[int, int, int, int, int]


class DependsOnDataError(InputError):
    """Data reaches a branch, an address or an AMX operand."""


class Touch(NamedTuple):
    address: int
    size: int
    store: bool


class _Step(NamedTuple):
    word: int
    use: Use
    registers: frozenset[int]


def _rows(array: NDArray[Any]) -> Iterator[Any]:
    return chain.from_iterable(array[start : start + _CHUNK].tolist() for start in range(0, len(array), _CHUNK))


class Follower:
    """A *stretch* is what the core runs between two AMX instructions. The methods named `on_` are for subclasses."""

    def __init__(self, scene: Scene, changing: Mapping[int, Set[int]]) -> None:
        self.scene, self.memory = scene, scene.memory(changing)
        self.data: dict[int, list[int]] = {}
        """The origins of each register that holds any data."""
        self.position = self.stretch = self._blocks = 0
        self.sets_timing_mode = False
        self._read_from: dict[int, tuple[int, int]] = {}  # by register: a position and an address
        self.transfer_bytes = cache(lambda one: _transfer_bytes(one, scene.cpu.amx.generation))

    def on_amx(self, instruction: Instruction, touch: Touch | None) -> None:
        """Is called before an AMX instruction runs."""

    def on_touch(self, touch: Touch) -> None:
        """Is called before each load or store by the core."""

    def on_data(self, word: int, touch: Touch | None, *, computes: bool) -> None:
        """Is called before the core runs an instruction that reads data."""

    def stores_really(self) -> bool:
        """Whether the rewritten code, too, has the core store data here."""
        return False

    def made(self, size: int, *, address: int | None = None, register: int | None = None) -> range:
        """New origins, for what this instruction leaves at the address or in the register."""
        self._blocks += 1
        return range(start := MADE + BLOCK * (self._blocks - 1), start + size)

    def refusal(self, cause: str) -> InputError:
        return InputError(f"{self.scene.quoted(self.position)}: {cause}")

    def follow(self) -> None:
        journal, cpu, data, steps = self.scene.journal, self.scene.cpu, self.data, dict[int, _Step]()
        events, last = _rows(journal.events), (0, 0, -1, 0, 0)
        event, is_clear = next(events, last), data.keys().isdisjoint
        for position, offset in enumerate(_rows(journal.offsets)):
            if (step := steps.get(offset)) is None:
                use = use_of(word := cpu.word_at(cpu.base + offset))
                step = steps[offset] = _Step(word, use, frozenset((*use.reads, *use.writes, *use.steers)))
            if event[2] != position and step.use.known and (not data or is_clear(step.registers)):
                continue
            self.position, own = position, []
            while event[2] == position:
                own.append(event)
                event = next(events, last)
            if not is_clear(step.use.steers):
                raise self._steered(step)
            if is_amx(step.word):
                self._amx(Instruction(step.word >> 5 & 31, own[0][1]))
            elif not step.use.known:
                self._unusual(step, own)
            elif own:
                self._transfer(step, own)
            elif is_clear(step.use.reads):
                self._clear(step.use.writes)
            else:
                self._work(step.word, step.use, None, {})
        self.position = len(journal.offsets) - 1

    def _steered(self, step: _Step) -> DependsOnDataError:
        what, opcode = "this address" if step.use.size else "this branch", step.word >> 5 & 31
        if is_amx(step.word):
            name = Opcode(opcode).name.lower() if opcode <= max(Opcode) else f"opcode {opcode}"
            what = f"the {'address' if opcode <= Opcode.STZI else 'operand'} of this {name}"
        position, address = next(self._read_from[one] for one in step.use.steers if one in self.data)
        self._check_stateless([self.data[one] for one in step.use.steers if one in self.data])
        source = f"{self.scene.name_at(address)} at {place_of(self.scene.source(position))}"
        advice = "; a table of pointers is described as '[a:64:input,b:64:output]'" * ("address" in what)
        return DependsOnDataError(
            f"{self.scene.quoted(self.position)}: {what} depends on data, which the core reads from {source}. "
            f"So no one order of instructions serves every call{advice}"
        )

    def _clear(self, registers: Sequence[int]) -> None:
        for register in registers:
            self.data.pop(register, None)

    def _amx(self, instruction: Instruction) -> None:
        touch, address = None, instruction.operand & ADDRESS.mask
        if instruction.opcode <= Opcode.STZI:
            size = self.transfer_bytes(instruction._replace(operand=instruction.operand - address))
            touch = Touch(address, size, instruction.opcode in STORE_OPCODES)
        self.on_amx(instruction, touch)
        if touch and touch.store:
            self.memory.store(address, self.made(touch.size, address=address), really=True)
        self.stretch += 1

    def _unusual(self, step: _Step, events: Sequence[Event]) -> None:
        """Handles an instruction that is not modelled, such as an atomic. It is allowed unless it touches data."""
        if step.word >> 22 == 0xD5000000 >> 22:
            self._system(step.word)
        reads_data = any(has_data(self.memory.seen(at, size)) for at, _, _, size, store in events if not store)
        if reads_data or self.data.keys() & step.use.reads:
            raise self.refusal(f"data cannot be followed through an atomic, or the like ({step.word:#010x})")
        for address, value, _, size, store in events:
            self.on_touch(Touch(address, size, bool(store)))
            if store:
                self._store(address, value.to_bytes(8, "little")[:size], really=False)
        self._clear(step.use.writes)

    def _system(self, word: int) -> None:
        if word & ~31 not in _TIMING_MODE:
            raise self.refusal("the core uses a system register or a cache instruction, which retuned code cannot keep")
        self.sets_timing_mode = True

    def _transfer(self, step: _Step, events: Sequence[Event]) -> None:
        use = step.use
        touch = Touch(address := min(events)[0], use.size, bool(events[0][4]))
        self.on_touch(touch)
        from_data = not self.data.keys().isdisjoint(use.reads)
        if not touch.store:
            if has_data(loaded := self.memory.seen(address, use.size)) or from_data:
                self._work(step.word, use, touch, {MEMORY: loaded})
            else:
                self._clear(use.writes)
            return
        origins = [0] * use.size
        for at, value, _, size, _ in events:
            origins[at - address : at - address + size] = value.to_bytes(8, "little")[:size]
        if from_data:
            assert use.routes
            self.on_data(step.word, touch, computes=False)
            moved = self._routed(use.routes, {})[MEMORY]
            named = self.made(use.size, address=address) if self.stores_really() else moved
            origins = [new if old != KNOWN else byte for byte, old, new in zip(origins, moved, named, strict=True)]
        self._store(address, origins, really=from_data and self.stores_really())

    def _store(self, address: int, origins: Sequence[int], *, really: bool) -> None:
        zone = self.scene.zone_at(address)
        if zone.holds in (Holds.INPUT, Holds.CONSTANTS):
            advice = ", which is described as read-only; describe it as inout" * bool(zone.described)
            raise self.refusal(f"the core stores to {zone.region.name}{advice}")
        self.memory.store(address, origins, really=really)

    def _routed(self, routes: Routes, loaded: Mapping[int, list[int]]) -> dict[int, list[int]]:
        held = {**self.data, **loaded}

        def origin(source: tuple[int, int] | None) -> int:
            found = held[source[0]][source[1]] if source and source[0] in held else KNOWN
            return found if found >= ON_ENTRY else KNOWN

        return {target: list(map(origin, route)) for target, route in routes.items()}

    def _work(self, word: int, use: Use, touch: Touch | None, loaded: Mapping[int, list[int]]) -> None:
        """Handles an instruction that reads data and writes registers."""
        sources = [one for one in use.reads if one in self.data]
        read_from = (self.position, touch.address) if touch else self._read_from[sources[0]]
        if (routes := routes_of(word)) is None:
            self._check_stateless([*loaded.values(), *(self.data[one] for one in sources)])
        self.on_data(word, touch, computes=routes is None)
        if routes is None:
            results = {one: list(self.made(register_bytes(one), register=one)) for one in use.writes}
        else:
            results = self._routed(routes, loaded)
        self._clear(use.writes)
        self.data |= {register: origins for register, origins in results.items() if has_data(origins)}
        self._read_from |= dict.fromkeys(results, read_from)

    def _check_stateless(self, operands: Sequence[Sequence[int]]) -> None:
        for origin in {one - ON_ENTRY for origins in operands for one in origins if ON_ENTRY <= one < MADE}:
            if self.scene.function.image.in_runtime(origin):
                raise self.refusal("this allocates memory that is never freed, and a retuned function keeps nothing")
            if self.scene.zone_at(origin).holds is Holds.GLOBALS:
                raise self.refusal(
                    f"the core works on what the call before left in {self.scene.name_at(origin)}, "
                    "and a retuned function keeps nothing between calls"
                )

    def changed_globals(self) -> Iterator[tuple[int, int, int]]:
        """The line, the byte and its origin, for each that does not hold what it held on entry."""
        for line, origins in self.memory.apart.items():
            if self.scene.zone_at(LINE * line).holds is Holds.GLOBALS:
                pairs = enumerate(zip(origins, self.scene.content(LINE * line, LINE), strict=False))
                yield from ((line, byte, now) for byte, (now, then) in pairs if now != then)


def _transfer_bytes(instruction: Instruction, generation: Generation) -> int:
    try:
        return decode(instruction, generation).effects.memory_bytes
    except UnsupportedInstruction:  # the run has stopped at it
        return 0
