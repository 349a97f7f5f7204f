"""Generates the ordinary AArch64 code of a kernel, which runs the loops and builds each AMX instruction's operand.

Only x0 to x16 are used, so nothing is saved on the stack. The pointers stay in their argument registers. An innermost
loop keeps one operand of each stream in a register and steps it; any other operand is made from the nearest at hand,
mostly by one `add`, and one `movk` for the register number in its top bits. That takes addresses to be below 2⁴⁸.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from amxgen.codegen.program import CONSTANTS, Instr
from amxgen.codegen.tree import Loop, Tree, items
from amxgen.ir.affine import Affine, Index

REGISTERS = 17
_ENTRY_AND_EXIT_WORDS = 13
_TEMPORARIES = 3
_WORD = 1 << 64
_HOPELESS = 99
_NOT_SOON = 24  # instructions; an operand needed later than this is not worth a register now

# The core runs this many integer instructions a cycle (Dougall Johnson's figure for the M1's performance core).
_INTEGER_UNITS = 6


class Scalar(NamedTuple):
    """target = source + (value << shift) for `add`, source + other for `add_register`, source - other × factor for
    `msub`; `movz` and `movk` as in A64; and the address of the constants."""

    kind: Literal["add", "add_register", "msub", "movz", "movk", "constants"]
    target: int
    source: int = 0
    value: int = 0
    shift: int = 0
    other: int = 0
    factor: int = 0


class Issue(NamedTuple):
    instr: Instr
    register: int
    position: int  # in the program


class LoopStart(NamedTuple):
    label: int
    counts: Index


class LoopEnd(NamedTuple):
    label: int
    counter: int


Line = Scalar | Issue | LoopStart | LoopEnd


class _Operand(NamedTuple):
    pointer: str | None
    value: Affine


@dataclass(frozen=True)
class Lowered:
    lines: tuple[Line, ...]
    core_cycles: float  # for one call: the larger of its integer instructions' issue time and their longest chains

    @property
    def code_bytes(self) -> int:
        """The size of the assembly, with both entry points."""
        words = {LoopStart: 0, LoopEnd: 2}
        address_words = sum(isinstance(line, Scalar) and line.kind == "constants" for line in self.lines)
        return 4 * (sum(words.get(type(line), 1) for line in self.lines) + address_words + _ENTRY_AND_EXIT_WORDS)


def lower(code: Tree[Instr], arguments: Sequence[str]) -> Lowered:
    """`arguments` are the names of the pointers in x0 and up."""
    lowering = _Lowering(code, arguments)
    cycles = lowering.tree(code)
    return Lowered(tuple(lowering.lines), cycles)


def _halves(value: int) -> list[int]:
    return [value % _WORD >> shift & 0xFFFF for shift in (0, 16, 32, 48)]


def _additions(delta: int) -> list[tuple[int, int]] | None:
    """Splits an addend into signed 12-bit immediates with their shifts. Returns None if it is too large."""
    sign, size = (-1 if delta < 0 else 1), abs(delta)
    if size >> 24:
        return None
    return [(sign * part, shift) for part, shift in ((size & 0xFFF, 0), (size >> 12, 12)) if part]


class _Recipe(NamedTuple):
    """How to turn one operand into another: some additions, and then some 16-bit parts replaced."""

    additions: list[tuple[int, int]]
    halves: list[tuple[int, int]]


def _addition_count(delta: int) -> int:
    size = abs(delta)
    return _HOPELESS if size >> 24 else bool(size & 0xFFF) + bool(size >> 12)


def _cheapest_split(have: _Operand, want: _Operand, spare: bool) -> tuple[int, int]:
    """How many instructions lead from one operand to the other: additions below the split, halves replaced above."""
    old, new = have.value.constant, want.value.constant
    best = (max(1, _addition_count(new - old)), 64)
    changed = (old ^ new) % _WORD
    for split in (48,) if want.pointer else (0, 16, 32, 48):
        low, upper = (1 << split) - 1, changed >> split
        halves = bool(upper & 0xFFFF) + bool(upper >> 16 & 0xFFFF) + bool(upper >> 32 & 0xFFFF) + bool(upper >> 48)
        if halves < best[0]:
            length = halves + max(_addition_count((new & low) - (old & low)), not spare)
            # A half can be replaced only if no trip of a loop changes it.
            if length < best[0] and all(one.value.low >> split == one.value.high >> split for one in (have, want)):
                best = (length, split)
    return best


def _recipe(have: int, want: int, split: int) -> _Recipe:
    additions = _additions(want - have if split == 64 else want % (1 << split) - have % (1 << split))
    assert additions is not None
    pairs = zip(_halves(have), _halves(want), range(0, 64, 16), strict=True)
    return _Recipe(additions, [(new, shift) for old, new, shift in pairs if shift >= split and old != new])


class _Lowering:
    def __init__(self, code: Tree[Instr], arguments: Sequence[str]) -> None:
        self.lines: list[Line] = []
        self.holds: dict[int, _Operand] = {}
        self.locked: set[int] = set()
        self.counters: dict[Index, int] = {}
        self.depth = [0] * REGISTERS  # the cycle, from the start of the run, at which each value is ready
        self.touched = [0] * REGISTERS
        self.wanted_at = [0] * REGISTERS
        self.position = 0
        self.labels = 0
        self.needed: dict[_Operand, list[int]] = {}
        for position, instr in enumerate(items(code)):
            self.needed.setdefault(_Operand(instr.pointer, instr.operand), []).append(position)
        used = {operand.pointer for operand in self.needed}
        for register, name in enumerate(arguments):
            if name in used:
                self.keep(register, _Operand(name, Affine()))
        if CONSTANTS in used:
            self.lines.append(Scalar("constants", len(arguments)))
            self.keep(len(arguments), _Operand(CONSTANTS, Affine()))

    def keep(self, register: int, operand: _Operand) -> None:
        self.holds[register] = operand
        self.locked.add(register)

    def tree(self, tree: Tree[Instr]) -> float:
        cycles = 0.0
        for node in tree:
            if isinstance(node, Loop):
                cycles += self.loop(node)
                continue
            start, self.depth = len(self.lines), [0] * REGISTERS
            for instr in node:
                self.lines.append(Issue(instr, self.fetch(_Operand(instr.pointer, instr.operand)), self.position))
                self.position += 1
            cycles += max((len(self.lines) - start - len(node)) / _INTEGER_UNITS, *self.depth)
        return cycles

    def loop(self, loop: Loop[Instr]) -> float:
        index, outside = loop.index, set(self.locked)
        start = len(self.lines)
        kept = self.anchors(loop) if loop.only_run else {}
        counter = self.counters[index] = self.victim()
        self.constant(counter, index.trips)
        self.locked.add(counter)
        self.holds = {register: self.holds[register] for register in outside if register in self.holds} | kept
        label = self.labels = self.labels + 1
        self.lines.append(LoopStart(label, index))
        setup, body_start = len(self.lines) - start, len(self.lines)
        trip = self.tree(loop.body)
        for register, operand in kept.items():
            self.add(register, register, operand.value.step(index))
        self.lines.append(LoopEnd(label, counter))
        if loop.only_run:  # trips overlap in the core, since each starts from the stepped registers alone
            trip = max(1, (len(self.lines) - body_start - len(loop.only_run) + 1) / _INTEGER_UNITS)
        self.holds = {register: operand for register, operand in self.holds.items() if not operand.value.step(index)}
        self.locked = outside
        del self.counters[index]
        return setup / _INTEGER_UNITS + trip * index.trips

    def anchors(self, loop: Loop[Instr]) -> dict[int, _Operand]:
        """Sets up the first operand of each stream, and then the commonest of those that do not change."""
        operands = [_Operand(instr.pointer, instr.operand) for instr in loop.only_run or ()]
        streams = {(operand.pointer, operand.value.terms): operand for operand in reversed(operands)}
        fixed = Counter(operand for operand in operands if not operand.value.step(loop.index))
        wanted = sorted(streams.values(), key=lambda operand: (not operand.value.terms, operands.index(operand)))
        wanted += [operand for operand, _ in fixed.most_common() if operand not in wanted]
        room = REGISTERS - len(self.locked) - 1 - (_TEMPORARIES - 1 if len(set(operands)) <= 12 else _TEMPORARIES + 2)
        kept = {}
        for operand in wanted[: max(room, 0)]:
            first = _Operand(operand.pointer, operand.value.substitute({loop.index: Affine()}))
            register = self.fetch(first, own=True)
            self.locked.add(register)
            kept[register] = operand
        return kept

    def next_need(self, register: int) -> int:
        """How soon the operand in the register is wanted again."""
        if self.wanted_at[register] <= self.position:
            positions = self.needed.get(self.holds[register], ()) if register in self.holds else ()
            following = bisect_right(positions, self.position)
            self.wanted_at[register] = positions[following] if following < len(positions) else _WORD
        return min(self.wanted_at[register] - self.position, _NOT_SOON)

    def victim(self, *spared: int) -> int:
        """Frees the register whose operand is needed again last."""
        free = (register for register in range(REGISTERS) if register not in self.locked and register not in spared)
        register = max(free, key=lambda register: (self.next_need(register), -self.touched[register]))
        self.holds.pop(register, None)
        self.wanted_at[register] = 0
        self.touched[register] = len(self.lines)
        return register

    def fetch(self, want: _Operand, *, own: bool = False) -> int:
        """A register that holds the operand; with `own`, one that nothing else relies on."""
        best = (_HOPELESS, 0, 0, 0, False)
        for register, have in self.holds.items():
            if have.pointer != want.pointer or have.value.terms != want.value.terms:
                continue
            if have == want and not (own and register in self.locked):
                self.touched[register] = len(self.lines)
                return register
            spare = register not in self.locked and self.next_need(register) == _NOT_SOON
            length, split = _cheapest_split(have, want, spare)
            best = min(best, (length, self.depth[register], register, split, spare))
        length, _, source, split, spare = best
        if length >= (5 if want.pointer or want.value.terms else sum(map(bool, _halves(want.value.constant)))):
            target = self.build(want)
        else:
            recipe = _recipe(self.holds[source].value.constant, want.value.constant, split)
            target = source if spare and not recipe.additions else self.victim()
            self.follow(recipe, source, target)
        self.holds[target], self.touched[target], self.wanted_at[target] = want, len(self.lines), 0
        return target

    def emit(self, line: Scalar, *sources: int) -> None:
        self.lines.append(line)
        self.depth[line.target] = 1 + max((self.depth[source] for source in sources), default=0)

    def follow(self, recipe: _Recipe, source: int, target: int) -> None:
        for value, shift in recipe.additions or [(0, 0)] * (source != target):
            self.emit(Scalar("add", target, source, value, shift), source)
            source = target
        for value, shift in recipe.halves:
            self.emit(Scalar("movk", target, value=value, shift=shift), target)

    def constant(self, target: int, value: int) -> None:
        halves = [(half, 16 * n) for n, half in enumerate(_halves(value)) if half] or [(0, 0)]
        self.emit(Scalar("movz", target, value=halves[0][0], shift=halves[0][1]))
        self.follow(_Recipe([], halves[1:]), target, target)

    def add(self, target: int, source: int, delta: int) -> None:
        additions = _additions(delta)
        if additions is not None:
            self.follow(_Recipe(additions, []), source, target)
        else:
            temporary = self.victim(target, source)
            self.constant(temporary, delta)
            self.emit(Scalar("add_register", target, source, other=temporary), source, temporary)

    def build(self, want: _Operand) -> int:
        """Computes an operand from its pointer or a constant, and from the loop counters, which count down to zero."""
        sources = [(register, have.value) for register, have in self.holds.items() if have.pointer == want.pointer]
        if want.pointer is None:
            source = target = self.victim()
            missing = want.value
        else:
            source, have = min(
                sources, key=lambda pair: (len((want.value - pair[1]).terms), pair[0] not in self.locked)
            )
            target, missing = self.victim(source), want.value - have
        delta = missing.constant + sum(step * index.trips for index, step in missing.terms)
        if want.pointer is None:
            self.constant(target, delta)
        else:
            self.add(target, source, delta)
        for index, step in missing.terms:
            factor = self.victim(target)
            self.constant(factor, step)
            self.emit(Scalar("msub", target, target, other=self.counters[index], factor=factor), target, factor)
        return target
