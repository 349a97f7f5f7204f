"""Finds where a byte of the original's data lies in the memory of the rewritten code.

A byte may have been overwritten by the time that it is needed. Then the step that made it gets a second store, to
scratch, after the fact.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from amxgen.codegen.lift.core.origins import BLOCK, LINE, MADE, ON_ENTRY, Memory
from amxgen.codegen.lift.core.scene import Scene
from amxgen.codegen.lift.core.steps import POOL, SPARE, TEMPORARY, CoreStep, Issued, Reach, core_transfer
from amxgen.ir.storage import BUFFER_ALIGNMENT, Source
from amxgen.isa import FORMS

_BEFORE_ALL = -1


@dataclass
class _Block:
    """The bytes that one step produced, and the address or the register in which it left them."""

    step: int
    size: int
    address: int | None
    register: int | None
    saved: int | None = None


def pieces(size: int) -> Iterator[tuple[int, int]]:
    """The offset and size of each of the core's accesses that cover so many bytes."""
    done = 0
    while done < size:
        yield done, (width := min(8, 1 << (size - done).bit_length() - 1))
        done += width


def core_copy(target: int, source: int, size: int, at: Source) -> Iterator[CoreStep]:
    for offset, width in pieces(size):
        yield core_transfer(TEMPORARY, Reach(source + offset, width, False), at)
        yield core_transfer(TEMPORARY, Reach(target + offset, width, True), at)


class Finder:
    """Collects the rewritten steps, with the extra scratch and the new constants that they need."""

    def __init__(self, scene: Scene, memory: Memory) -> None:
        self.steps: list[Issued | CoreStep] = []
        self.pool, self.spare_bytes = bytearray(), BUFFER_ALIGNMENT
        self._scene, self._memory = scene, memory
        self._blocks: list[_Block] = []
        self._after: dict[int, list[Issued | CoreStep]] = defaultdict(list)
        self._pooled: dict[bytes, int] = {}
        self._saved_on_entry: dict[int, int] = {}

    def all_steps(self) -> list[Issued | CoreStep]:
        followed = ((step, *self._after.get(number, ())) for number, step in enumerate(self.steps))
        return [*self._after[_BEFORE_ALL], *(step for steps in followed for step in steps)]

    def insert(self, count: int, steps: Iterable[Issued]) -> None:
        """Inserts them after the first `count` steps."""
        self._after[count - 1] += steps

    def note_made(self, size: int, address: int | None, register: int | None) -> None:
        """Records that the last step produced the next block of origins."""
        self._blocks.append(_Block(len(self.steps) - 1, size, address, register))

    def spare(self, size: int) -> int:
        alignment = BUFFER_ALIGNMENT if size > LINE else size
        start = self.spare_bytes + -self.spare_bytes % alignment
        self.spare_bytes = start + size
        return SPARE + start

    def constant(self, content: bytes) -> int:
        if content not in self._pooled:
            self.pool += bytes(-len(self.pool) % min(len(content), BUFFER_ALIGNMENT))
            self._pooled[content] = POOL + len(self.pool)
            self.pool += content
        return self._pooled[content]

    def starts(self, address: int, size: int, vectors: int = 1) -> range:
        """Where a load may start that covers these bytes. It keeps out of a buffer's slack if it can."""
        length = LINE * vectors
        if address >= SPARE:
            return range(address + size - length, address + 1)
        zone = self._scene.zone_at(address)
        first, end = zone.addresses.start, zone.addresses.stop
        if zone.described and max(length, address + size - first) <= zone.described.size:
            end = first + zone.described.size
        return range(max(first, address + size - length), min(address, end - length) + 1)

    def is_in_vector(self, origin: int, before: int) -> bool:
        """Whether a vector of consecutive origins can be loaded that has this many bytes before this one."""
        if origin < MADE:
            return origin - ON_ENTRY - before in self.starts(origin - ON_ENTRY, 1)
        number, offset = divmod(origin - MADE, BLOCK)
        return 0 <= offset - before <= self._blocks[number].size - LINE

    def address_of(self, origin: int, size: int) -> int:
        """Where that many bytes with consecutive origins lie now."""
        if origin < MADE:
            home = origin - ON_ENTRY
            return home if self._holds(home, origin, size) else self._save_on_entry(home, size)
        number, offset = divmod(origin - MADE, BLOCK)
        block = self._blocks[number]
        if block.address is not None and self._holds(block.address + offset, origin, size):
            return block.address + offset
        if block.saved is None:
            block.saved = self.spare(1 << (block.size - 1).bit_length())
            self._after[block.step] += self._save(block, block.saved)
        return block.saved + offset

    def _holds(self, address: int, origin: int, size: int) -> bool:
        return self._memory.real(address, size) == list(range(origin, origin + size))

    def _save(self, block: _Block, slot: int) -> Iterator[Issued | CoreStep]:
        step = self.steps[block.step]
        if block.address is None:
            assert block.register is not None
            yield core_transfer(block.register, Reach(slot, block.size, True), step.at)
        elif isinstance(step, CoreStep):
            yield from core_copy(slot, block.address, block.size, step.at)
        else:
            operand = step.instruction.operand - block.address + slot
            yield Issued(step.instruction._replace(operand=operand), step.at)

    def _save_on_entry(self, address: int, size: int) -> int:
        """Copies memory to scratch before the first step, when every register is still free to use."""
        count, at = -(-size // LINE), self._scene.source(0)
        start = self.starts(address, size, count)[-1]
        if (key := BLOCK * start + count) not in self._saved_on_entry:
            slot = self._saved_on_entry[key] = self.spare(LINE * count)
            for offset in range(0, LINE * count, LINE):
                moves = FORMS["ldx"](address=start + offset), FORMS["stx"](address=slot + offset)
                self._after[_BEFORE_ALL] += (Issued(one, at) for one in moves)
        return self._saved_on_entry[key] + address - start
