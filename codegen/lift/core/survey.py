"""Makes a first pass over a journal, to find where the core computes on data and which globals the call uses."""

from collections import defaultdict
from collections.abc import Mapping, Set

from amxgen.codegen.lift.core.follower import Follower, Touch
from amxgen.codegen.lift.core.origins import ON_ENTRY
from amxgen.codegen.lift.core.scene import Holds, Scene
from amxgen.ir.storage import Source
from amxgen.isa import Instruction
from amxgen.machine.register_use import use_of

KEPT_LIMIT = 50_000


class Survey(Follower):
    def __init__(self, scene: Scene, changing: Mapping[int, Set[int]]) -> None:
        super().__init__(scene, changing)
        self.changing = changing
        self.computing: dict[int, Source] = {}
        """The stretches that compute on data, each with the first line that does."""
        self.kept: dict[int, tuple[int, ...]] = {}
        """Their instructions that meet data, by position, with the registers that each reads."""
        self.extents: dict[tuple[str, bool], int] = defaultdict(int)
        """How far into each buffer it loads (False) and stores (True)."""
        self.leftover: str | None = None
        """Names the first load of what another call left in a global. Those bytes may well reach no result."""
        self._meeting: dict[int, tuple[int, ...]] = {}
        self._globals: set[Touch] = set()
        self.follow()
        if self.returns_data:
            self.computing.setdefault(self.stretch, scene.source(self.position))
            self._meeting[self.position] = (scene.result_register,)
        self._end_stretch()

    @property
    def returns_data(self) -> bool:
        size = self.scene.function.signature.result.size if self.scene.function.signature else 0
        return any(origin >= ON_ENTRY for origin in self.data.get(self.scene.result_register, ())[:size])

    @property
    def changes_constants(self) -> bool:
        """Whether the call stores constants in globals, as a function does that sets itself up on its first call."""
        return any(origin < ON_ENTRY for _, _, origin in self.changed_globals())

    def data_left(self) -> dict[int, set[int]]:
        """The bytes of each line of the globals in which the call leaves data."""
        left: dict[int, set[int]] = defaultdict(set)
        for line, byte, origin in self.changed_globals():
            left[line] |= {byte} if origin >= ON_ENTRY else set()
        return left

    def globals_touched(self, *, store: bool) -> list[str]:
        """Those that it stores to, or those that it loads constants from."""
        image = self.scene.function.image
        addresses = {one.address for one in self._globals if one.store == store}
        return sorted({image.variable_at(address) for address in addresses if not image.in_runtime(address)})

    def on_amx(self, instruction: Instruction, touch: Touch | None) -> None:
        self._end_stretch()
        if touch:
            self.on_touch(touch)

    def on_touch(self, touch: Touch) -> None:
        zone, (address, size, store) = self.scene.zone_at(touch.address), touch
        if zone.described:
            key = zone.described.name, store
            self.extents[key] = max(self.extents[key], address + size - zone.region.address)
        if zone.holds is Holds.GLOBALS:
            origins = () if store else self.memory.seen(address, size)
            if store or min(origins) < ON_ENTRY:
                self._globals.add(touch)
            left = next((one - ON_ENTRY for one in origins if one - ON_ENTRY in zone.addresses), None)
            if left and not self.leftover:
                self.leftover = (
                    f"{self.scene.quoted(self.position)}: this loads what the call before left in "
                    f"{self.scene.name_at(left)}, and a retuned function keeps nothing between calls"
                )

    def on_data(self, word: int, touch: Touch | None, *, computes: bool) -> None:
        use = use_of(word)
        self._meeting[self.position] = (*use.reads, *use.steers)
        if computes and self.stretch not in self.computing:
            self.computing[self.stretch] = self.scene.source(self.position)
        if self.stretch in self.computing and len(self.kept) + len(self._meeting) > KEPT_LIMIT:
            raise self.refusal(f"the core computes on data for over {KEPT_LIMIT:,} instructions, too many to keep")

    def _end_stretch(self) -> None:
        if self.stretch in self.computing:
            self.kept |= self._meeting
        self._meeting.clear()


def settled(survey: Survey) -> Survey:
    """Repeats the survey with the globals that a call changes treated as data, since the next call will read them."""
    changing = defaultdict(set, {line: set(known) for line, known in survey.changing.items()})
    while new := [(line, byte) for line, byte, _ in survey.changed_globals() if byte not in changing[line]]:
        for line, byte in new:
            changing[line].add(byte)
        survey = Survey(survey.scene, changing)
    return survey
