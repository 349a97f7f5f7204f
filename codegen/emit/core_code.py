"""Writes assembly for the CPU instructions that a retuned function keeps, with new addresses and constants.

On entry x0 points to the addresses of the buffers. Every register but x18, x29 and sp may be changed.
"""

from collections.abc import Iterator, Sequence

from amxgen.codegen.lift.core.steps import TEMPORARY, CoreStep, Reach
from amxgen.errors import InputError
from amxgen.machine.register_use import FLAGS, SP, V, use_of

_FRAME_POINTER, _FRAME_BYTES = 29, 144  # past the 128 below sp that a function may use unannounced
_IMMEDIATE = 1 << 12


def core_assembly(
    steps: Sequence[CoreStep], pointers: Sequence[str], *, returns_float: bool = False
) -> Iterator[tuple[str, str]]:
    """Yields each line with its comment, which may be empty. The result is returned in x0, even if it is a float."""
    writer = _Writer(steps, pointers)
    yield from ((line, "") for line in (f"sub sp, sp, #{_FRAME_BYTES}", "stp x0, x29, [sp]"))
    for step in steps:
        *before, last = writer.lines(step)
        yield from ((line, "") for line in before)
        yield last, step.at.short
    if returns_float:
        yield "fmov x0, d0", ""
    yield from ((line, "") for line in ("ldr x29, [sp, #8]", f"add sp, sp, #{_FRAME_BYTES}"))


class _Writer:
    def __init__(self, steps: Sequence[CoreStep], pointers: Sequence[str]) -> None:
        uses = [use_of(step.word) for step in steps]
        busy = {register for use in uses for register in (*use.reads, *use.writes, *use.steers[1:])}
        bases = {use.steers[0] for use in uses if use.steers}
        free = [one for one in range(1, SP) if one not in (*busy, TEMPORARY)]
        free.sort(key=lambda one: (one == _FRAME_POINTER, one in bases))
        if len(free) < 1 + (TEMPORARY in busy):
            raise InputError(f"{steps[0].at}: the core computes on data here, and leaves no register to do it with")
        self._pointers, self._spare, self._temporary = pointers, free[0], free[:2][-1]
        self._holds: dict[int, int | tuple[str, int]] = {}  # a constant, or a pointer and an offset

    def lines(self, step: CoreStep) -> list[str]:
        word, known, use, lines = step.word, dict(step.known), use_of(step.word), list[str]()
        if TEMPORARY in (*use.reads, *use.writes):
            word, known = word & ~31 | self._temporary, {self._temporary: known[TEMPORARY]} if known else {}
        for register, value in known.items():
            lines += self._set(register, value)
        if step.reach:
            base = self._spare if use.steers[0] in (SP, _FRAME_POINTER, *known) else use.steers[0]
            word = word & ~(31 << 5) | base << 5
            lines += self._point(base, step.reach, use.advance or 0)
        for register in use_of(word).writes:
            self._holds.pop(register, None)
        return [*lines, f".inst {word:#010x}"]

    def _set(self, register: int, value: int) -> Iterator[str]:
        if self._holds.get(register) == value:
            return
        if register == FLAGS:
            yield from self._set(self._spare, value)
            yield f"msr nzcv, x{self._spare}"
        elif register >= V:
            for half in 0, 1:
                yield from self._set(self._spare, value >> 64 * half & (1 << 64) - 1)
                yield f"mov v{register - V}.d[{half}], x{self._spare}"
        else:
            yield f"movz x{register}, #{value & 0xFFFF:#x}"
            halves = ((value >> shift & 0xFFFF, shift) for shift in (16, 32, 48))
            yield from (f"movk x{register}, #{half:#x}, lsl #{shift}" for half, shift in halves if half)
        self._holds[register] = value

    def _point(self, register: int, reach: Reach, advance: int) -> Iterator[str]:
        held, distance = self._holds.get(register), reach.offset - reach.displacement
        self._holds[register] = reach.pointer, distance + advance
        if isinstance(held, tuple) and held[0] == reach.pointer:
            distance -= held[1]
        else:
            yield f"ldr x{register}, [sp]"
            yield f"ldr x{register}, [x{register}, #{8 * self._pointers.index(reach.pointer)}]"
        operation, (pages, rest) = "add" if distance > 0 else "sub", divmod(abs(distance), _IMMEDIATE)
        for done in range(0, pages, _IMMEDIATE - 1):
            yield f"{operation} x{register}, x{register}, #{min(pages - done, _IMMEDIATE - 1)}, lsl #12"
        if rest:
            yield f"{operation} x{register}, x{register}, #{rest}"
