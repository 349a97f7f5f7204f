"""Rewrites the journal of a call as steps in which the core does nothing but its arithmetic on data.

What the core only copies or fills in is not stored at all. AMX loads it from where it came from, or from constants.
In a stretch that computes, each instruction that meets data is kept.
"""

from amxgen.codegen.lift.core.finding import Finder, core_copy, pieces
from amxgen.codegen.lift.core.follower import KNOWN, Follower, Touch
from amxgen.codegen.lift.core.gathering import Gatherer
from amxgen.codegen.lift.core.origins import LINE, MADE, ON_ENTRY, Origins, has_data, runs
from amxgen.codegen.lift.core.scene import Holds
from amxgen.codegen.lift.core.steps import MIRROR, TEMPORARY, CoreStep, Issued, Reach, core_transfer
from amxgen.codegen.lift.core.survey import Survey
from amxgen.codegen.lift.core.transposing import Transposer
from amxgen.ir.storage import BUFFER_ALIGNMENT, Source
from amxgen.isa import ADDRESS, FORMS, Instruction
from amxgen.machine.journal import registers_during
from amxgen.machine.register_use import FLAGS, SP, register_bytes, register_name, use_of


class Rewriter(Follower):
    def __init__(self, survey: Survey, *, zeroed: bool = False) -> None:
        """If the registers are `zeroed` on entry, the steps start with a set of their own."""
        super().__init__(scene := survey.scene, survey.changing)
        self.finder = Finder(scene, self.memory)
        self.copies: dict[Source, None] = {}
        """The lines whose stores by the core are gone."""
        self._transposer = Transposer(self.finder)
        self._gatherer, self._computing = Gatherer(self.finder, self._transposer), survey.computing
        wanted = {position: list(map(register_name, registers)) for position, registers in survey.kept.items()}
        self._values = registers_during(scene.prepare(), scene.journal, wanted) if wanted else {}
        self._loaded: set[int] = set()  # the registers whose data the kept steps of this stretch have put there
        self._writers: dict[int, int] = {}  # by line: the position of the core's last store
        self._steps_before: dict[int, int] = {}  # by line: how many steps had been made by then
        if zeroed and scene.cpu.amx.on:
            self._issue(FORMS["clr"](), FORMS["set"]())
        self.follow()
        self._finish_results()
        if survey.returns_data:
            self._load_register(scene.result_register)

    @property
    def _at(self) -> Source:
        return self.scene.source(self.position)

    def stores_really(self) -> bool:
        return self.stretch in self._computing

    def made(self, size: int, *, address: int | None = None, register: int | None = None) -> range:
        self.finder.note_made(size, address, register)
        return super().made(size)

    def on_touch(self, touch: Touch) -> None:
        if touch.store:
            for byte in touch.address, touch.address + touch.size - 1:
                self._writers[byte // LINE] = self.position
                self._steps_before[byte // LINE] = len(self.finder.steps)

    def on_amx(self, instruction: Instruction, touch: Touch | None) -> None:
        self._loaded.clear()
        if touch and not touch.store and self.memory.differs(touch.address, touch.size):
            instruction = instruction._replace(operand=instruction.operand - touch.address + self._stand_in(touch))
        if instruction == FORMS["clr"]():
            return  # more may have to follow it
        if instruction == FORMS["set"]():
            self._issue(FORMS["clr"]())
        self._issue(instruction)

    def _issue(self, *instructions: Instruction, at: Source | None = None) -> None:
        self.finder.steps += (Issued(one, at or self._at) for one in instructions)

    def _note_copies(self, address: int, size: int) -> Source | None:
        lines = range(address // LINE, (address + size - 1) // LINE + 1)
        places = [self.scene.source(self._writers[line]) for line in lines if line in self._writers]
        self.copies |= dict.fromkeys(places)
        return places[0] if places else None

    def _stand_in(self, load: Touch) -> int:
        """Returns an address at which the rewritten code has the bytes that the original loads here."""
        address, size, _ = load
        origins, finder = self.memory.seen(address, size), self.finder
        self._note_copies(address, size)
        if not has_data(origins):
            is_table = self.scene.zone_at(address).holds in (Holds.CONSTANTS, Holds.GLOBALS)
            unchanged = is_table and bytes(origins) == self.scene.content(address, size)
            return MIRROR + address if unchanged else finder.constant(bytes(origins))
        if len(next(runs(origins))) == size:
            found = finder.address_of(origins[0], size)
            if size == LINE or found % BUFFER_ALIGNMENT == 0:
                return found
        if size == LINE and (column := self._column(address, origins)):
            return column
        # In place, so that a second load finds it done. Globals are scratch in the rewritten code.
        for offset in range(0, size, LINE):
            self._settle(address + offset, self._at)
        return address

    def _column(self, address: int, origins: Origins) -> int | None:
        """An input is transposed as early as the core did it, when Z is likely to be free."""
        if not (column := self._transposer.column(origins)):
            return None
        count, at = len(self.finder.steps), self._note_copies(address, LINE) or self._at
        if column.instructions and all(one < ON_ENTRY or self._is_input(one) for one in origins):
            count = self._steps_before.get(address // LINE, count)
            while 0 < count < len(self.finder.steps) and isinstance(self.finder.steps[count], CoreStep):
                count += 1
        self.finder.insert(count, (Issued(one, at) for one in column.instructions))
        return column.address

    def _is_input(self, origin: int) -> bool:
        return origin < MADE and self.scene.zone_at(origin - ON_ENTRY).holds is Holds.INPUT

    def _settle(self, address: int, at: Source) -> None:
        """Makes AMX store the 64 bytes that the original has at this address."""
        if self.memory.differs(address, LINE):
            origins = self.memory.seen(address, LINE)
            self._issue(*self._gatherer.store(origins, address), at=at)
            self.memory.store(address, origins, really=True)

    def _finish_results(self) -> None:
        for zone in (one for one in self.scene.zones if one.holds is Holds.RESULT and one.described):
            end = zone.region.address + (zone.described.size if zone.described else 0)
            for address in range(zone.region.address, end, LINE):
                if self.memory.differs(address, size := min(LINE, end - address)):
                    at = self._note_copies(address, size) or self._at
                    if self.stores_really():
                        self._settle_by_core(address, self.memory.seen(address, size))
                    else:
                        self._settle(self.finder.starts(address, size)[-1], at)

    def on_data(self, word: int, touch: Touch | None, *, computes: bool) -> None:
        if not self.stores_really():
            return
        use, values = use_of(word), self._values[self.position]
        if TEMPORARY in (*use.reads, *use.writes, *use.steers) or SP in (*use.reads, *use.writes):
            raise self.refusal("the core computes on data with sp or x18, which a Mac keeps for other uses")
        for register in (one for one in use.reads if one in self.data):
            self._load_register(register)
        known, reach = {one: values[register_name(one)] for one in use.reads if one not in self.data}, None
        if touch:
            base, *index = use.steers
            known |= dict.fromkeys(index, 0)  # either register may be the pointer, so the base takes all
            reach = Reach(*touch, 0 if index else touch.address - (values[register_name(base)] & ADDRESS.mask))
            if not touch.store:
                self._settle_by_core(touch.address, self.memory.seen(touch.address, touch.size))
        self.finder.steps.append(CoreStep(word, self._at, known, reach))
        self._loaded.update(use.writes)

    def _load_register(self, register: int) -> None:
        """Reloads a register of the core whose data dates from before the last AMX instruction."""
        if register in self._loaded:
            return
        if register == FLAGS:
            raise self.refusal("the core compared data before the last AMX instruction, and uses the outcome here")
        size = register_bytes(register)
        value, slot = self._values[self.position][register_name(register)], self.finder.spare(size)
        pairs = zip(self.data[register], value.to_bytes(size, "little"), strict=True)
        self._settle_by_core(slot, [byte if origin == KNOWN else origin for origin, byte in pairs])
        self.finder.steps.append(core_transfer(register, Reach(slot, size, False), self._at))
        self._loaded.add(register)

    def _settle_by_core(self, address: int, origins: Origins) -> None:
        steps, at = self.finder.steps, self._at
        for run in runs(origins):
            start, part = address + run.start, origins[run.start : run.stop]
            if self.memory.real(start, len(run)) == part:
                continue
            if has_data(part):
                source = self.finder.address_of(part[0], len(run))
                if abs(source - start) < len(run):  # they overlap
                    steps += core_copy(between := self.finder.spare(LINE), source, len(run), at)
                    source = between
                steps += core_copy(start, source, len(run), at)
            else:
                for offset, width in pieces(len(run)):
                    value = int.from_bytes(bytes(part[offset : offset + width]), "little")
                    steps.append(core_transfer(TEMPORARY, Reach(start + offset, width, True), at, value))
            self.memory.store(start, part, really=True)
